"""Multiclass classification with a binary method: one-versus-rest and one-versus-one."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags

from ldfcourse._core.base import (
    Classifier,
    LinearClassifier,
    compute_linear_scores,
    restore_state_on_error,
)
from ldfcourse._core.batching import split_into_batches
from ldfcourse._core.objects import check_objects
from ldfcourse._core.typing import Floats, Indices, Matrix
from ldfcourse._core.validation import check_training_data
from ldfcourse._core.weights import compute_sample_weights
from ldfcourse.multiclass.introspection import (
    count_internal_features,
    extract_class_weight,
    get_weight_keyword,
    takes_objects,
)
from ldfcourse.multiclass.voting import check_class_count, class_pairs, vote_in_blocks

#: The training rows that a two-class problem uses, and their labels.
BinaryProblem = tuple[Indices | slice, NDArray[Any]]

# Votes are counted a block at a time, so that the rows in a batch do not shrink as 1/c².
_MAX_ESTIMATORS_PER_BLOCK = 128
_ALL = slice(None)


def _select(X: Matrix, rows: Indices | slice, columns: Indices | slice) -> Matrix:
    """Return those rows and columns. A slice selects all, without SciPy's copy of a sparse X."""
    X = X if isinstance(rows, slice) else X[rows]
    return X if isinstance(columns, slice) else X[:, columns]


class _MulticlassWrapper(MetaEstimatorMixin, Classifier):
    """Fits one copy of ``estimator`` to each of several two-class problems."""

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    @restore_state_on_error
    def fit(self, X: ArrayLike, y: ArrayLike, **fit_params: Any) -> Self:
        """Fit a copy of the estimator to each two-class problem, and keep them in ``estimators_``.

        If the estimator takes a precomputed kernel, X is the Gram matrix of the training samples.
        If it takes strings or other objects, or ``sample_weight``, so does this method. The keys
        of its ``class_weight`` are labels in y, and a class keeps that weight in every problem.
        """
        sample_weight = fit_params.pop("sample_weight", None)
        self._check_arguments(fit_params)
        self._is_fitted_on_objects = self._treats_as_objects(X)
        if self._is_fitted_on_objects:
            X, labels = self._check_objects_and_target(X, partial(check_training_data, self, y=y))
        else:
            X, labels = check_training_data(self, X, y)
        is_gram = get_tags(self.estimator).input_tags.pairwise
        if is_gram and X.shape[0] != X.shape[1]:
            raise ValueError(
                f"The estimator takes a precomputed kernel, but X has shape {X.shape}. "
                "Give the square Gram matrix of the training samples."
            )
        estimator, class_weight = extract_class_weight(self.estimator)
        is_weighted = sample_weight is not None or class_weight is not None
        if is_weighted:
            keyword = get_weight_keyword(estimator)
            self.classes_, labels, weights = compute_sample_weights(
                self.classes_, labels, class_weight, sample_weight
            )

        self.estimators_, self._columns = [], []
        for rows, targets in self._generate_problems(labels):
            # A Gram matrix has a column for each training sample too.
            columns = rows if is_gram else _ALL
            keywords = {keyword: weights[rows]} if is_weighted else {}
            samples = _select(X, rows, columns)
            self.estimators_.append(clone(estimator).fit(samples, targets, **keywords))
            self._columns.append(columns)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(self.estimator, BaseEstimator):  # otherwise fit raises a clearer error
            inputs = get_tags(self.estimator).input_tags
            tags.input_tags.pairwise, tags.input_tags.sparse = inputs.pairwise, inputs.sparse
        return tags

    def _treats_as_objects(self, X: Any) -> bool:
        return takes_objects(self.estimator, X)

    def _map_batches(
        self, function: Callable[[Matrix], NDArray[Any]], X: ArrayLike, output_width: int = 0
    ) -> NDArray[Any]:
        if not self._is_fitted_on_objects:
            return super()._map_batches(function, X, output_width)
        output_width += self._count_outputs()
        return self._map_object_batches(function, check_objects("X", X), output_width)

    def _check_arguments(self, unknown_params: dict[str, Any]) -> None:
        name = type(self).__name__
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "decision_function"):
            raise ValueError(
                f"{name} needs a classifier object with a decision_function, as in "
                f"{name}(Perceptron()); got {self.estimator!r}."
            )
        if unknown_params:
            unknown = ", ".join(unknown_params)
            raise TypeError(f"{name}.fit takes X, y and sample_weight; got {unknown}.")

    def _generate_problems(self, labels: Indices) -> Iterator[BinaryProblem]:
        """Yield the problems. The label −1 marks the samples of a class of zero weight."""
        raise NotImplementedError

    @property
    def _is_linear(self) -> bool:
        """Whether ``coef_`` and ``intercept_`` define the scores of ``estimators_``."""
        model = self.estimators_[0]
        return isinstance(model, LinearClassifier) and (
            type(model).decision_function is Classifier.decision_function
        )

    # Linear scores detect NaN and infinity, which another estimator might accept.
    _detects_nonfinite_samples = _scores_without_copy = _is_linear

    def _count_outputs(self) -> int:
        return min(len(self.estimators_), _MAX_ESTIMATORS_PER_BLOCK) + 2 * len(self.classes_)

    def _count_values_per_sample(self) -> int:
        internal_count = count_internal_features(self.estimators_[0])
        return max(self.n_features_in_, internal_count) + self._count_outputs()

    def _generate_score_blocks(self, X: Matrix) -> Iterator[Floats]:
        """Yield one column of scores for each of ``estimators_``, in blocks of columns."""
        for block in split_into_batches(len(self.estimators_), _MAX_ESTIMATORS_PER_BLOCK):
            models = self.estimators_[block]
            if self._is_linear:  # one product reads X once for all of them
                coef = np.concatenate([model.coef_ for model in models])
                intercept = np.concatenate([model.intercept_ for model in models])
                yield compute_linear_scores(X, coef, intercept).reshape(X.shape[0], -1)
            else:
                inputs = zip(models, self._columns[block], strict=True)
                yield np.column_stack(
                    [
                        model.decision_function(_select(X, _ALL, columns))
                        for model, columns in inputs
                    ]
                )

    def _compute_binary_scores(self, X: Matrix) -> Floats:
        """Return one column of scores for each of ``estimators_``."""
        blocks = list(self._generate_score_blocks(X))
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)


