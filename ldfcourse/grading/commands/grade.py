"""The command grade."""

import argparse
from collections import Counter
from collections.abc import Iterator

from ldfcourse.grading import GradingError
from ldfcourse.grading.batch import GradingOptions, GradingReport, grade_class
from ldfcourse.grading.commands import print_lines
from ldfcourse.grading.gradebook.records import Row, Status
from ldfcourse.grading.lms.roster import add_canvas_groups, read_roster
from ldfcourse.grading.model.key import read_keys
from ldfcourse.grading.model.stamps import read_secret
from ldfcourse.grading.model.students import Lms, Roster, normalise_name
from ldfcourse.grading.runner.bubblewrap import require_sandbox
from ldfcourse.grading.runner.kernel import Limits

_MAX_PRINTED_FILES = 10


def run_grade(args: argparse.Namespace) -> None:
    """Grade a class, and print what needs the lecturer's attention."""
    if not args.no_sandbox:
        require_sandbox(filter(None, [args.key, args.submissions, args.out, args.secret]))
    if args.secret and args.secret.resolve().is_relative_to(args.submissions.resolve()):
        raise GradingError(f"Move {args.secret} out of {args.submissions}, which submissions read.")
    roster = read_roster(args.roster).roster if args.roster else None
    if args.groups:
        roster = add_canvas_groups(roster or Roster(), args.groups)
    options = GradingOptions(
        limits=Limits(args.timeout, args.memory),
        job_count=args.jobs,
        is_sandboxed=not args.no_sandbox,
        zip_encoding=args.zip_encoding,
        roster=roster,
        due=args.due,
        late_penalty_percent=args.late_penalty,
        secret=read_secret(args.secret) if args.secret else None,
        allows_missing_secret=args.no_secret,
    )
    report = grade_class(args.submissions, read_keys(args.key, *args.only), args.out, options)
    print_lines(*_format_report(report))
    print_lines(f"Marks: {args.out / 'marks.csv'}", f"Class page: {args.out / 'class.html'}")
    if any(row.unmarked_count or row.status[0] is Status.REVIEW for row in report.rows):
        print_lines(f"Next: ldfcourse mark {args.out}")


def _format_report(report: GradingReport) -> Iterator[str]:
    yield from report.notices
    counts = Counter(row.status[0] for row in report.rows)
    summary = ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])
    yield f"Executed {report.evaluated_count} notebooks. Rows: {summary}."
    for row in report.rows:
        for remark in _list_remarks(row):
            yield f"  {row.student}, {row.assignment_name or 'unknown assignment'}: {remark}"
    if report.changes:
        yield "Changed:"
        yield from (f"  {change}" for change in report.changes)
    if report.ignored:
        yield f"Ignored {len(report.ignored)} files, all listed in ignored.csv:"
        yield from (f"  {f.path}: {f.reason}" for f in report.ignored[:_MAX_PRINTED_FILES])


def _list_remarks(row: Row) -> Iterator[str]:
    if row.status[0] is not Status.OK:
        yield row.status_text
    if row.late_days:
        yield f"late by {row.late_days} day{'s' * (row.late_days > 1)}"
    if obsolete := [name for name in row.fields if not name.startswith(":")]:
        yield f"the marks for {', '.join(obsolete)} do not count: there is no such question"
    if not row.record:
        yield "to mark it, grade it again with --only and its assignment"
    if not (row.record and row.submission):
        return
    if row.record.roster.enrolments and not row.enrolments and not row.submitter.is_anonymous:
        yield "not on the roster"
    if row.submitter.lms == row.record.roster.lms == Lms.CANVAS and len(row.enrolments) == 1:
        (member,) = row.enrolments
        is_renamed = normalise_name(member.submitter.name) != normalise_name(row.submitter.name)
        if not member.group and is_renamed:
            yield (
                f"submitted by {member.submitter.name} under another name; if it is a group's, "
                "pass --groups, or its other members count as missing"
            )
    if row.record.due and not row.submitted_at and row.submitter.lms != Lms.CANVAS:
        yield "the time of submission is unknown; if it was late, type late_days in marks.csv"
    if not (row.submission.notebook_path or row.submission.problem):
        yield "imported without its notebook; to regrade it, grade its archive again"
