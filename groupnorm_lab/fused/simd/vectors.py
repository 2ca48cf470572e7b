"""Vectors of 64 bytes: `F64` has 8 lanes of float64, and `F32` has 16 of float32.

A kernel loads a vector from an array of any floating-point type, does arithmetic on it, and stores
it. Loads and stores are told how many values are left, so a last, partial vector needs no scalar
loop. LLVM maps a vector onto the registers at hand, whether AVX-512, AVX2 or Arm's NEON.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from . import halves
from .pointers import Pointer, intrinsic

_BIT, _I32, _I64 = ir.IntType(1), ir.IntType(32), ir.IntType(64)
_ELEMENTS = {types.float64: ir.DoubleType(), types.float32: ir.FloatType(), types.boolean: _BIT}


class Vector(types.Type):
    """Numba's name for `lanes` values of the type `lane`."""

    def __init__(self, lane: Any, lanes: int) -> None:
        super().__init__(f"{lane}x{lanes}")
        self.lane, self.lanes = lane, lanes

    @property
    def llvm(self) -> Any:
        return ir.VectorType(_ELEMENTS[self.lane], self.lanes)


register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))

LANES = 8
F64, F32 = Vector(types.float64, LANES), Vector(types.float32, 2 * LANES)
_TRUTHS = Vector(types.boolean, LANES)


@intrinsic
def lanes(typing: Any, kind: Any) -> Any:
    """How many lanes `F64` or `F32` has."""
    return types.int64(kind), lambda *_: _I64(kind.instance_type.lanes)


@intrinsic
def zeros(typing: Any, kind: Any) -> Any:
    """A vector of zeros."""
    return kind.instance_type(kind), lambda *_: kind.instance_type.llvm(None)


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """An `F64` vector with this number in every lane."""
    return F64(types.float64), lambda context, builder, _, args: _spread(builder, args, LANES)[0]


@intrinsic
def reuse(typing: Any, kind: Any, p: Any) -> Any:
    """The memory of `p`, as an array of the type that a lane of `kind` has."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[1], context.get_value_type(signature.return_type))

    return Pointer(kind.instance_type.lane)(kind, p), emit


@intrinsic
def load(typing: Any, kind: Any, p: Any, i: Any, left: Any) -> Any:
    """A vector of the values from p[i] on. At most `left` are read, and other lanes hold 0."""
    vector = kind.instance_type

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(builder, args[1], args[2], vector.lanes)
        stored = address.type.pointee
        slot = cgutils.alloca_once(builder, stored)
        with builder.if_else(_is_full(builder, args[3], vector.lanes), likely=True) as (full, part):
            with full:
                builder.store(builder.load(address, align=1), slot)
            with part:
                operands = [address, _I32(1), _mask(builder, args[3], vector.lanes), stored(None)]
                builder.store(_call(builder, "masked.load.{}.p0", stored, stored, operands), slot)
        values = halves.widen(context, builder, builder.load(slot), p.dtype)
        return _convert(builder, values, vector.lane)

    return vector(kind, p, types.int64, types.int64), emit


@intrinsic
def store(typing: Any, p: Any, i: Any, left: Any, v: Any) -> Any:
    """Write at most `left` lanes of `v`, rounded to the array's type, from p[i] on."""
    return types.none(p, types.int64, types.int64, v), _store


@intrinsic
def stream(typing: Any, p: Any, i: Any, left: Any, v: Any, bypass: Any) -> Any:
    """As `store`, but past the cache if `bypass` is set. For that, p[i] must be aligned."""
    return types.none(p, types.int64, types.int64, v, types.boolean), _store


def _store(context: Any, builder: Any, signature: Any, args: Any) -> None:
    dtype, count = signature.args[0].dtype, args[3].type.count
    address = _address(builder, args[0], args[1], count)
    values = _convert(builder, args[3], dtype if dtype == types.float64 else types.float32)
    values = halves.narrow(context, builder, values, dtype)
    with builder.if_else(_is_full(builder, args[2], count), likely=True) as (full, part):
        with full, builder.if_else(args[4] if args[4:] else _BIT(0)) as (past, through):
            with past:
                hint = builder.module.add_metadata([_I32(1)])
                builder.store(values, address, align=16).set_metadata("nontemporal", hint)
                # An empty instruction, so that LLVM cannot merge the two stores and lose the hint.
                builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
            with through:
                builder.store(values, address, align=1)
        with part:
            operands = [values, address, _I32(1), _mask(builder, args[2], count)]
            _call(builder, "masked.store.{}.p0", values.type, ir.VoidType(), operands)


