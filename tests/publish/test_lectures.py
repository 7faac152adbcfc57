"""The rules that each of the course's lectures follows, as docs/lectures.md states them."""

import re
from itertools import pairwise

import pytest

from ldfcourse.publish.lectures import find_lectures
from ldfcourse.publish.outline import Outline
from ldfcourse.publish.slides.deck import find_references, render_lecture
from ldfcourse.publish.slides.excerpts import index_excerpts
from tests.publish.sample_book import ROOT

OUTLINE = Outline(ROOT)
EXCERPTS = index_excerpts(OUTLINE)
LECTURES = find_lectures(OUTLINE)
pytestmark = pytest.mark.parametrize("lecture", LECTURES, ids=lambda lecture: lecture.path.stem)


def get_markdown(slide):
    """Return a slide's text with its excerpts."""
    texts = [
        EXCERPTS[block.label].markdown if block.label else block.markdown for block in slide.blocks
    ]
    return "\n".join([slide.title, *filter(None, texts)])


def test_length_fits_ninety_minutes(lecture):
    assert 25 <= len(lecture.slides) <= 40
    assert 80 <= sum(slide.minutes for slide in lecture.slides) <= 90


def test_every_slide_has_notes_with_a_time(lecture):
    assert [slide.title for slide in lecture.slides if not (slide.notes and slide.minutes)] == []
    assert sum("**Common mistake.**" in slide.notes for slide in lecture.slides) >= 5


def test_the_class_gets_a_question_every_twenty_minutes(lecture):
    slides = render_lecture(OUTLINE, EXCERPTS, lecture)
    starts = [
        slide.start_minute
        for slide, source in zip(slides, lecture.slides, strict=True)
        if "{question}" in get_markdown(source)
    ]
    times = [0, *starts, slides[-1].start_minute + slides[-1].minutes]
    assert [(start, stop) for start, stop in pairwise(times) if stop - start > 20] == []


def test_two_or_three_explorers_follow_a_prediction(lecture):
    predictions = [slide for slide in lecture.slides if "**Predict.**" in get_markdown(slide)]
    assert 2 <= len(predictions) <= 3
    for slide in predictions:
        assert any(block.label and not EXCERPTS[block.label].markdown for block in slide.blocks)


def test_referenced_equations_and_boxes_have_been_shown(lecture):
    shown, dangling = set(), []
    for slide in lecture.slides:
        markdown = get_markdown(slide)
        shown |= set(re.findall(r"(?:\$\$ \(|^:label: )([\w-]+)", markdown, re.MULTILINE))
        labels = set(find_references(markdown)) & EXCERPTS.keys() - shown
        dangling += [
            f"line {slide.line}: {label}" for label in labels if not label.startswith("ex-")
        ]
    assert dangling == []


def test_no_labelled_equation_is_retyped(lecture):
    def normalize(tex):
        return re.sub(r"[\s.,]|\\[,;]", "", tex)

    equations = {
        normalize(excerpt.markdown.split("$$")[1]): label
        for label, excerpt in EXCERPTS.items()
        if label in OUTLINE.equation_numbers
    }
    displayed = lecture.path.read_text(encoding="utf-8").split("$$")[1::2]
    assert [equations[tex] for tex in map(normalize, displayed) if tex in equations] == []
