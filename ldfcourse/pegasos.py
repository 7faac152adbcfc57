"""Pegasos: stochastic subgradient descent on F(a) = (α/2)‖a‖² + mean of max(0, 1 − a·z_i).

Step t has the length 1/(αt), so it is a ← (1 − 1/t) a + z_i/(αt) if a·z_i ≤ 1, and the same without
z_i otherwise. After t steps from zero, a = v/(αt), where v sums the z_i that were added. The pass
keeps v, so a step costs only the non-zeros of its row.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from ldfcourse._core.base import (
    IterativeMixin,
    LinearClassifier,
    TwoClassMixin,
    restore_state_on_error,
)
from ldfcourse._core.csr import Rows, get_rows
from ldfcourse._core.epochs import UpdateRule, run_epochs
from ldfcourse._core.jit import jit_reassociate
from ldfcourse._core.rows import add_row, compute_score, count_row_entries
from ldfcourse._core.schedules import create_schedule
from ldfcourse._core.typing import Floats, Indices, Matrix
from ldfcourse._core.validation import (
    check_number,
    check_training_batch,
    check_training_data,
)

_NOT_CONVERGED_MESSAGE = (
    "before dual_gap_ fell to tol times objective_. Standardise the features, raise alpha or "
    "max_iter, or use SVM. With tol=None it runs max_iter epochs without this test."
)
_DEFAULT_EPOCHS, _DEFAULT_STEPS = 10_000, 4_000_000
_OVERFLOW_REMEDY = "Scale the features down or raise alpha."


# The book prints this function, so its lines are at most 72 characters long.
@jit_reassociate
def run_pegasos_pass(v: Floats, t: int, X: Rows, y: Floats, alpha: float, order: Indices) -> int:
    """Take a step for each sample in order, from a = v / (alpha t)."""
    violation_count = 0
    for i in order:
        if y[i] * compute_score(v, X, i) <= alpha * t:  # a·z_i ≤ 1
            add_row(v, y[i], X, i)  # v ← v + z_i
            violation_count += 1
        t += 1  # shrinks a by the factor 1 − 1/t
    return violation_count


class Pegasos(TwoClassMixin, IterativeMixin, LinearClassifier):
    """A linear SVM trained by stochastic subgradient descent, with the step length 1/(αt).

    It minimises (α/2)‖a‖² plus the mean hinge loss, where a = [w0, w]. That is the objective of
    :class:`~ldfcourse.SVM` with C = 1/(αn), except that the bias is penalised like any other
    weight. Each epoch visits the samples in a new random order, and the model is the last iterate.
    The number of steps that it needs grows as max ‖z_i‖²/α, so standardise the features first. X
    may be sparse.

    Parameters
    ----------
    alpha : float, default 1e-3
        The strength α of the regularisation.
    tol : float or None, default 0.01
        Stop after an epoch that leaves ``dual_gap_`` at most ``tol * objective_``. None runs
        exactly ``max_iter`` epochs, and gives no warning.
    max_iter : int or None, default None
        The maximum number of epochs. Reaching it gives a ``ConvergenceWarning``. None allows 10,000
        epochs or four million steps, whichever is more.
    random_state : int, RandomState or None, default None
        The seed of the orders.

    Attributes
    ----------
    coef_, intercept_, classes_
        As for :class:`~ldfcourse.Perceptron`.
    objective_ : float
        The objective on the samples of the last call to ``fit`` or ``partial_fit``.
    dual_gap_ : float
        An upper bound on ``objective_`` minus its minimum. It is tight only at the end of an epoch
        of ``fit``.
    n_updates_, n_iter_ : int
        The steps t, one for each visit to a sample, and the epochs begun.
    converged_ : bool
        Whether ``tol`` was met.

    Examples
    --------
    >>> model = Pegasos(alpha=0.1, random_state=0).fit([[-2], [-1], [1], [2]], [0, 0, 1, 1])
    >>> print(model.coef_.round(1), model.predict([[-3], [3]]))
    [[1.]] [0 1]
    """

    n_updates_: int
    _accepts_sparse = True

    def __init__(
        self,
        *,
        alpha: float = 1e-3,
        tol: float | None = 0.01,
        max_iter: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Descend from zero until ``tol`` is met, or for ``max_iter`` epochs."""
        return self._fit(X, y)

    @restore_state_on_error
    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Take one step for each sample, in the given order, from the current weights and t.

        Parameters
        ----------
        X, y : array-like
            A batch of samples and their labels.
        classes : array-like of shape (2,), optional
            Both labels. The first call needs them if its y lacks one.
        """
        alpha = check_number("alpha", self.alpha, above=0)
        samples, labels = check_training_batch(self, X, y, classes)
        descent = _Descent(samples, labels, alpha)
        if hasattr(self, "coef_"):
            descent.t = self.n_updates_
            descent.v = alpha * descent.t * np.append(self.intercept_, self.coef_)
        descent.take_steps(np.arange(len(labels)))
        self._set_results(descent, lower_bound=0.0)
        self.n_updates_, self.n_iter_ = descent.t, getattr(self, "n_iter_", 0) + 1
        self.converged_ = False
        return self

    def _iterate_fit(  # type: ignore[override]
        self, X: ArrayLike, y: ArrayLike, every: int | None
    ) -> Iterator[int]:
        alpha = check_number("alpha", self.alpha, above=0)
        tol = None if self.tol is None else check_number("tol", self.tol, above=0)
        random = np.random.default_rng(_draw_seed(self.random_state))
        samples, labels = check_training_data(self, X, y, binary=True)
        descent, order = _Descent(samples, labels, alpha), np.arange(len(labels))

        def run_pass(rates: Floats, start: int, stop: int) -> int:
            if start == 0:
                random.shuffle(order)
            descent.take_steps(order[start:stop])
            return stop - start

        rule = UpdateRule(
            run_pass,
            descent.v,
            len(order),
            count_row_entries(samples),
            has_converged=lambda _: tol is not None and descent.is_within(tol),
            not_converged_message=None if tol is None else _NOT_CONVERGED_MESSAGE,
            overflow_remedy=_OVERFLOW_REMEDY,
        )
        # The steps needed do not fall with n, so a few samples need many epochs.
        default_max_iter = max(_DEFAULT_EPOCHS, _DEFAULT_STEPS // len(order))
        max_iter = default_max_iter if self.max_iter is None else self.max_iter
        for t in run_epochs(self, rule, create_schedule(1.0), every, max_iter):
            self._set_results(descent, descent.lower_bound)
            yield t

    def _set_results(self, descent: "_Descent", lower_bound: float) -> None:
        self.objective_ = descent.compute_objective()
        self.dual_gap_ = max(self.objective_ - lower_bound, 0.0)
        self._set_weights(descent.compute_weights())


def _draw_seed(random_state: Any) -> int:
    try:
        return check_random_state(random_state).randint(2**31 - 1)
    except ValueError as error:
        raise ValueError(f"random_state is invalid: {error}") from None


class _Descent:
    """The state of the descent on one set of samples."""

    def __init__(self, X: Matrix, labels: Indices, alpha: float) -> None:
        self.X, self.y, self.alpha = get_rows(X), 2.0 * labels - 1, alpha
        self.v, self.t, self.violation_count = np.zeros(X.shape[1] + 1), 0, 0
        #: The best dual objective so far. It is valid if every epoch since zero was a permutation.
        self.lower_bound = 0.0

    def take_steps(self, order: Indices) -> None:
        self.violation_count += run_pegasos_pass(self.v, self.t, self.X, self.y, self.alpha, order)
        self.t += len(order)
        if self.t % len(self.y) == 0:
            # The fraction of epochs in which a sample was added is a feasible dual variable.
            dual = self.violation_count / self.t - self._compute_penalty()
            self.lower_bound = max(self.lower_bound, dual)

    @np.errstate(over="ignore")  # compute_objective reports it
    def compute_weights(self) -> Floats:
        return self.v / (self.alpha * self.t)

    def compute_objective(self) -> float:
        hinge_loss = _compute_mean_hinge_loss(self.compute_weights(), self.X, self.y)
        if not (objective := self._compute_penalty() + hinge_loss) < np.inf:
            raise ValueError(f"Pegasos's weights or scores overflowed. {_OVERFLOW_REMEDY}")
        return objective

    def is_within(self, tol: float) -> bool:
        """Return whether the duality gap is at most ``tol`` times the objective."""
        return (1 - tol) * self.compute_objective() <= self.lower_bound

    @np.errstate(over="ignore")
    def _compute_penalty(self) -> float:
        a = self.compute_weights()
        return self.alpha / 2 * float(a @ a)


@jit_reassociate
def _compute_mean_hinge_loss(a: Floats, X: Rows, y: Floats) -> float:
    total = 0.0
    for i in range(len(y)):
        slack = 1 - y[i] * compute_score(a, X, i)
        total += slack + abs(slack)  # unlike max, this propagates an overflow as NaN
    return total / (2 * len(y))
