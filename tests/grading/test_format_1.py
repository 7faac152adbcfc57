"""Files that the first release wrote open whole."""

import json
import shutil
from pathlib import Path

import pytest

from support.classroom import (
    WRITTEN,
    make_solved,
    read_marks,
    run_command,
    run_grade,
    type_marks,
    write_files,
)

FIXTURES = Path(__file__).with_name("format_1")
KEY_DIRECTORY = FIXTURES / "instructor"


def copy_output(name, tmp_path):
    return shutil.copytree(FIXTURES / name, tmp_path / "out")


def summarise(directory):
    return {
        s: (row["total"], row["status"].partition(":")[0])
        for s, row in read_marks(directory).items()
    }


def make_submissions(directory):
    """Write the notebooks of the fixture's class again."""
    answers = {
        "007": {},
        "élève": {},
        "scaled": {"line": "line = [-16, 4, 6]"},
        "appeal": {"project": "def project(w, w0, X):\n    return X"},
    }
    files = {
        f"{s}.ipynb": make_solved(**own, **{WRITTEN: f"Answer of {s}."})
        for s, own in answers.items()
    }
    return write_files(directory, files | {"printed.pdf": b"%PDF"})


@pytest.mark.usefixtures("sandbox_available")
def test_assignment_key_and_handout(tmp_path):
    assert run_command("check-key", KEY_DIRECTORY) == 0
    notebook = json.loads((FIXTURES / "handout.ipynb").read_bytes())
    notebook["cells"][3]["source"] = "line = [-8, 2, 3]"
    write_files(tmp_path / "in", {"a.ipynb": notebook})
    run_grade(tmp_path / "in", tmp_path / "out")
    assert summarise(tmp_path / "out") == {"a": ("1", "ok")}
    assert "no answer" in (tmp_path / "out/class.html").read_text("utf-8")


@pytest.mark.usefixtures("sandbox_available")
def test_old_key_grades_todays_assignment(tmp_path):
    key_directory = shutil.copytree(KEY_DIRECTORY, tmp_path / "instructor")
    assert run_grade(make_submissions(tmp_path / "in"), tmp_path / "out", key=key_directory) == 0
    totals = {student: total for student, (total, _) in summarise(tmp_path / "out").items()}
    assert totals == {"007": "12", "élève": "12", "scaled": "12", "appeal": "10", "printed": ""}


def test_three_marks_files_become_one_right_table(tmp_path):
    directory = copy_output("three_runs", tmp_path)
    assert run_command("term", directory) == 0
    assert summarise(directory) == {
        "007": ("15", "ok"),
        "appeal": ("14", "ok"),  # 10 automatic, 2 on appeal, 2 written
        "late": ("13.5", "ok"),
        "printed": ("", "not graded"),
        "scaled": ("13", "ok"),  # the 0 in marks.csv predates the corrected check
        "élève": ("14.5", "ok"),
    }
    assert list(read_marks(directory)["007"])[-1] == "row_id"
    assert [path.name for path in directory.glob("marks*")] == ["marks.csv"]
    assert not list(directory.rglob("*.new.*"))
    for path in [
        *(FIXTURES / "three_runs").glob("*.csv"),
        *(FIXTURES / "three_runs").rglob("*.html"),
    ]:
        backup = directory / "format-1" / path.relative_to(FIXTURES / "three_runs")
        assert backup.read_bytes() == path.read_bytes()
    assert "Answer of late." in (directory / "class.html").read_text("utf-8")
    assert "Is your normal a unit one?" not in (directory / "feedback/007.html").read_text("utf-8")
    assert "14 of 15" in (directory / "feedback/appeal.html").read_text("utf-8")


@pytest.mark.usefixtures("sandbox_available")
@pytest.mark.parametrize("updates_totals", [False, True])
def test_typed_marks_survive_the_first_regrade(tmp_path, updates_totals):
    directory = copy_output("one_run", tmp_path)
    typed = {
        "007": {WRITTEN: "3", "total": "15"},
        "appeal": {WRITTEN: "1.5", "project": "2", "total": "13.5"},
    }
    type_marks(
        directory,
        {
            s: {c: v for c, v in cells.items() if updates_totals or c != "total"}
            for s, cells in typed.items()
        },
    )
    text = (directory / "marks.csv").read_text("utf-8-sig")
    localised = text.replace(",", ";").replace(".5", ",5").replace("007", "7")
    (directory / "marks.csv").write_bytes(localised.encode("cp1252"))

    assert run_grade(make_submissions(tmp_path / "in"), directory, key=KEY_DIRECTORY) == 0
    assert summarise(directory) == {
        "007": ("15", "ok"),
        "appeal": ("13.5", "ok"),
        "printed": ("", "not graded"),
        "scaled": ("12", "ok"),
        "élève": ("12", "ok"),
    }


