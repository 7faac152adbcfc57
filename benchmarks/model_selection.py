"""SVMCV against GridSearchCV on all cores: 5 Gaussian widths × 7 values of C × 5 folds.

Set LDF_BENCH_SEED to redraw the data; any seed but 0 also changes their shapes.
"""

import os
from functools import cache, partial

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from benchmarks import svm_data
from benchmarks.harness import Workload
from ldfcourse import SVMCV, datasets
from ldfcourse.kernels import Gaussian

SEED = int(os.environ.get("LDF_BENCH_SEED", 0))
CS = np.logspace(-1, 3, 7)
#: The multiples of the default gamma that are searched.
GAMMA_FACTORS = 4.0 ** np.arange(-2, 3)


def generate_problems():
    """Yield each problem's name, samples and labels."""
    rng = np.random.default_rng(SEED)

    def perturb_size(size):
        return round(size * rng.uniform(0.8, 1.0)) if SEED else size

    X, y = svm_data.shuffle_rows(*datasets.breast_cancer(), SEED)
    yield "breast cancer", scale(X), y
    for n in (500, 2600, 5000):
        X, y = svm_data.make_noisy(perturb_size(n), perturb_size(28), SEED)
        yield "noisy", scale(X), y
    for n in (500, 2000):
        yield "moons", *svm_data.make_moons(perturb_size(n), SEED)
    yield "census-like", *svm_data.make_census_like(perturb_size(1500), SEED)
    X, y = svm_data.shuffle_rows(*datasets.digits(), SEED)
    n = perturb_size(len(y))
    yield "digits, 10 classes", X[:n], y[:n]


def workloads():
    for name, X, y in generate_problems():
        yield create_search_workload(f"search: {name}, {len(X):,}×{X.shape[1]}", X, y)


def create_search(X, **parameters):
    gammas = GAMMA_FACTORS / X.var(axis=0).sum()
    return SVMCV(Cs=CS, kernels=[Gaussian.from_gamma(gamma) for gamma in gammas], **parameters)


def create_search_workload(name, X, y):
    from sklearnex.svm import SVC as IntelSVC

    grid = {"C": CS, "gamma": GAMMA_FACTORS / X.var(axis=0).sum()}
    # Narrow kernels leave scores within tol of zero, so a few predictions differ between solvers.
    get_expected = cache(lambda: create_search(X, tol=1e-6).fit(X, y).scores_.mean(axis=2))

    def run_peer(model, samples):
        search = GridSearchCV(model, grid, n_jobs=-1).fit(samples, y)
        return search.cv_results_["mean_test_score"].reshape(len(CS), -1).T

    return Workload(
        name,
        lambda: create_search(X).fit(X, y).scores_.mean(axis=2),
        {
            "SVC": partial(run_peer, SVC(), X),
            "intelex": partial(run_peer, IntelSVC(), X),
            "intelex float32": partial(run_peer, IntelSVC(), X.astype(np.float32)),
        },
        lambda means: np.abs(means - get_expected()).mean() < 0.003,
        group="SVMCV",
        max_warm_up_seconds=10,
        slow_peers=("SVC", "intelex") if X.size > 50_000 and len(X) > 2000 else (),
    )
