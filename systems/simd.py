"""A numba type for a SIMD vector of `WIDTH` float32 values, with arithmetic, loads, stores and elementary functions.

A recursive filter cannot be vectorized along time, and LLVM does not keep the state of a filter bank in registers by
itself. With this type, a kernel reads like scalar code and processes one channel in each SIMD lane. A scalar operand
is broadcast to all lanes. Vectors exist only inside compiled code, and functions that have a NumPy counterpart have
its name.

There are no bounds checks: the caller must ensure that `WIDTH` elements exist from each index on.
"""

import math
import operator
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

from ..scenes.common.types import Samples

WIDTH = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8
"""The number of lanes. A vector wider than a register would spill a filter's state to memory.

numba keys its cache by the same list of CPU features, so a cached kernel always has the right width.
"""
Lanes = Any
"""The type annotation of a vector."""

_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT_VECTOR = ir.VectorType(ir.IntType(32), WIDTH)
_FMA_FLAGS = ("contract",)  # LLVM may fuse a multiplication and an addition, but may not reorder operations
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
_LN2 = math.log(2)
_CACHE_LINE_BYTES = 64
_FLUSH_DENORMALS_BITS = 0x8040  # flush-to-zero and denormals-are-zero in the x86 register MXCSR

# An intrinsic receives the typing context and the numba types of its arguments. It returns its signature and a code
# generator, or None to reject those types. numba's stubs count the context among the arguments that callers pass.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


# The type


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _LanesType) -> None:
        super().__init__(manager, numba_type, _FLOAT_VECTOR)  # type: ignore[no-untyped-call]


_LANES = _LanesType()


def _broadcast_value(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    """Emit code that copies a scalar `value` to all lanes. A vector is returned unchanged."""
    if value_type == _LANES:
        return value
    scalar = context.cast(builder, value, value_type, types.float32)
    vector = builder.insert_element(_FLOAT_VECTOR(None), scalar, _INT_VECTOR.element(0))
    return builder.shuffle_vector(vector, vector, _INT_VECTOR(None))


def _create_code_generator(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Return a numba code generator that broadcasts its arguments and calls `emit(builder, *vectors)`."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = zip(values, signature.args, strict=True)
        return emit(builder, *(_broadcast_value(context, builder, *argument) for argument in arguments))

    return generate_code


def _emit_call(builder: Any, name: str, result_type: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    """Emit a call of the LLVM intrinsic `name`, with the fast-math `flags`."""
    function_type = ir.FunctionType(result_type, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, values, fastmath=flags)


# Arithmetic and comparison


def _register_operator(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    """Overload the binary operator `function` for two vectors, and for a vector and a scalar in either order."""
    type_callable(function)(lambda _: lambda left, right: _LANES if _LANES in (left, right) else None)
    for operand_types in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
        lower_builtin(function, *operand_types)(_create_code_generator(emit))


for _operator in (operator.add, operator.iadd):
    _register_operator(_operator, lambda builder, a, b: builder.fadd(a, b, flags=_FMA_FLAGS))
_register_operator(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FMA_FLAGS))
_register_operator(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FMA_FLAGS))
_register_operator(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))


def _emit_select(builder: Any, a: Any, b: Any, if_greater: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), if_greater, otherwise)


@intrinsic
def select_if_greater(_: Any, a: Any, b: Any, if_greater: Any, otherwise: Any) -> Any:
    """Return `if_greater` in the lanes where `a > b`, and `otherwise` in the other lanes."""
    return _LANES(a, b, if_greater, otherwise), _create_code_generator(_emit_select)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """Return the greater value in each lane, or `b` if either is NaN."""
    return _LANES(a, b), _create_code_generator(lambda builder, a, b: _emit_select(builder, a, b, a, b))


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """Return the lesser value in each lane, or `b` if either is NaN."""
    return _LANES(a, b), _create_code_generator(lambda builder, a, b: _emit_select(builder, b, a, a, b))


def _create_unary_function(emit: Callable[[Any, Any], Any], result_type: Any = _LANES) -> Any:
    return intrinsic(lambda _, value: (result_type(value), _create_code_generator(emit)))


def _create_elementwise_function(llvm_name: str) -> Any:
    name = f"llvm.{llvm_name}.v{WIDTH}f32"
    return _create_unary_function(lambda builder, x: _emit_call(builder, name, _FLOAT_VECTOR, x))


def _create_reduction(llvm_name: str, *initial_value: Any) -> Any:
    """Return a function that reduces the lanes of a vector without NaN to one float32, in any order."""
    name = f"llvm.vector.reduce.{llvm_name}.v{WIDTH}f32"

    def emit_reduction(builder: Any, x: Any) -> Any:
        return _emit_call(builder, name, ir.FloatType(), *initial_value, x, flags=("reassoc", "nnan"))

    return _create_unary_function(emit_reduction, types.float32)


broadcast_scalar = _create_unary_function(lambda builder, x: x)
"""Broadcast a scalar to all lanes."""
absolute = _create_elementwise_function("fabs")
sqrt = _create_elementwise_function("sqrt")
_rint = _create_elementwise_function("rint")
reduce_sum = _create_reduction("fadd", ir.FloatType()(0))
reduce_min = _create_reduction("fmin")
reduce_max = _create_reduction("fmax")


