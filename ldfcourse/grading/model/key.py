"""Read a key: Markdown whose fenced blocks hold solutions, hidden checks and wrong answers."""

import ast
import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from markdown_it import MarkdownIt

from ldfcourse.grading import GradingError, require_known_format
from ldfcourse.grading.model.assignment import Assignment, Values, find_assignments, read_assignment
from ldfcourse.grading.model.generation import substitute_values

_LABEL = re.compile(
    r"\w+ +(?:hidden|solution (?P<solved>\w+)|variant (?P<varied>\w+(?: \w+)*)"
    r"|wrong (?P<wrong>\w+)(?: earns (?P<points>\d+(?:\.\d+)?))?: *(?P<hint>.+))"
)


@dataclass(frozen=True)
class WrongAnswer:
    """A plausible mistake, text that its hint must contain, and its points if they are stated."""

    question: str
    source: str
    hint: str
    location: str
    points: float | None = None


@dataclass(frozen=True)
class VariantBlock:
    """The code that draws the values which ``questions`` share. The first of them names it."""

    questions: list[str]
    source: str
    location: str


@dataclass(frozen=True)
class MarkingGuide:
    """The prose before a solution in the key: its paragraphs, and the items of its list."""

    instructions: str
    criteria: list[str]


@dataclass
class Key:
    """An assignment with its secrets. ``Key(assignment)`` has only the visible checks."""

    assignment: Assignment
    path: Path | None = None
    solutions: dict[str, str] = field(default_factory=dict)
    guides: dict[str, MarkingGuide] = field(default_factory=dict)
    #: The source of each block of hidden checks, by location.
    hidden: dict[str, str] = field(default_factory=dict)
    wrong: list[WrongAnswer] = field(default_factory=list)
    variant_blocks: dict[str, VariantBlock] = field(default_factory=dict)
    #: Derived from the lecturer's secret, if there is one, for the inputs of hidden checks.
    hidden_seed: int | None = None
    #: The key with its placeholders, if the assignment has values.
    template: "Key | None" = None

    @property
    def varying_questions(self) -> list[str]:
        """The names of the questions that differ from one variant to another."""
        names = [name for block in self.variant_blocks.values() for name in block.questions]
        return names or list(self.assignment.values)

    @property
    def draws_hidden_inputs(self) -> bool:
        """Whether ``hidden_seed`` affects any check."""
        return any("create_rng" in source for source in self.hidden.values())

    def apply_values(self, values: Values) -> "Key":
        """Return the key to the variant in which ``values`` replace the current ones."""
        if not self.variant_blocks:
            return self
        template, assignment = self.template or self, self.assignment.apply_values(values)

        def fill(source: str, location: str, **others: str) -> str:
            return substitute_values(source, {**assignment.values, **others}, location)

        solutions = {
            name: fill(source, f"{self.path}, the solution to {name}")
            for name, source in template.solutions.items()
        }
        return replace(
            self,
            assignment=assignment,
            solutions=solutions,
            hidden={location: fill(text, location) for location, text in template.hidden.items()},
            wrong=[
                replace(w, source=fill(w.source, w.location, solution=solutions[w.question]))
                for w in template.wrong
            ],
            template=template,
        )

    def locate_solution_sources(self, name: str, source: str | None = None) -> dict[str, str]:
        """Return the solution to ``name``, after the earlier ones that it needs, by location.

        If ``source`` is given, it replaces the solution to ``name``.
        """
        sources = self.solutions | ({} if source is None else {name: source})
        names = [question.name for question in self.assignment.code_questions]
        required, used = [name], set(_list_names(sources[name])[1])
        for other in reversed(names[: names.index(name)]):
            bound, read = _list_names(sources[other])
            if bound & used or self.assignment.format == 1:
                required.insert(0, other)
                used |= read
        return {f"the solution to {other}": sources[other] for other in required}