class OneVsRest(_MulticlassWrapper):
    """One-versus-rest: c discriminants, of which g_j sets class j (+1) against the rest (−1).

    The prediction is the class with the largest g_j(x), even where no g_j, or more than one,
    is positive. Two classes need only one discriminant.

    Parameters
    ----------
    estimator : classifier
        Any two-class estimator with a ``decision_function``. It is copied, not changed.

    Attributes
    ----------
    estimators_ : list
        The fitted copies, in the order of ``classes_``.

    Examples
    --------
    >>> from ldfcourse import MSEClassifier
    >>> model = OneVsRest(MSEClassifier()).fit([[0, 0], [4, 0], [0, 4]], ["a", "b", "c"])
    >>> print(model.predict([[3, 0], [5, 4]]), model.ambiguous([[3, 0], [5, 4]]))
    ['b' 'b'] [False  True]
    """

    def ambiguous(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Return for each row whether no g_j, or more than one, is positive.

        With two classes, no point is ambiguous.
        """
        return self._map_batches(self._find_ambiguous_rows, X)

    def _find_ambiguous_rows(self, X: Matrix) -> NDArray[np.bool_]:
        positive_count = (self._compute_binary_scores(X) > 0).sum(axis=1)
        return (positive_count != 1) & (len(self.classes_) > 2)

    def _generate_problems(self, labels: Indices) -> Iterator[BinaryProblem]:
        rows = _ALL if labels.min() >= 0 else np.flatnonzero(labels >= 0)
        if len(self.classes_) == 2:
            yield rows, self.classes_[labels[rows]]
        else:
            for j in range(len(self.classes_)):
                yield rows, np.where(labels[rows] == j, 1, -1)

    def _compute_scores(self, X: Matrix) -> Floats:
        scores = self._compute_binary_scores(X)
        return scores[:, 0] if len(self.classes_) == 2 else scores


class OneVsOne(_MulticlassWrapper):
    """One-versus-one: c(c − 1)/2 discriminants, each fitted to two classes, and a vote.

    The prediction is the class that gets the most votes. Tied votes go to the class with
    the largest sum of pairwise scores in its favour, as :func:`vote` describes.

    Parameters
    ----------
    estimator : classifier
        Any two-class estimator with a ``decision_function``. It is copied, not changed.

    Attributes
    ----------
    estimators_ : list
        The fitted copies, for the pairs (0, 1), (0, 2), ... of indices in ``classes_``.

    Examples
    --------
    >>> from ldfcourse import MSEClassifier
    >>> model = OneVsOne(MSEClassifier()).fit([[0], [2], [4]], ["a", "b", "c"])
    >>> print(model.pairwise_scores([[2.5]]).round(2), model.predict([[2.5]]))
    [[ 1.5   0.25 -0.5 ]] ['b']
    """

    def pairwise_scores(self, X: ArrayLike) -> Floats:
        """Return a column for each pair of classes; a positive score favours the second."""
        return self._map_batches(self._compute_binary_scores, X, len(self.estimators_))

    def ambiguous(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Return for each row whether several classes tie for the most votes."""
        return self._map_batches(self._find_ambiguous_rows, X)

    def _find_ambiguous_rows(self, X: Matrix) -> NDArray[np.bool_]:
        votes = self._count_votes(X).round()
        return (votes == votes.max(axis=1, keepdims=True)).sum(axis=1) > 1

    def _generate_problems(self, labels: Indices) -> Iterator[BinaryProblem]:
        check_class_count(len(self.classes_))
        for j, k in class_pairs(len(self.classes_)):
            rows = np.flatnonzero((labels == j) | (labels == k))
            yield rows, self.classes_[labels[rows]]

    def _count_votes(self, X: Matrix) -> Floats:
        return vote_in_blocks(self._generate_score_blocks(X), X.shape[0], len(self.classes_))

    def _compute_scores(self, X: Matrix) -> Floats:
        if len(self.classes_) == 2:
            return self._compute_binary_scores(X)[:, 0]
        return self._count_votes(X)
