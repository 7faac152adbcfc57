"""Find a student's written answers among the cells of a notebook."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from ldfcourse.grading.model.assignment import Assignment, Question
from ldfcourse.grading.model.handouts import SCORE_CELL_PATTERN
from ldfcourse.grading.model.results import NO_ANSWER, compute_digest
from ldfcourse.grading.submissions.notebook import Cell, Notebook
from ldfcourse.grading.submissions.statements import Kind, parse_cells

# Lines that are never an answer: Colab's badge, and short fields such as "Name: ...".
_BOILERPLATE = re.compile(
    r"^.{0,500}colab-badge\.svg.{0,200}$"
    r"|^[ \t#*_>-]{0,12}(?:(?:full|student|my) )?"
    r"(?:names?|student|id|number|e-?mail|date|course|group|authors?|collaborators?)"
    r"[*_ ]{0,4}[:\uff1a].{0,80}$",
    re.IGNORECASE | re.MULTILINE,
)
_MYST_CELL_BOUNDARY = re.compile(
    r"\A---$.*?^---$|^```\{code-cell\}.*?^```$|^\+\+\+[^\n]*", re.MULTILINE | re.DOTALL
)
_MIN_PARAGRAPH_LENGTH = 20  # shorter text of the handout may occur in an answer by coincidence


@dataclass(frozen=True)
class WrittenWork:
    """The cells that answer each written question, and the student's text outside all of them."""

    answers: dict[str, list[Cell]]
    other: list[Cell]


def extract_written_work(notebook: Notebook, assignment: Assignment) -> WrittenWork:
    """Assign the text that the student added to the written question in whose section it is."""
    handout_texts = _collect_handout_texts(notebook, assignment)
    sections = _assign_sections(notebook.cells, assignment)
    answers: dict[str, list[Cell]] = {q.name: [] for q in assignment.written_questions}
    answer_names = {question.name for question in assignment.code_questions}
    # A handout names the course in a line under its title.
    title_pattern = re.compile(rf"\A# {re.escape(assignment.title)}\n+\*.*\*$", re.MULTILINE)
    other: list[Cell] = []
    for cell, section in zip(notebook.cells, sections, strict=True):
        if cell.type == "code" and (not section or "@check(" in cell.source):
            continue
        text = title_pattern.sub("", SCORE_CELL_PATTERN.sub("", cell.source)).strip()
        if text in handout_texts:
            continue
        for given in handout_texts:
            if len(given) >= _MIN_PARAGRAPH_LENGTH:
                text = text.replace(given, "")
        for question in assignment.written_questions:
            text = text.removeprefix(assignment.cells[question.answer_cell].source.strip())
        if not (text := _BOILERPLATE.sub("", text).strip()):
            continue
        if cell.type != "code" or not any(s.binds & answer_names for s in parse_cells([text])):
            (answers[section] if section else other).append(replace(cell, source=text))
    for name, cells in answers.items():
        if not any(map(_contains_prose, cells)):  # code alone is not an answer
            other += cells
            answers[name] = []
    return WrittenWork(answers, other)


def compute_prose_digest(cells: list[Cell]) -> str:
    """Return a hash of a written answer that ignores white space and outputs."""
    words = [word for cell in cells for word in cell.source.split()]
    images = [cell.attachments for cell in cells if cell.attachments]
    return compute_digest(words, images) if cells else NO_ANSWER


def _collect_handout_texts(notebook: Notebook, assignment: Assignment) -> list[str]:
    """Return the handout's cells and paragraphs, longest first."""
    sources = [cell.source for cell in assignment.cells if cell.cell_type == "markdown"]
    texts = {cell.source.strip() for cell in assignment.cells}
    # This handout may have older wording, or a variant's numbers.
    embedded = str(notebook.metadata.get("source", ""))[: 2 * len(assignment.text)]
    sources += _MYST_CELL_BOUNDARY.split(embedded)
    for source in sources:
        texts.add(source.strip())
        texts.update(paragraph.strip() for paragraph in source.split("\n\n"))
    return sorted(texts, key=lambda text: (-len(text), text))


def _assign_sections(cells: list[Cell], assignment: Assignment) -> list[str]:
    """Return, for each cell, the written question that it belongs to, or an empty string.

    A section starts after the previous question's check cell, so that it includes text above the
    prompt, and ends at the next question's prompt.
    """
    questions = sorted(assignment.questions, key=lambda question: question.answer_cell)
    successors = dict(pairwise(questions))
    sections: list[str] = []
    current: Question | None = None
    for cell in cells:
        owner = next(_find_owners(cell, questions, assignment), None)
        # A check cell that was moved to the end does not reopen its section.
        if owner and (current is None or owner.answer_cell >= current.answer_cell):
            current = successors.get(owner, owner) if cell.type == "code" else owner
        sections.append(current.name if current and current.is_written else "")
    return sections


def _find_owners(
    cell: Cell, questions: list[Question], assignment: Assignment
) -> Iterator[Question]:
    """Yield the questions whose prompt, check or written cell ``cell`` is."""
    for question in reversed(questions):
        if cell.type == "code":
            if f'@check("{question.name}"' in cell.source:
                yield question
        elif cell.question == question.name:
            yield question
        else:
            prompt = assignment.cells[question.answer_cell - 1].source.strip()
            has_heading = (
                question.title != assignment.title and f"# {question.title}" in cell.source
            )
            if has_heading or (prompt and prompt in cell.source):
                yield question


def _contains_prose(cell: Cell) -> bool:
    """Return whether a cell has text: Markdown, or comments, strings or sentences as code."""
    return cell.type != "code" or all(
        statement.kind is Kind.INVALID or not (statement.binds or statement.reads - {"print"})
        for statement in parse_cells([cell.source])
    )
