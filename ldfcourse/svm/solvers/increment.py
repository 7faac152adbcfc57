"""SMO in float32, which takes half the time: the unknown is the change in u from an origin.

The change has the same dual as u itself, with a shifted box. Its rounding errors are relative to
the change and not to u, and ``_apply_change`` keeps u feasible in float64.
"""

import numpy as np

from ldfcourse._core.jit import jit_with_gil
from ldfcourse._core.precision import MACHINE_EPSILON
from ldfcourse._core.simd.vector_type import Block
from ldfcourse._core.typing import Floats
from ldfcourse.svm import kkt
from ldfcourse.svm.solvers import smo


class Float32Increment:
    """Updates u and r in place, as ``smo.run_smo`` does. ``unit`` is ``DualProblem.scale``.

    The steps do not depend on how they are divided among calls, so ``steps`` agrees with ``fit``.
    """

    def __init__(self, u: Floats, r: Floats, lower: Floats, upper: Floats, unit: float) -> None:
        self._vectors, self._origin, self._unit = (u, r, lower, upper), u.copy(), unit
        self._shifted = np.empty((4, len(u)), np.float32)
        self._bias = _shift_vectors(self._shifted, u, r, lower, upper, unit)

    def run_smo(self, K: Block, tol: float, max_steps: int) -> int:
        """Return the step count, which is below ``max_steps`` only if r meets ``tol``."""
        # A float32 ``Candidate`` understates the violation by up to 0.4%.
        step_count = smo.run_smo(K, *self._shifted, 0.99 * tol / self._unit, max_steps)
        _apply_change(self._shifted, self._origin, *self._vectors, self._bias, self._unit)
        return step_count


@jit_with_gil
def _shift_vectors(
    shifted: Block, u: Floats, r: Floats, lower: Floats, upper: Floats, unit: float
) -> float:
    """Fill the rows of ``shifted`` with the change, r − bias and the box, and return the bias."""
    highest, lowest = kkt.find_gradient_extremes(u, r, lower, upper, r, 0.0)
    bias, inverse_unit = (highest + lowest) / 2, 1 / unit
    for t in range(len(u)):
        shifted[0, t], shifted[1, t] = 0, (r[t] - bias) * inverse_unit
        shifted[2, t] = (lower[t] - u[t]) * inverse_unit
        shifted[3, t] = (upper[t] - u[t]) * inverse_unit
    return bias


@jit_with_gil
def _apply_change(
    shifted: Block, origin: Floats, u: Floats, r: Floats, lower: Floats, upper: Floats,
    bias: float, unit: float,
) -> None:  # fmt: skip
    """Invert ``_shift_vectors``, so that the bounds and Σu hold in float64."""
    excess = total_change = 0.0
    for t in range(len(u)):
        change, r[t], u[t] = shifted[0, t], bias + unit * shifted[1, t], origin[t]
        if change != 0:
            value = min(max(origin[t] + unit * change, lower[t]), upper[t])
            value = lower[t] if change <= shifted[2, t] else value
            u[t] = upper[t] if change >= shifted[3, t] else value
            excess, total_change = excess + (u[t] - origin[t]), total_change + abs(u[t] - origin[t])
    # Free multipliers absorb the rounding of the sum, and the others only if those cannot.
    for attempt in range(2):
        for t in range(len(u)):
            if abs(excess) <= MACHINE_EPSILON * total_change:
                return
            if u[t] != origin[t] and (attempt or lower[t] < u[t] < upper[t]):
                value = min(max(u[t] - excess, lower[t]), upper[t])
                u[t], excess = value, excess + (value - u[t])
