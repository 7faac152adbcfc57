"""Apply the scoring rule to one notebook.

An answer scores if it is right once the whole notebook has run with its out-of-order cells
resolved, or if it is right where it stands: after any cell that defines or completes it. With
partial credit its best version counts, and it is also tried with the reference solutions in place
of the wrong earlier answers that it uses.
"""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import takewhile

from ldfcourse.grading import GradingError
from ldfcourse.grading.checks import NOT_ANSWERED
from ldfcourse.grading.evaluation import helpers, schedules
from ldfcourse.grading.evaluation.session import (
    Attempt,
    Executor,
    Failure,
    Session,
)
from ldfcourse.grading.model.assignment import Question
from ldfcourse.grading.model.check_suite import CheckSuite
from ldfcourse.grading.model.results import Evaluation, QuestionResult, list_earned_points
from ldfcourse.grading.runner.kernel import Limits
from ldfcourse.grading.runner.launcher import KernelLauncher
from ldfcourse.grading.submissions.dependencies import find_forbidden_import, slice_program
from ldfcourse.grading.submissions.statements import Kind, Statement, parse_cells

#: The timeout of a whole notebook, as a multiple of the timeout of one statement.
NOTEBOOK_TIMEOUT_FACTOR = 30
#: If any version may score, listing every choice would too. More literals than this go to review.
MAX_GUESSES = 2


@dataclass
class _Progress:
    """What is known about one question so far."""

    question: Question
    attempt: Attempt = field(default_factory=Attempt)
    forbidden_import: str = ""
    environment_failure: Failure | None = None
    has_failed_hidden_check: bool = False
    tried: set[tuple[Statement, ...]] = field(default_factory=set)
    #: Versions of the answer that terminated a kernel. Running one again would take as long.
    terminating: set[tuple[Statement, ...]] = field(default_factory=set)
    has_passed: bool = False
    reference_helpers: tuple[str, ...] = ()

    @property
    def is_settled(self) -> bool:
        return self.has_passed and not self.forbidden_import


def evaluate_notebook(
    code: list[Statement],
    suite: CheckSuite,
    launcher: KernelLauncher,
    limits: Limits,
    modules: Mapping[str, str] | None = None,
    questions: Iterable[Question] | None = None,
) -> Evaluation:
    """Score ``code`` in the workspace of ``launcher``. ``modules`` are the student's own."""
    timeout = NOTEBOOK_TIMEOUT_FACTOR * max(limits.seconds, Limits.seconds)
    scorer = _Scorer(Executor(code, suite, launcher, limits, timeout), modules or {})
    progress = [_Progress(question) for question in questions or suite.assignment.code_questions]
    scorer.check_all_schedules(code, progress)

    failed = {item.question.name: item for item in progress if not item.has_passed}
    for helper_names, names in helpers.group_by_failed_helpers(list(failed), code, suite).items():
        patched = helpers.insert_reference_solutions(helper_names, code, suite.key)
        executor = Executor(patched, suite, launcher, limits, timeout, holds_reference=True)
        retries = [_Progress(failed[n].question, reference_helpers=helper_names) for n in names]
        _Scorer(executor, modules or {}).check_all_schedules(patched, retries)
        for retry in retries:
            _keep_better_result(failed[retry.question.name], retry)

    failures = scorer.final_failures | scorer.executor.unrunnable
    notes = [failures[statement].message for statement in code if statement in failures]
    results = {item.question.name: _make_result(item, code, failures) for item in progress}
    return Evaluation(results, list(dict.fromkeys(notes)))


