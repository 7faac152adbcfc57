"""The order of the pages, and the number of everything on them.

The site, the PDF, the slides and the notebooks all take their numbers from here, so
"Theorem 2.1" is the same theorem in each.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ldfcourse.publish import adaptation
from ldfcourse.publish.contents import ASSIGNMENTS_DIRECTORY, list_page_names, read_contents
from ldfcourse.publish.course import read_course
from ldfcourse.publish.markup import COUNTER_BY_KIND, TITLE_BY_KIND, block_parser, parse_directive
from ldfcourse.publish.practice import expand_practice

NUMBERED_DEPTH = 3  # as in _toc.yml
API_PAGE_PREFIX = "book/reference/api"
CHAPTER_PREFIX = "chapter_"  # a chapter's notebook would otherwise have its assignment's name
SCHEDULE_PAGE = "book/schedule"


@dataclass
class Page:
    """One source file. The lists follow the order of the page."""

    name: str  # the path from the book's root, without ".md"
    path: Path = field(repr=False)
    chapter: str | None  # the name of the page that opens its numbered chapter
    is_skipped: bool = False
    text: str = field(default="", repr=False)  # the MyST, as the course presents it
    title: str = ""
    is_notebook: bool = False
    heading_numbers: list[str] = field(default_factory=list, repr=False)  # "2.1", or ""
    box_names: list[str] = field(default_factory=list, repr=False)  # "Theorem 2.1", "Proof"

    @property
    def is_assignment(self) -> bool:
        return self.path.parent.name == "assignments"

    @property
    def is_executed(self) -> bool:
        return self.is_notebook and not self.is_assignment

    @property
    def notebook_path(self) -> PurePosixPath:
        """The path of this page's notebook, relative to the output directory."""
        directory = "assignments" if self.is_assignment else "chapters"
        prefix = CHAPTER_PREFIX if self.chapter else ""
        return PurePosixPath(directory, f"{prefix}{self.path.stem}.ipynb")

    def matches_prefixes(self, prefixes: Sequence[str]) -> bool:
        """Return whether the file name starts with one of `prefixes`, or that is empty."""
        return not prefixes or self.path.name.startswith(tuple(prefixes))


@dataclass(frozen=True)
class Target:
    """The text of a reference to a label, and the page that defines the label."""

    text: str
    page: Page
    is_numbered: bool = True  # otherwise the text is a heading
    section: str = ""  # the number and the source text of the heading above the label


