"""Render each student's feedback, and the class page for the lecturer."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from ldfcourse.grading.files import format_number
from ldfcourse.grading.gradebook.database import Gradebook
from ldfcourse.grading.gradebook.records import Row, Status
from ldfcourse.grading.model.assignment import Assignment, Question
from ldfcourse.grading.model.results import NO_ANSWER
from ldfcourse.grading.model.students import Lms, make_file_stems
from ldfcourse.grading.reports.answers import AnswerViewer
from ldfcourse.grading.reports.rendering import render_markdown
from ldfcourse.grading.similarity.evidence import CRITERIA, SimilarPair, find_similar_pairs

_MAX_LISTED_CHANGES = 1000


def format_title(title: str) -> str:
    """Return a heading without its points, which have their own column, or its dollar signs."""
    return re.sub(r" \([^()]*points?\)$|\$", "", title)


TEMPLATES = Environment(
    loader=PackageLoader("ldfcourse.grading.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters["score"] = lambda score: format_number(score) or "–"
TEMPLATES.filters["title"] = format_title
TEMPLATES.filters["markdown"] = render_markdown
TEMPLATES.globals.update(Status=Status, NO_ANSWER=NO_ANSWER, MAX_DISPLAYED_PAIRS=100)


@dataclass(frozen=True)
class _Statistics:
    """How the class did on one auto-graded question."""

    question: Question
    passed_count: int
    graded_count: int
    mistakes: list[tuple[str, int]]


def render_feedback_page(rows: list[Row]) -> bytes:
    """Return the page with one student's ``rows``."""
    page = TEMPLATES.get_template("feedback.html").render(student=rows[0].student, rows=rows)
    return page.encode("utf-8", "replace")


def render_feedback_notebook(row: Row) -> bytes:
    """Return the feedback as a notebook, for an LMS that names it like the student's own file."""
    source = TEMPLATES.get_template("feedback_section.html").render(row=row)
    source = re.sub(r"<(t[dh])\b", r'<\1 style="text-align: left"', source)  # Jupyter's is right
    # As an output the HTML is not parsed as Markdown, so a student's text stays text.
    output = {"output_type": "display_data", "metadata": {}, "data": {"text/html": source}}
    content = {"source": "# Feedback", "outputs": [output], "execution_count": None}
    cell: dict[str, object] = {"cell_type": "code", "id": "feedback", "metadata": {}, **content}
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [cell]}
    return json.dumps(notebook, indent=1).encode()


def render_pages(gradebook: Gradebook, rows: list[Row]) -> dict[str, bytes]:
    """Return the feedback pages and the class page, by path in the output directory."""
    by_student, by_assignment = defaultdict(list), defaultdict(list)
    for row in rows:
        by_student[row.student].append(row)
        if row.record and (row.submission or row.total is not None):
            by_assignment[row.assignment_name].append(row)
    links = make_page_names(by_student)
    pages = {f"feedback/{links[s]}": render_feedback_page(own) for s, own in by_student.items()}

    sections = [
        (
            record.assignment,
            own,
            [_compute_statistics(q, own) for q in record.assignment.code_questions],
            _compare_submissions(gradebook, record.assignment, own),
        )
        for name, record in gradebook.read_assignments().items()
        if (own := by_assignment[name])
    ]
    query = "SELECT * FROM changes ORDER BY rowid DESC LIMIT ?"
    class_page = TEMPLATES.get_template("class.html").render(
        sections=sections,
        flagged=[row for row in rows if row.status[0] is not Status.OK],
        links=links,
        open_viewer=lambda row: AnswerViewer(gradebook, row),
        changes=gradebook.execute(query, _MAX_LISTED_CHANGES).fetchall(),
        ignored_count=gradebook.execute("SELECT count(*) FROM ignored_files").fetchone()[0],
    )
    return pages | {"class.html": class_page.encode("utf-8", "replace")}


def make_page_names(students: Iterable[str]) -> dict[str, str]:
    """Return the file name of each student's feedback page."""
    return {student: f"{stem}.html" for student, stem in make_file_stems(students).items()}


def _compare_submissions(
    gradebook: Gradebook, assignment: Assignment, rows: list[Row]
) -> list[tuple[str, list[Row], list[SimilarPair]]]:
    """Return, for code and for prose, the rows that were compared and their similar pairs."""
    # Gradescope gives each member of a group a row with the same upload.
    uploads = {
        (row.submission.digest, row.submitted_at)
        if row.submitter.lms == Lms.GRADESCOPE
        else row.id: row
        for row in rows
        if row.submission
    }
    compared = list(uploads.values())
    texts = [AnswerViewer(gradebook, row).list_own_texts() for row in compared]
    return [
        (kind, compared, find_similar_pairs(assignment, kind, [own[kind] for own in texts]))
        for kind in CRITERIA
    ]


def _compute_statistics(question: Question, rows: list[Row]) -> _Statistics:
    grades = [row.grades[question.name] for row in rows]
    results = [grade.result for grade in grades if grade.result and grade.auto_score is not None]
    # The same error counts as one mistake, whichever cell it was in.
    hints = Counter(re.sub(r"^Code cell \d+", "A cell", r.hint) for r in results if not r.passed)
    return _Statistics(question, len(results) - hints.total(), len(results), hints.most_common(3))
