"""Parsing and rendering the sample book's lectures, without building the site."""

import pytest
from bs4 import BeautifulSoup

from ldfcourse.cli import main
from ldfcourse.publish.lectures import LectureError, find_lectures
from ldfcourse.publish.outline import Outline
from ldfcourse.publish.slides.deck import render_lecture
from ldfcourse.publish.slides.excerpts import index_excerpts
from ldfcourse.publish.slides.writer import Decks
from tests.publish.sample_book import CHAPTER_PATH, get_text, replace_in_file

LECTURE_PATH = "book/lectures/01_lines.md"


def render_first_lecture(root):
    outline = Outline(root)
    return render_lecture(outline, index_excerpts(outline), find_lectures(outline)[0])


def get_block_texts(slide):
    return [get_text(BeautifulSoup(html, "html.parser")) for _, html, _ in slide.blocks]


def test_lectures_are_numbered_in_file_order(sample):
    assert [
        (lecture.number, lecture.title, lecture.chapter.path.stem)
        for lecture in find_lectures(Outline(sample))
    ] == [(1, "Lines", "01_lines"), (2, "Margins", "02_margins"), (3, "The dual", "02_margins")]


def test_excerpts_keep_the_numbers_of_the_book_and_markup_stays_text(sample):
    equation, theorem, text = get_block_texts(render_first_lecture(sample)[1])
    assert equation == r"\[ g(x) = w \cdot x + w_0 \](1.1)"
    assert theorem == r"Theorem 1.1DistanceThe distance is \(g(x) / \lVert w \rVert\)."
    assert text == "Therefore (1.1) gives a distance, and <b> is not <b>markup</b>."


def test_an_edit_to_the_chapter_reaches_the_slide(sample):
    replace_in_file(sample / CHAPTER_PATH, "The distance is", "The signed distance is")
    assert "The signed distance is" in get_block_texts(render_first_lecture(sample)[1])[1]


def test_a_box_with_code_is_embedded_without_its_code(sample):
    (pitfall,) = get_block_texts(render_first_lecture(sample)[4])
    assert pitfall.endswith("The score is not the distance.")


def test_pauses_and_answers_each_take_one_step(sample):
    slides = render_first_lecture(sample)
    assert [step for _, _, step in slides[1].blocks] == [0, 1, 2]
    assert [step for _, _, step in slides[3].blocks] == [0, 2]
    assert 'class="fragment answer" data-fragment-index="1"' in slides[3].blocks[0][1]


def test_notes_have_the_time_and_the_wrong_choices(sample):
    slides = render_first_lecture(sample)
    assert [(slide.start_minute, slide.minutes) for slide in slides[:3]] == [
        (0, 1),
        (1, 2.5),
        (3.5, 0),
    ]
    assert "Its zeros stay." in slides[3].notes


def test_a_lecture_saved_on_windows_gives_the_same_slides(sample):
    expected, path = render_first_lecture(sample), sample / LECTURE_PATH
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert render_first_lecture(sample) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("#eq-score", "#eq-scor", ":9: no equation.*'eq-scor'. Did you mean 'eq-score'"),
        ("{eq}`eq-score`", "{eq}`eq-absent`", ":17: unknown label 'eq-absent'"),
        ("Stress that", "See {ref}`absent`:", ":7: unknown label 'absent'"),
        ("{notes} 2.5", "{notes} soon", ":19: {notes} takes the slide's time"),
        ("course.\n:::", "course.", ":3: {notes} has no closing"),
        ("# Lines", "Lines", ":1: a lecture starts with its title"),
        ("slope 0?\n\n", "slope 0?\n", ":25: .* must be paragraphs"),
        ("{question}", "{quiz}", ":35: unknown box"),
        ("- [x]", "- [ ]", ":35: A question needs one choice"),
    ],
)
def test_errors_name_the_file_and_line(sample, old, new, expected):
    replace_in_file(sample / LECTURE_PATH, old, new)
    with pytest.raises(LectureError, match=rf"01_lines\.md{expected}"):
        Decks(Outline(sample))


def test_a_code_cell_of_another_chapter_is_refused(sample):
    replace_in_file(sample / "book/lectures/02_margins_1.md", "#eq-score", "#fig-slope")
    with pytest.raises(LectureError, match="'fig-slope' is not in this lecture's chapter"):
        Decks(Outline(sample))


def test_an_unknown_label_fails_the_build_before_anything_executes(sample, capsys):
    replace_in_file(sample / LECTURE_PATH, "#fig-slope", "#fig-absent")
    assert main(["build"]) == 1
    assert "01_lines.md:27: " in capsys.readouterr().err
    assert not (sample / "_build").exists()
