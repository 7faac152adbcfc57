"""The feature map that makes a polynomial discriminant a linear one."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ldfcourse._core.base import restore_state_on_error
from ldfcourse._core.batching import split_into_batches
from ldfcourse._core.jit import jit_strict
from ldfcourse._core.memory import check_memory
from ldfcourse._core.parallel import open_worker_pool
from ldfcourse._core.typing import Floats, Indices
from ldfcourse._core.validation import (
    check_choice,
    check_integer,
    check_samples,
    explain_non_numeric_cells,
)
from ldfcourse.generalized.counting import count_terms

_MAX_TERMS_PER_TASK = 2**20  # Python handles Ctrl-C between tasks


class PolynomialMap(TransformerMixin, BaseEstimator):
    """φ(x) = [1, x_1, ..., x_d, x_1², x_1 x_2, ..., x_d^p]: every monomial up to degree p.

    The terms are ordered by degree, and alphabetically within a degree. A map whose output
    would not fit in the available memory is refused, and so are values whose powers overflow.
    Powers magnify differences of scale, so standardise the features first.

    Parameters
    ----------
    degree : int, default 2
        The highest total degree, p.
    include_bias : bool, default True
        Whether φ begins with the constant 1. An estimator with a bias of its own has no need
        of it.

    Attributes
    ----------
    n_output_features_ : int
        The number of terms, m.

    Examples
    --------
    >>> phi = PolynomialMap(degree=2).fit([[2, 3]])
    >>> phi.transform([[2, 3]])
    array([[1., 2., 3., 4., 6., 9.]])
    >>> phi.get_feature_names_out(["u", "v"]).tolist()
    ['1', 'u', 'v', 'u^2', 'u v', 'v^2']
    """

    def __init__(self, degree: int = 2, *, include_bias: bool = True) -> None:
        self.degree = degree
        self.include_bias = include_bias

    @restore_state_on_error
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Record the features of X and count the terms; y is ignored."""
        check_choice("include_bias", self.include_bias, (True, False))
        min_degree = 0 if self.include_bias else 1
        self._degrees = range(min_degree, check_integer("degree", self.degree, at_least=1) + 1)
        with explain_non_numeric_cells(X):
            n, d = validate_data(self, X, skip_check_array=_is_two_dimensional(X)).shape
        check_samples(self, X)
        self.n_output_features_ = count_terms(d, self.degree) - min_degree
        self._check_memory(8 * n, f"{n:,} row{'s' * (n != 1)} of them")
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Return the matrix whose row i is φ(x_i)."""
        X = check_samples(self, X)
        n, m, degree = len(X), self.n_output_features_, self._degrees[-1]
        self._check_memory(8 * n, f"{n:,} row{'s' * (n != 1)} of them")
        max_magnitude = max(X.max(), -X.min(), 1.0)
        if degree * math.log2(max_magnitude) > 1024 - 1e-6:
            raise ValueError(
                f"X holds a value of size {max_magnitude:.3g}, which overflows when raised to the "
                f"power {degree}. Scale the features (see StandardScaler), or lower the degree."
            )
        Phi = np.empty((n, m))

        def fill_rows(rows: slice) -> None:
            _fill_monomials(X[rows], degree, 0 in self._degrees, Phi[rows])

        # Page faults on the new array dominate the time, and threads take them in parallel.
        with open_worker_pool() as workers:
            workers.run(fill_rows, split_into_batches(n, max(_MAX_TERMS_PER_TASK // m, 1)))
        return Phi

    @property
    def powers_(self) -> Indices:
        """The exponents, of shape (m, d): term k is the product over j of x_j^powers_[k, j]."""
        check_is_fitted(self)
        d = self.n_features_in_
        self._check_memory(8 * d, "their exponents")
        powers = np.zeros((self.n_output_features_, d), dtype=np.intp)
        for row, term in zip(powers, self._generate_terms(), strict=True):
            row[list(term)] = list(term.values())
        return powers

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Return a name such as ``"width^2 height"`` for each term."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        self._check_memory(100, "their names")
        terms = (
            " ".join(f"{names[j]}^{p}" if p > 1 else names[j] for j, p in term.items())
            for term in self._generate_terms()
        )
        return np.array([term or "1" for term in terms], dtype=object)

    def _generate_terms(self) -> Iterator[Counter[int]]:
        """Yield each term as a count of its factors."""
        features = range(self.n_features_in_)
        for degree in self._degrees:
            yield from map(Counter, itertools.combinations_with_replacement(features, degree))

    def _check_memory(self, bytes_per_term: int, description: str) -> None:
        m = self.n_output_features_
        count = f"{m:,}" if m < 10**30 else f"{Decimal(m):.3g}"
        check_memory(
            bytes_per_term * m,
            f"A polynomial of degree {self._degrees[-1]} in {self.n_features_in_} features has "
            f"{count} terms, and {description}",
            "Lower the degree, or use a polynomial kernel, which never forms the terms. To "
            "predict many rows, wrap the pipeline in OneVsRest, which maps one batch at a time.",
        )


def _is_two_dimensional(X: Any) -> bool:
    return getattr(X, "ndim", None) == 2


@jit_strict
def _fill_monomials(X: Floats, degree: int, include_bias: bool, Phi: Floats) -> None:
    """Write φ(x) for each row, at one multiplication a term.

    The terms of one degree that begin with x_j are x_j times those of the degree below that
    have no factor before x_j. These are contiguous, from ``start[j]`` to that degree's end.
    """
    n, d = X.shape
    start = np.empty(d, dtype=np.uintp)  # unsigned indices let the inner loop be vectorised
    for i in range(n):
        Phi[i, 0] = 1.0
        for j in range(d):
            start[j] = include_bias + j
            Phi[i, start[j]] = X[i, j]
        term_count = np.uintp(include_bias + d)
        for _ in range(degree - 1):
            end = term_count
            for j in range(d):
                x_j, first = X[i, j], start[j]
                for k in range(end - first):
                    Phi[i, term_count + k] = x_j * Phi[i, first + k]
                start[j] = term_count
                term_count += end - first
