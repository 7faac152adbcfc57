"""The support vector machine as a scikit-learn estimator."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ldfcourse._core.base import Classifier
from ldfcourse._core.parallel import open_worker_pool
from ldfcourse._core.typing import Floats, Indices
from ldfcourse._core.validation import check_number, check_training_data
from ldfcourse._core.weights import compute_sample_weights
from ldfcourse.kernels.samples import Samples
from ldfcourse.multiclass.voting import check_class_count, class_pairs, vote
from ldfcourse.svm.attributes import ClassifierAttributes
from ldfcourse.svm.base import SupportVectorEstimator, compute_penalties
from ldfcourse.svm.one_vs_one import OneVsOneFit
from ldfcourse.svm.prediction import predict_with_error_bounds
from ldfcourse.svm.solution import Solution, build_expansion


class SVM(ClassifierAttributes, SupportVectorEstimator, Classifier):
    """The support vector machine, with a hard or soft margin and any kernel.

    It minimises ½‖w‖² + C Σ ξ_i subject to y_i g(x_i) ≥ 1 − ξ_i and ξ_i ≥ 0, by way of the dual,
    and gives g(x) = Σ α_i y_i k(x_i, x) + w0. More than two classes are handled by one-versus-one.
    X may be dense, sparse or, for a kernel that takes them, a list of objects such as strings.

    Parameters
    ----------
    C : float, default 1
        The penalty on a unit of slack. ``np.inf`` is the hard margin.
    kernel : Kernel, function, str or None, default None
        A kernel from :mod:`ldfcourse.kernels`; a function of two sample matrices; "linear" (the
        default), "poly", "rbf" or "sigmoid" for that kernel with its own defaults; or
        "precomputed", in which case X holds the kernel values against the training samples.
    gamma : float, "scale", "auto" or None, default None
        As in scikit-learn, for a kernel given by name: "rbf" is exp(−gamma ‖x − z‖²), "poly" is
        (gamma x·z + coef0) ** degree and "sigmoid" is tanh(gamma x·z + coef0). "scale" means
        1 / (d · X.var()) and "auto" means 1 / d. With ``kernel=None``, a gamma selects "rbf".
    degree, coef0 : int and float, or None, default None
        The other parameters in those formulas. None, for any of the three, keeps the default of
        the kernel's class.
    solver : {"auto", "smo", "qp"}, default "auto"
        "smo" begins with pair updates, and adds Newton steps where those converge slowly. "auto"
        is the same, except that it solves for w directly if the kernel is linear or a small
        polynomial and there are many more samples than features, and uses coordinate descent for
        the linear kernel on sparse X. "qp" is cvxopt's quadratic programming, for up to 4,000
        samples a pair of classes.
    tol : float, default 1e-3
        The largest KKT violation allowed. Problems of up to 100 samples are solved to rounding
        level in any case.
    class_weight : dict, "balanced" or None, default None
        A factor on C for each class; "balanced" gives every class the same total.
    max_iter : int or None, default None
        The most pair updates (for "qp", iterations) for each pair of classes. None allows 500 a
        sample, and at least 100,000.
    warm_start : bool, default False
        Start SMO from the last fit's multipliers, which saves time along a path of C or σ.
    cache_size : float, default 500
        The most megabytes of kernel values that SMO holds at a time.
    n_jobs : int or None, default None
        The number of threads. None or −1 takes as many as numpy's BLAS may use.
    verbose : bool or int, default False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (c,)
        The labels that have a positive weight. A positive score means ``classes_[1]``.
    kernel_ : Kernel or "precomputed"
        The kernel that was used, with its width filled in.
    support_, support_vectors_ : ndarray of shape (n_sv,) and (n_sv, d)
        The rows of X with α_i > 0, in increasing order, and those samples.
    n_support_ : ndarray of shape (c,)
        The number of support vectors in each class.
    dual_coef_ : ndarray of shape (1, n_sv)
        α_i y_i for each support vector.
    alpha_, slack_ : ndarray of shape (n,)
        α_i and ξ_i for each training row; both are 0 for a row of zero weight.
    coef_, intercept_ : ndarray of shape (1, d) and (1,)
        w (for the linear kernel only) and w0. With more classes, one row a pair.
    margin_width_ : float
        2/‖w‖.
    dual_objective_, dual_gap_, kkt_violation_ : float
        The certificate, computed from the data in float64 on first use. The optimal objective is
        at most ``dual_gap_`` above ``dual_objective_``. The gap is NaN if no such bound is proved,
        as for an indefinite kernel. For a function or a precomputed matrix, its first use tests
        the whole kernel matrix, provided that this fits in ``cache_size``.
    n_iter_ : int
        The pair updates (for "qp", iterations) made, over all pairs of classes.
    solver_ : str
        The algorithms that ran, joined by "+": "smo" (pair updates), "newton" (Newton steps on the
        multipliers), "qp", "coordinate" (dual coordinate descent) and "primal" (Newton's method on
        w). It is "smo" only if pair updates alone gave the answer.
    converged_ : bool
        Whether the solution is established to within ``tol``. If not, ``fit`` warned why.
    estimators_ : list of SVM
        With c > 2 classes, the SVMs for the pairs (0, 1), (0, 2), ..., each indexing its own two
        classes' rows. The multipliers, slacks, margin and objective are found there.

    Examples
    --------
    >>> svm = SVM(C=np.inf).fit([[0, 0], [2, 0], [3, 1]], ["no", "yes", "yes"])
    >>> svm.decision_function([[0, 0], [1.5, 5]])
    array([-1. ,  0.5])
    >>> svm.alpha_
    array([0.5, 0.5, 0. ])
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = None,
        gamma: float | str | None = None,
        degree: int | None = None,
        coef0: float | None = None,
        solver: str = "auto",
        tol: float = 1e-3,
        class_weight: dict[Any, float] | str | None = None,
        max_iter: int | None = None,
        warm_start: bool = False,
        cache_size: float = 500,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.solver = solver
        self.tol = tol
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.cache_size = cache_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the dual problem. Sample i's penalty is C times ``sample_weight[i]``."""
        return self._fit(X, y, sample_weight=sample_weight)

    def pairwise_scores(self, X: ArrayLike) -> Floats:
        """Return g(x) for the pairs of classes (0, 1), (0, 2), ...; positive favours the second."""
        return self._evaluate(X)

    @property
    def estimators_(self) -> list["SVM"]:
        if len(self._get_solutions()) == 1:
            raise AttributeError("estimators_ exists only for more than two classes.")
        if not self._estimators:
            pairs = class_pairs(len(self.classes_))
            for solution, pair in zip(self._solutions, pairs, strict=True):
                estimator = copy.copy(self)
                estimator.classes_ = self.classes_[list(pair)]
                estimator._set_solutions([solution])
                self._estimators.append(estimator)
        return self._estimators

    # Fitting

    def _iterate_fit(
        self, X: ArrayLike, y: ArrayLike, every: int | None, **fit_params: Any
    ) -> Iterator[int]:
        check_number("C", self.C, above=0, infinite=True)
        options = self._check_solver_options(every)
        X, class_indices = self._check_samples_and_target(
            X, lambda X: check_training_data(self, X, y)
        )
        self.classes_, class_indices, weights = compute_sample_weights(
            self.classes_, class_indices, self.class_weight, **fit_params
        )
        check_class_count(len(self.classes_))
        C = compute_penalties(self.C, weights, " For the hard margin, use C=np.inf.")
        data = self._prepare_data(X, weights, options)

        with open_worker_pool(self.n_jobs) as workers:
            fit = OneVsOneFit(data, class_indices, C, options, workers)
            if self.warm_start:
                fit.warm_start(vars(self).get("_solutions", []))
            counts = fit.solve_pairs(allow_parallel=not self.verbose)
            for count in self._report_progress(counts, fit.estimate_progress):
                if every and count % every == 0:
                    self._set_solutions(fit.collect_solutions())
                    with workers.restore_blas_threads():
                        yield count
            self._set_solutions(fit.collect_solutions())

        self._warn_unless_converged(stacklevel=5)
        yield self.n_iter_

    def _take_snapshot(self) -> Self:
        # A deep copy of everything would take as long as the step. Each step builds a new
        # expansion, and the fit never writes to a solution's arrays.
        memo = {
            id(self._expansion): self._expansion,
            id(self._solutions): list(map(copy.copy, self._solutions)),
        }
        snapshot = object.__new__(type(self))
        for name, value in vars(self).items():
            is_scalar = value is None or isinstance(value, (int, float, str))
            setattr(snapshot, name, value if is_scalar else copy.deepcopy(value, memo))
        return snapshot

    def _set_solutions(self, solutions: Sequence[Solution]) -> None:
        self._store_solutions(
            solutions, build_expansion(solutions, class_pairs(len(self.classes_)))
        )
        self._estimators: list[SVM] = []

    # Prediction, on one batch at a time

    def _compute_scores(self, X: Samples) -> Floats:
        scores = self._expansion.compute_scores(X, self.n_jobs)
        return scores[:, 0] if len(self.classes_) == 2 else vote(scores, len(self.classes_))

    def _predict_class_indices(self, X: Samples) -> Indices:
        # Only the signs of the scores matter, and float32 determines nearly all of them.
        estimate = self._expansion.estimate_scores(X, self.n_jobs)
        if estimate is None:
            return super()._predict_class_indices(X)
        indices = predict_with_error_bounds(estimate[0], estimate[1], len(self.classes_))
        if len(undetermined := np.flatnonzero(indices < 0)):
            indices[undetermined] = super()._predict_class_indices(X[undetermined])
        return indices

    def _count_outputs(self) -> int:
        return len(self.classes_) + 2 * len(self._solutions)
