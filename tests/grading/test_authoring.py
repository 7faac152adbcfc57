"""A lecturer's own assignment, `check-key`, and a student's checks."""

import subprocess
import sys

import nbclient
import numpy as np
import pytest
from cvxopt import matrix
from nbformat.v4 import new_code_cell

from ldfcourse.cli import main
from ldfcourse.grading import GradingError
from ldfcourse.grading.checks import CheckFailed, check, numbers
from ldfcourse.grading.model.assignment import parse_assignment
from ldfcourse.grading.model.check_suite import open_check_suite
from ldfcourse.grading.model.handouts import make_handout
from ldfcourse.grading.model.key import read_keys
from ldfcourse.grading.rpc import call_locally, decode
from ldfcourse.grading.submissions.dependencies import find_forbidden_import
from ldfcourse.grading.submissions.statements import parse_cells
from support.classroom import (
    INSTRUCTOR,
    make_blank,
    make_solved,
    read_marks,
    run_command,
    run_grade,
    type_marks,
    write_files,
)

# Format 1. Later releases must read these two as they stand.
ASSIGNMENT = """---
ldfcourse:
  format: 1
---
# Doubling

```{code-cell}
:tags: [setup]
from ldfcourse.grading.checks import check, close, fingerprint, numbers
```

## Twice a function

```{code-cell}
:tags: [answer]
def doubled(f):
    raise NotImplementedError
```

```{code-cell}
:tags: [check]
@check("doubled", points=1.5, from_scratch=True)
def _(doubled):
    assert close(numbers(doubled(abs)(-3)), 6), "Not twice."
    assert fingerprint(doubled(str)("A")) == "961b6dd3"
```

Why?

+++ {"tags": ["written"], "name": "why", "points": 2}

Here.
"""
KEY = """---
format: 1
---
```python solution doubled
def doubled(f):
    return lambda x: 2 * f(x)
```
```python hidden
@check("doubled")
def _(doubled):
    f = lambda x: x + 7
    assert doubled(f)(x=1) == solution("doubled")(f)(1), "Use f."
```
```python wrong doubled: Use f
def doubled(f):
    return lambda x: 6 if x == -3 else "AA"
```
```text solution why
Because.
```
"""


def write_course(directory, assignment=ASSIGNMENT, key=KEY):
    files = {"book/assignments/20_own.md": assignment, "instructor/20_own.md": key}
    write_files(directory, {name: text.encode() for name, text in files.items()})
    return read_keys(directory / "instructor")["20_own"]


@pytest.mark.usefixtures("sandbox_available")
def test_a_new_assignment_needs_no_change_to_the_package(tmp_path, capsys):
    key = write_course(tmp_path)
    assert main(["check-key", str(tmp_path / "instructor")]) == 0
    answers = {"right": key.solutions, "memorised": {"doubled": key.wrong[0].source}, "blank": {}}
    files = {
        f"{name}.ipynb": make_handout(key.assignment, given) for name, given in answers.items()
    }
    write_files(tmp_path / "in", files | {"wrong week.ipynb": make_solved()})
    run_grade(tmp_path / "in", tmp_path / "out", key=tmp_path / "instructor")
    totals = {name: row["total"] for name, row in read_marks(tmp_path / "out").items()}
    assert totals == {"right": "1.5", "memorised": "0", "blank": "0", "wrong week": ""}

    assert main(["check", str(tmp_path / "in" / "memorised.ipynb")]) == 0
    assert "visible checks: 1.5/1.5" in capsys.readouterr().out


