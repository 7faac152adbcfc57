"""The ``LogisticRegression`` estimator."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.exceptions import ConvergenceWarning

from ldfcourse._core.base import IterativeMixin, LinearClassifier
from ldfcourse._core.design import DesignMatrix
from ldfcourse._core.least_squares.centering import find_origin, subtract_origin
from ldfcourse._core.parallel import open_worker_pool
from ldfcourse._core.typing import Floats, Indices, Matrix
from ldfcourse._core.validation import (
    check_integer,
    check_n_jobs,
    check_number,
    check_training_data,
)
from ldfcourse._core.weights import compute_sample_weights
from ldfcourse.logistic.losses import create_loss
from ldfcourse.logistic.newton import minimize
from ldfcourse.logistic.objective import Objective

# Newton's method rarely takes more steps than this where a minimum exists.
_TYPICAL_MAX_STEPS = 15


class LogisticRegression(IterativeMixin, LinearClassifier):
    """A linear model of the class probabilities, fitted by Newton's method.

    It minimises Σ s_i loss_i + ‖w‖²/(2C), where s_i is the weight of sample i and loss_i is minus
    the logarithm of the probability of its class. For two classes, the probability of
    ``classes_[1]`` is 1 / (1 + exp(−g(x))). For more, the probabilities are the softmax of one
    score for each class. The bias is not penalised, so the model is that of scikit-learn's
    ``LogisticRegression``. X may be sparse.

    A small problem takes exact Newton steps from zero. A large one solves each Newton system by
    conjugate gradients, and a tall one starts from the solution for a subsample. A large, sparse
    problem starts with dual coordinate ascent, which counts as one step if it meets ``tol`` by
    itself.

    Parameters
    ----------
    C : float, default 1.0
        The inverse of the strength of the regularisation. ``np.inf`` removes the penalty; on
        separable classes there is then no minimum, and the fit ends with a warning.
    class_weight : dict or "balanced", optional
        A factor on the weights of each class's samples. "balanced" gives every class the same
        total weight.
    tol : float, default 1e-4
        Stop once ``dual_gap_`` is at most ``tol * objective_``.
    max_iter : int, default 100
        The maximum number of Newton steps. Reaching it gives a ``ConvergenceWarning``.
    n_jobs : int, optional
        The number of threads. The default is as many as BLAS may use. It does not change the
        result.

    Attributes
    ----------
    coef_, intercept_ : ndarray of shapes (1, d) and (1,), or (c, d) and (c,) for c > 2 classes
        w and w0. For more than two classes, each sums to zero over the classes.
    classes_ : ndarray of shape (c,)
        The labels that have a positive weight.
    objective_ : float
        The value of the objective.
    dual_gap_ : float
        An upper bound on ``objective_`` minus its minimum. Before the last steps it is the trivial
        bound, ``objective_`` itself.
    n_iter_ : int
        The number of Newton steps.
    converged_ : bool
        Whether ``tol`` was met.

    Examples
    --------
    Without a penalty, the model reproduces the frequencies 1/4 and 3/4.

    >>> X, y = [[0]] * 4 + [[1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1]
    >>> LogisticRegression(C=np.inf).fit(X, y).predict_proba([[0], [1]]).round(4)
    array([[0.75, 0.25],
           [0.25, 0.75]])
    """

    _accepts_sparse = True

    def __init__(
        self,
        *,
        C: float = 1.0,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-4,
        max_iter: int = 100,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Minimise the objective.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
            The samples.
        y : array-like of shape (n,)
            Their labels.
        sample_weight : array-like of shape (n,), optional
            Non-negative weights. A weight of 2 is the same as repeating the sample.
        """
        return self._fit(X, y, sample_weight=sample_weight)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the probability of each of ``classes_``, in a row for each row of X."""
        scores = self.decision_function(X)
        return expit(np.outer(scores, [-1, 1])) if scores.ndim == 1 else softmax(scores, axis=1)

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Return the logarithm of ``predict_proba``, which is finite even where that underflows."""
        scores = self.decision_function(X)
        if scores.ndim == 1:
            return log_expit(np.outer(scores, [-1, 1]))
        return log_softmax(scores, axis=1)

    def _iterate_fit(  # type: ignore[override]
        self, X: ArrayLike, y: ArrayLike, every: int | None, sample_weight: Any = None
    ) -> Iterator[int]:
        C = check_number("C", self.C, above=0, infinite=True)
        tol = check_number("tol", self.tol, above=0)
        max_iter = check_integer("max_iter", self.max_iter, at_least=1)
        n_jobs = check_n_jobs(self.n_jobs)
        samples, labels, weights = self._check_weighted_data(X, y, sample_weight)
        origin = find_origin(samples)  # the bias is not penalised, so a shift changes no score
        samples, loss = subtract_origin(samples, origin), create_loss(labels, weights)

        with open_worker_pool(n_jobs) as workers:
            Z = DesignMatrix(samples, workers, int(np.prod(loss.score_shape)))
            try:
                for self.n_iter_, iterate in enumerate(minimize(Objective(Z, loss, C), tol), 1):
                    self.objective_, self.dual_gap_ = iterate.point.value, iterate.dual_gap
                    self.converged_ = iterate.is_converged
                    if iterate.is_converged or self.n_iter_ == max_iter:
                        break
                    if every and self.n_iter_ % every == 0:
                        self._set_shifted_weights(iterate.point.a, origin)
                        with workers.restore_blas_threads():
                            yield self.n_iter_
            except OverflowError:
                raise ValueError(
                    "LogisticRegression's gradient or Hessian overflowed. Scale the features down "
                    "(see sklearn.preprocessing.StandardScaler)."
                ) from None
        self._set_shifted_weights(iterate.point.a, origin)
        if not self.converged_:
            message = self._describe_nonconvergence(iterate.point.scores, labels)
            warnings.warn(message, ConvergenceWarning, 2)
        yield self.n_iter_

    def _check_weighted_data(
        self, X: ArrayLike, y: ArrayLike, sample_weight: Any
    ) -> tuple[Matrix, Indices, Floats]:
        """Return the samples of positive weight, their labels and their weights."""
        samples, labels = check_training_data(self, X, y)
        self.classes_, labels, weights = compute_sample_weights(
            self.classes_, labels, self.class_weight, sample_weight
        )
        if weights.all():
            return samples, labels, weights
        rows = np.flatnonzero(weights)
        return samples[rows], labels[rows], weights[rows]

    def _set_shifted_weights(self, a: Floats, origin: Floats) -> None:
        self._set_weights(a.T)
        self.intercept_ -= self.coef_ @ origin

    def _describe_nonconvergence(self, scores: Floats, labels: Indices) -> str:
        if self.C == np.inf and np.array_equal(self._select_class_indices(scores), labels):
            return (
                "The classes are linearly separable, so with C=inf the objective has no minimum "
                "and the weights grow without limit. Use a finite C, such as C=1."
            )
        gap = f"dual_gap_ is {self.dual_gap_:.3g} and objective_ is {self.objective_:.3g}"
        if self.C == np.inf and self.n_iter_ > _TYPICAL_MAX_STEPS:
            return (
                f"LogisticRegression did not converge in {self.n_iter_} steps. With C=inf the "
                "objective has no minimum if a class, or some of its samples, can be separated "
                "from the others by a hyperplane. Use a finite C, such as C=1."
            )
        if self.n_iter_ == self.max_iter:
            return (
                f"LogisticRegression stopped at max_iter={self.max_iter} before reaching "
                f"tol={self.tol:g}: {gap}. Raise max_iter, scale the features or lower C."
            )
        return (
            f"LogisticRegression cannot reach tol={self.tol:g} in floating point: {gap}. "
            "Scale the features, remove nearly dependent ones, lower C or raise tol."
        )
