"""Samples that are not rows of a matrix, such as strings, held in a 1-D array of objects."""

from collections.abc import Mapping, Set, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse


def check_objects(name: str, X: Any) -> NDArray[Any]:
    """Return a sequence of samples as a 1-D array of objects."""
    is_table = getattr(X, "ndim", 1) != 1 and not isinstance(X, np.ndarray)
    if is_table or isinstance(X, str | bytes | Mapping | Set) or not isinstance(X, Sized):
        raise ValueError(
            f"{name} must be a list with one item for each sample; got a {type(X).__name__}. "
            "Put a single sample in a list, and select one column of a table, as in table['text']."
        )
    if not len(X):
        raise ValueError(f"{name} is empty. Give at least one sample.")
    return np.fromiter(X, object, len(X))  # type: ignore[call-overload]


def is_text_column(X: Any) -> bool:
    """Return whether X is a one-dimensional sequence that begins with a string."""
    is_sequence = isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and not issparse(X))
    return is_sequence and isinstance(next(iter(X), None), str)
