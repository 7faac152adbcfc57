"""Load an assignment's visible and hidden checks as functions, in the grader's process."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from types import CodeType
from typing import Any

import numpy as np

from ldfcourse.grading import GradingError
from ldfcourse.grading.checks import Check
from ldfcourse.grading.model.assignment import Assignment
from ldfcourse.grading.model.key import Key
from ldfcourse.grading.model.results import CheckResult


@dataclass(frozen=True)
class WeightedCheck:
    """A check with its share of the question's points, which is 0 without partial credit."""

    function: Check
    is_hidden: bool
    title: str = ""
    points: float = 0

    def make_result(self, hint: str) -> CheckResult:
        """Return the outcome of this check. An empty ``hint`` means that it passed."""
        return CheckResult(self.is_hidden, hint, self.title, self.points)


@dataclass(frozen=True)
class CheckSuite:
    """An assignment's checks, by question."""

    key: Key
    visible: dict[str, list[WeightedCheck]]
    hidden: dict[str, list[WeightedCheck]]
    #: The names that the setup cells define.
    setup_namespace: dict[str, Any]
    get_solution: Callable[[str], Any]
    has_partial_credit: bool

    @property
    def assignment(self) -> Assignment:
        """The assignment that the checks belong to."""
        return self.key.assignment

    def remove_partial_credit(self) -> "CheckSuite":
        """Return the same checks under the all-or-nothing rule of format 1."""
        visible, hidden = (
            {name: [replace(c, points=0) for c in own] for name, own in checks.items()}
            for checks in (self.visible, self.hidden)
        )
        return replace(self, visible=visible, hidden=hidden, has_partial_credit=False)


@contextmanager
def open_check_suite(key: Key) -> Iterator[CheckSuite]:
    """Execute the setup and collect the checks.

    Inside the block the working directory is the assignment's, since checks and solutions open
    data files by relative path.
    """
    with chdir(key.assignment.directory):
        yield load_check_suite(key)


def load_check_suite(key: Key) -> CheckSuite:
    """Return the checks of ``key``. The working directory must be the assignment's."""
    assignment = key.assignment
    names = [question.name for question in assignment.code_questions]
    setup_namespace = execute_trusted(assignment.locate_sources("setup"), {})

    @cache
    def get_solution(name: str) -> Any:
        return execute_trusted(key.locate_solution_sources(name), dict(setup_namespace))[name]

    def collect_checks(
        sources: Mapping[str, str], is_hidden: bool, secret_seed: int | None = None
    ) -> dict[str, list[WeightedCheck]]:
        checks: dict[str, list[WeightedCheck]] = defaultdict(list)

        def create_rng(seed: int) -> np.random.Generator:
            return np.random.default_rng(seed if secret_seed is None else [seed, secret_seed])

        def register_check(
            name: str, *, title: str = "A hidden check", points: float = 0, **_: Any
        ) -> Callable[[Check], None]:
            if name not in names:
                raise NameError(f"there is no question {name}")
            share = points if is_hidden and assignment.has_partial_credit else 0
            return lambda check: checks[name].append(WeightedCheck(check, is_hidden, title, share))

        overrides = {"check": register_check, "solution": get_solution, "create_rng": create_rng}
        execute_trusted(sources, setup_namespace | overrides)
        return dict(checks)

    visible = collect_checks(assignment.locate_sources("check"), is_hidden=False)
    hidden = collect_checks(key.hidden, is_hidden=True)
    if key.hidden_seed is not None and key.draws_hidden_inputs:
        # The public inputs still run, since the key's wrong answers are known to fail on those.
        for name, checks in collect_checks(key.hidden, True, key.hidden_seed).items():
            hidden[name] = list(map(_chain_checks, hidden[name], checks))
    for question in assignment.code_questions:
        if any(check.points for check in hidden.get(question.name, ())):
            remainder = _compute_visible_points(key, question.name, question.points, hidden)
            visible[question.name] = [
                replace(check, title="The visible check", points=remainder)
                for check in visible[question.name]
            ]
    return CheckSuite(
        key, visible, hidden, setup_namespace, get_solution, assignment.has_partial_credit
    )


def describe_setup_error(location: str, error: object) -> str:
    """Return the message for teacher's code that failed, with the remedy for a missing file."""
    message = f"{location}: the code failed with {error}."
    if "FileNotFoundError" in message:
        message += (
            " Put each data file beside the assignment, and declare it in the front matter, "
            "as in `ldfcourse: {format: 1, files: [heights.csv]}`."
        )
    return message


def execute_trusted(sources: Mapping[str, str], namespace: dict[str, Any]) -> dict[str, Any]:
    """Execute the teacher's ``sources``, by location, in ``namespace``, and return it."""
    for location, source in sources.items():
        try:
            exec(_compile_source(source, location), namespace)
        except Exception as error:
            description = f"{type(error).__name__}: {error}"
            raise GradingError(describe_setup_error(location, description)) from error
    return namespace


@lru_cache(maxsize=256)  # most blocks are equal in all variants
def _compile_source(source: str, location: str) -> CodeType:
    # optimize=0 keeps assertions under `python -O`, where every check would pass.
    return compile(source, location, "exec", dont_inherit=True, optimize=0)


def _chain_checks(first: WeightedCheck, second: WeightedCheck) -> WeightedCheck:
    def run_both(answer: Any) -> None:
        first.function(answer)
        second.function(answer)

    return replace(first, function=run_both)


def _compute_visible_points(
    key: Key, name: str, total: float, hidden: Mapping[str, list[WeightedCheck]]
) -> float:
    for check in hidden[name]:
        if not isinstance(check.points, int | float) or check.points < 0:
            raise GradingError(
                f"{key.path}: a hidden check on {name} has points={check.points!r}. Give it a "
                "positive number."
            )
    shared = sum(check.points for check in hidden[name])
    if (remainder := round(total - shared, 4)) <= 0:
        raise GradingError(
            f"{key.path}: the hidden checks on {name} carry {shared:g} of its {total:g} points. "
            "Leave some for the visible check."
        )
    return remainder
