"""Find the parts of an assignment or key that would be ignored or misread."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

from markdown_it import MarkdownIt

from ldfcourse.grading.check_namespace import find_check_call
from ldfcourse.grading.model.assignment import Assignment
from ldfcourse.grading.model.key import Key

_ROLES = ["setup", "answer", "check", "written"]
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)?---[ \t]*(\n|\Z)", re.DOTALL)


def lint_key(key: Key) -> Iterator[str]:
    """Yield each fault of form in the key and its assignment, with its file and line."""
    assignment = key.assignment
    yield from _lint_markdown(assignment.text, f"assignments/{assignment.name}.md")
    yield from _lint_cells(assignment)
    yield from _lint_questions(assignment)
    yield from _lint_placeholders(key)
    if key.path:
        yield from _lint_markdown(key.path.read_text(encoding="utf-8-sig"), str(key.path))
    for location, source in key.hidden.items():
        yield from _lint_hidden_block(source, location, assignment.has_partial_credit)
    written = {question.name for question in assignment.written_questions}
    for wrong in key.wrong:
        if wrong.question in written:
            yield f"{wrong.location}: {wrong.question} is written, so no check tests a wrong answer"


def _lint_markdown(text: str, file_name: str) -> Iterator[str]:
    front_matter = _FRONT_MATTER.match(text)
    if text.startswith("---") and (not front_matter or "\n```" in front_matter[0]):
        yield f"{file_name}, line 1: the front matter is not closed by a line of three hyphens"
    lines, solution_counts = text.splitlines(), Counter[str]()
    for token in MarkdownIt().parse(text):
        if token.type == "fence" and token.map:
            location = f"{file_name}, line {token.map[0] + 1}"
            has_inner_fence = re.search(rf"(?m)^{token.markup}[{{\w]", token.content)
            if has_inner_fence or not lines[token.map[1] - 1].lstrip("> ").startswith(token.markup):
                yield f"{location}: the block is not closed by {token.markup}"
            if solved := re.fullmatch(r"\w+ +solution (\w+)", token.info.strip()):
                solution_counts[solved[1]] += 1
                if solution_counts[solved[1]] > 1:
                    yield f"{location}: this is a second solution to {solved[1]}"


def _lint_cells(assignment: Assignment) -> Iterator[str]:
    answer_cells = {question.answer_cell for question in assignment.questions}
    for index, cell in enumerate(assignment.cells):
        location, tags = assignment.locate_cell(index), cell.metadata.get("tags", ())
        roles = [tag for tag in tags if tag in _ROLES]
        for tag in set(tags) - set(roles):
            if similar := get_close_matches(tag.lower(), _ROLES):
                yield f"{location}: the tag {tag!r} has no effect. Did you mean {similar[0]!r}?"
        if len(roles) > 1:
            yield f"{location}: a cell takes only one of the tags {', '.join(roles)}"
        elif roles and (roles == ["written"]) != (cell.cell_type == "markdown"):
            yield f"{location}: the tag {roles[0]!r} does not apply to a {cell.cell_type} cell"
        elif roles == ["answer"] and index not in answer_cells:
            yield f"{location}: no check cell follows this answer cell, so it earns nothing"
        elif roles == ["written"] and re.search(r"(?m)^#{1,6} ", cell.source):
            yield (
                f"{location}: the written answer's cell includes the next heading, which students "
                "would overwrite. End the cell with a line of +++"
            )
        elif not roles and cell.cell_type == "code" and "@check(" in cell.source:
            yield f"{location}: this check lacks the tag 'check', so it earns nothing"
        if roles == ["written"] and (unknown := set(cell.metadata) - {"tags", "name", "points"}):
            yield f"{location}: a written cell takes name and points, not {min(unknown)!r}"


def _lint_questions(assignment: Assignment) -> Iterator[str]:
    title_counts = Counter(question.title for question in assignment.questions)
    for question in assignment.questions:
        stated = re.search(r"([\d.]+) points?\)$", question.title)
        if stated and title_counts[question.title] == 1 and stated[1] != f"{question.points:g}":
            location = assignment.locate_cell(question.check_cell or question.answer_cell)
            yield (
                f"{location}: {question.name} is worth {question.points:g}, "
                f"but its heading says {stated[1]}"
            )


def _lint_placeholders(key: Key) -> Iterator[str]:
    """Stubs, headings and rubrics are recognised or stored once for the whole class."""
    assignment = key.assignment
    answer_cells = {question.answer_cell for question in assignment.questions}
    for index, template in assignment.templates.items():
        is_text = assignment.cells[index].cell_type == "markdown"
        if index in answer_cells or (is_text and re.search(r"(?m)^#.*<<", template)):
            location = assignment.locate_cell(index)
            yield f"{location}: a heading or an answer cell cannot hold a <<placeholder>>"
    for name, guide in key.guides.items() if assignment.values else ():
        if any("<<" in text for text in [guide.instructions, *guide.criteria]):
            yield f"{key.path}: the prose before the solution to {name} cannot hold a placeholder"


def _lint_hidden_block(source: str, location: str, has_partial_credit: bool) -> Iterator[str]:
    allowed = {"title", "points"} if has_partial_credit else set()
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        return  # loading the checks reports it
    for statement in statements:
        call = find_check_call(statement)
        if call and (options := [k.arg for k in call.keywords if k.arg not in allowed]):
            remedy = ", or use format 2" if options[0] in ("title", "points") else ""
            yield (
                f"{location}: a hidden check takes no {options[0]}=. "
                f"Set it on the visible check{remedy}"
            )
        elif isinstance(statement, ast.FunctionDef) and statement.name == "_" and not call:
            yield f'{location}: a function named _ lacks its decorator @check("name")'
