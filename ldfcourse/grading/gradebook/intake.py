"""Add keys, rosters and submissions to the gradebook, keeping everything that is there."""

import json
import re
from dataclasses import asdict, replace

from ldfcourse import __version__
from ldfcourse.grading import GradingError
from ldfcourse.grading.gradebook.database import Gradebook
from ldfcourse.grading.gradebook.grades import store_grade
from ldfcourse.grading.gradebook.records import FORMAT_1_SOURCE, Row, SubmissionRecord
from ldfcourse.grading.gradebook.row_index import RowIndex, is_from_format_1, list_old_labels
from ldfcourse.grading.model.assignment import Assignment
from ldfcourse.grading.model.key import Key
from ldfcourse.grading.model.results import compute_digest
from ldfcourse.grading.model.students import Lms, Roster, Submitter
from ldfcourse.grading.submissions.archive import IgnoredFile
from ldfcourse.grading.submissions.collection import Collection, Submission

_GENERIC_NAME = re.compile(r"(hw|homework|assignments?|notebook|untitled)[ _-]?\d*", re.IGNORECASE)
_SUPERSEDED = "the gradebook has a later submission"
_UNUSABLE_UPLOAD = "a later upload was not graded"


def compute_key_digest(key: Key) -> str:
    """Return a hash of all that an automatic score depends on, apart from the submission."""
    assignment, hidden = key.assignment, list(key.hidden.values())
    parts: list[object] = [
        __version__,
        assignment.text,
        hidden,
        key.solutions,
        assignment.read_data_files(),
    ]
    if key.variant_blocks or key.hidden_seed is not None:
        parts += [[block.source for block in key.variant_blocks.values()], key.hidden_seed]
    return compute_digest(*parts)


def store_assignment(gradebook: Gradebook, assignment: Assignment, **values: object) -> None:
    """Add or update an assignment, with ``values`` by column."""
    gradebook.insert("assignments", "IGNORE", name=assignment.name, source=assignment.text)
    gradebook.update("assignments", {"name": assignment.name}, source=assignment.text, **values)


def store_key(gradebook: Gradebook, key: Key) -> None:
    """Store a key's model answers, and seed each written question's rubric from its list."""
    name = key.assignment.name
    store_assignment(
        gradebook,
        key.assignment,
        key_digest=compute_key_digest(key),
        solutions=json.dumps((key.template or key).solutions),
        instructions=json.dumps({q: guide.instructions for q, guide in key.guides.items()}),
    )
    gradebook.execute(
        "DELETE FROM rubric_items WHERE assignment = ? AND updated_at = 0 AND id NOT IN "
        "(SELECT value FROM marks, json_each(marks.item_ids))",
        name,
    )
    for question in key.assignment.written_questions:
        criteria = key.guides[question.name].criteria
        for position, text in enumerate(criteria):
            gradebook.insert(
                "rubric_items",
                "IGNORE",
                id=compute_digest(name, question.name, text),  # the same on every machine
                assignment=name,
                question=question.name,
                text=text,
                points=question.points / len(criteria),
                position=position,
                updated_at=0,
            )


def store_roster(gradebook: Gradebook, assignment: str, roster: Roster) -> None:
    """Replace an assignment's roster. One that states no groups keeps the stored groups."""
    if not any(enrolment.group for enrolment in roster.enrolments):
        stored = gradebook.read_assignments()[assignment].roster.enrolments
        groups = {enrolment.submitter.lms_id: enrolment.group for enrolment in stored}
        roster = Roster(
            replace(e, group=groups.get(e.submitter.lms_id, "")) for e in roster.enrolments
        )
    enrolments = json.dumps([asdict(enrolment) for enrolment in roster.enrolments])
    gradebook.update("assignments", {"name": assignment}, roster=enrolments)


def add_entry(gradebook: Gradebook, submitter: Submitter, assignment: str) -> int:
    """Add an empty row, and return its ID."""
    return gradebook.insert("entries", assignment=assignment, **_serialise_submitter(submitter))


def store_submission(gradebook: Gradebook, entry_id: int, record: SubmissionRecord) -> int:
    """Add a submission to an entry's history, or update it there, and return its ID."""
    return int(
        gradebook.execute(
            "INSERT INTO submissions (entry_id, digest, record) VALUES (?, ?, ?) "
            "ON CONFLICT (entry_id, digest) DO UPDATE SET record = excluded.record RETURNING id",
            entry_id,
            record.digest,
            json.dumps(asdict(record)),
        ).fetchall()[0][0]
    )


