"""Pegasos against its update rule as published, and against LIBLINEAR's optimum."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from ldfcourse import Pegasos, datasets


@pytest.fixture(scope="module")
def cancer():
    X, y = load_breast_cancer(return_X_y=True)
    return scale(X), y


def get_weights(model):
    return np.append(model.intercept_, model.coef_)


def compute_objective(model, X, y, alpha):
    hinge_loss = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X)).mean()
    return alpha / 2 * np.sum(get_weights(model) ** 2) + hinge_loss


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("batch_size", [1, 7, 100])
def test_partial_fit_takes_the_published_steps(cancer, batch_size, convert):
    X, y = (array[:100] for array in cancer)
    a, alpha = np.zeros(31), 0.1
    for t, z in enumerate((2 * y - 1)[:, None] * np.insert(X, 0, 1, axis=1), 1):
        a = a - (alpha * a - z * (a @ z < 1)) / (alpha * t)
    model = Pegasos(alpha=alpha)
    for start in range(0, 100, batch_size):
        rows = slice(start, start + batch_size)
        model.partial_fit(convert(X[rows]), y[rows], classes=[0, 1])
    np.testing.assert_allclose(get_weights(model), a, atol=1e-12)
    assert model.n_updates_ == 100


@pytest.mark.parametrize("alpha", [1, 0.01, 0.001])
def test_gap_bounds_the_distance_to_the_optimum(cancer, alpha):
    X, y = cancer
    # LIBLINEAR also penalises the bias.
    exact = LinearSVC(loss="hinge", C=1 / (alpha * len(y)), tol=1e-9, max_iter=10**6).fit(X, y)
    minimum = compute_objective(exact, X, y, alpha)
    for model in Pegasos(alpha=alpha, random_state=0).steps(X, y, every=5003):
        assert model.objective_ == pytest.approx(compute_objective(model, X, y, alpha))
        assert -1e-9 <= model.objective_ - minimum <= model.dual_gap_ + 1e-12
    assert model.converged_
    assert model.dual_gap_ <= 0.01 * model.objective_


def test_max_iter_warns_unless_tol_is_none(cancer):
    with pytest.warns(ConvergenceWarning, match="max_iter=2 epochs"):
        warned = Pegasos(max_iter=2, random_state=0).fit(*cancer)
    model = Pegasos(max_iter=2, tol=None, random_state=0).fit(*cancer)
    assert (model.n_iter_, model.n_updates_, model.converged_) == (2, 2 * 569, False)
    np.testing.assert_array_equal(model.coef_, warned.coef_)


def test_seed_determines_the_order(cancer):
    first, same, other = (Pegasos(alpha=1, random_state=s).fit(*cancer).coef_ for s in (0, 0, 1))
    np.testing.assert_array_equal(first, same)
    assert not np.array_equal(first, other)


def test_steps_yields_after_every_sample():
    snapshots = Pegasos(max_iter=2, tol=None).steps(*datasets.separable(10))
    assert [model.n_updates_ for model in snapshots] == list(range(1, 21))


@pytest.mark.parametrize(
    ("X", "y", "classes", "message"),
    [
        ([[0]], ["c"], None, "label c, but the classes are"),
        ([[0]], ["a"], ["a", "c"], "earlier batches"),
        ([[0, 1]], ["a"], None, "expecting 1 features"),
        ([[np.nan]], ["a"], None, "NaN"),
        ([[1e200]], ["a"], None, "overflowed"),
    ],
)
def test_invalid_batch_raises_and_preserves_the_model(X, y, classes, message):
    model = Pegasos().partial_fit([[-1], [1]], ["a", "b"])
    expected = get_weights(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(X, y, classes)
    np.testing.assert_array_equal(get_weights(model), expected)


@pytest.mark.slow
def test_default_epochs_suffice_on_a_few_separable_samples():
    models = [Pegasos(random_state=seed).fit(*datasets.separable()) for seed in range(12)]
    assert all(model.converged_ for model in models)
    assert max(model.n_iter_ for model in models) > 10_000
