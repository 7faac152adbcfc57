"""Open the gradebook, and read and write its records."""

import hashlib
import json
import sqlite3
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from ldfcourse.grading import GradingError, require_known_format
from ldfcourse.grading.gradebook.records import (
    AssignmentRecord,
    Grade,
    Mark,
    Row,
    RubricItem,
    Status,
    SubmissionRecord,
)
from ldfcourse.grading.model.assignment import parse_assignment
from ldfcourse.grading.model.results import CheckResult, QuestionResult, VariantRecord
from ldfcourse.grading.model.students import Enrolment, Roster, Submitter

FILE_NAME = "gradebook.sqlite"
#: Format 1 had no gradebook; ``migration`` reads its files.
GRADEBOOK_FORMAT = 3
#: The statements that convert each earlier format to the next.
_UPGRADES = {
    2: [
        "ALTER TABLE assignments ADD COLUMN secret_id TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE entries ADD COLUMN variant TEXT NOT NULL DEFAULT ''",
    ]
}
_LOCK_TIMEOUT_SECONDS = 600


class Gradebook:
    """A connection to the gradebook in ``path``, for one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection = sqlite3.connect(
            path, _LOCK_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
        )
        self._connection.row_factory = sqlite3.Row
        try:
            self.execute("PRAGMA foreign_keys = ON")
            if self._read_format() == 0:
                self._create_tables()
            if self._read_format() in _UPGRADES:
                self._upgrade_tables()
            require_known_format(self._read_format(), path, GRADEBOOK_FORMAT)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Close the connection."""
        self._connection.close()

    def execute(self, statement: str, *parameters: object) -> sqlite3.Cursor:
        """Execute one SQL statement."""
        try:
            return self._connection.execute(statement, parameters)
        except sqlite3.DatabaseError as error:
            if type(error) not in (sqlite3.DatabaseError, sqlite3.OperationalError):
                raise
            raise GradingError(f"{self.path}: {error}. Nothing saved earlier is lost.") from error

    @contextmanager
    def transaction(self, *, is_read_only: bool = False) -> Iterator[None]:
        """Make the block atomic, and exclude other writers. An inner block joins the outer one."""
        if self._connection.in_transaction:
            yield
            return
        self.execute("BEGIN" if is_read_only else "BEGIN IMMEDIATE")
        try:
            yield
            self.execute("COMMIT")
        finally:
            self._connection.rollback()

    def insert(self, table: str, on_conflict: str = "ABORT", /, **values: object) -> int:
        """Insert a row of ``values`` by column, and return its rowid."""
        columns, placeholders = ", ".join(values), ", ".join("?" * len(values))
        statement = f"INSERT OR {on_conflict} INTO {table} ({columns}) VALUES ({placeholders})"
        return self.execute(statement, *values.values()).lastrowid or 0

    def update(self, table: str, key: Mapping[str, object], /, **values: object) -> None:
        """Set ``values`` by column in the rows that match ``key``."""
        changes = ", ".join(f"{column} = ?" for column in values)
        condition = " AND ".join(f"{column} = ?" for column in key)
        self.execute(
            f"UPDATE {table} SET {changes} WHERE {condition}", *values.values(), *key.values()
        )

    def read_assignments(self) -> dict[str, AssignmentRecord]:
        """Return the assignments by name, in order."""
        return {
            record["name"]: _parse_assignment_record(*record)
            for record in self.execute("SELECT * FROM assignments ORDER BY name")
        }

    def read_rows(self, assignment: str | None = None) -> list[Row]:
        """Return the rows of one assignment, or of all, in order of student."""
        rows = self._read_rows("? IS NULL OR assignment = ?", assignment, assignment)
        return sorted(rows, key=lambda row: (row.student.casefold(), row.assignment_name))

    def read_row(self, entry_id: int) -> Row:
        """Return one row."""
        for row in self._read_rows("id = ?", entry_id):
            return row
        raise GradingError(f"The gradebook has no row {entry_id}.")

    def read_rubric(self, assignment: str, question: str) -> list[RubricItem]:
        """Return a question's rubric items, in order."""
        query = "SELECT id, text, points FROM rubric_items WHERE assignment = ? AND question = ?"
        records = self.execute(f"{query} ORDER BY position", assignment, question)
        return [RubricItem(*record) for record in records]

    def store_file(self, content: bytes) -> str:
        """Store a submitted file unless it is there already, and return its digest."""
        digest = hashlib.sha256(content).hexdigest()
        if not self.execute("SELECT 1 FROM files WHERE digest = ?", digest).fetchone():
            self.insert("files", digest=digest, compressed_content=zlib.compress(content, 1))
        return digest

    def read_file(self, digest: str) -> bytes:
        """Return the content of a stored file."""
        query = "SELECT compressed_content FROM files WHERE digest = ?"
        return zlib.decompress(self.execute(query, digest).fetchone()[0])

    def add_mark(
        self,
        entry_id: int,
        question: str,
        *,
        marker: str,
        superseded_ids: Iterable[str],
        points: float | None = None,
        item_ids: Sequence[str] = (),
        comment: str = "",
        answer_digest: str = "",
    ) -> None:
        """Append a mark in place of those that its marker saw. Any other becomes a conflict."""
        with self.transaction():
            for mark_id in superseded_ids:
                key = {"id": mark_id, "entry_id": entry_id, "question": question}
                self.update("marks", key, is_superseded=True)
            self.insert(
                "marks",
                id=uuid.uuid4().hex,
                entry_id=entry_id,
                question=question,
                marker=marker,
                points=points,
                item_ids=json.dumps(item_ids),
                comment=comment,
                answer_digest=answer_digest,
                created_at=time.time(),
            )

    def _read_format(self) -> int:
        return int(self.execute("PRAGMA user_version").fetchone()[0])

    def _create_tables(self) -> None:
        schema = (files(__package__) / "schema.sql").read_text(encoding="utf-8")
        with self.transaction():  # executescript would commit, so the statements run one by one
            if self._read_format() == 0:  # another process may have been faster
                for statement in [
                    *schema.split(";\n"),
                    f"PRAGMA user_version = {GRADEBOOK_FORMAT}",
                ]:
                    self.execute(statement)

    def _upgrade_tables(self) -> None:
        with self.transaction():
            while (version := self._read_format()) in _UPGRADES:
                for statement in [*_UPGRADES[version], f"PRAGMA user_version = {version + 1}"]:
                    self.execute(statement)

    def _read_rows(self, condition: str, *parameters: object) -> list[Row]:
        selected = f"entry_id IN (SELECT id FROM entries WHERE {condition})"
        with self.transaction(is_read_only=True):
            assignments = self.read_assignments()
            entries = self.execute(
                f"SELECT * FROM entries WHERE {condition}", *parameters
            ).fetchall()
            query = f"SELECT id, record FROM submissions WHERE {selected}"
            submissions = dict(self.execute(query, *parameters).fetchall())
            query = f"SELECT * FROM grades WHERE {selected}"
            grades = {(g["entry_id"], g["question"]): g for g in self.execute(query, *parameters)}
            marks = self._read_marks(selected, parameters)

        rows = []
        for entry in entries:
            record, own_marks = assignments.get(entry["assignment"]), marks[entry["id"]]
            submission = submissions.get(entry["submission_id"])
            # A score given for missing work is flagged when the work arrives.
            absent = {} if submission else {"answer_digest": Status.MISSING.value}
            own_grades = {
                question.name: Grade(
                    question,
                    **_parse_grade(grades.get((entry["id"], question.name))) or absent,
                    marks=own_marks.pop(question.name, ()),
                )
                for question in (record.assignment.questions if record else ())
            }
            variant = VariantRecord(**json.loads(entry["variant"] or "{}"))
            rows.append(
                Row(
                    entry["id"],
                    Submitter(**json.loads(entry["submitter"])),
                    record,
                    SubmissionRecord(**json.loads(submission)) if submission else None,
                    "; ".join(filter(None, [entry["warning"], variant.warning])),
                    entry["evaluation_digest"],
                    json.loads(entry["notes"]),
                    own_grades,
                    own_marks,
                    variant,
                )
            )
        return rows

    def _read_marks(
        self, selected: str, parameters: Sequence[object]
    ) -> dict[int, dict[str, tuple[Mark, ...]]]:
        records = self.execute("SELECT id, text, points FROM rubric_items ORDER BY position")
        items = {record["id"]: RubricItem(*record) for record in records}
        marks: dict[int, dict[str, tuple[Mark, ...]]] = defaultdict(dict)
        query = f"SELECT * FROM marks WHERE NOT is_superseded AND {selected} ORDER BY created_at"
        for record in self.execute(query, *parameters):
            mark = Mark(
                record["id"],
                record["marker"],
                record["points"],
                tuple(items[item_id] for item_id in json.loads(record["item_ids"])),
                record["comment"],
                record["answer_digest"],
            )
            own = marks[record["entry_id"]]
            own[record["question"]] = (*own.get(record["question"], ()), mark)
        return marks


