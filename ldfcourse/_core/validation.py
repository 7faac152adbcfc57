"""Checks on data and parameters, with errors that name the cause and the remedy.

scikit-learn's validation takes longer than a small fit, so arrays that it would pass through
unchanged skip it. Its ``check_scalar`` is not used, because that accepts NaN and booleans.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ldfcourse._core.parallel import open_worker_pool
from ldfcourse._core.typing import Floats, Indices, Matrix

#: Above this many classes, y is refused unless it averages at least two samples a class.
MAX_SPARSE_CLASS_COUNT = 100

_FLOAT64_OPTIONS = {"dtype": np.float64, "order": "C", "ensure_all_finite": False}
# scikit-learn keeps any dtype in this list, and converts the others to the first.
_NUMERIC_DTYPES = [np.dtype(code) for code in "dfe" + np.typecodes["AllInteger"] + "?"]


def check_training_data(
    estimator: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    *,
    binary: bool = False,
    dense: bool = False,
) -> tuple[Matrix, Indices]:
    """Return X as ``convert_to_float64`` does, and each label's index in ``classes_``.

    Sets ``classes_``, ``n_features_in_`` and, for a DataFrame, ``feature_names_in_``. Sparse X
    is refused unless the estimator's tags allow it and ``dense`` is false.
    """
    skips_validation = _is_float64_matrix(X) and _is_label_array(y, len(X))  # type: ignore[arg-type]
    if skips_validation:
        samples, labels = np.asarray(X), np.asarray(y)
        estimator.n_features_in_ = samples.shape[1]
        vars(estimator).pop("feature_names_in_", None)
    else:
        sparse_format = not dense and get_sparse_format(estimator)
        samples, labels = _validate_samples_and_labels(estimator, X, y, accept_sparse=sparse_format)
    check_finite(samples)

    classes, class_indices = _encode_labels(labels)
    has_few_samples_per_class = 2 * len(classes) > len(labels)
    if has_few_samples_per_class and len(classes) > MAX_SPARSE_CLASS_COUNT:
        raise ValueError(
            f"y has {len(classes):,} distinct values in {len(labels):,} samples, so it looks like "
            "an ID column or a continuous target. Pass the column of class labels as y."
        )
    if has_few_samples_per_class or not skips_validation:
        check_classification_targets(labels)
    name = type(estimator).__name__
    if len(classes) < 2:
        raise ValueError(
            f"y holds only one class ({classes[0]}), but {name} needs samples of at least two."
        )
    if binary and len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported. y holds {len(classes)} classes: "
            f"use LinearMachine, or wrap this estimator as OneVsRest({name}())."
        )
    estimator.classes_ = classes
    return convert_to_float64(samples), class_indices


def check_training_batch(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None
) -> tuple[Matrix, Indices]:
    """Do what ``check_training_data`` does, for the ``partial_fit`` of a two-class estimator."""
    is_first = not hasattr(estimator, "classes_")
    if classes is None and is_first:
        return check_training_data(estimator, X, y, binary=True)
    samples, labels = _validate_samples_and_labels(
        estimator, X, y, reset=is_first, accept_sparse=get_sparse_format(estimator)
    )
    check_finite(samples)
    known = estimator.classes_ if classes is None else np.unique(classes)
    if not is_first and not np.array_equal(known, estimator.classes_):
        raise ValueError(f"classes is {known}, but the earlier batches had {estimator.classes_}.")
    if len(known) != 2:
        raise ValueError(
            f"Only binary classification is supported. classes must hold two labels; got {known}."
        )
    is_known = np.isin(labels, known)
    if not is_known.all():
        raise ValueError(f"y holds the label {labels[~is_known][0]}, but the classes are {known}.")
    estimator.classes_ = known
    return convert_to_float64(samples), (labels == known[1]).astype(np.intp)


def get_sparse_format(estimator: BaseEstimator) -> str | bool:
    """Return scikit-learn's ``accept_sparse`` argument, as the estimator's tags determine it."""
    return get_tags(estimator).input_tags.sparse and "csr"


def check_features(estimator: BaseEstimator, X: ArrayLike) -> NDArray[Any] | Matrix:
    """Return X as a numeric matrix with the fitted features, without copying or converting it."""
    if (
        _is_float64_matrix(X)
        and np.shape(X)[1] == getattr(estimator, "n_features_in_", None)
        and not hasattr(estimator, "feature_names_in_")
    ):
        return np.asarray(X)
    check_is_fitted(estimator)
    if _is_float64_matrix(X):  # scikit-learn expects NaN to be reported before a wrong width
        check_finite(np.asarray(X))
    with explain_non_numeric_cells(X):
        return validate_data(
            estimator,
            X,
            reset=False,
            accept_sparse=get_sparse_format(estimator),
            dtype=_NUMERIC_DTYPES,
            ensure_all_finite=False,
        )


def check_samples(estimator: BaseEstimator, X: ArrayLike, *, finite: bool = True) -> Matrix:
    """Return X as float64, if it has the features that the estimator was fitted to."""
    samples = convert_to_float64(check_features(estimator, X))
    if finite:
        check_finite(samples)
    return samples


def check_matrix(name: str, values: ArrayLike, *, sparse: bool = False) -> Matrix:
    """Return a matrix of finite numbers as C-ordered float64, or as CSR if ``sparse`` allows it."""
    if not _is_float64_matrix(values):
        with explain_non_numeric_cells(values, name):
            values = check_array(values, sparse and "csr", input_name=name, **_FLOAT64_OPTIONS)
    matrix = convert_to_float64(values)
    check_finite(matrix, name)
    return matrix


def check_vector(name: str, values: ArrayLike, length: int, *, per: str = "sample") -> Floats:
    """Return a float64 copy of ``values``, which must hold one finite number for each ``per``."""
    try:
        vector = np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers, one for each {per}: {error}") from None
    if vector.shape != (length,):
        raise ValueError(
            f"{name} has shape {vector.shape}. Give one number for each {per}: shape ({length},)."
        )
    if not np.isfinite(vector).all():
        raise ValueError(f"{name} contains NaN or infinity. Give finite numbers.")
    return vector


def check_points(x: ArrayLike, d: int) -> Floats:
    """Return x as float64, if it is one finite point of d coordinates or has one in each row."""
    with explain_non_numeric_cells(x, "x"):
        points = np.asarray(x, dtype=np.float64)
    if points.shape[-1:] != (d,):
        raise ValueError(
            f"The points have shape {points.shape}, but w has {d} entries. "
            f"Give shape ({d},) for one point or (n, {d}) for several."
        )
    if not np.isfinite(points).all():
        raise ValueError("The points contain NaN or infinity. Give finite coordinates.")
    return points


def check_signs(signs: ArrayLike, sample_count: int) -> Floats:
    """Return the labels of two classes as float64, if each is −1 or +1."""
    values = np.asarray(signs)
    if values.dtype.kind not in "iuf" or not np.all(np.abs(values) == 1):
        raise ValueError("signs must be −1 or +1. Convert labels by np.where(y == label, 1, -1).")
    return check_vector("signs", values, sample_count)


def check_number(
    name: str,
    value: Any,
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    infinite: bool = False,
) -> float:
    """Return ``value`` as a float, if it is a real number within the given limits."""
    if (
        isinstance(value, float | int | np.floating | np.integer)
        and not isinstance(value, bool)
        and (abs(float(value)) < np.inf or (infinite and value == np.inf))
        and (above is None or value > above)
        and (at_least is None or value >= at_least)
        and (below is None or float(value) < below)
    ):
        return float(value)
    limits = {"above": above, "of at least": at_least, "below": below}
    expected_range = " and".join(
        f" {relation} {limit:g}" for relation, limit in limits.items() if limit is not None
    )
    expected_type = "a number" if infinite else "a finite number"
    raise ValueError(f"{name} must be {expected_type}{expected_range}; got {value!r}.")


def check_integer(name: str, value: Any, *, at_least: int) -> int:
    """Return ``value`` as an int, if it is an integer no smaller than ``at_least``."""
    if isinstance(value, int | np.integer) and not isinstance(value, bool) and value >= at_least:
        return int(value)
    raise ValueError(f"{name} must be an integer of at least {at_least}; got {value!r}.")


def check_n_jobs(n_jobs: Any) -> int | None:
    """Return ``n_jobs``, if it is None or a non-zero integer."""
    if n_jobs is None or (isinstance(n_jobs, int | np.integer) and n_jobs):
        return None if n_jobs is None else int(n_jobs)
    raise ValueError(f"n_jobs must be None or a non-zero integer; got {n_jobs!r}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Raise a ValueError unless ``value`` is among ``choices``: strings, booleans or None."""
    if not (isinstance(value, str | bool | np.bool_ | None) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_scores(scores: Floats, X: Matrix) -> Floats:
    """Return linear scores, if they are finite.

    A NaN or infinity in X propagates to its score, so this saves a pass over X.
    """
    if not np.isfinite(scores).all():
        check_finite(X)
        raise ValueError("The scores are too large for floating point. Scale the features.")
    return scores


def check_finite(X: NDArray[Any] | Matrix, name: str = "X") -> None:
    """Raise a ValueError that gives the row and column of the first NaN or infinity in X."""
    values = X if isinstance(X, np.ndarray) else X.data
    # A sum of squares is finite only if every value is, and BLAS computes it without a temporary.
    is_large = values.size > 10**5 and values.dtype == np.float64 and values.flags.c_contiguous
    if is_large and np.isfinite(_compute_sum_of_squares(values.ravel())):
        return
    finite = np.isfinite(values)
    if not finite.all():
        if isinstance(X, np.ndarray):
            row, column = np.unravel_index(finite.argmin(), X.shape)
        else:
            row, column = min(zip(*(index[~finite] for index in X.tocoo().coords), strict=True))
        raise ValueError(
            f"{name} contains {'NaN' if np.isnan(X[row, column]) else 'infinity'}, first at row "
            f"{row}, column {column}. Drop such rows, or fill them in (see sklearn.impute)."
        ) from None


def _compute_sum_of_squares(values: Floats) -> float:
    # A threaded BLAS would busy-wait for 0.1 s afterwards, and slow the threads of the fit.
    with open_worker_pool(1), np.errstate(all="ignore"):
        return float(values @ values)


def convert_to_float64(X: ArrayLike) -> Matrix:
    """Return X as a writeable, C-ordered array or a ``csr_array``, copying it only if necessary."""
    if type(X) is not np.ndarray and issparse(X):
        from ldfcourse._core.csr import convert_to_csr  # loads numba

        return convert_to_csr(X)
    matrix = np.ascontiguousarray(X, dtype=np.float64)
    # pandas returns read-only arrays, for which numba would compile every function again.
    return matrix if matrix.flags.writeable else matrix.copy()


@contextmanager
def explain_non_numeric_cells(X: Any, name: str = "X") -> Iterator[None]:
    """Replace a failure to convert X to float64 by an error that names the column and the cell."""
    try:
        yield
    except (TypeError, ValueError) as error:
        is_sequence = isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1
        if is_sequence and "string to float" in str(error) and isinstance(next(iter(X)), str):
            raise ValueError(
                f"{name} is a list of text, but this estimator takes vectors. Vectorise it first "
                "(see sklearn.feature_extraction.text.TfidfVectorizer), or use SVM directly with a "
                "string kernel such as kernels.Spectrum()."
            ) from None
        found = _find_non_numeric_cell(X)
        if found is None:
            raise
        row, column, value = found
        column_name = X.columns[column] if hasattr(X, "columns") else column
        cell = f"Column {column_name!r} of {name} holds {value!r} at row {row}"
        if _is_missing(value):
            raise ValueError(
                f"{cell}, a missing value. Drop such rows, or fill them in (see sklearn.impute)."
            ) from None
        if isinstance(value, str | bytes):
            raise ValueError(
                f"{cell}, which is text and not a number. Correct the cell, drop the column, or "
                "encode its categories (see sklearn.preprocessing.OneHotEncoder)."
            ) from None
        raise TypeError(f"{cell}. Convert the column to numbers, or drop it. ({error})") from None


def _validate_samples_and_labels(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike, **options: Any
) -> tuple[Matrix, NDArray[Any]]:
    _check_no_missing_label(y)
    with explain_non_numeric_cells(X):
        return validate_data(estimator, X, y, **options, **_FLOAT64_OPTIONS)


def _find_non_numeric_cell(X: Any) -> tuple[int, int, Any] | None:
    """Return the row, column and value of a cell that ``float`` rejects, if X is a table."""
    try:
        table = np.asarray(X)
    except ValueError:  # rows of unequal length
        return None
    if table.ndim != 2 or table.dtype.kind not in "OSU":
        return None
    for column, values in enumerate(table.T):
        for row, value in enumerate(values.tolist()):
            try:
                float(value)
            except (TypeError, ValueError):
                return row, column, value
    return None


def _check_no_missing_label(y: Any) -> None:
    # Without dtype=object, NumPy turns a NaN in a list of strings into the class "nan".
    labels = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if labels.ndim == 0 or labels.size != len(labels) or labels.dtype.kind not in "Of":
        return
    labels = labels.ravel()
    is_missing = np.isnan(labels) if labels.dtype.kind == "f" else list(map(_is_missing, labels))
    rows = np.flatnonzero(is_missing)
    if rows.size:
        raise ValueError(
            f"y has a missing label (NaN or None) in {rows.size:,} of {len(labels):,} rows, first "
            f"at row {rows[0]}. Drop those rows from X and y, or label them."
        )


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value
        return True


def _is_float64_matrix(X: object) -> bool:
    return type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0


def _is_label_array(y: object, sample_count: int) -> bool:
    return type(y) is np.ndarray and y.dtype.kind in "biuU" and y.shape == (sample_count,)


def _encode_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """Return the sorted classes, and the index of each label among them."""
    if labels.dtype.kind in "biu":  # two numeric classes need no sorting
        low, high = labels.min(), labels.max()
        is_high = labels == high
        if np.count_nonzero(is_high) + np.count_nonzero(labels == low) == len(labels):
            return np.array([low, high]), is_high.astype(np.intp)
    try:
        classes = np.unique(labels)
    except TypeError:
        types = ", ".join(sorted({type(label).__name__ for label in labels}))
        raise ValueError(
            f"The labels in y cannot be sorted: their types are {types}. "
            "Convert them to one type, as with y.astype(str)."
        ) from None
    return classes, classes.searchsorted(labels)
