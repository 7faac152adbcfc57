"""Grade a class: add its submissions to the gradebook, and evaluate those that need it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from queue import SimpleQueue

from joblib import Parallel, cpu_count, delayed
from tqdm import tqdm

from ldfcourse.grading import GradingError
from ldfcourse.grading.evaluation.reference import find_failing_solutions
from ldfcourse.grading.evaluation.submission import evaluate_submission
from ldfcourse.grading.gradebook import intake, variants
from ldfcourse.grading.gradebook.database import Gradebook
from ldfcourse.grading.gradebook.grades import store_evaluation
from ldfcourse.grading.gradebook.records import AssignmentRecord, Row
from ldfcourse.grading.model.check_suite import CheckSuite, open_check_suite
from ldfcourse.grading.model.key import Key
from ldfcourse.grading.model.results import Evaluation
from ldfcourse.grading.model.stamps import Secret
from ldfcourse.grading.model.students import Roster
from ldfcourse.grading.output import OutputDirectory, has_results, open_output
from ldfcourse.grading.runner.kernel import Limits
from ldfcourse.grading.runner.launcher import KernelLauncher
from ldfcourse.grading.runner.sandbox import SandboxLauncher
from ldfcourse.grading.submissions.archive import IgnoredFile
from ldfcourse.grading.submissions.collection import Collection, open_collection
from ldfcourse.grading.submissions.markers import find_stamps
from ldfcourse.grading.submissions.notebook import read_notebook


@dataclass(frozen=True)
class GradingOptions:
    """The options of ``ldfcourse grade``. None keeps an assignment's stored setting."""

    limits: Limits = field(default_factory=Limits)
    job_count: int | None = None
    is_sandboxed: bool = True
    zip_encoding: str = "utf-8"
    roster: Roster | None = None
    due: str | None = None
    late_penalty_percent: float | None = None
    secret: Secret | None = None
    #: Whether to go on without the secret that an earlier run used.
    allows_missing_secret: bool = False


@dataclass(frozen=True)
class GradingReport:
    """The rows of the assignments that a run concerned, and what happened in it."""

    rows: list[Row]
    evaluated_count: int
    changes: list[str]
    ignored: list[IgnoredFile]
    notices: list[str]


def grade_class(
    source: Path, keys: dict[str, Key], output_directory: Path, options: GradingOptions
) -> GradingReport:
    """Add the directory or zip ``source`` to the gradebook, and bring all its grades up to date."""
    if output_directory.resolve().is_relative_to(source.resolve()):
        raise GradingError(f"{output_directory} is among the submissions. Pass another --out.")
    key_directory = next(key.path.parent for key in keys.values() if key.path)
    assignments = [key.assignment for key in keys.values()]
    with ExitStack() as stack:
        # Invalid typed marks stop the run first, and invalid input creates no directory.
        output = (
            stack.enter_context(open_output(output_directory, key_directory))
            if has_results(output_directory)
            else None
        )
        stored = output.gradebook.read_assignments() if output else {}
        roster = options.roster or Roster()
        default = min(stored) if len(stored) == 1 and stored.keys() <= keys.keys() else ""
        collection = stack.enter_context(
            open_collection(source, assignments, roster, options.zip_encoding, default)
        )
        submitted = {submission.assignment for submission in collection.submissions}
        keys = _apply_secret(keys, stored, collection, options)
        changed = {
            name
            for name in keys.keys() & stored.keys()
            if stored[name].key_digest != intake.compute_key_digest(keys[name])
        }
        pool = _LauncherPool(options, stack)
        for name in sorted(keys.keys() & (submitted | changed)):
            pool.validate_key(keys[name])

        output = output or stack.enter_context(
            open_output(output_directory, key_directory, create=True)
        )
        with output.gradebook.transaction():
            for name in keys.keys() & (submitted | stored.keys()):
                intake.store_key(output.gradebook, keys[name])
            ignored = _store_collection(output.gradebook, collection, source, options)
            for name in keys.keys() & (submitted | changed):
                secret = None if keys[name].hidden_seed is None else options.secret
                variants.store_variants(output.gradebook, keys[name], secret)

        pending = [row for row in output.gradebook.read_rows() if row.assignment_name in keys]
        pending = [row for row in pending if row.needs_evaluation]
        changes = _evaluate_rows(pending, keys, output, pool)
        concerned = submitted | changed | {row.assignment_name for row in pending}
        rows = [row for row in output.write_reports() if row.assignment_name in concerned]
        return GradingReport(rows, len(pending), sorted(changes), ignored, output.notices)


