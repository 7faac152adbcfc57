"""Store the automatic grades of a row, and record what they changed."""

import json
from dataclasses import asdict
from datetime import datetime

from ldfcourse.grading.files import format_number
from ldfcourse.grading.gradebook.database import Gradebook
from ldfcourse.grading.gradebook.records import Grade, Row
from ldfcourse.grading.model.assignment import Question
from ldfcourse.grading.model.results import Evaluation, QuestionResult


def store_grade(
    gradebook: Gradebook,
    entry_id: int,
    question: Question,
    answer_digest: str,
    result: QuestionResult | None,
) -> None:
    """Store one question's answer digest and, unless it is written, its automatic result."""
    is_scored = result and not result.review_reason
    gradebook.insert(
        "grades",
        "REPLACE",
        entry_id=entry_id,
        question=question.name,
        answer_digest=answer_digest,
        auto_score=result.compute_score(question.points) if result and is_scored else None,
        result=json.dumps(asdict(result)) if result else None,
    )


def store_evaluation(gradebook: Gradebook, evaluated: Row, evaluation: Evaluation) -> list[str]:
    """Replace the automatic grades of the row ``evaluated``, and describe each change."""
    with gradebook.transaction():
        before = gradebook.read_row(evaluated.id)
        # Another run may have stored a newer key or submission while this one was executing.
        if before.input_digest != evaluated.input_digest:
            return []
        for name, grade in before.grades.items():
            answer_digest, result = evaluation.answer_digests[name], evaluation.results.get(name)
            store_grade(gradebook, before.id, grade.question, answer_digest, result)
            # Format 1 stored no code, so its marks apply to the first notebook that is stored.
            key = {"entry_id": before.id, "question": name, "answer_digest": ""}
            gradebook.update("marks", key, answer_digest=answer_digest)
        gradebook.update(
            "entries",
            {"id": before.id},
            evaluation_digest=before.input_digest,
            notes=json.dumps(evaluation.notes),
        )

        after = gradebook.read_row(before.id)
        changes = [
            f"{after.student}, {after.assignment_name}, {name}: {change}"
            for name, grade in after.grades.items()
            if (change := _describe_change(before.grades[name], grade))
        ]
        for change in changes:
            created_at = datetime.now().isoformat(" ", "minutes")
            gradebook.insert("changes", created_at=created_at, description=change)
    return changes


def _describe_change(before: Grade, after: Grade) -> str:
    parts = []
    if before.result and before.auto_score != after.auto_score:
        old, new = (format_number(grade.auto_score) or "review" for grade in (before, after))
        parts.append(f"{old} -> {new}")
    if after.manual_score is not None and after.review_reason and not before.review_reason:
        parts.append("the answer has changed since it was marked")
    if parts and after.manual_score is not None:
        parts.append(f"the manual score of {format_number(after.manual_score)} still counts")
    return "; ".join(parts)
