"""``KernelMatrix``: the Gram matrix of a set of samples, computed on demand in tiles."""

import itertools
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from ldfcourse._core.batching import split_into_batches
from ldfcourse._core.parallel import WorkerPool
from ldfcourse._core.precision import UNIT_ROUNDOFF
from ldfcourse._core.simd import panels
from ldfcourse._core.simd.panels import PackedOperand
from ldfcourse._core.simd.vector_type import Block
from ldfcourse._core.typing import Floats, Indices
from ldfcourse._gram import loops
from ldfcourse.kernels.algebra import check_kernel_values
from ldfcourse.kernels.samples import Samples, compute_squared_norms

TILE_SIZE = 512
#: Up to this many samples, BLAS is about as fast as our own loops, which take seconds to compile.
UNPACKED_MAX_SAMPLES = 256
#: Up to this many entries of X, NumPy prepares the samples, for the same reason.
NUMPY_MAX_ENTRIES = 2**13
#: The terms that BLAS sums in a tile's own precision, before the sum continues in float64.
TILE_TERM_COUNT = 256
#: The multiplications in one task, enough to outweigh the latency of waking a thread.
TASK_MULTIPLICATIONS = 10**7
#: Up to this many features, the inner products of ``simd.panels`` are faster than those of BLAS.
PANELS_MAX_FEATURES = 128
#: ‖a‖²/2 is clipped to this, where Gaussian values are zero and polynomial ones overflow float32.
MAX_HALF_SQUARE = 2.0**100


