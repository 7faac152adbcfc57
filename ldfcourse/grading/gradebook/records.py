"""What the gradebook holds, and the scores, totals and statuses that follow from it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property

from ldfcourse.grading.files import format_number
from ldfcourse.grading.model.assignment import Assignment, Question
from ldfcourse.grading.model.results import QuestionResult, VariantRecord, compute_digest
from ldfcourse.grading.model.students import Enrolment, Roster, Submitter

# Manual entries about a whole row are stored as marks under these names.
LATE_DAYS, COMMENT, CONFIRMATION, CUSTOM_COLUMN = ":late_days", ":comment", ":status", ":column:"
EXCUSAL = ":excused"  # its points are 1, or None once it is withdrawn
#: The answer digest of an imported mark that may be an outdated automatic score.
UNCERTAIN = "uncertain"
#: The source of a submission that was migrated, without its notebook.
FORMAT_1_SOURCE = "format-1"


class Status(StrEnum):
    """The state of a row. ``REVIEW`` and ``NOT_GRADED`` come with a reason."""

    OK = "ok"
    REVIEW = "review"
    NOT_GRADED = "not graded"
    MISSING = "missing"
    EXCUSED = "excused"


@dataclass(frozen=True)
class AssignmentRecord:
    """An assignment with its model answers and its class's settings."""

    assignment: Assignment
    key_digest: str
    solutions: dict[str, str]
    instructions: dict[str, str]
    roster: Roster
    due: str
    late_penalty_percent: float
    weight: float | None
    secret_id: str


@dataclass(frozen=True)
class SubmissionRecord:
    """A stored submission. ``files`` maps the student's paths to digests of their content."""

    digest: str
    source: str
    files: dict[str, str] = field(default_factory=dict)
    notebook_path: str = ""
    problem: str = ""
    read_errors: list[str] = field(default_factory=list)
    sequence: str = ""
    submitted_at: str = ""
    is_late: bool = False
    feedback_stem: str = ""
    uploaded_name: str = ""


@dataclass(frozen=True)
class RubricItem:
    """A reusable comment, with the points that it adds or, if negative, deducts."""

    id: str
    text: str
    points: float


@dataclass(frozen=True)
class Mark:
    """One manual entry. Its score is ``points`` plus the points of its rubric items."""

    id: str
    marker: str
    points: float | None
    items: tuple[RubricItem, ...]
    comment: str
    answer_digest: str

    def compute_score(self, maximum: float) -> float | None:
        """Return the score within [0, ``maximum``], or None for a mere comment."""
        if self.points is None and not self.items:
            return None
        total = (self.points or 0) + sum(item.points for item in self.items)
        return round(min(max(total, 0), maximum), 4)


@dataclass(frozen=True)
class Grade:
    """One student's result on one question. Several ``marks`` were entered concurrently."""

    question: Question
    answer_digest: str = ""
    auto_score: float | None = None
    result: QuestionResult | None = None
    marks: tuple[Mark, ...] = ()

    @cached_property
    def scored_marks(self) -> dict[float, Mark]:
        """The marks that give a score, by score."""
        scores = ((mark.compute_score(self.question.points), mark) for mark in self.marks)
        return {score: mark for score, mark in scores if score is not None}

    @property
    def manual_score(self) -> float | None:
        """The markers' score, unless there is none or they disagree."""
        return next(iter(self.scored_marks)) if len(self.scored_marks) == 1 else None

    @property
    def score(self) -> float | None:
        """The score that counts, or None while the question is unmarked."""
        return self.manual_score if self.scored_marks else self.auto_score

    @property
    def items(self) -> tuple[RubricItem, ...]:
        """The rubric items behind the manual score."""
        return () if self.manual_score is None else self.scored_marks[self.manual_score].items

    @property
    def comment(self) -> str:
        """The markers' comments."""
        return join_comments(self.marks)

    @property
    def review_reason(self) -> str:
        """Why a person must look at this question, or an empty string."""
        if len(self.scored_marks) > 1:
            entries = (f"{format_number(s)} ({m.marker})" for s, m in self.scored_marks.items())
            return f"has conflicting marks, {' and '.join(entries)}"
        for mark in self.scored_marks.values():
            if mark.answer_digest == UNCERTAIN:
                return "has a score from an old marks file, which may predate a regrade"
            if mark.answer_digest not in ("", self.answer_digest):
                return "has changed since it was marked"
            return ""
        reason = self.result.review_reason if self.result else ""
        is_retryable = self.result and self.result.is_retryable
        return (
            f"failed, possibly only in the grader ({reason.rstrip('.')})"
            if is_retryable
            else reason
        )


