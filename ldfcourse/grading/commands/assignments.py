"""The commands that need no gradebook: check, check-key and export-nbgrader."""

import argparse
from contextlib import closing

from ldfcourse.grading.authoring.nbgrader_export import export_course
from ldfcourse.grading.authoring.seeds import SeedReport, validate_seeds
from ldfcourse.grading.authoring.validation import find_faults
from ldfcourse.grading.commands import print_lines
from ldfcourse.grading.model.key import read_keys
from ldfcourse.grading.runner.bubblewrap import diagnose_sandbox
from ldfcourse.grading.runner.kernel import Limits
from ldfcourse.grading.runner.launcher import KernelLauncher
from ldfcourse.grading.runner.sandbox import SandboxLauncher
from ldfcourse.grading.self_check import check_notebook


def run_check(args: argparse.Namespace) -> int:
    """Score a student's own notebook."""
    passed, report = check_notebook(args.notebook, Limits(args.timeout, args.memory))
    print_lines(report)
    return 0 if passed else 1


def run_check_key(args: argparse.Namespace) -> int:
    """Test each key, in the sandbox if there is one."""
    keys, has_faults = read_keys(args.key, *args.names), False
    if diagnosis := diagnose_sandbox():
        print_lines(f"Running without the sandbox that grade uses: {diagnosis}")
    with closing(KernelLauncher() if diagnosis else SandboxLauncher()) as launcher:
        for name, key in keys.items():
            faults = list(find_faults(key, launcher, Limits(args.timeout, args.memory)))
            # In this process nothing has a timeout, so the key must pass in a kernel first.
            report = SeedReport() if faults else validate_seeds(key, args.seeds)
            faults += report.faults
            counts = (
                f"{len(key.assignment.code_questions)} questions, {len(key.wrong)} wrong answers"
            )
            print_lines(f"{name}: {counts}, {len(faults)} faults", *(f"  {f}" for f in faults))
            for question, count in report.answer_counts.items():
                print_lines(f"  {question} varies: {count} different answers on {args.seeds} seeds")
            has_faults |= bool(faults)
    return int(has_faults)


def run_export_nbgrader(args: argparse.Namespace) -> None:
    """Write the assignments and the configuration for nbgrader."""
    paths = export_course(read_keys(args.key, *args.only).values(), args.course)
    print_lines(*(f"Wrote {path}" for path in paths))