@lru_cache(maxsize=32)  # parsing takes longer than a request of the marking page may
def _parse_assignment_record(
    name: str,
    source: str,
    key_digest: str,
    solutions: str,
    instructions: str,
    roster: str,
    *settings: Any,
) -> AssignmentRecord:
    enrolments = [
        Enrolment(
            **data
            | {"submitter": Submitter(**data["submitter"]), "aliases": tuple(data["aliases"])}
        )
        for data in json.loads(roster)
    ]
    return AssignmentRecord(
        parse_assignment(name, source),
        key_digest,
        json.loads(solutions),
        json.loads(instructions),
        Roster(enrolments),
        *settings,
    )


def _parse_grade(record: sqlite3.Row | None) -> dict[str, Any]:
    if record is None:
        return {}
    result = record["result"] and _parse_result(record["result"])
    return {
        "answer_digest": record["answer_digest"],
        "auto_score": record["auto_score"],
        "result": result,
    }


@lru_cache(maxsize=1024)  # most results of a class are equal
def _parse_result(text: str) -> QuestionResult:
    data = json.loads(text)
    data["checks"] = tuple(CheckResult(**check) for check in data["checks"])
    data["reference_helpers"] = tuple(data.get("reference_helpers", ()))
    return QuestionResult(**data)
