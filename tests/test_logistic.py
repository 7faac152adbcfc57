"""LogisticRegression against scikit-learn, hand-written Newton steps and hard cases."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer

from ldfcourse import LogisticRegression, datasets
from ldfcourse.logistic import coordinate, hessian
from oracles.linear_objectives import compute_logistic_objective
from oracles.linear_problems import generate_problem
from oracles.loss_checks import check_logistic

each_format = pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])


@pytest.fixture(scope="module")
def speeches():
    table = datasets.load_state_of_the_union()[::10]
    return TfidfVectorizer().fit_transform(table.text), (table.party == "Republican").to_numpy()


def fit_reference(X, y, sample_weight=None, **parameters):
    model = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-11, **parameters)
    return model.fit(X, y, sample_weight)


def generate_classes(n, d, class_count=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) * rng.uniform(0.2, 5, d)
    scores = X @ rng.normal(size=(d, class_count)) / d**0.5 + rng.gumbel(size=(n, class_count))
    return X, scores.argmax(axis=1)


@each_format
@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize("load", [load_breast_cancer, load_iris, load_wine])
def test_default_fit_matches_scikit_learn_on_unscaled_real_data(load, C, convert):
    X, y = load(return_X_y=True)
    model, expected = LogisticRegression(C=C).fit(convert(X), y), fit_reference(X, y, C=C)
    assert model.converged_
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(
        model.predict_proba(convert(X)), expected.predict_proba(X), atol=1e-4
    )


@each_format
@pytest.mark.parametrize("tol", [0.1, 1e-4, 1e-10])
@pytest.mark.parametrize("shape", [(60, 3, 2), (60, 3, 4), (400, 300, 2), (9000, 40, 3)])
@pytest.mark.slow
def test_gap_bounds_the_error_at_every_step(shape, tol, convert):
    X, y = generate_classes(*shape)
    minimum = compute_logistic_objective(fit_reference(X, y), X, y, C=1)
    for model in LogisticRegression(tol=tol).steps(convert(X), y):
        assert model.objective_ == pytest.approx(compute_logistic_objective(model, X, y, C=1))
        assert model.objective_ - minimum <= model.dual_gap_ + 1e-12 * minimum
    assert model.converged_
    assert model.dual_gap_ <= tol * model.objective_


@each_format
@pytest.mark.parametrize("max_factor_size", [0, 70, 3000], ids=["diagonal", "subsample", "exact"])
@pytest.mark.slow
def test_each_preconditioner_solves_the_digits(max_factor_size, convert, monkeypatch):
    monkeypatch.setattr(hessian, "MAX_FACTOR_SIZE", max_factor_size)
    X, y = (array[:500] for array in load_digits(return_X_y=True))
    model, expected = LogisticRegression(tol=1e-10).fit(convert(X), y), fit_reference(X, y)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-4)
    np.testing.assert_allclose(model.coef_.sum(axis=0), 0, atol=1e-12)


@pytest.mark.parametrize(("C", "is_one_step"), [(1e-4, True), (1, True), (1000, False)])
@pytest.mark.parametrize("class_weight", [None, {0: 5}])
@pytest.mark.slow
def test_large_sparse_text_matches_scikit_learn(speeches, class_weight, C, is_one_step):
    X, y = speeches
    model = LogisticRegression(C=C, class_weight=class_weight, tol=1e-10).fit(X, y)
    expected = linear_model.LogisticRegression(
        C=C, class_weight=class_weight, solver="newton-cg", tol=1e-10
    ).fit(X, y)
    assert (model.n_iter_ == 1) == is_one_step
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("class_weight", [None, {0: 4}])
def test_coordinate_ascent_solves_large_sparse_softmax(class_weight):
    rng = np.random.default_rng(0)
    X = sparse.random_array((2500, 400), density=0.02, format="csr", rng=rng)
    y = (X @ rng.normal(size=(400, 4)) + [1, 0, 0, -1] + rng.gumbel(size=(2500, 4))).argmax(axis=1)
    parameters = {"C": 0.3, "class_weight": class_weight}
    model = LogisticRegression(tol=1e-8, **parameters).fit(X, y)
    expected = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10, **parameters).fit(
        X, y
    )
    assert model.n_iter_ == 1
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-3)


def test_newton_steps_continue_from_unfinished_coordinate_ascent(speeches, monkeypatch):
    expected = LogisticRegression(tol=1e-10).fit(*speeches)
    monkeypatch.setattr(coordinate, "MAX_EPOCHS", 1)
    model = LogisticRegression(tol=1e-10).fit(*speeches)
    assert model.n_iter_ > 1
    assert model.objective_ == pytest.approx(expected.objective_, rel=1e-10)


def test_steps_on_a_small_problem_are_textbook_newton_steps():
    X, y = generate_classes(50, 3)
    Z, a, penalty = np.insert(X, 0, 1, axis=1), np.zeros(4), np.diag([0, 0.5, 0.5, 0.5])
    for count, model in enumerate(LogisticRegression(C=2).steps(X, y), 1):
        p = expit(Z @ a)
        a = a - np.linalg.solve(Z.T * (p * (1 - p)) @ Z + penalty, Z.T @ (p - y) + penalty @ a)
        np.testing.assert_allclose(np.append(model.intercept_, model.coef_), a, rtol=1e-9)
        assert model.n_iter_ == count
    assert count > 3


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 5}])
def test_weights_match_scikit_learn(class_weight, class_count):
    X, y = generate_classes(90, 4, class_count)
    weights = np.arange(90) % 4
    model = LogisticRegression(class_weight=class_weight).fit(X, y, weights)
    expected = fit_reference(X, y, weights, class_weight=class_weight)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-4)


def test_class_of_zero_weight_is_left_out():
    X, y = generate_classes(90, 4, 3)
    model = LogisticRegression(class_weight={1: 0}).fit(X, y)
    assert model.classes_.tolist() == [0, 2]
    np.testing.assert_array_equal(model.coef_, LogisticRegression().fit(X[y != 1], y[y != 1]).coef_)


@each_format
@pytest.mark.parametrize("class_count", [2, 3])
def test_unpenalised_fit_ignores_units_offsets_and_redundant_columns(class_count, convert):
    X, y = generate_classes(200, 3, class_count)
    transformed = np.c_[X * [1e-9, 1, 1e12] + [0, 1.7e9, 0], X[:, 0], np.full(200, 7.0)]
    model = LogisticRegression(C=np.inf).fit(convert(transformed), y)
    expected = fit_reference(X, y, C=np.inf).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(transformed), expected, atol=1e-4)


@pytest.mark.parametrize("distance", [1e4, 1e9])
def test_correctly_classified_outlier_does_not_end_the_fit(distance):
    # The outlier dominates the Hessian, so the Newton decrement is tiny far from the minimum.
    X, y = generate_classes(100, 1)
    expected = fit_reference(X, y)
    model = LogisticRegression().fit(np.r_[X, distance * expected.coef_], np.r_[y, 1])
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-4)


@pytest.mark.parametrize("max_iter", [12, 2000])
def test_separable_classes_without_a_penalty_warn_that_no_minimum_exists(max_iter):
    X, y = datasets.separable()
    with pytest.warns(ConvergenceWarning, match="separable.*no minimum"):
        snapshots = list(LogisticRegression(C=np.inf, max_iter=max_iter).steps(X, y))
    assert np.all(np.diff([np.linalg.norm(model.coef_) for model in snapshots[:12]]) > 0)
    assert not snapshots[-1].converged_
    assert snapshots[-1].score(X, y) == 1


@pytest.mark.parametrize("seed", range(33))
def test_hard_problem_is_solved_or_diagnosed(seed):
    assert check_logistic(generate_problem(seed), seed) in ("correct", "diagnosed")


def test_one_separable_class_without_a_penalty_warns_that_no_minimum_may_exist():
    with pytest.warns(ConvergenceWarning, match="no minimum if a class.*finite C"):
        LogisticRegression(C=np.inf).fit(*load_iris(return_X_y=True))


def test_reaching_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        model = LogisticRegression(max_iter=1).fit(*load_iris(return_X_y=True))
    assert (model.n_iter_, model.converged_) == (1, False)


@each_format
def test_overflow_raises(convert):
    X, y = generate_classes(20, 2)
    with pytest.raises(ValueError, match=r"overflowed.*Scale"):
        LogisticRegression().fit(convert(1e200 * X), y)


@pytest.mark.parametrize("class_count", [2, 3])
def test_log_probabilities_stay_finite_where_probabilities_underflow(class_count):
    X, y = generate_classes(50, 2, class_count)
    model = LogisticRegression().fit(X, y)
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))
    assert model.predict_proba(1e6 * X).min() == 0
    assert np.isfinite(model.predict_log_proba(1e6 * X)).all()


@each_format
@pytest.mark.parametrize("class_count", [2, 3])
def test_result_is_independent_of_thread_count(class_count, convert):
    X, y = generate_classes(20_000, 30, class_count)
    serial, parallel = (LogisticRegression(n_jobs=k).fit(convert(X), y) for k in (1, 3))
    np.testing.assert_array_equal(serial.coef_, parallel.coef_)
