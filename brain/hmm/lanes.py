"""Eight floats as one value inside kernels, and the memory layout that goes with it.

An HMM does the same small sum for every state, too short for a compiler to vectorise well. So a state is a
lane: kernels work on eight states at once, and LLVM maps that to whatever vectors the processor has. A table
with a row per state is stored *tiled*, as ``[tile, column, lane]``, where state ``s`` is lane ``s % 8`` of
tile ``s // 8``. Indices given to `load`, `store` and `spread` are not checked and may not be negative.

Numba's cache does not notice an edit to this file: delete ``__pycache__`` after one.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Ints = NDArray[np.int64]

LANES = 8
# Below this `exp` gives 0, which keeps later products clear of slow denormal numbers.
LOG_NEGLIGIBLE = -415.0

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_FUSABLE = ("contract",)  # Numba lets LLVM reorder any operation that has no flags, which would break `exp`.


def padded(n_states: int) -> int:
    """The number of lanes that hold `n_states`."""
    return -(-n_states // LANES) * LANES


def zeros(*shape: int) -> Floats:
    """Zeros that begin on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + LANES)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + size].reshape(shape)


def to_tiles(table: Floats, n_columns: int | None = None) -> Floats:
    """Tile a ``[state, column]`` table, padding it with zeros."""
    n_states, width = table.shape
    rows = np.zeros((padded(n_states), n_columns or width))
    rows[:n_states, :width] = table
    tiles = zeros(len(rows) // LANES, rows.shape[1], LANES)
    tiles[:] = rows.reshape(len(tiles), LANES, -1).transpose(0, 2, 1)
    return tiles


def from_tiles(tiles: Floats, n_states: int) -> Floats:
    """A ``[state, column]`` copy of a tiled table."""
    return tiles.transpose(0, 2, 1).copy().reshape(-1, tiles.shape[1])[:n_states]


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _constant(value: float, kind: Any = _VECTOR) -> Any:
    return ir.Constant(kind, [value] * LANES)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), LANES), order))


def _broadcast(builder: Any, scalar: Any) -> Any:
    return _shuffle(builder, builder.insert_element(_constant(0.0), scalar, ir.IntType(32)(0)), [0] * LANES)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    ]
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def _require_dense(array: Any, index: Any) -> None:
    if array.layout != "C" or array.dtype != types.float64 or len(index) != array.ndim:
        raise TypeError("lanes need a contiguous float64 array and an index for each of its axes")


def _load(_: Any, array: Any, index: Any) -> Any:
    """The eight values that begin at ``array[index]``."""
    _require_dense(array, index)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return _lanes(array, index), emit


def _store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write eight values, beginning at ``array[index]``."""
    _require_dense(array, index)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, _VECTOR.as_pointer()), align=8)
        return context.get_dummy_value()

    return types.none(array, index, value), emit


def _spread(_: Any, array: Any, index: Any) -> Any:
    """``array[index]`` in every lane."""
    _require_dense(array, index)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(builder, builder.load(_address(context, builder, signature, arguments)))

    return _lanes(array, index), emit


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
spread: Any = intrinsic(_spread)


def _unary(emit: Callable[..., Any], result: Any = _lanes, argument: Any = _lanes) -> Any:
    def typed(_: Any, value: Any) -> Any:
        return result(argument), lambda _, builder, __, values: emit(builder, *values)

    return intrinsic(typed)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, left, right: getattr(builder, instruction)(left, right, flags=_FUSABLE)


def _pick(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _across(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        for distance in (4, 2, 1):
            vector = combine(builder, vector, _shuffle(builder, vector, [i ^ distance for i in range(LANES)]))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return emit


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v8f64"), [vector]
        )

    return emit


def _exp(builder: Any, x: Any) -> Any:
    """e^x for x <= 0, to 1e-15: 2^k by the exponent's bits, times a Taylor series of what is left."""
    add, multiply = _arithmetic("fadd"), _arithmetic("fmul")
    rounder = 1.5 * 2**52 + 1023  # Adding it leaves round(k) + 1023 in the lowest bits.
    shifted = add(builder, multiply(builder, x, _constant(1 / math.log(2))), _constant(rounder))
    k = add(builder, shifted, _constant(-rounder))
    rest = x
    for part_of_log_2 in (0.6931471803691238, 1.9082149292705877e-10):
        rest = add(builder, multiply(builder, k, _constant(-part_of_log_2)), rest)
    series = _constant(1 / math.factorial(12))
    for power in reversed(range(12)):
        series = add(builder, multiply(builder, series, rest), _constant(1 / math.factorial(power)))
    integers = ir.VectorType(ir.IntType(64), LANES)
    power_of_2 = builder.bitcast(
        builder.shl(builder.bitcast(shifted, integers), _constant(52, integers)), _VECTOR
    )
    matters = builder.fcmp_ordered(">", x, _constant(LOG_NEGLIGIBLE))
    return builder.select(matters, builder.fmul(series, power_of_2), _constant(0.0))


def _where_at_least(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if ``a >= b``, or else `otherwise`."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">=", *values[:2]), *values[2:])

    return _lanes(a, b, then, otherwise), emit


def _binary(emit: Callable[..., Any]) -> Any:
    def typed(_: Any, a: Any, b: Any) -> Any:
        return _lanes(a, b), lambda _, builder, __, values: emit(builder, *values)

    return intrinsic(typed)


def _overload(function: Any, instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)
    lower_builtin(function, _lanes, _lanes)(
        lambda _, builder, __, pair: _arithmetic(instruction)(builder, *pair)
    )


_overload(operator.add, "fadd")
_overload(operator.iadd, "fadd")
_overload(operator.sub, "fsub")
_overload(operator.mul, "fmul")
_overload(operator.truediv, "fdiv")

splat = _unary(_broadcast, argument=types.float64)
exp = _unary(_exp)
log = _unary(_llvm("log"))
sqrt = _unary(_llvm("sqrt"))
total = _unary(_across(_arithmetic("fadd")), types.float64)
highest = _unary(_across(_pick(">")), types.float64)
lowest = _unary(_across(_pick("<")), types.float64)
maximum = _binary(_pick(">"))
minimum = _binary(_pick("<"))
where_at_least: Any = intrinsic(_where_at_least)
