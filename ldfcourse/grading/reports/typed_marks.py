"""Import what a person typed into marks.csv.

Each row is compared with the snapshot that its ``row_id`` names, not with the gradebook. A copy
that stayed open in a spreadsheet during a regrade therefore contributes only what was typed.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ldfcourse.grading.files import format_number, parse_number
from ldfcourse.grading.gradebook.database import Gradebook
from ldfcourse.grading.gradebook.records import (
    COMMENT,
    CONFIRMATION,
    CUSTOM_COLUMN,
    EXCUSAL,
    LATE_DAYS,
    Grade,
    Row,
    Status,
    join_comments,
)
from ldfcourse.grading.reports.marks_reader import (
    CellError,
    is_same_text,
    parse_score,
    raise_row_errors,
    read_marks_rows,
)
from ldfcourse.grading.reports.marks_table import Snapshot, list_columns, take_snapshot

MARKER = "marks.csv"


def import_typed_marks(gradebook: Gradebook, path: Path) -> list[str]:
    """Store every typed change and return a report, or raise an error and store none."""
    with gradebook.transaction():
        importer, errors = _Importer(gradebook), []
        for number, cells in read_marks_rows(path, importer.columns.header).items():
            try:
                importer.import_row(cells)
            except CellError as error:
                errors.append(f"row {number}, {error}")
        raise_row_errors(path, errors)
    count = len(importer.imported)
    return [f"Imported {count} typed entries from {path}."] * bool(count) + importer.notices


@dataclass
class _Edit:
    """A typed row, the version of it that was written, and its present state."""

    cells: dict[str, str]
    snapshot: Snapshot
    row: Row

    def is_changed(self, column: str) -> bool:
        old = self.snapshot.cells.get(column, "").strip()
        new = self.cells.get(column, old)
        old_number, new_number = parse_number(old), parse_number(new)
        if old_number is not None and new_number is not None:
            return old_number != new_number
        return not is_same_text(new, old)


class _Importer:
    def __init__(self, gradebook: Gradebook) -> None:
        self.gradebook = gradebook
        self.rows = {row.id: row for row in gradebook.read_rows()}
        self.columns = list_columns(list(self.rows.values()))
        self.labels = {row.student for row in self.rows.values()}
        self.notices: list[str] = []
        self.imported: dict[tuple[int, str], object] = {}

    def import_row(self, cells: dict[str, str]) -> None:
        if not (edit := self._match_row(cells)):
            return
        trailing = self.columns.trailing
        for column in filter(edit.is_changed, cells):
            if column in edit.row.grades:
                self._import_score(edit, edit.row.grades[column])
            elif column in self.columns.questions:
                raise CellError(column, "this row's assignment has no such question")
            elif column == trailing["late_days"]:
                self._import_late_days(edit, column)
            elif column == trailing["comment"]:
                self._import_text(edit, column, COMMENT)
            elif column == "status":
                self._import_status(edit)
            elif column not in {"student", "assignment", "total", *trailing.values()}:
                absent = [name for name in edit.snapshot.answer_digests if name not in cells]
                if absent and parse_number(cells[column]) is not None:
                    raise CellError(
                        column, f"if this is the column {absent[0]}, restore its header"
                    )
                self._import_text(edit, column, CUSTOM_COLUMN + column)  # the lecturer's own
        self._validate_totals(edit)
        self._report_omitted_entries(edit)

    def _report_omitted_entries(self, edit: _Edit) -> None:
        """Report what an earlier save had and this one lacks: an undo, or a second copy."""
        current = take_snapshot(edit.row, self.columns).cells
        marks = {name: grade.marks for name, grade in edit.row.grades.items()}
        for column, name in [*((n, n) for n in marks), (self.columns.trailing["comment"], COMMENT)]:
            seen_ids = edit.snapshot.mark_ids.get(name, ())
            unseen = [
                m for m in marks.get(name) or edit.row.fields.get(name, ()) if m.id not in seen_ids
            ]
            if any(mark.marker == MARKER for mark in unseen) and not edit.is_changed(column):
                self.notices.append(
                    f"{edit.row.student}, {column}: {current[column]!r} was typed earlier and "
                    "still counts, though this copy lacks it. To undo it, reopen marks.csv."
                )

    def _match_row(self, cells: dict[str, str]) -> _Edit | None:
        student, row_id = cells.get("student", ""), cells.get(self.columns.trailing["row_id"])
        query = "SELECT entry_id, snapshot FROM table_rows WHERE"
        if record := self.gradebook.execute(f"{query} row_id = ?", row_id).fetchone():
            snapshot = Snapshot(**json.loads(record["snapshot"]))
            label = snapshot.cells["student"]
            if student != label and student in self.labels and not is_same_text(student, label):
                raise CellError(
                    "student", f"the row_id is {label}'s; were only some columns sorted?"
                )
            if record["entry_id"] in self.rows:
                return _Edit(cells, snapshot, self.rows[record["entry_id"]])
            if all(is_same_text(cells.get(c, t), t) for c, t in snapshot.cells.items()):
                return None  # an unedited row that the gradebook has since replaced

        rows = [r for r in self.rows.values() if r.assignment_name == cells.get("assignment", "")]
        matches = [row for row in rows if row.student == student]
        matches = matches or [row for row in rows if is_same_text(student, row.student)]
        if len(matches) != 1:
            raise CellError("student", f"{student!r} matches no single row of this assignment")
        query += " entry_id = ? ORDER BY written_at DESC"
        record = self.gradebook.execute(query, matches[0].id).fetchone()
        snapshot = Snapshot(**json.loads(record["snapshot"])) if record else Snapshot({}, {}, {})
        return _Edit(cells, snapshot, matches[0])

    def _import_score(self, edit: _Edit, grade: Grade) -> None:
        name = grade.question.name
        score = parse_score(edit.cells[name], grade)
        if score == grade.manual_score and len(grade.scored_marks) < 2:
            return
        # The rubric items stay, so that a later change to their points still applies.
        items = grade.items if score is not None else ()
        self._add_mark(
            edit,
            name,
            name,
            format_number(grade.score),
            points=None if score is None else score - sum(item.points for item in items),
            item_ids=[item.id for item in items],
            comment=grade.comment,
            answer_digest=edit.snapshot.answer_digests.get(name, grade.answer_digest),
        )

    def _import_late_days(self, edit: _Edit, column: str) -> None:
        days = parse_number(text := edit.cells[column])
        if text and (days is None or days < 0 or days % 1):
            raise CellError(column, f"{text!r} is not a whole number of days")
        if [days] != [mark.points for mark in edit.row.fields.get(LATE_DAYS, ())]:
            self._add_mark(edit, column, LATE_DAYS, str(edit.row.late_days), points=days)

    def _import_text(self, edit: _Edit, column: str, name: str) -> None:
        current = join_comments(edit.row.fields.get(name, ()))
        if edit.cells[column] != current:
            self._add_mark(edit, column, name, current, comment=edit.cells[column])

    def _confirm_row(self, edit: _Edit) -> None:
        """Accept the warning and the flagged manual marks that the row's status showed."""
        shown = edit.snapshot.cells.get("status", "")
        if edit.row.open_warning and edit.row.open_warning in shown:
            self._add_mark(edit, "status", CONFIRMATION, "", comment=edit.row.open_warning)
        for name, grade in edit.row.grades.items():
            is_flagged = grade.review_reason and grade.review_reason in shown
            if is_flagged and not edit.is_changed(name):
                if grade.manual_score is None:
                    raise CellError(name, "type a score here before setting the status to ok")
                mark = grade.scored_marks[grade.manual_score]
                self._add_mark(
                    edit,
                    name,
                    name,
                    format_number(grade.score),
                    points=mark.points,
                    item_ids=[item.id for item in mark.items],
                    comment=grade.comment,
                    answer_digest=edit.snapshot.answer_digests[name],
                )

    def _import_status(self, edit: _Edit) -> None:
        typed, shown = edit.cells["status"], edit.snapshot.cells.get("status", "")
        is_excused = typed.lower() in (Status.EXCUSED, "ex")
        if is_excused or (shown == Status.EXCUSED and typed.lower() in (Status.OK, "")):
            if is_excused != (edit.row.status[0] is Status.EXCUSED):
                self._add_mark(edit, "status", EXCUSAL, shown, points=1 if is_excused else None)
        elif typed.lower() == Status.OK:
            self._confirm_row(edit)
        # A reason may be mangled by an encoding, so only the part before it is compared.
        elif typed and typed.partition(":")[0] != shown.partition(":")[0]:
            raise CellError(
                "status", f"{typed!r} cannot be set. Type ok or excused, or use the comment column"
            )

    def _validate_totals(self, edit: _Edit) -> None:
        """Reject a typed total, which would be lost, unless it is the sum of the row's scores."""
        scores = [parse_number(edit.cells.get(name, "")) or 0 for name in edit.row.grades]
        trailing = self.columns.trailing
        penalty_column, final_column = trailing["late_penalty"], trailing["final_total"]
        penalty = parse_number(edit.snapshot.cells.get(penalty_column, "")) or 0
        expected = {
            "total": sum(scores),
            penalty_column: penalty,
            final_column: sum(scores) - penalty,
        }
        for column, value in expected.items():
            text = edit.cells.get(column)
            number = parse_number(text or "")
            if text and edit.is_changed(column) and (number is None or abs(number - value) > 0.005):
                raise CellError(
                    column,
                    f"{text!r} cannot be set, since this column is computed. "
                    "Change a question's score or late_days",
                )

    def _add_mark(self, edit: _Edit, column: str, name: str, current: str, **values: Any) -> None:
        row, typed = edit.row, edit.cells.get(column)
        if (row.id, name) in self.imported:
            if self.imported[row.id, name] != values:
                raise CellError(column, f"{typed!r} conflicts with another row of {row.student}")
            return
        marks = row.grades[name].marks if name in row.grades else row.fields.get(name, ())
        unseen = [mark for mark in marks if mark.id not in edit.snapshot.mark_ids.get(name, ())]
        # A spreadsheet that stays open is saved repeatedly, and may revise its own entries.
        others = [mark for mark in unseen if mark.marker != MARKER]
        if others and current != edit.snapshot.cells.get(column, ""):
            raise CellError(
                column,
                f"{typed!r} conflicts with {current!r}, which {others[0].marker} entered after "
                f"this file was written. Type {current!r} here, run again, and then change it",
            )
        self.gradebook.add_mark(
            row.id, name, marker=MARKER, superseded_ids=[mark.id for mark in marks], **values
        )
        self.imported[row.id, name] = values
