"""Read an exam file and the question files that it lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from textwrap import dedent

import yaml
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from ldfcourse.grading import GradingError

MAX_SPACE_CM = 20

_parser = MarkdownIt().use(front_matter_plugin).use(dollarmath_plugin)
_PART_HEADING = re.compile(r"## +Part(?: +\((\d+) *cm\))?", re.IGNORECASE)
_SCHEME_HEADING = re.compile(r"### +Mark scheme", re.IGNORECASE)
_STEP_START = re.compile(r" *[-*+] +\[(\d{1,2}(?:\.\d+)?)\] ")


@dataclass(frozen=True)
class Fragment:
    """Text from a file, with the number of its first line."""

    text: str
    path: Path
    line: int

    def locate(self, line_offset: int = 0) -> str:
        return f"{self.path}:{self.line + line_offset}"

    def create_error(self, message: str, line_offset: int = 0) -> GradingError:
        return GradingError(f"{self.locate(line_offset)}: {message}")


@dataclass(frozen=True)
class Step:
    """A step of a worked solution. A note for the marker has no points."""

    text: Fragment
    points: float


@dataclass(frozen=True)
class Part:
    prompt: Fragment
    steps: tuple[Step, ...]
    space_cm: float

    @property
    def points(self) -> float:
        return sum(step.points for step in self.steps)


@dataclass(frozen=True)
class Question:
    title: Fragment
    generator: Fragment | None
    code: tuple[Fragment, ...]
    introduction: Fragment
    parts: tuple[Part, ...]

    @property
    def points(self) -> float:
        return sum(part.points for part in self.parts)


@dataclass(frozen=True)
class Exam:
    """An exam. Each version takes one question from each of the ``pools``."""

    name: str
    title: str
    course: str
    date: str
    minutes: int
    instructions: Fragment
    pools: tuple[tuple[Question, ...], ...]


def read_exam(path: Path) -> Exam:
    """Read an exam file. An error message names the file and the line."""
    source = _read_file(path)
    settings = _parse_settings(
        source, ("title", "course", "date", "minutes", "instructions", "questions")
    )
    if missing := [name for name in ("title", "minutes", "questions") if name not in settings]:
        raise source.create_error(f"an exam file needs the setting {missing[0]!r}.")
    entries = settings.pop("questions")
    texts = {name: _read_scalar(source, node) for name, node in settings.items()}
    if not texts["title"].text.strip():
        raise texts["title"].create_error("'title' is empty.")
    if not re.fullmatch("[1-9][0-9]*", texts["minutes"].text):
        raise texts["minutes"].create_error("'minutes' must be a positive integer, such as 90.")
    if not isinstance(entries, yaml.SequenceNode) or not entries.value:
        raise source.create_error("'questions' must be a list of files.", entries.start_mark.line)
    empty, listed_paths = Fragment("", path, 1), set[Path]()
    return Exam(
        path.stem,
        texts["title"].text,
        texts.get("course", empty).text,
        texts.get("date", empty).text,
        int(texts["minutes"].text),
        texts.get("instructions", empty),
        tuple(_read_pool(source, entry, listed_paths) for entry in entries.value),
    )


def read_question(path: Path) -> Question:
    """Read a question file. An error message names the file and the line."""
    source = _read_file(path)
    lines = source.text.split("\n")
    blocks = SyntaxTreeNode(_parser.parse(source.text)).children
    generator = None
    if blocks and blocks[0].type == "front_matter":
        header = Fragment(blocks.pop(0).content, path, 2)
        if node := _parse_settings(header, ("generator",)).get("generator"):
            generator = _read_scalar(header, node)
    if not blocks or blocks[0].type != "heading" or blocks[0].tag != "h1":
        line_offset = _get_span(blocks[0])[0] if blocks else 0
        raise source.create_error("a question begins with '# Its title'.", line_offset)

    code = []
    for block in blocks:
        if block.type == "fence" and block.info.strip().startswith("{"):
            first, last = _get_span(block)
            if not block.info.strip().startswith("{code-cell}"):
                raise source.create_error("the only directive here is {code-cell}.", first)
            code.append(Fragment(block.content, path, first + 2))
            lines[first:last] = [""] * (last - first)

    starts = [_get_span(block)[0] for block in blocks if block.type == "heading"]
    (_, introduction), *sections = (
        (
            Fragment(lines[first].strip(), path, first + 1),
            Fragment("\n".join(lines[first + 1 : last]), path, first + 2),
        )
        for first, last in pairwise([*starts, len(lines)])
    )
    title = Fragment(blocks[0].children[0].content, path, starts[0] + 1)
    _reject_steps(introduction, "a step must follow '### Mark scheme'.")
    if not sections:
        raise title.create_error("the question has no '## Part'.")
    return Question(title, generator, tuple(code), introduction, tuple(_parse_parts(sections)))


def _read_file(path: Path) -> Fragment:
    try:
        return Fragment(path.read_text(encoding="utf-8-sig"), path, 1)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise GradingError(f"{path}:{line}: the file is not UTF-8. Save it as UTF-8.") from error


def _get_span(block: SyntaxTreeNode) -> tuple[int, int]:
    assert block.map is not None
    return block.map


def _parse_settings(source: Fragment, names: tuple[str, ...]) -> dict[str, yaml.Node]:
    """Return YAML nodes, which keep their line numbers and are not converted to other types."""
    try:
        root = yaml.compose(source.text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line_offset = error.problem_mark.line if error.problem_mark else 0
        raise source.create_error(f"invalid YAML: {error.problem}.", line_offset) from error
    except yaml.YAMLError as error:
        raise source.create_error(f"invalid YAML: {error}") from error
    if not isinstance(root, yaml.MappingNode):
        raise source.create_error(f"expected YAML settings, such as '{names[0]}: ...'.")
    settings = {}
    for key, value in root.value:
        if key.value not in names or key.value in settings:
            raise source.create_error(
                f"the setting {key.value!r} is unknown or repeated. "
                f"The settings are {', '.join(names)}.",
                key.start_mark.line,
            )
        settings[key.value] = value
    return settings


def _read_scalar(source: Fragment, node: yaml.Node) -> Fragment:
    if not isinstance(node, yaml.ScalarNode):
        raise source.create_error("expected text. Put the value in quotes.", node.start_mark.line)
    is_block = node.style in ("|", ">")
    return Fragment(node.value, source.path, source.line + node.start_mark.line + is_block)


def _read_pool(source: Fragment, entry: yaml.Node, listed_paths: set[Path]) -> tuple[Question, ...]:
    questions = []
    for node in entry.value if isinstance(entry, yaml.SequenceNode) else [entry]:
        name = _read_scalar(source, node)
        path = source.path.parent / name.text
        if not path.is_file():
            raise name.create_error(f"the question file {path} does not exist.")
        if path.resolve() in listed_paths:
            raise name.create_error(f"{name.text} is listed twice.")
        listed_paths.add(path.resolve())
        questions.append(read_question(path))
    if len({question.points for question in questions}) != 1:
        raise source.create_error(
            "a pool needs questions with equal points, "
            f"got {[question.points for question in questions]}.",
            entry.start_mark.line,
        )
    return tuple(questions)


def _parse_parts(sections: list[tuple[Fragment, Fragment]]) -> Iterator[Part]:
    # Any other heading is an error, since a mistyped one would print a solution on the paper.
    remaining = iter(sections)
    for heading, prompt in remaining:
        match = _PART_HEADING.fullmatch(heading.text)
        if not match:
            raise heading.create_error(
                f"expected '## Part' or '## Part (8 cm)', got {heading.text!r}."
            )
        scheme_heading, scheme = next(remaining, (heading, prompt))
        if not _SCHEME_HEADING.fullmatch(scheme_heading.text):
            raise scheme_heading.create_error("expected '### Mark scheme' after each part.")
        _reject_steps(prompt, "a step must follow '### Mark scheme'.")
        steps = tuple(_parse_steps(scheme))
        points = sum(step.points for step in steps)
        if not points:
            raise scheme_heading.create_error("the mark scheme has no step such as '- [1] Text'.")
        space_cm = int(match[1]) if match[1] else min(2 + points, MAX_SPACE_CM)
        if space_cm > MAX_SPACE_CM:
            raise heading.create_error(f"an answer's space is at most {MAX_SPACE_CM} cm.")
        yield Part(prompt, steps, space_cm)


def _parse_steps(scheme: Fragment) -> Iterator[Step]:
    lines = scheme.text.split("\n")
    for block in SyntaxTreeNode(_parser.parse(scheme.text)).children:
        is_list = block.type in ("bullet_list", "ordered_list")
        for item in block.children if is_list else [block]:
            first, last = _get_span(item)
            text, points = "\n".join(lines[first:last]), 0.0
            if match := _STEP_START.match(text):
                text = text[match.end() :] + "\n"
                first_line, _, continuation = text.partition("\n")
                text, points = f"{first_line}\n{dedent(continuation)}", float(match[1])
            elif is_list:
                raise scheme.create_error("a step begins with its points: '- [1] Text'.", first)
            fragment = Fragment(text, scheme.path, scheme.line + first)
            _reject_steps(fragment, "write each step as '- [1] Text', without indentation.")
            yield Step(fragment, points)


def _reject_steps(fragment: Fragment, message: str) -> None:
    if step := re.search(r"^ *[-*+] *\[[\d.,]+\] ", fragment.text, re.MULTILINE):
        raise fragment.create_error(message, fragment.text.count("\n", 0, step.start()))
