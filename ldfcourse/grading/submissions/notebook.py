"""Read a student's notebook, and identify its assignment. Its metadata is untrusted."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ldfcourse.grading import GradingError
from ldfcourse.grading.model.assignment import Assignment
from ldfcourse.grading.submissions.statements import Kind, Statement, parse_cells

MAX_CODE_CHARACTERS = 500_000
_SCRIPT_CELL_SEPARATOR = re.compile(r"^# ?(?:%%|In ?\[).*$", re.MULTILINE)
_CODE_FENCE = re.compile(r"^```\w*\n(.*?)^```", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Cell:
    """A cell. Outputs and attachments are for display only, and never affect a score."""

    type: str
    source: str
    #: Each output and attachment is a MIME bundle, such as ``{"image/png": base64}``.
    outputs: list[dict[str, str]] = field(default_factory=list)
    attachments: dict[str, dict[str, str]] = field(default_factory=dict)
    #: The written question whose answer cell this was in the handout.
    question: str = ""


@dataclass(frozen=True)
class Notebook:
    """The cells, and the ``ldfcourse`` metadata of the handout if an editor has preserved it."""

    cells: list[Cell]
    metadata: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def statements(self) -> list[Statement]:
        """The statements of the code cells."""
        return parse_cells(cell.source for cell in self.cells if cell.type == "code")


def read_notebook(content: bytes, file_name: str = "") -> Notebook:
    """Read an ``.ipynb`` file, leniently since editors differ, or a ``.py`` script."""
    if file_name.lower().endswith(".py"):
        text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        notebook = Notebook([Cell("code", part) for part in _SCRIPT_CELL_SEPARATOR.split(text)])
    else:
        try:
            data = json.loads(content)
            metadata = dict((data.get("metadata") or {}).get("ldfcourse", {}))
            notebook = Notebook(list(map(_read_cell, data["cells"])), metadata)
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
            cause = "a PDF" if content.startswith(b"%PDF") else "corrupt" if content else "empty"
            message = f"the file is {cause}; ask for the .ipynb that Jupyter saved"
            raise GradingError(message) from None
    if (
        sum(len(cell.source) for cell in notebook.cells if cell.type == "code")
        > MAX_CODE_CHARACTERS
    ):
        raise GradingError(f"the notebook has over {MAX_CODE_CHARACTERS:,} characters of code")
    return notebook


def identify_assignment(notebook: Notebook, candidates: Iterable[Assignment]) -> Assignment | None:
    """Identify the assignment by the answers that the notebook names, then by its metadata.

    An assignment that has only written questions is identified by their headings.
    """
    names = {
        name
        for statement in notebook.statements
        for name in (statement.reads if statement.kind is Kind.CHECK else statement.binds)
    }
    matches = []
    for assignment in candidates:
        is_found = [question.name in names for question in assignment.code_questions] or [
            any(f"# {question.title}" in cell.source for cell in notebook.cells)
            for question in assignment.written_questions
        ]
        fraction = sum(is_found) / len(is_found)
        is_named = assignment.name == notebook.metadata.get("assignment")
        # A notebook that was copied from another assignment still has that one's metadata.
        if is_named or (fraction >= 0.25 and (fraction > 0.5 or not notebook.metadata)):
            matches.append(((fraction, is_named), assignment))
    matches.sort(key=lambda match: match[0], reverse=True)
    if not matches or (matches[1:] and matches[0][0] == matches[1][0]):
        return None
    return matches[0][1]


def extract_code(notebook: Notebook, assignment: Assignment) -> list[Statement]:
    """Return the statements to grade, including answers that were left in text cells."""
    stubs = {stub.source for stub in parse_cells(assignment.get_sources("answer"))}
    unanswered = {question.name for question in assignment.code_questions}
    unanswered -= {name for s in notebook.statements if s.source not in stubs for name in s.binds}
    handout_texts = {cell.source.strip() for cell in assignment.cells}
    sources = []
    for cell in notebook.cells:
        if cell.type == "code":
            sources.append(cell.source)
        elif unanswered and cell.source.strip() not in handout_texts:
            source = "\n".join(_CODE_FENCE.findall(cell.source)) or cell.source
            if any(s.binds & unanswered for s in parse_cells([source[:MAX_CODE_CHARACTERS]])):
                sources.append(source)
    is_unchanged = len(sources) == sum(cell.type == "code" for cell in notebook.cells)
    return notebook.statements if is_unchanged else parse_cells(sources)


def _read_cell(data: dict[str, Any]) -> Cell:
    if data["cell_type"] not in ("code", "markdown", "raw"):
        raise ValueError("a cell of unknown type might hold an answer")
    metadata = _as_dict(data.get("metadata"))
    tags = str(metadata.get("tags"))
    outputs = map(_as_dict, data["outputs"]) if isinstance(data.get("outputs"), list) else ()
    bundles = (_read_bundle(o.get("data") or {"text/plain": o.get("text")}) for o in outputs)
    attachments = _as_dict(data.get("attachments"))
    return Cell(
        type=data["cell_type"],
        source=_join_lines(data.get("source", "")),
        outputs=list(filter(None, bundles)),
        attachments={name: _read_bundle(bundle) for name, bundle in attachments.items()},
        question=str(metadata.get("name", "written")) if "written" in tags else "",
    )


def _read_bundle(data: object) -> dict[str, str]:
    return {
        mime_type: _join_lines(list(map(str, value)) if isinstance(value, list) else value)
        for mime_type, value in _as_dict(data).items()
        if isinstance(value, str | list)
    }


def _as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _join_lines(text: str | list[str]) -> str:
    # JSON can hold a lone surrogate, which neither UTF-8 nor SQLite can.
    return "".join(text).replace("\r\n", "\n").encode("utf-8", "replace").decode()
