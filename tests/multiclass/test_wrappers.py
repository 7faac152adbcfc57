import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from ldfcourse import SVM, MSEClassifier, OneVsOne, OneVsRest, Perceptron, datasets
from ldfcourse.kernels import Spectrum
from tests.known_answers import HARD

WRAPPERS = [OneVsRest, OneVsOne]


@pytest.mark.parametrize("c", [2, 3, 5])
@pytest.mark.parametrize("base", [MSEClassifier(), RidgeClassifier(), SVC()], ids=repr)
@pytest.mark.parametrize(
    ("wrapper", "reference_wrapper"),
    [(OneVsRest, OneVsRestClassifier), (OneVsOne, OneVsOneClassifier)],
)
def test_wrappers_agree_with_scikit_learn(wrapper, reference_wrapper, base, c):
    X, y = datasets.blobs(80, n_classes=c, spread=1.2)
    y = np.array(list("edcba"))[y]
    model, oracle = wrapper(base).fit(X, y), reference_wrapper(base).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), oracle.predict(X))
    if c > 2:
        np.testing.assert_allclose(model.decision_function(X), oracle.decision_function(X), 1e-9)


def test_one_vs_rest_is_ambiguous_unless_exactly_one_score_is_positive():
    # The discriminants are 1 − (u + v)/2, u/2 − 1 and v/2 − 1.
    model = OneVsRest(MSEClassifier()).fit([[0, 0], [4, 0], [0, 4]], [0, 1, 2])
    points = [[0, 0], [1.5, 1.2], [5, 4], [3, 0]]
    assert model.ambiguous(points).tolist() == [False, True, True, False]
    assert model.predict(points).tolist() == [0, 1, 1, 1]


def test_one_vs_one_is_ambiguous_where_votes_form_cycle():
    case = HARD["svm_ovo_three_way_tie"]
    model = OneVsOne(SVC(kernel="linear", C=10)).fit(case["X"], case["y"])
    tied = case["expected"]["predict"]
    assert model.ambiguous(tied["X"]).all()
    assert model.predict(tied["X"]).tolist() == tied["value"]
    assert not model.ambiguous(case["X"]).any()


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wrappers_fit_one_estimator_to_two_classes(wrapper):
    X, y = datasets.overlapping()
    model = wrapper(MSEClassifier()).fit(X, y)
    assert len(model.estimators_) == 1
    assert not model.ambiguous(X).any()
    np.testing.assert_allclose(
        model.decision_function(X), MSEClassifier().fit(X, y).decision_function(X)
    )


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("svm", [SVC, SVM])
def test_wrappers_give_same_scores_with_precomputed_kernel(wrapper, svm):
    X, y = datasets.blobs(90, n_classes=4, spread=1.0)
    direct, given_gram = wrapper(svm(kernel="linear")), wrapper(svm(kernel="precomputed"))
    np.testing.assert_allclose(
        given_gram.fit(X[:60] @ X[:60].T, y[:60]).decision_function(X[60:] @ X[:60].T),
        direct.fit(X[:60], y[:60]).decision_function(X[60:]),
        atol=1e-9,
    )
    np.testing.assert_array_equal(
        cross_val_score(given_gram, X @ X.T, y), cross_val_score(direct, X, y)
    )
    with pytest.raises(ValueError, match="square Gram matrix"):
        given_gram.fit(X, y)


def test_one_vs_one_applies_class_weight_by_original_label():
    X, y = datasets.blobs(90, spread=1.5)
    base = SVC(kernel="linear", class_weight={0: 1, 1: 9, 2: 1})
    expected = base.fit(X[y > 0], y[y > 0]).decision_function(X)
    np.testing.assert_allclose(OneVsOne(base).fit(X, y).pairwise_scores(X)[:, 2], expected)


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("estimator", [Perceptron, DecisionTreeClassifier(), "svm", None])
def test_wrappers_reject_estimator_without_decision_function(wrapper, estimator):
    with pytest.raises(ValueError, match="classifier object with a decision_function"):
        wrapper(estimator).fit(*datasets.blobs())


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wrappers_reject_scores_that_overflow(wrapper):
    model = wrapper(Perceptron()).fit(*datasets.blobs())
    with pytest.raises(ValueError, match="Scale the features"):
        model.predict([[1e308, 1e308]])


