"""Inputs of calculations with the Ho-Kashyap procedure."""

import numpy as np

from .sampling import redraw_rejected, sample_nonzero


@redraw_rejected
def draw_ho_kashyap_step(rng: np.random.Generator) -> dict | None:
    """Four samples ``x``, ``y``, margins ``b`` and a learning rate ``rho``.

    The samples sum to zero, so ZᵀZ is diagonal. The residual has one positive entry and three
    negative ones. ``rho`` is never 1/2, which would hide an omitted factor 2.
    """
    x = np.array([[-3, -1, 1, 3], [-2, -1, 1, 2]][rng.integers(2)])
    y, b = np.array([-1, 1, -1, 1]) * sample_nonzero(rng, 1), rng.integers(1, 10, 4)
    w0, w = (y * b).mean(), (x @ (y * b)) / (x @ x)
    residual = np.round(y * (w0 + w * x) - b, 9)
    if (residual > 0).sum() != 1 or not (residual.all() and w0 and w):
        return None
    return {"x": x, "y": y, "b": b, "rho": rng.choice([0.25, 0.75])}


@redraw_rejected
def draw_overlapping_hulls(rng: np.random.Generator) -> dict | None:
    """Five samples ``X``, ``y``: a positive right triangle, then two negative samples.

    The triangle's legs are parallel to the axes. One negative sample is strictly inside it.
    """
    legs = rng.integers(4, 13, 2)
    inside, outside = rng.integers(1, 11, 2), rng.integers(-2, 13, 2)
    if inside @ legs[::-1] >= legs.prod():
        return None
    if outside.min() >= 0 and outside @ legs[::-1] <= legs.prod():
        return None
    offsets = np.vstack([[0, 0], np.diag(legs), rng.permutation([inside, outside])])
    X = (offsets - rng.integers(0, 6, 2)) * sample_nonzero(rng, 1, 2)
    return {"X": X, "y": [1, 1, 1, -1, -1]}
