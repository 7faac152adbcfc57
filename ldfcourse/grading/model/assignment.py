"""Read an assignment: a MyST notebook whose cells are tagged setup, answer, check or written."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from jupytext.myst import MystMetadataParsingError, myst_to_notebook
from nbformat import NotebookNode

from ldfcourse._sources import find_assignment_directory
from ldfcourse.grading import GradingError, require_known_format
from ldfcourse.grading.check_namespace import find_check_call
from ldfcourse.grading.model.generation import substitute_values

#: What the placeholders stand for, by the name of a varying question and then of a value.
Values = Mapping[str, Mapping[str, Any]]
_RESERVED_NAMES = {"student", "assignment", "total", "status"}  # other columns of marks.csv


@dataclass(frozen=True)
class Question:
    """One question. ``answer_cell`` and ``check_cell`` index the assignment's cells."""

    name: str
    title: str
    points: float
    answer_cell: int
    check_cell: int | None = None
    from_scratch: bool = False

    @property
    def is_written(self) -> bool:
        """Whether a person marks the answer."""
        return self.check_cell is None


@dataclass(frozen=True)
class Assignment:
    """Everything that a student is given. ``data_files`` are relative to ``directory``.

    ``text`` is the source with its placeholders, and ``cells`` have ``values`` in their place.
    """

    name: str
    text: str
    title: str
    cells: list[NotebookNode]
    cell_lines: list[int]
    code_questions: list[Question]
    written_questions: list[Question]
    data_files: list[str]
    directory: Path
    format: int = 1
    values: Values = field(default_factory=dict)
    #: The source of each cell that has a placeholder, by index.
    templates: Mapping[int, str] = field(default_factory=dict)

    @property
    def has_partial_credit(self) -> bool:
        """Whether checks carry points, and answers are also tried with reference helpers."""
        return self.format >= 2

    @property
    def questions(self) -> list[Question]:
        """All questions, in the order of their columns in marks.csv."""
        return self.code_questions + self.written_questions

    @property
    def code_points(self) -> float:
        """The maximum score of the auto-graded questions."""
        return sum(question.points for question in self.code_questions)

    @property
    def points(self) -> float:
        """The maximum score of all questions."""
        return sum(question.points for question in self.questions)

    def fill_text(self) -> str:
        """Return the source with ``values`` in place of its placeholders."""
        return substitute_values(self.text, self.values, self.name) if self.values else self.text

    def apply_values(self, values: Values) -> "Assignment":
        """Return the variant in which ``values`` replace the current ones of their questions."""
        merged, cells = {**self.values, **values}, list(self.cells)
        for index, template in self.templates.items():
            source = substitute_values(template, merged, self.locate_cell(index))
            cells[index] = NotebookNode(cells[index], source=source)
        return replace(self, cells=cells, values=merged)

    def get_sources(self, tag: str) -> list[str]:
        """Return the text of each cell that has ``tag``."""
        return list(self.locate_sources(tag).values())

    def locate_sources(self, tag: str, end: int | None = None) -> dict[str, str]:
        """Return the text of each cell before ``end`` that has ``tag``, by its location."""
        return {
            self.locate_cell(index): cell.source
            for index, cell in enumerate(self.cells[:end])
            if tag in cell.metadata.get("tags", ())
        }

    def locate_cell(self, index: int) -> str:
        """Return the file and line at which a cell starts, for a message."""
        return _format_location(self.name, self.cell_lines[index])

    def read_data_files(self) -> dict[str, bytes]:
        """Return the content of each declared data file, by relative path."""
        for name in self.data_files:
            if not (self.directory / name).is_file():
                raise GradingError(f"{self.name} declares {name}, not found in {self.directory}.")
        return {name: (self.directory / name).read_bytes() for name in self.data_files}


