"""Resolve the course's schedule against the book, and write it as a MyST table."""

import re

from ldfcourse.publish.adaptation import escape_markdown
from ldfcourse.publish.course import Reference, SourceError, format_suggestion
from ldfcourse.publish.lectures import Lecture, find_lectures
from ldfcourse.publish.outline import SCHEDULE_PAGE, Outline, Page

NUMBER_RANGE = re.compile(r"(\d+(?:\.\d+)*) *(?:-|–|to) *(\d+(?:\.\d+)*)")


def add_schedule(outline: Outline, *, slides: bool) -> None:
    """Append the table to the schedule's page. With `slides`, each lecture links to its deck."""
    if not outline.course.schedule:
        return
    if SCHEDULE_PAGE not in outline.pages:
        raise ValueError(f"A schedule needs the line '- file: {SCHEDULE_PAGE}' in _toc.yml.")
    resolver = _ScheduleResolver(outline, slides)
    rows = [
        {
            "Date": f"{entry.date:%a}\xa0{entry.date.day}\xa0{entry.date:%b\xa0%Y}",
            "Lectures": "; ".join(map(resolver.format_lecture, entry.lectures)),
            "Reading": ", ".join(map(resolver.format_reading, entry.reading)),
            "Due": "; ".join(map(resolver.format_assignment, entry.due)),
            "Notes": escape_markdown(entry.note),
        }
        for entry in outline.course.schedule
    ]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    table = [columns, ["---"] * len(columns), *([row[name] for name in columns] for row in rows)]
    lines = "\n".join(f"| {' | '.join(cells)} |" for cells in table)
    outline.pages[SCHEDULE_PAGE].text += f"\n{lines}\n"


class _ScheduleResolver:
    """Formats each item of the schedule as MyST, or reports its line in the course file."""

    def __init__(self, outline: Outline, slides: bool) -> None:
        self.outline, self.slides = outline, slides
        self.lectures = {lecture.path.stem: lecture for lecture in find_lectures(outline)}
        self.assignments = {p.path.stem: p for p in outline.all_pages.values() if p.is_assignment}
        self.section_pages = {
            number: page
            for page in outline.all_pages.values()
            for number in filter(None, page.heading_numbers)
        }

    def format_lecture(self, item: Reference) -> str:
        by_number = {str(lecture.number): lecture for lecture in self.lectures.values()}
        lecture: Lecture | None = self.lectures.get(item.text) or by_number.get(item.text)
        if lecture is None:
            names = ", ".join(self.lectures)
            raise self._create_error(item, f"unknown lecture {item.text!r}. They are: {names}.")
        self._require_included(item, lecture.chapter)
        title = lecture.title.replace("|", r"\|")
        if self.slides:  # a deck is not a Sphinx page, so a Markdown link would not resolve
            return f'<a href="../{lecture.name}.html">{title}</a>'
        return title

    def format_reading(self, item: Reference) -> str:
        if bounds := NUMBER_RANGE.fullmatch(item.text):
            first, last = ([*map(int, bound.split("."))] for bound in bounds.groups())
            if first >= last:
                raise self._create_error(item, f"the range {item.text!r} must increase.")
            for number in range(first[0] + 1, min(last[0], len(self.section_pages))):
                self._format_section(Reference(str(number), item.line))
            return " to ".join(
                self._format_section(Reference(n, item.line)) for n in bounds.groups()
            )
        if re.fullmatch(r"[\d.]+", item.text):
            return self._format_section(item)
        if item.text not in self.outline.targets:
            suggestion = format_suggestion(item.text, self.outline.targets)
            raise self._create_error(
                item,
                f"unknown label {item.text!r}.{suggestion} A reading is a label, "
                "a number such as 8 or 8.3, or a range such as 8.1-8.5.",
            )
        self._require_included(item, self.outline.targets[item.text].page)
        return f"{{ref}}`{item.text}`"

    def format_assignment(self, item: Reference) -> str:
        """An unreleased assignment has a due date, but neither a link nor its title."""
        paths = sorted(self.outline.root.glob("book/assignments/*.md"))
        pattern = f"0*{int(item.text)}_.*" if item.text.isdecimal() else re.escape(item.text)
        stems = [path.stem for path in paths if re.fullmatch(pattern, path.stem)]
        if len(stems) != 1:
            names = ", ".join(stems or [path.stem for path in paths])
            problem = "ambiguous" if stems else "unknown"
            raise self._create_error(
                item, f"{problem} assignment {item.text!r}. They are: {names}."
            )
        if page := self.assignments.get(stems[0]):
            self._require_included(item, page)
            return f"{{doc}}`/{page.name}`"
        number = re.match(r"\d*", stems[0])[0].lstrip("0")  # type: ignore[index]
        return f"Assignment {number} (not yet released)"

    def _format_section(self, item: Reference) -> str:
        page = self.section_pages.get(item.text)
        if page is None:
            raise self._create_error(item, f"the book has no chapter or section {item.text}.")
        self._require_included(item, page)
        name = f"{'Section' if '.' in item.text else 'Chapter'} {item.text}"
        labels = [label for label, target in self.outline.targets.items() if target.text == name]
        return f"{{ref}}`{labels[0]}`" if labels else f"{{doc}}`{name} </{page.name}>`"

    def _require_included(self, item: Reference, page: Page) -> None:
        if page.is_skipped:
            raise self._create_error(item, f"{item.text!r} belongs to a chapter in 'skip'.")

    def _create_error(self, item: Reference, message: str) -> SourceError:
        return SourceError(self.outline.course.path, item.line, message)