@pytest.mark.usefixtures("sandbox_available")
def test_students_of_layouts_that_format_1_did_not_know_keep_their_marks(tmp_path):
    directory = copy_output("one_run", tmp_path)
    names = {
        "007": "anon_Ab3xZ_900001_hw",
        "élève": "team_a_1001_900002_hw",
        "printed": "team_a_1001_900003_notes",
    }
    type_marks(directory, {old: {"student": new} for old, new in names.items()})
    type_marks(directory, {names["007"]: {WRITTEN: "3"}, names["élève"]: {WRITTEN: "2"}})
    for old in names:
        page = directory / f"feedback/{old}.html"
        page.write_text(page.read_text("utf-8").replace(f"for {old}", f"for {names[old]}"), "utf-8")
    (directory / "class.html").unlink()
    files = {f"{names[old]}.ipynb": make_solved() for old in ("007", "élève")}
    run_grade(write_files(tmp_path / "in", files | {f"{names['printed']}.pdf": b"%PDF"}), directory)
    totals = {student: total for student, (total, _) in summarise(directory).items()}
    assert totals == {"anon_Ab3xZ": "15", "appeal": "10", "scaled": "11", "team_a_1001": "14"}


def test_score_that_may_be_typed_or_outdated_is_kept_and_flagged(tmp_path):
    directory = copy_output("three_runs", tmp_path)
    type_marks(directory, {"appeal": {"total": "14"}})
    run_command("term", directory)
    assert summarise(directory)["appeal"] == ("14", "review")
    type_marks(directory, {"appeal": {"status": "ok"}})
    run_command("term", directory)
    assert summarise(directory)["appeal"] == ("14", "ok")


def test_rows_that_a_later_run_dropped_are_recovered_from_their_pages(tmp_path):
    directory = copy_output("one_run", tmp_path)
    lines = (directory / "marks.csv").read_bytes().splitlines(keepends=True)
    (directory / "marks.csv").write_bytes(b"".join(lines[:2]))
    run_command("term", directory)
    assert {s: total for s, (total, _) in summarise(directory).items()} == {
        "007": "12",
        "appeal": "10",
        "scaled": "11",
        "élève": "12",
    }


def test_notes_and_edited_pages_are_kept(tmp_path):
    directory = copy_output("one_run", tmp_path)
    type_marks(directory, {"007": {"remarks": "see me", "total": "9"}, "printed": {"line": "1"}})
    page = directory / "feedback/appeal.html"
    page.write_bytes(edited := page.read_bytes().replace(b"unit one?", b"unit one? Nearly."))
    run_command("term", directory)
    marks = read_marks(directory)
    assert (
        marks["007"]["remarks"],
        marks["007"]["typed_total"],
        marks["printed"]["typed_line"],
    ) == ("see me", "9", "1")
    assert page.read_bytes() == edited
    assert [path.name for path in directory.rglob("*.new.*")] == ["appeal.new.html"]


def test_conflict_between_old_files_is_rejected(tmp_path, capsys):
    directory = copy_output("three_runs", tmp_path)
    type_marks(directory, {"007": {WRITTEN: "1"}}, name="marks-2.csv")
    before = {path: path.read_bytes() for path in directory.glob("*.csv")}
    assert run_command("term", directory) == 1
    assert (
        f"row 2, column {WRITTEN}: 1 conflicts with 3 in marks.csv, row 2"
        in capsys.readouterr().err
    )
    assert {path: path.read_bytes() for path in directory.glob("*.csv")} == before
    type_marks(directory, {"007": {WRITTEN: ""}}, name="marks-2.csv")
    assert run_command("term", directory) == 0
    assert summarise(directory)["007"] == ("15", "ok")
