"""What the marking page shows and stores, as JSON-serialisable data."""

import math
import re
import time
import uuid
from collections import Counter
from pathlib import PurePosixPath
from typing import Any

from ldfcourse.grading import GradingError
from ldfcourse.grading.gradebook.database import Gradebook
from ldfcourse.grading.gradebook.records import CONFIRMATION, AssignmentRecord, Row, RubricItem
from ldfcourse.grading.model.assignment import Question, Values
from ldfcourse.grading.model.generation import substitute_values
from ldfcourse.grading.model.results import NO_ANSWER, compute_digest
from ldfcourse.grading.reports.answers import AnswerViewer
from ldfcourse.grading.reports.pages import format_title
from ldfcourse.grading.reports.rendering import render_cells, render_markdown
from ldfcourse.grading.submissions.notebook import Cell

Json = dict[str, Any]
_MAX_REUSABLE_COMMENTS = 50
_CONFIRMATION_TITLE = "Submissions to confirm"


class MarkingSession:
    """One marker's view of a gradebook. ``share`` is (K, N): the K-th of N parts of the class."""

    def __init__(self, gradebook: Gradebook, marker: str, share: tuple[int, int]) -> None:
        self._gradebook, self._marker, self._share = gradebook, marker, share

    def list_queues(self) -> list[Json]:
        """Return each question of each assignment, with the number of answers still to mark."""
        queues = []
        for name, record in self._gradebook.read_assignments().items():
            rows, assignment = self._read_own_rows(name), record.assignment
            titles = {
                q.name: q.title for q in assignment.written_questions + assignment.code_questions
            }
            if any(row.warning for row in rows):
                titles[CONFIRMATION] = _CONFIRMATION_TITLE
            queues += [
                {
                    "assignment": name,
                    "assignmentTitle": format_title(assignment.title),
                    "question": question,
                    "title": format_title(title),
                    "openCount": sum(_is_open(row, question) for row in rows),
                }
                for question, title in titles.items()
            ]
        return queues

    def read_queue(self, assignment: str, name: str, includes_all: bool) -> Json:
        """Return a question's text, model answer and rows. ``includes_all`` is for appeals."""
        record, rows = (
            self._gradebook.read_assignments()[assignment],
            self._read_own_rows(assignment),
        )
        if name == CONFIRMATION:
            rows = [row for row in rows if row.warning]
            content: Json = {"points": None, "prompt": "", "model": "", "instructions": ""}
        else:
            question = {q.name: q for q in record.assignment.questions}[name]
            rows = [
                r
                for r in rows
                if includes_all or r.grades[name].auto_score is None or r.grades[name].marks
            ]
            content = {
                "points": question.points,
                "isWritten": question.is_written,
                **_render_question(record, question, {}),
                "instructions": render_markdown(record.instructions.get(name, "")),
            }
        entries = [{"id": row.id, "isOpen": _is_open(row, name)} for row in rows]
        return content | {"entries": entries}

    def read_answer(self, entry_id: int, name: str, shows_name: bool) -> Json:
        """Return one answer with its mark, and without names unless ``shows_name``."""
        row = self._gradebook.read_row(entry_id)
        viewer, grade = AnswerViewer(self._gradebook, row), row.grades.get(name)
        paths = list(row.submission.files) if row.submission else []
        labels = [
            p if shows_name else f"file {i + 1}{PurePosixPath(p).suffix}"
            for i, p in enumerate(paths)
        ]
        notices = [row.open_warning]
        if row.submission and row.submission.problem:
            notices.append(f"Not graded: {row.submission.problem}")
        if grade and grade.review_reason:
            notices.append(f"This answer {grade.review_reason}")
        if grade and grade.result and not grade.result.is_retryable:
            notices.append(f"Automatic check: {grade.result.hint or 'passed.'}")
            if grade.auto_score and not grade.result.passed:
                notices.append(f"The checks that pass earn {grade.auto_score:g} points.")
        notices = list(filter(None, notices))
        if not shows_name:
            if row.variant.owner:
                notices = [n.replace(row.variant.owner, "another student") for n in notices]
            notices = [
                re.sub(r"\S+\.(ipynb|zip|pdf)\b", "a file", _replace_all(n, paths, labels))
                for n in notices
            ]
        is_written = grade and grade.question.is_written
        own_question = {}
        if row.record and grade and row.variant.values:
            own_question = _render_question(row.record, grade.question, row.variant.values)
        return self.read_mark(entry_id, name) | {
            **own_question,
            "student": row.student if shows_name else "",
            "answer": viewer.render_answer(grade.question) if grade else "",
            "otherText": viewer.render_other_text() if is_written else "",
            "notices": notices,
            "files": labels,
            "answerDigest": grade.answer_digest if grade else "",
        }

    def read_mark(self, entry_id: int, name: str) -> Json:
        """Return a row's current mark for a question, with that question's rubric and comments."""
        row = self._gradebook.read_row(entry_id)
        grade = row.grades.get(name)
        mark = next(iter(grade.scored_marks.values()), None) if grade else None
        query = (
            "SELECT comment FROM marks JOIN entries ON entries.id = entry_id "
            "WHERE assignment = ? AND question = ? AND comment != '' AND NOT is_superseded"
        )
        comments = Counter(c for (c,) in self._gradebook.execute(query, row.assignment_name, name))
        return {
            "markIds": [mark.id for mark in grade.marks] if grade else [],
            "points": mark.points if mark else None,
            "itemIds": [item.id for item in mark.items] if mark else [],
            "comment": grade.comment if grade else "",
            "marker": mark.marker if mark else "",
            "score": grade.score if grade else None,
            "hasConflict": bool(grade and len(grade.scored_marks) > 1),
            "isOpen": _is_open(row, name),
            "rubric": list(
                map(_serialise_item, self._gradebook.read_rubric(row.assignment_name, name))
            ),
            "comments": [comment for comment, _ in comments.most_common(_MAX_REUSABLE_COMMENTS)],
        }

    def save_mark(self, entry_id: int, name: str, data: Json) -> None:
        """Store a mark in place of ``data["markIds"]``, the marks that the page displayed."""
        with self._gradebook.transaction():
            row = self._gradebook.read_row(entry_id)
            if name == CONFIRMATION:
                self._gradebook.add_mark(
                    entry_id, name, marker=self._marker, superseded_ids=(), comment=row.warning
                )
                return
            maximum = row.grades[name].question.points
            rubric = {
                item.id: item for item in self._gradebook.read_rubric(row.assignment_name, name)
            }
            item_ids = [rubric[item_id].id for item_id in dict.fromkeys(data["itemIds"])]
            points = data["points"]
            if data.get("score") is not None:  # a typed score includes the items' points
                points = _validate_number(data["score"], 0, maximum) - sum(
                    rubric[i].points for i in item_ids
                )
            self._gradebook.add_mark(
                entry_id,
                name,
                marker=self._marker,
                superseded_ids=list(map(str, data["markIds"])),
                points=None if points is None else _validate_number(points, -math.inf, math.inf),
                item_ids=item_ids,
                comment=str(data["comment"]).strip(),
                answer_digest=str(data["answerDigest"]),
            )

    def save_item(self, assignment: str, name: str, data: Json) -> None:
        """Add a rubric item or change one, and with it the score of everyone who has it."""
        questions = self._gradebook.read_assignments()[assignment].assignment.questions
        maximum = {question.name: question.points for question in questions}[name]
        if not (text := str(data["text"]).strip()):
            raise GradingError("A rubric item needs a description.")
        values = {
            "text": text,
            "points": _validate_number(data["points"], -maximum, maximum),
            "updated_at": time.time(),
        }
        if data.get("id"):
            self._gradebook.update("rubric_items", {"id": data["id"]}, **values)
        else:
            self._gradebook.insert(
                "rubric_items",
                id=uuid.uuid4().hex,
                assignment=assignment,
                question=name,
                position=time.time(),
                **values,
            )

    def score_empty_answers(self, assignment: str, name: str) -> None:
        """Give 0 to each unmarked written answer for which the submission has no text at all."""
        with self._gradebook.transaction():
            for row in self._read_own_rows(assignment):
                grade = row.grades[name]
                is_empty = grade.answer_digest == NO_ANSWER and not grade.marks
                # The answer may be elsewhere in the notebook, or in another file.
                is_empty = is_empty and bool(row.submission and len(row.submission.files) == 1)
                if is_empty and not AnswerViewer(self._gradebook, row).render_other_text():
                    self._gradebook.add_mark(
                        row.id,
                        name,
                        marker=self._marker,
                        superseded_ids=(),
                        points=0,
                        comment="No answer was found.",
                        answer_digest=NO_ANSWER,
                    )

    def _read_own_rows(self, assignment: str) -> list[Row]:
        part, part_count = self._share
        # IDs are stable when late work arrives, and equal in every copy of the gradebook.
        rows = [row for row in self._gradebook.read_rows(assignment) if row.submission]
        rows = [row for row in rows if row.id % part_count == part % part_count]
        return sorted(
            rows, key=lambda row: compute_digest(row.id)
        )  # alphabetical order reveals names


