"""Write the lectures into a built site as reveal.js decks."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from itertools import groupby
from pathlib import Path

from bs4 import BeautifulSoup, SoupStrainer
from jinja2 import Environment, PackageLoader

from ldfcourse.publish.lectures import LectureError, find_lectures
from ldfcourse.publish.markup import keep_punctuation_with_math
from ldfcourse.publish.outline import Outline
from ldfcourse.publish.slides.deck import render_lecture
from ldfcourse.publish.slides.excerpts import index_excerpts

REVEAL_FILES = ("LICENSE", "dist/reveal.css", "dist/reveal.js", "plugin/notes/notes.js")
#: A figure whose width exceeds this multiple of its height goes under the text, not beside it.
MAX_SIDE_ASPECT_RATIO = 1.45

_templates = Environment(loader=PackageLoader("ldfcourse.publish", "assets"), autoescape=True)
_templates.filters["unbroken"] = keep_punctuation_with_math


@dataclass(frozen=True)
class CellOutput:
    """The outputs of a code cell. `aspect_ratio` is 0 unless they are a figure."""

    html: str
    aspect_ratio: float


class Decks:
    """The lectures of a book. The constructor validates them, and executes nothing."""

    def __init__(self, outline: Outline) -> None:
        self._outline, self._excerpts = outline, index_excerpts(outline)
        self.lectures = [item for item in find_lectures(outline) if not item.chapter.is_skipped]
        self._slides = {
            lecture.name: render_lecture(outline, self._excerpts, lecture)
            for lecture in self.lectures
        }

    def write(self, site_directory: Path, only: Sequence[str] = ()) -> list[Path]:
        """Write the decks of the chapters that `only` selects, and return the files to open."""
        lectures = [lecture for lecture in self.lectures if lecture.chapter.matches_prefixes(only)]
        directory = site_directory / "slides"
        shutil.rmtree(directory, ignore_errors=True)
        self._copy_reveal(directory / "reveal")
        # A chapter with several lectures has their list at the address of its slides.
        for chapter, group in groupby(lectures, lambda lecture: lecture.chapter):
            self._write_page(
                directory / f"{chapter.path.stem}.html", "lectures.html", lectures=list(group)
            )
        self._write_page(directory / "index.html", "lectures.html", lectures=lectures)

        read_outputs = cache(lambda name: self._read_outputs(site_directory / f"{name}.html"))
        paths = [site_directory / f"{lecture.name}.html" for lecture in lectures]
        for lecture, path in zip(lectures, paths, strict=True):
            slides, outputs = self._slides[lecture.name], {}
            for source, slide in zip(lecture.slides, slides, strict=True):
                labels = [label for label, _, _ in slide.blocks if label]
                for label in labels:
                    page_outputs = read_outputs(self._excerpts[label].page.name)
                    if label not in page_outputs:
                        message = f"the code cell {label!r} shows no output."
                        raise LectureError(lecture.path, source.line, message)
                    outputs[label] = page_outputs[label]
                if sum(outputs[label].aspect_ratio > 0 for label in labels) > 1:
                    raise LectureError(lecture.path, source.line, "a slide holds one figure.")
            self._write_page(path, "deck.html", lecture=lecture, slides=slides, outputs=outputs)
        return paths if only else [directory / "index.html"]

    def _write_page(self, path: Path, template: str, **context: object) -> None:
        html = _templates.get_template(template).render(
            course=self._outline.course,
            max_side_aspect_ratio=MAX_SIDE_ASPECT_RATIO,
            **context,
        )
        path.write_text(html, encoding="utf-8")

    def _read_outputs(self, page_path: Path) -> dict[str, CellOutput]:
        """Return the outputs of a built page's labelled code cells."""
        strainer = SoupStrainer("div", id=lambda label: label in self._excerpts)
        page = BeautifulSoup(
            page_path.read_text(encoding="utf-8"), "html.parser", parse_only=strainer
        )
        outputs = {}
        for output in page.select(".cell[id] .cell_output"):
            figure = output.select_one(".ldf-figure, .ldf-explorer")
            sizes = [
                [float(number) for number in str(panel["viewbox"]).split()[2:]]
                for panel in output.select(".ldf-panels > svg")
            ]
            aspect_ratio = sum(w for w, _ in sizes) / max((h for _, h in sizes), default=1)
            label = str(output.find_parent(class_="cell")["id"])  # type: ignore[index]
            outputs[label] = CellOutput(str(figure or output), aspect_ratio)
        return outputs

    @staticmethod
    def _copy_reveal(directory: Path) -> None:
        source = distribution("sphinx-revealjs").locate_file("sphinx_revealjs/_static/revealjs")
        directory.mkdir(parents=True)
        for name in REVEAL_FILES:
            shutil.copyfile(f"{source}/{name}", directory / Path(name).name)
