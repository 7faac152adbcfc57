"""The labelled equations, boxes and code cells of the book, which a slide can embed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ldfcourse.publish import markup
from ldfcourse.publish.outline import Outline, Page


@dataclass(frozen=True)
class Excerpt:
    """An equation or a box as MyST. A code cell has no `markdown`: its output is in the site."""

    page: Page
    markdown: str | None


def index_excerpts(outline: Outline) -> dict[str, Excerpt]:
    """Return every excerpt by its label."""
    return {
        label: Excerpt(page, markdown)
        for page in outline.all_pages.values()
        for label, markdown in _iterate_excerpts(page.path.read_text(encoding="utf-8-sig"))
    }


def _iterate_excerpts(myst: str) -> Iterator[tuple[str, str | None]]:
    lines, target = myst.split("\n"), None
    open_box: markup.Directive | None = None  # the first half of a pair, with its text so far
    for token in markup.parser.parse(myst):
        if token.type == "math_block_label":
            yield token.info, f"$${token.content}$$ ({token.info})"
        if token.level or not token.map:
            continue
        box = markup.parse_directive(token)
        if box is None:
            if open_box and token.type != "myst_target":
                text = "\n".join(lines[slice(*token.map)])
                open_box = replace(open_box, body=f"{open_box.body}\n\n{text}")
        elif box.name == "code-cell":
            if target:
                yield target, None
        else:
            yield from _iterate_excerpts(box.body)
            if box.gate == "start":
                open_box = box
            else:
                box, open_box = (open_box or box) if box.gate else box, None
                if label := box.options.get("label"):
                    yield label, f":::{{{box.name}}} {box.title}\n:label: {label}\n{box.body}\n:::"
        target = token.content if token.type == "myst_target" else None
