"""Inputs of calculations with feature maps and quadrics."""

from math import isqrt

import numpy as np

from .sampling import redraw_rejected, sample_increasing, sample_nonzero


@redraw_rejected
def draw_cubic_region(rng: np.random.Generator) -> dict | None:
    """Three increasing ``roots`` of a cubic that has no zero coefficient."""
    roots = sample_increasing(rng, -12, 12, 3)
    coefficients = np.poly(roots)
    # With the roots -1 and 1, the reversed coefficients would share two roots with the cubic.
    if not coefficients.all() or abs(coefficients).max() > 400 or {-1, 1} <= set(roots):
        return None
    return {"roots": roots}


@redraw_rejected
def draw_conic(rng: np.random.Generator) -> dict | None:
    """A hyperbola g(x) = xᵀAx + w·x + w0, as ``A``, ``w`` and ``w0``.

    The eigenvalues, the centre and its squared distance from the curve are integers.
    """
    a11, a12, a22 = sample_nonzero(rng, 4, 3)
    discriminant = (a11 - a22) ** 2 + 4 * a12**2
    root = isqrt(discriminant)
    if root**2 != discriminant or a11 * a22 >= a12**2 or a11 + a22 == 0:
        return None
    A, centre = np.array([[a11, a12], [a12, a22]]), sample_nonzero(rng, 3, 2)
    eigenvalue = (a11 + a22 + root * sample_nonzero(rng, 1)) // 2
    kappa = -eigenvalue * rng.integers(2, 6)
    w, w0 = -2 * A @ centre, centre @ A @ centre + kappa
    if not (w.all() and w0) or max(*abs(w), abs(w0), abs(kappa)) > 30:
        return None
    return {"A": A, "w": w, "w0": w0}


@redraw_rejected
def draw_polynomial_size(rng: np.random.Generator) -> dict:
    """A polynomial's ``feature_count`` and ``degree``, and a ``point_count`` in the plane."""
    return {
        "feature_count": rng.integers(4, 13),
        "degree": rng.integers(3, 5),
        "point_count": rng.integers(7, 12),
    }
