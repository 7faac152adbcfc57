"""Kernel values whose inner products are accumulated in vector registers.

BLAS is fastest on long, dense inner products, and these loops on short or sparse ones. A *panel*
holds one sample in each lane of four vectors. Each sample of the other operand is multiplied by
the panel, which gives one row of a *tile* of kernel values. The tile is used while it is in L1.

A panel has a *slot* for each feature. For CSR samples, only the features that are non-zero in one
of its samples get a slot, and all others share a slot of zeros.

Indices are unsigned where it matters, so that numba omits its test for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ldfcourse._core.jit import jit_fma, jit_inline
from ldfcourse._core.prefetch import prefetch
from ldfcourse._core.simd.exponential import exp_nonpositive
from ldfcourse._core.simd.vector_type import (
    VECTOR_BYTES,
    Block,
    Vector,
    create_zero_vector,
    get_lane_count,
    load_vector,
    select_less,
    store_vector,
)
from ldfcourse._core.typing import Floats

CACHE_LINE_BYTES = 64
PANEL_VECTORS = 4
#: The samples in a panel of float32, which is a multiple of those in one of float64.
PANEL_SIZE = PANEL_VECTORS * VECTOR_BYTES // 4
#: The rows of a tile (a multiple of six), and how many of them are summed in registers.
TILE_HEIGHT, SUMMATION_GROUP_SIZE = 72, 8
#: The most roundings that a term undergoes before its sum continues in float64.
SUMMATION_ROUNDINGS = SUMMATION_GROUP_SIZE + TILE_HEIGHT // SUMMATION_GROUP_SIZE
#: The features of a panel that fit in the L1 cache.
FEATURE_BLOCK_SIZE = 2**15 // (PANEL_VECTORS * VECTOR_BYTES)
#: In place of a degree: exp(a·b − ‖a‖²/2 − ‖b‖²/2), and exp(scale · ‖a − b‖²).
GAUSSIAN_FROM_PRODUCTS, GAUSSIAN_FROM_DIFFERENCES = 0, -1

#: Each feature's slot in a panel.
Slots = NDArray[np.uint32]


class PackedOperand(NamedTuple):
    """Samples as these loops take them, and the kernel to apply to their products."""

    #: The dense samples. For CSR samples it has no columns.
    data: Block
    half_squares: Block
    #: The non-zero entries, as a CSR matrix for each block of features in turn. CSR samples are a
    #: single block. These three are empty for dense samples whose zeros are not skipped.
    starts: NDArray[np.uintp]
    columns: NDArray[np.uint32]
    values: Block
    #: The number of columns of CSR samples, and 0 for dense ones.
    csr_width: int
    #: The kernel is (scale · a·b + offset) ** degree, unless the degree is one of the two above.
    degree: int
    offset: float
    scale: float


def pack_operand(
    B: Any, half_squares: Block, skips_zeros: bool = False,
    degree: int = GAUSSIAN_FROM_PRODUCTS, offset: float = 0.0, scale: float = 1.0,
) -> PackedOperand:  # fmt: skip
    """Return dense or CSR samples B as an operand, compressing dense ones if ``skips_zeros``."""
    if not isinstance(B, np.ndarray):
        if B.shape[1] > 2**32:
            raise ValueError(f"A sparse X may have at most 2**32 columns; got {B.shape[1]:,}.")
        columns = B.indices.view(np.uint32) if B.indices.itemsize == 4 else B.indices.astype("u4")
        entries = (B.indptr.astype(np.uintp), columns, B.data, int(B.shape[1]))
        data = np.empty((B.shape[0], 0), B.dtype)
        return PackedOperand(data, half_squares, *entries, degree, offset, scale)
    n, d = B.shape if skips_zeros else (0, 0)
    starts = np.zeros(n * -(-d // FEATURE_BLOCK_SIZE) + 1, np.uintp)
    columns, values = np.empty(n * d, np.uint32), np.empty(n * d, B.dtype)
    count = _compress_rows(B, starts, columns, values) if skips_zeros else 0
    entries = (starts, columns[:count], values[:count], 0)
    return PackedOperand(B, half_squares, *entries, degree, offset, scale)


@jit_fma
def _compress_rows(
    B: Block, starts: NDArray[np.uintp], columns: NDArray[Any], values: Block
) -> int:
    count = np.uintp(0)
    for block, start in enumerate(range(0, B.shape[1], FEATURE_BLOCK_SIZE)):
        for j in range(len(B)):
            for k in range(np.uintp(start), np.uintp(min(start + FEATURE_BLOCK_SIZE, B.shape[1]))):
                columns[count], values[count] = k, B[j, k]
                count += np.uintp(B[j, k] != 0)
            starts[block * len(B) + j + 1] = count
    return int(count)


@jit_fma
def fill_gram(K: Block, begin: int, end: int, operand: PackedOperand) -> None:
    """Fill ``K[begin:, begin:end]`` and its transpose, in whole panels. K may round the values."""
    A, lanes = operand.data, get_lane_count(operand.data)
    panel, tile, slots = _allocate_buffers(operand, begin, end, operand.csr_width)
    for left in range(begin, end, PANEL_VECTORS * lanes):
        column_count = _fill_panel(panel, slots, operand, left, end)
        for top in range(left, len(A), TILE_HEIGHT):
            row_count = _fill_tile(tile, panel, slots, operand, top)
            # A last, narrow panel has only its diagonal tile, which is symmetric.
            for j in range(row_count if column_count == PANEL_VECTORS * lanes else 0):
                for vector in range(PANEL_VECTORS):
                    offset = (top + j) * len(K) + left + vector * lanes
                    store_vector(K, offset, load_vector(tile, (PANEL_VECTORS * j + vector) * lanes))
            for i in range(column_count):
                # The processor cannot predict where the next tile goes, in so many rows of K.
                _prefetch_range(K, (left + i) * len(K) + top + TILE_HEIGHT, TILE_HEIGHT)
                _prefetch_range(K, (top + TILE_HEIGHT + i) * len(K) + left, column_count)
                for j in range(row_count):
                    K[np.uintp(left + i), np.uintp(top + j)] = tile[j, i]


@jit_fma
def fill_block(K: Block, operand: PackedOperand, samples: PackedOperand) -> None:
    """Fill K with a row for each sample of ``operand``, and a column for each of ``samples``."""
    end, csr_width = K.shape[1], max(samples.csr_width, operand.csr_width)
    panel, tile, slots = _allocate_buffers(samples, 0, end, csr_width)
    for left in range(0, end, tile.shape[1]):
        column_count = _fill_panel(panel, slots, samples, left, end)
        for top in range(0, len(K), TILE_HEIGHT):
            for j in range(_fill_tile(tile, panel, slots, operand, top)):
                for i in range(column_count):
                    K[np.uintp(top + j), np.uintp(left + i)] = tile[j, i]


@jit_fma
def compute_weighted_sums(
    samples: PackedOperand, begin: int, end: int, operand: PackedOperand, weights: Block
) -> Floats:
    """Return K @ weights and K @ |weights|, where K's rows belong to ``samples[begin:end]``."""
    assert (len(weights), samples.data.shape[1]) == operand.data.shape  # loads are unchecked
    csr_width = max(samples.csr_width, operand.csr_width)
    panel, tile, slots = _allocate_buffers(samples, begin, end, csr_width)
    size, output_count = tile.shape[1], weights.shape[1]
    totals = np.empty((2, end - begin, output_count))
    partial_sums = np.zeros(2 * output_count * size, tile.dtype)
    float64_sums = np.empty(len(partial_sums))
    for left in range(0, end - begin, size):
        count = _fill_panel(panel, slots, samples, begin + left, end)
        float64_sums[:] = 0
        for top in range(0, len(weights), TILE_HEIGHT):
            _fill_tile(tile, panel, slots, operand, top)
            _accumulate_rows(tile, weights[top : top + TILE_HEIGHT], partial_sums)
            for i in range(len(float64_sums)):
                float64_sums[i], partial_sums[i] = float64_sums[i] + partial_sums[i], 0
        for c in range(output_count):
            for i in range(count):
                totals[0, left + i, c] = float64_sums[2 * c * size + i]
                totals[1, left + i, c] = float64_sums[(2 * c + 1) * size + i]
    return totals


