"""Base classes of the estimators: batched prediction, and one generator for fit and steps."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, gen_batches

from ldfcourse._core.objects import check_objects
from ldfcourse._core.typing import Floats, Indices, Matrix
from ldfcourse._core.validation import (
    check_features,
    check_finite,
    check_integer,
    check_scores,
    convert_to_float64,
)

Target = TypeVar("Target")
Fit = TypeVar("Fit", bound=Callable[..., Any])

#: The float64 values that one batch of a prediction may hold: 16 MiB.
MAX_VALUES_PER_BATCH = 2**21
#: The values that a sample of unknown size, such as a string, is assumed to need in prediction.
VALUES_PER_OBJECT = 256


def restore_state_on_error(fit: Fit) -> Fit:
    """Make a ``fit`` that raises, or is interrupted, leave the estimator unchanged."""

    @functools.wraps(fit)
    def wrapper(self: BaseEstimator, *args: Any, **kwargs: Any) -> Any:
        saved_state = vars(self).copy()
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = saved_state
            raise

    return cast(Fit, wrapper)


class BatchedEstimator(BaseEstimator):
    """An estimator that validates X once, and then converts and scores one batch at a time."""

    #: Whether ``fit`` and the predictions take SciPy sparse input, which arrives as ``csr_array``.
    _accepts_sparse = False
    #: Whether scoring raises a ValueError on NaN and infinity by itself, which saves a pass over X.
    _detects_nonfinite_samples = False
    #: Whether scoring reads a float64 batch without copying it, so that the batch takes no memory.
    _scores_without_copy = False
    _is_fitted_on_objects = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._accepts_sparse
        return tags

    def _treats_as_objects(self, X: Any) -> bool:
        """Return whether ``fit`` takes X as a sequence of objects, and not as a matrix."""
        return False

    def _check_objects_and_target(
        self, X: Any, check_table: Callable[[Any], tuple[Any, Target]]
    ) -> tuple[NDArray[Any], Target]:
        """Return X as objects, and the target that ``check_table`` gives for a placeholder."""
        samples = check_objects("X", X)
        _, target = check_table(np.zeros((len(samples), 1)))
        del self.n_features_in_
        return samples, target

    def _map_object_batches(
        self, function: Callable[[Any], NDArray[Any]], samples: NDArray[Any], output_width: int
    ) -> NDArray[Any]:
        """Concatenate ``function(batch)``, which holds ``output_width`` values for each object."""
        batch_size = max(1, MAX_VALUES_PER_BATCH // (VALUES_PER_OBJECT + output_width))
        batches = gen_batches(len(samples), batch_size)
        return np.concatenate([function(samples[rows]) for rows in batches])

    def _count_values_per_sample(self) -> int:
        """Return the number of float64 values that scoring holds for each row of a dense batch."""
        return self.n_features_in_ + 1

    def _map_batches(
        self, function: Callable[[Matrix], NDArray[Any]], X: ArrayLike, output_width: int = 0
    ) -> NDArray[Any]:
        """Validate X, and concatenate ``function(batch)`` over float64 batches of its rows.

        ``output_width`` is the number of columns that ``function`` returns, if they are many.
        """
        samples = check_features(self, X)
        values_per_sample = self._count_values_per_sample() + output_width
        sample_count, feature_count = samples.shape
        if not isinstance(samples, np.ndarray):  # a row holds only its non-zeros
            values_per_sample = max(1, values_per_sample - feature_count)
            values_per_sample += samples.nnz // sample_count
        elif self._scores_without_copy and samples.dtype == np.float64 and samples.flags.carray:
            values_per_sample -= feature_count
        batch_size = max(1, MAX_VALUES_PER_BATCH // values_per_sample)

        def process_batch(rows: NDArray[Any] | Matrix) -> NDArray[Any]:
            batch = convert_to_float64(rows)
            try:
                if not self._detects_nonfinite_samples:
                    check_finite(batch)
                return function(batch)
            except ValueError:
                check_finite(samples)  # reports the row's index in X, not in the batch
                raise

        if sample_count <= batch_size:
            return process_batch(samples)
        for rows in gen_batches(sample_count, batch_size):
            result = process_batch(samples[rows])
            if rows.start == 0:
                output = np.empty((sample_count, *result.shape[1:]), result.dtype)
            output[rows] = result
        return output


class Classifier(ClassifierMixin, BatchedEstimator):
    """A classifier defined by its discriminant functions. Subclasses supply the scores."""

    classes_: NDArray[Any]

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return g(x) for each row of X.

        The shape is (n,) for two classes, where a positive score means ``classes_[1]``, and
        (n, c) for c > 2 classes.
        """
        return self._map_batches(self._compute_scores, X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class with the largest score; an exact tie goes to the earlier class."""
        if type(self).decision_function is Classifier.decision_function:
            indices = self._map_batches(self._predict_class_indices, X)
        else:  # a user's subclass defines its own scores
            indices = self._select_class_indices(self.decision_function(X))
        return self.classes_.take(indices)

    def _compute_scores(self, X: Matrix) -> Floats:
        """Evaluate the discriminant functions on one validated batch."""
        raise NotImplementedError

    def _predict_class_indices(self, X: Matrix) -> Indices:
        """Return the index in ``classes_`` of the prediction for each row of one batch."""
        return self._select_class_indices(self._compute_scores(X))

    @staticmethod
    def _select_class_indices(scores: Floats) -> Indices:
        return (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)

    def _count_values_per_sample(self) -> int:
        return self.n_features_in_ + len(self.classes_)


class LinearClassifier(Classifier):
    """g(x) = w·x + w0, with one row of ``coef_`` for two classes and one a class for more."""

    coef_: Floats
    intercept_: Floats
    _detects_nonfinite_samples = _scores_without_copy = True

    def _compute_scores(self, X: Matrix) -> Floats:
        return compute_linear_scores(X, self.coef_, self.intercept_)

    def _set_weights(self, a: Floats) -> None:
        """Store a copy of the augmented weights a = [w0, w], or of one such row a class."""
        rows = np.atleast_2d(a)
        self.intercept_, self.coef_ = rows[:, 0].copy(), rows[:, 1:].copy()


def compute_linear_scores(X: Matrix, coef: Floats, intercept: Floats) -> Floats:
    """Return a column of w·x + w0 for each row w of ``coef``, or a vector if there is one."""
    with np.errstate(over="ignore", invalid="ignore"):
        scores = X @ (coef[0] if len(coef) == 1 else coef.T)
        scores += intercept
    return check_scores(scores, X)


class TwoClassMixin:
    """Tells scikit-learn that the estimator takes exactly two classes."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.classifier_tags.multi_class = False
        return tags


class IterativeMixin:
    """Gives ``fit`` and ``steps`` one implementation: the generator ``_iterate_fit``."""

    def _iterate_fit(
        self, X: ArrayLike, y: ArrayLike, every: int | None, **fit_params: Any
    ) -> Iterator[int]:
        """Fit ``self``, yielding the update count whenever the fitted attributes are current.

        That is after every ``every`` updates (never, for None), and once more at the end.
        """
        raise NotImplementedError

    def _take_snapshot(self) -> Self:
        """Return a copy that the rest of the fit leaves unchanged."""
        return copy.deepcopy(self)

    @restore_state_on_error
    def _fit(self, X: ArrayLike, y: ArrayLike, **fit_params: Any) -> Self:
        for _ in self._iterate_fit(X, y, None, **fit_params):
            pass
        return self

    def steps(
        self, X: ArrayLike, y: ArrayLike, every: int = 1, **fit_params: Any
    ) -> Iterator[Self]:
        """Yield an independent fitted snapshot after each update; the last equals ``fit``.

        The estimator itself does not change.

        Parameters
        ----------
        X, y : array-like
            The training data, as for ``fit``.
        every : int, default 1
            The number of updates between snapshots.
        **fit_params
            The other arguments of ``fit``.
        """
        model, every = copy.deepcopy(self), check_integer("every", every, at_least=1)
        counts = model._iterate_fit(X, y, every, **fit_params)
        first_count = next(counts)  # so that bad input fails here, not at the first snapshot
        snapshots = ((t, model._take_snapshot()) for t in itertools.chain([first_count], counts))
        # Convergence is detected after the last update, so the last count can occur twice.
        groups = itertools.groupby(snapshots, key=lambda snapshot: snapshot[0])
        return (list(group)[-1][1] for _, group in groups)