def add_collection(gradebook: Gradebook, collection: Collection, source: str) -> list[IgnoredFile]:
    """Add the submissions of the input ``source``, and return all its files that are not graded."""
    ignored, file_digests, claimed_ids = list(collection.ignored), set[str](), set[int]()
    # Files that a person named come last, since they join the rows that the LMS's names create.
    for is_from_lms in (True, False):
        index = RowIndex(gradebook)
        for submission in collection.submissions:
            if bool(submission.submitter.lms) != is_from_lms:
                continue
            record = _store_files(gradebook, submission, source)
            file_digests.update(record.files.values())
            row = _find_or_add_row(gradebook, index, submission, record)
            submission = _add_warning(submission, row, collection, row.id in claimed_ids)
            claimed_ids.add(row.id)
            if reason := _add_submission(gradebook, row, submission, record, collection):
                ignored += [IgnoredFile(entry.path, reason) for entry in submission.files.values()]

    lms_files = [e for s in collection.submissions if s.submitter.lms for e in s.files.values()]
    old_labels = (
        list_old_labels([f.path for f in lms_files] + [f.path for f in ignored])
        if lms_files
        else ()
    )
    for row in gradebook.read_rows():
        if (stored := row.submission) and row.id not in claimed_ids:
            # The lecturer has answered a question by renaming files, or by naming the assignment.
            is_question = stored.files and (stored.problem or row.open_warning)
            is_answered = is_question and set(stored.files.values()) <= file_digests
            is_answered = is_answered and (stored.source == source or not row.record)
            # Format 1 made a student of each receipt, earlier attempt and second file.
            if is_answered or (is_from_format_1(row) and row.student in old_labels):
                _delete_unmarked_entry(gradebook, row.id)
    gradebook.execute("DELETE FROM ignored_files WHERE source = ?", source)
    for file in dict.fromkeys(ignored):
        gradebook.insert("ignored_files", source=source, path=file.path, reason=file.reason)
    return list(dict.fromkeys(ignored))


def update_missing_students(gradebook: Gradebook, assignment: str) -> None:
    """Keep one empty row for each student on the roster who has no submission."""
    roster = gradebook.read_assignments()[assignment].roster
    rows = gradebook.read_rows(assignment)
    submitted = {enrolment for row in rows if row.submission for enrolment in row.enrolments}
    # Any student may be behind an anonymous submission.
    is_anonymous = any(row.submitter.is_anonymous for row in rows)
    missing = [] if is_anonymous else [e for e in roster.enrolments if e not in submitted]
    for row in rows:
        if not row.submission and not set(row.enrolments) & set(missing):
            _delete_unmarked_entry(gradebook, row.id)
    listed = {row.student for row in rows}
    covered = {enrolment for row in rows for enrolment in row.enrolments}
    for enrolment in missing:
        if enrolment not in covered and enrolment.submitter.label not in listed:
            add_entry(gradebook, enrolment.submitter, assignment)


def _find_or_add_row(
    gradebook: Gradebook, index: RowIndex, submission: Submission, record: SubmissionRecord
) -> Row:
    submitter = submission.submitter
    if not (row := index.claim_row(submission, record)):
        return gradebook.read_row(add_entry(gradebook, submitter, submission.assignment))
    if submitter.lms and (not submitter.is_anonymous or is_from_format_1(row)):
        gradebook.update("entries", {"id": row.id}, **_serialise_submitter(submitter))
    # One ID alone does not show that a name is Canvas's: in mid_3001_10234_lee.ipynb and
    # mid_3001_10567_roy.ipynb, the ID may be a course's.
    if (
        submitter.lms == Lms.CANVAS
        and row.submission
        and row.submission.sequence not in ("", record.sequence)
        and row.submission.uploaded_name != re.sub(r"-\d+(?=\.\w+$)", "", record.uploaded_name)
        and not (row.enrolments or record.is_late or index.has_canvas_class(row.assignment_name))
    ):
        raise GradingError(
            f"{submitter.label}: {record.uploaded_name} would replace "
            f"{row.submission.uploaded_name} from {row.submission.source}. If they are one "
            "student's, pass Canvas's --roster. Otherwise put each student's file in a directory "
            "of its own."
        )
    is_nameless = submitter.label == submission.assignment or _GENERIC_NAME.fullmatch(
        submitter.label
    )
    if (
        is_nameless
        and row.submission
        and row.submission.source not in (record.source, FORMAT_1_SOURCE)
    ):
        raise GradingError(
            f"{record.uploaded_name or submitter.label} names no student, and would replace the "
            f"work from {row.submission.source}. Pass a directory with one for each student."
        )
    return row


