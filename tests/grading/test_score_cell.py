"""The last cell of a handout, and Run All past a failed check."""

import pytest
from nbclient import NotebookClient

from ldfcourse.grading.submissions.notebook import read_notebook
from ldfcourse.grading.submissions.written import extract_written_work
from ldfcourse.publish.course import CourseConfig
from ldfcourse.publish.launch import create_install_cell
from support.classroom import (
    KEY,
    QUESTIONS,
    make_blank,
    make_solved,
    read_marks,
    run_grade,
    to_bytes,
    write_files,
)


def run_all(notebook):
    """nbclient stops at a reply whose status is an error, as Run All does."""
    NotebookClient(notebook).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    errors = [output for output in outputs if output.output_type == "error"]
    return errors, "".join(output.text for output in notebook.cells[-1].outputs)


def test_run_all_continues_past_failed_checks_and_prints_the_score():
    signature = KEY.solutions["normalise"].split("\n")[0]
    notebook = make_solved(line="line = [8, -2, -3]", normalise=f"{signature}\n    return 1 / 0")
    errors, score = run_all(notebook)
    assert sorted(error.ename for error in errors) == ["CheckFailed", "ZeroDivisionError"]
    assert "origin is on its positive side" in errors[0].traceback[0]
    assert "return" in "".join(errors[1].traceback)
    assert [line.split()[1] for line in score.splitlines() if "✗" in line] == ["line", "normalise"]
    assert score.endswith("Score on the visible checks: 9/12\n")


def test_score_cell_names_the_checks_that_have_not_run():
    notebook = make_solved()
    del notebook.cells[KEY.assignment.code_questions[0].check_cell]
    errors, score = run_all(notebook)
    assert errors == []
    assert score.count("has not been run") == 1


@pytest.mark.parametrize("answer", ["", "# The bias is part of the augmented vector."])
def test_only_the_students_text_in_the_score_cell_is_a_written_answer(answer):
    notebook = make_blank()
    notebook.cells[-1].source = f"{notebook.cells[-1].source}\n{answer}".replace(": 2,", ": 3,")
    work = extract_written_work(read_notebook(to_bytes(notebook)), KEY.assignment)
    texts = [cell.source for cells in [*work.answers.values(), work.other] for cell in cells]
    assert texts == ([answer] if answer else [])


@pytest.mark.usefixtures("sandbox_available")
def test_install_cell_and_score_cell_change_no_mark(tmp_path):
    bare, complete = make_solved(), make_solved()
    bare.cells.pop()
    untouched = make_blank()
    for notebook in (complete, untouched):
        notebook.cells.insert(0, create_install_cell(CourseConfig("Title")))
    files = {"bare/a.ipynb": bare, "complete/a.ipynb": complete, "complete/b.ipynb": untouched}
    write_files(tmp_path / "in", files)
    run_grade(tmp_path / "in", tmp_path / "out")
    marks = read_marks(tmp_path / "out")
    for column in [*QUESTIONS, "total", "status"]:
        assert marks["complete"][column] == marks["bare"][column]
    assert marks["complete"]["total"] == "12"
