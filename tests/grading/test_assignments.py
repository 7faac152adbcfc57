"""What must hold for every assignment in the course. Pick one with `-k 02`."""

import subprocess
import sys
from collections import Counter

import nbformat
import pytest

from ldfcourse.grading.authoring.seeds import validate_seeds
from ldfcourse.grading.authoring.validation import find_faults
from ldfcourse.grading.evaluation.reference import evaluate_answers
from ldfcourse.grading.model.assignment import find_assignments
from ldfcourse.grading.model.check_suite import open_check_suite
from ldfcourse.grading.model.handouts import make_handout, read_handout
from ldfcourse.grading.model.key import read_keys
from ldfcourse.grading.runner.kernel import Limits
from ldfcourse.grading.submissions.notebook import identify_assignment, read_notebook
from ldfcourse.grading.submissions.written import extract_written_work
from support.classroom import INSTRUCTOR, ROOT, list_secret_lines, to_bytes

SOURCES = find_assignments(INSTRUCTOR)


@pytest.fixture(scope="module", params=SOURCES)
def key(request):
    return read_keys(INSTRUCTOR, request.param)[request.param]


def test_it_has_enough_questions_and_wrong_answers(key):
    wrong = Counter(answer.question for answer in key.wrong)
    assert len(key.assignment.code_questions) >= 6
    assert key.assignment.written_questions
    assert [q.name for q in key.assignment.code_questions if wrong[q.name] < 2] == []


def test_each_function_is_tried_on_hidden_inputs(key):
    functions = {name for name, source in key.solutions.items() if f"def {name}(" in source}
    with open_check_suite(key) as suite:
        assert functions <= set(suite.hidden)


def test_two_questions_vary_and_each_function_has_partial_credit(key):
    assert len(key.varying_questions) >= 2
    assert not any("default_rng" in source for source in key.hidden.values())
    with open_check_suite(key) as suite:
        assert all(check.points for checks in suite.hidden.values() for check in checks)


@pytest.mark.slow
def test_key_holds_on_200_seeds(key):
    report = validate_seeds(key, 200)
    assert report.faults == []
    assert min(report.answer_counts.values()) >= 120


def test_each_written_question_has_one_rubric_item_per_point(key):
    for question in key.assignment.written_questions:
        assert len(key.guides[question.name].criteria) == question.points


def test_solutions_pass_and_each_wrong_answer_gets_its_hint(key, sandbox):
    assert list(find_faults(key, sandbox, Limits())) == []


@pytest.mark.parametrize("is_solved", [True, False])
def test_solved_notebook_scores_in_full_and_blank_one_scores_nothing(key, sandbox, is_solved):
    answers = key.solutions if is_solved else {}
    with open_check_suite(key) as suite:
        results = evaluate_answers(answers, suite, sandbox, Limits())
    assert {(r.passed, r.review_reason) for r in results.values()} == {(is_solved, "")}
    notebook = read_notebook(to_bytes(make_handout(key.assignment, answers)))
    written = extract_written_work(notebook, key.assignment)
    assert (set(map(bool, written.answers.values())), written.other) == ({is_solved}, [])


def test_plain_nbval_passes_it_solved_and_fails_each_check_when_blank(key, tmp_path):
    for name, directory in [("solved", INSTRUCTOR), ("blank", None)]:
        notebook = read_handout(SOURCES[key.assignment.name], directory)
        nbformat.write(notebook, tmp_path / f"{name}.ipynb")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--nbval-lax",
        "--nbval-current-env",
        "-rA",
        "--tb=no",
    ]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8").stdout

    code = [i for i, cell in enumerate(key.assignment.cells) if cell.cell_type == "code"]
    assert report.count("PASSED solved.ipynb") == len(code) + 1, report  # and the score cell
    for question in key.assignment.code_questions:
        assert f"PASSED blank.ipynb::Cell {code.index(question.check_cell)}\n" not in report
    assert report.count("FAILED blank.ipynb") >= len(key.assignment.code_questions)


def test_it_is_recognised_without_its_metadata(key):
    notebook = make_handout(key.assignment, key.solutions)
    notebook.metadata = {}
    stripped = read_notebook(to_bytes(notebook))
    others = [other.assignment for other in read_keys(INSTRUCTOR).values()]
    assert identify_assignment(stripped, others).name == key.assignment.name


def test_nothing_from_the_key_is_in_what_students_get(key):
    """The notebooks, the site and the wheel are made from book/assignments."""
    notebook = read_handout(SOURCES[key.assignment.name])
    given = "\n".join([*(c.source for c in notebook.cells), notebook.metadata.ldfcourse.source])
    assert [line for line in list_secret_lines(key) if line in given] == []
    for path in [*ROOT.glob("book/**/*.md"), *ROOT.glob("ldfcourse/**/*.py")]:
        text = path.read_text(encoding="utf-8")
        assert not any(
            block in text for block in [*key.hidden.values(), *key.solutions.values()]
        ), path
