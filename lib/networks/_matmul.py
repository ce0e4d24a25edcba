"""Register-blocked matrix multiplication of small float32 matrices, read through index tables.

Each micro-kernel keeps a block of the result in SIMD registers across the inner dimension, so one
load feeds several multiply-adds. The operands are addressed by row offsets, which lets a
convolution read its windows where they are, with no im2col copy.
"""

from typing import Any

import numpy as np

from lib._jit import jit
from lib._numerics.simd import (
    LANES,
    add_adjacent_lanes,
    broadcast_constant,
    broadcast_element,
    load_vector,
    store_vector,
)
from lib.networks._memory_layout import DESTINATION, ROW_BLOCK_SIZE, WEIGHT_ROW

_MAX_BLOCK_DEPTH = 160  # the inner dimension is cut into blocks whose operands fit the L1 cache
_MIN_ROWS_TO_BLOCK = 4


@jit(callee=True)
def accumulate_product(
    out: np.ndarray,
    scale: np.ndarray,
    out_rows: np.ndarray,
    a: np.ndarray,
    a_rows: np.ndarray,
    a_columns: np.ndarray,
    b: np.ndarray,
    b_rows: np.ndarray,
    width: int,
) -> None:
    """Compute ``OUT += SCALE * (A @ B)``, for matrices scattered through flat arrays.

    ``A[i, j]`` is ``a[a_rows[i] + a_columns[j]]``. Row j of B is the `width` values that start at
    ``b[b_rows[j]]``, and `out_rows` addresses OUT and SCALE likewise. `out_rows` is as long as
    `a_rows`, and `width` is a multiple of `LANES`.
    """
    depth = len(a_columns)
    if depth == 1:  # an outer product is memory-bound, so it is written sequentially
        for i in range(len(a_rows)):
            a_value = broadcast_element(a, a_rows[i] + a_columns[0])
            out_row = out_rows[i]
            b_row = b_rows[0]
            for lane in range(0, width, LANES):
                add_scaled(out, scale, out_row + lane, a_value * load_vector(b, b_row + lane))
    elif len(a_rows) < _MIN_ROWS_TO_BLOCK:
        _multiply_row_by_row(out, scale, out_rows, a, a_rows, a_columns, b, b_rows, width)
    else:
        paired_width = width // (2 * LANES) * 2 * LANES
        n_blocks = -(-depth // _MAX_BLOCK_DEPTH)  # rounded up
        for block in range(n_blocks):
            span = slice(block * depth // n_blocks, (block + 1) * depth // n_blocks)
            columns = a_columns[span]
            rows = b_rows[span]
            _multiply_6x2_blocks(out, scale, out_rows, a, a_rows, columns, b, rows, paired_width)
            if paired_width < width:
                _multiply_7x1_blocks(
                    out, scale, out_rows, a, a_rows, columns, b, rows, paired_width
                )


@jit(callee=True)
def _multiply_6x2_blocks(
    out: np.ndarray,
    scale: np.ndarray,
    out_rows: np.ndarray,
    a: np.ndarray,
    a_rows: np.ndarray,
    a_columns: np.ndarray,
    b: np.ndarray,
    b_rows: np.ndarray,
    width: int,
) -> None:
    """Multiply in blocks of 6 rows by 2 vectors: 12 multiply-adds for every 8 loads."""
    last_row = len(a_rows) - 1
    for lane in range(0, width, 2 * LANES):
        for i in range(0, len(a_rows), 6):
            # A block that extends past the last row repeats it, and the repeats are not stored.
            row0 = a_rows[i]
            row1 = a_rows[min(i + 1, last_row)]
            row2 = a_rows[min(i + 2, last_row)]
            row3 = a_rows[min(i + 3, last_row)]
            row4 = a_rows[min(i + 4, last_row)]
            row5 = a_rows[min(i + 5, last_row)]
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = (broadcast_constant(0), broadcast_constant(0))
            for j in range(len(a_columns)):
                column = a_columns[j]
                b_pair = _load_pair(b, b_rows[j] + lane)
                sum0 = _multiply_add_pair(sum0, broadcast_element(a, row0 + column), b_pair)
                sum1 = _multiply_add_pair(sum1, broadcast_element(a, row1 + column), b_pair)
                sum2 = _multiply_add_pair(sum2, broadcast_element(a, row2 + column), b_pair)
                sum3 = _multiply_add_pair(sum3, broadcast_element(a, row3 + column), b_pair)
                sum4 = _multiply_add_pair(sum4, broadcast_element(a, row4 + column), b_pair)
                sum5 = _multiply_add_pair(sum5, broadcast_element(a, row5 + column), b_pair)
            _store_pair(out, scale, out_rows, i, lane, sum0)
            _store_pair(out, scale, out_rows, i + 1, lane, sum1)
            _store_pair(out, scale, out_rows, i + 2, lane, sum2)
            _store_pair(out, scale, out_rows, i + 3, lane, sum3)
            _store_pair(out, scale, out_rows, i + 4, lane, sum4)
            _store_pair(out, scale, out_rows, i + 5, lane, sum5)


@jit(callee=True)
def _multiply_7x1_blocks(
    out: np.ndarray,
    scale: np.ndarray,
    out_rows: np.ndarray,
    a: np.ndarray,
    a_rows: np.ndarray,
    a_columns: np.ndarray,
    b: np.ndarray,
    b_rows: np.ndarray,
    lane: int,
) -> None:
    """Multiply the vector at `lane`, 7 rows at a time. With 8, the compiler spills registers."""
    last_row = len(a_rows) - 1
    for i in range(0, len(a_rows), 7):
        row0 = a_rows[i]
        row1 = a_rows[min(i + 1, last_row)]
        row2 = a_rows[min(i + 2, last_row)]
        row3 = a_rows[min(i + 3, last_row)]
        row4 = a_rows[min(i + 4, last_row)]
        row5 = a_rows[min(i + 5, last_row)]
        row6 = a_rows[min(i + 6, last_row)]
        sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = sum6 = broadcast_constant(0)
        for j in range(len(a_columns)):
            column = a_columns[j]
            b_vector = load_vector(b, b_rows[j] + lane)
            sum0 = sum0 + broadcast_element(a, row0 + column) * b_vector
            sum1 = sum1 + broadcast_element(a, row1 + column) * b_vector
            sum2 = sum2 + broadcast_element(a, row2 + column) * b_vector
            sum3 = sum3 + broadcast_element(a, row3 + column) * b_vector
            sum4 = sum4 + broadcast_element(a, row4 + column) * b_vector
            sum5 = sum5 + broadcast_element(a, row5 + column) * b_vector
            sum6 = sum6 + broadcast_element(a, row6 + column) * b_vector
        _store_single(out, scale, out_rows, i, lane, sum0)
        _store_single(out, scale, out_rows, i + 1, lane, sum1)
        _store_single(out, scale, out_rows, i + 2, lane, sum2)
        _store_single(out, scale, out_rows, i + 3, lane, sum3)
        _store_single(out, scale, out_rows, i + 4, lane, sum4)
        _store_single(out, scale, out_rows, i + 5, lane, sum5)
        _store_single(out, scale, out_rows, i + 6, lane, sum6)


@jit(callee=True)
def _multiply_row_by_row(
    out: np.ndarray,
    scale: np.ndarray,
    out_rows: np.ndarray,
    a: np.ndarray,
    a_rows: np.ndarray,
    a_columns: np.ndarray,
    b: np.ndarray,
    b_rows: np.ndarray,
    width: int,
) -> None:
    """Multiply one row of A at a time: in blocks of 4 vectors, then the remaining vectors."""
    blocked_width = width // (4 * LANES) * 4 * LANES
    for i in range(len(a_rows)):
        for lane in range(0, blocked_width, 4 * LANES):
            left_sums = right_sums = (broadcast_constant(0), broadcast_constant(0))
            for j in range(len(a_columns)):
                a_value = broadcast_element(a, a_rows[i] + a_columns[j])
                offset = b_rows[j] + lane
                left_sums = _multiply_add_pair(left_sums, a_value, _load_pair(b, offset))
                right_sums = _multiply_add_pair(
                    right_sums, a_value, _load_pair(b, offset + 2 * LANES)
                )
            _store_pair(out, scale, out_rows, i, lane, left_sums)
            _store_pair(out, scale, out_rows, i, lane + 2 * LANES, right_sums)
        for lane in range(blocked_width, width, LANES):
            # Rotating through four accumulators hides the latency of each addition.
            sum0 = sum1 = sum2 = sum3 = broadcast_constant(0)
            for j in range(len(a_columns)):
                a_value = broadcast_element(a, a_rows[i] + a_columns[j])
                product = a_value * load_vector(b, b_rows[j] + lane)
                sum0, sum1, sum2, sum3 = sum1, sum2, sum3, sum0 + product
            add_scaled(out, scale, out_rows[i] + lane, (sum0 + sum1) + (sum2 + sum3))


@jit(inline=True)
def _load_pair(array: np.ndarray, offset: int) -> Any:
    return load_vector(array, offset), load_vector(array, offset + LANES)


@jit(inline=True)
def _multiply_add_pair(sums: Any, factor: Any, pair: Any) -> Any:
    return sums[0] + factor * pair[0], sums[1] + factor * pair[1]


@jit(inline=True)
def _store_pair(
    out: np.ndarray, scale: np.ndarray, out_rows: np.ndarray, i: int, lane: int, sums: Any
) -> None:
    """Add two scaled vectors to row `i` of the result, if that row exists."""
    if i < len(out_rows):
        offset = out_rows[np.uint64(i)] + lane
        add_scaled(out, scale, offset, sums[0])
        add_scaled(out, scale, offset + LANES, sums[1])


@jit(inline=True)
def _store_single(
    out: np.ndarray, scale: np.ndarray, out_rows: np.ndarray, i: int, lane: int, vector: Any
) -> None:
    """Add one scaled vector to row `i` of the result, if that row exists."""
    if i < len(out_rows):
        add_scaled(out, scale, out_rows[np.uint64(i)] + lane, vector)


@jit(inline=True)
def add_scaled(out: np.ndarray, scale: np.ndarray, offset: int, vector: Any) -> None:
    """Compute ``out += scale * vector`` on the `LANES` entries that start at `offset`."""
    store_vector(out, offset, load_vector(out, offset) + load_vector(scale, offset) * vector)


@jit(inline=True)
def sum_weighted_deltas(
    deltas: np.ndarray,
    weights: np.ndarray,
    connections: np.ndarray,
    width: int,
    first_map: int,
    n_maps: int,
) -> Any:
    """Return the sum of weight times delta over `connections`, for one vector of input maps.

    Lane k of the result belongs to input map ``first_map + k``. The weights are read without
    being transposed: eight rows' dot products accumulate at once, and are then reduced together.
    """
    previous_block = current_block = broadcast_constant(0)
    for block_start in range(first_map, first_map + LANES, ROW_BLOCK_SIZE):
        sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = sum6 = sum7 = broadcast_constant(0)
        block_width = width if block_start < n_maps else 0  # a block of padding sums to zero
        for lane in range(0, block_width, LANES):
            for i in range(len(connections)):
                delta = load_vector(deltas, connections[i, DESTINATION] + lane)
                row = connections[i, WEIGHT_ROW] + block_start * width + lane
                sum0 = sum0 + delta * load_vector(weights, row)
                sum1 = sum1 + delta * load_vector(weights, row + width)
                sum2 = sum2 + delta * load_vector(weights, row + 2 * width)
                sum3 = sum3 + delta * load_vector(weights, row + 3 * width)
                sum4 = sum4 + delta * load_vector(weights, row + 4 * width)
                sum5 = sum5 + delta * load_vector(weights, row + 5 * width)
                if block_start + 6 < n_maps:
                    sum6 = sum6 + delta * load_vector(weights, row + 6 * width)
                    sum7 = sum7 + delta * load_vector(weights, row + 7 * width)
        previous_block = current_block
        current_block = add_adjacent_lanes(
            add_adjacent_lanes(add_adjacent_lanes(sum0, sum1), add_adjacent_lanes(sum2, sum3)),
            add_adjacent_lanes(add_adjacent_lanes(sum4, sum5), add_adjacent_lanes(sum6, sum7)),
        )
    # Three rounds of pairwise sums reduce 8 lanes; 16 lanes hold two blocks and need a fourth.
    return add_adjacent_lanes(previous_block, current_block) if LANES == 16 else current_block