def _add_warning(
    submission: Submission, row: Row, collection: Collection, is_second: bool
) -> Submission:
    """Ask for confirmation if the input does not show that this submission should count."""
    main = collection.main_assignment
    if is_second and not submission.problem:
        return replace(submission, warning=f"{submission.notebook_path} replaced the LMS's upload")
    is_misfiled = submission.submitter.lms and main and submission.assignment != main
    if is_misfiled and ((row.enrolments and not row.submission) or row.warning):
        return replace(submission, warning=f"it arrived with {main}, so it may be late")
    return submission


def _store_files(gradebook: Gradebook, submission: Submission, source: str) -> SubmissionRecord:
    files = {}
    for path, entry in submission.files.items():
        try:
            content = entry.read()
        except GradingError:
            continue  # `read_errors` or `problem` already names the file
        files[path] = gradebook.store_file(content)
    # The notebook's name does not matter, so renaming it makes no new submission.
    named = {"" if path == submission.notebook_path else path: d for path, d in files.items()}
    origin = submission.origin
    return SubmissionRecord(
        compute_digest(named, submission.problem, submission.read_errors),
        source,
        files,
        submission.notebook_path,
        submission.problem,
        list(submission.read_errors),
        origin.sequence,
        origin.submitted_at,
        origin.is_late,
        origin.feedback_stem,
        origin.file_name,
    )


def _add_submission(
    gradebook: Gradebook,
    row: Row,
    submission: Submission,
    record: SubmissionRecord,
    collection: Collection,
) -> str:
    """Make ``record`` the submission that counts, or return why it does not."""
    current, entry = row.submission, {"id": row.id}
    if current and record.sequence and record.sequence < current.sequence:
        return _SUPERSEDED
    if current and current.digest == record.digest:
        if submission.submitter.lms:  # a copy without the LMS's names says nothing new
            store_submission(gradebook, row.id, record)
        if not row.warning.startswith(_UNUSABLE_UPLOAD):
            gradebook.update("entries", entry, warning=submission.warning)
        return ""

    if current and not current.problem:
        query = "SELECT 1 FROM submissions WHERE entry_id = ? AND digest = ?"
        is_known = gradebook.execute(query, row.id, record.digest).fetchone()
        # Grading the original download again must not undo late work that came separately.
        if (
            is_known
            and record.source != current.source
            and not (current.sequence and record.sequence)
        ):
            return _SUPERSEDED
        main = collection.main_assignment
        if submission.submitter.lms and main and submission.assignment != main:
            return f"submitted for {main}; to replace the earlier work, grade with --only"
        if (submission.problem or submission.is_blank) and row.total:
            cause = submission.problem or "it is the unmodified handout"
            store_submission(gradebook, row.id, record)
            if not is_known:
                gradebook.update("entries", entry, warning=f"{_UNUSABLE_UPLOAD}: {cause}")
            return f"the earlier submission still counts: {cause}"

    if current and not submission.submitter.lms:  # work sent by email is as late as the upload
        inherited = ["is_late", "submitted_at", "feedback_stem", "uploaded_name"]
        record = replace(record, **{name: getattr(current, name) for name in inherited})
    submission_id = store_submission(gradebook, row.id, record)
    gradebook.update("entries", entry, submission_id=submission_id, warning=submission.warning)
    if record.problem:
        gradebook.update("entries", entry, evaluation_digest="", notes="[]")
        for grade in row.grades.values():
            store_grade(gradebook, row.id, grade.question, record.digest, None)
    return ""


def _serialise_submitter(submitter: Submitter) -> dict[str, str]:
    return {"student": submitter.label, "submitter": json.dumps(asdict(submitter))}


def _delete_unmarked_entry(gradebook: Gradebook, entry_id: int) -> None:
    gradebook.execute(
        "DELETE FROM entries WHERE id = ? AND id NOT IN (SELECT entry_id FROM marks)", entry_id
    )
