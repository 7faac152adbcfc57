"""Execute a schedule in a kernel, and run checks on its answers from outside that kernel."""

import re
import time
from dataclasses import dataclass, field
from itertools import takewhile

from ldfcourse.grading import GradingError
from ldfcourse.grading.checks import NOT_ANSWERED, MalformedResult, format_hint
from ldfcourse.grading.model.check_suite import CheckSuite, WeightedCheck, describe_setup_error
from ldfcourse.grading.model.results import CheckResult
from ldfcourse.grading.rpc import AnswerError
from ldfcourse.grading.runner.kernel import Kernel, KernelTerminated, Limits
from ldfcourse.grading.runner.launcher import KernelLauncher
from ldfcourse.grading.submissions.statements import Kind, Statement, has_newer_syntax, parse_cells

_PRELOADABLE_MODULES = {"cvxopt", "matplotlib.pyplot", "pandas", "scipy.linalg", "sklearn.svm"}
# Errors that the student's own computer may not raise: it has other packages, files and limits.
_ENVIRONMENT_ERROR = re.compile(
    r"(Import|ModuleNotFound|Syntax|OS|FileNotFound|Permission|URL|Connection\w*)Error\b"
    r"|OutputLimitError|gaierror|AttributeError: (module '|`np\.)|Exception: File `.*not found"
    # These follow from another version of a library, or a program that the sandbox lacks.
    r"|AttributeError: '(DataFrame|Series|numpy\.\w+)' object|RuntimeError: .*latex"
    r"|TypeError: .*(unexpected keyword argument|arrays can be converted to Python scalars)"
)


@dataclass(frozen=True)
class Failure:
    """Why a statement or check failed, in words that the student may see."""

    message: str
    #: Whether the cause may be the grader's environment or limits.
    is_environmental: bool = False
    terminated_kernel: bool = False
    is_assertion: bool = False


@dataclass
class Attempt:
    """The checks that have run on one answer at one point of a schedule."""

    checks: list[CheckResult] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    @property
    def failure(self) -> Failure | None:
        """The first failure, which gives the hint."""
        return self.failures[0] if self.failures else None

    @property
    def is_open(self) -> bool:
        """Whether a further check can affect the score."""
        is_final = any(f.terminated_kernel or f.message == NOT_ANSWERED for f in self.failures)
        return not self.failures or (self.checks[0].points > 0 and not is_final)

    def record_outcome(self, check: WeightedCheck, failure: Failure | None) -> None:
        """Add the result of ``check``."""
        self.checks.append(check.make_result(failure.message if failure else ""))
        self.failures += [failure] if failure else []


class Executor:
    """What all sessions of one notebook share: its limits, and the statements that cannot run."""

    def __init__(
        self,
        code: list[Statement],
        suite: CheckSuite,
        launcher: KernelLauncher,
        limits: Limits,
        timeout: float,
        *,
        holds_reference: bool = False,
    ) -> None:
        #: Whether ``code`` includes a reference solution, which no message may quote.
        self.holds_reference = holds_reference
        self.suite, self.launcher, self.limits = suite, launcher, limits
        self._timeout, self._deadline = timeout, time.monotonic() + timeout
        self.unrunnable = {
            statement: Failure(
                f"Code cell {statement.cell} could not be parsed. {statement.syntax_error}",
                is_environmental=has_newer_syntax(statement),
            )
            for statement in code
            if statement.kind is Kind.INVALID
        }
        self.failed_in_batch: set[Statement] = set()
        self._imported_names = {alias for statement in code for alias, _ in statement.imports}
        # The student's imports only select among known modules, as the fork server imports them.
        imported = [path for statement in code for _, path in statement.imports]
        setup = parse_cells(suite.assignment.get_sources("setup"))
        self._preload = {path for statement in setup for _, path in statement.imports}
        self._preload |= {m for m in _PRELOADABLE_MODULES if any(p.startswith(m) for p in imported)}

    def start_kernel(self) -> Kernel:
        """Return a new kernel in which the assignment's setup has run."""
        kernel = Kernel(self.launcher, self.limits, self._preload)
        for location, source in self.suite.assignment.locate_sources("setup").items():
            try:
                error: BaseException | None = kernel.execute(source, is_trusted=True)
            except KernelTerminated as termination:
                error = termination
            if error:
                kernel.stop()
                raise GradingError(describe_setup_error(location, error))
        return kernel

    def is_environmental(self, error: AnswerError) -> bool:
        """Return whether the student's own computer may not raise ``error``."""
        # A name is undefined if `try` has hidden the failure of its import.
        undefined = re.match(r"NameError: name '(\w+)'", str(error))
        is_failed_import = undefined and undefined[1] in self._imported_names
        return bool(is_failed_import or _ENVIRONMENT_ERROR.match(str(error)))

    def enforce_deadline(self) -> None:
        """Raise an error once the time for all schedules together is used up."""
        if time.monotonic() > self._deadline:
            raise GradingError(
                f"Notebook execution exceeded the total timeout of {self._timeout:g} s."
            )


