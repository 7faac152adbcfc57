"""Choose the ``KernelMatrix`` for a fitted kernel. No other module dispatches on kernel type."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from ldfcourse._core.precision import UNIT_ROUNDOFF
from ldfcourse._core.typing import Floats, Indices
from ldfcourse._gram import gaussian
from ldfcourse._gram.formula import (
    FeatureKernelMatrix,
    Float32PolynomialKernelMatrix,
    FormulaKernelMatrix,
    PolynomialKernelMatrix,
    SpectrumKernelMatrix,
)
from ldfcourse._gram.matrix import KernelMatrix, count_terms, find_sparse_center
from ldfcourse._gram.precomputed import PrecomputedKernelMatrix
from ldfcourse.kernels import (
    Custom,
    Gaussian,
    Kernel,
    Linear,
    Polynomial,
    Spectrum,
)
from ldfcourse.kernels.samples import Samples

#: A kernel value of two objects is assumed to cost as much as this many products.
OBJECT_TERM_COUNT = 1000


class KernelTraits(NamedTuple):
    """What a solver plan needs to know about a kernel."""

    is_linear: bool = False
    #: The length of φ(x), if ``compute_features`` supports the kernel.
    explicit_feature_count: int | None = None
    is_user_function: bool = False


def describe_kernel(kernel: Any, X: Samples) -> KernelTraits:
    """Return the traits of a kernel on the samples X."""
    if kernel._has_formula_of(Linear):
        return KernelTraits(is_linear=True, explicit_feature_count=X.shape[1])
    if kernel._has_formula_of(Polynomial) and kernel.always_psd and not issparse(X):
        return KernelTraits(explicit_feature_count=kernel.n_features(X.shape[1]))
    return KernelTraits(is_user_function=isinstance(kernel, Custom))


def compute_features(kernel: Any, X: Samples) -> Samples:
    """Return φ(x) for each row, for a kernel that has an ``explicit_feature_count``."""
    return X if isinstance(kernel, Linear) else kernel.feature_map(X)


def create_kernel_matrix(kernel: Any, X: Samples) -> KernelMatrix:
    """Return the kernel matrix of X in float64."""
    if kernel._has_formula_of(Gaussian):
        return gaussian.create_float64_matrix(kernel.sigma, X)
    if kernel._has_formula_of(Polynomial):
        return PolynomialKernelMatrix(kernel, count_terms(X)).with_samples(X)
    if kernel._has_formula_of(Linear):
        return create_feature_matrix(kernel, X, centered=False)
    if kernel._has_formula_of(Spectrum):
        return SpectrumKernelMatrix(kernel, X)
    term_count = count_terms(X) if X.ndim == 2 else OBJECT_TERM_COUNT
    return FormulaKernelMatrix(kernel, term_count).with_samples(X)


def create_float32_matrix(kernel: Any, X: Samples) -> KernelMatrix | None:
    """Return the kernel matrix of X in float32, or None unless a few digits provably remain."""
    if kernel._has_formula_of(Gaussian):
        return gaussian.create_float32_matrix(kernel.sigma, X)
    if kernel._has_formula_of(Polynomial) and kernel.always_psd and not issparse(X):
        matrix = Float32PolynomialKernelMatrix(kernel, X.shape[1]).with_samples(X)
        if 0.01 < matrix.norms.max() < 1000 and X.shape[1] * kernel.degree < 50_000:
            return matrix
    return None


def create_rounded_matrix(kernel: Any, X: Samples) -> KernelMatrix | None:
    """Return a matrix of sparse X that computes in float64 and may store float32, or None."""
    is_gaussian = kernel._has_formula_of(Gaussian)
    return gaussian.create_rounded_matrix(kernel.sigma, X) if is_gaussian else None


def create_feature_matrix(kernel: Kernel, X: Samples, *, centered: bool) -> FeatureKernelMatrix:
    """Return the matrix of the explicit features. Centring them avoids cancellation in K."""
    features = compute_features(kernel, X)
    if not centered:
        center = np.zeros(features.shape[1])
    elif issparse(features):
        center = find_sparse_center(features)
    else:
        # The median of a few rows ignores outliers, and turns a constant column into exact zeros.
        subsample = np.sort(features[:: max(1, len(features) // 15)], axis=0)
        center = subsample[len(subsample) // 2]
    feature_error = np.abs(center) * (0 if features is X else UNIT_ROUNDOFF)
    matrix = FeatureKernelMatrix(center, feature_error).with_samples(features)
    matrix.term_count = count_terms(matrix.data)
    return matrix


def create_precomputed_matrix(K: Floats, indices: Indices | None = None) -> KernelMatrix:
    """Return the matrix ``K[indices][:, indices]``, without copying K."""
    return PrecomputedKernelMatrix(K).with_samples(K, indices)