class Outline:
    """The pages of the book in `root`, as the course file at `course_path` selects them.

    `pages` holds what is published. `all_pages`, `targets` and the equations also cover the
    skipped chapters. `unreleased` names assignments to add although ``_toc.yml`` omits them.
    """

    def __init__(
        self, root: Path, course_path: Path | None = None, unreleased: Sequence[str] = ()
    ) -> None:
        self.root = root
        self.bibliography_files = sorted(root.glob("book/references/*.bib"))
        self.all_pages: dict[str, Page] = {}
        self.targets: dict[str, Target] = {}
        self.equation_numbers: dict[str, str] = {}
        self.equation_pages: dict[str, Page] = {}

        #: The table of contents of the published pages.
        self.contents = read_contents(root)
        parts = self.contents["parts"]
        chapters = [e["file"] for part in parts if part.get("numbered") for e in part["chapters"]]
        self.course = read_course(root, course_path, len(chapters))
        self._skipped_stems = tuple(Path(chapters[number - 1]).name for number in self.course.skip)

        self._read_chapter([self.contents["root"]], None)
        for entry in (entry for part in parts for entry in part["chapters"]):
            name = entry["file"]
            if name != SCHEDULE_PAGE or self.course.schedule:
                number = chapters.index(name) + 1 if name in chapters else None
                self._read_chapter(list_page_names(entry), number)
        for name in unreleased:
            self._read_chapter([self._find_assignment(name)], None)

        self.pages = {name: page for name, page in self.all_pages.items() if not page.is_skipped}
        for part in parts:
            part["chapters"] = [entry for entry in part["chapters"] if entry["file"] in self.pages]
        self.contents["parts"] = [part for part in parts if part["chapters"]]
        self._adapt_pages()

    def describe_skipped(self, role: str, label: str, link_text: str = "") -> str | None:
        """Return the text that replaces a reference into a skipped chapter, or else None."""
        if role == "eq" and label in self.equation_pages and self.equation_pages[label].is_skipped:
            return f"({self.equation_numbers[label]}) of the full book"
        target = self.targets.get(label)
        if role != "ref" or target is None or not target.page.is_skipped:
            return None
        location = target.text
        if target.page.chapter and not (target.is_numbered and location[-1].isdigit()):
            link_text = link_text or target.text
            location = f"Chapter {self.all_pages[target.page.chapter].heading_numbers[0]}"
        location += " of the full book"
        return f"{link_text} ({location})" if link_text else location

    def list_unreleased(self) -> list[str]:
        """Return the file stems of the assignments that ``_toc.yml`` does not list."""
        paths = sorted(self.root.glob(f"{ASSIGNMENTS_DIRECTORY}/*.md"))
        return [p.stem for p in paths if f"{ASSIGNMENTS_DIRECTORY}/{p.stem}" not in self.all_pages]

    def _find_assignment(self, name: str) -> str:
        stem, stems = Path(name).name.removesuffix(".md"), self.list_unreleased()
        if stem not in stems:
            raise ValueError(
                f"{name!r} is not an unreleased assignment in {ASSIGNMENTS_DIRECTORY}. "
                f"Those are: {', '.join(stems) or 'none'}."
            )
        return f"{ASSIGNMENTS_DIRECTORY}/{stem}"

    def _adapt_pages(self) -> None:
        front_page = self.pages[self.contents["root"]]
        front_page.text = adaptation.insert_course_heading(front_page.text, self.course)
        front_page.title = adaptation.escape_markdown(self.course.title)
        if not self.course.skip:
            return
        is_skipped = {
            k for k, target in self.targets.items() if target.page.is_skipped
        }.__contains__
        course_text = "\n".join(page.text for page in self.pages.values() if page.is_notebook)
        for page in self.pages.values():
            if not page.is_notebook and not page.chapter:
                page.text = adaptation.remove_skipped_rows(page.text, is_skipped)
                page.text = adaptation.remove_skipped_terms(page.text, is_skipped, course_text)

    def _read_chapter(self, names: list[str], number: int | None) -> None:
        """Read a page and those under it, which are its sections and share its counters."""
        # An unnumbered page uses its initial as prefix, as in "Theorem A.1" of the appendix.
        counters = _Counters(number, prefix=str(number or Path(names[0]).name[0].upper()))
        for name in names:
            page = Page(name, self.root / f"{name}.md", names[0] if number else None)
            page.text = page.path.read_text(encoding="utf-8-sig")
            page.is_skipped = number in self.course.skip or (
                page.is_assignment and page.path.stem.startswith(self._skipped_stems)
            )
            self.all_pages[name] = page
            self._read_page(page, counters, depth=int(name != names[0]))

    def _read_page(self, page: Page, counters: "_Counters", depth: int) -> None:
        labels: list[str] = []
        section, section_target = "", Target("", page, is_numbered=False)
        for kind, text, level in _iterate_outline_items(expand_practice(page.text, self.root)):
            if kind == "front_matter":
                page.is_notebook = "kernelspec" in text
            elif kind == "label":
                labels.append(text)
                continue
            elif kind == "equation":
                self.equation_numbers[text] = counters.next_number("equation")
                self.equation_pages[text] = page
            elif kind == "content":  # such as a labelled code cell, which has no number
                self.targets.update(dict.fromkeys(labels, section_target))
            elif kind == "heading":
                number = counters.next_heading(depth + level)
                page.title = page.title or text
                page.heading_numbers.append(number)
                name = f"{'Section' if '.' in number else 'Chapter'} {number}" if number else text
                section = f"{number} {text}".strip()
                section_target = Target(name, page, bool(number), section)
                self.targets.update(dict.fromkeys(labels, section_target))
            else:
                name = (
                    TITLE_BY_KIND.get(text)
                    or f"{text.title()} {counters.next_number(COUNTER_BY_KIND[text])}"
                )
                page.box_names.append(name)
                self.targets.update(dict.fromkeys(labels, Target(name, page, section=section)))
            labels = []


class _Counters:
    """The running numbers of one chapter."""

    def __init__(self, chapter: int | None, prefix: str) -> None:
        self.prefix = prefix
        self.section = [chapter] if chapter else []
        self.counts: Counter[str] = Counter()

    def next_number(self, counter: str) -> str:
        self.counts[counter] += 1
        return f"{self.prefix}.{self.counts[counter]}"

    def next_heading(self, level: int) -> str:
        if not self.section or level > NUMBERED_DEPTH:
            return ""
        if level > 1:
            self.section = [*self.section, 0, 0][:level]
            self.section[-1] += 1
        return ".".join(map(str, self.section))


def _iterate_outline_items(markdown: str) -> Iterator[tuple[str, str, int]]:
    """Yield the numbered or labelled elements, in order, as (kind, text, heading level)."""
    tokens = block_parser.parse(markdown)
    for index, token in enumerate(tokens):
        if token.type == "front_matter":
            yield "front_matter", token.content, 0
        elif token.type == "myst_target":
            yield "label", token.content, 0
        elif token.type == "math_block_label":
            yield "equation", token.info, 0
        elif token.type == "heading_open":
            yield "heading", tokens[index + 1].content, int(token.tag[1])
        elif (box := parse_directive(token)) and box.name in COUNTER_BY_KIND | TITLE_BY_KIND:
            if "label" in box.options:
                yield "label", box.options["label"], 0
            if box.gate != "end":
                yield "box", box.name, 0
            yield from _iterate_outline_items(box.body)
        elif token.type != "myst_line_comment":
            yield "content", "", 0
