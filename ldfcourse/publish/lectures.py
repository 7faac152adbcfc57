"""Find the lectures in ``book/lectures``, and split each into slides."""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ldfcourse.publish import markup
from ldfcourse.publish.course import SourceError
from ldfcourse.publish.outline import Outline, Page

PAUSE = ". . ."
EMBED_PATTERN = re.compile(r"!\[\]\(#(?P<label>[^)\s]+)\)")


class LectureError(SourceError):
    """A lecture's source is invalid."""


@dataclass(frozen=True)
class Block:
    """A top-level block of a slide. It appears after `step` clicks."""

    markdown: str
    line: int
    step: int
    label: str | None  # set if the block embeds part of the book


@dataclass(frozen=True)
class Slide:
    title: str
    line: int
    blocks: list[Block]
    notes: str
    minutes: float


@dataclass(frozen=True)
class Lecture:
    """One source file. Its first slide is the title slide."""

    path: Path
    number: int
    chapter: Page
    slides: list[Slide]

    @property
    def title(self) -> str:
        return self.slides[0].title

    @property
    def name(self) -> str:
        """The deck's path in the site, without ".html"."""
        return f"slides/{self.path.stem}"


def find_lectures(outline: Outline) -> list[Lecture]:
    """Return the lectures in teaching order. Each is named ``CHAPTER.md`` or ``CHAPTER_k.md``."""
    chapters = {
        page.path.stem: page for page in outline.all_pages.values() if page.name == page.chapter
    }
    lectures = []
    for number, path in enumerate(sorted(outline.root.glob("book/lectures/[0-9]*.md")), start=1):
        chapter = chapters.get(path.stem) or chapters.get(re.sub(r"_\d+$", "", path.stem))
        if chapter is None:
            message = f"the file name must start with a chapter's: {', '.join(chapters)}."
            raise LectureError(path, 1, message)
        lectures.append(Lecture(path, number, chapter, _parse_slides(path)))
    return lectures


def get_slides_page(outline: Outline, page: Page) -> str | None:
    """Return the page that leads to the lectures of `page`'s chapter, or to all from the root."""
    stem = Path(page.chapter).name if page.chapter else ""
    is_root = page is next(iter(outline.pages.values()))
    if (stem or is_root) and any(outline.root.glob(f"book/lectures/{stem}*.md")):
        return f"slides/{stem or 'index'}"
    return None


def _parse_slides(path: Path) -> list[Slide]:
    text = path.read_text(encoding="utf-8-sig")
    lines = text.split("\n")
    blocks = [
        (token, "\n".join(lines[slice(*token.map)]), token.map[0] + 1)
        for token in markup.parser.parse(text)
        if token.level == 0 and token.map and token.type != "myst_line_comment"
    ]
    starts = [i for i, (token, _, _) in enumerate(blocks) if token.markup in ("#", "##")]
    if not starts or starts[0] != 0 or blocks[0][0].markup != "#":
        raise LectureError(path, 1, "a lecture starts with its title, as '# Title'.")

    slides = []
    for start, stop in pairwise([*starts, len(blocks)]):
        (_, heading, heading_line), *body = blocks[start:stop]
        content, notes, minutes, step = [], [], 0.0, 0
        for token, markdown, line in body:
            box = markup.parse_directive(token)
            if box and re.search(r"^(:::\{|## )", box.body, re.MULTILINE):
                raise LectureError(path, line, f"{{{box.name}}} has no closing ':::'.")
            if box and box.name == "notes":
                if not re.fullmatch(r"\d+(\.\d+)?", box.title):
                    message = f"{{notes}} takes the slide's time in minutes, got {box.title!r}."
                    raise LectureError(path, line, message)
                notes.append(box.body)
                minutes += float(box.title)
            elif markdown.strip() == PAUSE:
                step += 1
            elif embed := EMBED_PATTERN.fullmatch(markdown.strip()):
                content.append(Block(markdown, line, step, embed["label"]))
            elif EMBED_PATTERN.search(markdown) or PAUSE in map(str.strip, markdown.split("\n")):
                message = f"'{PAUSE}' and '![](#label)' must be paragraphs outside any box or list."
                raise LectureError(path, line, message)
            else:
                content.append(Block(markdown, line, step, None))
        title = heading.lstrip("#").strip()
        slides.append(Slide(title, heading_line, content, "\n\n".join(notes), minutes))
    return slides
