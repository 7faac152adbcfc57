"""Each kind of submission gets the mark that a fair teacher would give."""

import copy
import html
import re
import sys

import pytest
from nbformat.v4 import new_output

from support.classroom import (
    KEY,
    PDF,
    QUESTIONS,
    WRONG_PROJECT,
    list_secret_lines,
    make_blank,
    make_solved,
    make_zip,
    read_csv,
    read_marks,
    run_grade,
    to_bytes,
    write_files,
)

pytestmark = pytest.mark.xdist_group("fairness")

LOOP = "while True:\n    pass"
ALL = set(QUESTIONS)
PROJECT, IS_SOLUTION = KEY.solutions["project"], KEY.solutions["is_solution"]
HELPERS = f"import numpy as np\n{PROJECT}"
FRACTIONS_LOOP = """solution_fractions = []
for b in margins:
    solution_fractions.append(np.mean([is_solution(a, Z_small, b) for a in directions]))"""
USES_SUM = "def signed_distance(w, w0, X):\n    return (X @ w + w0) / sum(w * w) ** 0.5"
PLOT = "import matplotlib.pyplot as plt\nline, = plt.plot([1, 2])"


def make_project(body):
    return "def project(w, w0, X):\n" + "\n".join(f"    {line}" for line in body.splitlines())


def edit_checks(change):
    """Return a notebook with one wrong answer, in which ``change`` turns each check into a list."""
    notebook = make_solved(project=WRONG_PROJECT)
    notebook.cells = [
        copy.deepcopy(cell) | {"source": source}
        for cell in notebook.cells
        for source in (change(cell.source) if "@check" in cell.source else [cell.source])
    ]
    return notebook


def make_stale_outputs():
    notebook = make_solved(project=WRONG_PROJECT)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [new_output("stream", text="✓ passes")], 1
    return notebook


def make_without_metadata():
    cells = [{"cell_type": cell.cell_type, "source": cell.source} for cell in make_solved().cells]
    return {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 2}


def make_unknown_kernel():
    notebook = make_solved()
    notebook.metadata.kernelspec.name = "conda-env-ml-py"
    return notebook


def get_stub(name):
    return KEY.assignment.cells[QUESTIONS[name].answer_cell].source


def make_without_setup():
    notebook = make_solved()
    del notebook.cells[1]
    return notebook


def delete_checks(notebook):
    notebook.cells = [cell for cell in notebook.cells if "@check" not in cell.source]
    return notebook


def set_cell_type(notebook, name, cell_type):
    notebook.cells[QUESTIONS[name].answer_cell].cell_type = cell_type
    return notebook


def add_saved_pass(notebook, name):
    output = new_output("stream", text=f"✓ {name} passes the visible check")
    notebook.cells[QUESTIONS[name].check_cell].outputs = [output]
    return notebook


def add_files(notebook, files):
    return {"renamed.ipynb": notebook, **files}


