"""Determine, from the roster and the secret, the variant on which each row is graded."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cached_property

from ldfcourse.grading import GradingError
from ldfcourse.grading.gradebook.database import Gradebook
from ldfcourse.grading.gradebook.records import Row
from ldfcourse.grading.model.key import Key
from ldfcourse.grading.model.results import VariantRecord
from ldfcourse.grading.model.stamps import Secret, Stamp, identify_student
from ldfcourse.grading.model.students import Enrolment, Lms
from ldfcourse.grading.model.variants import Variant, VariantGenerator, open_generator
from ldfcourse.grading.submissions.markers import find_stamps
from ldfcourse.grading.submissions.notebook import read_notebook

# Each of these follows a question's name in marks.csv, and "It" in the feedback.
_NO_SECRET = "belongs to a variant, which is unknown without the roster and the secret"
_NOT_ENROLLED = "belongs to a variant, which is unknown for a student who is not on the roster"
_NO_GENERATOR = "belongs to a variant, which this key cannot generate"
_NOT_OWN = "is in a notebook that is not the student's own variant"
_MIXED = "is in a notebook that combines several variants"
_OUTDATED = "has other numbers in the key than in the handout"


def require_right_secret(
    assignment: str, secret: Secret, stored_id: str, stamps: Iterable[Stamp]
) -> None:
    """Reject a secret that neither an earlier run nor any of the submitted ``stamps`` used."""
    known_ids = {stored_id, *(stamp.secret_id for stamp in stamps)} - {""}
    if known_ids and secret.id not in known_ids:
        raise GradingError(
            f"{secret.path} is not the secret from which the variants of {assignment} were "
            "written. Pass that file or, if it is lost, --no-secret."
        )


def store_variants(gradebook: Gradebook, key: Key, secret: Secret | None) -> None:
    """Bring the variant of each submission to the assignment of ``key`` up to date."""
    name = key.assignment.name
    gradebook.update("assignments", {"name": name}, secret_id=secret.id if secret else "")
    rows = [row for row in gradebook.read_rows(name) if row.input_digest]
    stamps = {
        row.id: _read_stamps(gradebook, row) if key.varying_questions else set() for row in rows
    }
    if secret and key.variant_blocks:
        with open_generator(key) as generator:
            resolver = _Resolver(generator, secret, rows, stamps)
            records = [resolver.resolve_variant(row) for row in rows]
    else:
        # If most notebooks have a stamp, the public variant is not what this class was given.
        has_variants = 2 * sum(map(bool, stamps.values())) > len(rows)
        records = [
            _recall_variant(row, stamps[row.id], key)
            if has_variants or stamps[row.id]
            else VariantRecord()
            for row in rows
        ]
    for row, record in zip(rows, records, strict=True):
        text = json.dumps(asdict(record)) if record != VariantRecord() else ""
        gradebook.update("entries", {"id": row.id}, variant=text)


def _read_stamps(gradebook: Gradebook, row: Row) -> set[Stamp]:
    assert row.submission
    path = row.submission.notebook_path
    return find_stamps(read_notebook(gradebook.read_file(row.submission.files[path]), path))


def _recall_variant(row: Row, stamps: set[Stamp], key: Key) -> VariantRecord:
    """Without the secret, keep the values that it gave earlier if they are still the notebook's."""
    if not key.variant_blocks:
        return VariantRecord(review_reason=_NO_GENERATOR)
    is_current = {str(stamp) for stamp in stamps} == {row.variant.stamp}
    if row.variant.values and (is_current or row.variant.review_reason):
        return row.variant
    return VariantRecord(review_reason=_NO_SECRET)


class _Resolver:
    def __init__(
        self,
        generator: VariantGenerator,
        secret: Secret,
        rows: list[Row],
        stamps: dict[int, set[Stamp]],
    ) -> None:
        self._generator, self._secret, self._rows, self._stamps = generator, secret, rows, stamps
        self._enrolments = rows[0].record.roster.enrolments if rows and rows[0].record else []

    def resolve_variant(self, row: Row) -> VariantRecord:
        """Return the variant of a member of ``row``. A stamp only selects among those."""
        members, stamps = self._list_members(row), sorted(self._stamps[row.id])
        if not members:
            return VariantRecord(review_reason=_NOT_ENROLLED)
        owners = {stamp: self._find_owner(stamp, members) for stamp in stamps}
        own = [(stamp, owner) for stamp, owner in owners.items() if owner]
        if own:
            stamp, owner = own[0]
            student = identify_student(owner)
            variant = self._generator.create_variant(self._secret, student, stamp.draw_indices)
            reason = _MIXED if len(stamps) > 1 else _OUTDATED if variant.stamp != stamp else ""
        else:
            variant, reason = self._allocation[min(map(identify_student, members))], _NOT_OWN
        record = VariantRecord(variant.values, str(variant.stamp), reason)
        for stamp in stamps:
            if not owners[stamp]:
                other = self._find_owner(stamp, self._enrolments)
                return replace(record, owner=other.submitter.label if other else "nobody enrolled")
        return record

    @cached_property
    def _allocation(self) -> dict[str, Variant]:
        issued = {stamp for stamps in self._stamps.values() for stamp in stamps}
        students = map(identify_student, self._enrolments)
        return self._generator.allocate_variants(self._secret, students, issued)

    def _find_owner(self, stamp: Stamp, candidates: list[Enrolment]) -> Enrolment | None:
        assignment = self._generator.key.assignment.name
        for enrolment in candidates:
            student = identify_student(enrolment)
            signature = self._secret.compute_signature(assignment, student, stamp.draw_indices)
            if signature == stamp.signature:
                return enrolment
        return None

    def _list_members(self, row: Row) -> list[Enrolment]:
        """Return the students behind ``row``. Gradescope gives each member of a group a row."""
        own = row.submission
        if not (own and own.sequence and row.submitter.lms == Lms.GRADESCOPE):
            return row.enrolments
        return [
            enrolment
            for other in self._rows
            if other.submission
            and (other.submission.digest, other.submission.sequence) == (own.digest, own.sequence)
            for enrolment in other.enrolments
        ]
