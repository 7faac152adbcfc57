"""Rejection sampling and exact arithmetic for the generators."""

from collections.abc import Callable
from fractions import Fraction
from functools import wraps
from typing import Any

import numpy as np

MAX_ATTEMPTS = 100_000


def redraw_rejected(
    propose: Callable[[np.random.Generator], dict | None],
) -> Callable[[np.random.Generator], dict]:
    """Repeat ``propose`` until it returns a draw, and convert the draw's arrays to lists."""

    @wraps(propose)
    def draw(rng: np.random.Generator) -> dict:
        for _ in range(MAX_ATTEMPTS):
            if (inputs := propose(rng)) is not None:
                return {name: np.asarray(value).tolist() for name, value in inputs.items()}
        raise RuntimeError(f"{propose.__name__} rejected {MAX_ATTEMPTS} draws in a row.")

    return draw


def sample_nonzero(rng: np.random.Generator, limit: int, shape: Any = None) -> Any:
    """Return integers whose absolute values are between 1 and ``limit``."""
    values = rng.integers(-limit, limit, shape)
    return values + (values >= 0)


def sample_increasing(rng: np.random.Generator, low: int, high: int, count: int) -> np.ndarray:
    """Return ``count`` distinct integers from ``low`` to ``high`` inclusive, sorted."""
    return np.sort(rng.permutation(high - low + 1)[:count]) + low


def compute_denominator(numerator: int, denominator: int) -> int:
    """Return the denominator of a fraction in lowest terms."""
    return Fraction(int(numerator), int(denominator)).denominator


def normalise_samples(X: Any, y: Any) -> np.ndarray:
    """Return the matrix Z, whose rows are y_i [1, x_i]."""
    return np.asarray(y)[:, None] * np.column_stack([np.ones(len(y), dtype=np.int64), X])