def fit_binary_scores(wrapper, X, y, weights):
    """Return the scores of each two-class SVM, fitted directly with one weight a sample."""
    classes = np.unique(y)
    if wrapper is OneVsRest:
        problems = [(slice(None), y == label) for label in classes]
    else:
        problems = [(np.isin(y, pair), y) for pair in itertools.combinations(classes, 2)]
    models = [SVM().fit(X[rows], targets[rows], weights[rows]) for rows, targets in problems]
    return np.column_stack([model.decision_function(X) for model in models])


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("labels", [[0, 1, 2], [-1, 1, 5], ["0", "1", "2"]])
@pytest.mark.parametrize("has_sample_weight", [False, True])
@pytest.mark.parametrize(
    "enclose",
    [
        lambda svm: svm,
        lambda svm: make_pipeline(FunctionTransformer(), svm),
        lambda svm: GridSearchCV(svm, {"C": [1]}, cv=2),
    ],
    ids=["bare", "pipeline", "search"],
)
def test_weights_follow_original_labels(wrapper, labels, has_sample_weight, enclose):
    X, class_indices = datasets.blobs(60, spread=1.5)
    y = np.array(labels)[class_indices]
    sample_weight = np.linspace(0, 2, 60) if has_sample_weight else None
    weights = np.where(class_indices == 1, 20.0, 1.0) * (sample_weight if has_sample_weight else 1)
    svm = SVM(class_weight={labels[1]: 20})

    model = wrapper(enclose(svm)).fit(X, y, sample_weight=sample_weight)

    scores = np.column_stack([binary.decision_function(X) for binary in model.estimators_])
    np.testing.assert_allclose(scores, fit_binary_scores(wrapper, X, y, weights), atol=1e-9)
    assert svm.class_weight == {labels[1]: 20}


def test_one_vs_rest_balances_each_problem():
    X, y = datasets.blobs(60, spread=1.5)
    svm = SVM(class_weight="balanced")
    scores = OneVsRest(svm).fit(X, y).decision_function(X)
    np.testing.assert_allclose(scores[:, 1], svm.fit(X, y == 1).decision_function(X))


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("class_count", [3, 4])
def test_class_of_zero_weight_is_left_out(wrapper, class_count):
    X, y = datasets.blobs(80, n_classes=class_count, spread=1.5)
    model = wrapper(SVM()).fit(X, y, sample_weight=y != 1)
    expected = wrapper(SVM()).fit(X[y != 1], y[y != 1])
    np.testing.assert_array_equal(model.classes_, expected.classes_)
    np.testing.assert_allclose(model.decision_function(X), expected.decision_function(X))


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    ("estimator", "fit_params", "message"),
    [
        (Perceptron(), {"sample_weight": np.ones(60)}, "Perceptron.fit takes no sample_weight"),
        (SVM(), {"sample_weight": np.ones(59)}, "sample_weight has shape"),
        (SVM(), {"weights": np.ones(60)}, "takes X, y and sample_weight; got weights"),
        (SVM(class_weight={7: 2}), {}, r"keys \[7\], but the classes in y are \[0, 1, 2\]"),
    ],
)
def test_invalid_weights_are_rejected(wrapper, estimator, fit_params, message):
    with pytest.raises((ValueError, TypeError), match=message):
        wrapper(estimator).fit(*datasets.blobs(60), **fit_params)


def test_one_vs_one_rejects_too_many_classes():
    with pytest.raises(ValueError, match=r"1,500 classes.*at most 1,000"):
        OneVsOne(Perceptron()).fit(np.zeros((3000, 1)), np.arange(3000) // 2)


TEXTS = ["aab aaa", "aaa aba", "ccd ccc", "cdc ccc", "eef eee", "efe eee"]
TEXT_ESTIMATORS = {
    "string kernel": SVM(kernel=Spectrum(2)),
    "vectoriser": make_pipeline(TfidfVectorizer(), SVM()),
    "search": GridSearchCV(SVM(kernel=Spectrum(2)), {"C": [1, 10]}, cv=2),
}


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
@pytest.mark.parametrize("estimator", TEXT_ESTIMATORS.values(), ids=TEXT_ESTIMATORS)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wrappers_take_strings_if_the_estimator_does(wrapper, estimator, container):
    model = wrapper(estimator).fit(container(TEXTS), list("xxyyzz"))
    assert list(model.predict(container(["eee", "aaa", "ccc"]))) == list("zxy")
    assert model.ambiguous(container(TEXTS)).tolist() == [False] * 6
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wrappers_take_the_objects_of_a_kernel_function(wrapper):
    sets = [{1, 2}, {1}, {3, 4}, {3}, {5, 6}, {5}]
    svm = SVM(kernel=lambda A, B: [[len(a & b) for b in B] for a in A])
    assert list(wrapper(svm).fit(sets, [0, 0, 1, 1, 2, 2]).predict([{5}, {1, 2}])) == [2, 0]
