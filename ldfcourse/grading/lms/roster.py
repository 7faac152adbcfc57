"""Read the class list from an LMS's export of grades. Every ID stays text."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from ldfcourse.grading import GradingError
from ldfcourse.grading.files import Table, parse_number, read_table
from ldfcourse.grading.model.students import Enrolment, Lms, Roster, Submitter

_Rows = dict[int, list[str]]
_MOODLE_IDENTIFIER = re.compile(r"\D+?(\d+)")  # "Participant 501", in the teacher's language
_MOODLE_LATENESS = re.compile(r"((?:\d+ (?:year|day|hour|min|sec)s? )+)late")
_DAYS_PER_UNIT = {"year": 365, "day": 1, "hour": 1 / 24, "min": 1 / 1440, "sec": 1 / 86400}
_TIME_PATTERNS = ["%A, %d %B %Y, %I:%M %p", "%A, %d %B %Y, %H:%M", "%A, %B %d, %Y, %I:%M %p"]


@dataclass(frozen=True)
class RosterFile:
    """An export, with the enrolment that each of its rows stands for."""

    path: Path
    table: Table
    enrolments: dict[int, Enrolment]

    @property
    def roster(self) -> Roster:
        """The class list."""
        return Roster(self.enrolments.values())


def read_roster(path: Path) -> RosterFile:
    """Read a Canvas, Blackboard, Brightspace or Gradescope gradebook, or a Moodle worksheet."""
    table = read_table(path, _is_header)
    header = [name.strip().casefold() for name in table.header]
    for cells in table.rows.values():
        cells += [""] * (len(header) - len(cells))
    rows = {number: [cell.strip() for cell in cells] for number, cells in table.rows.items()}
    maximum_column = find_moodle_maximum_column(table)
    is_worksheet = header[0] == "identifier" or maximum_column is not None
    if header[0] in ("student", "lastname") and "id" in header[:3] and "section" in header:
        enrolments = dict(_read_canvas(rows, header))
    elif is_worksheet and all(_MOODLE_IDENTIFIER.fullmatch(cells[0]) for cells in rows.values()):
        enrolments = dict(_read_moodle(rows, header, (maximum_column or len(header)) - 1))
    elif {"username", "orgdefinedid", "sid"} & set(header):
        enrolments = dict(_read_by_header(rows, header))
    else:
        raise GradingError(
            f"{path} is neither a gradebook export of Canvas, Blackboard, Brightspace or "
            "Gradescope nor a Moodle grading worksheet, or its rows or columns were rearranged."
        )
    if not enrolments:
        raise GradingError(f"{path} lists no student.")
    first_rows: dict[str, int] = {}
    for number, enrolment in enrolments.items():
        lms_id = enrolment.submitter.lms_id
        if first_rows.setdefault(lms_id, number) != number:
            raise GradingError(
                f"{path}: rows {first_rows[lms_id]} and {number} have the ID {lms_id!r}."
            )
    return RosterFile(path, table, enrolments)


def add_canvas_groups(roster: Roster, path: Path) -> Roster:
    """Return the roster with each student's group, from Canvas's export of a group set."""
    if roster.lms != Lms.CANVAS:
        raise GradingError("--groups needs a Canvas gradebook export as --roster.")
    table = read_table(path, _is_header)
    header = [name.strip().casefold() for name in table.header]
    if absent := {"canvas_user_id", "group_name"} - set(header):
        raise GradingError(
            f"{path} has no column {' or '.join(sorted(absent))}. In Canvas, open the group set "
            'under People, and choose "Import", then "Download Course Roster CSV".'
        )
    groups: dict[str, str] = {}
    for number, cells in table.rows.items():
        row = dict(zip(header, map(str.strip, cells), strict=False))
        user_id, group = row.get("canvas_user_id", ""), row.get("group_name", "")
        if user_id and groups.setdefault(user_id, group) != group:
            raise GradingError(f"{path}, row {number}: the user {user_id} is in two groups.")
    if not any(groups.get(e.submitter.lms_id) for e in roster.enrolments):
        raise GradingError(f"{path} gives no student of the roster a group.")
    return Roster(replace(e, group=groups.get(e.submitter.lms_id, "")) for e in roster.enrolments)


def find_moodle_maximum_column(table: Table) -> int | None:
    """Return the index of "Maximum grade", which follows "Grade", in any language."""
    header = [name.strip().casefold() for name in table.header]
    if "maximum grade" in header:
        return header.index("maximum grade")
    columns = list(zip(*table.rows.values(), strict=False))
    for index in reversed(range(2, len(columns))):
        is_constant = len(set(columns[index])) == 1 and parse_number(columns[index][0])
        if is_constant and all(
            not cell or parse_number(cell) is not None for cell in columns[index - 1]
        ):
            return index
    return None


def _is_header(row: list[str]) -> bool:
    """Return whether a row has several cells, unlike a title or Excel's ``sep=;``."""
    return sum(map(bool, row)) > 1 and not row[0].startswith("sep=")