def test_files_saved_on_windows_read_the_same(tmp_path):
    resaved = ["\ufeff" + text.replace("\n", "\r\n") for text in (ASSIGNMENT, KEY)]
    key, clean = write_course(tmp_path / "a", *resaved), write_course(tmp_path / "b")
    assert (key.solutions, key.assignment.code_questions) == (
        clean.solutions,
        clean.assignment.code_questions,
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1", "format: 3", "Upgrade ldfcourse"),
        ("[answer]", "[]", "no answer cell"),
        ("[answer]", "[answer", "cannot be read"),
        ("points=1.5", "point=1.5", "check cell"),
        ("points=1.5", "points='2'", "points"),
        ('"name": "why"', '"name": "total"', "rename 'total'"),
        ("python hidden", "python hiden", "cannot use the block"),
        ("solution why", "solution what", "cannot use the block"),
        ("python solution doubled", "python wrong doubled: x", "solution doubled"),
        ('@check("doubled")', '@check("tripled")', "no question tripled"),
    ],
)
def test_invalid_assignment_or_key_is_rejected(tmp_path, old, new, message):
    with pytest.raises(GradingError, match=message):
        open_check_suite(
            write_course(tmp_path, ASSIGNMENT.replace(old, new), KEY.replace(old, new))
        ).__enter__()


SETUP_IMPORT = "from ldfcourse.grading.checks import check, close, fingerprint, numbers"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2 * f(x)", "3 * f(x)", "solution to doubled fails with 'Not twice.'"),
        ("raise NotImplementedError", "return lambda x: f(x) + f(x)", "line 14: the blank answer"),
        ("doubled: Use f", "doubled: Use g", "line 14: it expects 'Use g', but gets 'Use f.'"),
        (
            "Here.\n",
            "Here.\n\n## Another question\n\nDo more.",
            "line 30: the written answer's cell",
        ),
        (
            '@check("doubled")',
            '@check("doubled", points=3)',
            "line 8: a hidden check takes no points=",
        ),
        ('@check("doubled")\n', "", "line 8: a function named _ lacks its decorator"),
        ("  format: 1\n---", "  format: 1", "assignments/20_own.md, line 1: the front matter"),
        ("\nformat: 1\n---", "\nformat: 1", "instructor/20_own.md, line 1: the front matter"),
        (
            SETUP_IMPORT,
            f"{SETUP_IMPORT}\nopen('heights.csv').close()",
            "line 7: the code failed with FileNotFound",
        ),
        ("Because.\n```", "Because.", "line 18: the block is not closed"),
        (
            "Because.\n```",
            "Because.\n```\n```text solution why\nOr not.\n```",
            "line 21: this is a second",
        ),
        ("Why?", "```{code-cell}\n:tags: [answer]\nx = ...\n```", "line 28: no check cell follows"),
        (
            "Why?",
            "```{code-cell}\n:tags: [set-up]\nx = 1\n```",
            "line 28: the tag 'set-up' has no effect",
        ),
        ('"points": 2', '"point": 2', "line 30: a written cell takes name and points, not 'point'"),
        ("Why?", "## Why? (5 points)", "line 30: why is worth 2, but its heading says 5"),
    ],
)
def test_check_key_names_the_fault_and_its_line(tmp_path, capsys, old, new, message):
    files = {"book/assignments/20_own.md": ASSIGNMENT, "instructor/20_own.md": KEY}
    write_files(tmp_path, {name: text.replace(old, new) for name, text in files.items()})
    write_files(tmp_path, {"book/assignments/heights.csv": "1"})
    assert run_command("check-key", tmp_path / "instructor") == 1
    assert message in "".join(capsys.readouterr())


@pytest.mark.usefixtures("sandbox_available")
def test_declared_data_file_is_present_everywhere(tmp_path):
    assignment = ASSIGNMENT.replace("format: 1", "format: 1\n  files: [data/factor.txt]")
    setup = f"{SETUP_IMPORT}\nimport numpy as np\nfactor = int(np.loadtxt('data/factor.txt'))"
    write_files(tmp_path, {"book/assignments/data/factor.txt": "2"})
    key = write_course(
        tmp_path, assignment.replace(SETUP_IMPORT, setup), KEY.replace("2 * f", "factor * f")
    )
    assert run_command("check-key", tmp_path / "instructor") == 0

    write_files(tmp_path / "in", {"a/hw.ipynb": make_solved(key=key), "a/data/factor.txt": "3"})
    run_grade(tmp_path / "in", tmp_path / "out", key=tmp_path / "instructor")
    assert read_marks(tmp_path / "out")["a"]["total"] == "1.5"

    write_files(tmp_path / "student", key.assignment.read_data_files())
    write_files(tmp_path / "student", {"hw.ipynb": make_solved(key=key)})
    assert run_command("check", tmp_path / "student/hw.ipynb") == 0


