"""The forms of a set of samples: a dense matrix, a CSR matrix, or a 1-D array of objects.

The compiled loops for CSR are imported on use, so that a dense kernel does not load numba.
"""

from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.spatial.distance import cdist

from ldfcourse._core.typing import Floats

#: Any of the three forms. Only ``X.shape[0]`` and ``X[rows]`` work for all of them.
Samples: TypeAlias = Any


def is_object_sequence(X: Any) -> bool:
    """Return whether X is a sequence of samples that is neither a table nor a list of numbers."""
    if issparse(X) or getattr(X, "ndim", 1) != 1:
        return False
    if getattr(X, "dtype", None) == object:  # noqa: E721  (a dtype is equal to its scalar type)
        return True
    if isinstance(X, list | tuple) and any(isinstance(item, str | bytes) for item in X):
        return True  # an array of strings would pad each to the longest
    try:
        array = np.asarray(X)
        return array.dtype.kind not in "biufc" or array.ndim > 2
    except ValueError:  # rows of unequal length
        return True


def match_formats(A: Samples, B: Samples) -> tuple[Samples, Samples]:
    """Return both operands as CSR if either is, so that neither is ever densified."""
    return (A, B) if issparse(A) == issparse(B) else (csr_array(A), csr_array(B))


def compute_inner_products(A: Samples, B: Samples) -> Floats:
    """Return the dense matrix of a·b for the rows of two matrices of the same format."""
    if isinstance(A, np.ndarray):
        return A @ B.T
    from ldfcourse._core.sparse_products import compute_sparse_products

    return compute_sparse_products(A, B)


def compute_squared_distances(A: Samples, B: Samples) -> Floats:
    """Return the dense matrix of ‖a − b‖², accurate wherever the samples lie."""
    if isinstance(A, np.ndarray):
        return cdist(A, B, "sqeuclidean")
    from ldfcourse._core.sparse_products import compute_sparse_squared_distances

    return compute_sparse_squared_distances(A, B)


def compute_squared_norms(X: Samples) -> Floats:
    """Return ‖x‖² for each row of a matrix."""
    if isinstance(X, np.ndarray):
        return np.einsum("ij,ij->i", X, X)
    from ldfcourse._core import csr, rows

    return rows.compute_squared_norms(csr.get_rows(X))