class KernelMatrix:
    """The kernel values among some samples. It hides their storage, precision and SIMD.

    A subclass's constructor fixes how values are computed, and ``with_samples`` binds that to
    samples. Two matrices that derive from one instance can be the rows and columns of a block.
    A subclass defines ``_prepare_samples``, ``compute_block`` and ``_count_roundings``.
    """

    dtype: type[np.floating] = np.float64
    #: Whether the matrix is known to be positive semi-definite.
    always_psd = True
    #: Whether entries are non-negative with errors relative to themselves, not to ``norms``.
    has_entrywise_error = False
    #: The number of terms in one entry, which sets its cost and its rounding error.
    term_count = 0
    #: For a float32 matrix, the unbound float64 equivalent that ``to_float64`` uses.
    float64_template: "KernelMatrix | None" = None

    #: One row per sample, in the subclass's own representation: an array or a ``csr_array``.
    data: Any
    #: ‖φ(x)‖, the square root of the diagonal. If K is PSD, |k(x, z)| ≤ ‖φ(x)‖ ‖φ(z)‖.
    norms: Floats
    #: ‖a‖²/2 for the standardised sample a, where the subclass uses it.
    half_squares: Block
    #: For a float32 matrix, the original X, and each sample's row in it.
    _source: tuple[Floats, Indices] | None = None
    #: If this matrix is [[K, K], [K, K]], then K. ``take`` does not keep it.
    original: "KernelMatrix | None" = None
    _packed: PackedOperand | None = None
    #: Whether the X that these samples come from has at most UNPACKED_MAX_SAMPLES rows.
    _is_small = False

    def __len__(self) -> int:
        return len(self.norms)

    @property
    def is_sparse(self) -> bool:
        """Whether ``data`` is a ``csr_array``."""
        return not isinstance(self.data, np.ndarray)  # several times faster than issparse

    @property
    def values_per_sample(self) -> int:
        """The mean number of values that ``take`` copies for a sample."""
        return self.data.size // max(1, len(self))

    @property
    def unit_roundoff(self) -> float:
        """The largest relative error of one operation in ``dtype``."""
        return UNIT_ROUNDOFF if self.dtype is np.float64 else 2.0**-24

    @property
    def item_size(self) -> int:
        """The number of bytes in one entry."""
        return 8 if self.dtype is np.float64 else 4

    def with_samples(self, X: Samples, indices: Indices | None = None) -> Self:
        """Return the matrix of the samples ``X[indices]``; by default, of all rows of X."""
        source = None
        if self.dtype is np.float32:
            source = X, np.arange(X.shape[0]) if indices is None else indices
        matrix = self._copy_with(*self._prepare_samples(X, indices), source)
        matrix._is_small = X.shape[0] <= UNPACKED_MAX_SAMPLES
        return matrix

    def take(self, indices: Indices | slice) -> Self:
        """Return the matrix of a subset of the samples."""
        if isinstance(indices, slice) or self.is_sparse:
            data = self.data[indices]
        else:  # with short rows, take is several times faster than indexing
            data = self.data.take(indices, axis=0)
        source = self._source and (self._source[0], self._source[1][indices])
        return self._copy_with(data, self.norms[indices], self.half_squares[indices], source)

    def to_float64(self, indices: Indices | slice = slice(None)) -> "KernelMatrix":
        """Return ``take(indices)`` in float64, prepared again from the original samples."""
        if self.float64_template is None or self._source is None:
            return self.take(indices)
        X, rows = self._source
        return self.float64_template.with_samples(X, rows[indices])

    def compute_block(self, columns: Self) -> Block:
        """Return k(x, z) for each sample x of this matrix and z of ``columns``."""
        raise NotImplementedError

    def compute_gram(self, workers: WorkerPool) -> Block:
        """Return the whole matrix, computing each pair of symmetric tiles once."""
        n = len(self)
        if not self._is_small and (operand := self._get_packed()):
            K = np.empty((n, n), self.dtype)
            workers.run(
                lambda columns: panels.fill_gram(K, columns.start, columns.stop, operand),
                self._split_into_tasks(n, workers),
            )
            return K
        if n <= TILE_SIZE:
            return self.compute_block(self)
        K = np.empty((n, n), self.dtype)

        # Small tiles repeat less work on the diagonal, and large ones suit BLAS.
        batches = split_into_batches(n, TILE_SIZE if n > 4 * TILE_SIZE else TILE_SIZE * 3 // 4)
        parts = [(rows.start, self.take(rows)) for rows in batches]

        def fill_tile(tile: tuple[tuple[int, Self], tuple[int, Self]]) -> None:
            (top, rows), (left, columns) = tile
            loops.copy_block_and_transpose(K, rows.compute_block(columns), top, left)

        workers.run(fill_tile, list(itertools.combinations_with_replacement(parts, 2)))
        return K

    def multiply(
        self, columns: Self, weights: Floats, workers: WorkerPool
    ) -> tuple[Floats, Floats]:
        """Return ``compute_block(columns) @ weights`` in float64, and a bound on its error.

        ``weights`` is a vector or a matrix. The block is never held whole.
        """
        sums, absolute_sums, summation_roundings = self._sum_terms(columns, weights, workers)
        unit = 1.02 * self.unit_roundoff  # 2% covers the second-order terms
        summation_error = summation_roundings * unit + 1.02 * (len(columns) + 2) * UNIT_ROUNDOFF
        relative_error = self._count_roundings(columns) * unit + summation_error
        if not self.has_entrywise_error:
            absolute_sums = self.bound_absolute_sums(columns, weights)
        return sums, (relative_error * absolute_sums.T).T

    def bound_absolute_sums(self, columns: Self, weights: Floats) -> Floats:
        """Bound Σ_j |k(x_i, z_j) weights_j| by the Cauchy-Schwarz inequality."""
        return np.multiply.outer(self.norms, columns.norms @ np.abs(weights))

    def _prepare_samples(self, X: Samples, indices: Indices | None) -> tuple[Any, Floats, Block]:
        """Return ``data``, ``norms`` and ``half_squares`` for ``X[indices]``."""
        raise NotImplementedError

    def _count_roundings(self, columns: Self) -> Floats | float:
        """Bound the relative error of each row of ``compute_block``, in units of roundoff."""
        raise NotImplementedError

    def _pack(self) -> PackedOperand | None:
        """Return the samples as ``simd.panels`` takes them, if that beats ``compute_block``."""
        return None

    def _suits_panels(self) -> bool:
        """Return whether ``simd.panels`` computes the inner products faster than BLAS."""
        return self.is_sparse or self.data.shape[1] <= PANELS_MAX_FEATURES

    def _get_packed(self) -> PackedOperand | None:
        self._packed = self._packed or self._pack()
        return self._packed

    def _copy_with(self, data: Any, norms: Floats, half_squares: Block, source: Any) -> Self:
        matrix = object.__new__(type(self))  # copy.copy would dominate the time of a small take
        matrix.__dict__.update(self.__dict__)
        matrix.data, matrix.norms, matrix.half_squares = data, norms, half_squares
        matrix._source, matrix._packed, matrix.original = source, None, None
        return matrix

    def _sum_terms(
        self, columns: Self, weights: Floats, workers: WorkerPool
    ) -> tuple[Floats, Floats, int]:
        """Return K @ weights, K @ |weights| and the roundings in ``dtype`` that summation adds.

        The second is needed only if ``has_entrywise_error``.
        """
        scale = np.abs(weights).max(initial=1e-300)  # keeps the weights within float32's range
        scaled = (weights / scale).astype(self.half_squares.dtype, copy=False)
        if operand := columns._get_packed():
            tasks = columns._split_into_tasks(len(self), workers)
            totals = self._sum_in_panels(operand, scaled, tasks, workers)
            roundings = panels.SUMMATION_ROUNDINGS
        else:
            totals, roundings = self._sum_in_tiles(columns, scaled, workers), TILE_TERM_COUNT
        sums, absolute_sums = scale * totals
        return sums, absolute_sums, roundings + 4

    def _sum_in_panels(
        self, operand: PackedOperand, weights: Block, tasks: list[slice], workers: WorkerPool
    ) -> Floats:
        weight_matrix = np.ascontiguousarray(weights if weights.ndim == 2 else weights[:, None])
        totals = np.empty((2, len(self), weight_matrix.shape[1]))
        samples = panels.pack_operand(self.data, self.half_squares)

        def sum_rows(rows: slice) -> None:
            arguments = (samples, rows.start, rows.stop, operand, weight_matrix)
            totals[:, rows] = panels.compute_weighted_sums(*arguments)

        workers.run(sum_rows, tasks)
        return totals.reshape(2, len(self), *weights.shape[1:])

    def _sum_in_tiles(self, columns: Self, weights: Block, workers: WorkerPool) -> Floats:
        sums, absolute_sums = totals = np.zeros((2, len(self), *weights.shape[1:]))
        column_batches = [
            (columns.take(batch), weights[batch], np.abs(weights[batch]))
            for batch in split_into_batches(len(columns), TILE_TERM_COUNT)
        ]

        def sum_rows(rows: slice) -> None:
            row_batch = self.take(rows)
            for column_batch, batch_weights, absolute_weights in column_batches:
                tile = row_batch.compute_block(column_batch)
                sums[rows] += tile @ batch_weights
                if self.has_entrywise_error:
                    absolute_sums[rows] += tile @ absolute_weights

        height = TILE_SIZE if len(columns) > TILE_TERM_COUNT else 2 * TILE_SIZE
        workers.run(sum_rows, split_into_batches(len(self), height))
        return totals

    def _split_into_tasks(self, row_count: int, workers: WorkerPool) -> list[slice]:
        """Split ``row_count`` rows, each to meet all these samples, into whole panels per task."""
        # The kernel's own function costs about 20 products.
        entry_cost = min(self.term_count, self.values_per_sample) + 20
        task_cost = TASK_MULTIPLICATIONS
        if self.is_sparse:  # a task first clears a panel, and a slot for each column
            task_cost += 100 * self.data.shape[1] + 10**5 * self.values_per_sample
        panel_count = task_cost // (panels.PANEL_SIZE * (1 + len(self)) * entry_cost)
        panel_count *= 1 if workers.thread_count > 1 else 8
        size = panels.PANEL_SIZE * (1 + panel_count)
        return split_into_batches(row_count, size, alignment=panels.PANEL_SIZE)


def standardize_samples(
    X: Samples, indices: Indices | None, center: Floats, sigma: float, limit: float, dtype: type
) -> tuple[Any, Block]:
    """Return a = (x − center)/σ for ``X[indices]``, and ‖a‖²/2 clipped to ``limit``.

    Where it is clipped, a is zero. Sparse samples stay sparse.
    """
    if isinstance(X, np.ndarray) and (X.size > NUMPY_MAX_ENTRIES or dtype is np.float32):
        indices = np.arange(len(X)) if indices is None else indices
        data: Block = np.empty((len(indices), X.shape[1]), dtype)
        return data, loops.standardize_rows(X, indices, center, sigma, limit, data)
    with np.errstate(over="ignore", invalid="ignore"):
        A = subtract_center(X if indices is None else X[indices], center)
        A = A if sigma == 1 else A * (1 / sigma)
        half_squares = compute_squared_norms(A) / 2
    if (is_clipped := ~(half_squares < limit)).any():
        A, half_squares[is_clipped] = A.copy(), limit
        if isinstance(A, np.ndarray):
            A[is_clipped] = 0
        else:
            A.data[is_clipped.repeat(np.diff(A.indptr))] = 0
    if dtype is np.float32:  # csr_array.astype would sort the rows
        A = csr_array((A.data.astype(dtype), A.indices.copy(), A.indptr), shape=A.shape)
    return A, half_squares.astype(dtype, copy=False)


def subtract_center(X: Samples, center: Floats) -> Samples:
    """Subtract ``center`` from each row. A sparse X gains entries only where that is non-zero."""
    if not isinstance(X, csr_array):
        return X - center
    if not center.any():
        return X
    return X - csr_array(center[None])[np.zeros(X.shape[0], np.intp)]


def find_sparse_center(X: csr_array) -> Floats:
    """Return a typical value in each column that lies far from zero, such as a timestamp, else 0.

    Such a column is mostly non-zero, so centring it adds few entries.
    """
    center, subsample = np.zeros(X.shape[1]), X[:: max(1, X.shape[0] // 15)]
    columns, counts = np.unique(subsample.indices, return_counts=True)
    if len(columns := columns[4 * counts > 3 * subsample.shape[0]]):
        values = np.sort(subsample[:, columns].toarray(), axis=0)
        low, median, high = values[len(values) * np.arange(1, 4) // 4]
        center[columns] = np.where(np.abs(median) / 8 > high - low, median, 0)
    if center.any():  # the subsample may not be typical
        center[2 * np.bincount(X.indices, minlength=X.shape[1]) < X.shape[0]] = 0
    return center


def count_terms(X: Samples) -> int:
    """Return the most terms in an inner product with one row of a matrix."""
    return int(np.diff(X.indptr).max()) if isinstance(X, csr_array) else X.shape[1]


def compute_norms(diagonal: Block) -> Floats:
    """Return ``KernelMatrix.norms``, or raise a ValueError if sums of entries could overflow."""
    check_kernel_values(float(diagonal.max(initial=0)) * 1e60)
    return np.sqrt(diagonal, dtype=np.float64)
