"""Inputs of calculations with regression."""

import numpy as np

from .sampling import redraw_rejected, sample_increasing, sample_nonzero


@redraw_rejected
def draw_flattest_line(rng: np.random.Generator) -> dict | None:
    """Three increasing inputs ``x``, their targets ``y`` and the tube's half-width ``epsilon``.

    The flattest line has the outer samples on opposite edges of its tube, and the middle sample
    strictly inside. Its weights are not zero and have at most two decimals.
    """
    x, y, epsilon = sample_increasing(rng, -3, 7, 3), rng.integers(-9, 13, 3), rng.integers(1, 3)
    rise, run = y[2] - y[0], x[2] - x[0]
    if abs(rise) <= 2 * epsilon or run not in (2, 4, 5, 8, 10):
        return None
    w = (rise - 2 * epsilon * np.sign(rise)) / run
    w0 = y[0] + epsilon * np.sign(rise) - w * x[0]
    if abs(y[1] - w * x[1] - w0) > epsilon - 0.01 or min(abs(w0), abs(w0 - w)) < 0.01:
        return None
    if round(100 * w, 6) % 1 or abs(w0) > 20:
        return None
    return {"x": x, "y": y, "epsilon": epsilon}


@redraw_rejected
def draw_kernel_ridge(rng: np.random.Generator) -> dict | None:
    """Two samples ``x``, ``y``, a ``ridge`` parameter and a ``query``, for the kernel xz + 1."""
    x, y = sample_increasing(rng, -3, 3, 2), sample_nonzero(rng, 6, 2)
    ridge, query = rng.integers(1, 4), sample_nonzero(rng, 4)
    (a, b), (_, d) = np.outer(x, x) + 1 + ridge * np.eye(2, dtype=np.int64)
    numerators = np.array([[d, -b], [-b, a]]) @ y
    if b == 0 or query in x or not numerators.all() or (10 * numerators % (a * d - b * b)).any():
        return None
    return {"x": x, "y": y, "ridge": ridge, "query": query}
