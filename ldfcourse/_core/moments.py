"""Weighted moments of the columns of a matrix, computed without a copy of it."""

import numpy as np
from scipy.sparse import csr_array

from ldfcourse._core.batching import split_into_batches
from ldfcourse._core.typing import Floats

#: The entries that are processed together, so that they stay in the L2 cache.
BATCH_SIZE = 2**15


def compute_column_means(X: Floats, weights: Floats) -> Floats:
    """Return each column's weighted mean, which is exact for a constant column."""
    with np.errstate(over="ignore", invalid="ignore"):
        shift = sum(weights[rows] @ (X[rows] - X[0]) for rows in _split_rows(X))
        return X[0] + shift / weights.sum()


def compute_total_variance(X: Floats, weights: Floats) -> float:
    """Return the sum of the columns' weighted variances."""
    mean, total = compute_column_means(X, weights), 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        for rows in _split_rows(X):
            deviations = X[rows] - mean
            total += weights[rows] @ np.einsum("ij,ij->i", deviations, deviations)
    return float(total / weights.sum())


def _split_rows(X: Floats) -> list[slice]:
    return split_into_batches(len(X), 1 + BATCH_SIZE // X.shape[1])


def compute_sparse_total_variance(X: csr_array, weights: Floats) -> float:
    """Return ``compute_total_variance`` of a CSR matrix, in memory proportional to its entries."""
    columns = np.unique(X.indices, return_inverse=True)[1] if X.shape[1] > X.nnz else X.indices
    entry_weights, total = weights.repeat(np.diff(X.indptr)), weights.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        means = np.bincount(columns, entry_weights * X.data) / total
        is_full = np.bincount(columns) == X.shape[0]
        zero_weights = np.where(
            is_full, 0, np.maximum(total - np.bincount(columns, entry_weights), 0)
        )
        # Unlike a long BLAS product, einsum leaves no thread busy-waiting during the fit.
        squares = np.einsum("i,i", entry_weights, (X.data - means[columns]) ** 2)
        squares += np.einsum("i,i", zero_weights, means**2)
    return float(squares / total)
