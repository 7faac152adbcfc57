import re
import shutil
import sys

import nbformat
import pytest

from ldfcourse.cli import main
from ldfcourse.grading.model.key import read_keys
from ldfcourse.publish.markup import parse_question
from ldfcourse.publish.notebooks import create_notebook, write_notebooks
from ldfcourse.publish.outline import Outline
from support.classroom import list_secret_lines
from tests.publish.sample_book import CHAPTER_PATH, ROOT, replace_in_file

MYST = re.compile(r"^\s*(:::|```\{|\(\S+\)=$|:(label|tags):)|\{[a-z:]+\}`|\$\$ *\(eq", re.MULTILINE)
BOOK = Outline(ROOT)


def get_cell_sources(notebook, cell_type):
    return [cell.source for cell in notebook.cells if cell.cell_type == cell_type]


@pytest.fixture
def path(sample):
    assert main(["notebooks", "out"]) == 0
    return sample / "out" / "chapters" / "chapter_01_lines.ipynb"


def test_references_and_citations_become_plain_text(path):
    text = " ".join(" ".join(get_cell_sources(nbformat.read(path, 4), "markdown")).split())
    assert (
        "A **hyperplane** has a margin, as Duda et al. (2001) explain (Bishop, 2006; Schölkopf and "
        "Smola, 2002). See Theorem 2.2, (2.1), Section 2.2.1, Lemma A.1, (A.1) and the next "
        r"chapter. The literal ``{ref}`x` `` is code, and $\hat{w}$ is mathematics."
    ) in text
    assert r"w_0 \tag{1.1} $$" in text
    assert "## 1.2 Traps (optional)" in text
    assert "Pattern Classification. Wiley" in text


def test_solution_and_its_code_are_in_one_details_element(path):
    notebook = nbformat.read(path, 4)
    assert not any("half is" in code for code in get_cell_sources(notebook, "code"))
    (cell,) = [text for text in get_cell_sources(notebook, "markdown") if "half is" in text]
    assert re.search(r"<summary><strong>Solution.*half is.*</details>$", cell, re.DOTALL)
    assert get_cell_sources(notebook, "code")[-1] == "# Your answer"


@pytest.mark.parametrize("after_code", ["", "So divide.\n\n"])
def test_box_with_code_leaves_no_blank_cell_or_unclosed_blockquote(sample, after_code):
    replace_in_file(sample / CHAPTER_PATH, ":::{pitfall-end}", after_code + ":::{pitfall-end}")
    outline = Outline(sample)
    notebook = create_notebook(outline, outline.pages[CHAPTER_PATH.removesuffix(".md")])
    for text in get_cell_sources(notebook, "markdown"):
        assert text.count("<blockquote>") == text.count("</blockquote>")
        assert re.sub("<.*?>", "", text).strip()


def test_assertions_are_collapsed_but_still_run(path):
    (cell,) = [cell for cell in nbformat.read(path, 4).cells if cell.source.startswith("assert")]
    assert (cell.cell_type, cell.metadata.jupyter.source_hidden) == ("code", True)


def test_test_cells_and_solutions_execute_only_with_tests(sample, tmp_path):
    replace_in_file(sample / CHAPTER_PATH, "[remove-cell]", "[remove-cell, test]")
    code = {}
    for with_tests in (False, True):
        (*_, path), _ = write_notebooks(sample, tmp_path / str(with_tests), with_tests=with_tests)
        code[with_tests] = get_cell_sources(nbformat.read(path, 4), "code")
    extra = [source for source in code[True] if source not in code[False]]
    assert sorted(source.startswith("assert") for source in extra) == [False, True]


def test_unmodified_notebook_is_regenerated(sample, path):
    replace_in_file(sample / CHAPTER_PATH, "Halve the score.", "Halve the number.")
    written, modified = write_notebooks(sample, sample / "out")
    assert (written[-1], modified) == (path, [])
    assert "Halve the number." in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# Your answer", "score / 2"),
        ('"execution_count": null', '"execution_count": 1'),
        ("ldfcourse_digest", "another_tool"),
        ('"cells"', "not JSON"),
    ],
)
def test_modified_notebook_is_never_overwritten(path, capsys, old, new):
    replace_in_file(path, old, new)
    changed = path.read_bytes()
    assert main(["notebooks", "out"]) == 0
    assert path.read_bytes() == changed
    assert "01_lines.ipynb, which has been changed" in capsys.readouterr().out


def test_a_source_saved_on_windows_gives_the_same_notebook(sample, path):
    expected = path.read_bytes()
    text = (sample / CHAPTER_PATH).read_text(encoding="utf-8")
    (sample / CHAPTER_PATH).write_text(text, encoding="utf-8-sig", newline="\r\n")
    write_notebooks(sample, sample / "again")
    assert (sample / "again" / "chapters" / path.name).read_bytes() == expected


@pytest.mark.parametrize("name", [name for name, page in BOOK.pages.items() if page.is_notebook])
def test_the_books_notebooks_are_valid_and_show_no_myst(name):
    notebook = create_notebook(BOOK, BOOK.pages[name])
    nbformat.validate(notebook)
    for text in get_cell_sources(notebook, "markdown"):
        assert not MYST.search(text), text
        assert text.count("<details>") == text.count("</details>")


def test_answers_appear_only_with_the_key(tmp_path):
    write_notebooks(ROOT, tmp_path / "blank")
    write_notebooks(ROOT, tmp_path / "solved", ROOT / "instructor")
    for name, key in read_keys(ROOT / "instructor").items():
        blank, solved = (
            "\n".join(
                get_cell_sources(
                    nbformat.read(directory / "assignments" / f"{name}.ipynb", 4), "code"
                )
            )
            for directory in (tmp_path / "blank", tmp_path / "solved")
        )
        assert not any(line in blank for line in list_secret_lines(key))
        assert any(line in solved for line in list_secret_lines(key))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("Q?\n- [x] a\n  > why\n- [ ] b", "'b' needs an explanation"),
        ("Q?\n- [x] a\n  > why\n- [x] b\n  > why", "one choice marked"),
        ("Q?", "one choice marked"),
    ],
)
def test_invalid_question_raises(body, message):
    with pytest.raises(ValueError, match=message):
        parse_question(body)


def test_missing_dependency_error_names_the_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "jupyterlab.labapp", None)
    assert main(["lab"]) == 1
    assert 'pip install ".[lab]"' in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "directory", "options"),
    [
        ("--port 8933", "notebooks", "--port 8933"),
        ("--port=8933 mine", "mine", "--port=8933"),
        ("--no-browser --allow-root mine", "mine", "--no-browser --allow-root"),
        ("mine --ip 127.0.0.1 -y", "mine", "--ip 127.0.0.1 -y"),
    ],
)
def test_lab_passes_options_to_jupyterlab(sample, monkeypatch, arguments, directory, options):
    launches = []
    monkeypatch.setattr("jupyterlab.labapp.LabApp.launch_instance", launches.append)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("SHELL", "zsh")
    monkeypatch.chdir(sample)
    assert main(["lab", *arguments.split()]) == 0
    start_page = "--LabApp.default_url=/lab/tree/start.ipynb"
    shell = "--ServerApp.terminado_settings={'shell_command': ['zsh']}"
    assert launches == [
        [f"--ServerApp.root_dir={sample / directory}", start_page, shell, *options.split()]
    ]
    assert (sample / directory / "chapters" / "chapter_01_lines.ipynb").exists()
    assert shutil.which("ldfcourse")
