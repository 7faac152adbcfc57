import subprocess
from pathlib import Path

import pytest
from PIL import Image

from ldfcourse.cli import main

EXAM = "title: 'Quiz #1 *a* $5'\nminutes: 30\ninstructions: Use a pen.\nquestions:\n  - sum.md\n"
QUESTION = """\
---
generator: numbers.draw_terms
---

# A sum

```{code-cell} python
total = terms.sum()
```

Let $a = <<terms[0]>>$ and $b = <<terms[1]>>$.

## Part

Find $a + b$.

### Mark scheme

- [1] Planted method.
- [1.5] The sum is
  $<<total>>$.

Planted note.
"""
GENERATOR = "def draw_terms(rng):\n    return {'terms': rng.integers(100, 999, 2).tolist()}\n"


@pytest.fixture(autouse=True)
def _exam_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("generators").mkdir()
    Path("generators/numbers.py").write_text(GENERATOR)
    Path("quiz.yml").write_text(EXAM)
    Path("sum.md").write_text(QUESTION)


def run_exam(*options, output_directory="out"):
    return main(["exam", "quiz.yml", "--out", output_directory, *options])


def read_pdf(path):
    return subprocess.run(["pdftotext", path, "-"], capture_output=True, check=True).stdout.decode()


def read_outputs(directory="out"):
    return {p.relative_to(directory): p.read_bytes() for p in Path(directory).rglob("*.*")}