def _render_question(record: AssignmentRecord, question: Question, values: Values) -> Json:
    """Return a question's text and model answer in the variant that has ``values``."""
    assignment = record.assignment.apply_values(values)
    earlier = assignment.cells[: question.answer_cell]
    text = next((c.source for c in reversed(earlier) if c.cell_type == "markdown"), "")
    solution = record.solutions.get(question.name, "")
    if assignment.values:
        solution = substitute_values(solution, assignment.values, question.name)
    return {
        "prompt": render_markdown(text.rpartition(question.title)[2]),
        "model": render_cells([Cell("markdown" if question.is_written else "code", solution)]),
    }


def _is_open(row: Row, name: str) -> bool:
    if name == CONFIRMATION:
        return bool(row.open_warning)
    grade = row.grades[name]
    return grade.score is None or bool(grade.review_reason)


def _serialise_item(item: RubricItem) -> Json:
    return vars(item) | {"html": render_markdown(item.text)}


def _replace_all(text: str, originals: list[str], replacements: list[str]) -> str:
    for original, replacement in zip(originals, replacements, strict=True):
        text = text.replace(original, replacement)
    return text


def _validate_number(value: object, low: float, high: float) -> float:
    if not isinstance(value, int | float) or not (math.isfinite(value) and low <= value <= high):
        raise GradingError(f"Expected a number from {low:g} to {high:g}.")
    return value