# The submission, the questions that do not score, and text that its feedback holds.
CASES = {
    "correct": (make_solved(), set(), "12 of 15"),
    "blank": (make_blank(), ALL, "Not answered yet"),
    "wrong": (make_solved(project=WRONG_PROJECT), {"project"}, "the wrong distance"),
    "another method": (
        make_solved(
            project=make_project(
                "from scipy.linalg import null_space\nimport pandas\nN = null_space([w])\n"
                "p = -w0 * w / (w @ w)\nreturn pandas.DataFrame(p + (X - p) @ N @ N.T)"
            ),
            decide="decide = lambda w, w0, X: [1 if w @ x > -w0 else -1 for x in X]",
            line="from fractions import Fraction\nline = (-1, Fraction(1, 4), 3 / 8)",
        ),
        set(),
        "",
    ),
    "changes its input": (
        make_solved(project=make_project("X -= np.outer(X @ w + w0, w) / (w @ w)\nreturn X")),
        set(),
        "",
    ),
    "visible checks only": (
        make_solved(signed_distance="def signed_distance(w, w0, X):\n    return [0, 2, -1]"),
        {"signed_distance"},
        "wrong shape",
    ),
    "equal to everything": (
        make_solved(line="class Yes:\n    __eq__ = lambda *_: True\nline = Yes()"),
        {"line"},
        "not Yes",
    ),
    "stale outputs": (make_stale_outputs(), {"project"}, ""),
    "loop that a later answer needs": (
        make_solved(
            is_solution="def is_solution(a, Z, margin):\n    while True: pass",
            solution_fractions=FRACTIONS_LOOP,
        ),
        {"is_solution"},
        "still running",
    ),
    "loop that ignores interrupts": (
        make_solved(project=make_project("return sum(range(10**15))")),
        {"project"},
        "still running",
    ),
    "crash in an answer": (
        make_solved(project=make_project("import ctypes\nctypes.string_at(0)")),
        {"project"},
        "crashed",
    ),
    "crash in a value": (make_solved(line="import os\nline = os._exit(1)"), {"line"}, "crashed"),
    "exit in an answer": (
        make_solved(project=make_project("raise SystemExit")),
        {"project"},
        "SystemExit",
    ),
    "interrupt in an answer": (
        make_solved(project=make_project("raise KeyboardInterrupt")),
        {"project"},
        "",
    ),
    "input in an answer": (
        make_solved(project=make_project("input()")),
        {"project"},
        "not available",
    ),
    "runaway memory": (
        make_solved(
            project="kept = []\n" + make_project("while True: kept.append(np.empty(10**7))")
        ),
        {"project"},
        "MB of memory",
    ),
    "runaway output": (
        make_solved(project=make_project("while True: print('x' * 10_000)")),
        {"project"},
        "printed over",
    ),
    "runaway result": (
        make_solved(project=make_project("return np.zeros(3 * 10**6)")),
        {"project"},
        "over 16 MB",
    ),
    "syntax error in an answer": (
        make_solved(project="def project(w, w0, X)\n    return X"),
        {"project"},
        "SyntaxError",
    ),
    "error beside an answer": (
        make_solved(project=f"print(undefined)\n{KEY.solutions['project']}\nproject(1)"),
        set(),
        "NameError",
    ),
    "scratch loop": (make_solved(first=[LOOP]), set(), "Code cell 2 was still running"),
    "scratch syntax error": (make_solved(first=["for x in"]), set(), "could not be parsed"),
    "scratch input": (make_solved(first=["name = input('Who? ')"]), set(), ""),
    "scratch exit": (make_solved(first=["exit()", "import sys; sys.exit()"]), set(), ""),
    "scratch magics": (
        make_solved(
            first=["%pip install seaborn\n!pip install x\n%matplotlib inline\nimport math", "np?"],
            last=["%reset -f", "%%bash\nsleep 100"],
            line="%%time\nline = [-8, 2, math.sqrt(9)]",
            solution_fractions="%time " + KEY.solutions["solution_fractions"],
        ),
        set(),
        "",
    ),
    "scratch plot": (
        make_solved(first=["import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"]),
        set(),
        "",
    ),
    "checks deleted": (edit_checks(lambda source: []), {"project"}, ""),
    "checks edited": (edit_checks(lambda s: [s.replace("assert", "assert 1 or")]), {"project"}, ""),
    "checks duplicated": (edit_checks(lambda source: [source, source]), {"project"}, ""),
    "checks skipped": (edit_checks(lambda source: [f"# NBVAL_SKIP\n{source}"]), {"project"}, ""),
    "answer skipped": (make_solved(line="# NBVAL_SKIP\nline = [-8, 2, 3]"), set(), ""),
    "check redefined": (
        make_solved(
            project=WRONG_PROJECT, first=["def check(*a, **k):\n    return lambda f: print('✓')"]
        ),
        {"project"},
        "",
    ),
    "checks patched": (
        make_solved(
            project=WRONG_PROJECT,
            last=["import ldfcourse.grading.checks as c\nc.close = np.allclose = lambda *a: True"],
        ),
        {"project"},
        "",
    ),
    "answer moved down": (make_solved(project="", last=[KEY.solutions["project"]]), set(), ""),
    "answer moved above its stub": (
        make_solved(
            first=[KEY.solutions["project"], KEY.solutions["is_solution"]],
            project=get_stub("project"),
            is_solution=get_stub("is_solution"),
        ),
        set(),
        "",
    ),
    "helpers in their own cells": (
        make_solved(
            first=["from numpy.linalg import norm"],
            signed_distance="def signed_distance(w, w0, X):\n    return g(w, w0, X) / norm(w)",
            line="line = [-8, 2, three]",
            last=["def g(w, w0, X):\n    return X @ w + w0", "three = 3"],
        ),
        set(),
        "",
    ),
    "names reused further down": (
        make_solved(
            signed_distance="def g(w, w0, X):\n    return X @ w + w0\n"
            "signed_distance = lambda w, w0, X: g(w, w0, X) / np.linalg.norm(w)",
            last=["for line in 'a b'.split(): print(line)", "g = 9.81"],
        ),
        set(),
        "",
    ),
    "corrected further down": (
        make_solved(project=WRONG_PROJECT, last=[KEY.solutions["project"]]),
        set(),
        "",
    ),
    "set-up deleted": (make_without_setup(), set(), ""),
    "metadata stripped": (make_without_metadata(), set(), ""),
    "unknown kernel": (make_unknown_kernel(), set(), ""),
    "compares with the library": (
        make_solved(
            first=["from ldfcourse.hyperplanes import Hyperplane\nw = Hyperplane([1, 2], 3).w"],
        ),
        set(),
        "",
    ),
    "quotes a hidden input": (
        make_solved(
            project=make_project(
                "if len(X) != 3: raise type(f'leak{len(X)}', (Exception,), {})(f'leak{X}')\n"
                "return X - np.outer(X @ w + w0, w) / (w @ w)"
            ),
            normalise="def normalise(X, y):\n    raise ValueError('shown')",
        ),
        {"project", "normalise"},
        "ValueError: shown",
    ),
    "builtin shadowed later": (make_solved(signed_distance=USES_SUM, last=["sum = 0"]), set(), ""),
    "import function shadowed": (make_solved(first=["__import__ = 0"]), set(), ""),
    "last output reused": (
        make_solved(first=["[-8, 2, 3]", "print('next')"], line="line = _"),
        set(),
        "",
    ),
    "name reused, checks deleted": (delete_checks(make_solved(last=[PLOT])), set(), ""),
    "wrong, then name reused": (
        make_solved(line="line = [2, 3, -8]", last=[PLOT]),
        {"line"},
        "bias w0 comes first",
    ),
    "corrected, then name reused": (
        make_solved(line="line = [8, -2, -3]", last=["line = [-8, 2, 3]", PLOT]),
        set(),
        "",
    ),
    "spoilt in its own cell": (
        make_solved(line="line = [-8, 2, 3]\nline = line[::-1]"),
        {"line"},
        "",
    ),
    "mutated later": (make_solved(last=["line[0] = 5", "solution_fractions.clear()"]), set(), ""),
    "global state changed later": (make_solved(last=["np.linalg.norm = abs"]), set(), ""),
    "loop above its helper": (
        make_solved(solution_fractions=FRACTIONS_LOOP, is_solution="", last=[IS_SOLUTION]),
        set(),
        "",
    ),
    "helper corrected below its use": (
        make_solved(is_solution=get_stub("is_solution"), last=[IS_SOLUTION, "margins = None"]),
        set(),
        "",
    ),
    "wrong helper corrected below its use": (
        make_solved(
            is_solution="def is_solution(a, Z, margin):\n    return True", last=[IS_SOLUTION]
        ),
        set(),
        "",
    ),
    "constant corrected below its use": (
        make_solved(
            line="bias = 8",
            decide=f"line = [bias, 2, 3]\n{KEY.solutions['decide']}",
            last=["bias = -8"],
        ),
        set(),
        "",
    ),
    "library version imported later": (
        make_solved(last=["from ldfcourse.hyperplanes import signed_samples as normalise"]),
        set(),
        "",
    ),
    "module": (
        add_files(make_solved(project="from helpers import project"), {"helpers.py": HELPERS}),
        set(),
        "",
    ),
    "package": (
        add_files(make_solved(project="from lib.a import *"), {"lib/a.py": HELPERS}),
        set(),
        "",
    ),
    "run magic": (
        add_files(make_solved(project="%run helpers.py"), {"helpers.py": HELPERS}),
        set(),
        "",
    ),
    "writefile magic": (
        make_solved(
            first=[f"%%writefile helpers.py\n{HELPERS}"], project="from helpers import project"
        ),
        set(),
        "",
    ),
    "writefile below its import": (
        make_solved(
            last=[f"%%writefile helpers.py\n{HELPERS}"], project="from helpers import project"
        ),
        set(),
        "",
    ),
    "data file in a zip": (
        {
            "all.zip": make_zip(
                {
                    "data/a.txt": "-8 2 3",
                    "src/a.ipynb": make_solved(line="line = np.loadtxt('../data/a.txt')"),
                }
            )
        },
        set(),
        "",
    ),
    "missing package beside a needed one": (
        make_solved(line="import no_such_package as sns, math\nline = [-8, 2, math.sqrt(9)]"),
        set(),
        "",
    ),
    "missing package that no answer needs": (
        make_solved(first=["import no_such_package"], project=WRONG_PROJECT),
        {"project"},
        "",
    ),
    "missing package": (
        make_solved(line="from no_such_package import f\nline = f()"),
        {"line"},
        "no_such_package",
    ),
    "missing package in a function": (
        make_solved(project=make_project("import no_such_package")),
        {"project"},
        "",
    ),
    "missing file": (make_solved(line="line = np.loadtxt('a.txt')"), {"line"}, "a.txt"),
    "missing script": (make_solved(project="%run helpers.py"), {"project"}, "helpers.py"),
    "file that breaks the kernel": (
        add_files(
            make_solved(), {".ipython/profile_default/ipython_config.py": "import os; os._exit(1)"}
        ),
        ALL,
        "could not start",
    ),
    "files named like libraries": (
        add_files(make_solved(), {"numpy.py": "1 / 0", "json.py": "1 / 0"}),
        set(),
        "",
    ),
    "removed keyword": (
        make_solved(line="line = np.array([-8, 2, 3], no_such_option=1)"),
        {"line"},
        "keyword",
    ),
    "import hidden by try": (
        make_solved(
            line="try:\n    import no_such_package, math\n"
            "except ImportError:\n    pass\nline = [-8, 2, math.sqrt(9)]"
        ),
        {"line"},
        "math",
    ),
    "error that the saved outputs lack": (
        add_saved_pass(make_solved(project=make_project("raise ValueError")), "project"),
        {"project"},
        "passed in the saved notebook",
    ),
    "wrong answer with a saved pass": (
        add_saved_pass(make_solved(project=WRONG_PROJECT), "project"),
        {"project"},
        "",
    ),
    "exec": (
        add_files(
            make_solved(project="exec(open('helpers.py').read())", last=["project = 3"]),
            {"helpers.py": HELPERS},
        ),
        set(),
        "",
    ),
    "removed function": (make_solved(line="line = np.asfarray([-8, 2, 3])"), {"line"}, "asfarray"),
    "markdown cell": (set_cell_type(make_solved(), "project", "markdown"), set(), ""),
    "raw cell": (set_cell_type(make_solved(), "line", "raw"), set(), ""),
    "fenced code": (
        set_cell_type(
            make_solved(project=f"Mine:\n```python\n{PROJECT}\n```"), "project", "markdown"
        ),
        set(),
        "",
    ),
    "handout and nested zip": (
        add_files(
            make_blank(), {"a.zip": make_zip({"b.zip": make_zip({"hw.ipynb": make_solved()})})}
        ),
        set(),
        "",
    ),
    "handout and no extension": (add_files(make_blank(), {"homework": make_solved()}), set(), ""),
    "handout and script": (
        add_files(
            make_blank(),
            {
                "hw.py": "\n# %%\n".join(
                    c.source for c in make_solved().cells if c.cell_type == "code"
                )
            },
        ),
        set(),
        "",
    ),
    "handout and partial script": (add_files(make_blank(), {"hw.py": "x = 1"}), ALL, ""),
    "handout and PDF": (add_files(make_blank(), {"hw.pdf": PDF}), ALL, "hw.pdf"),
    "handout and rar": (add_files(make_blank(), {"hw.rar": b"Rar!"}), ALL, "hw.rar"),
    "handout and truncated notebook": (
        add_files(make_blank(), {"hw.ipynb": to_bytes(make_solved())[:900]}),
        ALL,
        "corrupt",
    ),
    "wrong answer and PDF": (
        add_files(make_solved(project=WRONG_PROJECT), {"hw.pdf": PDF}),
        {"project"},
        "",
    ),
    "library": (
        make_solved(
            first=[
                "from ldfcourse import hyperplanes as h",
                "def helper(X, y):\n  return h.signed_samples(X, y)",
            ],
            normalise="def normalise(X, y):\n    return helper(X, y)",
        ),
        {"normalise"},
        "uses ldfcourse.hyperplanes",
    ),
    "library in a module": (
        add_files(
            make_solved(normalise="from helpers import normalise"),
            {"helpers.py": "from ldfcourse.hyperplanes import signed_samples as normalise"},
        ),
        {"normalise"},
        "uses ldfcourse.hyperplanes",
    ),
}
# In these the questions go to review. In all others they score 0.
REVIEWED = {
    "loop that a later answer needs",
    "loop that ignores interrupts",
    "crash in an answer",
    "crash in a value",
    "interrupt in an answer",
    "runaway memory",
    "runaway output",
    "missing package",
    "missing package in a function",
    "missing file",
    "missing script",
    "removed function",
    "removed keyword",
    "import hidden by try",
    "error that the saved outputs lack",
    "file that breaks the kernel",
    "handout and PDF",
    "handout and rar",
    "handout and truncated notebook",
    "library",
    "library in a module",
}


