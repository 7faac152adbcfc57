"""The course file: its errors, skipped chapters, the schedule and unreleased assignments."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from ldfcourse.cli import main
from ldfcourse.publish.contents import list_published_files
from ldfcourse.publish.notebooks import create_notebook
from ldfcourse.publish.outline import Outline
from ldfcourse.publish.references import check_references
from ldfcourse.publish.schedule import add_schedule
from ldfcourse.publish.slides.writer import Decks
from support.artefacts import find_text
from tests.publish.sample_book import (
    CHAPTER_PATH,
    ROOT,
    copy_sample,
    get_text,
    read_page,
    replace_in_file,
    run_cli,
)

HAS_LATEX = all(map(shutil.which, ["latexmk", "xelatex", "pdftotext"]))
TITLE = r"R&D <b>100%</b> of $x_1$ *now* \today #1"
COURSE = f"""\
title: '{TITLE}'
institution: Faculty of <i>Engineering & Science
skip: [1]
schedule:
  - date: 2027-01-11
    lectures: [02_margins_1]
    reading: [2, sec-dual]
    due: 12
    note: Room <4> | *bring* paper
"""
PLANTED_TEXT = "zyxplant"
TEACHING_GUIDE = (ROOT / "docs/teaching.md").read_text(encoding="utf-8")
pytestmark = pytest.mark.xdist_group("sample-course")


def plant_unreleased_files(root):
    assignment = (ROOT / "book/assignments/01_hyperplanes.md").read_text(encoding="utf-8")
    for name in ["assignments/12_midterm.md", "assignments/marks.csv", "midterm.md"]:
        (root / "book" / name).parent.mkdir(exist_ok=True)
        (root / "book" / name).write_text(f"{assignment}\n{PLANTED_TEXT}\n", encoding="utf-8")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    directory = copy_sample(tmp_path_factory.mktemp("course"))
    shutil.copy(ROOT / "book/schedule.md", directory / "book")
    entry = "      - file: book/appendix\n"
    replace_in_file(directory / "_toc.yml", entry, f"{entry}      - file: book/schedule\n")
    replace_in_file(directory / CHAPTER_PATH, "is code, and", f"is code, {PLANTED_TEXT} and")
    plant_unreleased_files(directory)
    (directory / "course.yml").write_text(COURSE, encoding="utf-8")
    # A page that an earlier build published must not survive.
    (directory / "_build/html/book").mkdir(parents=True)
    (directory / "_build/html/book/withdrawn.html").write_text(PLANTED_TEXT)
    (directory / "_build/html/.buildinfo").write_text(
        "# Sphinx build info version 1\n#\nconfig: 0\ntags: 0\n"
    )
    result = run_cli(directory, "build", "--config=course.yml", "--slides", *["--pdf"] * HAS_LATEX)
    assert result.returncode == 0, result.stderr
    return directory


def test_title_and_institution_stay_text_in_site_and_slides(course):
    page = read_page(course, "book/intro")
    assert get_text(page.select_one(".logo__title")) == TITLE
    assert get_text(page.article.h1).startswith(TITLE)
    assert (
        get_text(page.select_one(".component-author")) == "By Faculty of <i>Engineering & Science"
    )
    assert TITLE in get_text(read_page(course, "slides/02_margins_1"))


def test_skipping_keeps_numbers_and_describes_references(course):
    page = read_page(course, "book/chapters/02_margins")
    assert get_text(page.article.h1).startswith("2. ")
    assert get_text(page.select_one(".bd-sidenav a[href='#']")).startswith("2. ")
    assert "by Theorem 1.1 of the full book in Section 1.1 of" in get_text(page.article)
    assert not list(course.glob("_build/html/**/01_lines*"))


def test_schedule_links_to_decks_and_readings(course):
    cells = read_page(course, "book/schedule").article.select("td")
    assert [get_text(cells[index]) for index in (0, 2, 3, 4)] == [
        "Mon 11 Jan 2027",
        "Chapter 2, Section 2.2.1",
        "Assignment 12 (not yet released)",
        "Room <4> | *bring* paper",
    ]
    assert cells[1].a["href"] == "../slides/02_margins_1.html"


@pytest.mark.skipif(not HAS_LATEX, reason="needs LaTeX and pdftotext")
def test_pdf_has_the_course_title_and_numbers(course):
    command = ["pdftotext", course / "_build/html/ldfcourse.pdf", "-"]
    pages = re.sub(r"[ \n]", "", subprocess.check_output(command, encoding="utf-8")).split("\f")
    assert pages[0].startswith(f"{TITLE} Faculty of <i>Engineering & Science".replace(" ", ""))
    assert "Theorem1.1ofthefullbook" in "".join(pages)
    assert "Theorem2.2" in "".join(pages)


def test_no_artefact_holds_unreleased_or_skipped_text(course):
    assert find_text(PLANTED_TEXT, course / "_build/html") == []
    assert any(".whl/" in name for name in find_text("100%", course / "_build/html"))


def test_packages_take_only_released_files(course):
    names = {path.name for path in list_published_files(course)}
    assert {"01_lines.md", "02_margins_2.md", "shared.bib", "book.css"} <= names
    assert not {"12_midterm.md", "marks.csv", "midterm.md"} & names


def test_unreleased_assignment_is_written_only_on_request(sample):
    plant_unreleased_files(sample)
    assert main(["notebooks", "public"]) == 0
    assert main(["notebooks", "private", "--unreleased", "12_midterm"]) == 0
    assert find_text(PLANTED_TEXT, Path("public")) == []
    assert find_text(PLANTED_TEXT, Path("private")) == ["private/assignments/12_midterm.ipynb"]


def test_glob_of_assignments_is_rejected(sample):
    plant_unreleased_files(sample)
    replace_in_file(sample / "_toc.yml", "file: book/appendix", "glob: book/assignments/*")
    with pytest.raises(ValueError, match=r"_toc.yml:13: a glob"):
        Outline(sample)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("title: A\nlecterer: B", "2: unknown key 'lecterer'. Did you mean 'lecturer'?"),
        ("title: A\ntitle: B", "2: the key 'title' is repeated"),
        ("\ntitle: A: B", "2: invalid YAML"),
        ("site_url: example.org", "1: expected a URL"),
        ("skip:\n- 4\n- 12", "3: skip takes chapter numbers from 1 to 11"),
        ("schedule:\n- date: 2027-02-30", "2: expected a date"),
        ("schedule:\n- date: 2027-02-03\n- date: 2026-02-04", "3: 2026-02-04 is before"),
        ("schedule:\n- date: 2027-02-03\n  reading: ch-svn", "3: unknown label 'ch-svn'"),
        ("schedule:\n- date: 2027-02-03\n  lectures: 99", "3: unknown lecture"),
        ("skip: 4\nschedule:\n- date: 2027-02-03\n  due: 4", "4: '4' belongs to a chapter in"),
    ],
)
def test_course_file_error_names_its_line(text, expected_message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("course.yml").write_text(text, encoding="utf-8")
    assert main(["build", "--config", "course.yml"]) == 1
    assert f"course.yml:{expected_message}" in capsys.readouterr().err
    assert not Path("_build").exists()


def test_wrong_label_in_a_page_is_reported_before_the_build(sample, capsys):
    replace_in_file(sample / CHAPTER_PATH, "By {ref}`thm-distance`", "By {ref}`thm-distanse`")
    assert main(["build"]) == 1
    assert "01_lines.md:51: undefined label 'thm-distanse'. Did" in capsys.readouterr().err
    assert not (sample / "_build").exists()


@pytest.mark.parametrize("setting", re.findall(r"`(skip: \[.*?\])`", TEACHING_GUIDE))
def test_shorter_course_has_no_link_to_a_skipped_chapter(setting, tmp_path):
    (tmp_path / "course.yml").write_text(setting, encoding="utf-8")
    outline = Outline(ROOT, tmp_path / "course.yml")
    check_references(outline)
    skipped = {page.path.stem for page in outline.all_pages.values() if page.is_skipped}
    assert not skipped & {lecture.chapter.path.stem for lecture in Decks(outline).lectures}
    assert not skipped & {page.path.stem for page in outline.pages.values()}
    text = str(create_notebook(outline, outline.pages["book/intro"]))
    assert not any(stem in text for stem in skipped)
    assert f"Chapter {outline.course.skip[0]} of the full book" in text
    for name in ("book/formulas", "book/methods"):
        labels = re.findall(r"^\| \{ref\}`.*?<(.*?)>", outline.pages[name].text, re.MULTILINE)
        assert labels
        assert not any(outline.targets[label].page.is_skipped for label in labels)


def test_example_course_schedules_every_lecture_and_assignment():
    outline = Outline(ROOT, ROOT / "docs/course.yml")
    add_schedule(outline, slides=True)
    names = [lecture.name for lecture in Decks(outline).lectures]
    names += [page.name for page in outline.pages.values() if page.is_assignment]
    assert [name for name in names if name not in outline.pages["book/schedule"].text] == []
