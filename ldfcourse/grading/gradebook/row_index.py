"""Find a submitter's existing row, although their name may differ from one input to the next."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath

from ldfcourse.grading.gradebook.database import Gradebook
from ldfcourse.grading.gradebook.records import FORMAT_1_SOURCE, Row, SubmissionRecord
from ldfcourse.grading.model.students import Lms, Roster, Submitter
from ldfcourse.grading.submissions.collection import Submission


class RowIndex:
    """The rows of the gradebook, each of which one submission can claim."""

    def __init__(self, gradebook: Gradebook) -> None:
        rows = gradebook.read_rows()
        self._unclaimed = {row.id: row for row in rows}
        self._rosters = {name: r.roster for name, r in gradebook.read_assignments().items()}
        self._by_key = {
            (row.assignment_name, key): row
            for row in rows
            for key in self._list_keys(row.submitter, row.assignment_name, row.submission)
        }
        self._canvas_counts = Counter(
            row.assignment_name for row in rows if row.submitter.lms == Lms.CANVAS
        )

    def has_canvas_class(self, assignment: str) -> bool:
        """Return whether several students' names have Canvas's form."""
        return self._canvas_counts[assignment] > 1

    def claim_row(self, submission: Submission, record: SubmissionRecord) -> Row | None:
        """Return the row that ``submission`` belongs in, if it exists and is unclaimed."""
        name = submission.assignment
        rows = [
            self._by_key.get((name, k)) for k in self._list_keys(submission.submitter, name, record)
        ]
        if submission.submitter.lms and (
            notebook := submission.files.get(submission.notebook_path)
        ):
            old_rows = [
                self._by_key.get((name, label)) for label in list_old_labels([notebook.path])
            ]
            rows[1:1] = filter(is_from_format_1, old_rows)
        return next(
            (self._unclaimed.pop(r.id) for r in rows if r and r.id in self._unclaimed), None
        )

    def _list_keys(
        self, submitter: Submitter, assignment: str, record: SubmissionRecord | None
    ) -> list[object]:
        keys: list[object] = [submitter.label]
        # The same attachment, after a change of name or the end of anonymity. A short number may
        # be part of a date in a name that only resembles Canvas's.
        if submitter.lms == Lms.CANVAS and record and len(record.sequence.lstrip("0")) > 2:
            keys.append((record.sequence, record.digest))
        enrolments = self._rosters.get(assignment, Roster()).find_enrolments(submitter)
        return keys + (enrolments if len(enrolments) == 1 else [])


def list_old_labels(paths: Iterable[str]) -> set[str]:
    """Return what format 1 called the students of layouts that it did not know: parts of a path."""
    parts = {part for path in paths for part in path.split("/")}
    return parts | {PurePosixPath(part).stem for part in parts}


def is_from_format_1(row: Row | None) -> bool:
    """Return whether a row was migrated, and has had no submission since."""
    return bool(row and row.submission and row.submission.source == FORMAT_1_SOURCE)