# Memory


def _emit_vector_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Emit a pointer to the vector at `array[index]`, where `array` and `index` are the first two arguments."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    components = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    index = [context.cast(builder, value, value_type, types.intp) for value, value_type in components]
    item_pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(item_pointer, _FLOAT_VECTOR.as_pointer())


def _is_valid_access(array_type: Any, index_type: Any) -> bool:
    return bool(array_type.dtype == types.float32 and array_type.layout == "C" and len(index_type) == array_type.ndim)


@intrinsic
def load_vector(_: Any, array: Any, index: Any) -> Any:
    """Return the `WIDTH` elements from `array[index]` on. `array` is C-contiguous float32, and `index` is a tuple."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_emit_vector_pointer(context, builder, signature, values), align=4)

    return (_LANES(array, index), generate_code) if _is_valid_access(array, index) else None


@intrinsic
def store_vector(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write the vector `value` to the `WIDTH` elements from `array[index]` on. The arguments are as in `load`."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _emit_vector_pointer(context, builder, signature, values), align=4)

    return (types.void(array, index, _LANES), generate_code) if _is_valid_access(array, index) else None


def allocate_aligned_zeros(*shape: int) -> Samples:
    """Return a float32 array of zeros that is aligned to a cache line, so that no vector spans two lines."""
    size = math.prod(shape)
    buffer = np.zeros(size + _CACHE_LINE_BYTES // 4, np.float32)
    offset = -buffer.ctypes.data % _CACHE_LINE_BYTES // 4
    return buffer[offset : offset + size].reshape(shape)


# Logarithm and exponential


def _emit_floor_log2(builder: Any, x: Any) -> Any:
    """Emit floor(log2(x)) for a positive, normal `x`, by reading its exponent field."""
    biased_exponent = builder.lshr(builder.bitcast(x, _INT_VECTOR), _INT_VECTOR([_MANTISSA_BITS] * WIDTH))
    return builder.sitofp(builder.sub(biased_exponent, _INT_VECTOR([_EXPONENT_BIAS] * WIDTH)), _FLOAT_VECTOR)


def _emit_power_of_two(builder: Any, x: Any) -> Any:
    """Emit 2 ** x for an integral `x`, by writing the exponent field. The result for -127 is 0."""
    biased_exponent = builder.add(builder.fptosi(x, _INT_VECTOR), _INT_VECTOR([_EXPONENT_BIAS] * WIDTH))
    return builder.bitcast(builder.shl(biased_exponent, _INT_VECTOR([_MANTISSA_BITS] * WIDTH)), _FLOAT_VECTOR)


_floor_log2 = _create_unary_function(_emit_floor_log2)
_power_of_two = _create_unary_function(_emit_power_of_two)


@njit(cache=True)
def log(x: Lanes) -> Lanes:
    """Return the natural logarithm of `x` >= 0. The result for 0 is about -87, not minus infinity."""
    x = maximum(x, 2e-38)
    # x = mantissa * 2 ** exponent, with the mantissa between 1 / sqrt(2) and sqrt(2).
    exponent = _floor_log2(x * math.sqrt(2))
    mantissa = x * _power_of_two(0 - exponent)
    # log(mantissa) = 2 atanh(t), whose series converges quickly for |t| < 0.172.
    t = (mantissa - 1) / (mantissa + 1)
    t2 = t * t
    return exponent * _LN2 + t * (2 + t2 * (2 / 3 + t2 * (2 / 5 + t2 * (2 / 7 + t2 * (2 / 9)))))


@njit(cache=True)
def exp(x: Lanes) -> Lanes:
    """Return the exponential of `x` < 88. A result that underflows float32 is 0."""
    x = maximum(x, -_EXPONENT_BIAS * _LN2)
    # exp(x) = 2 ** exponent * exp(r), with |r| <= log(2) / 2. exp(r) is a Taylor polynomial.
    exponent = _rint(x * (1 / _LN2))
    r = x - exponent * _LN2
    return _power_of_two(exponent) * (
        1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    )


# Floating-point mode


@intrinsic
def _emit_mxcsr_update(_: Any, keep_mask: Any, set_mask: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = cgutils.alloca_once(builder, ir.IntType(32))
        _emit_call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), pointer)
        previous_value = builder.load(pointer)
        builder.store(builder.or_(builder.and_(previous_value, values[0]), values[1]), pointer)
        _emit_call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), pointer)
        return previous_value

    return types.int32(types.int32, types.int32), generate_code


@njit(cache=True)
def _update_mxcsr(keep_mask: int, set_mask: int) -> int:
    """Set the x86 register MXCSR to `MXCSR & keep_mask | set_mask`, and return its previous value."""
    return int(_emit_mxcsr_update(keep_mask, set_mask))


@contextmanager
def flush_denormals() -> Iterator[None]:
    """Treat denormal numbers as zero in this thread, on x86.

    The state of a recursive filter decays to denormal numbers in digital silence, and x86 computes those very slowly.
    """
    if platform.machine().lower() not in ("x86_64", "amd64"):
        yield
        return
    previous_value = _update_mxcsr(-1, _FLUSH_DENORMALS_BITS)
    try:
        yield
    finally:
        _update_mxcsr(0, previous_value)
