"""Inputs of calculations with the perceptron."""

import numpy as np

from .sampling import normalise_samples, redraw_rejected, sample_nonzero

UPDATE_COUNT = 5


@redraw_rejected
def draw_margin_run(rng: np.random.Generator) -> dict | None:
    """Three samples ``X``, ``y`` and a ``margin``, for the single-sample rule from a = 0.

    The run makes five updates, one of them where a·z equals the margin, and skips a sample before
    its last update. The first sample is negative and has positive coordinates.
    """
    X = np.vstack([rng.integers(1, 5, 2), rng.integers(-4, 5, (2, 2))])
    y, margin = [-1, 1, 1], int(rng.integers(1, 8))
    Z = normalise_samples(X, y)
    a, update_indices, has_tie = np.zeros_like(Z[0]), [], False
    # The last update must come in the first three epochs; the fourth confirms convergence.
    for index in range(12):
        product = a @ Z[index % 3]
        if product <= margin:
            a = a + Z[index % 3]
            update_indices.append(index)
            has_tie |= product == margin
    if len(update_indices) != UPDATE_COUNT or not has_tie or not 5 <= update_indices[-1] < 9:
        return None
    return {"X": X, "y": y, "margin": margin} if np.linalg.matrix_rank(Z) == 3 else None


@redraw_rejected
def draw_mistake_bound(rng: np.random.Generator) -> dict | None:
    """A draw of `draw_margin_run`, and a ``separator`` of its samples with 0.05 < γ² < 1."""
    run = draw_margin_run(rng)
    candidates = sample_nonzero(rng, 9, (200, 3))
    products = (candidates @ normalise_samples(run["X"], run["y"]).T).min(axis=1)
    squared_margins = products**2 / (candidates**2).sum(axis=1)
    is_valid = (products > 0) & (squared_margins > 0.05) & (squared_margins < 1)
    return {**run, "separator": candidates[is_valid][0]} if is_valid.any() else None


@redraw_rejected
def draw_batch_step(rng: np.random.Generator) -> dict | None:
    """Four samples ``X``, ``y`` and weights ``a`` that misclassify one sample of each class."""
    X, y, a = sample_nonzero(rng, 3, (4, 2)), [1, 1, -1, -1], sample_nonzero(rng, 3, 3)
    products = normalise_samples(X, y) @ a
    if not products.all() or products[0] * products[1] > 0 or products[2] * products[3] > 0:
        return None
    return {"X": X, "y": y, "a": a} if len(np.unique(X, axis=0)) == 4 else None