@dataclass(frozen=True)
class Row:
    """One student's grades on one assignment."""

    id: int
    submitter: Submitter
    record: AssignmentRecord | None
    submission: SubmissionRecord | None
    warning: str
    evaluation_digest: str
    notes: list[str]
    grades: dict[str, Grade]
    #: The marks about the whole row, under names such as ``LATE_DAYS`` and ``COMMENT``.
    fields: Mapping[str, tuple[Mark, ...]]
    variant: VariantRecord = field(default_factory=VariantRecord)

    @property
    def student(self) -> str:
        """The student's label in marks.csv."""
        return self.submitter.label

    @property
    def assignment_name(self) -> str:
        """The assignment's name, or an empty string if it is unknown."""
        return self.record.assignment.name if self.record else ""

    @cached_property
    def enrolments(self) -> list[Enrolment]:
        """The rows of the roster that get this grade."""
        return self.record.roster.find_enrolments(self.submitter) if self.record else []

    @property
    def input_digest(self) -> str:
        """A hash of the key, notebook and variant, or an empty string if nothing can execute."""
        if self.record and self.submission and self.submission.notebook_path:
            variant = [vars(self.variant)] if self.variant != VariantRecord() else []
            return compute_digest(self.record.key_digest, self.submission.digest, *variant)
        return ""

    @property
    def is_outdated(self) -> bool:
        """Whether the key or the notebook has changed since the last evaluation."""
        return self.input_digest not in ("", self.evaluation_digest)

    @property
    def needs_evaluation(self) -> bool:
        """Whether the next run executes the notebook."""
        grades = [grade for grade in self.grades.values() if not grade.scored_marks]
        return self.is_outdated or any(g.result and g.result.is_retryable for g in grades)

    @property
    def total(self) -> float | None:
        """The sum of all scores so far, or None if there is none."""
        scores = [grade.score for grade in self.grades.values() if grade.score is not None]
        return round(sum(scores), 4) if scores else None

    @property
    def unmarked_count(self) -> int:
        """The number of questions without a score."""
        return sum(grade.score is None for grade in self.grades.values())

    @property
    def comment(self) -> str:
        """The comment on the whole submission."""
        return join_comments(self.fields.get(COMMENT, ()))

    @property
    def late_days(self) -> int:
        """The days or part days after the deadline. Canvas states only that work is late: 1."""
        for mark in reversed(self.fields.get(LATE_DAYS, ())):
            if mark.points is not None:
                return int(mark.points)
        if not (self.record and self.submission):
            return 0
        stated = max((enrolment.late_days for enrolment in self.enrolments), default=0)
        if self.record.due and self.submitted_at:
            submitted, due = map(datetime.fromisoformat, (self.submitted_at, self.record.due))
            days = max(0, math.ceil((submitted.astimezone() - due.astimezone()) / timedelta(1)))
            return min(days, stated or days)  # either deadline may include an extension
        return stated or int(self.submission.is_late)

    @property
    def submitted_at(self) -> str:
        """The time of submission in ISO format, if the archive or the roster states it."""
        times = [enrolment.submitted_at for enrolment in self.enrolments]
        return (self.submission.submitted_at if self.submission else "") or max(times, default="")

    @property
    def late_penalty(self) -> float:
        """The points deducted for lateness, which never exceed the total."""
        return self.compute_late_penalty(self.record.assignment.points if self.record else 0)

    def compute_late_penalty(self, maximum: float) -> float:
        """Return the penalty if the assignment is worth ``maximum`` points."""
        per_day = maximum * (self.record.late_penalty_percent if self.record else 0) / 100
        return round(min(per_day * self.late_days, self.total or 0), 4)

    @property
    def final_total(self) -> float | None:
        """The total less the penalty."""
        return None if self.total is None else round(self.total - self.late_penalty, 4)

    @property
    def open_warning(self) -> str:
        """The warning about the whole submission, until a person confirms it."""
        confirmed = {mark.comment for mark in self.fields.get(CONFIRMATION, ())}
        return "" if self.warning in confirmed else self.warning

    @cached_property
    def status(self) -> tuple[Status, str]:
        """The status and its reason."""
        if any(mark.points for mark in self.fields.get(EXCUSAL, ())):
            return Status.EXCUSED, ""
        is_complete = self.grades and not self.unmarked_count
        if self.submission is None and self.total is None:
            return Status.MISSING, ""
        if self.submission and self.submission.problem and not is_complete:
            return Status.NOT_GRADED, self.submission.problem
        names_by_reason: dict[str, list[str]] = {}
        for name, grade in self.grades.items():
            names_by_reason.setdefault(grade.review_reason, []).append(name)
        reasons = [f"{', '.join(names)} {why}" for why, names in names_by_reason.items() if why]
        if len({mark.points for mark in self.fields.get(LATE_DAYS, ())} - {None}) > 1:
            reasons.append(
                "late_days has conflicting values; type the one that counts, or empty it"
            )
        if self.is_outdated:
            reasons = ["grading was interrupted; run ldfcourse grade again"]
        reasons = list(filter(None, [self.open_warning, *reasons]))
        return (Status.REVIEW, "; ".join(reasons)) if reasons else (Status.OK, "")

    @property
    def status_text(self) -> str:
        """The ``status`` column of marks.csv."""
        return ": ".join(filter(None, self.status))


def join_comments(marks: tuple[Mark, ...]) -> str:
    """Return the distinct comments of concurrent marks as one text."""
    return "\n\n".join(dict.fromkeys(mark.comment for mark in marks if mark.comment))