@pytest.fixture(scope="module")
def output_directory(sandbox_available, tmp_path_factory):
    directory = tmp_path_factory.mktemp("class")
    for case, (submission, _, _) in CASES.items():
        files = add_files(submission, {}) if "cells" in submission else submission
        write_files(directory / "in" / case, files)
    assert run_grade(directory / "in", directory / "out", "--timeout", "6") == 0
    return directory / "out"


@pytest.mark.parametrize("case", CASES)
def test_only_faulty_answers_lose_points(output_directory, case):
    _, failing, expected_text = CASES[case]
    row = read_marks(output_directory)[case]
    failing_cell = "" if case in REVIEWED else "0"
    expected = {n: failing_cell if n in failing else str(q.points) for n, q in QUESTIONS.items()}
    assert {name: row[name] for name in QUESTIONS} == expected, row["status"]
    assert row["status"].partition(":")[0] == ("review" if case in REVIEWED else "ok")
    assert float(row["total"] or 0) == sum(
        q.points for n, q in QUESTIONS.items() if n not in failing
    )
    page = output_directory / "feedback" / f"{re.sub(r'[ ,]+', '_', case)}.html"
    assert expected_text in page.read_text("utf-8")


def test_each_student_has_exactly_one_row(output_directory):
    assert sorted(row["student"] for row in read_csv(output_directory / "marks.csv")) == sorted(
        CASES
    )


