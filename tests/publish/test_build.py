"""The site, the slides and the PDF, built once from the sample book."""

import re
import shutil
import subprocess
from urllib.parse import unquote

import nbformat
import pytest

from ldfcourse.cli import main
from ldfcourse.publish.build import BuildError, _run_latex
from ldfcourse.publish.outline import Outline
from tests.publish.sample_book import (
    CHAPTER_PATH,
    copy_sample,
    get_text,
    read_page,
    replace_in_file,
    run_cli,
)

HAS_LATEX = all(map(shutil.which, ["latexmk", "xelatex", "pdftotext"]))
DOI_PREFIX = "https://doi.org/"
pytestmark = pytest.mark.xdist_group("sample-book")


@pytest.fixture(scope="module")
def built_book(tmp_path_factory):
    directory = copy_sample(tmp_path_factory.mktemp("books") / "é sample")
    result = run_cli(directory, "build", "--slides", *["--pdf"] * HAS_LATEX)
    assert result.returncode == 0, result.stderr
    assert f"Open {directory / '_build' / 'html' / 'index.html'}" in result.stdout
    return directory


@pytest.fixture(scope="module")
def chapter_page(built_book):
    return read_page(built_book, "book/chapters/01_lines").article


def test_references_and_citations_are_formatted(chapter_page):
    assert (
        "as Duda et al. (2001) explain (Bishop, 2006; Schölkopf and Smola, 2002). See Theorem 2.2, "
        "(2.1), Section 2.2.1, Lemma A.1, (A.1) and the next chapter."
    ) in get_text(chapter_page)


def test_a_flush_does_not_split_a_printed_line(chapter_page):
    outputs = [output.get_text() for output in chapter_page.select(".output.stream")]
    assert any(output.startswith("the score is 42\n") for output in outputs)


def test_pages_under_a_chapter_continue_its_numbers(built_book):
    page = read_page(built_book, "book/chapters/02a_dual").article
    assert get_text(page.select_one("#thm-wide .ldf-name")) == "Theorem 2.2"
    assert get_text(page.select_one(".eqno")).startswith("(2.1)")


def test_the_outline_numbers_sections_as_sphinx_does(built_book):
    for page in Outline(built_book).pages.values():
        numbers = read_page(built_book, page.name).article.select(".section-number")
        assert [get_text(number).rstrip(".") for number in numbers] == [
            *filter(None, page.heading_numbers)
        ]


def test_every_link_and_asset_is_in_the_site(built_book):
    site = built_book / "_build" / "html"
    for path in [*site.glob("book/**/*.html"), *site.glob("slides/*.html")]:
        page = read_page(built_book, path.relative_to(site).with_suffix(""))
        for element in page.select("a[href], link[href], script[src], img[src]"):
            url = element.get("href") or element["src"]
            if url.startswith("data:") or (element.name == "a" and url.startswith(DOI_PREFIX)):
                continue
            assert (path.parent / re.split("[#?]", url)[0]).exists(), (path.name, url)


def test_proofs_hints_and_solutions_are_collapsed_and_solutions_executed(chapter_page):
    assert [box.name for box in chapter_page.select(".ldf-box-proof")] == ["details", "div"]
    assert not chapter_page.select("details[open]")
    assert "Divide." in get_text(chapter_page.select_one("details.ldf-box-hint"))
    assert "half is 21" in get_text(chapter_page.select_one("details.ldf-box-solution"))


def test_a_quiz_explains_each_choice_without_scripts(chapter_page):
    wrong, right = chapter_page.select(".ldf-box-question > details")
    assert get_text(wrong.p) == r"Not quite. The zeros of \(2g\) are those of \(g\), so it stays."
    assert get_text(right.p) == "Right. It doubles."


def test_page_links_to_a_self_contained_notebook(chapter_page):
    link = chapter_page.select_one("a[download='chapter_01_lines.ipynb']")["href"]
    notebook = nbformat.reads(unquote(link.partition(",")[2]), 4)
    assert any("score = 6 * 7" in cell.source for cell in notebook.cells)
    assert not any(".ipynb" in cell.source for cell in notebook.cells)


