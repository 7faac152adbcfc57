"""Inputs of calculations that evaluate a classifier."""

import numpy as np

from .sampling import redraw_rejected, sample_increasing


@redraw_rejected
def draw_confusion_matrix(rng: np.random.Generator) -> dict | None:
    """Counts ``tn``, ``fp``, ``fn``, ``tp`` of 1,000 samples, and a ``prevalence_percent``."""
    tp, fn, fp = 2 * rng.integers([15, 3, 5], [46, 21, 41])
    # Otherwise precision and recall could be exchanged without changing the answer.
    if abs(tp / (tp + fp) - tp / (tp + fn)) < 0.1 or tp <= fn or tp + fn < 45:
        return None
    return {
        "tn": 1000 - tp - fn - fp,
        "fp": fp,
        "fn": fn,
        "tp": tp,
        "prevalence_percent": rng.integers(1, 3),
    }


@redraw_rejected
def draw_ranked_scores(rng: np.random.Generator) -> dict | None:
    """Three ``positive_scores`` and four ``negative_scores``, with exactly one tie between them."""
    positive, negative = sample_increasing(rng, -4, 9, 3), sample_increasing(rng, -7, 6, 4)
    if (
        len(set(positive) & set(negative)) != 1
        or not 6 <= (positive[:, None] > negative).sum() < 11
    ):
        return None
    return {"positive_scores": positive, "negative_scores": negative}


@redraw_rejected
def draw_error_costs(rng: np.random.Generator) -> dict | None:
    """Costs ``fp_cost`` and ``fn_cost``, and a posterior ``p`` between their threshold and 1/2."""
    fp_cost, total = rng.integers(2, 20), rng.choice([10, 20, 25, 40, 50])
    percent = 5 * rng.integers(2, 10)
    if percent * total <= 100 * fp_cost:
        return None
    return {"fp_cost": fp_cost, "fn_cost": total - fp_cost, "p": percent / 100}