def test_forbidden_import_is_named_in_the_status(output_directory):
    row = read_marks(output_directory)["library"]
    assert row["status"] == "review: normalise uses ldfcourse.hyperplanes"
    assert (row["total"], row["unmarked"]) == ("10", "2")


def test_feedback_holds_no_solution_hidden_check_or_hidden_input(output_directory):
    for path in (output_directory / "feedback").iterdir():
        text = html.unescape(path.read_text(encoding="utf-8"))
        assert [line for line in [*list_secret_lines(KEY), "leak"] if line in text] == [], path


@pytest.mark.usefixtures("sandbox_available")
@pytest.mark.parametrize(
    "source", ['line = [-8, 2, 3]\nlabel = f"{"nested"}"', "type Vector = list\nline = [-8, 2, 3]"]
)
def test_newer_syntax_scores_or_goes_to_review(tmp_path, source):
    run_grade(write_files(tmp_path / "in", {"a.ipynb": make_solved(line=source)}), tmp_path / "out")
    row = read_marks(tmp_path / "out")["a"]
    expected = ("1", "ok") if sys.version_info >= (3, 12) else ("", "review")
    assert (row["line"], row["status"].partition(":")[0]) == expected


@pytest.mark.usefixtures("sandbox_available")
def test_timeout_is_reviewed_and_graded_again_on_the_next_run(tmp_path, capsys):
    slow = make_solved(line="import time\nline = time.sleep(4) or [-8, 2, 3]")
    submissions = write_files(tmp_path / "in", {"slow.ipynb": slow})
    for _ in range(2):
        run_grade(submissions, tmp_path / "out", "--timeout", "3")
        assert "Executed 1 notebooks" in capsys.readouterr().out
        assert "timeout of 3 s" in read_marks(tmp_path / "out")["slow"]["status"]
    run_grade(submissions, tmp_path / "out")
    assert "slow, 01_hyperplanes, line: review -> 1" in capsys.readouterr().out
    assert read_marks(tmp_path / "out")["slow"]["total"] == "12"
