"""Inputs of calculations with least squares."""

import numpy as np

from .sampling import compute_denominator, redraw_rejected, sample_increasing, sample_nonzero


@redraw_rejected
def draw_normal_equations(rng: np.random.Generator) -> dict | None:
    """Four samples ``x``, ``y`` with margins ``b``. Both weights have at most two decimals."""
    x, y, b = sample_increasing(rng, -5, 6, 4), np.array([-1, -1, 1, 1]), rng.integers(1, 7, 4)
    targets = y * b
    determinant = 4 * x @ x - x.sum() ** 2
    numerators = np.array([[x @ x, -x.sum()], [-x.sum(), 4]]) @ [targets.sum(), x @ targets]
    is_exact_fit = (numerators[0] + numerators[1] * x == determinant * targets).all()
    if (100 * numerators % determinant).any() or not numerators.all() or is_exact_fit:
        return None
    if x.sum() == 0 or len(set(b)) < 3 or numerators[0] == numerators[1]:
        return None
    return {"x": x, "y": y, "b": b}


@redraw_rejected
def draw_minimum_norm(rng: np.random.Generator) -> dict | None:
    """``positive_count`` and ``negative_count`` samples at one ``x``, all with one ``margin``."""
    x, margin = sample_nonzero(rng, 7), rng.integers(1, 13)
    positive_count, negative_count = rng.integers(2, 12, 2)
    numerator = margin * (positive_count - negative_count)
    denominator = (positive_count + negative_count) * (1 + x * x)
    if abs(x) == 1 or abs(numerator) < 0.02 * denominator:
        return None
    if compute_denominator(numerator, denominator) > 300:
        return None
    return {
        "x": x,
        "positive_count": positive_count,
        "negative_count": negative_count,
        "margin": margin,
    }


@redraw_rejected
def draw_fisher_direction(rng: np.random.Generator) -> dict | None:
    """Class means ``positive_mean``, ``negative_mean`` and a non-diagonal ``scatter`` matrix."""
    diagonal, off_diagonal = rng.integers(2, 7, 2), sample_nonzero(rng, 3)
    scatter = np.array([[diagonal[0], off_diagonal], [off_diagonal, diagonal[1]]])
    positive_mean, negative_mean = rng.integers(-4, 5, (2, 2))
    difference = positive_mean - negative_mean
    determinant = diagonal.prod() - off_diagonal**2
    direction = diagonal[::-1] * difference - off_diagonal * difference[::-1]
    is_parallel = direction[0] * difference[1] == direction[1] * difference[0]
    if determinant < 2 or is_parallel or not (direction.all() and difference.all()):
        return None
    if (2 * direction % determinant).any():
        return None
    return {"positive_mean": positive_mean, "negative_mean": negative_mean, "scatter": scatter}


@redraw_rejected
def draw_lms_steps(rng: np.random.Generator) -> dict | None:
    """Two samples ``X``, ``y`` with margins ``b``, for LMS steps with ρ = 0.1 from a = 0."""
    X, b = sample_nonzero(rng, 2, (2, 2)), rng.integers(1, 6, 2)
    inner_product = -(1 + X[0] @ X[1])
    if inner_product == 0 or b[0] * inner_product == 10 * b[1] or (X[0] == X[1]).all():
        return None
    return {"X": X, "y": [1, -1], "b": b}