def _read_canvas(rows: _Rows, header: list[str]) -> Iterator[tuple[int, Enrolment]]:
    id_column, section_column = header.index("id"), header.index("section")
    for number, cells in rows.items():
        name, user_id = ", ".join(cells[:id_column]), cells[id_column]
        if user_id and name != "Student, Test":
            archive_name = re.sub(r"\W", "", name.lower())
            submitter = Submitter(f"{archive_name}_{user_id}", Lms.CANVAS, user_id, name)
            yield (
                number,
                Enrolment(submitter, user_id, tuple(cells[id_column + 1 : section_column])),
            )


def _read_moodle(
    rows: _Rows, header: list[str], grade_column: int
) -> Iterator[tuple[int, Enrolment]]:
    # An anonymous worksheet has no names: its second column is the status, which repeats.
    second_column = [cells[1] for cells in rows.values()]
    has_names = header[1] != "status" and 2 * len(set(second_column)) >= len(second_column)
    for number, cells in rows.items():
        (participant_id,) = _MOODLE_IDENTIFIER.findall(cells[0])
        name = cells[1] if has_names else ""
        label = f"{name or cells[0].removesuffix(participant_id).strip()}_{participant_id}"
        by_header = dict(zip(header, cells, strict=False))
        email = next((cell for cell in cells[:grade_column] if "@" in cell), "")
        lateness = "".join(_MOODLE_LATENESS.findall(by_header.get("status", "")))
        durations = re.findall(r"(\d+) (year|day|hour|min|sec)", lateness)
        yield (
            number,
            Enrolment(
                Submitter(label, Lms.MOODLE, participant_id, name),
                term_id=email or by_header.get("id number", ""),
                aliases=tuple(cells[:grade_column]),
                submitted_at=_parse_moodle_time(by_header.get("last modified (submission)", "")),
                late_days=math.ceil(
                    sum(int(count) * _DAYS_PER_UNIT[unit] for count, unit in durations)
                ),
            ),
        )


def _read_by_header(rows: _Rows, header: list[str]) -> Iterator[tuple[int, Enrolment]]:
    """Read Blackboard's, Brightspace's or Gradescope's export, whose headers name the columns."""
    is_brightspace = "orgdefinedid" in header or "end-of-line indicator" in header
    lms = (
        Lms.GRADESCOPE if "sid" in header else Lms.BRIGHTSPACE if is_brightspace else Lms.BLACKBOARD
    )
    id_columns = ["username", "orgdefinedid", "sid", "student id", "email"]
    for number, cells in rows.items():
        row = dict(zip(header, cells, strict=False))
        ids = [row[column].removeprefix("#") for column in id_columns if row.get(column)]
        name = row.get("name") or f"{row.get('first name', '')} {row.get('last name', '')}".strip()
        if is_brightspace and not name:
            raise GradingError(
                "A Brightspace archive is matched by name, so export the roster with First Name "
                "and Last Name."
            )
        if ids:
            label = ids[0] if lms is Lms.BLACKBOARD else f"{name}_{ids[0]}"
            yield number, Enrolment(Submitter(label, lms, ids[0], name), ids[0], tuple(ids))


def _parse_moodle_time(text: str) -> str:
    for pattern in _TIME_PATTERNS:
        with suppress(ValueError):
            return datetime.strptime(text, pattern).isoformat()
    return ""