def read_keys(key_directory: Path, *prefixes: str) -> dict[str, Key]:
    """Return the keys by name: all of them, or those whose names start with one of ``prefixes``."""
    paths = sorted(key_directory.glob("[0-9]*.md"))
    paths = [path for path in paths if path.stem.startswith(prefixes or "")]
    if not paths:
        expected = " or ".join(prefixes) or "any assignment"
        raise GradingError(
            f"{key_directory} holds no key to {expected}. Pass the instructor directory."
        )
    assignments = find_assignments(key_directory)
    if unmatched := [path for path in paths if path.stem not in assignments]:
        raise GradingError(
            f"{unmatched[0]} is the key to no assignment. "
            f"Put the assignment, under the same file name, in book/assignments."
        )
    return {path.stem: _read_key(path, read_assignment(assignments[path.stem])) for path in paths}


def _read_key(path: Path, assignment: Assignment) -> Key:
    text = path.read_text(encoding="utf-8-sig")
    version = re.match(r"---\s+format: *(\d+)", text)
    require_known_format(int(version[1]) if version else 1, path)
    key = Key(assignment, path)
    names = [question.name for question in assignment.questions]
    paragraphs: list[str] = []
    criteria: list[str] = []
    for token in MarkdownIt().parse(text):
        if token.type == "list_item_open" and token.level == 1:
            criteria.append("")
        elif token.type == "inline" and token.level > 1 and criteria:
            criteria[-1] = " ".join(f"{criteria[-1]} {token.content}".split())
        elif token.type == "inline":
            paragraphs.append(token.content)
        elif token.type == "fence" and token.map:
            location, source = f"{path}, line {token.map[0] + 1}", token.content.rstrip()
            label = _LABEL.fullmatch(token.info.strip())
            named = label and (label["solved"] or label["wrong"] or label["varied"])
            if not label or not set((named or "").split()) <= set(names):
                raise GradingError(
                    f"{location}: cannot use the block labelled {token.info!r}. After the "
                    "language, write 'hidden', 'solution NAME', 'variant NAME' or "
                    f"'wrong NAME: hint', with NAME in {', '.join(names)}."
                )
            if label["solved"]:
                key.solutions[label["solved"]] = source
                key.guides[label["solved"]] = MarkingGuide("\n\n".join(paragraphs), criteria)
            elif label["wrong"]:
                points = float(label["points"]) if label["points"] else None
                key.wrong.append(
                    WrongAnswer(label["wrong"], source, label["hint"], location, points)
                )
            elif label["varied"]:
                block = VariantBlock(label["varied"].split(), source, location)
                key.variant_blocks[block.questions[0]] = block
            else:
                key.hidden[location] = source
        if token.type in ("fence", "heading_close"):
            paragraphs, criteria = [], []
    if unsolved := [name for name in names if name not in key.solutions]:
        raise GradingError(f"{path}: add a block labelled 'python solution {unsolved[0]}'.")
    # A key from before the assignment had variants still fits the public one.
    is_public_only = not key.variant_blocks and (not version or int(version[1]) == 1)
    if not is_public_only and (
        unmatched := sorted(key.variant_blocks.keys() ^ set(assignment.values))
    ):
        raise GradingError(
            f"{path}: {unmatched[0]} needs both a block labelled 'python variant {unmatched[0]}' "
            "and an entry under `values` in the assignment's front matter."
        )
    return key.apply_values({})


@lru_cache(maxsize=256)
def _list_names(source: str) -> tuple[frozenset[str], frozenset[str]]:
    """Return the global names that ``source`` may bind or change, and all names that it reads."""
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return frozenset(), frozenset()  # executing it reports the error
    bound = set()
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            bound.add(statement.name)
            continue
        for node in ast.walk(statement):
            match node:
                case (
                    ast.Name(name, ast.Store())
                    | ast.FunctionDef(name)
                    | ast.Subscript(ast.Name(name), ctx=ast.Store())
                ):
                    bound.add(name)
                case ast.alias(path, alias):
                    bound.add(alias or path.partition(".")[0])
    read = frozenset(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    return frozenset(bound), read