@pytest.mark.usefixtures("sandbox_available")
def test_question_may_have_the_name_of_a_newer_column(tmp_path):
    key = write_course(
        tmp_path, ASSIGNMENT.replace('"why"', '"comment"'), KEY.replace("n why", "n comment")
    )
    submissions = write_files(tmp_path / "in", {"a.ipynb": make_solved(key=key)})
    run_grade(submissions, tmp_path / "out", key=tmp_path / "instructor")
    type_marks(tmp_path / "out", {"a": {"comment": "2", "comment_": "Good."}})
    run_command("term", tmp_path / "out")
    row = read_marks(tmp_path / "out")["a"]
    assert (row["total"], row["comment_"]) == ("3.5", "Good.")


@pytest.mark.usefixtures("sandbox_available")
def test_trying_every_choice_goes_to_review(tmp_path):
    assignment = ASSIGNMENT[: ASSIGNMENT.index("## Twice")] + (
        "```{code-cell}\n:tags: [answer]\nchoice = ...\n```\n"
        "```{code-cell}\n:tags: [check]\n@check('choice')\n"
        "def _(choice):\n    assert choice in 'abc'\n```"
    )
    key = write_course(
        tmp_path,
        assignment,
        "```python solution choice\nchoice = 'b'\n```\n"
        "```python hidden\n@check('choice')\ndef _(choice):\n    assert choice == 'b'\n```",
    )
    files = {
        f"{guesses}.ipynb": make_solved(
            key=key, choice="", last=[f"choice = {g!r}" for g in guesses]
        )
        for guesses in ["ab", "abc", "bac"]
    }
    run_grade(write_files(tmp_path / "in", files), tmp_path / "out", key=tmp_path / "instructor")
    scores = {student: row["choice"] for student, row in read_marks(tmp_path / "out").items()}
    assert scores == {"ab": "1", "abc": "", "bac": ""}


def test_assignment_without_a_question_is_rejected():
    with pytest.raises(GradingError, match="no question"):
        parse_assignment("20_own", "# A title\n")


def test_checks_pass_in_jupyter_whatever_names_the_student_uses():
    notebook = make_solved(key=read_keys(INSTRUCTOR, "04")["04_ho_kashyap"])
    checks = [cell for cell in notebook.cells if "@check(" in cell.source]
    shadowing = "numbers = [4, 0]\ncheck = close = fingerprint = tolerances = 0"
    notebook.cells += [new_code_cell(shadowing), *(new_code_cell(cell.source) for cell in checks)]
    first = make_solved(line="line = [-8, 2, 3]")
    notebook.cells += [new_code_cell("np = abs = None")]
    notebook.cells += [new_code_cell(first.cells[index].source) for index in (3, 4)]
    notebook.cells.append(new_code_cell("assert (numbers, check, np) == ([4, 0], 0, None)"))
    nbclient.execute(notebook)
    assert (
        "".join(o.text for c in notebook.cells for o in c.get("outputs", ())).count("passes")
        == 2 * len(checks) + 1
    )


def test_check_runs_beside_the_students_files(tmp_path, capsys):
    write_files(
        tmp_path,
        {
            "hw.ipynb": make_solved(line="from helpers import line"),
            "helpers.py": "line = [-8, 2, 3]",
        },
    )
    assert run_command("check", tmp_path / "hw.ipynb") == 0
    assert "checks: 12/12" in capsys.readouterr().out


