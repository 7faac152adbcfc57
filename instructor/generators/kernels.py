"""Inputs of calculations with kernels."""

import numpy as np

from .sampling import redraw_rejected, sample_increasing, sample_nonzero


@redraw_rejected
def draw_kernel_geometry(rng: np.random.Generator) -> dict | None:
    """Points ``x``, ``z``, and the ``scale`` and ``offset`` of the kernel (scale x·z + offset)²."""
    x, z = rng.integers(-3, 4, (2, 2))
    scale, offset = rng.integers(1, 5), rng.integers(1, 10)
    bases = scale * np.array([x @ z, x @ x, z @ z]) + offset
    if x[0] * z[1] == x[1] * z[0] or x @ z == 0 or bases.max() > 30:
        return None
    # A cosine near 0 or 1 would not distinguish the answers at three decimal places.
    if not 0.05 < bases[0] ** 2 / (bases[1] * bases[2]) < 0.95:
        return None
    return {"x": x, "z": z, "scale": scale, "offset": offset}


@redraw_rejected
def draw_truncated_parabola(rng: np.random.Generator) -> dict:
    """The ``height`` of max(0, height - (x - z)²), and a ``required_point``.

    One counter-example refutes a range of heights, so each student's must contain the given point.
    """
    return {"height": (2 * rng.integers(1, 7)) ** 2, "required_point": sample_nonzero(rng, 99)}


@redraw_rejected
def draw_kernel_epoch(rng: np.random.Generator) -> dict | None:
    """Three samples ``x``, ``y`` on a line, the middle one in its own class, and a ``query``."""
    x, query = sample_increasing(rng, -3, 3, 3), sample_nonzero(rng, 4)
    y = np.array([1, -1, 1]) * sample_nonzero(rng, 1)
    if query in x or (np.outer(x, x) == -1).any():
        return None
    return {"x": x, "y": y, "query": query}
