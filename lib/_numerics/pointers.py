"""Arrays passed to a kernel by address, so that thousands of them cost one argument."""

from typing import Any

from numba.core import types
from numba.extending import intrinsic


@intrinsic
def view_address(_: Any, address: Any, length: Any, dtype: Any) -> Any:
    """Return a read-only vector of the `length` items at `address`, which must outlive it."""
    array_type = types.Array(dtype.dtype, 1, "C", readonly=True)

    def emit_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        item_type = context.get_data_type(array_type.dtype)
        item_size = context.get_constant(types.intp, context.get_abi_sizeof(item_type))
        array = context.make_array(array_type)(context, builder)
        data = builder.inttoptr(arguments[0], item_type.as_pointer())
        context.populate_array(
            array,
            data=data,
            shape=[arguments[1]],
            strides=[item_size],
            itemsize=item_size,
            meminfo=None,
        )
        return array._getvalue()

    return array_type(types.intp, types.intp, dtype), emit_code
