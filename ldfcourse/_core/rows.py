"""Operations between augmented weights a = [w0, w] and one row [1, x_i] of X.

X is dense or CSR, as ``csr.get_rows`` returns it. Only ``get_entry_range`` and ``get_entry`` know
the difference, and numba compiles each caller once for each format. Z = y [1, X] is never formed:
it would be a copy of the data.

The presets are chosen by measurement: other mixtures leave reference counting in some pass's loop.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from ldfcourse._core.csr import Rows
from ldfcourse._core.jit import jit_inline_early, jit_reassociate
from ldfcourse._core.precision import MACHINE_EPSILON
from ldfcourse._core.typing import Floats, Matrix


def count_row_entries(X: Matrix) -> int:
    """Return the mean number of stored entries in a row [1, x_i]."""
    return 1 + X.size // X.shape[0]


def get_entry_range(X: Rows, i: int) -> tuple[int, int]:
    """Return the start and stop of the positions k of the stored entries of row i."""
    return _select_entry_range(X, i)(X, i)


def get_entry(X: Rows, i: int, k: int) -> tuple[int, float]:
    """Return the column and the value of the entry of row i at position k."""
    return _select_entry(X, i, k)(X, i, k)


# numba requires the same annotations on a selector and on its results, and a lambda has none.
@overload(get_entry_range, inline="always")
def _select_entry_range(X, i) -> Callable[..., Any]:  # type: ignore[no-untyped-def]
    if isinstance(X, types.Array | np.ndarray):
        return lambda X, i: (0, X.shape[1])
    return lambda X, i: (np.uintp(X.indptr[i]), np.uintp(X.indptr[i + 1]))


@overload(get_entry, inline="always")
def _select_entry(X, i, k) -> Callable[..., Any]:  # type: ignore[no-untyped-def]
    if isinstance(X, types.Array | np.ndarray):
        return lambda X, i, k: (k, X[i, k])
    return lambda X, i, k: (np.intp(X.indices[k]), X.data[k])


@jit_reassociate
def compute_score(a: Floats, X: Rows, i: int) -> float:
    """Return g(x_i) = a·[1, x_i]."""
    score = a[0]
    start, stop = get_entry_range(X, i)
    for k in range(start, stop):
        j, value = get_entry(X, i, k)
        score += a[j + 1] * value
    return score


@jit_inline_early
def compute_score_and_error(a: Floats, X: Rows, i: int) -> tuple[float, float]:
    """Return g(x_i), and a bound on its rounding error in any order of summation."""
    score, absolute_sum = a[0], abs(a[0])
    start, stop = get_entry_range(X, i)
    for k in range(start, stop):
        j, value = get_entry(X, i, k)
        term = a[j + 1] * value
        score, absolute_sum = score + term, absolute_sum + abs(term)
    if not absolute_sum < np.inf:
        raise OverflowError
    return score, (1.0 + (stop - start)) * MACHINE_EPSILON * absolute_sum


@jit_reassociate
def compute_margin(a: Floats, X: Rows, y: Floats, i: int) -> float:
    """Return a·z_i = y_i g(x_i), less a bound on its rounding error.

    A sample on the boundary therefore counts as misclassified however the sum was rounded, and
    one with a positive result is also classified correctly by ``predict``.
    """
    score, error_bound = compute_score_and_error(a, X, i)
    return y[i] * score - error_bound


@jit_reassociate
def compute_squared_norm(X: Rows, i: int) -> float:
    """Return ‖z_i‖² = 1 + ‖x_i‖²."""
    total = 1.0
    start, stop = get_entry_range(X, i)
    for k in range(start, stop):
        total += get_entry(X, i, k)[1] ** 2
    if not total < np.inf:
        raise OverflowError
    return total


@jit_inline_early
def add_row(a: Floats, step: float, X: Rows, i: int) -> None:
    """a ← a + step · [1, x_i]."""
    a[0] += step
    start, stop = get_entry_range(X, i)
    for k in range(start, stop):
        j, value = get_entry(X, i, k)
        a[j + 1] += step * value


@jit_reassociate
def compute_squared_norms(X: Rows) -> Floats:
    """Return ‖x_i‖² for every row, without the leading 1."""
    totals = np.empty(X.shape[0])
    for i in range(len(totals)):
        total = 0.0
        start, stop = get_entry_range(X, i)
        for k in range(start, stop):
            total += get_entry(X, i, k)[1] ** 2
        totals[i] = total
    return totals


@jit_inline_early
def add_weight_rows(scores: Floats, A: Floats, X: Rows, i: int) -> None:
    """Add x_i @ A[1:] to ``scores``, where A has a column of augmented weights for each class."""
    start, stop = get_entry_range(X, i)
    for k in range(start, stop):
        j, value = get_entry(X, i, k)
        for c in range(len(scores)):
            scores[c] += value * A[j + 1, c]


@jit_inline_early
def add_to_weight_rows(A: Floats, factors: Floats, X: Rows, i: int) -> None:
    """Add the outer product of x_i and ``factors`` to A[1:]."""
    start, stop = get_entry_range(X, i)
    for k in range(start, stop):
        j, value = get_entry(X, i, k)
        for c in range(len(factors)):
            A[j + 1, c] += value * factors[c]
