"""A student's score on the visible checks, computed as the grader will compute it."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from ldfcourse.grading import GradingError, require_known_format
from ldfcourse.grading.evaluation.scoring import evaluate_notebook
from ldfcourse.grading.model.assignment import (
    Assignment,
    find_assignments,
    parse_assignment,
    read_assignment,
)
from ldfcourse.grading.model.check_suite import open_check_suite
from ldfcourse.grading.model.key import Key
from ldfcourse.grading.runner.kernel import Limits
from ldfcourse.grading.runner.launcher import KernelLauncher
from ldfcourse.grading.submissions.dependencies import find_local_modules
from ldfcourse.grading.submissions.markers import find_stamps
from ldfcourse.grading.submissions.notebook import extract_code, identify_assignment, read_notebook
from ldfcourse.grading.submissions.written import extract_written_work


def check_notebook(path: Path, limits: Limits) -> tuple[bool, str]:
    """Return whether every visible check passes, and a report. The notebook must be trusted."""
    directory = path.resolve().parent
    try:
        notebook = read_notebook(path.read_bytes(), path.name)
        metadata = notebook.metadata
        candidates: Iterable[Assignment] = map(read_assignment, find_assignments().values())
        if "source" in metadata:
            require_known_format(metadata.get("format"), "it")
            name, source = metadata["assignment"], metadata["source"]
            candidates = [parse_assignment(name, source, directory, is_filled=True)]
        elif find_stamps(notebook):
            raise GradingError(
                "an editor has removed the metadata that describes your variant. Run the check "
                "cells instead. You can still hand this notebook in"
            )
        if not (assignment := identify_assignment(notebook, candidates)):
            raise GradingError("it is none of the assignments")
        code = extract_code(notebook, assignment)
        scripts = {
            file.name: file.read_bytes() for file in directory.glob("*.py") if file.is_file()
        }
        with closing(KernelLauncher()) as launcher, open_check_suite(Key(assignment)) as suite:
            launcher.set_workspace({}, str(directory))
            modules = find_local_modules(code, scripts)
            evaluation = evaluate_notebook(code, suite, launcher, limits, modules)
    except GradingError as error:
        raise GradingError(f"Cannot check {path}: {error}") from error

    width = max(len(question.name) for question in assignment.questions)
    lines, score = [assignment.title], 0.0
    for question in assignment.code_questions:
        result = evaluation.results[question.name]
        earned = question.points * (result.passed and not result.review_reason)
        remark = result.hint or result.review_reason
        if result.review_reason and not result.is_retryable:
            remark = f"It {result.review_reason}. Write your own implementation."
        lines.append(
            f"  {question.name:{width}}  {earned:g}/{question.points:g}  {remark}".rstrip()
        )
        score += earned
    for name, cells in extract_written_work(notebook, assignment).answers.items():
        lines.append(f"  {name:{width}}       {'Your teacher marks this.' if cells else 'Empty.'}")
    hints = {result.hint for result in evaluation.results.values()}
    lines += [note for note in evaluation.notes if note not in hints]
    if assignment.code_questions:
        lines.append(f"Score on the visible checks: {score:g}/{assignment.code_points:g}")
    return score == assignment.code_points, "\n".join(lines)