@jit_fma
def _accumulate_rows(tile: Block, weights: Block, totals: Block) -> None:
    """Add wᵀ·tile and |w|ᵀ·tile to ``totals``, for each column w of ``weights``."""
    lanes = get_lane_count(tile)
    for c in range(weights.shape[1]):
        for vector in range(0, PANEL_VECTORS, 2):
            for first in range(0, len(weights), SUMMATION_GROUP_SIZE):
                sums0 = sums1 = absolute0 = absolute1 = create_zero_vector(tile)
                for j in range(first, min(first + SUMMATION_GROUP_SIZE, len(weights))):
                    weight, offset = weights[np.uintp(j), c], (PANEL_VECTORS * j + vector) * lanes
                    k0, k1 = load_vector(tile, offset), load_vector(tile, offset + lanes)
                    sums0, absolute0 = sums0 + weight * k0, absolute0 + abs(weight) * k0
                    sums1, absolute1 = sums1 + weight * k1, absolute1 + abs(weight) * k1
                offset = (2 * c * PANEL_VECTORS + vector) * lanes
                _accumulate_two_vectors(totals, offset, sums0, sums1)
                offset += PANEL_VECTORS * lanes
                _accumulate_two_vectors(totals, offset, absolute0, absolute1)


@jit_fma
def _allocate_buffers(
    samples: PackedOperand, begin: int, end: int, csr_width: int
) -> tuple[Block, Block, Slots]:
    """Return a panel for ``samples[begin:end]``, a tile and the slots. Vectors are aligned."""
    lanes, slot_count = get_lane_count(samples.data), samples.data.shape[1]
    width, slots = PANEL_VECTORS * lanes, np.zeros(csr_width + slot_count, np.uint32)
    for k in range(slot_count):
        slots[k] = k
    for first in range(begin, end if csr_width else 0, width):
        entry_count: Any = np.intp(samples.starts[min(first + width, end)] - samples.starts[first])
        slot_count = max(slot_count, 1 + min(entry_count, csr_width))
    buffer = np.zeros((TILE_HEIGHT + slot_count + 2) * width, samples.data.dtype)
    buffer = buffer[-np.intp(buffer.ctypes.data) % VECTOR_BYTES // buffer.itemsize :]
    panel = buffer[: (slot_count + 1) * width]
    tile = buffer[len(panel) : len(panel) + TILE_HEIGHT * width]
    panel_shape = (PANEL_VECTORS, slot_count + 1, lanes)
    return panel.reshape(panel_shape), tile.reshape(TILE_HEIGHT, width), slots


@jit_fma
def _fill_panel(panel: Block, slots: Slots, samples: PackedOperand, first: int, end: int) -> int:
    """Write a sample and its ‖a‖²/2 to each lane, and return the number of samples."""
    A, lanes = samples.data, get_lane_count(panel)
    count, d = min(PANEL_VECTORS * lanes, end - first), A.shape[1]
    for block in range(0, d, FEATURE_BLOCK_SIZE):
        for i in range(count):
            for k in range(np.uintp(block), np.uintp(min(block + FEATURE_BLOCK_SIZE, d))):
                panel[i // lanes, k, i % lanes] = A[np.uintp(first + i), k]
    if samples.csr_width:
        starts, columns, values, slot_count = samples.starts, samples.columns, samples.values, 1
        for entry in range(starts[max(0, first - PANEL_VECTORS * lanes)], starts[first]):
            slots[columns[entry]] = 0  # release the slots of the previous panel
        for i in range(count):
            for entry in range(starts[first + i], starts[first + i + 1]):
                if not slots[columns[entry]]:
                    zero = create_zero_vector(panel)
                    step = panel.shape[1] * lanes
                    _store_vectors(panel, slot_count * lanes, step, (zero, zero, zero, zero))
                    slots[columns[entry]], slot_count = slot_count, slot_count + 1
                panel[i // lanes, slots[columns[entry]], i % lanes] = values[entry]
    for i in range(count):
        panel[i // lanes, -1, i % lanes] = samples.half_squares[first + i]
    return count


@jit_fma
def _fill_tile(tile: Block, panel: Block, slots: Slots, operand: PackedOperand, first: int) -> int:
    """Write the panel's kernel values with one sample to each row, and return the row count."""
    count, lanes = min(TILE_HEIGHT, len(operand.data) - first), get_lane_count(tile)
    if operand.degree == GAUSSIAN_FROM_DIFFERENCES:
        _sum_squared_differences(tile, panel, operand.data[first : first + count], operand.scale)
    elif len(operand.starts) > 1:
        _compute_sparse_products(tile, panel, slots, operand, first, count)
    else:
        _compute_dense_products(tile, panel, operand.data, first, count)
    if operand.degree > 0:
        for offset in range(0, PANEL_VECTORS * count * lanes, lanes):
            k = base = operand.scale * load_vector(tile, offset) + operand.offset
            for _ in range(1, operand.degree):
                k = k * base
            store_vector(tile, offset, k)
        return count
    half_squares = operand.half_squares
    for vector in range(PANEL_VECTORS if operand.degree == GAUSSIAN_FROM_PRODUCTS else 0):
        panel_half_squares = load_vector(panel, ((vector + 1) * panel.shape[1] - 1) * lanes)
        for j in range(count):
            offset = (PANEL_VECTORS * j + vector) * lanes
            t = load_vector(tile, offset) - (panel_half_squares + half_squares[np.uintp(first + j)])
            store_vector(tile, offset, select_less(t, 0, t, 0))
    for offset in range(0, PANEL_VECTORS * count * lanes, lanes):
        store_vector(tile, offset, exp_nonpositive(load_vector(tile, offset)))
    return count


@jit_inline
def _sum_squared_differences(tile: Block, panel: Block, B: Block, scale: float) -> None:
    lanes, d = get_lane_count(tile), B.shape[1]
    for j in range(len(B)):
        for vector in range(PANEL_VECTORS):
            total = create_zero_vector(tile)
            for k in range(d):
                difference = load_vector(panel, (vector * (d + 1) + k) * lanes) - B[j, k]
                total = total + scale * difference * difference
            store_vector(tile, (PANEL_VECTORS * j + vector) * lanes, total)


@jit_fma
def _compute_dense_products(tile: Block, panel: Block, B: Block, first: int, count: int) -> None:
    """Process six rows and one vector at a time, which fills the registers and minimises loads."""
    lanes, d, last = get_lane_count(tile), B.shape[1], first + count - 1
    for vector in range(PANEL_VECTORS):
        for j in range(first, first + count, 6):
            b0, b1, b2 = B[j], B[min(j + 1, last)], B[min(j + 2, last)]
            b3, b4, b5 = B[min(j + 3, last)], B[min(j + 4, last)], B[min(j + 5, last)]
            p0 = p1 = p2 = p3 = p4 = p5 = create_zero_vector(tile)
            for k in range(d):
                a = load_vector(panel, (vector * (d + 1) + k) * lanes)
                p0, p1, p2 = p0 + b0[k] * a, p1 + b1[k] * a, p2 + b2[k] * a
                p3, p4, p5 = p3 + b3[k] * a, p4 + b4[k] * a, p5 + b5[k] * a
            _store_vectors(
                tile,
                (PANEL_VECTORS * (j - first) + vector) * lanes,
                PANEL_VECTORS * lanes,
                (p0, p1, p2, p3, p4, p5),
            )


@jit_fma
def _compute_sparse_products(
    tile: Block, panel: Block, slots: Slots, operand: PackedOperand, first: int, count: int
) -> None:
    """Process one row and the whole panel at a time, since rows differ in their zeros."""
    lanes, starts, columns, values = (
        get_lane_count(tile),
        operand.starts,
        operand.columns,
        operand.values,
    )
    for block in range(0, len(starts) - 1, len(operand.data)):
        for j in range(count):
            p0 = p1 = p2 = p3 = create_zero_vector(tile)
            if block:
                p0, p1, p2, p3 = _load_four_vectors(tile, PANEL_VECTORS * j * lanes, lanes)
            row = block + first + j
            for entry in range(starts[np.uintp(row)], starts[np.uintp(row + 1)]):
                b, k = values[entry], int(slots[columns[entry]])
                a0, a1, a2, a3 = _load_four_vectors(panel, k * lanes, panel.shape[1] * lanes)
                p0, p1, p2, p3 = p0 + b * a0, p1 + b * a1, p2 + b * a2, p3 + b * a3
            _store_vectors(tile, PANEL_VECTORS * j * lanes, lanes, (p0, p1, p2, p3))


@jit_inline
def _prefetch_range(values: Block, start: int, count: int) -> None:
    step = CACHE_LINE_BYTES * get_lane_count(values) // VECTOR_BYTES
    for index in range(start, start + count + step, step):
        prefetch(values, index)


@jit_inline
def _load_four_vectors(values: Block, start: int, step: int) -> tuple[Vector, ...]:
    first, second = load_vector(values, start), load_vector(values, start + step)
    return (
        first,
        second,
        load_vector(values, start + 2 * step),
        load_vector(values, start + 3 * step),
    )


@jit_inline
def _store_vectors(values: Block, start: int, step: int, vectors: tuple[Vector, ...]) -> None:
    for i in range(len(vectors)):
        store_vector(values, start + i * step, vectors[i])


@jit_inline
def _accumulate_two_vectors(values: Block, start: int, first: Vector, second: Vector) -> None:
    second_start = start + get_lane_count(values)
    store_vector(values, start, load_vector(values, start) + first)
    store_vector(values, second_start, load_vector(values, second_start) + second)
