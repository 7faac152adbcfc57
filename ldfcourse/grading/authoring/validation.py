"""Test a key against its assignment, in the kernels that grade students."""

from collections.abc import Iterator

from ldfcourse.grading import GradingError
from ldfcourse.grading.authoring.lint import lint_key
from ldfcourse.grading.authoring.seeds import find_memorisable_questions
from ldfcourse.grading.evaluation.reference import evaluate_answers, find_failing_solutions
from ldfcourse.grading.model.check_suite import CheckSuite, open_check_suite
from ldfcourse.grading.model.key import Key
from ldfcourse.grading.runner.kernel import Limits
from ldfcourse.grading.runner.launcher import KernelLauncher


def find_faults(key: Key, launcher: KernelLauncher, limits: Limits) -> Iterator[str]:
    """Yield each fault of form, failing solution, passing stub and unexpected hint."""
    yield from lint_key(key)
    try:
        with open_check_suite(key) as suite:
            yield from (failures := find_failing_solutions(key, suite, launcher, limits))
            yield from [] if failures else find_memorisable_questions(suite)
            yield from _test_wrong_answers(key, suite, launcher, limits)
    except GradingError as error:
        yield str(error)


def _test_wrong_answers(
    key: Key, suite: CheckSuite, launcher: KernelLauncher, limits: Limits
) -> Iterator[str]:
    for question in key.assignment.code_questions:
        name = question.name
        others = {other: source for other, source in key.solutions.items() if other != name}
        blank = evaluate_answers(others, suite, launcher, limits, question)[name]
        if blank.compute_score(question.points):
            location = key.assignment.locate_cell(question.answer_cell)
            yield f"{location}: the blank answer to {name} {'passes' if blank.passed else 'scores'}"
        for wrong in key.wrong:
            if wrong.question == name:
                answers = others | {name: wrong.source}
                result = evaluate_answers(answers, suite, launcher, limits, question)[name]
                if wrong.hint not in result.hint:
                    outcome = "passes" if result.passed else f"gets {result.hint!r}"
                    yield f"{wrong.location}: it expects {wrong.hint!r}, but {outcome}"
                elif wrong.points not in (None, score := result.compute_score(question.points)):
                    yield f"{wrong.location}: it earns {score:g} points, not {wrong.points:g}"
