"""The SVM's other uses: other kernels, the QP, scores, steps, searches and start-up."""

import subprocess
import sys
from functools import partial

import cvxopt
import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC

from benchmarks import svm_data
from benchmarks.harness import Workload
from benchmarks.svm import (
    SEED,
    TOL,
    compute_true_violation,
    create_fit_and_predict_workloads,
    fit_without_warnings,
    perturb_size,
)
from ldfcourse import SVM, datasets
from ldfcourse.kernels import Gaussian, Polynomial


def workloads():
    X, y = datasets.breast_cancer()
    yield create_linear_workload("breast cancer", scale(X), y == "malignant")
    yield create_linear_workload("separable", *datasets.separable(20_000, gap=0.2, seed=SEED))
    for n in (1000, 20_000):
        yield create_linear_workload("noisy", *svm_data.make_noisy(n, 50, SEED))
    yield create_linear_workload("census-like", *svm_data.make_census_like(20_000, SEED))

    for n, d in ((1000, 50), (10_000, 50), (10_000, 6)):
        X, y = svm_data.make_noisy(n, d, SEED)
        X, params = scale(X), {"kernel": "poly", "degree": 3, "gamma": 1 / d, "coef0": 1}
        name = f"cubic kernel, {n:,}×{d}"
        yield from create_fit_and_predict_workloads(
            name, X, y, 1, Polynomial(3, 1, 1 / d), params, "cubic"
        )
    X, y = svm_data.make_noisy(perturb_size(3000), perturb_size(600), SEED)
    gamma = 1 / X.var(axis=0).sum()
    kernel, params = Gaussian.from_gamma(gamma), {"kernel": "rbf", "gamma": gamma}
    yield from create_fit_and_predict_workloads(
        f"wide and dense, {len(X):,}×{X.shape[1]}", X, y, 1, kernel, params, "Wide SVM"
    )
    for create_workload in (create_precomputed_workload, create_function_kernel_workload):
        for n in (300, 1500, 5000):
            yield create_workload(*svm_data.make_noisy(perturb_size(n), 50, SEED))
    for n in (100, 1000):
        yield create_qp_workload(*svm_data.make_noisy(n, 50, SEED))
    yield create_scores_workload(*svm_data.make_noisy(5000, 50, SEED))
    yield create_steps_workload(*svm_data.make_moons(200, SEED))
    yield create_grid_search_workload(*svm_data.make_noisy(1000, 50, SEED))
    yield from create_startup_workloads()


def create_linear_workload(name, X, y):
    """LinearSVC penalises the bias, which centring keeps small."""
    X, signs = X - X.mean(axis=0), np.where(y, 1, -1) if y.min() >= 0 else y

    def compute_objective(model):
        hinge = np.maximum(0, 1 - signs * model.decision_function(X))
        return (model.coef_**2).sum() / 2 + hinge.sum()

    optimum = compute_objective(SVM(tol=1e-8).fit(X, y))
    peers = {
        f"LinearSVC, tol={tol:g}": partial(
            fit_without_warnings, LinearSVC(loss="hinge", tol=tol).fit, X, y
        )
        for tol in (0.1, 1e-4)
    }
    return Workload(
        f"fit: linear, {name}, {len(X):,}×{X.shape[1]}",
        partial(SVM().fit, X, y),
        peers,
        lambda model: compute_objective(model) <= 1.002 * optimum,
    )


def create_precomputed_workload(X, y):
    params = {"kernel": "rbf", "gamma": 1 / X.var(axis=0).sum()}
    K = rbf_kernel(X, gamma=params["gamma"])
    return Workload(
        f"fit: precomputed Gram matrix, {len(X):,}×{len(X):,}",
        partial(SVM(kernel="precomputed").fit, K, y),
        {"SVC": partial(SVC(kernel="precomputed").fit, K, y)},
        lambda model: compute_true_violation(model, X, y, 1, params) <= 1.1 * TOL,
        group="Precomputed kernel",
    )


def create_function_kernel_workload(X, y):
    gamma = 1 / X.var(axis=0).sum()
    kernel = partial(rbf_kernel, gamma=gamma)
    return Workload(
        f"fit: a Python function as kernel, {len(X):,}×{X.shape[1]}",
        partial(SVM(kernel=kernel).fit, X, y),
        {"SVC": partial(SVC(kernel=kernel).fit, X, y)},
        lambda model: (
            compute_true_violation(model, X, y, 1, {"kernel": "rbf", "gamma": gamma}) <= 1.1 * TOL
        ),
        group="Function kernel",
    )