@intrinsic
def prefetch(typing: Any, p: Any, i: Any) -> Any:
    """Start moving p[i] into the cache, without waiting. Any index is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(builder.gep(args[0], [args[1]]), cgutils.voidptr_t)
        operands = [address, _I32(0), _I32(3), _I32(1)]  # To read, into level 1, as data.
        _call(builder, "prefetch.p0", F64.llvm, ir.VoidType(), operands)

    return types.none(p, types.int64), emit


@intrinsic
def keep(typing: Any, v: Any, left: Any) -> Any:
    """`v` with zeros, or False, after its first `left` lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot = cgutils.alloca_once_value(builder, args[0])
        with builder.if_then(builder.not_(_is_full(builder, args[1], v.lanes)), likely=False):
            kept = builder.select(_mask(builder, args[1], v.lanes), args[0], v.llvm(None))
            builder.store(kept, slot)
        return builder.load(slot)

    return v(v, types.int64), emit


@intrinsic
def join(typing: Any, kind: Any, count: Any, first: Any, rest: Any) -> Any:
    """From two tuples of numbers, one of vectors: `count` lanes of `first`, and then `rest`."""
    vector = kind.instance_type
    result = types.UniTuple(vector, len(first))
    numbers = types.UniTuple(vector.lane, len(first))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = _mask(builder, args[1], vector.lanes)
        pairs = zip(*(cgutils.unpack_tuple(builder, side) for side in args[2:]), strict=True)
        joined = [builder.select(mask, *_spread(builder, pair, vector.lanes)) for pair in pairs]
        return context.make_tuple(builder, result, joined)

    return result(kind, types.int64, numbers, numbers), emit


@intrinsic
def fma(typing: Any, v: Any, b: Any, c: Any) -> Any:
    """v·b + c in one instruction. b and c may be numbers."""
    return v(v, _operand(v, b), _operand(v, c)), _lanewise("fmuladd.{}")


@intrinsic
def sqrt(typing: Any, v: Any) -> Any:
    """The square root of each lane."""
    return v(v), _lanewise("sqrt.{}")


@intrinsic
def absolute(typing: Any, v: Any) -> Any:
    """The absolute value of each lane."""
    return v(v), _lanewise("fabs.{}")


@intrinsic
def as_float32(typing: Any, v: Any) -> Any:
    """Each lane rounded to the nearest number that float32 can hold."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _convert(builder, _convert(builder, args[0], types.float32), v.lane)

    return v(v), emit


@intrinsic
def larger(typing: Any, a: Any, b: Any) -> Any:
    """In each lane, `a` if it is the larger, and otherwise `b`. So a NaN in `a` is passed over."""
    return a(a, a), lambda context, builder, _, args: _larger(builder, *args)


@intrinsic
def where(typing: Any, truths: Any, a: Any, b: Any) -> Any:
    """As `np.where`."""
    return a(truths, a, a), lambda context, builder, _, args: builder.select(*args)


@intrinsic
def totals(typing: Any, a: Any, b: Any) -> Any:
    """The sum of the lanes of each of two vectors, always in the same order."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Interleave the two, so that each later addition serves both.
        evens = [i + j for i in range(0, LANES, 2) for j in (0, LANES)]
        pairs = (_pick(builder, args[0], args[1], [i + odd for i in evens]) for odd in (0, 1))
        sums = _fold(builder, builder.fadd(*pairs), ir.IRBuilder.fadd, 2)
        return context.make_tuple(builder, signature.return_type, sums)

    return types.UniTuple(types.float64, 2)(F64, F64), emit


@intrinsic
def largest(typing: Any, v: Any) -> Any:
    """The largest lane."""
    return v.lane(v), lambda context, builder, _, args: _fold(builder, args[0], _larger, 1)[0]


