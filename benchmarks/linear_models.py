"""Logistic regression and the sparse linear SVM, each within 0.2% of its optimal objective.

Every solver, ours included, runs at the loosest tolerance on one grid that reaches that accuracy.
LIBLINEAR's dual solvers penalise the bias, and are judged on the same objective as the others.
cyanure has no hinge loss, so it is a peer only for logistic regression. Set ``LDF_BENCH_SEED`` to
redraw the synthetic data.
"""

import logging
import os
import sys
import warnings
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from benchmarks.harness import Workload, time_call
from benchmarks.linear_data import load_speeches, make_correlated, make_documents
from benchmarks.svm_data import load_mnist
from ldfcourse import SVM, LogisticRegression
from oracles.linear_objectives import compute_hinge_objective, compute_logistic_objective

SEED = int(os.environ.get("LDF_BENCH_SEED", "1"))
MAX_RELATIVE_ERROR = 0.002
TOLERANCES = [10 ** (-k / 3) for k in range(-3, 25)]


def workloads():
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)  # cyanure logs each fit
    text = {
        "speeches, 21,239×100,000": load_speeches,
        "documents, 18,000×120,000": partial(make_documents, 18_000, 120_000, SEED),
        "documents, 180,000×120,000": partial(make_documents, 180_000, 120_000, SEED),
    }
    for name, load in text.items():
        load = cache(load)
        yield _Comparison(f"linear SVM, {name}", load, "hinge", "Sparse linear SVM")
        yield _Comparison(f"logistic, {name}", load, "logistic", "Sparse logistic")
    load = partial(make_documents, 18_000, 120_000, SEED, class_count=10)
    yield _Comparison("softmax, 10 topics, 18,000×120,000", load, "logistic", "Sparse logistic")

    for name, load in {
        "breast cancer, 569×30": partial(_load_scaled, load_breast_cancer),
        "digits, 1,797×64, 10 classes": partial(_load_scaled, load_digits),
        "MNIST, 5,000×784, 10 classes": partial(load_mnist, SEED),
        "8,000×600": partial(make_correlated, 8000, 600, SEED),
        "40,000×120": partial(make_correlated, 40_000, 120, SEED),
        "40,000×120, uncorrelated": partial(make_correlated, 40_000, 120, SEED, correlation=0),
        "30,000×40, 6 classes": partial(make_correlated, 30_000, 40, SEED, 6),
        "400,000×25": partial(make_correlated, 400_000, 25, SEED),
    }.items():
        yield _Comparison(f"dense logistic, {name}", load, "logistic", "Dense logistic")


class _Comparison:
    """A ``Workload`` that searches for the tolerances on first use, so that ``-k`` skips that."""

    def __init__(self, name, load, loss, group):
        self.name, self.group = name, group
        self._create = cache(lambda: _create_workload(name, *load(), loss))

    def __getattr__(self, name):
        return getattr(self._create(), name)


def _load_scaled(load):
    X, y = load(return_X_y=True)
    return scale(X), y


def _create_workload(name, X, y, loss):
    if loss == "hinge":
        estimator, compute_objective, peers = SVM, compute_hinge_objective, _list_svm_peers()
    else:
        estimator, compute_objective = LogisticRegression, compute_logistic_objective
        peers = _list_logistic_peers(X, y)
    minimum = compute_objective(estimator(tol=1e-6).fit(X, y), X, y, C=1)

    def is_accurate(model):
        error = compute_objective(model, X, y, C=1) / minimum - 1
        assert error > -1e-5, "A peer found a lower objective than our reference fit."
        return error <= MAX_RELATIVE_ERROR

    ours, _ = _find_loosest_call(partial(_fit, estimator), X, y, is_accurate, np.inf)
    calls = {}
    for peer_name, fit in peers.items():
        # A peer that is already far slower than the best one cannot become the fastest.
        timeout = 2 * min((t for _, t in calls.values()), default=np.inf) + 0.01
        if result := _find_loosest_call(fit, X, y, is_accurate, timeout):
            calls[peer_name] = result
    return Workload(name, ours, {peer: call for peer, (call, _) in calls.items()}, is_accurate)


def _find_loosest_call(fit, X, y, is_accurate, timeout):
    """Return the accurate call of loosest tolerance and its time, or None after a slow call."""
    fit(X[:: 1 + X.shape[0] // 500], y[:: 1 + X.shape[0] // 500], 1.0)  # loads or compiles
    for tol in TOLERANCES:
        call = partial(fit, X, y, tol)
        seconds, model = time_call(call)
        if is_accurate(model):
            return call, seconds
        if seconds > timeout:
            break
    return None


def _list_svm_peers():
    return {
        "LinearSVC": partial(_fit, LinearSVC, loss="hinge", random_state=0),
        "LIBLINEAR": partial(_fit_liblinear, "-s 3"),
    }


def _list_logistic_peers(X, y):
    from sklearnex.linear_model import LogisticRegression as IntelLogisticRegression

    fit = partial(_fit, linear_model.LogisticRegression, max_iter=1000, random_state=0)
    peers = {solver: partial(fit, solver=solver) for solver in ("lbfgs", "newton-cg")}
    if not sparse.issparse(X):
        for solver in ("lbfgs", "newton-cg"):
            peers[f"intelex {solver}"] = partial(_fit, IntelLogisticRegression, solver=solver)
        if X.shape[1] * y.max() <= 1000:
            peers["newton-cholesky"] = partial(fit, solver="newton-cholesky")
    if y.max() == 1:
        peers["scikit-learn liblinear"] = partial(fit, solver="liblinear")
        peers["scikit-learn liblinear dual"] = partial(fit, solver="liblinear", dual=True)
    if sparse.issparse(X):
        if y.max() == 1:
            peers["LIBLINEAR"] = partial(_fit_liblinear, "-s 0 -R")
            peers["LIBLINEAR dual"] = partial(_fit_liblinear, "-s 7")
        if sys.platform == "linux":
            peers["cyanure"] = _fit_cyanure
    return peers | {solver: partial(fit, solver=solver) for solver in ("sag", "saga")}


def _fit(estimator, X, y, tol, **parameters):
    return estimator(tol=tol, **parameters).fit(X, y)


def _fit_liblinear(options, X, y, tol):
    from liblinear.liblinearutil import train

    model = train(2 * y - 1, X, f"{options} -B 1 -e {tol} -q")
    a = np.ctypeslib.as_array(model.w, (X.shape[1] + 1,)) * model.get_labels()[0]
    return SimpleNamespace(coef_=a[None, :-1], intercept_=a[-1:])


def _fit_cyanure(X, y, tol):
    from cyanure.estimators import LogisticRegression as CyanureLogisticRegression

    model = CyanureLogisticRegression(lambda_1=1 / len(y), tol=tol, duality_gap_interval=1)
    model.fit(X, y)
    coef = np.reshape(model.coef_, (X.shape[1], -1)).T
    return SimpleNamespace(coef_=coef, intercept_=np.ravel(model.intercept_))
