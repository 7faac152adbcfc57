"""Inputs of calculations with hyperplanes."""

import numpy as np

from .sampling import redraw_rejected, sample_nonzero


@redraw_rejected
def draw_line_points(rng: np.random.Generator) -> dict | None:
    """Two ``points`` on an oblique line that does not pass through the origin."""
    points = rng.integers(-6, 7, (2, 2))
    a = np.cross([1, *points[0]], [1, *points[1]])
    # Distinct magnitudes make a permutation of the weights a wrong answer.
    if not a.all() or len(set(abs(a))) < 3 or abs(a).max() > 20:
        return None
    return {"points": points}


@redraw_rejected
def draw_projection(rng: np.random.Generator) -> dict | None:
    """A hyperplane ``w``, ``w0`` in three dimensions with an integer norm, and a point ``x``."""
    w = rng.permutation([[1, 2, 2], [2, 3, 6]][rng.integers(2)]) * sample_nonzero(rng, 1, 3)
    w0, x = sample_nonzero(rng, 9), sample_nonzero(rng, 6, 3)
    score = w @ x + w0
    if score == 0 or score % (w @ w):
        return None
    return {"w": w, "w0": w0, "x": x}
