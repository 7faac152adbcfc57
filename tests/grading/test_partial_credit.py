"""Checks carry points, a wrong helper costs its own question, and memorising earns nothing."""

import re
from html import unescape

import pytest

from ldfcourse.grading.evaluation.reference import evaluate_answers
from ldfcourse.grading.model.check_suite import open_check_suite
from ldfcourse.grading.model.key import read_keys
from ldfcourse.grading.runner.kernel import Limits
from support.classroom import (
    INSTRUCTOR,
    KEY,
    QUESTIONS,
    make_solved,
    read_marks,
    run_grade,
    write_files,
)

pytestmark = pytest.mark.usefixtures("sandbox_available")

UNSIGNED = "def signed_distance(w, w0, X):\n    return abs(X @ w + w0) / np.linalg.norm(w)"
PROJECT = """def project(w, w0, X):
    return X - np.outer(signed_distance(w, w0, X), w) / np.linalg.norm(w)"""
MEAN_TEST = "def is_solution(a, Z, margin=0.0):\n    return np.mean(Z @ a) > margin"
FRACTIONS = (
    "solution_fractions = [np.mean([is_solution(a, Z_small, b) for a in directions]) "
    "for b in margins]"
)
#: Each student's answers, and the scores that are not full.
CASES = {
    "half": ({"signed_distance": UNSIGNED}, {"signed_distance": "1"}),
    "helper": ({"signed_distance": UNSIGNED, "project": PROJECT}, {"signed_distance": "1"}),
    "value": ({"is_solution": MEAN_TEST, "solution_fractions": FRACTIONS}, {"is_solution": "0"}),
    "skipped": (
        {
            "signed_distance": "def signed_distance(w, w0, X):\n    raise NotImplementedError",
            "project": PROJECT,
        },
        {"signed_distance": "0"},
    ),
    "both": (
        {"signed_distance": UNSIGNED, "project": PROJECT.replace("X -", "X +")},
        {"signed_distance": "1", "project": "0"},
    ),
    "later": (  # only an earlier question is a helper
        {
            "decide": "def decide(w, w0, X):\n"
            "    return np.where(signed_distance(w, w0, X) > 0, 1, -1)",
            "signed_distance": UNSIGNED,
        },
        {"decide": "0", "signed_distance": "1"},
    ),
    "memorised": (
        {"decide": "def decide(w, w0, X):\n    return np.resize([1, -1, -1, -1], len(X))"},
        {"decide": "0"},
    ),
    "versions": (  # the best version counts, not the best result of each check
        {
            "signed_distance": f"{UNSIGNED}\n@check('signed_distance')\ndef _(f): pass\n"
            "def signed_distance(w, w0, X):\n    return X @ w + w0"
        },
        {"signed_distance": "1"},
    ),
}


@pytest.fixture(scope="module")
def output_directory(sandbox_available, tmp_path_factory):
    directory = tmp_path_factory.mktemp("partial")
    files = {f"{name}.ipynb": make_solved(**answers) for name, (answers, _) in CASES.items()}
    files["stripped.ipynb"] = make_solved(signed_distance=UNSIGNED) | {"metadata": {}}
    assert run_grade(write_files(directory / "in", files), directory / "out") == 0
    return directory / "out"


def read_feedback_text(directory, student):
    page = (directory / f"feedback/{student}.html").read_text("utf-8")
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", page)).split())


@pytest.mark.parametrize("student", CASES)
def test_scores(output_directory, student):
    row = read_marks(output_directory)[student]
    expected = {name: f"{q.points:g}" for name, q in QUESTIONS.items()} | CASES[student][1]
    assert ({name: row[name] for name in QUESTIONS}, row["status"]) == (expected, "ok")


def test_notebook_without_metadata_gets_partial_credit(output_directory):
    assert read_marks(output_directory)["stripped"]["signed_distance"] == "1"


def test_feedback_shows_each_check_and_the_replaced_helper(output_directory):
    text = read_feedback_text(output_directory, "helper")
    assert "0 / 0.5 The visible check: The sign should show" in text
    assert "1 / 1 The magnitudes 0 / 0.5 The signs: Signs are wrong" in text
    assert "This answer uses signed_distance, so it was graded with the correct version" in text
    assert "only if the hidden checks confirm it" in read_feedback_text(
        output_directory, "memorised"
    )


def test_swapped_return_values_cost_one_question(sandbox):
    (key,) = read_keys(INSTRUCTOR, "04").values()
    swapped = key.solutions["ho_kashyap_step"].replace("return a, e,", "return e, a,")
    with open_check_suite(key) as suite:
        results = evaluate_answers(
            key.solutions | {"ho_kashyap_step": swapped}, suite, sandbox, Limits()
        )
    lost = {
        q.name: q.points - results[q.name].compute_score(q.points)
        for q in key.assignment.code_questions
        if not results[q.name].passed
    }
    assert lost == {"ho_kashyap_step": 1.25}


def test_hint_does_not_quote_the_reference_helper(sandbox):
    project = """def project(w, w0, X):
    if X[0, 0] == 4:  # the visible check
        raise ValueError(signed_distance.__code__.co_names)
    return X - np.outer(signed_distance(w, w0, X), w) / np.linalg.norm(w)"""
    answers = KEY.solutions | {"signed_distance": UNSIGNED, "project": project}
    with open_check_suite(KEY) as suite:
        result = evaluate_answers(answers, suite, sandbox, Limits())["project"]
    assert (result.compute_score(2), result.reference_helpers) == (1.5, ("signed_distance",))
    assert result.hint == "Your code raised ValueError on an input that the question allows."


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("return 0.0, 0.0", "The gradient, when no sample is a mistake, has the wrong shape"),
        ("raise IndexError", "IndexError on an input that the question allows. The case that"),
    ],
)
def test_hidden_hint_names_the_kind_of_case(sandbox, statement, expected):
    key, name = read_keys(INSTRUCTOR, "02")["02_perceptron"], "criterion_and_gradient"
    signature, _, body = key.solutions[name].partition("\n")
    source = f"{signature}\n    if (Z @ a > margin).all():\n        {statement}\n{body}"
    with open_check_suite(key) as suite:
        results = evaluate_answers(key.solutions | {name: source}, suite, sandbox, Limits())
    assert expected in results[name].hint
