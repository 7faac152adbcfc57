"""Marks typed into marks.csv, as spreadsheets save it."""

import csv
import io
from contextlib import closing

import pytest

from ldfcourse.grading.gradebook.database import Gradebook
from support.classroom import (
    WRITTEN,
    make_solved,
    read_marks,
    run_command,
    run_grade,
    type_marks,
    write_files,
)

TYPED = {
    "007": {WRITTEN: "2.5"},
    "élève": {WRITTEN: "1", "project": "1.5", "comment": "Très bien; x"},
    "学生": {WRITTEN: "3"},
}
EXPECTED_TOTALS = {"007": "14.5", "printed": "", "élève": "12.5", "学生": "15"}


def resave(path, transform=lambda rows: rows, delimiter=",", encoding="utf-8-sig", preamble=""):
    rows = transform(list(csv.reader(io.StringIO(path.read_text("utf-8-sig")))))
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    path.write_bytes((preamble + text.getvalue()).encode(encoding, "replace"))


def localise(rows):
    """Return the rows as a German Excel saves them: sorted, with decimal commas, no leading 0."""
    header, *body = rows
    body = [
        [c.replace(".", ",").lstrip("0") or "0" if c.replace(".", "").isdigit() else c for c in row]
        for row in body
    ]
    return [header, *reversed(body), [""] * len(header)]


def add_page_mark(directory, student, points):
    with closing(Gradebook(directory / "gradebook.sqlite")) as gradebook:
        (row,) = (row for row in gradebook.read_rows() if row.student == student)
        gradebook.add_mark(
            row.id, WRITTEN, marker="second marker", superseded_ids=(), points=points
        )
    assert run_command("term", directory) == 0


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"transform": localise, "delimiter": ";", "encoding": "cp1252"},
        {"transform": localise, "delimiter": ";", "preamble": "sep=;\r\n"},
        {"transform": localise, "delimiter": "\t", "encoding": "utf-16"},
        {"transform": lambda rows: [[c.replace("_", " ").title() for c in rows[0]], *rows[1:]]},
        {"transform": lambda rows: [row[::-1] for row in rows], "preamble": "Week 1\r\n\r\n"},
        {"transform": lambda rows: [row[:-1] for row in localise(rows)], "encoding": "cp1252"},
        {"transform": lambda rows: [row for row in rows if row[0] != "printed"] + rows[1:2]},
    ],
)
def test_typed_marks_are_imported_however_the_file_was_saved(graded, options):
    type_marks(graded, TYPED)
    resave(graded / "marks.csv", **options)
    assert run_command("term", graded) == 0
    marks = read_marks(graded)
    assert {student: row["total"] for student, row in marks.items()} == EXPECTED_TOTALS
    assert marks["élève"]["comment"] == "Très bien; x"
    assert [path.name for path in graded.glob("marks*")] == ["marks.csv"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({WRITTEN: "4"}, f"row 4, column {WRITTEN}: '4' is not a number from 0 to 3"),
        ({"line": "-1"}, "row 4, column line"),
        ({"line": "nan"}, "row 4, column line"),
        ({"project": "01. Mai"}, "row 4, column project"),
        ({"total": "14"}, "row 4, column total"),
        ({"final_total": "14"}, "row 4, column final_total"),
        ({"late_days": "1.5"}, "row 4, column late_days"),
        ({"status": "absent"}, "row 4, column status"),
        ({"student": "007"}, "row 4, column student"),
        ({"student": "nobody", "row_id": ""}, "row 4, column student"),
        (
            {"student": "007", "row_id": "", "project": "2", WRITTEN: "1"},
            f"row 4, column {WRITTEN}: '1' conflicts",
        ),
    ],
)
def test_impossible_value_is_rejected_and_nothing_changes(graded, capsys, cells, message):
    original = (graded / "marks.csv").read_bytes()
    type_marks(graded, {"007": {WRITTEN: "3"}, "élève": cells})
    typed = (graded / "marks.csv").read_bytes()
    assert run_grade(graded.parent / "in", graded) == 1
    assert message in capsys.readouterr().err
    assert (graded / "marks.csv").read_bytes() == typed

    (graded / "marks.csv").write_bytes(original)
    assert run_command("term", graded) == 0
    assert (graded / "marks.csv").read_bytes() == original


@pytest.mark.parametrize(
    ("transform", "encoding", "message"),
    [
        (lambda rows: rows, "cp1251", "row 2, column comment: unknown encoding"),
        (
            lambda rows: [[",".join(row), "3" * (row[0] == "007")] for row in rows[:2]],
            "utf-8",
            "as one cell",
        ),
    ],
)
def test_file_that_would_be_misread_is_rejected(graded, capsys, transform, encoding, message):
    type_marks(graded, {"007": {"comment": "Хорошо"}})
    resave(graded / "marks.csv", transform, ";", encoding)
    assert run_command("term", graded) == 1
    assert message in capsys.readouterr().err


def test_updated_total_and_own_column_are_accepted(graded):
    type_marks(graded, {"007": {WRITTEN: "3", "total": "15", "notes": "spoke to them"}})
    for _ in range(2):
        assert run_grade(graded.parent / "in", graded) == 0
    row = read_marks(graded)["007"]
    assert (row["total"], row["notes"]) == ("15", "spoke to them")


def test_ungraded_submission_can_be_marked_manually(graded):
    scores = dict.fromkeys(list(read_marks(graded)["printed"])[2:10], "1")
    type_marks(graded, {"printed": scores})
    run_grade(graded.parent / "in", graded)
    row = read_marks(graded)["printed"]
    assert (row["total"], row["status"]) == ("8", "ok")


def test_stale_copy_contributes_only_what_was_typed(graded):
    stale = (graded / "marks.csv").read_bytes()
    add_page_mark(graded, "007", 2)
    corrected = make_solved(**{WRITTEN: "Second answer."})
    run_grade(write_files(graded.parent / "in", {"élève.ipynb": corrected}), graded)
    for score in "13":  # the spreadsheet stays open, and is saved twice
        (graded / "marks.csv").write_bytes(stale)
        type_marks(graded, {"élève": {WRITTEN: score}})
        assert run_command("term", graded) == 0
    marks = read_marks(graded)
    assert (marks["007"]["total"], marks["élève"]["total"], marks["élève"]["status"]) == (
        "14",
        "15",
        "ok",
    )


def test_entry_that_an_older_copy_lacks_is_kept_and_reported(graded, capsys):
    stale = (graded / "marks.csv").read_bytes()
    type_marks(graded, {"élève": {"project": "2"}})
    run_command("term", graded)
    (graded / "marks.csv").write_bytes(stale.replace(b"\r\n", b"\n"))
    run_command("term", graded)
    assert "élève, project: '2' was typed earlier and still counts" in capsys.readouterr().out


def test_value_that_conflicts_with_a_newer_mark_is_rejected(graded, capsys):
    stale = (graded / "marks.csv").read_bytes()
    add_page_mark(graded, "007", 2)
    (graded / "marks.csv").write_bytes(stale)
    type_marks(graded, {"007": {WRITTEN: "3"}})
    assert run_command("term", graded) == 1
    assert (
        f"row 2, column {WRITTEN}: '3' conflicts with '2', which second marker"
        in capsys.readouterr().err
    )
    type_marks(graded, {"007": {WRITTEN: "2"}})
    assert run_command("term", graded) == 0
