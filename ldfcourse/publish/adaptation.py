"""Adapt a page's MyST to the course: its title, and the chapters that it skips."""

import re
from collections.abc import Callable

from ldfcourse.publish.course import CourseConfig

#: A table row about one part of the book: its first cell is only a reference.
TOPIC_ROW = re.compile(r"^\| *\{ref\}`(?:[^`<]*<)?([^`<>]+)>?` *\|.*\n?", re.MULTILINE)
EMPTY_TABLE = re.compile(r"(?:^##+ .*\n\n)?^\|.*\n\|[-:| ]+\n(?:\n|\Z)", re.MULTILINE)
GLOSSARY_ENTRY = re.compile(r"^(?P<terms>(?:[^\s`].*\n)+)(?P<body>(?: .*\n)+)\n?", re.MULTILINE)


def escape_markdown(text: str) -> str:
    """Return Markdown that shows `text` literally, provided that it does not start a line."""
    return re.sub(r"[\\`*_\[\]<>{}$&#|~]", r"\\\g<0>", text)


def insert_course_heading(text: str, course: CourseConfig) -> str:
    """Replace the title of the front page by the course's, and say which chapters are skipped."""
    paragraphs = [f"# {escape_markdown(course.title)}"]
    if course.byline:
        paragraphs.append(f"*{escape_markdown(course.byline)}*")
    if course.skip:
        *others, last = map(str, course.skip)
        chapters = f"Chapters {', '.join(others)} and {last}" if others else f"Chapter {last}"
        paragraphs.append(
            f"This course omits {chapters} of the full book. The other chapters keep their "
            "numbers. A reference to an omitted part says *of the full book*. You can accept "
            "such a result without its derivation, and leave out an exercise that needs it."
        )
    return re.sub(r"^# .*", lambda _: "\n\n".join(paragraphs), text, count=1, flags=re.MULTILINE)


def remove_skipped_rows(text: str, is_skipped: Callable[[str], bool]) -> str:
    """Remove the table rows about skipped labels, and each table that has no row left."""
    shortened = TOPIC_ROW.sub(lambda row: "" if is_skipped(row[1]) else row[0], text)
    return EMPTY_TABLE.sub("", shortened) if shortened != text else text


def remove_skipped_terms(text: str, is_skipped: Callable[[str], bool], course_text: str) -> str:
    """Remove each glossary entry that only skipped labels explain, unless the course uses it."""
    course_text = " ".join([*course_text.split(), *re.findall(r"\{term\}`[^`]+`", text)]).lower()

    def filter_entry(entry: re.Match[str]) -> str:
        labels = re.findall(r"\{ref\}`(?:[^`<]*<)?([^`<>]+)>?`", entry["body"])
        is_used = any(term.lower() in course_text for term in entry["terms"].splitlines())
        return "" if labels and all(map(is_skipped, labels)) and not is_used else entry[0]

    introduction, opening, entries = text.partition("{glossary}\n")
    return introduction + opening + GLOSSARY_ENTRY.sub(filter_entry, entries)