@intrinsic
def any_lane(typing: Any, truths: Any) -> Any:
    """Whether a comparison is true in any lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.is_not_null(builder, builder.bitcast(args[0], ir.IntType(LANES)))

    return types.boolean(truths), emit


def _define(operation: Any, emit: Callable[..., Any], operand: Vector, result: Vector) -> None:
    """Make an operator work lane by lane on two vectors, or on one and a number."""
    pairs = [(operand, operand), (operand, operand.lane), (operand.lane, operand)]
    type_callable(operation)(lambda context: lambda a, b: result if (a, b) in pairs else None)
    for pair in pairs:
        lower_builtin(operation, *pair)(
            lambda context, builder, _, args: emit(builder, *_spread(builder, args, operand.lanes))
        )


_define(operator.add, ir.IRBuilder.fadd, F64, F64)
_define(operator.sub, ir.IRBuilder.fsub, F64, F64)
_define(operator.sub, ir.IRBuilder.fsub, F32, F32)
_define(operator.mul, ir.IRBuilder.fmul, F64, F64)
_define(operator.truediv, ir.IRBuilder.fdiv, F64, F64)
_define(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), F64, _TRUTHS)
_define(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), F64, _TRUTHS)
_define(operator.ne, lambda builder, a, b: builder.fcmp_unordered("!=", a, b), F64, _TRUTHS)
_define(operator.or_, ir.IRBuilder.or_, _TRUTHS, _TRUTHS)


def _operand(v: Vector, other: Any) -> Any:
    return v if isinstance(other, Vector) else v.lane


def _lanewise(name: str) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        return _call(builder, name, kind, kind, _spread(builder, args, kind.count))

    return emit


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _pick(builder: Any, a: Any, b: Any, order: Sequence[int]) -> Any:
    """A vector of these lanes of `a` and `b`, laid end to end."""
    return builder.shuffle_vector(a, b, ir.VectorType(_I32, len(order))(list(order)))


def _fold(builder: Any, v: Any, combine: Callable[..., Any], count: int) -> list[Any]:
    """Combine the two halves of a vector, again and again, until `count` lanes are left."""
    while (half := v.type.count // 2) >= count:
        v = combine(builder, *(_pick(builder, v, v, range(i, i + half)) for i in (0, half)))
    return [builder.extract_element(v, _I32(i)) for i in range(count)]


def _address(builder: Any, p: Any, i: Any, count: int) -> Any:
    """Where the `count` values from p[i] on are."""
    return builder.bitcast(builder.gep(p, [i]), ir.VectorType(p.type.pointee, count).as_pointer())


def _convert(builder: Any, v: Any, lane: Any) -> Any:
    """Convert between float32 and float64, if need be."""
    kind = Vector(lane, v.type.count).llvm
    return builder.fpext(v, kind) if lane == types.float64 else builder.fptrunc(v, kind)


def _spread(builder: Any, values: Any, count: int) -> list[Any]:
    """The values, with each plain number copied to every lane of a vector."""

    def spread(number: Any) -> Any:
        one = builder.insert_element(ir.VectorType(number.type, count)(None), number, _I32(0))
        return _pick(builder, one, one, [0] * count)

    return [v if isinstance(v.type, ir.VectorType) else spread(v) for v in values]


def _is_full(builder: Any, left: Any, count: int) -> Any:
    return builder.icmp_signed(">=", left, _I64(count))


def _mask(builder: Any, left: Any, count: int) -> Any:
    """True in the first `left` of `count` lanes, where 0 ≤ left < count."""
    bits = builder.trunc(builder.sub(builder.shl(_I64(1), left), _I64(1)), ir.IntType(count))
    return builder.bitcast(bits, ir.VectorType(_BIT, count))


def _call(builder: Any, name: str, kind: Any, result: Any, args: list[Any]) -> Any:
    """Call one of LLVM's built-in functions, in its version for vectors of type `kind`."""
    name = "llvm." + name.format(f"v{kind.count}{kind.element.intrinsic_name}")
    signature = ir.FunctionType(result, [value.type for value in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)