def parse_assignment(
    name: str, text: str, directory: Path = Path(), *, is_filled: bool = False
) -> Assignment:
    """Find the questions in an assignment's MyST source, without executing any of it.

    The source in a handout ``is_filled``: values have already replaced its placeholders.
    """
    try:
        notebook = myst_to_notebook(text, add_source_map=True)
    except MystMetadataParsingError as error:
        raise GradingError(f"{name} cannot be read. {error}") from error
    settings = notebook.metadata.get("ldfcourse") or {}
    require_known_format(settings.get("format", 1), name)
    cell_lines = notebook.metadata["source_map"]
    values = {} if is_filled else _validate_values(settings, name)
    templates = {i: c.source for i, c in enumerate(notebook.cells) if values and "<<" in c.source}
    for index, template in templates.items():
        location = _format_location(name, cell_lines[index])
        notebook.cells[index].source = substitute_values(template, values, location)

    questions: list[Question] = []
    headings, answer_cell = [], None
    for index, cell in enumerate(notebook.cells):
        tags, location = cell.metadata.get("tags", ()), _format_location(name, cell_lines[index])
        if cell.cell_type == "markdown":
            headings += [line.lstrip("# ") for line in cell.source.splitlines() if line[:1] == "#"]
        title = headings[-1] if headings else name
        if "answer" in tags:
            answer_cell = index
            continue
        if "written" in tags:
            label, points = cell.metadata.get("name", "written"), cell.metadata.get("points", 1)
            question = Question(label, title, points, index)
        elif "check" in tags:
            question = _parse_check_cell(cell.source, title, answer_cell, index, location)
            answer_cell = None
        else:
            continue
        if not isinstance(question.points, int | float) or question.points <= 0:
            raise GradingError(f"{location}: give {question.name} a positive number of points.")
        if question.name in _RESERVED_NAMES | {earlier.name for earlier in questions}:
            raise GradingError(f"{location}: rename {question.name!r}; a column has that name.")
        questions.append(question)

    if not questions:
        raise GradingError(
            f"{name} has no question. Tag one cell answer and the next check, or one cell written."
        )
    return Assignment(
        name=name,
        text=text,
        title=(headings or [name])[0],
        cells=notebook.cells,
        cell_lines=cell_lines,
        code_questions=[question for question in questions if not question.is_written],
        written_questions=[question for question in questions if question.is_written],
        data_files=_validate_data_files(settings.get("files", []), name),
        directory=directory.resolve(),
        format=settings.get("format", 1),
        values=values,
        templates=templates,
    )


def find_assignments(key_directory: Path | None = None) -> dict[str, Path]:
    """Return the assignments' paths by name. A ``book`` beside ``key_directory`` has priority."""
    directories = [find_assignment_directory()]
    if key_directory is not None:
        directories.append(key_directory.resolve().parent / "book/assignments")
    paths = {path.stem: path for directory in directories for path in directory.glob("[0-9]*.md")}
    return dict(sorted(paths.items()))


def read_assignment(path: Path) -> Assignment:
    """Read the assignment in ``path``, whose stem is its name."""
    return parse_assignment(path.stem, path.read_text(encoding="utf-8-sig"), path.parent)


def _format_location(name: str, line: int) -> str:
    return f"assignments/{name}.md, line {line}"


def _parse_check_cell(
    source: str, title: str, answer_cell: int | None, index: int, location: str
) -> Question:
    try:
        (call,) = filter(None, map(find_check_call, ast.parse(source).body))
        (name,) = map(ast.literal_eval, call.args)
        options = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
        if answer_cell is None:
            raise ValueError("no answer cell comes before it")
        return Question(name, title, options.pop("points", 1), answer_cell, index, **options)
    except (SyntaxError, TypeError, ValueError) as error:
        raise GradingError(
            f"{location}: a check cell follows a cell tagged answer and holds one function "
            f'decorated like @check("name", points=2) ({error}).'
        ) from error


def _validate_values(settings: Mapping[str, Any], name: str) -> Values:
    values = settings.get("values", {})
    if not (isinstance(values, dict) and all(isinstance(own, dict) for own in values.values())):
        raise GradingError(
            f"{name}: `values` in the front matter must name the values of each varying question, "
            f"as in {{line: {{slope: 2}}}}, not {values!r}."
        )
    if values and settings.get("format", 1) < 2:
        raise GradingError(f"{name}: `values` in the front matter needs `format: 2`.")
    return {question: dict(own) for question, own in values.items()}


def _validate_data_files(files: object, name: str) -> list[str]:
    if isinstance(files, list) and all(isinstance(file, str) for file in files):
        paths = [PurePosixPath(file) for file in files]
        if not any(path.is_absolute() or ".." in path.parts for path in paths):
            return list(map(str, paths))
    raise GradingError(
        f"{name}: `files` in the front matter must list paths inside the assignment's directory, "
        f"such as [heights.csv], not {files!r}."
    )