def create_qp_workload(X, y):
    n, signs, gamma = len(y), 2.0 * y - 1, 1 / X.var(axis=0).sum()
    svm = SVM(kernel=Gaussian.from_gamma(gamma), solver="qp")

    def solve_with_dense_cvxopt():
        P = np.outer(signs, signs) * rbf_kernel(X, gamma=gamma)
        G, h = np.vstack([-np.eye(n), np.eye(n)]), np.repeat([0.0, 1.0], n)
        problem = map(cvxopt.matrix, (P, -np.ones(n), G, h, signs[None], np.zeros(1)))
        return -cvxopt.solvers.qp(*problem, options={"show_progress": False})["primal objective"]

    optimum = SVM(kernel=svm.kernel, tol=1e-9).fit(X, y).dual_objective_
    return Workload(
        f"fit: QP, {n:,}×{X.shape[1]}",
        lambda: svm.fit(X, y).dual_objective_,
        {"dense cvxopt": solve_with_dense_cvxopt},
        lambda objective: np.isclose(objective, optimum, rtol=1e-5),
    )


def create_scores_workload(X, y):
    from sklearnex.svm import SVC as IntelSVC

    ours = SVM(kernel="rbf").fit(X, y)
    gamma, expected = 0.5 / ours.kernel_.sigma**2, ours.decision_function(X)
    peers = {"SVC": SVC(gamma=gamma).fit(X, y), "intelex": IntelSVC(gamma=gamma).fit(X, y)}
    return Workload(
        f"decision_function in float64, {len(X):,}×{X.shape[1]}",
        partial(ours.decision_function, X),
        {name: partial(peer.decision_function, X) for name, peer in peers.items()},
        lambda values: np.allclose(values, expected, atol=0.01),
    )


def create_steps_workload(X, y):
    """SVC can show its progress only by being refitted with a growing max_iter."""
    ours = SVM(C=10, kernel=Gaussian.from_gamma(1.0)).fit(X, y)
    iteration_limits = range(1, SVC(C=10, gamma=1.0).fit(X, y).n_iter_[0] + 1)
    return Workload(
        f"steps: every pair update, {len(X)}×2",
        lambda: list(ours.steps(X, y)),
        {
            "SVC": lambda: [
                fit_without_warnings(SVC(C=10, gamma=1.0, max_iter=k).fit, X, y)
                for k in iteration_limits
            ]
        },
        lambda models: np.allclose(
            models[-1].decision_function(X), ours.decision_function(X), atol=0.05
        ),
    )


def create_grid_search_workload(X, y):
    from sklearnex.svm import SVC as IntelSVC

    gamma, grid = 1 / X.var(axis=0).sum(), {"C": [0.1, 1, 10, 100]}

    def run_search(model):
        return GridSearchCV(model, grid).fit(X, y).cv_results_["mean_test_score"]

    ours = partial(run_search, SVM(kernel=Gaussian.from_gamma(gamma)))
    return Workload(
        f"GridSearchCV, 4 × 5 fits, {len(X):,}×{X.shape[1]}",
        ours,
        {
            "SVC": partial(run_search, SVC(gamma=gamma)),
            "intelex": partial(run_search, IntelSVC(gamma=gamma)),
        },
        partial(np.allclose, ours(), atol=0.005),
    )


def create_startup_workloads():
    def create_python_call(code):
        return partial(subprocess.run, [sys.executable, "-c", code], check=False)

    def has_succeeded(process):
        return process.returncode == 0

    fit = "(kernel='rbf').fit([[0.0], [1.0], [2.0]], [0, 1, 1])"
    ours, peer = create_python_call("import ldfcourse"), create_python_call("import sklearn")
    yield Workload("import the package", ours, {"sklearn": peer}, has_succeeded)
    ours, peer = f"from ldfcourse import SVM; SVM{fit}", f"from sklearn.svm import SVC; SVC{fit}"
    yield Workload(
        "first fit in a new process",
        create_python_call(ours),
        {"SVC": create_python_call(peer)},
        has_succeeded,
    )
