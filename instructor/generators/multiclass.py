"""Inputs of calculations with more than two classes."""

from itertools import pairwise

import numpy as np

from .sampling import redraw_rejected, sample_increasing, sample_nonzero


@redraw_rejected
def draw_line_regions(rng: np.random.Generator) -> dict | None:
    """``slopes`` and ``biases`` of four discriminants of one feature, in random order.

    Exactly one decision region is empty, and both boundaries are multiples of 1/2.
    """
    slopes, biases = sample_increasing(rng, -4, 4, 4), sample_nonzero(rng, 6, 4)
    empty_class = rng.integers(1, 3)
    winners = np.delete(np.arange(4), empty_class)
    boundaries = np.array(
        [(biases[j] - biases[k]) / (slopes[k] - slopes[j]) for j, k in pairwise(winners)]
    )
    if not slopes.all() or boundaries[0] >= boundaries[1] or (2 * boundaries % 1).any():
        return None
    scores = np.outer(boundaries, slopes) + biases
    if (scores[:, empty_class] >= scores[:, winners[1]]).any() or abs(boundaries).max() > 6:
        return None
    order = rng.permutation(4)
    return {"slopes": slopes[order], "biases": biases[order]}


@redraw_rejected
def draw_multiclass_update(rng: np.random.Generator) -> dict | None:
    """Three weight vectors ``weights``, and a sample ``x`` whose ``label`` has the middle score."""
    weights, x = rng.integers(-3, 4, (3, 3)), sample_nonzero(rng, 3, 2)
    scores = weights @ [1, *x]
    if len(set(scores)) < 3 or not weights[:, 1:].any(axis=1).all():
        return None
    return {"weights": weights, "x": x, "label": np.argsort(scores)[1]}


@redraw_rejected
def draw_training_set_size(rng: np.random.Generator) -> dict:
    """``class_count`` classes of ``class_size`` samples, with ``feature_count`` features."""
    return {
        "class_count": rng.integers(5, 13),
        "class_size": 10 * rng.integers(2, 10),
        "feature_count": rng.integers(3, 20),
    }