def test_check_scores_a_notebook_with_no_checks_or_metadata(tmp_path, capsys):
    notebook = make_solved(line="line = [8, -2, -3]")
    notebook.cells, notebook.metadata = [c for c in notebook.cells if "@check" not in c.source], {}
    write_files(tmp_path, {"a.ipynb": notebook, "b.ipynb": make_blank(), "c.ipynb": b"%PDF"})
    assert [main(["check", str(tmp_path / f"{name}.ipynb")]) for name in "abc"] == [1, 1, 1]
    report = capsys.readouterr()
    for message in ("checks: 11/12", "origin is on its positive side", "checks: 0/12"):
        assert message in report.out
    assert "a PDF" in report.err


def test_in_a_notebook_a_failed_check_shows_its_hint_and_a_bug_its_traceback(monkeypatch):
    def visible(answer):
        assert answer() == 1, "A hint."

    with pytest.raises(CheckFailed, match="Not answered"):
        check("an_answer")(visible)
    monkeypatch.setitem(globals(), "an_answer", lambda: 2)
    with pytest.raises(CheckFailed, match="A hint"):
        check("an_answer")(visible)
    monkeypatch.setitem(globals(), "an_answer", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        check("an_answer")(visible)


@pytest.mark.parametrize(
    ("value", "shape", "message"),
    [
        (None, (), "return"),
        ("1", (), "real"),
        (1j, (), "real"),
        ([[1], [1, 2]], (2,), "real"),
        ([1, 2], (), "one number"),
        (np.eye(2), (4,), "a vector"),
        (np.ones((2, 3)), (3, 2), "a matrix"),
        ([np.nan], (1,), "NaN"),
    ],
)
def test_numbers_says_what_is_wrong(value, shape, message):
    with pytest.raises(AssertionError, match=message):
        numbers(value, shape)


def test_rpc_preserves_values_and_rejects_object_arrays():
    value = {
        (1, "a"): [None, True, 2**70, float("inf"), {3}],
        "array": np.eye(2, 3).T,
        "m": matrix([1.0, 2.0]),
    }
    np.testing.assert_equal(call_locally(lambda: value), value | {"m": np.array([[1.0], [2.0]])})
    with pytest.raises(ValueError, match="OBJECT"):
        decode(["array", "O", [1], "AAAAAAAAAAA="], print)


@pytest.mark.parametrize(
    ("code", "source"),
    [
        ("from sklearn.svm import SVC as S\ndef f(X): return S().fit(X)", "sklearn.svm.SVC"),
        ("def f(X):\n import ldfcourse\n return ldfcourse.SVM()", "ldfcourse"),
        ("from ldfcourse.mse import solve as f", "ldfcourse.mse.solve"),
        ("import ldfcourse as l\nmodel = l.SVM()\nf = lambda X: model.fit(X)", "ldfcourse"),
        (
            "import sklearn.svm\nimport sklearn.datasets\nf = lambda: sklearn.svm.SVC()",
            "sklearn.svm",
        ),
        ("from sklearn.svm import *\ndef f(X): return SVC().fit(X)", "sklearn.svm.*"),
        ("from sklearn.svm import *\ndef f(X): return len(X)", ""),
        ("from ldfcourse import SVM, datasets\ndef f(): return datasets.iris()", ""),
        ("from ldfcourse import SVM\nw = SVM()\ndef f(w): return w", ""),
        ("from ldfcourse import SVM\ndef f(): return SVM()\ndef f(): return 1", ""),
        ("from ldfcourse.mse import f\ndef f(): return 1", ""),
        ("from sklearn.metrics import accuracy_score as a\ndef f(): return a()", ""),
    ],
)
def test_forbidden_import_is_found(code, source):
    assert find_forbidden_import("f", parse_cells([code]), {}) == source


def test_checks_import_neither_numba_nor_sklearn():
    script = (
        "import sys, ldfcourse.grading.commands.parser; assert 'numpy' not in sys.modules\n"
        "import ldfcourse.grading.checks; assert not {'numba', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
