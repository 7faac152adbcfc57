"""SVR, the one-class SVM and the Gaussian SVM on sparse input or many classes, against peers.

Set LDF_BENCH_SEED to redraw the data; any seed but 0 also changes their shapes.
"""

from functools import partial

import numpy as np
import sklearn.svm
from scipy.sparse import csr_matrix
from sklearn.datasets import load_diabetes
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from benchmarks import svm_data
from benchmarks.harness import Workload
from benchmarks.svm import (
    SEED,
    TOL,
    create_fit_and_predict_workloads,
    fit_without_warnings,
    list_slow_peers,
    perturb_size,
)
from ldfcourse import SVR, OneClassSVM, datasets
from ldfcourse.kernels import Gaussian, fitted_kernel


def generate_regression_problems():
    """Yield each problem's name, samples, standardised targets and parameters."""
    X, y = svm_data.shuffle_rows(*load_diabetes(return_X_y=True), SEED)
    yield "diabetes", scale(X), scale(y), {"C": 1}
    for n, d, C in ((2000, 10, 10), (10_000, 30, 1)):
        yield "Friedman", *svm_data.make_friedman(perturb_size(n), perturb_size(d), SEED), {"C": C}
    yield "sinc", *svm_data.make_sinc(perturb_size(10_000), SEED), {"C": 10}
    X, _, years = svm_data.load_speeches(perturb_size(4000), SEED)
    yield "year from tf-idf", X, scale(years), {"C": 1}


def generate_one_class_problems():
    """Yield each problem's name, samples, None and parameters."""
    yield "breast cancer", scale(datasets.breast_cancer()[0]), None, {"nu": 0.1}
    yield "MNIST", svm_data.load_mnist(SEED)[0][: perturb_size(5000)], None, {"nu": 0.1}
    for n, nu in ((3000, 0.5), (20_000, 0.05)):
        X = svm_data.make_noisy(perturb_size(n), perturb_size(30), SEED)[0]
        yield "noisy", X, None, {"nu": nu}
    yield "moons", svm_data.make_moons(perturb_size(20_000), SEED)[0], None, {"nu": 0.1}


def generate_sparse_problems():
    """Yield each problem's name, CSR samples, labels and C."""
    for n in (1000, 8000):
        yield "tf-idf", *svm_data.load_party_labels(perturb_size(n), SEED), 10
    X, _, years = svm_data.load_speeches(perturb_size(4000), SEED)
    yield "tf-idf, 6 classes", X, years // 50, 10
    X, y = svm_data.make_census_like(perturb_size(10_000), SEED)
    yield "census-like", csr_matrix(X), y, 1
    X, y = svm_data.load_mnist(SEED)
    n = perturb_size(3000)
    yield "MNIST, even/odd", csr_matrix(X[:n]), y[:n] % 2, 10


def generate_multiclass_problems():
    """Yield each problem's name, dense samples, labels and C."""
    for n, d, class_count in ((6000, 16, 26), (4000, 200, 5)):
        X, y = svm_data.make_many_classes(perturb_size(n), perturb_size(d), class_count, SEED)
        yield f"{class_count} classes", X, y, 10


def workloads():
    for estimator, problems in (
        (SVR, generate_regression_problems()),
        (OneClassSVM, generate_one_class_problems()),
    ):
        for name, X, y, params in problems:
            settings = ", ".join(f"{key}={value}" for key, value in params.items())
            name = f"{estimator.__name__}, {name}, {X.shape[0]:,}×{X.shape[1]:,}, {settings}"
            yield from create_workloads(name, estimator, X, y, params | {"gamma": find_gamma(X)})
    for group, problems in (
        ("Sparse SVM", generate_sparse_problems()),
        ("Multiclass SVM", generate_multiclass_problems()),
    ):
        for name, X, y, C in problems:
            params = {"kernel": "rbf", "gamma": find_gamma(X)}
            name = f"{group}, {name}, {X.shape[0]:,}×{X.shape[1]:,}, C={C}"
            kernel = Gaussian.from_gamma(params["gamma"])
            yield from create_fit_and_predict_workloads(name, X, y, C, kernel, params, group)


def find_gamma(X):
    """Return our default width, as scikit-learn's parameter."""
    return 0.5 / fitted_kernel("rbf", X).sigma ** 2


def create_workloads(name, estimator, X, y, params):
    """Yield the fit and predict workloads of a regression or, if y is None, a one-class SVM."""
    import sklearnex.svm

    ours, kind = estimator(tol=TOL, **params), estimator.__name__
    settings = {"tol": TOL, "cache_size": 4000, **params}
    peers = {"scikit-learn": (getattr(sklearn.svm, kind)(**settings), X)}
    if intel_estimator := getattr(sklearnex.svm, kind, None):  # intelex has no one-class SVM
        peers["intelex"] = intel_estimator(**settings), X
        peers["intelex float32"] = intel_estimator(**settings), X.astype(np.float32)
    slow_peers = list_slow_peers(X, "scikit-learn") if intel_estimator else ()
    yield Workload(
        f"fit: {name}",
        partial(ours.fit, X, y),
        {
            peer: partial(fit_without_warnings, model.fit, data, y)
            for peer, (model, data) in peers.items()
        },
        lambda model: compute_true_violation(model, X, y, params) <= 1.1 * TOL,
        group=f"{kind} fit",
        slow_peers=slow_peers,
    )

    def predict(model, data):
        if not hasattr(model, "support_"):
            fit_without_warnings(model.fit, data, y)
        return model.predict(data)

    # Solvers label the samples on a one-class boundary differently, and MNIST has 2% of those.
    min_agreement = 0.97 if y is None else 1
    yield Workload(
        f"predict: {name}",
        partial(predict, ours, X),
        # Our predictions are float64, so a float32 regression is not equally accurate.
        {peer: partial(predict, m, data) for peer, (m, data) in peers.items() if data is X},
        lambda values: np.mean(np.abs(values - predict(ours, X)) < 10 * TOL) >= min_agreement,
        group=f"{kind} predict",
        slow_peers=slow_peers[:1],
    )


def compute_true_violation(model, X, y, params):
    """Return the largest KKT violation of any model's multipliers, by scikit-learn's kernel."""
    support, u = np.asarray(model.support_, int), np.zeros(X.shape[0])
    u[support] = csr_matrix(model.dual_coef_).toarray()[0]
    batches = (X[start : start + 2000] for start in range(0, len(u), 2000))
    sums = np.concatenate(
        [rbf_kernel(B, X[support], params["gamma"]) @ u[support] for B in batches]
    )
    if y is None:
        return (-sums[u < 1 - 1e-6]).max() - (-sums[u > 0]).min()
    r, C, epsilon = y - sums, params["C"] * (1 - 1e-6), model.epsilon
    rising, falling = r + np.where(u < 0, epsilon, -epsilon), r - np.where(u > 0, epsilon, -epsilon)
    return rising[u < C].max() - falling[u > -C].min()
