"""Fill in an LMS's export with the grades, and zip the feedback under names that it accepts."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from ldfcourse.grading.files import format_number, format_table, parse_number
from ldfcourse.grading.gradebook.records import Row, Status
from ldfcourse.grading.lms.columns import GradeColumn, match_columns
from ldfcourse.grading.lms.roster import RosterFile
from ldfcourse.grading.model.assignment import Assignment
from ldfcourse.grading.model.students import Enrolment, Lms
from ldfcourse.grading.reports.pages import render_feedback_notebook, render_feedback_page

_PROTECTED_GRADES = {"EX", "N/A"}  # Canvas: excused, and not assigned to this student


@dataclass
class Export:
    """The content of grades.csv and feedback.zip, and a report on them."""

    grades: bytes = b""
    feedback: bytes = b""
    report: list[str] = field(default_factory=list)
    #: The rows of students whom the LMS has excused.
    excused_rows: list[Row] = field(default_factory=list)


def export_grades(
    rows: list[Row],
    roster_file: RosterFile,
    titles: Mapping[str, str],
    *,
    includes_incomplete: bool = False,
) -> Export:
    """Return the export with each complete row's grade filled in, and all other cells unchanged."""
    assignments = {row.assignment_name: row.record.assignment for row in rows if row.record}
    columns = match_columns(
        roster_file, [assignments[n] for n in sorted(assignments)], rows, titles
    )
    filler = _Filler(roster_file, includes_incomplete)
    for name, column in columns.items():
        filler.fill_column(
            assignments[name], column, [r for r in rows if r.assignment_name == name]
        )

    if roster_file.roster.lms == Lms.CANVAS:
        unmatched = sorted(assignments.keys() - columns.keys())
        filler.report += [f"{name}: no column found; name one with --column." for name in unmatched]

    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as feedback:
        for path, content in filler.feedback.items():
            feedback.writestr(path, content)
    table = [roster_file.table.header, *filler.cells.values()]
    grades = format_table(table, roster_file.table.delimiter)
    return Export(grades, archive.getvalue(), filler.report, filler.excused_rows)


class _Filler:
    def __init__(self, roster_file: RosterFile, includes_incomplete: bool) -> None:
        self.roster, self.header = roster_file.roster, roster_file.table.header
        self.row_numbers = {enrolment: n for n, enrolment in roster_file.enrolments.items()}
        self.cells = {number: list(cells) for number, cells in roster_file.table.rows.items()}
        self.includes_incomplete = includes_incomplete
        self.feedback: dict[str, bytes] = {}
        self.report: list[str] = []
        self.excused_rows: list[Row] = []

    def fill_column(self, assignment: Assignment, column: GradeColumn, rows: list[Row]) -> None:
        # A course that skips the written questions sets up its column with the other points.
        written = [row.grades[q.name].score for row in rows for q in assignment.written_questions]
        skips_written = column.maximum == assignment.code_points != 0 and set(written) <= {None}
        maximum = assignment.code_points if skips_written else assignment.points
        scale = (column.maximum or maximum) / maximum

        claims: dict[Enrolment, list[Row]] = defaultdict(list)
        remarks = []
        for row in rows:
            enrolments = self._find_enrolments(row)
            old_grades = {self.cells[self.row_numbers[e]][column.index] for e in enrolments}
            if old_grades and {grade.strip().upper() for grade in old_grades} <= _PROTECTED_GRADES:
                self.excused_rows.append(row)
            if row.status[0] in (Status.MISSING, Status.EXCUSED):
                remarks.append(f"{row.student}: left unchanged ({row.status_text})")
            elif (reason := _find_gap(row, skips_written)) and not (
                self.includes_incomplete and row.total is not None
            ):
                remarks.append(f"{row.student}: left unchanged ({reason})")
            else:
                for enrolment in enrolments:
                    claims[enrolment].append(row)
                if not enrolments:
                    cause = "anonymous" if row.submitter.is_anonymous else "not on the roster"
                    remarks.append(f"{row.student}: no grade written ({cause})")
                if not self._add_feedback(row):
                    remarks.append(f"{row.student}: no feedback file (no upload to attach it to)")

        count = 0
        for enrolment, (row, *others) in claims.items():
            cells = self.cells[self.row_numbers[enrolment]]
            total = (row.total or 0) - row.compute_late_penalty(maximum)
            old, grade = cells[column.index].strip(), round(total * scale, 2)
            if others:
                remarks.append(f"{row.student}: left unchanged (also matches {others[0].student})")
            elif old.upper() in _PROTECTED_GRADES:
                remarks.append(f"{row.student}: left unchanged (the LMS says {old})")
            else:
                cells[column.index] = f"{grade:.2f}"  # both systems accept a full stop everywhere
                count += 1
                if old and parse_number(old) != grade:
                    remarks.append(f"{row.student}: {old} replaced by {format_number(grade)}")
        scaling = f", scaled from {maximum:g} to {column.maximum:g} points" if scale != 1 else ""
        title = self.header[column.index]
        self.report.append(f"{assignment.name}: {count} grades written to {title!r}{scaling}.")
        self.report += [f"  {remark}" for remark in remarks]

    def _find_enrolments(self, row: Row) -> list[Enrolment]:
        # Only the stored roster knows the members of a Canvas group.
        members = [enrolment.submitter for enrolment in row.enrolments if enrolment.group]
        submitters = members or [row.submitter]
        return [e for submitter in submitters for e in self.roster.find_enrolments(submitter)]

    def _add_feedback(self, row: Row) -> bool:
        submission = row.submission
        if not (submission and submission.feedback_stem and row.submitter.lms == self.roster.lms):
            return False
        # Canvas shows the upload under the name of the student's own file, extension included.
        if row.submitter.lms == Lms.CANVAS and submission.uploaded_name.lower().endswith(".ipynb"):
            self.feedback[f"{submission.feedback_stem}.ipynb"] = render_feedback_notebook(row)
        else:
            self.feedback[f"{submission.feedback_stem}.html"] = render_feedback_page([row])
        return True


def _find_gap(row: Row, skips_written: bool) -> str:
    """Return why a row's total is not final, or an empty string."""
    if row.status[0] is not Status.OK:
        return row.status_text
    grades = [g for g in row.grades.values() if not (skips_written and g.question.is_written)]
    unmarked = [grade.question.name for grade in grades if grade.score is None]
    return f"unmarked: {', '.join(unmarked)}" if unmarked else ""
