"""Learning rates, as the arrays that a compiled pass reads."""

from collections.abc import Callable

import numpy as np

from ldfcourse._core.typing import Floats
from ldfcourse._core.validation import check_number

#: ρ, or the function t → ρ_t for the updates t = 1, 2, ...
LearningRate = float | Callable[[int], float]
#: ``schedule(t, count)`` returns the rates of the updates t + 1, t + 2, ...: ``count`` of them if
#: it can, and at least one. It may return more.
Schedule = Callable[[int, int], Floats]

OVERFLOW_REMEDY = (
    "Scale the features down (see sklearn.preprocessing.StandardScaler), or use a smaller "
    "learning rate."
)
_MIN_LOOKAHEAD, _MAX_LOOKAHEAD = 12, 4096


def create_schedule(learning_rate: LearningRate, *, below: float | None = None) -> Schedule:
    """Return the schedule for ``learning_rate``, whose values must lie between 0 and ``below``."""
    if callable(learning_rate):
        return _FunctionSchedule(learning_rate, below)
    rate = check_number("learning_rate", learning_rate, above=0, below=below)
    rates = np.empty(0)

    def get_constant_rates(update_count: int, count: int) -> Floats:
        nonlocal rates
        if len(rates) < count:
            rates = np.full(count, rate)
        return rates

    return get_constant_rates


def factor_out_rate(learning_rate: LearningRate) -> tuple[LearningRate, Callable[[Floats], Floats]]:
    """Return the rate to run with, and a function from that run's weights to those to report.

    From zero and with no margin, a fixed ρ only rescales the weights. Adding rounded multiples of
    ρ would break ties differently and change the path, so run with 1 and multiply afterwards.
    """
    if callable(learning_rate):
        return learning_rate, np.asarray
    rate = check_number("learning_rate", learning_rate, above=0)

    def rescale(weights: Floats) -> Floats:
        if rate > 1 and rate * float(np.abs(weights).sum()) == np.inf:
            raise ValueError(f"The weights overflowed. {OVERFLOW_REMEDY}")
        return rate * weights

    return 1.0, rescale


class _FunctionSchedule:
    """Evaluates the user's function ahead of the updates, once for each t."""

    def __init__(self, learning_rate: Callable[[int], float], below: float | None) -> None:
        self.learning_rate, self.below = learning_rate, below
        self.rates, self.update_count = np.empty(0), 0

    def __call__(self, update_count: int, count: int) -> Floats:
        self.rates, self.update_count = self.rates[update_count - self.update_count :], update_count
        lookahead = min(_MIN_LOOKAHEAD + 2 * update_count, _MAX_LOOKAHEAD)
        if 2 * len(self.rates) < min(count, lookahead):
            self._extend(lookahead)
        return self.rates

    def _extend(self, count: int) -> None:
        new_rates: list[float] = []
        limit = np.inf if self.below is None else self.below
        for t in range(self.update_count + len(self.rates) + 1, self.update_count + count + 1):
            try:
                rate = self.learning_rate(t)
                if not (isinstance(rate, float) and 0 < rate < limit):  # a valid float is quicker
                    rate = check_number(f"learning_rate({t})", rate, above=0, below=self.below)
                new_rates.append(rate)
            except Exception:
                # The fit may end before update t, so raise only when it is the next one.
                if t == self.update_count + 1:
                    raise
                break
        self.rates = np.concatenate((self.rates, new_rates))