def test_the_index_lists_marked_words_and_glossary_terms(built_book):
    entries = read_page(built_book, "genindex").select(".indextable a")
    duplicate_entries = ["Gordan\N{RIGHT SINGLE QUOTATION MARK}s theorem", "[1]"]
    assert [get_text(entry) for entry in entries] == [*duplicate_entries, "hyperplane", "margin"]


def test_a_deck_embeds_the_outputs_of_labelled_cells(built_book):
    deck = read_page(built_book, "slides/01_lines")
    assert len(deck.select(".figure-beside .ldf-explorer")) == 1
    assert "the score is 42" in get_text(deck)
    assert "6 * 7" not in get_text(deck)


def test_each_chapter_links_to_all_its_lectures(built_book):
    for page, expected in [("01_lines", "01_lines"), ("02a_dual", "02_margins")]:
        link = read_page(built_book, f"book/chapters/{page}").find("a", string="Slides")
        assert link["href"] == f"../../slides/{expected}.html"
    links = read_page(built_book, "slides/02_margins").select("li > a")
    assert [link["href"] for link in links] == ["02_margins_1.html", "02_margins_2.html"]


@pytest.mark.skipif(not HAS_LATEX, reason="needs LaTeX and pdftotext")
def test_pdf_has_all_content_with_answers_in_an_appendix(built_book):
    command = ["pdftotext", "-layout", built_book / "_build/html/ldfcourse.pdf", "-"]
    text = " ".join(subprocess.check_output(command, encoding="utf-8").split())
    front, _, back = text.rpartition("Answers and solutions")
    for expected in ["Theorem 2.2 Widest", "(A.1)", "x&y", "Turn the line.", "(b) The score"]:
        assert expected.replace(" ", "") in front.replace(" ", "")
    for answer in ["It doubles.", "half is 21"]:
        assert answer in back
        assert answer not in front
    assert "Pattern Classification" in back
    assert "import pandas" not in text


def test_each_error_fails_the_build_and_the_rebuild(sample):
    shutil.rmtree(sample / "book/lectures")  # they embed the broken box
    replace_in_file(
        sample / CHAPTER_PATH, "assert score == 42", "assert score == 41, 'the prose is wrong'"
    )
    replace_in_file(sample / CHAPTER_PATH, "{ref}`thm-wide`", "{func}`ldfcourse.absent`")
    replace_in_file(sample / CHAPTER_PATH, "- [x]", "- [ ]")
    replace_in_file(sample / CHAPTER_PATH, ":::{pitfall-end}\n:::", "")
    replace_in_file(sample / CHAPTER_PATH, ":kind: code\n", "")
    for _ in range(2):
        result = run_cli(sample, "build")
        assert result.returncode == 1
        for expected_message in [
            "the prose is wrong",
            "ldfcourse.absent",
            "needs one choice marked",
            "{pitfall-start} is unmatched",
            "needs the options",
        ]:
            assert expected_message in result.stderr


def test_only_executes_no_other_page_and_keeps_the_numbers(sample):
    replace_in_file(sample / CHAPTER_PATH, "score = 6 * 7", "raise RuntimeError")
    result = run_cli(sample, "build", "--only", "02a")
    assert result.returncode == 0, result.stderr
    assert "Theorem 2.2" in get_text(read_page(sample, "book/chapters/02a_dual"))


def test_unknown_page_error_lists_page_names(sample, capsys):
    assert main(["build", "--only", "09"]) == 1
    assert "01_lines, 02_margins" in capsys.readouterr().err


def test_missing_latex_is_reported_before_the_build_starts(sample, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main(["build", "--pdf"]) == 1
    assert "texlive-xetex" in capsys.readouterr().err
    assert not (sample / "_build").exists()


@pytest.mark.skipif(not HAS_LATEX, reason="needs LaTeX")
@pytest.mark.parametrize("preamble", [r"\usepackage{absent}", r"\setmainfont{absent.otf}"])
def test_missing_latex_package_or_font_error_names_the_remedy(tmp_path, preamble):
    source = r"\documentclass{article}\usepackage{fontspec}" + preamble + r"\begin{document}"
    (tmp_path / "ldfcourse.tex").write_text(source, encoding="utf-8")
    with pytest.raises(BuildError, match=r"(?s)absent\S* was not found.*fonts-texgyre"):
        _run_latex(tmp_path)
