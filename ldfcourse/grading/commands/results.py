"""The commands that work on an existing gradebook: mark, merge, export and term."""

import argparse
import getpass
from contextlib import ExitStack, closing

from ldfcourse.grading import GradingError
from ldfcourse.grading.commands import print_lines
from ldfcourse.grading.files import parse_number, write_atomically
from ldfcourse.grading.gradebook.database import Gradebook
from ldfcourse.grading.gradebook.merge import merge_gradebook
from ldfcourse.grading.gradebook.records import EXCUSAL
from ldfcourse.grading.lms.export import export_grades
from ldfcourse.grading.lms.roster import read_roster
from ldfcourse.grading.marking.server import serve_marking_page
from ldfcourse.grading.output import open_output
from ldfcourse.grading.reports.term import compute_weights


def run_mark(args: argparse.Namespace) -> None:
    """Serve the marking page until Ctrl-C, then update the tables and pages."""
    with open_output(args.directory) as output:
        output.write_marks()
        marker = args.marker or getpass.getuser()
        serve_marking_page(output, marker, args.share, args.port, not args.no_browser, print_lines)
        output.write_reports()
        print_lines(*output.notices, f"Updated the tables and pages in {args.directory}.")


def run_merge(args: argparse.Namespace) -> None:
    """Add another copy's marks, including those typed into its marks.csv."""
    with ExitStack() as stack:
        output = stack.enter_context(open_output(args.directory))
        if args.other.is_file():
            other = stack.enter_context(closing(Gradebook(args.other)))
        else:
            other = stack.enter_context(open_output(args.other)).gradebook
        report = merge_gradebook(output.gradebook, other)
        conflicts = [
            f"  {row.student}, {row.assignment_name}: {row.status_text}"
            for row in output.write_reports()
            if "conflicting" in row.status_text
        ]
        print_lines(*output.notices, *report, *conflicts)


def run_export(args: argparse.Namespace) -> None:
    """Write grades.csv and feedback.zip for the LMS."""
    roster_file, grades_path = read_roster(args.roster), args.out / "grades.csv"
    if grades_path.resolve() == args.roster.resolve():
        raise GradingError(f"grades.csv would replace {args.roster}. Pass another --out.")
    with open_output(args.directory) as output:
        prefixes = tuple(args.only) or ""
        rows = [
            r for r in output.write_reports() if r.record and r.assignment_name.startswith(prefixes)
        ]
        if not rows:
            raise GradingError(
                f"{args.directory} has no grades for {' or '.join(prefixes) or 'any assignment'}."
            )
        export = export_grades(
            rows, roster_file, dict(args.column), includes_incomplete=args.incomplete
        )
        if newly_excused := [row for row in export.excused_rows if EXCUSAL not in row.fields]:
            with output.gradebook.transaction():
                for row in newly_excused:
                    output.gradebook.add_mark(
                        row.id, EXCUSAL, marker=args.roster.name, superseded_ids=(), points=1
                    )
                    export.report.append(f"{row.student}, {row.assignment_name}: now excused.")
            output.write_reports()
    write_atomically(grades_path, export.grades)
    write_atomically(args.out / "feedback.zip", export.feedback)
    print_lines(*output.notices, *export.report)
    if any(notice.startswith("Kept") for notice in output.notices):
        print_lines("Edits to pages are not exported. Type comments into marks.csv instead.")
    print_lines(f"Grades: {grades_path}", f"Feedback: {args.out / 'feedback.zip'}")


def run_term(args: argparse.Namespace) -> None:
    """Store the weights, if any are given, and rewrite the tables and pages."""
    with open_output(args.directory) as output:
        gradebook = output.gradebook
        with gradebook.transaction():
            for prefix, text in args.weights:
                names = [name for name in gradebook.read_assignments() if name.startswith(prefix)]
                weight = parse_number(text.rstrip("%"))
                if not names or weight is None or weight < 0:
                    raise GradingError(
                        f"{prefix}={text}: expected a non-negative weight for one of "
                        f"{', '.join(gradebook.read_assignments())}."
                    )
                for name in names:
                    gradebook.update("assignments", {"name": name}, weight=weight)
            unweighted = [n for n, r in gradebook.read_assignments().items() if r.weight is None]
            if args.weights and unweighted:
                raise GradingError(
                    f"Give a weight to {' and '.join(unweighted)} too, even if it is 0."
                )
        output.write_reports()
        weights = compute_weights(gradebook.read_assignments())
        print_lines(*output.notices, *(f"{name}: {weight:.1%}" for name, weight in weights.items()))
        print_lines(f"Term sheet: {args.directory / 'term.csv'}")
