"""The execution cache, and rebuilds that read and write only what has changed."""

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from ldfcourse.publish import cache
from tests.publish.sample_book import CHAPTER_PATH, get_text, read_page, replace_in_file, run_cli


def compute_key(code="import sympy", prose="", build_mode="html"):
    notebook = new_notebook(cells=[new_markdown_cell(prose), new_code_cell(code)])
    return cache.compute_execution_key(notebook, build_mode)


def test_key_depends_on_code_and_build_mode_but_not_on_prose():
    assert compute_key(prose="Edited.") == compute_key()
    assert len({compute_key(), compute_key("import sympy as s"), compute_key(build_mode="")}) == 3


@pytest.mark.parametrize(
    ("name", "code", "expected_change"),
    [
        ("svm/solve.py", "", True),
        ("viz/static/explorer.js", "", True),
        ("grading/batch.py", "", False),
        ("grading/batch.py", "from ldfcourse import grading", True),
    ],
)
def test_key_depends_on_reachable_package_files(name, code, expected_change, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "PACKAGE_DIRECTORY", tmp_path)
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text("1")
    key = compute_key(code)
    (tmp_path / name).write_text("2")
    assert (compute_key(code) != key) == expected_change


@pytest.mark.parametrize("name", ["numpy", "scikit-learn", "sympy"])
def test_key_depends_on_library_versions(name, monkeypatch):
    key = compute_key()
    monkeypatch.setitem(cache.get_installed_versions(), name, "0")
    assert compute_key() != key


@pytest.mark.slow
def test_prose_edit_executes_nothing_and_renumbers_other_pages(sample):
    assert "Executing" in run_cli(sample, "build").stdout
    replace_in_file(
        sample / CHAPTER_PATH, "(sec-distance)=", ":::{lemma}\nNew.\n:::\n\n(sec-distance)="
    )
    result = run_cli(sample, "build")
    assert result.returncode == 0, result.stderr
    assert "Executing" not in result.stdout
    index = (sample / "_build/html/_static/search-index.js").read_text(encoding="utf-8")
    assert "Either a separator" in index  # from a page that the rebuild does not write
    assert "the score is 42" in get_text(read_page(sample, "book/chapters/01_lines"))
    assert "by Theorem 1.2" in get_text(read_page(sample, "book/chapters/02_margins"))
