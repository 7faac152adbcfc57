"""What `check-key` reports about variants and points, and assignments with no code."""

import pytest

from ldfcourse.grading.model.handouts import make_handout
from ldfcourse.grading.model.key import read_keys
from support.classroom import read_csv, read_marks, run_command, run_grade, type_marks, write_files
from support.variant_class import fill_answers, format_canvas_roster, hand_out, read_own_handout

pytestmark = pytest.mark.usefixtures("sandbox_available")

ASSIGNMENT = """---
ldfcourse:
  format: 2
  values:
    root: {square: 49}
---
# Roots

```{code-cell}
:tags: [setup]
from ldfcourse.grading.checks import check, close, numbers
```

## Find a root

Find the square root of <<root.square>>.

```{code-cell}
:tags: [answer]
root = ...
```

```{code-cell}
:tags: [check]
@check("root")
def _(root):
    assert close(root**2, <<root.square>>), "Wrong square."
```

```{code-cell}
:tags: [answer]
def halve(x):
    raise NotImplementedError
```

```{code-cell}
:tags: [check]
@check("halve", points=2)
def _(halve):
    assert close(halve(4), 2), "Not half."
```
"""
KEY = """```python variant root
def draw(rng):
    n = rng.integers(2, 999)
    require(n % 10)
    return {"square": n * n}
```
```python solution root
root = <<root.square>> ** 0.5
```
```python wrong root earns 0: Wrong square
<<solution>>
root = root + 1
```
```python solution halve
def halve(x):
    return x / 2
```
```python hidden
@check("halve", title="Other numbers", points=1.5)
def _(halve):
    x = create_rng(0).normal()
    assert close(halve(x), x / 2), "Not half of another number."
```
"""
ESSAY = """---
ldfcourse:
  format: 2
  values:
    risk: {percent: 5}
---
# Essays

## 1. The risk (3 points)

A disease affects <<risk.percent>>% of the patients. Why is accuracy a poor measure?

+++ {"tags": ["written"], "name": "risk", "points": 3}

*Replace this text with your answer.*

+++

## 2. The margin (2 points)

Why does a large margin help?

+++ {"tags": ["written"], "name": "margin", "points": 2}

*Replace this text with your answer.*
"""
ESSAY_KEY = """```python variant risk
def draw(rng):
    return {"percent": rng.integers(1, 99) / 10}
```
```text solution risk
A constant has an accuracy of <<100 - risk.percent>>%.
```
```text solution margin
It limits the capacity.
```
"""


def write_course(directory, assignment, key):
    files = {"book/assignments/90_own.md": assignment, "instructor/90_own.md": key}
    return write_files(directory, files) / "instructor"


def test_check_key_accepts_the_example(tmp_path, capsys):
    assert run_command("check-key", write_course(tmp_path, ASSIGNMENT, KEY)) == 0
    assert "different answers on 200 seeds" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<<root.square>> ** 0.5", "7", "solution to root fails with 'Wrong square.', on "),
        ("integers(2, 999)", "integers(2, 5)", "from another variant passes"),
        ("require(n % 10)", "require(False)", "rejected 1000 draws"),
        ('{"square": n * n}', "{}", "returns no value for 'square'"),
        ("root + 1", "root + (root < 500)", "this wrong answer passes"),
        ("earns 0", "earns 0.5", "it earns 0 points, not 0.5"),
        ("x = create_rng(0).normal()", "create_rng(0); x = 6", "a memorised result of halve"),
        ("points=1.5", "points=2", "Leave some for the visible check"),
        ("points=1.5", "points=-1", "Give it a positive number"),
        ("variant root", "variant halve", "needs both a block"),
        ("root of <<root.square>>", "root of <<root.cube>>", "line 12: cannot fill in"),
        ("## Find a root", "## Root of <<root.square>>", "cannot hold a <<placeholder>>"),
        ("format: 2", "format: 1", "needs `format: 2`"),
    ],
)
def test_check_key_reports_fault(tmp_path, capsys, old, new, message):
    assert old in ASSIGNMENT + KEY
    key_directory = write_course(tmp_path, ASSIGNMENT.replace(old, new), KEY.replace(old, new))
    assert run_command("check-key", key_directory, "--seeds", 50) == 1
    assert message in "".join(capsys.readouterr())


def test_written_only_assignment(tmp_path):
    key_directory = write_course(tmp_path, ESSAY, ESSAY_KEY)
    (key,) = read_keys(key_directory).values()
    assert run_command("check-key", key_directory) == 0
    assert hand_out(tmp_path, format_canvas_roster(range(3)), "90", key=key_directory) == 0
    answers = {"risk": "Most patients are healthy.", "margin": "It generalises."}
    own = fill_answers(read_own_handout(tmp_path, "studentn0_1000"), answers, key)
    files = {
        "studentn0_1000_1_hw.ipynb": own,
        "studentn1_1001_2_hw.ipynb": make_handout(key.assignment, answers) | {"metadata": {}},
        "studentn2_1002_3_hw.ipynb": own,
    }
    submissions, output = write_files(tmp_path / "in", files), tmp_path / "out"
    assert run_command("check", submissions / "studentn0_1000_1_hw.ipynb") == 0
    roster = ["--roster", tmp_path / "roster.csv"]
    secret = ["--secret", tmp_path / "course.secret"]
    assert run_grade(submissions, output, *roster, *secret, key=key_directory) == 0
    statuses = [row["status"] for row in read_marks(output).values()]
    assert statuses == ["ok", "ok", "review: it carries the variant of studentn0_1000"]
    page = (output / "class.html").read_text("utf-8")
    assert page.count("<blockquote><p>Most patients are healthy.</p>\n</blockquote>") == 3

    type_marks(output, {"studentn0_1000": {"risk": "3", "margin": "1"}})
    options = [*roster, "--out", tmp_path / "upload", "--column", "90=Homework 1"]
    assert run_command("export", output, *options) == 0
    assert read_csv(tmp_path / "upload/grades.csv")[1]["Homework 1 (5501)"] == "12.00"
