"""SIMD and bit-manipulation intrinsics that Numba lacks, chiefly a vector of float32 lanes.

The compiler vectorizes simple loops by itself, but it will not keep a block of accumulators in
registers across a loop, and that is what makes a small matrix product fast. Vectors support
``+ - * /``. LLVM maps them onto whatever the processor has, so the code is portable.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_features = numba.config.CPU_FEATURES
LANES = (
    16 if "+avx512f" in (codegen.get_host_cpu_features() if _features is None else _features) else 8
)
_IR_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def allocate_aligned(size: int) -> np.ndarray:
    """Return float32 zeros that start on a cache line, so that no vector load straddles two."""
    buffer = np.zeros(size + 16, np.float32)
    offset = -buffer.ctypes.data % 64 // 4
    return buffer[offset : offset + size]


class _VectorType(types.Type):
    pass


_vector = _VectorType("float32_vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _IR_VECTOR)


def _emit_pointer(context: Any, builder: Any, signature: Any, arguments: Any, length: int) -> Any:
    """Return the address of `length` items, where `arguments` start with an array and an index."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = arguments[1]
    if context.enable_boundscheck:  # NUMBA_BOUNDSCHECK=1 alone covers only subscripts
        for end in (index, builder.add(index, index.type(length - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.gep(array.data, [index], inbounds=True)


def _emit_float32_pointer(
    context: Any, builder: Any, signature: Any, arguments: Any, length: int = LANES
) -> Any:
    if signature.args[0].dtype != types.float32:
        raise TypeError(f"a vector needs a float32 array, not {signature.args[0]}")
    return _emit_pointer(context, builder, signature, arguments, length)


def _emit_splat(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_IR_VECTOR(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def load_vector(_: Any, array: Any, index: Any) -> Any:
    """Return the vector ``array[index : index + LANES]``."""

    def emit_code(context: Any, builder: Any, *call: Any) -> Any:
        pointer = builder.bitcast(
            _emit_float32_pointer(context, builder, *call), _IR_VECTOR.as_pointer()
        )
        return builder.load(pointer, align=4)

    return _vector(array, types.intp), emit_code


@intrinsic
def store_vector(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector to ``array[index : index + LANES]``."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _emit_float32_pointer(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, _IR_VECTOR.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, _vector), emit_code


@intrinsic
def broadcast_element(_: Any, array: Any, index: Any) -> Any:
    """Return ``array[index]`` in every lane."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _emit_float32_pointer(context, builder, signature, arguments, length=1)
        return _emit_splat(builder, builder.load(address))

    return _vector(array, types.intp), emit_code


@intrinsic
def broadcast_constant(_: Any, value: Any) -> Any:
    """Return `value` in every lane."""
    return _vector(types.float32), lambda _, builder, __, arguments: _emit_splat(
        builder, arguments[0]
    )


@intrinsic
def make_constant_like(_: Any, template: Any, value: Any) -> Any:
    """Return `value` rounded to float32, in the type of `template`: a vector or a float."""

    def emit_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        if template == _vector:
            return _emit_splat(builder, arguments[1])
        return context.cast(builder, arguments[1], types.float32, template)

    return template(template, types.float32), emit_code


@intrinsic
def select_if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return ``np.where(a < b, then, otherwise)`` for four vectors or four floats."""

    def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return a(a, a, a, a), emit_code


@intrinsic
def add_adjacent_lanes(_: Any, a: Any, b: Any) -> Any:
    """Return the sums of adjacent lanes of `a`, followed by those of `b`."""

    def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        lanes = ir.VectorType(ir.IntType(32), LANES)
        masks = (lanes(list(range(first, 2 * LANES, 2))) for first in (0, 1))
        return builder.fadd(*(builder.shuffle_vector(*arguments, mask) for mask in masks))

    return _vector(_vector, _vector), emit_code


@intrinsic
def count_trailing_zeros(_: Any, word: Any) -> Any:
    """Return the index of the lowest set bit of a non-zero 64-bit word."""
    return types.int64(types.uint64), lambda _, b, __, words: b.cttz(*words, ir.IntType(1)(1))


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """Return the number of set bits in a 64-bit word, signed or not."""
    word_type = types.uint64 if word == types.uint64 else types.int64
    return types.int64(word_type), lambda _, builder, __, words: builder.ctpop(*words)


@intrinsic
def extract_flags(_: Any, flags: Any, start: Any) -> Any:
    """Return the 64 bytes from ``flags[start]`` as the bits of one word, and clear them."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = ir.VectorType(ir.IntType(8), 64)
        address = _emit_pointer(context, builder, signature, arguments, block.count)
        pointer = builder.bitcast(address, block.as_pointer())
        is_set = builder.icmp_unsigned("!=", builder.load(pointer, align=1), block(None))
        builder.store(block(None), pointer, align=1)
        return builder.bitcast(is_set, ir.IntType(64))

    return types.uint64(flags, types.intp), emit_code


@intrinsic
def mask_integer(_: Any, condition: Any, value: Any) -> Any:
    """Return ``value if condition else 0`` for an integer, with no branch to mispredict."""

    def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        # An empty instruction hides the mask's origin, or LLVM would turn it back into a branch.
        mask = builder.sext(arguments[0], word)
        opaque_mask = builder.asm(ir.FunctionType(word, [word]), "", "=r,0", [mask], False)
        return builder.and_(opaque_mask, arguments[1])

    return types.int64(types.boolean, types.int64), emit_code


def _define_operator(python_operator: Callable[..., Any], instruction: str) -> None:
    # An inlined `overload` would run half of the compiler again at each use of the operator.
    @type_callable(python_operator)
    def make_typer(_: Any) -> Callable[[Any, Any], Any]:
        return lambda a, b: _vector if a == b == _vector else None

    @lower_builtin(python_operator, _VectorType, _VectorType)
    def emit_code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=("contract",))


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
