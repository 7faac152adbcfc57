"""Inputs of calculations with loss functions."""

import numpy as np

from .sampling import redraw_rejected, sample_increasing, sample_nonzero

#: Probabilities p > 1/2, each with the bases in which the logarithm of p / (1 - p) is rational.
BASES_BY_PROBABILITY = {0.75: (3, 9), 0.8: (2, 4, 16), 0.9: (3, 9, 81)}


@redraw_rejected
def draw_empirical_risks(rng: np.random.Generator) -> dict | None:
    """Five samples ``x``, ``y`` and a discriminant ``w``, ``w0``.

    No margin is zero. At least one each is negative, between 0 and 1, and greater than 1.
    """
    w, w0 = 2 * sample_nonzero(rng, 1), sample_nonzero(rng, 3)
    x = np.concatenate([sample_increasing(rng, -12, 12, count) for count in (3, 2)]) / 4
    y = np.array([-1, -1, -1, 1, 1])
    margins = y * (w * x + w0)
    if len(set(x)) < 5 or not margins.all() or abs(margins).max() > 6:
        return None
    if not 1 <= (margins < 0).sum() <= 2 or 0.5 not in margins or margins.max() <= 1:
        return None
    return {"x": x, "y": y, "w": w, "w0": w0}


@redraw_rejected
def draw_population_minimisers(rng: np.random.Generator) -> dict | None:
    """A probability ``p`` and the constants of three losses.

    They are (squared_target - v)², max(0, hinge_target - v) and ln(1 + base^(-v)).
    """
    p = float(rng.choice(list(BASES_BY_PROBABILITY)))
    base = rng.choice(BASES_BY_PROBABILITY[p])
    squared_target, hinge_target = rng.integers(2, 16, 2)
    if squared_target == hinge_target:
        return None
    return {
        "p": p if rng.integers(2) else round(1 - p, 2),
        "squared_target": squared_target,
        "hinge_target": hinge_target,
        "base": base,
    }


@redraw_rejected
def draw_logistic_step(rng: np.random.Generator) -> dict | None:
    """Three samples ``x``, ``y`` that no threshold separates, for a Newton step from a = 0."""
    x, y = sample_increasing(rng, -5, 6, 3), np.array([1, -1, 1]) * sample_nonzero(rng, 1)
    determinant = 3 * x @ x - x.sum() ** 2
    if x.sum() == 0 or x @ y == 0 or 3 * x @ y == x.sum() * y.sum() or determinant > 100:
        return None
    return {"x": x, "y": y} if abs(x.sum()) <= 8 else None
