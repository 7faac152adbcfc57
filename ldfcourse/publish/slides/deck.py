"""Assemble a lecture's slides: their text, the excerpts that they embed, and their notes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from ldfcourse.publish import markup
from ldfcourse.publish.commonmark import CODE_OR_ROLE, TEXT_AND_TARGET
from ldfcourse.publish.lectures import Block, Lecture, LectureError
from ldfcourse.publish.outline import Outline
from ldfcourse.publish.slides.excerpts import Excerpt
from ldfcourse.publish.slides.rendering import SlideRenderer


@dataclass(frozen=True)
class RenderedSlide:
    """A slide in HTML, except for the outputs of code cells, which come from the site."""

    title: str
    blocks: list[tuple[str | None, str, int]]  # a cell's label or None, the HTML, and the step
    notes: str
    minutes: float
    start_minute: float


def render_lecture(
    outline: Outline, excerpts: Mapping[str, Excerpt], lecture: Lecture
) -> list[RenderedSlide]:
    """Return the slides in HTML, or raise a `LectureError` with the line of the first fault."""
    renderer = SlideRenderer(outline, lecture.chapter)
    slides, elapsed_minutes = [], 0.0
    for slide in lecture.slides:
        blocks, notes, question_count, line = [], [slide.notes], 0, slide.line
        try:
            _check_references(outline, f"{slide.title}\n{slide.notes}")
            for block in slide.blocks:
                line, step = block.line, block.step + question_count
                markdown = _resolve_block(excerpts, lecture, block)
                if markdown is None:
                    blocks.append((block.label, "", step))
                    continue
                _check_references(outline, markdown)
                blocks.append((None, renderer.render(markdown, step), step))
                if wrong_choices := _explain_wrong_choices(markdown):
                    notes.append(wrong_choices)
                    question_count += 1
            title, notes_html = (
                renderer.render_inline(slide.title),
                renderer.render("\n\n".join(notes)),
            )
        except ValueError as error:
            raise LectureError(lecture.path, line, str(error)) from error
        slides.append(RenderedSlide(title, blocks, notes_html, slide.minutes, elapsed_minutes))
        elapsed_minutes += slide.minutes
    return slides


def _resolve_block(excerpts: Mapping[str, Excerpt], lecture: Lecture, block: Block) -> str | None:
    """Return a block's MyST, or None if it embeds a code cell."""
    if block.label is None:
        return block.markdown
    if block.label not in excerpts:
        suggestion = "".join(
            f" Did you mean {match!r}?" for match in get_close_matches(block.label, excerpts, n=1)
        )
        raise ValueError(
            f"no equation, box or code cell has the label {block.label!r}.{suggestion}"
        )
    excerpt = excerpts[block.label]
    # Another chapter may be skipped, and is then not executed.
    if excerpt.markdown is None and excerpt.page.chapter != lecture.chapter.name:
        raise ValueError(f"the code cell {block.label!r} is not in this lecture's chapter.")
    return excerpt.markdown


def find_references(myst: str) -> Iterator[str]:
    """Yield the label of each ``{ref}`` and ``{eq}`` role."""
    for match in CODE_OR_ROLE.finditer(myst):
        if match["role"] in ("ref", "eq"):
            explicit = TEXT_AND_TARGET.fullmatch(match["content"])
            yield explicit[2] if explicit else match["content"]


def _check_references(outline: Outline, myst: str) -> None:
    for label in find_references(myst):
        if label not in outline.targets and label not in outline.equation_numbers:
            raise ValueError(f"unknown label {label!r}.")


def _explain_wrong_choices(myst: str) -> str:
    """Return speaker notes on the wrong choices if `myst` is a question, and otherwise ""."""
    box = markup.parse_directive(markup.parser.parse(myst)[0])
    if box is None or box.name != "question":
        return ""
    _, choices = markup.parse_question(box.body)
    return "\n\n".join(
        f"**Not ({choice.letter}).** {choice.explanation}"
        for choice in choices
        if not choice.correct
    )
