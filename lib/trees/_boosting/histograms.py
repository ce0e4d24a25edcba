"""Histograms of gradient pairs.

A pair is two 64-bit integers, which one vector instruction adds. The first is the gradient in
fixed point. The second, the *mass*, packs a sample count above the Hessian in fixed point. Integer
sums are exact, so a sibling's histogram is found by subtraction without error, and no result
depends on the order of the rows or on the number of threads.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from lib._jit import jit
from lib._numerics.float_bits import MAX_INTEGER_BITS
from lib.trees._boosting.table import BLOCK_WIDTH, BinnedTable, SparseEntries

PAIR = np.dtype([("gradient", np.int64), ("mass", np.int64)], align=True)
_IR_INDEX = ir.IntType(64)
_IR_PAIR = ir.VectorType(ir.IntType(64), 2)
_ROWS_PER_BATCH = 8


def count_hessian_bits(n_samples: int) -> int:
    """Return how many bits of a mass are left for the Hessian, beside the count of `n_samples`."""
    return min(MAX_INTEGER_BITS, 63 - (n_samples + 1).bit_length())


def _define_row_adder(row_count: int) -> Any:
    """Return an intrinsic that adds `row_count` rows' pairs to the histograms of one block.

    The `pairs` are in the order of the `rows`, and both are read from `start` on.
    It loads every code before it stores anything. The compiler may not reorder them so, since it
    cannot tell that the arrays are distinct.
    """

    @intrinsic
    def add_rows(
        _: Any, histogram: Any, offsets: Any, codes: Any, pairs: Any, rows: Any, start: Any
    ) -> Any:
        def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            def get_pointer(argument: int, offset: Any, index: Any) -> Any:
                array_type = signature.args[argument]
                array = context.make_array(array_type)(context, builder, arguments[argument])
                if context.enable_boundscheck:
                    position = builder.add(offset, index)
                    cgutils.do_boundscheck(context, builder, position, array.nitems)
                return builder.gep(builder.gep(array.data, [offset]), [index])

            def get_pair_pointer(*location: Any) -> Any:
                return builder.bitcast(get_pointer(*location), _IR_PAIR.as_pointer())

            first_slots = cgutils.unpack_tuple(builder, arguments[1])
            code_bits = codes.dtype.bitwidth
            word_type = ir.IntType(BLOCK_WIDTH * code_bits)  # holds one row's codes
            start = arguments[5]
            updates = []
            for i in range(row_count):
                row = builder.zext(builder.load(get_pointer(4, start, _IR_INDEX(i))), _IR_INDEX)
                pair = builder.load(get_pair_pointer(3, start, _IR_INDEX(i)), align=8)
                pointer = get_pointer(2, _IR_INDEX(0), builder.mul(row, _IR_INDEX(BLOCK_WIDTH)))
                word = builder.load(builder.bitcast(pointer, word_type.as_pointer()), align=1)
                for lane, first_slot in enumerate(first_slots):
                    shifted = builder.lshr(word, word_type(lane * code_bits))
                    code = builder.zext(builder.trunc(shifted, ir.IntType(code_bits)), _IR_INDEX)
                    updates.append((get_pair_pointer(0, first_slot, code), pair))
            for pointer, pair in updates:
                builder.store(builder.add(builder.load(pointer, align=8), pair), pointer, align=8)
            return context.get_dummy_value()

        return types.none(histogram, offsets, codes, pairs, rows, types.int64), emit_code

    return add_rows


_add_row = _define_row_adder(1)
_add_row_batch = _define_row_adder(_ROWS_PER_BATCH)


@jit(inline=True)
def build_block_histogram(
    table: BinnedTable, block: int, rows: np.ndarray, pairs: np.ndarray, histogram: np.ndarray
) -> None:
    """Fill the slots of one block of features, given the `pairs` in the order of `rows`."""
    codes = table.block_codes[block]
    starts = table.slot_offsets[block * BLOCK_WIDTH :]
    offsets = (starts[0], starts[1], starts[2], starts[3])
    _clear_pairs(histogram[starts[0] : starts[BLOCK_WIDTH]])
    n_batched = len(rows) - len(rows) % _ROWS_PER_BATCH
    for i in range(0, n_batched, _ROWS_PER_BATCH):
        _add_row_batch(histogram, offsets, codes, pairs, rows, i)
    for i in range(n_batched, len(rows)):
        _add_row(histogram, offsets, codes, pairs, rows, i)


@jit(callee=True)
def build_sparse_histogram(
    table: BinnedTable,
    entries: SparseEntries,
    rows: np.ndarray,
    pairs: np.ndarray,
    histogram: np.ndarray,
) -> None:
    """Fill the slots of the features whose rows `entries` lists, given `pairs` in the same order.

    Each feature's bin of zero gets what the stored entries leave of the total.
    """
    offsets = table.slot_offsets
    _clear_pairs(histogram[offsets[entries.feature_start] : offsets[entries.feature_stop]])
    total_gradient = 0
    total_mass = 0
    for i in range(len(rows)):
        total_gradient += pairs[i].gradient
        total_mass += pairs[i].mass
        for j in range(entries.row_offsets[rows[i]], entries.row_offsets[rows[i] + 1]):
            histogram[entries.row_slots[j]].gradient += pairs[i].gradient
            histogram[entries.row_slots[j]].mass += pairs[i].mass
    for feature in range(entries.feature_start, entries.feature_stop):
        gradient = total_gradient
        mass = total_mass
        for slot in range(offsets[feature], offsets[feature + 1]):
            gradient -= histogram[slot].gradient
            mass -= histogram[slot].mass
        histogram[entries.zero_slots[feature]].gradient += gradient
        histogram[entries.zero_slots[feature]].mass += mass


@jit(inline=True)
def _clear_pairs(pairs: np.ndarray) -> None:
    for i in range(len(pairs)):
        pairs[i].gradient = 0
        pairs[i].mass = 0


@intrinsic
def accumulate_pairs(_: Any, pairs: Any) -> Any:
    """Replace contiguous `pairs` by their cumulative sums, with one vector addition for each."""

    def emit_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array = context.make_array(pairs)(context, builder, arguments[0])
        first = builder.bitcast(array.data, _IR_PAIR.as_pointer())
        total = cgutils.alloca_once_value(builder, _IR_PAIR(None))
        with cgutils.for_range(builder, array.nitems) as loop:
            pointer = builder.gep(first, [loop.index])
            builder.store(builder.add(builder.load(total), builder.load(pointer, align=8)), total)
            builder.store(builder.load(total), pointer, align=8)
        return context.get_dummy_value()

    return types.none(pairs), emit_code


@jit(inline=True)
def subtract_pairs(totals: np.ndarray, pairs: np.ndarray) -> None:
    """Subtract `pairs` from `totals`."""
    for i in range(len(totals)):
        totals[i].gradient -= pairs[i].gradient
        totals[i].mass -= pairs[i].mass
