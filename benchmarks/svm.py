"""The SVM against scikit-learn's SVC and scikit-learn-intelex's, at an equal true KKT violation.

Set LDF_BENCH_SEED to redraw the data; any seed but 0 also changes their shapes.
"""

import os
import warnings
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from benchmarks import svm_data
from benchmarks.harness import Workload
from ldfcourse import SVM, datasets
from ldfcourse.kernels import Gaussian, Linear
from ldfcourse.multiclass import class_pairs

TOL = 1e-3
SEED = int(os.environ.get("LDF_BENCH_SEED", 0))


def perturb_size(size):
    """Return ``size``, changed by up to 30% unless the seed is 0."""
    return round(size * np.random.default_rng([SEED, size]).uniform(0.7, 1.3)) if SEED else size


def generate_problems():
    """Yield each problem's name, samples, labels, C and whether its kernel is linear."""
    yield "moons", *svm_data.make_moons(perturb_size(200), SEED), 10, False
    yield "noisy", *svm_data.make_noisy(perturb_size(1000), perturb_size(50), SEED), 1, False
    X, y = svm_data.shuffle_rows(*datasets.digits(), SEED)
    n = perturb_size(len(y))
    yield "digits, 10 classes", X[:n], y[:n], 10, False
    X, y = svm_data.load_mnist(SEED)
    n = perturb_size(len(y))
    yield "MNIST, even/odd", X[:n], y[:n] % 2, 10, False
    yield "MNIST, 10 classes", X[:n], y[:n], 10, False
    yield "noisy", *svm_data.make_noisy(perturb_size(20_000), perturb_size(50), SEED), 1, False
    yield "census-like", *svm_data.make_census_like(perturb_size(20_000), SEED), 1, False
    yield "checkerboard", *svm_data.make_checkerboard(perturb_size(20_000), SEED), 100, False
    yield "moons", *svm_data.make_moons(perturb_size(20_000), SEED), 100, False
    X, y = svm_data.make_noisy(perturb_size(20_000), perturb_size(50), SEED)
    yield "linear kernel", scale(X), y, 1, True  # unscaled, the peers would take minutes


def workloads():
    for name, X, y, C, is_linear in generate_problems():
        gamma = 1 / X.var(axis=0).sum()  # our default width
        kernel = Linear() if is_linear else Gaussian.from_gamma(gamma)
        params = {"kernel": "linear"} if is_linear else {"kernel": "rbf", "gamma": gamma}
        yield from create_fit_and_predict_workloads(
            f"{name}, {len(X):,}×{X.shape[1]}, C={C}",
            X,
            y,
            C,
            kernel,
            params,
            "Linear SVM" if is_linear else "SVM",
        )


def create_fit_and_predict_workloads(name, X, y, C, kernel, params, group="SVM"):
    """Yield the two workloads of one problem. ``params`` describes ``kernel`` to the peers."""
    from sklearnex.svm import SVC as IntelSVC

    settings = {"C": C, "tol": TOL, "cache_size": 4000, **params}
    peers = {
        "SVC": (SVC(**settings), X),
        "intelex": (IntelSVC(**settings), X),
        "intelex float32": (IntelSVC(**settings), X.astype(np.float32)),
    }
    ours = SVM(C=C, kernel=kernel, tol=TOL)
    yield Workload(
        f"fit: {name}",
        partial(ours.fit, X, y),
        {
            peer: partial(fit_without_warnings, model.fit, data, y)
            for peer, (model, data) in peers.items()
        },
        lambda model: compute_true_violation(model, X, y, C, params) <= 1.1 * TOL,
        group=f"{group} fit",
        slow_peers=list_slow_peers(X, "SVC"),
    )

    def ensure_fitted(model, data):
        return model if hasattr(model, "classes_") else fit_without_warnings(model.fit, data, y)

    yield Workload(
        f"predict: {name}",
        lambda: ensure_fitted(ours, X).predict(X),
        {
            peer: lambda m=m, data=data: ensure_fitted(m, data).predict(data)
            for peer, (m, data) in peers.items()
        },
        lambda labels: np.mean(labels == ensure_fitted(ours, X).predict(X)) > 0.995,
        group=f"{group} predict",
        slow_peers=list_slow_peers(X, "SVC"),
    )


def list_slow_peers(X, name):
    """On this many stored values, the peers in float64 are slower than intelex in float32."""
    return (name, "intelex") if X.size > 110_000 and X.shape[0] > 2500 else ()


def fit_without_warnings(fit, *args):
    with warnings.catch_warnings(action="ignore"):
        return fit(*args)


def compute_true_violation(model, X, y, C, params):
    """Return the largest KKT violation of any model's multipliers, by scikit-learn's kernels."""
    settings = {key: value for key, value in params.items() if key != "kernel"}
    max_violation = 0.0
    for rows, signs, alpha in extract_multipliers(model, y):
        support = alpha > 0
        vectors, u = X[rows[support]], (alpha * signs)[support]
        batches = (X[part] for part in np.array_split(rows, 1 + len(rows) // 2000))
        sums = [pairwise_kernels(s, vectors, params["kernel"], **settings) @ u for s in batches]
        r, below_C = signs - np.concatenate(sums), alpha < C * (1 - 1e-6)
        can_rise, can_fall = (
            np.where(signs > 0, below_C, support),
            np.where(signs > 0, support, below_C),
        )
        max_violation = max(max_violation, r[can_rise].max() - r[can_fall].min())
    return max_violation


def extract_multipliers(model, y):
    """Yield the rows, signs and α of each pair of classes."""
    codes = np.searchsorted(model.classes_, y)
    pairs = class_pairs(len(model.classes_))
    for p, (first, second) in enumerate(pairs):
        rows = np.flatnonzero((codes == first) | (codes == second))
        if isinstance(model, SVM):
            alpha = (model.estimators_[p] if len(pairs) > 1 else model).alpha_
        else:  # LIBSVM's layout: a vector's row for each other class, skipping its own
            table = np.zeros((len(model.classes_) - 1, len(y)))
            table[:, np.asarray(model.support_, int)] = np.abs(
                csr_array(model.dual_coef_).toarray()
            )
            alpha = np.where(codes == first, table[second - 1], table[first])[rows]
        yield rows, np.where(codes[rows] == second, 1.0, -1.0), alpha
