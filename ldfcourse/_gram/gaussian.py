"""Kernel matrices of the Gaussian kernel."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array

from ldfcourse._core.moments import compute_column_means
from ldfcourse._core.parallel import WorkerPool
from ldfcourse._core.precision import UNIT_ROUNDOFF
from ldfcourse._core.simd import exponential
from ldfcourse._core.simd.panels import GAUSSIAN_FROM_DIFFERENCES, PackedOperand, pack_operand
from ldfcourse._core.simd.vector_type import Block
from ldfcourse._core.typing import Floats, Indices
from ldfcourse._gram import loops
from ldfcourse._gram.matrix import (
    MAX_HALF_SQUARE,
    NUMPY_MAX_ENTRIES,
    PANELS_MAX_FEATURES,
    KernelMatrix,
    count_terms,
    find_sparse_center,
    standardize_samples,
)
from ldfcourse.kernels.samples import Samples, compute_inner_products
from ldfcourse.kernels.standard import DIFFERENCES_MAX_FEATURES, PRODUCTS_MAX_HALF_SQUARE, Gaussian

#: Skipping zeros is faster from this many features, and below this fraction of non-zero entries.
SPARSE_MIN_FEATURES, SPARSE_MAX_DENSITY = 16, 0.6
#: With fewer samples, differences do not repay the time that compiling ``simd.panels`` takes.
PANELS_MIN_SAMPLES = 500
#: float32 is used only if the relative error of every entry is provably below this.
FLOAT32_MAX_RELATIVE_ERROR = 5e-3


class GaussianDifferenceMatrix(KernelMatrix):
    """Uses the differences x − z: accurate for any spread, and the fastest for few features."""

    uses_panels = False

    def __init__(self, sigma: float, feature_count: int) -> None:
        self.sigma, self.term_count = sigma, feature_count

    def compute_block(self, columns: Self) -> Block:
        if self.is_sparse:
            with np.errstate(over="ignore"):
                return Gaussian(self.sigma)._apply_formula(self.data, columns.data)
        return exponential.compute_gaussian_from_differences(
            self.data, columns.data.T.copy(), self.sigma
        )

    def _prepare_samples(self, X: Samples, indices: Indices | None) -> tuple[Block, Floats, Block]:
        X = X if indices is None else X[indices]
        return X, np.ones(X.shape[0]), np.zeros(X.shape[0])

    def _count_roundings(self, columns: Self) -> float:
        return (32 if self.is_sparse else 1) * self.term_count + 4  # sparse rows allow cancellation

    def _pack(self) -> PackedOperand | None:
        if self.is_sparse or not self.uses_panels:
            return None
        formula = (GAUSSIAN_FROM_DIFFERENCES, 0.0, -0.5 / self.sigma**2)
        return pack_operand(self.data, self.half_squares, False, *formula)


class GaussianProductMatrix(KernelMatrix):
    """Uses ‖a − b‖² = ‖a‖² − 2a·b + ‖b‖², so that nearly all the work is a matrix product.

    The terms cancel, so ``center`` must lie among the samples that index a block's columns.
    ``term_count`` is the most non-zero entries in one of those samples.
    """

    #: Whether ``simd.panels`` compresses the zeros of dense samples.
    skips_zeros = False

    def __init__(self, sigma: float, center: Floats, dtype: type[np.floating]) -> None:
        self.sigma, self.center, self.dtype = sigma, center, dtype
        self.has_entrywise_error = dtype is np.float32  # in float64 the looser bound suffices

    def compute_block(self, columns: Self) -> Block:
        K = compute_inner_products(self.data, columns.data)
        exponential.convert_products_to_gaussian(K, self.half_squares, columns.half_squares)
        return K

    def _prepare_samples(self, X: Samples, indices: Indices | None) -> tuple[Block, Floats, Block]:
        data, half_squares = standardize_samples(
            X, indices, self.center, self.sigma, MAX_HALF_SQUARE, self.dtype
        )
        return data, np.ones(len(half_squares)), half_squares

    def _count_roundings(self, columns: Self) -> Floats:
        # The exponent's error is at most d + 8 roundings of ‖a‖²/2 + ‖b‖²/2: d from the inner
        # product, and the rest from rounding a and b and subtracting. exp turns that into a
        # relative error, and adds its own.
        magnitude = self.half_squares.astype(np.float64) + columns.half_squares.max(initial=0)
        return (self.term_count + 8) * magnitude + 8

    def _pack(self) -> PackedOperand | None:
        if not (self._suits_panels() or self.skips_zeros):
            return None
        return pack_operand(self.data, self.half_squares, self.skips_zeros)


class RoundedGaussianMatrix(GaussianProductMatrix):
    """Computes in float64, and rounds only the values that it stores to float32.

    That halves the memory, and one rounding is so small that the gradient rarely needs recomputing.
    """

    float64_template: GaussianProductMatrix

    def __init__(self, template: GaussianProductMatrix) -> None:
        super().__init__(template.sigma, template.center, np.float32)
        self.term_count, self.float64_template = template.term_count, template

    def compute_block(self, columns: Self) -> Block:
        return super().compute_block(columns).astype(np.float32)

    def _prepare_samples(self, X: Samples, indices: Indices | None) -> tuple[Block, Floats, Block]:
        return self.float64_template._prepare_samples(X, indices)

    def _count_roundings(self, columns: Self) -> Floats:
        return 1 + super()._count_roundings(columns) * (UNIT_ROUNDOFF / self.unit_roundoff)

    def _sum_terms(
        self, columns: Self, weights: Floats, workers: WorkerPool
    ) -> tuple[Floats, Floats, int]:
        sums, absolute_sums, _ = super()._sum_terms(columns, weights, workers)
        return sums, absolute_sums, 1  # this covers all the roundings in float64


def create_rounded_matrix(sigma: float, X: csr_array) -> KernelMatrix:
    """Return a ``RoundedGaussianMatrix`` or, where products are inaccurate, one in float64."""
    matrix = create_float64_matrix(sigma, X)
    if not isinstance(matrix, GaussianProductMatrix):
        return matrix
    samples = (matrix.data, matrix.norms, matrix.half_squares, (X, np.arange(len(matrix))))
    return RoundedGaussianMatrix(matrix)._copy_with(*samples)


def create_float64_matrix(sigma: float, X: Samples) -> KernelMatrix:
    """Use inner products where they are faster and accurate, and otherwise differences."""
    if X.shape[1] > DIFFERENCES_MAX_FEATURES:
        matrix = _create_product_matrix(sigma, X, np.float64)
        if matrix.half_squares.max() <= PRODUCTS_MAX_HALF_SQUARE:
            return matrix
    differences = GaussianDifferenceMatrix(sigma, count_terms(X))
    differences.uses_panels = X.shape[0] >= PANELS_MIN_SAMPLES and X.shape[1] <= PANELS_MAX_FEATURES
    return differences.with_samples(X)


def create_float32_matrix(sigma: float, X: Samples) -> KernelMatrix | None:
    """Return None if the samples spread too far, relative to σ, for float32."""
    matrix = _create_product_matrix(sigma, X, np.float32)
    if matrix._count_roundings(matrix).max() * matrix.unit_roundoff > FLOAT32_MAX_RELATIVE_ERROR:
        return None
    if matrix.half_squares.max() <= PRODUCTS_MAX_HALF_SQUARE:
        template = GaussianProductMatrix(sigma, matrix.center, np.float64)
        template.term_count, template.skips_zeros = matrix.term_count, matrix.skips_zeros
        matrix.float64_template = template
    else:
        matrix.float64_template = GaussianDifferenceMatrix(sigma, count_terms(X))
    return matrix


def _create_product_matrix(
    sigma: float, X: Samples, dtype: type[np.floating]
) -> GaussianProductMatrix:
    if isinstance(X, csr_array):
        matrix = GaussianProductMatrix(sigma, find_sparse_center(X), dtype).with_samples(X)
        matrix.term_count = count_terms(matrix.data)
        return matrix
    subsample = np.ascontiguousarray(X[:: 1 + len(X) // 256])
    center = compute_column_means(subsample, np.ones(len(subsample)))
    # Centring would destroy the zeros of one-hot columns and images. The mean of a column that is
    # at least one-third zeros is within √2 standard deviations of zero anyway.
    may_be_sparse = X.shape[1] >= SPARSE_MIN_FEATURES
    if may_be_sparse:
        center[3 * np.count_nonzero(subsample, axis=0) <= 2 * len(subsample)] = 0
    matrix = GaussianProductMatrix(sigma, center, dtype).with_samples(X)
    if X.size <= NUMPY_MAX_ENTRIES:
        matrix.term_count = X.shape[1]
        return matrix
    matrix.term_count, nonzero_count = loops.count_nonzeros(matrix.data)
    matrix.skips_zeros = may_be_sparse and nonzero_count < SPARSE_MAX_DENSITY * X.size
    return matrix
