"""Vector registers and raw pointers as Numba values.

Numba's own vectoriser gives up on rows as short as a 15-unit layer, so the kernels say what
they want. A `Vector` is `LANES` float32 values and supports `+ - * /` with vectors and numbers.
Nothing here checks bounds: callers pad their rows.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_jitable, register_model


def _has(feature: str) -> bool:
    if config.CPU_FEATURES is not None:  # NUMBA_CPU_FEATURES, which also keys Numba's cache
        return f"+{feature}" in config.CPU_FEATURES.split(",")
    return bool(binding.get_host_cpu_features().get(feature))


LANES = next((count for name, count in (("avx512f", 16), ("avx", 8)) if _has(name)), 4)
REGISTERS = 32 if _has("avx512f") or _has("neon") else 16
FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
# These exist only in compiled code, so Python has no type for them.
Pointer: TypeAlias = Any  # to float32, from `at`
Lanes: TypeAlias = Any  # a value of the type `Vector`


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="zoo.Vector")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


vector = Vector()
pointer = types.CPointer(types.float32)


def emit_splat(builder: ir.IRBuilder, scalar: Any) -> Any:
    blank = FLOATS(ir.Undefined)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, _INTEGERS(None))


def emit_load(builder: ir.IRBuilder, address: Any) -> Any:
    return builder.load(builder.bitcast(address, FLOATS.as_pointer()), align=4)


def emit_store(builder: ir.IRBuilder, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, FLOATS.as_pointer()), align=4)


def emit_multiply_add(builder: ir.IRBuilder, a: Any, b: Any, c: Any) -> Any:
    signature = ir.FunctionType(FLOATS, [FLOATS] * 3)
    name = f"llvm.fmuladd.v{LANES}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [a, b, c])


def _lanewise(emit: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Type and lower `emit(builder, *vectors)`, spreading any number over the lanes."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        def spread(value: Any, kind: Any) -> Any:
            if kind == vector:
                return value
            return emit_splat(builder, context.cast(builder, value, kind, types.float32))

        return emit(builder, *map(spread, values, signature.args))

    return vector(*arguments), lower


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y), (a, b))

    @overload(function)
    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        return (lambda a, b: apply(a, b)) if vector in (a, b) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic
def splat(_: Any, number: Any) -> Any:
    return _lanewise(lambda builder, x: x, (number,))


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    return _lanewise(emit_multiply_add, (a, b, c))


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(builder: ir.IRBuilder, x: Any, y: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", x, y), yes, no)

    return _lanewise(emit, (a, b, then, otherwise))


@intrinsic
def _low_bits_to_exponent(_: Any, x: Any) -> Any:
    def emit(builder: ir.IRBuilder, value: Any) -> Any:
        bits = builder.shl(builder.bitcast(value, _INTEGERS), _INTEGERS([23] * LANES))
        return builder.bitcast(bits, FLOATS)

    return _lanewise(emit, (x,))


@intrinsic
def at(_: Any, base: Any, offset: Any) -> Any:
    """A pointer `offset` floats past a contiguous array, a pointer or an integer address."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        start, count = values
        if isinstance(base, types.Array):
            start = context.make_array(base)(context, builder, start).data
        elif isinstance(base, types.Integer):
            start = builder.inttoptr(start, ir.FloatType().as_pointer())
        return builder.gep(start, [count])

    return pointer(base, types.intp), lower


@intrinsic
def load(_: Any, base: Any, offset: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        return emit_load(builder, builder.gep(values[0], [values[1]]))

    return vector(pointer, types.intp), lower


@intrinsic
def store(_: Any, base: Any, offset: Any, value: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        emit_store(builder, builder.gep(values[0], [values[1]]), values[2])

    return types.none(pointer, types.intp, vector), lower


@intrinsic
def prefetch(_: Any, base: Any, offset: Any) -> Any:
    """Start fetching a cache line. Any address is safe."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        address, flag = builder.gep(values[0], [values[1]]), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(2), flag(1)])  # read, into L2, data

    return types.none(pointer, types.intp), lower


@register_jitable
def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return (count + LANES - 1) // LANES * LANES


@register_jitable
def clip(x: Lanes, low: float, high: float) -> Lanes:
    """NaN passes through, as in NumPy."""
    x = where_less(x, low, low, x)
    return where_less(high, x, high, x)


_LN2 = math.log(2)
_LN2_HEAD = 355 / 512  # so few bits that its product with a small integer is exact
_ROUNDER = 1.5 * 2**23 + 127  # adding it leaves round(x) + the exponent bias in the low bits


@register_jitable
def tanh(x: Lanes) -> Lanes:
    """e / (e + 2) with e = expm1(2x), which keeps float32's relative precision near zero."""
    y = clip(x + x, -20.0, 20.0)
    shifted = multiply_add(y, 1 / _LN2, _ROUNDER)
    n = shifted - _ROUNDER
    r = multiply_add(n, _LN2_HEAD - _LN2, multiply_add(n, -_LN2_HEAD, y))
    series = multiply_add(r, 1 / 5040, 1 / 720)
    series = multiply_add(r, series, 1 / 120)
    series = multiply_add(r, series, 1 / 24)
    series = multiply_add(r, series, 1 / 6)
    series = multiply_add(r, series, 1 / 2)
    power = _low_bits_to_exponent(shifted)
    e = multiply_add(power, multiply_add(r * r, series, r), power - 1.0)
    return e / (e + 2.0)