def edit_file(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def test_each_paper_has_its_own_numbers_and_a_matching_mark_scheme(capsys):
    assert run_exam("--versions", "3") == 0
    codes = capsys.readouterr().out.splitlines()[1].removeprefix("Version codes: ").split(", ")
    statements = set()
    for number, code in enumerate(codes, start=1):
        paper = read_pdf(f"out/papers/quiz_0{number}.pdf")
        scheme = read_pdf(f"out/mark_schemes/quiz_0{number}_scheme.pdf")
        statement = next(line for line in paper.splitlines() if line.startswith("Let"))
        total = sum(int(word) for word in statement.rstrip(".").split() if word.isdigit())
        statements.add(statement)
        for text in (f"The sum is {total}.", "Planted method", "Planted note", code):
            assert text in scheme
        for text in ("Quiz #1 *a* $5", "Name", "30 minutes", "2.5", "Use a pen", "Page 3 of 3"):
            assert text in paper
        assert paper.count(code) == 4
        assert "Planted" not in paper
    assert len(statements) == 3


def test_created_secret_is_readable_only_by_its_owner():
    run_exam()
    assert Path("out/secret.txt").stat().st_mode & 0o777 == 0o600


def test_short_secret_is_refused(capsys):
    Path("short.txt").write_text("exam2027")
    assert run_exam("--secret", "short.txt") != 0
    assert "under 20 characters" in capsys.readouterr().err
    assert not Path("out").exists()


def test_rerun_reuses_the_secret_and_only_adds_versions():
    run_exam()
    first = read_outputs()
    assert run_exam("--versions", "2") == 0
    assert first.items() < read_outputs().items()
    run_exam("--secret", "out/secret.txt", output_directory="copy")
    assert read_outputs("copy").items() < first.items()
    run_exam(output_directory="other")
    assert Path("other/secret.txt").read_bytes() != Path("out/secret.txt").read_bytes()


def test_different_papers_are_replaced_only_on_request(capsys):
    run_exam("--seed", "a", "--versions", "2")
    first = read_outputs()
    assert run_exam("--seed", "b", "--versions", "2") == 1
    assert "quiz_01.pdf exists with different content" in capsys.readouterr().err
    assert run_exam("--seed", "b", "--overwrite") == 1
    assert "quiz_02.pdf would remain" in capsys.readouterr().err
    assert read_outputs() == first
    assert run_exam("--seed", "b", "--versions", "2", "--overwrite") == 0
    assert not first.items() & read_outputs().items()


def test_corrected_mark_scheme_keeps_the_paper():
    run_exam()
    paper = Path("out/papers/quiz_01.pdf").read_bytes()
    edit_file("sum.md", "Planted note", "Corrected note")
    assert run_exam("--overwrite") == 0
    assert Path("out/papers/quiz_01.pdf").read_bytes() == paper
    assert "Corrected note" in read_pdf("out/mark_schemes/quiz_01_scheme.pdf")


def test_files_from_windows_give_the_same_pdfs():
    run_exam("--seed", "a")
    for name in ("quiz.yml", "sum.md"):
        Path(name).write_text(Path(name).read_text(), encoding="utf-8-sig", newline="\r\n")
    run_exam("--seed", "a", output_directory="windows")
    assert read_outputs("windows") == read_outputs()


def test_versions_alternate_between_the_questions_of_a_pool():
    Path("other.md").write_text(QUESTION.replace("A sum", "Another sum"))
    edit_file("quiz.yml", "sum.md", "[sum.md, other.md]")
    run_exam("--versions", "2")
    assert {"Another" in read_pdf(path) for path in Path("out/papers").iterdir()} == {False, True}


def test_image_is_found_beside_its_question():
    Image.new("RGB", (40, 30)).save("plot.png")
    edit_file("sum.md", "Find", "![A plot](plot.png) Find")
    assert run_exam() == 0
    assert b"/Image" in Path("out/papers/quiz_01.pdf").read_bytes()


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("quiz.yml", "'Quiz #1 *a* $5'", "", "quiz.yml:1: 'title' is empty"),
        ("quiz.yml", "30", "half an hour", "quiz.yml:2: 'minutes' must be"),
        ("quiz.yml", "minutes", "duration", "quiz.yml:2: the setting 'duration' is unknown"),
        ("quiz.yml", "Use a pen.", "Use: a pen", "quiz.yml:3: invalid YAML"),
        ("quiz.yml", "sum.md", "absent.md", "quiz.yml:5: the question file absent.md"),
        ("quiz.yml", "sum.md", "sum.md\n  - ./sum.md", "quiz.yml:6: ./sum.md is listed twice"),
        ("quiz.yml", "sum.md", "[]", "quiz.yml:5: a pool needs"),
        ("quiz.yml", "a pen", "\U0010fffd", "quiz.yml: cannot typeset"),
        ("sum.md", "draw_terms", "draw_term", "sum.md:2: AttributeError"),
        ("sum.md", "# A sum", "A sum", "sum.md:5: a question begins"),
        ("sum.md", "terms.sum()", "1\nterms / 0", "sum.md:9: FloatingPointError"),
        ("sum.md", "terms.sum()", "1\n(", "sum.md:9: SyntaxError"),
        ("sum.md", "{code-cell} python", "{code cell}", "sum.md:7: the only directive"),
        ("sum.md", "<<total>>", "<<totl>>", "sum.md:21: cannot fill in"),
        ("sum.md", "<<total>>", "<<total>", "sum.md:21: cannot fill in"),
        ("sum.md", "$a + b$", r"$a \undefined b$", "sum.md:15: cannot typeset"),
        ("sum.md", "$a + b$", "$a + b", "sum.md:15: cannot typeset"),
        ("sum.md", "Find", "![](absent.png)", "sum.md:15: the image"),
        ("sum.md", "## Part", "## Part (30 cm)", "sum.md:13: an answer's space"),
        ("sum.md", "### Mark scheme", "### Solution", "sum.md:17: expected '### Mark scheme'"),
        ("sum.md", "### Mark scheme", "Mark scheme", "sum.md:13: expected '### Mark scheme'"),
        ("sum.md", "- [1.5]", "- (1.5)", "sum.md:20: a step begins"),
        ("sum.md", "- [1.5]", "-[1.5]", "sum.md:20: write each step"),
        ("sum.md", "Find $a + b$.", "Find it.\n- [1] Early", "sum.md:16: a step must follow"),
    ],
)
def test_error_names_file_and_line_and_nothing_is_written(name, old, new, expected, capsys):
    edit_file(name, old, new)
    assert run_exam() == 1
    assert expected in capsys.readouterr().err
    assert not Path("out").exists()


@pytest.mark.parametrize("count", ["0", "1000"])
def test_version_count_is_limited(count, capsys):
    assert run_exam("--versions", count) == 1
    assert "--versions must be from 1 to 999" in capsys.readouterr().err