class _Scorer:
    def __init__(self, executor: Executor, modules: Mapping[str, str]) -> None:
        self.executor, self.modules = executor, modules
        self.final_failures: dict[Statement, Failure] = {}

    def check_all_schedules(self, code: list[Statement], progress: list[_Progress]) -> None:
        """Try one order of the cells after another, until every answer is settled."""
        assignment = self.executor.suite.assignment
        resolved = schedules.resolve_order(code, assignment)
        try:
            self.check_final_state(resolved, progress)
            if not all(item.is_settled for item in progress):
                corrected = schedules.drop_superseded_definitions(code)
                for schedule in (code, resolved, schedules.resolve_order(corrected, assignment)):
                    self.check_in_place(schedule, progress)
            for item in progress:
                name = item.question.name
                rerun = [] if item.is_settled else schedules.append_rerun(name, resolved)
                if len(rerun) > len(resolved):
                    self.check_final_state(rerun, [item])
        except GradingError as error:  # one notebook must not stop the class
            for item in progress:
                item.environment_failure = Failure(str(error), is_environmental=True)

    def check_final_state(self, schedule: list[Statement], progress: list[_Progress]) -> None:
        """Check the answers after the last statement of ``schedule``."""
        with closing(Session(self.executor, schedule)) as session:
            self.final_failures = self.final_failures or session.failures
            self._check_answers(session, schedule, progress)

    def check_in_place(self, schedule: list[Statement], progress: list[_Progress]) -> None:
        """Check each unsettled answer at each of its checkpoints that has not been tried."""
        plan: dict[int, list[_Progress]] = {}
        for item in progress:
            if not item.is_settled:
                for position, relevant in schedules.find_checkpoints(item.question.name, schedule):
                    if relevant not in item.tried:
                        item.tried.add(relevant)
                        plan.setdefault(position, []).append(item)
        with closing(Session(self.executor, schedule)) as session:
            for position, items in sorted(plan.items()):
                unsettled = [item for item in items if not item.is_settled]
                self._check_answers(session, schedule[:position], unsettled)

    def _check_answers(
        self, session: Session, executed: list[Statement], progress: list[_Progress]
    ) -> None:
        pending = []
        for item in progress:
            version = tuple(s for s in slice_program(item.question.name, executed) if s.binds)
            if version not in item.terminating:
                pending.append((item, version, Attempt()))
        # Visible checks quote the student's errors, so they all run before any hidden check.
        can_quote = not session.has_seen_hidden_input
        for is_hidden in (False, True):
            for item, version, attempt in pending:
                session.run_checks(item.question.name, len(executed), attempt, is_hidden=is_hidden)
                if is_hidden:
                    self._record_attempt(item, version, attempt, can_quote)

    def _record_attempt(
        self, item: _Progress, version: tuple[Statement, ...], attempt: Attempt, can_quote: bool
    ) -> None:
        name, failure = item.question.name, attempt.failure
        earns_more = not item.has_passed and _sum_points(attempt) > _sum_points(item.attempt)
        if failure is None or earns_more or not item.attempt.checks:
            item.attempt, item.has_passed = attempt, failure is None
            if item.question.from_scratch:
                setup = parse_cells(self.executor.suite.assignment.get_sources("setup"))
                item.forbidden_import = find_forbidden_import(
                    name, [*setup, *version], self.modules
                )
        elif (
            not item.has_passed
            and can_quote
            and _rank_attempt(attempt) > _rank_attempt(item.attempt)
        ):
            item.attempt = attempt  # the hint is about the answer, not about a reused name
        for failure in attempt.failures:
            if failure.is_environmental:
                item.environment_failure = item.environment_failure or failure
            if failure.terminated_kernel:
                item.terminating.add(version)
        if next((check.is_hidden for check in attempt.checks if check.hint), False):
            item.has_failed_hidden_check = True


def _sum_points(attempt: Attempt) -> float:
    return sum(list_earned_points(attempt.checks))


def _rank_attempt(attempt: Attempt) -> tuple[float, int, bool]:
    passed_count = len(list(takewhile(lambda check: not check.hint, attempt.checks)))
    is_assertion = bool(attempt.failure and attempt.failure.is_assertion)
    return _sum_points(attempt), passed_count, is_assertion


def _keep_better_result(item: _Progress, retry: _Progress) -> None:
    if retry.has_passed or _sum_points(retry.attempt) > _sum_points(item.attempt):
        item.attempt, item.has_passed = retry.attempt, retry.has_passed
        item.forbidden_import = retry.forbidden_import
        item.reference_helpers = retry.reference_helpers
        item.has_failed_hidden_check |= retry.has_failed_hidden_check


def _make_result(
    item: _Progress, code: list[Statement], failures: Mapping[Statement, Failure]
) -> QuestionResult:
    name, checks = item.question.name, tuple(item.attempt.checks)
    hint = item.attempt.failure.message if item.attempt.failure else ""
    result = QuestionResult(item.has_passed, hint, checks, reference_helpers=item.reference_helpers)
    if item.forbidden_import:
        return replace(result, review_reason=f"uses {item.forbidden_import}")
    literals = {
        s.source
        for s in code
        if name in s.binds and not s.reads and "..." not in s.source and s.kind is Kind.ACTION
    }
    may_gain = item.has_failed_hidden_check if item.has_passed else _sum_points(item.attempt) > 0
    if may_gain and len(literals) > MAX_GUESSES:
        return replace(result, review_reason=f"uses the best of {len(literals)} different values")
    if item.has_passed:
        return result

    dependencies = [s for s in slice_program(name, code) if s in failures]
    if hint == NOT_ANSWERED:
        hint = next((failures[s].message for s in reversed(dependencies) if name in s.binds), hint)
    causes = [failures[s] for s in dependencies if failures[s].is_environmental]
    if cause := next(iter(causes), item.environment_failure):
        return replace(result, hint=hint, review_reason=cause.message, is_retryable=True)
    return replace(result, hint=hint)
