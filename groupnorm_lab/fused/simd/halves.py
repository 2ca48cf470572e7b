"""Converts vectors between float32 and the two 16-bit types, inside registers.

Numba has no arrays of either type, so a kernel is given their bits: float16 as uint16, and bfloat16
as int16. Where the processor cannot convert float16 itself, integer instructions do it.
"""

from typing import Any

from llvmlite import ir
from numba import types

_SHORT, _INT, _HALF, _FLOAT = ir.IntType(16), ir.IntType(32), ir.HalfType(), ir.FloatType()


def widen(context: Any, builder: Any, values: Any, dtype: Any) -> Any:
    """What was read from an array of type `dtype`, as floating-point numbers."""
    if dtype == types.uint16 and _has_float16(context):
        return builder.fpext(builder.bitcast(values, _like(values, _HALF)), _like(values, _FLOAT))
    convert = {types.uint16: _widen_float16, types.int16: _widen_bfloat16}.get(dtype)
    return convert(builder, values) if convert else values


def narrow(context: Any, builder: Any, values: Any, dtype: Any) -> Any:
    """Floating-point numbers as what an array of type `dtype` holds."""
    if dtype == types.uint16 and _has_float16(context):
        return builder.bitcast(builder.fptrunc(values, _like(values, _HALF)), _like(values, _SHORT))
    convert = {types.uint16: _narrow_float16, types.int16: _narrow_bfloat16}.get(dtype)
    return convert(builder, values) if convert else values


def _has_float16(context: Any) -> bool:
    target, _, features = context.codegen().magic_tuple()
    return "+f16c" in features or target.startswith(("arm64", "aarch64"))


def _like(values: Any, element: Any) -> Any:
    return ir.VectorType(element, values.type.count)


def _widen_bfloat16(builder: Any, bits: Any) -> Any:
    """A bfloat16 is the upper half of a float32."""
    ints = _like(bits, _INT)
    return builder.bitcast(builder.shl(builder.zext(bits, ints), ints(16)), _like(bits, _FLOAT))


def _narrow_bfloat16(builder: Any, values: Any) -> Any:
    ints = _like(values, _INT)
    bits = _round_off(builder, builder.bitcast(values, ints), 16)
    bits = builder.select(builder.fcmp_unordered("uno", values, values), ints(0x7FC0), bits)
    return builder.trunc(bits, _like(values, _SHORT))


def _widen_float16(builder: Any, bits: Any) -> Any:
    ints, floats = _like(bits, _INT), _like(bits, _FLOAT)
    bits = builder.sext(bits, ints)
    sign, size = builder.and_(bits, ints(1 << 31)), builder.and_(bits, ints(0x7FFF))
    # The exponent's bias grows from 15 to 127. That of infinity and NaN goes from 31 to 255.
    finite = builder.icmp_signed("<", size, ints(0x7C00))
    rebias = builder.select(finite, ints(112 << 23), ints(224 << 23))
    normal = builder.add(builder.shl(size, ints(13)), rebias)
    subnormal = builder.bitcast(builder.fmul(builder.sitofp(size, floats), floats(2.0**-24)), ints)
    size = builder.select(builder.icmp_signed("<", size, ints(0x400)), subnormal, normal)
    return builder.bitcast(builder.or_(sign, size), floats)


def _narrow_float16(builder: Any, values: Any) -> Any:
    ints, floats = _like(values, _INT), values.type
    bits = builder.bitcast(values, ints)
    sign = builder.and_(builder.lshr(bits, ints(16)), ints(0x8000))
    size = builder.and_(bits, ints(0x7FFFFFFF))
    normal = _round_off(builder, builder.sub(size, ints(112 << 23)), 13)
    # Adding 0.5 rounds to a multiple of 2⁻²⁴, which is the spacing of float16's subnormals.
    subnormal = builder.bitcast(builder.fadd(builder.bitcast(size, floats), floats(0.5)), ints)
    bits = builder.select(builder.icmp_signed("<", size, ints(113 << 23)), subnormal, normal)
    bits = builder.select(builder.icmp_signed("<", size, ints(143 << 23)), bits, ints(0x7C00))
    bits = builder.select(builder.fcmp_unordered("uno", values, values), ints(0x7E00), bits)
    return builder.trunc(builder.or_(sign, bits), _like(values, _SHORT))


def _round_off(builder: Any, bits: Any, count: int) -> Any:
    """Drop the lowest `count` bits, rounding to the nearest value, and ties to the even one."""
    ints = bits.type
    odd = builder.and_(builder.lshr(bits, ints(count)), ints(1))
    half = builder.add(odd, ints((1 << (count - 1)) - 1))
    return builder.lshr(builder.add(bits, half), ints(count))
