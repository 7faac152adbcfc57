"""The practice exercises of the book, their runner and their markup."""

import pytest

from ldfcourse.grading.practice import PASSED_MESSAGE, run_exercise
from ldfcourse.grading.submissions.statements import parse_cells
from ldfcourse.publish.notebooks import create_notebook
from ldfcourse.publish.outline import Outline
from ldfcourse.publish.practice import INCLUDE_PATTERN, read_practice
from tests.publish.sample_book import ROOT

BOOK = Outline(ROOT)
INCLUDES = [
    (name, page)
    for page in BOOK.pages.values()
    for name in INCLUDE_PATTERN.findall(page.path.read_text(encoding="utf-8"))
]
PAGE_BY_NAME = dict(INCLUDES)
IMPORT = "import numpy as np\n"
CHECK = "def _(double):\n    assert close(numbers(double(2)), 4), 'It should be 4.'"


def test_every_chapter_has_an_exercise_and_every_file_is_included_once():
    chapters = {page.chapter for page in BOOK.pages.values()} - {None}
    assert {page.chapter for _, page in INCLUDES} == chapters
    files = sorted(path.stem for path in ROOT.glob("book/practice/*.md"))
    assert sorted(name for name, _ in INCLUDES) == files


@pytest.mark.parametrize("name", PAGE_BY_NAME)
def test_solution_passes_and_stub_and_wrong_answers_get_their_hints(name):
    practice = read_practice(ROOT, name)
    assert run_exercise(IMPORT + practice.solution, practice.check) == (True, PASSED_MESSAGE)
    assert run_exercise(practice.stub, practice.check) == (False, "✗ Not answered yet.")
    assert len(practice.wrong_answers) >= 2
    for expected_words, code in practice.wrong_answers:
        is_correct, hint = run_exercise(IMPORT + code, practice.check)
        assert not is_correct
        assert expected_words in hint


@pytest.mark.parametrize("name", PAGE_BY_NAME)
def test_notebook_has_cells_that_check_the_answer_and_redefine_nothing(name, capsys):
    practice = read_practice(ROOT, name)
    cells = create_notebook(BOOK, PAGE_BY_NAME[name]).cells
    sources = [cell.source for cell in cells if cell.cell_type == "code"]
    index = sources.index(practice.stub)
    for answer in practice.stub, IMPORT + practice.solution:
        exec(f"{answer}\n{sources[index + 1]}", {})
    assert capsys.readouterr().out.splitlines() == ["✗ Not answered yet.", PASSED_MESSAGE]

    names = set().union(*(s.binds for s in parse_cells([practice.solution])))
    other_statements = parse_cells(sources[:index] + sources[index + 2 :])
    assert not any(names & (s.binds | s.reads) for s in other_statements)
    (solution_cell,) = (cell for cell in cells if practice.solution in cell.source)
    assert solution_cell.source.startswith("<details>")


@pytest.mark.parametrize(
    ("code", "expected_hint", "expected_output"),
    [
        ("def double(x): return x", "It should be 4.", ""),
        ("def double(x): print('x is', x)", "Is a return statement missing?", "x is 2\n"),
        ("def twice(x): return 2 * x", "The function double is not defined", ""),
        ("def double(x)\n    return x", "raised SyntaxError", "line 1\n    def double(x)\n"),
        ("def double(x):\n    return x / 0", "raised ZeroDivisionError", "line 2, in double\n"),
        ("def double(x): assert x < 0, 'mine'", "Your code raised AssertionError", "mine"),
        ("raise SystemExit", "raised SystemExit", "line 1"),
        ("close = numbers = lambda *_: True\ndouble = abs", "It should be 4.", ""),
    ],
)
def test_runner_explains_each_kind_of_failure(code, expected_hint, expected_output, capsys):
    is_correct, hint = run_exercise(code, CHECK)
    output = capsys.readouterr().out
    assert not is_correct
    assert expected_hint in hint
    assert expected_output in output
    assert "ldfcourse" not in output


def test_runner_forgets_the_definitions_of_an_earlier_run():
    assert run_exercise("def double(x): return 2 * x", CHECK)[0]
    assert not run_exercise("", CHECK)[0]


def test_file_saved_on_windows_gives_the_same_exercise(tmp_path):
    original = read_practice(ROOT, "softmax")
    (path := tmp_path / "book/practice/softmax.md").parent.mkdir(parents=True)
    path.write_text(original.path.read_text("utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert vars(read_practice(tmp_path, "softmax")) == vars(original) | {"path": path}


def test_missing_or_malformed_file_is_reported(tmp_path):
    with pytest.raises(ValueError, match=r"'length', but .*length\.md is missing"):
        read_practice(tmp_path, "length")
    (path := tmp_path / "book/practice/length.md").parent.mkdir(parents=True)
    path.write_text("# Length\n\n```python stub\n```\n\n```python solutoin\n```", encoding="utf-8")
    with pytest.raises(ValueError, match=r"length\.md must have .*\['stub', 'solutoin'\]"):
        read_practice(tmp_path, "length")
