"""The results of evaluating a notebook."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

#: The digest of a written answer that is empty.
NO_ANSWER = "none"


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one check. ``hint`` is empty if it passed."""

    is_hidden: bool
    hint: str = ""
    title: str = ""
    #: Its share of the question's points, which is 0 without partial credit.
    points: float = 0


@dataclass(frozen=True)
class QuestionResult:
    """The outcome of one auto-graded question."""

    passed: bool
    hint: str = ""
    #: The checks that ran, in order. Without partial credit, the first failure ends them.
    checks: tuple[CheckResult, ...] = ()
    #: Why a person must decide the score. It is empty if the result is final.
    review_reason: str = ""
    #: Whether another environment or other limits could change the result.
    is_retryable: bool = False
    #: The earlier questions whose reference solutions replaced the student's wrong answers.
    reference_helpers: tuple[str, ...] = ()

    @property
    def earned_points(self) -> list[float]:
        """The points that each check earned."""
        return list_earned_points(self.checks)

    def compute_score(self, maximum: float) -> float:
        """Return the score on a question that is worth ``maximum`` points."""
        return maximum if self.passed else round(sum(self.earned_points), 4)


@dataclass(frozen=True)
class Evaluation:
    """The result of each question, and a note on each cell that failed to execute."""

    results: dict[str, QuestionResult]
    notes: list[str] = field(default_factory=list)
    #: A hash of each answer, written ones included, which shows whether it changed after marking.
    answer_digests: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class VariantRecord:
    """The variant on which a submission is graded. The default is the public one."""

    values: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    stamp: str = ""
    #: Why a person decides a varying question that fails or, without ``values``, that passes.
    review_reason: str = ""
    #: The other student whose variant the notebook carries. It never appears in feedback.
    owner: str = ""

    @property
    def warning(self) -> str:
        """What a person must confirm about the whole submission, or an empty string."""
        return f"it carries the variant of {self.owner}" if self.owner else ""


def list_earned_points(checks: Sequence[CheckResult]) -> list[float]:
    """Return each check's points if it passed, and otherwise 0.

    A memorised result passes the visible check. That check therefore earns its points only if a
    hidden check earns some, and if each hidden check that has no points of its own passes.
    """
    hidden = [check for check in checks if check.is_hidden]
    is_confirmed = any(check.points and not check.hint for check in hidden)
    is_confirmed &= not any(check.hint and not check.points for check in hidden)
    return [
        check.points if not check.hint and (check.is_hidden or is_confirmed) else 0
        for check in checks
    ]


def compute_digest(*parts: object) -> str:
    """Return a hash of JSON-serialisable values, in which bytes count by their own hash."""
    text = json.dumps(parts, sort_keys=True, default=lambda data: hashlib.sha256(data).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()[:32]
