"""SMO's pair updates in float32, on a stored matrix of squared distances in feature space.

The pair is chosen as in ``solvers.smo``, but in two passes in place of four, and the step is
over-relaxed. Since a step keeps Σu, it needs only the distances D_ij = K_ii + K_jj − 2K_ij, which
lose no digits to a constant part of K when they are rounded. The float32 gradient only guides the
steps: the caller computes the true one from the change in u.
"""

from typing import Any

import numpy as np

from ldfcourse._core.batching import split_into_batches
from ldfcourse._core.jit import jit_no_nan
from ldfcourse._core.parallel import WorkerPool
from ldfcourse._core.simd.vector_type import Block
from ldfcourse._core.typing import Floats, Indices
from ldfcourse.svm.ordering import MAX_CANDIDATE_COUNT
from ldfcourse.svm.solvers.smo import add_and_snap_to_bound

#: Rows are padded to a multiple of this, so that no loop has a scalar remainder.
ROW_ALIGNMENT = 32
#: The distance of equal samples, so that they give a long but finite step.
MIN_DISTANCE = np.float32(1e-12)
#: Subtracted from the score of a multiplier that cannot move, in place of a branch.
PENALTY = np.float32(1e12)
#: A step is lengthened by 1 plus the cosine between its two samples, up to this factor. Any factor
#: below 2 still gains, and on a wide kernel this one saves a third to a half of the steps.
MAX_RELAXATION = 1.5


def compute_distances(K: Floats, unit: float, workers: WorkerPool) -> Block:
    """Return D / unit, with padded rows."""
    size, diagonal = len(K), K.diagonal().copy()
    D = np.empty((size, _count_padded_columns(size)), np.float32)
    batches = split_into_batches(size, 1 + 2**20 // size)
    workers.run(lambda rows: _fill_distances(K[rows], diagonal, rows.start, unit, D[rows]), batches)
    return D


@jit_no_nan
def _fill_distances(K: Floats, diagonal: Floats, first: int, unit: float, D: Block) -> None:
    inverse_unit = 1 / unit
    for i in range(len(K)):
        own_square = diagonal[first + i]
        for t in range(len(diagonal)):
            distance = (own_square + diagonal[t] - 2 * K[i, t]) * inverse_unit
            D[i, t] = max(np.float32(distance), MIN_DISTANCE)
        for t in range(len(diagonal), D.shape[1]):
            D[i, t] = 1


@jit_no_nan
def run_pair_updates(
    distances: Block, unit: float, indices: Indices, u: Floats, r: Floats, lower: Floats,
    upper: Floats, highest: float, lowest: float, target: float, max_steps: int,
) -> int:  # fmt: skip
    """Improve ``u[indices]`` until their KKT violation is ``target``, and return the step count.

    ``highest`` and ``lowest`` are the extremes of the gradient r, which is left unchanged.
    """
    size, violation = len(indices), highest - lowest
    # The rows of a subset are gathered on first use, since many multipliers never move.
    width, i = _count_padded_columns(size), 0
    D = distances if size == len(u) else np.empty((size, width), np.float32)
    is_loaded = np.full(size, size == len(u))
    gradient = np.zeros(width, np.float32)
    rise_penalty, fall_penalty = gradient + PENALTY, gradient + PENALTY
    for k in range(size):
        t = indices[k]
        gradient[k] = (r[t] - (highest + lowest) / 2) / violation
        rise_penalty[k], fall_penalty[k] = (
            PENALTY * (u[t] >= upper[t]),
            PENALTY * (u[t] <= lower[t]),
        )
        i = k if r[t] == highest and u[t] < upper[t] else i

    for step_count in range(max_steps):
        if not is_loaded[i]:
            is_loaded[i] = _gather_row(distances, indices, D, i)
        j, relative_violation = _select_second_index(i, D, gradient, fall_penalty)
        if relative_violation * violation <= target or j >= size or fall_penalty[j]:
            return step_count
        if not is_loaded[j]:
            is_loaded[j] = _gather_row(distances, indices, D, j)

        first, second = indices[i], indices[j]
        relaxation = min(max(2 - D[i, j] / 2, 1.0), MAX_RELAXATION)
        step = relaxation * violation * max(gradient[i] - gradient[j], 0.0) / (unit * D[i, j])
        step = min(step, upper[first] - u[first], u[second] - lower[second])
        u[first] = add_and_snap_to_bound(u[first], step, upper[first])
        u[second] = add_and_snap_to_bound(u[second], -step, lower[second])
        rise_penalty[i], fall_penalty[i] = PENALTY * (u[first] >= upper[first]), 0
        rise_penalty[j], fall_penalty[j] = 0, PENALTY * (u[second] <= lower[second])

        factor = np.float32(step * unit / (2 * violation))
        origin = np.float32(gradient[i] - 2 * relative_violation)
        i = _update_and_select_first_index(i, j, factor, origin, D, gradient, rise_penalty)
        if i >= size or rise_penalty[i]:
            return step_count + 1
    return max_steps


@jit_no_nan
def _select_second_index(i: int, D: Block, gradient: Block, penalty: Block) -> tuple[Any, Any]:
    """Return the j whose unclipped step with i would gain most, and the KKT violation."""
    best = violation = np.int32(0)
    row, first_gradient = np.uintp(i), gradient[i]
    for t in range(len(gradient)):
        difference = first_gradient - (gradient[t] + penalty[t])
        violation = max(violation, np.float32(difference).view(np.int32))
        best = max(best, _pack(difference * abs(difference) / D[row, t], t))
    return best % MAX_CANDIDATE_COUNT, np.int32(violation).view(np.float32)


@jit_no_nan
def _update_and_select_first_index(
    i: int, j: int, factor: Any, origin: Any, D: Block, gradient: Block, penalty: Block
) -> Any:
    """Apply a step to the gradient, and return its highest entry above ``origin`` that can rise."""
    best = np.int32(0)
    first, second = np.uintp(i), np.uintp(j)
    for t in range(len(gradient)):
        value = gradient[t] + factor * (D[first, t] - D[second, t])
        gradient[t] = value
        best = max(best, _pack(value - penalty[t] - origin, t))
    return best % MAX_CANDIDATE_COUNT


@jit_no_nan
def _pack(score: Any, index: int) -> Any:
    """Return the 32-bit form of ``ordering.Candidate``. It keeps eight bits of the mantissa."""
    return np.int32(
        np.float32(score).view(np.int32) & np.int32(-MAX_CANDIDATE_COUNT) | np.int32(index)
    )


@jit_no_nan
def _count_padded_columns(size: int) -> int:
    return -(-size // ROW_ALIGNMENT) * ROW_ALIGNMENT


@jit_no_nan
def _gather_row(distances: Block, indices: Indices, D: Block, k: int) -> bool:
    source, row = np.uintp(indices[k]), np.uintp(k)
    for t in range(len(indices)):
        D[row, t] = distances[source, np.uintp(indices[t])]
    for t in range(len(indices), D.shape[1]):
        D[row, t] = 1
    return True
