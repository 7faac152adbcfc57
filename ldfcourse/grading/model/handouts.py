"""Convert assignments to the notebooks that students receive."""

import re
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

from ldfcourse.grading.check_namespace import SETUP_COMMENT
from ldfcourse.grading.model.assignment import Assignment, read_assignment
from ldfcourse.grading.model.key import read_keys
from ldfcourse.grading.model.stamps import Stamp

#: Ends each check cell, and so identifies the scoring rule even if an editor drops the metadata.
PARTIAL_CREDIT_COMMENT = "# The grader's hidden checks may carry some of these points."
_SCORE_CELL_HEADER = """\
# Your score on the visible checks, as of the last time that you ran each check cell.
from ldfcourse.grading.checks import print_score
"""
#: The generated text of a score cell, which is no part of the written answer above it.
SCORE_CELL_PATTERN = re.compile(
    "|".join([*map(re.escape, _SCORE_CELL_HEADER.splitlines()), r"print_score\([^()]*\)"])
)


def read_handout(source: Path, key_directory: Path | None = None) -> NotebookNode:
    """Return the notebook of the assignment in ``source``: blank, or solved from its key."""
    solutions = {}
    if key_directory:
        solutions = read_keys(key_directory, source.stem)[source.stem].solutions
    return make_handout(read_assignment(source), solutions)


def make_handout(
    assignment: Assignment, answers: Mapping[str, str], stamp: Stamp | None = None
) -> NotebookNode:
    """Return the assignment's notebook with ``answers`` filled in. The result is deterministic.

    The ``stamp`` of a variant goes into the metadata and into the setup cells.
    """
    header = SETUP_COMMENT + (f"\n# This notebook is yours alone: {stamp}" if stamp else "")
    cells = deepcopy(assignment.cells)
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"
        if "setup" in cell.metadata.get("tags", ()):
            cell.source = f"{header}\n{cell.source}"
    for question in assignment.questions:
        if question.name in answers:
            cells[question.answer_cell].source = answers[question.name]
        if question.check_cell is not None:
            cells[question.check_cell].metadata.update(
                jupyter={"source_hidden": True}, editable=False, deletable=False
            )
            if assignment.has_partial_credit:
                cells[question.check_cell].source += f"\n\n{PARTIAL_CREDIT_COMMENT}"
    if assignment.code_questions:
        cells.append(_create_score_cell(assignment))
    # The embedded source lets `ldfcourse check` score an assignment that is not in the package.
    metadata = {
        "format": assignment.format,
        "assignment": assignment.name,
        "source": assignment.fill_text(),
        **({"variant": str(stamp)} if stamp else {}),
    }
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return new_notebook(cells=cells, metadata={"kernelspec": kernel, "ldfcourse": metadata})


def _create_score_cell(assignment: Assignment) -> NotebookNode:
    entries = "".join(f"    {q.name!r}: {q.points:g},\n" for q in assignment.code_questions)
    metadata = {"jupyter": {"source_hidden": True}, "editable": False}
    source = f"{_SCORE_CELL_HEADER}\nprint_score({{\n{entries}}})"
    return new_code_cell(source, id="score", metadata=metadata)
