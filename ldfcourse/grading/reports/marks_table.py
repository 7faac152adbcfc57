"""Lay out marks.csv. ``typed_marks`` reads it back."""

import json
import time
from dataclasses import dataclass

from ldfcourse.grading.files import escape_formula, format_number, format_table
from ldfcourse.grading.gradebook.database import Gradebook
from ldfcourse.grading.gradebook.records import CUSTOM_COLUMN, Row, Status, join_comments
from ldfcourse.grading.model.results import compute_digest

_TRAILING_COLUMNS = ["unmarked", "late_days", "late_penalty", "final_total", "comment", "row_id"]
_TEXT_COLUMNS = {"student", "assignment", "status"}


@dataclass(frozen=True)
class Columns:
    """The columns of marks.csv. ``trailing`` maps each column after ``status`` to its header."""

    questions: list[str]
    trailing: dict[str, str]
    custom: list[str]

    @property
    def header(self) -> list[str]:
        """All headers, in order."""
        fixed = ["student", "assignment", *self.questions, "total", "status"]
        return [*fixed, *self.trailing.values(), *self.custom]


@dataclass(frozen=True)
class Snapshot:
    """A row as it was written: its cells by header, and the marks and answers behind them."""

    cells: dict[str, str]
    mark_ids: dict[str, list[str]]
    answer_digests: dict[str, str]


def list_columns(rows: list[Row]) -> Columns:
    """Return the columns that ``rows`` need."""
    by_assignment = sorted(rows, key=lambda row: row.assignment_name)
    questions = list(dict.fromkeys(name for row in by_assignment for name in row.grades))
    # A question may have the name of a column that is newer than its assignment.
    trailing = {name: f"{name}_" if name in questions else name for name in _TRAILING_COLUMNS}
    fields = dict.fromkeys(
        name for row in rows for name in row.fields if join_comments(row.fields[name])
    )
    custom = [name.removeprefix(CUSTOM_COLUMN) for name in fields if name.startswith(CUSTOM_COLUMN)]
    return Columns(questions, trailing, [name for name in custom if name not in questions])


def take_snapshot(row: Row, columns: Columns) -> Snapshot:
    """Return the cells of a row, with no escaping and no row ID."""
    is_counted = row.record and row.status[0] not in (Status.MISSING, Status.EXCUSED)
    trailing = {
        "unmarked": str(row.unmarked_count) if is_counted else "",
        "late_days": str(row.late_days) if is_counted else "",
        "late_penalty": format_number(row.late_penalty) if is_counted else "",
        "final_total": format_number(row.final_total),
        "comment": row.comment,
    }
    cells = {"student": row.student, "assignment": row.assignment_name}
    cells |= {name: format_number(grade.score) for name, grade in row.grades.items()}
    cells |= {"total": format_number(row.total), "status": row.status_text}
    cells |= {columns.trailing[name]: text for name, text in trailing.items()}
    cells |= {c: join_comments(row.fields.get(CUSTOM_COLUMN + c, ())) for c in columns.custom}
    marks = {**row.fields, **{name: grade.marks for name, grade in row.grades.items()}}
    return Snapshot(
        cells,
        {name: [mark.id for mark in group] for name, group in marks.items() if group},
        {name: grade.answer_digest for name, grade in row.grades.items()},
    )


def render_marks_table(gradebook: Gradebook, rows: list[Row]) -> bytes:
    """Return the content of marks.csv, and store each row's snapshot under its ID."""
    columns, written_at = list_columns(rows), time.time()
    text_columns = {*_TEXT_COLUMNS, columns.trailing["comment"], *columns.custom}
    table = [list(map(escape_formula, columns.header))]
    for row in rows:
        snapshot = take_snapshot(row, columns)
        serialised = json.dumps(vars(snapshot))
        row_id = f"r{compute_digest(row.id, serialised)[:11]}"  # the letter keeps it text in Excel
        values = {"entry_id": row.id, "snapshot": serialised, "written_at": written_at}
        gradebook.insert("table_rows", "REPLACE", row_id=row_id, **values)
        cells = snapshot.cells | {columns.trailing["row_id"]: row_id}
        cells |= {column: escape_formula(cells[column]) for column in text_columns}
        table.append([cells.get(column, "") for column in columns.header])
    return format_table(table)
