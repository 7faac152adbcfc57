"""Sequential minimal optimisation: maximise the dual two multipliers at a time.

With the residuals r = p − Ku, raising u_i and lowering u_j by the same step keeps Σu, and gains
step·(r_i − r_j) − ½ step²·(K_ii + K_jj − 2K_ij). The pair is chosen by the second-order rule of
Fan, Chen and Lin (2005).

The functions keep the precision of their arguments, which is float64 or float32.

The book prints these functions, so their lines are at most 72 characters long.
"""

import numpy as np

from ldfcourse._core.jit import jit_no_nan, jit_no_nan_inline
from ldfcourse._core.precision import MACHINE_EPSILON
from ldfcourse._core.simd.vector_type import Block
from ldfcourse._core.typing import Floats
from ldfcourse.svm.ordering import Candidate, from_ordinal, to_ordinal


# fmt: off
def solve_dual(
    K: Floats, y: Floats, C: Floats | float, tol: float = 1e-3, max_steps: int = 10**6
) -> tuple[Floats, float, int]:
    """Solve the classifier's dual by pair updates alone, and return u, w0 and the step count.

    The count equals ``max_steps`` if the KKT violation has not reached ``tol``.
    """
    lower, upper = np.minimum(C * y, 0.0), np.maximum(C * y, 0.0)
    u, r = np.zeros(len(y)), y.astype(float)
    step_count = run_smo(K, u, r, lower, upper, tol, max_steps)
    w0 = (r[u < upper].max() + r[u > lower].min()) / 2
    return u, w0, step_count


@jit_no_nan
def run_smo(
    K: Block, u: Floats, r: Floats, lower: Floats, upper: Floats, tol: float, max_steps: int
) -> int:
    """Update u and r in place, and return the step count: below max_steps only if converged."""
    diagonal = np.array([K[t, t] for t in range(len(u))])
    for step_count in range(max_steps):
        i, violation = select_first_index(u, r, lower, upper)
        if violation <= tol:
            return step_count
        j = select_second_index(i, K, diagonal, u, r, lower)
        update_pair(i, j, K, u, r, lower, upper)
    return max_steps


@jit_no_nan_inline
def select_first_index(u: Floats, r: Floats, lower: Floats, upper: Floats) -> tuple[int, float]:
    """Return the i with the largest residual among those that can increase, and the violation."""
    lowest = find_lowest_residual(u, r, lower)
    zero = r.dtype.type(0)
    best = Candidate(zero, 0)
    for t in range(len(u)):
        violation = r[t] - lowest
        score = violation if u[t] < upper[t] else zero
        best = max(best, Candidate(score, t))
    return best.index, best.score


@jit_no_nan_inline
def select_second_index(
    i: int, K: Block, diagonal: Floats, u: Floats, r: Floats, lower: Floats
) -> int:
    """Return the j, among those that can decrease, whose unclipped step with i gains most."""
    zero = r.dtype.type(0)
    best = Candidate(zero, 0)
    for t in range(len(u)):
        kappa = compute_curvature(diagonal[i], diagonal[t], K[i, t])
        gain = max(r[i] - r[t], zero) ** 2 / kappa
        score = gain if u[t] > lower[t] else zero
        best = max(best, Candidate(score, t))
    return best.index


@jit_no_nan_inline
def update_pair(
    i: int, j: int, K: Block, u: Floats, r: Floats, lower: Floats, upper: Floats
) -> None:
    """Raise u_i and lower u_j by the best step that keeps both inside the box."""
    kappa = compute_curvature(K[i, i], K[j, j], K[i, j])
    step = min((r[i] - r[j]) / kappa, upper[i] - u[i], u[j] - lower[j])
    u[i] = add_and_snap_to_bound(u[i], step, upper[i])
    u[j] = add_and_snap_to_bound(u[j], -step, lower[j])
    for t in range(len(r)):
        r[t] -= step * (K[i, t] - K[j, t])


# fmt: on
@jit_no_nan_inline
def compute_curvature(K_ii: float, K_jj: float, K_ij: float) -> float:
    """Return ‖φ(x_i) − φ(x_j)‖², kept positive so that equal samples give a long, finite step."""
    precision = type(K_ii)
    floor = 2 * MACHINE_EPSILON * abs(K_ii) + (precision(1e-250) or 1e-30)  # 1e-30 for float32
    return max((K_ii - K_ij) + (K_jj - K_ij), precision(floor))


@jit_no_nan_inline
def add_and_snap_to_bound(value: float, step: float, bound: float) -> float:
    """Return value + step, or the bound itself if only rounding separates the two."""
    snap_tolerance = 4 * MACHINE_EPSILON * (abs(value) + abs(step))
    return bound if abs(bound - value - step) <= snap_tolerance else value + step


@jit_no_nan_inline
def find_lowest_residual(u: Floats, r: Floats, lower: Floats) -> float:
    """Return ``r[u > lower].min()``, in one vectorised pass."""
    infinity = r.dtype.type(np.inf)
    lowest = to_ordinal(infinity)
    for t in range(len(u)):
        residual = r[t]  # an unconditional load, so that the loop vectorises
        lowest = min(lowest, to_ordinal(residual if u[t] > lower[t] else infinity))
    return from_ordinal(lowest)
