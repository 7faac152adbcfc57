"""Read the course file, which adapts the book to one lecturer's course."""

import datetime
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml


class SourceError(ValueError):
    """An error at one line of a course file or a page."""

    def __init__(self, path: Path, line: int, message: str) -> None:
        super().__init__(f"{path}:{line}: {message}")


@dataclass(frozen=True)
class Reference:
    """The name or number of a part of the book, and its line in the course file."""

    text: str
    line: int


@dataclass(frozen=True)
class ScheduleEntry:
    """One row of the schedule."""

    date: datetime.date
    lectures: tuple[Reference, ...] = ()
    reading: tuple[Reference, ...] = ()
    due: tuple[Reference, ...] = ()
    note: str = ""


@dataclass(frozen=True)
class CourseConfig:
    """The settings of a course. Text is plain, not markup, and no URL ends with a slash."""

    title: str
    institution: str = ""
    lecturer: str = ""
    site_url: str = ""
    repository_url: str = ""
    jupyterhub_url: str = ""
    skip: tuple[int, ...] = ()
    schedule: tuple[ScheduleEntry, ...] = ()
    path: Path = field(default=Path(), compare=False)

    @property
    def byline(self) -> str:
        return ", ".join(filter(None, [self.lecturer, self.institution]))


def read_course(root: Path, path: Path | None, chapter_count: int) -> CourseConfig:
    """Read the course file at `path`. The default title is that of the book in `root`."""
    title = yaml.safe_load((root / "_config.yml").read_bytes())["title"]
    settings = _CourseReader(path, chapter_count).read_settings() if path else {}
    return CourseConfig(**{"title": title, **settings}, path=path or Path())


def format_suggestion(name: str, candidates: Collection[str]) -> str:
    """Return a sentence that names the candidate closest to a misspelt `name`, or ""."""
    matches = get_close_matches(name.lower(), candidates, n=1)
    return f" Did you mean {matches[0]!r}?" if matches else ""


class _CourseReader:
    """Reads YAML nodes, which have line numbers and keep section 8.10 distinct from 8.1."""

    def __init__(self, path: Path, chapter_count: int) -> None:
        self.path, self.chapter_count = path, chapter_count

    def read_settings(self) -> dict[str, Any]:
        content = self.path.read_bytes()
        try:
            document = yaml.compose(content)
        except yaml.MarkedYAMLError as error:
            # The scanner notices a missing colon or quotation mark on a later line.
            is_late = isinstance(error, yaml.scanner.ScannerError) and error.context_mark
            mark = error.context_mark if is_late else error.problem_mark
            message = (
                f"invalid YAML: {error.problem}. Indent with spaces, write 'key: value', "
                "and put text that contains ': ' in quotation marks."
            )
            raise SourceError(self.path, mark.line + 1 if mark else 1, message) from error
        except yaml.reader.ReaderError as error:
            line = content[: error.position].count(b"\n") + 1
            raise SourceError(self.path, line, f"{error.reason}. Save it as UTF-8.") from error
        readers: dict[str, Callable[[yaml.Node], Any]] = {
            **dict.fromkeys(("title", "institution", "lecturer"), self._read_text),
            **dict.fromkeys(("site_url", "repository_url", "jupyterhub_url"), self._read_url),
            "skip": self._read_skip,
            "schedule": self._read_schedule,
        }
        return self._read_mapping(document, readers) if document else {}

    def _create_error(self, node: yaml.Node, message: str) -> SourceError:
        return SourceError(self.path, node.start_mark.line + 1, message)

    def _read_mapping(
        self, node: yaml.Node, readers: dict[str, Callable[[yaml.Node], Any]]
    ) -> dict[str, Any]:
        """Return the values that are not empty."""
        known_keys = f"The keys are {', '.join(readers)}."
        if not isinstance(node, yaml.MappingNode):
            raise self._create_error(node, f"expected 'key: value' lines. {known_keys}")
        values = {}
        for key_node, value_node in node.value:
            key = self._read_text(key_node)
            if key not in readers:
                message = f"unknown key {key!r}.{format_suggestion(key, readers)} {known_keys}"
                raise self._create_error(key_node, message)
            if key in values:
                raise self._create_error(key_node, f"the key {key!r} is repeated.")
            values[key] = readers[key](value_node)
        return {key: value for key, value in values.items() if value}

    def _read_text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            message = "expected text. Put text that contains ': ' or brackets in quotation marks."
            raise self._create_error(node, message)
        return "" if node.tag.endswith(":null") else " ".join(node.value.split())

    def _read_url(self, node: yaml.Node) -> str:
        url = self._read_text(node)
        if url and not re.fullmatch(r"""https?://[^\s/"'<>\\`?#][^\s"'<>\\`?#]*""", url):
            message = f"expected a URL such as https://example.org/course, got {url!r}."
            raise self._create_error(node, message)
        return url.rstrip("/")

    def _read_references(self, node: yaml.Node) -> tuple[Reference, ...]:
        """Accept a list, or one line of items separated by commas."""
        return tuple(
            Reference(text.strip(), item.start_mark.line + 1)
            for item in (node.value if isinstance(node, yaml.SequenceNode) else [node])
            for text in self._read_text(item).split(",")
            if text.strip()
        )

    def _read_skip(self, node: yaml.Node) -> tuple[int, ...]:
        references = self._read_references(node)
        for item in references:
            if not (item.text.isdecimal() and 1 <= int(item.text) <= self.chapter_count):
                message = (
                    f"skip takes chapter numbers from 1 to {self.chapter_count}, got {item.text!r}."
                )
                raise SourceError(self.path, item.line, message)
        numbers = sorted({int(item.text) for item in references})
        if len(numbers) == self.chapter_count:
            raise self._create_error(node, "skip must leave at least one chapter.")
        return tuple(numbers)

    def _read_date(self, node: yaml.Node) -> datetime.date:
        text = self._read_text(node)
        try:
            return datetime.datetime.strptime(text, "%Y-%m-%d").date()
        except ValueError as error:
            message = f"expected a date that exists, as YYYY-MM-DD, got {text!r}."
            raise self._create_error(node, message) from error

    def _read_schedule(self, node: yaml.Node) -> tuple[ScheduleEntry, ...]:
        if isinstance(node, yaml.ScalarNode) and not self._read_text(node):
            return ()
        if not isinstance(node, yaml.SequenceNode):
            raise self._create_error(node, "schedule takes a list of '- date: YYYY-MM-DD' entries.")
        readers: dict[str, Callable[[yaml.Node], Any]] = {
            "date": self._read_date,
            **dict.fromkeys(("lectures", "reading", "due"), self._read_references),
            "note": self._read_text,
        }
        entries: list[ScheduleEntry] = []
        for item in node.value:
            values = self._read_mapping(item, readers)
            if "date" not in values:
                raise self._create_error(item, "a schedule entry needs a date.")
            # A date out of order is usually a wrong year, or a day and a month swapped.
            if entries and values["date"] < entries[-1].date:
                message = f"{values['date']} is before the previous entry's {entries[-1].date}."
                raise self._create_error(item, message)
            entries.append(ScheduleEntry(**values))
        return tuple(entries)
