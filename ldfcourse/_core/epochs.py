"""The epoch driver of every rule that visits the samples in cyclic order.

A rule supplies one pass. The driver owns the epochs, the learning rates, the stopping test, the
snapshots and the overflow error.
"""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ldfcourse._core.schedules import OVERFLOW_REMEDY, Schedule
from ldfcourse._core.typing import Floats
from ldfcourse._core.validation import check_integer

# Compiled code cannot be interrupted, so these bound one call of a pass.
_MAX_MULTIPLICATIONS_PER_CALL = 20_000_000
_MAX_ROWS_PER_CALL = 2**14

NOT_CONVERGED_MESSAGE = (
    "before a pass without an update. This does not tell whether the classes are separable: raise "
    "max_iter or standardise the features, or let HoKashyap decide a two-class problem."
)


class UpdateRule(NamedTuple):
    """A training rule, bound to its data. Its functions may raise OverflowError."""

    #: ``run_pass(rates, start, stop)`` visits those rows, uses ``rates[k]`` for its k-th update,
    #: and returns the number of updates. There are at least ``stop - start`` rates.
    run_pass: Callable[[Floats, int, int], int]
    #: The array that the pass updates in place.
    weights: Floats
    #: The number of rows in an epoch. It is 1 for a batch rule.
    row_count: int
    #: Roughly the number of multiplications for one row.
    row_cost: int
    #: The stopping test, given the number of updates in the epoch that has just ended.
    has_converged: Callable[[int], bool] = lambda update_count: update_count == 0
    #: ``skip_rows(start, stop)`` returns the first row that may need an update, or ``stop``. It is
    #: optional, and saves calls when snapshots are frequent or few rates are known.
    skip_rows: Callable[[int, int], int] | None = None
    #: Ends the warning "<estimator> stopped at max_iter=<number> epochs ...". None omits it.
    not_converged_message: str | None = NOT_CONVERGED_MESSAGE
    #: Follows the error "<estimator>'s weights or scores overflowed."
    overflow_remedy: str = OVERFLOW_REMEDY


def adapt_batch_pass(run_batch_pass: Callable[[float], int]) -> Callable[[Floats, int, int], int]:
    """Return the ``run_pass`` of a batch rule, which takes one rate and updates at most once."""
    return lambda rates, start, stop: run_batch_pass(rates[0])


def run_epochs(
    model: Any, rule: UpdateRule, schedule: Schedule, every: int | None, max_iter: Any = None
) -> Iterator[int]:
    """Run ``rule`` for at most ``max_iter`` epochs (by default, the model's), yielding the count.

    It yields after every ``every`` updates (never, for None) and at the end, with the model's
    ``n_iter_`` (epochs begun), ``n_updates_`` and ``converged_`` up to date.
    """
    name = type(model).__name__
    max_iter = check_integer(
        "max_iter", model.max_iter if max_iter is None else max_iter, at_least=1
    )
    try:
        for epoch, update_count, converged in _run_passes(rule, schedule, max_iter, every):
            if not np.isfinite(rule.weights).all():
                raise OverflowError
            model.n_iter_, model.n_updates_, model.converged_ = epoch, update_count, bool(converged)
            if converged is False and rule.not_converged_message:
                message = f"{name} stopped at max_iter={max_iter} epochs"
                warnings.warn(f"{message} {rule.not_converged_message}", ConvergenceWarning, 2)
            yield update_count
    except OverflowError:
        raise ValueError(f"{name}'s weights or scores overflowed. {rule.overflow_remedy}") from None


def _run_passes(
    rule: UpdateRule, schedule: Schedule, max_iter: int, every: int | None
) -> Iterator[tuple[int, int, bool | None]]:
    """Yield the epoch, the update count and whether the rule converged: None until the end."""
    run_pass, row_count = rule.run_pass, rule.row_count
    max_rows = min(_MAX_ROWS_PER_CALL, 1 + _MAX_MULTIPLICATIONS_PER_CALL // rule.row_cost)
    update_count, checked_from = 0, row_count
    for epoch in range(1, max_iter + 1):
        start, epoch_start_count = 0, update_count
        # Until this epoch updates, the rows from ``checked_from`` on are known to need no update.
        while start < (row_count if update_count > epoch_start_count else checked_from):
            stop = min(row_count, start + max_rows)
            if every:
                if rule.skip_rows:
                    start = min(rule.skip_rows(start, stop), stop - 1)
                # A row makes at most one update, so this cannot pass the next snapshot.
                stop = min(stop, start + every - update_count % every)
            rates = schedule(update_count, stop - start)
            if len(rates) < stop - start:
                if rule.skip_rows:
                    start = min(rule.skip_rows(start, stop), stop - 1)
                stop = min(stop, start + len(rates))
            new_update_count = run_pass(rates, start, stop)
            start, update_count = stop, update_count + new_update_count
            if new_update_count:
                checked_from = stop
                if every and update_count % every == 0:
                    yield epoch, update_count, None
        if rule.has_converged(update_count - epoch_start_count):
            yield epoch, update_count, True
            return
        if update_count == epoch_start_count:  # the stopping test may have changed the rule's state
            checked_from = row_count
    yield max_iter, update_count, False