class Session:
    """One schedule in a kernel. A terminated kernel is replaced, and the schedule is replayed."""

    def __init__(self, executor: Executor, schedule: list[Statement]) -> None:
        self._executor, self._schedule = executor, schedule
        self._kernel: Kernel | None = None
        self._executed_count = 0
        self.failures: dict[Statement, Failure] = {}
        #: Once this is set, text from the kernel could quote a hidden input or a solution.
        self.has_seen_hidden_input = executor.holds_reference

    def run_checks(self, name: str, position: int, attempt: Attempt, *, is_hidden: bool) -> None:
        """Extend ``attempt`` with checks on ``name``, after ``position`` statements have run."""
        suite = self._executor.suite
        for check in (suite.hidden if is_hidden else suite.visible).get(name, ()):
            if attempt.is_open:
                attempt.record_outcome(check, self._run_check(check, name, position))

    def close(self) -> None:
        """Stop the kernel."""
        if self._kernel is not None:
            self._kernel.stop()
        self._kernel, self._executed_count = None, 0

    def _run_check(self, check: WeightedCheck, name: str, position: int) -> Failure | None:
        kernel = self._advance_to(position)
        self.has_seen_hidden_input |= check.is_hidden
        failure = None
        try:
            with kernel.serve_answer(name) as channel:
                try:
                    check.function(channel.call(0))
                except Exception as error:
                    if isinstance(error, AnswerError) and error.kind == "MemoryError":
                        raise kernel.make_memory_error() from None
                    failure = Failure(
                        self._format_hint(error, check),
                        isinstance(error, AnswerError) and self._executor.is_environmental(error),
                        is_assertion=isinstance(error, AssertionError),
                    )
        except KernelTerminated as termination:
            self.close()
            return Failure(f"Your code {termination}.", True, terminated_kernel=True)
        return failure

    def _format_hint(self, error: Exception, check: WeightedCheck) -> str:
        hint = format_hint(error, hidden=self.has_seen_hidden_input)
        # A visible check may put the answer's result into its message, unless that is a literal.
        may_quote = isinstance(error, AssertionError) and not check.is_hidden
        if may_quote and self.has_seen_hidden_input:
            is_literal = hint in check.function.__code__.co_consts
            return hint if is_literal else "The result is not right."
        names_case = isinstance(error, AssertionError) and not isinstance(error, MalformedResult)
        if check.is_hidden and check.title and not names_case and hint != NOT_ANSWERED:
            return f"{hint} The case that failed: {check.title}."
        return hint

    def _advance_to(self, position: int) -> Kernel:
        while True:
            self._executor.enforce_deadline()
            if self._kernel is None:
                self._kernel = self._executor.start_kernel()
            if self._executed_count >= position:
                return self._kernel
            pending = self._schedule[self._executed_count : position]
            if len(batch := list(takewhile(self._is_batchable, pending))) > 1:
                self._execute_batch(self._kernel, batch)
                continue
            self._executed_count += 1
            if pending[0].kind is not Kind.CHECK and pending[0] not in self._executor.unrunnable:
                self._execute_statement(self._kernel, pending[0])

    def _is_batchable(self, statement: Statement) -> bool:
        is_repeatable = statement.kind in (Kind.DEFINITION, Kind.CHECK)
        return is_repeatable and statement not in self._executor.failed_in_batch

    def _execute_batch(self, kernel: Kernel, batch: list[Statement]) -> None:
        """Save round trips on consecutive definitions. After a failure they run one by one."""
        try:
            if not kernel.execute("\n".join(statement.source for statement in batch)):
                self._executed_count += len(batch)
                return
        except KernelTerminated:
            self.close()
        self._executor.failed_in_batch.update(batch)

    def _execute_statement(self, kernel: Kernel, statement: Statement) -> None:
        try:
            error = kernel.execute(statement.source)
        except KernelTerminated as termination:
            message = f"Code cell {statement.cell} {termination}."
            self._executor.unrunnable[statement] = Failure(message, True, terminated_kernel=True)
            self.close()
            return
        if error and not self.has_seen_hidden_input:
            message = f"Code cell {statement.cell} raised {error}"
            self.failures[statement] = Failure(message, self._executor.is_environmental(error))
