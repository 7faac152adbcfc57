"""Inputs of calculations with support vector machines."""

from math import gcd

import numpy as np

from .sampling import compute_denominator, redraw_rejected, sample_nonzero


@redraw_rejected
def draw_maximum_margin(rng: np.random.Generator) -> dict | None:
    """Two negative and two positive samples ``X``, ``y``, with exactly three support vectors.

    The hyperplane is oblique, and its weights have at most two decimals. The multipliers are
    fractions with denominators of at most 400.
    """
    normal, gap = sample_nonzero(rng, 4, 2), rng.choice([4, 5, 8, 10, 20, 25])
    tangent = np.array([-normal[1], normal[0]])
    first, length = rng.integers(-7, 8, 2), rng.integers(1, 9)
    squared_norm = normal @ normal
    if gcd(*normal) != 1 or not 4 <= gap**2 / squared_norm <= 50:
        return None
    # The third support vector projects strictly between the other two.
    candidates = rng.integers(-8, 9, (120, 2))
    depths, positions = (first - candidates) @ normal, (candidates - first) @ tangent
    is_opposite = (depths == gap) & (positions > 0) & (positions < length * squared_norm)
    if not is_opposite.any() or not (depths > gap).any():
        return None
    position = positions[is_opposite][0]
    if 2 * position == length * squared_norm or 2 * (normal @ first) == gap:
        return None
    denominators = [
        compute_denominator(2 * share, length * gap**2)
        for share in (position, length * squared_norm - position)
    ]
    lone_class = [candidates[is_opposite][0], candidates[depths > gap][0]]
    classes = [rng.permutation(lone_class), rng.permutation([first, first + length * tangent])]
    X = np.vstack(rng.permutation(classes))
    if max(denominators) > 400 or abs(X).max() > 8:
        return None
    return {"X": X, "y": [-1, -1, 1, 1]}


@redraw_rejected
def draw_multipliers(rng: np.random.Generator) -> dict | None:
    """A draw of `draw_maximum_margin` with samples at least 2 apart, for a clear sketch."""
    samples = draw_maximum_margin(rng)
    X = np.array(samples["X"])
    squared_distances = ((X[:, None] - X) ** 2).sum(axis=2)
    return samples if squared_distances[np.triu_indices(4, 1)].min() >= 4 else None


@redraw_rejected
def draw_slack_variables(rng: np.random.Generator) -> dict | None:
    """Four samples ``X``, ``y``, a hyperplane ``w``, ``w0`` and a penalty ``C``.

    One sample each is misclassified, inside the margin, on the margin and beyond it.
    """
    w, w0, y = sample_nonzero(rng, 2, 2) / 2, sample_nonzero(rng, 4) / 2, np.array([1, 1, -1, -1])
    X = []
    for label, (low, high) in zip(
        y, rng.permutation([(-2, -0.5), (0.5, 0.5), (1, 1), (1.5, 4)]), strict=True
    ):
        candidates = rng.integers(-4, 5, (30, 2))
        margins = label * (candidates @ w + w0)
        X.extend(candidates[(low <= margins) & (margins <= high)][:1])
    if len(X) < 4 or len(np.unique(X, axis=0)) < 4:
        return None
    return {"X": X, "y": y, "w": w, "w0": w0, "C": rng.integers(2, 10)}


@redraw_rejected
def draw_smo_step(rng: np.random.Generator) -> dict | None:
    """A positive and a negative sample ``X``, and a ``C`` that clips SMO's first step on them."""
    X, C = sample_nonzero(rng, 3, (2, 2)), rng.choice([0.05, 0.1, 0.2, 0.25])
    curvature = ((X[0] - X[1]) ** 2).sum()
    if curvature not in (4, 5, 8, 10, 16, 20, 25) or C * curvature >= 2:
        return None
    return {"X": X, "C": C}
