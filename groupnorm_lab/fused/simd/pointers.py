"""Hands an array to a kernel as the address of its first value, and nothing else.

Numba's own arrays bring their shapes and strides along. On a small input, unpacking those takes
longer than the arithmetic. Nothing checks an index here, so `layout` answers for every size.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # Numba supplies `typing`, so a kernel leaves it out.


class Pointer(types.CPointer):
    """A contiguous array inside a kernel, where p[i] is its value number i."""


extending.register_model(Pointer)(extending.models.PointerModel)


@extending.unbox(Pointer)
def _unbox(kind: Pointer, array: Any, c: Any) -> Any:
    """This is NumPy's PyArray_DATA: the address comes straight after the object's header."""
    field = cgutils.pointer_add(
        c.builder, array, object.__basicsize__, c.context.get_value_type(kind).as_pointer()
    )
    return extending.NativeValue(c.builder.load(field))


@intrinsic
def skip(typing: Any, p: Any, count: Any) -> Any:
    """The array without its first `count` values, as p[count:] would be."""
    return p(p, types.int64), lambda context, builder, _, args: builder.gep(args[0], [args[1]])


@intrinsic
def holds_float64(typing: Any, p: Any) -> Any:
    """Whether an array is float64. The compiler knows, and drops the branch that is not taken."""
    return types.boolean(p), lambda *_: ir.IntType(1)(int(p.dtype == types.float64))


@intrinsic
def is_aligned(typing: Any, p: Any) -> Any:
    """Whether the address is a multiple of 16 bytes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.is_null(builder, builder.ptrtoint(args[0], ir.IntType(4)))

    return types.boolean(p), emit
