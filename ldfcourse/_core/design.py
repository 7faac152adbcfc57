"""The design matrix Z = [1, X], dense or sparse, whose products run on a pool of threads."""

import copy
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from ldfcourse._core.batching import split_into_batches
from ldfcourse._core.csr import CsrRows, Rows, get_rows
from ldfcourse._core.jit import jit_fma, jit_reassociate
from ldfcourse._core.parallel import WorkerPool
from ldfcourse._core.rows import (
    add_row,
    add_to_weight_rows,
    add_weight_rows,
    compute_score,
    get_entry,
    get_entry_range,
)
from ldfcourse._core.typing import Floats, Indices, Matrix

Result = TypeVar("Result")

# A smaller block takes less time than waking a thread.
_MIN_BLOCK_COST = 1_000_000
# A block returns a sum over its rows, which should be small beside the block itself.
_MIN_BLOCK_ENTRIES_PER_COLUMN = 40
_MAX_BLOCK_COUNT = 8


class DesignMatrix:
    """Z = [1, X], which is never formed. ``Z @ a`` and ``Z.T @ u`` take a vector or a matrix.

    The blocks of rows depend only on the sizes, so no result depends on the number of threads.
    ``output_count`` is the expected number of columns in a and u.
    """

    def __init__(self, X: Matrix, workers: WorkerPool, output_count: int = 1) -> None:
        self.X, self.workers, self._rows = X, workers, get_rows(X)
        self.is_dense = isinstance(X, np.ndarray)
        n, d = X.shape
        self.shape = (n, d + 1)
        # The term in n stands for the work on each score, such as an exponential.
        cost = (X.size + 20 * n) * (1 + output_count) // 2 * (1 if self.is_dense else 3)
        max_count = min(_MAX_BLOCK_COUNT, max(2, X.size // (_MIN_BLOCK_ENTRIES_PER_COLUMN * d)))
        block_count = 2 ** int(math.log2(max(1, min(cost // _MIN_BLOCK_COST, max_count))))
        self._blocks = split_into_batches(n, -(-n // block_count))

    @cached_property
    def in_float32(self) -> Self:
        """A copy of a dense Z, whose products read half as much memory."""
        Z = copy.copy(self)
        Z.X = Z._rows = np.empty(self.X.shape, np.float32)
        self.map_blocks(lambda rows: np.copyto(Z.X[rows], self.X[rows]))
        return Z

    @property
    def T(self) -> "_TransposedDesignMatrix":
        return _TransposedDesignMatrix(self)

    def map_blocks(self, function: Callable[[slice], Result]) -> list[Result]:
        """Return ``function(rows)`` for each block of rows, in order."""
        if len(self._blocks) == 1:
            return [function(self._blocks[0])]
        return self.workers.map(np.errstate(all="ignore")(function), self._blocks)

    def sum_blocks(self, function: Callable[[slice], Any]) -> Any:
        """Return the sum of ``function(rows)``, which must be a number or a new array."""
        total, *others = self.map_blocks(function)
        for term in others:
            total += term
        return total

    def __matmul__(self, a: Floats) -> Floats:
        scores = np.empty((self.shape[0], *a.shape[1:]))
        self.map_blocks(lambda rows: self.multiply_rows(rows, a, scores[rows]))
        return scores

    def multiply_rows(self, rows: slice, a: Floats, output: Floats) -> None:
        """Write Z[rows] @ a to ``output``."""
        if a.ndim == 1:
            _multiply_vector(self._rows, a, output, rows.start)
        elif self.is_dense:
            np.add(np.dot(self.X[rows], a[1:].astype(self.X.dtype, copy=False)), a[0], out=output)
        else:
            _multiply_matrix(self._rows, a, output, rows.start)

    def multiply_rows_transposed(self, rows: slice, u: Floats) -> Floats:
        """Return Z[rows].T @ u."""
        total = np.zeros((self.shape[1], *u.shape[1:]))
        if u.ndim == 1:
            _add_rows_to_vector(self._rows, u, total, rows.start)
        elif self.is_dense:
            total[0] = np.einsum("ik->k", u)
            total[1:] = np.dot(u.T.astype(self.X.dtype, copy=False), self.X[rows]).T
        else:
            _add_rows_to_matrix(self._rows, u, total, rows.start)
        return total

    def multiply_weighted_gram(self, weights: Floats, a: Floats) -> Floats:
        """Return Zᵀ diag(weights) Z a for a vector a, in one pass over X."""
        return self.sum_blocks(
            lambda rows: _multiply_weighted_gram(self._rows, weights[rows], a, rows.start)
        )

    def sum_absolute_terms(self, u: Floats) -> Floats:
        """Return |Z|ᵀ|u|, to which the rounding error of Zᵀu is proportional."""
        n, u = len(u), np.abs(u)
        batches = split_into_batches(n, 1 + 2**20 * n // (1 + self.X.size))
        return np.concatenate(
            [[u.sum(axis=0)], sum(abs(self.X[rows]).T @ u[rows] for rows in batches)]
        )

    def compute_column_moments(self, indices: Indices, weights: Floats) -> Floats:
        """Return two rows: the weighted column sums of X[indices], and those of its squares."""
        return _sum_powers(self._rows, indices, weights)

    def compute_scaled_gram(self, indices: Indices, factors: Floats) -> Floats:
        """Return AᵀA, where row r of A joins f · Z[indices[r]] for each f in ``factors[r]``."""
        size = factors.shape[1] * self.shape[1]
        gram = np.zeros((size, size))
        for batch in split_into_batches(len(indices), max(256, 2**15 // size)):
            A = _gather_scaled_rows(self._rows, indices[batch], factors[batch]).reshape(-1, size)
            gram += np.dot(A.T, A)
        return gram


class _TransposedDesignMatrix:
    def __init__(self, Z: DesignMatrix) -> None:
        self._Z = Z

    def __matmul__(self, u: Floats) -> Floats:
        return self._Z.sum_blocks(lambda rows: self._Z.multiply_rows_transposed(rows, u[rows]))


# In these loops, row r of the vectors belongs to row ``offset + r`` of X.


@jit_reassociate
def _multiply_vector(X: Rows, a: Floats, scores: Floats, offset: int) -> None:
    for r in range(len(scores)):
        scores[r] = compute_score(a, X, offset + r)


@jit_reassociate
def _add_rows_to_vector(X: Rows, u: Floats, total: Floats, offset: int) -> None:
    for r in range(len(u)):
        if u[r] != 0:
            add_row(total, u[r], X, offset + r)


@jit_reassociate
def _multiply_weighted_gram(X: Rows, weights: Floats, a: Floats, offset: int) -> Floats:
    total = np.zeros(len(a))
    for r in range(len(weights)):
        add_row(total, weights[r] * compute_score(a, X, offset + r), X, offset + r)
    return total


@jit_fma
def _multiply_matrix(X: CsrRows, a: Floats, scores: Floats, offset: int) -> None:
    for r in range(len(scores)):
        for c in range(a.shape[1]):
            scores[r, c] = a[0, c]
        add_weight_rows(scores[r], a, X, offset + r)


@jit_fma
def _add_rows_to_matrix(X: CsrRows, u: Floats, total: Floats, offset: int) -> None:
    for r in range(len(u)):
        for c in range(u.shape[1]):
            total[0, c] += u[r, c]
        add_to_weight_rows(total, u[r], X, offset + r)


@jit_fma
def _sum_powers(X: Rows, indices: Indices, weights: Floats) -> Floats:
    sums = np.zeros((2, X.shape[1]))
    for r, i in enumerate(indices):
        weight = weights[r]
        start, stop = get_entry_range(X, i)
        for k in range(start, stop):
            j, value = get_entry(X, i, k)
            sums[0, j] += weight * value
            sums[1, j] += weight * value * value
    return sums


@jit_fma
def _gather_scaled_rows(X: Rows, indices: Indices, factors: Floats) -> Floats:
    A = np.zeros((len(indices), factors.shape[1], X.shape[1] + 1))
    for r, i in enumerate(indices):
        for c in range(factors.shape[1]):
            add_row(A[r, c], factors[r, c], X, i)
    return A