def _apply_secret(
    keys: dict[str, Key],
    stored: dict[str, AssignmentRecord],
    collection: Collection,
    options: GradingOptions,
) -> dict[str, Key]:
    """Seed the keys that use the secret. Omit an unsubmitted one whose secret was not passed."""
    secret, seeded = options.secret, {}
    for name, key in keys.items():
        submissions = [s for s in collection.submissions if s.assignment == name]
        stored_id = stored[name].secret_id if name in stored else ""
        if secret and (submissions or stored_id == secret.id):
            notebooks = (
                read_notebook(s.files[s.notebook_path].read(), s.notebook_path)
                for s in submissions
                if s.notebook_path
            )
            stamps = (stamp for notebook in notebooks for stamp in find_stamps(notebook))
            variants.require_right_secret(name, secret, stored_id, stamps)
            roster = options.roster or (stored[name].roster if name in stored else Roster())
            if key.variant_blocks and not roster.enrolments:
                raise GradingError(f"The variants of {name} need --roster as well as --secret.")
            seeded[name] = replace(key, hidden_seed=secret.derive_hidden_seed(name))
        elif not stored_id or (submissions and options.allows_missing_secret):
            seeded[name] = key
        elif submissions:
            raise GradingError(
                f"{name} was graded with a secret. Pass it with --secret or, if it is lost, pass "
                "--no-secret."
            )
    return seeded


def _store_collection(
    gradebook: Gradebook, collection: Collection, source: Path, options: GradingOptions
) -> list[IgnoredFile]:
    submitted = {submission.assignment for submission in collection.submissions} - {""}
    settings = {"due": options.due, "late_penalty_percent": options.late_penalty_percent}
    settings = {column: value for column, value in settings.items() if value is not None}
    targets = {collection.main_assignment} if collection.main_assignment else submitted
    if options.due and len(targets) > 1:
        raise GradingError("--due applies to one assignment. Select it with --only.")
    for name in targets:
        if settings:
            gradebook.update("assignments", {"name": name}, **settings)
        if options.roster:
            intake.store_roster(gradebook, name, options.roster)
    ignored = intake.add_collection(gradebook, collection, str(source.resolve()))
    for name in submitted:
        intake.update_missing_students(gradebook, name)
    return ignored


def _evaluate_rows(
    rows: list[Row], keys: dict[str, Key], output: OutputDirectory, pool: "_LauncherPool"
) -> list[str]:
    changes = []
    with tqdm(desc="Grading", total=len(rows), unit="notebook", disable=not rows) as progress:
        for name in sorted({row.assignment_name for row in rows}):
            own_rows = [row for row in rows if row.assignment_name == name]
            with open_check_suite(keys[name]) as suite:
                for row, evaluation in pool.evaluate(own_rows, suite, output.gradebook.path):
                    # Only this thread stores, so a kernel killed by Ctrl-C never counts as a crash.
                    changes += store_evaluation(output.gradebook, row, evaluation)
                    progress.update()
    return changes


class _LauncherPool:
    """One launcher for each job. Closing ``stack`` kills every kernel."""

    def __init__(self, options: GradingOptions, stack: ExitStack) -> None:
        launcher_type = SandboxLauncher if options.is_sandboxed else KernelLauncher
        self._limits = options.limits
        self._launchers = [
            stack.enter_context(closing(launcher_type()))
            for _ in range(options.job_count or cpu_count())
        ]

    def validate_key(self, key: Key) -> None:
        with open_check_suite(key) as suite:
            if faults := find_failing_solutions(key, suite, self._launchers[0], self._limits):
                raise GradingError(
                    f"{key.assignment.name}: {faults[0]}. Correct the key (see ldfcourse "
                    "check-key), or increase --timeout or --memory."
                )

    def evaluate(
        self, rows: list[Row], suite: CheckSuite, gradebook_path: Path
    ) -> Iterator[tuple[Row, Evaluation]]:
        idle: SimpleQueue[KernelLauncher] = SimpleQueue()
        for launcher in self._launchers[: len(rows)]:
            idle.put(launcher)

        def evaluate_row(row: Row) -> tuple[Row, Evaluation]:
            assert row.submission
            with closing(Gradebook(gradebook_path)) as gradebook:  # one connection per thread
                files = {
                    p: gradebook.read_file(digest) for p, digest in row.submission.files.items()
                }
            launcher = idle.get()
            try:
                path, errors = row.submission.notebook_path, row.submission.read_errors
                return row, evaluate_submission(
                    files, path, errors, suite, row.variant, launcher, self._limits
                )
            finally:
                idle.put(launcher)

        # Threads suffice, since each waits for a kernel, which is a separate process.
        parallel = Parallel(
            idle.qsize(), backend="threading", batch_size=1, return_as="generator_unordered"
        )
        return iter(parallel(map(delayed(evaluate_row), rows)))
