"""A SIMD vector type for numba, whose values stay in the processor's vector registers.

numba vectorises an innermost loop, but stores its results at every iteration of the loop around
it. These vectors add and multiply like numbers and stay in registers. LLVM maps them to the
processor's vector instructions.

Each operation is a Python function that defines its meaning, and a rule that compiles it.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import config
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

Block = NDArray[np.floating]
Vector = Any


def select_vector_bytes(cpu_features: str) -> int:
    """Return the size of a vector, such that six accumulators and their operands fit in registers.

    That is two registers of AVX-512, AVX or SSE, and four of the 32 that other processors have.
    """
    features = cpu_features.split(",")
    if "+avx512f" in features:
        return 128
    return 32 if "+sse2" in features and "+avx" not in features else 64


# numba compiles for these features, and includes them in the key of its cache.
_TARGET_FEATURES = getattr(config, "CPU_FEATURES", None)
VECTOR_BYTES = select_vector_bytes(
    get_host_cpu_features() if _TARGET_FEATURES is None else _TARGET_FEATURES
)


def get_lane_count(array: Block) -> int:
    """Return the number of lanes, as a constant that the compiler can see."""
    return VECTOR_BYTES // array.itemsize


def load_vector(values: Block, start: int) -> Vector:
    """Return the vector that begins at a flat index. Bounds are not checked."""
    return values.flat[start : start + get_lane_count(values)]


def store_vector(values: Block, start: int, vector: Vector) -> None:
    """Write a vector at a flat index, rounded to the array's dtype. Bounds are not checked."""
    values.flat[start : start + len(vector)] = vector


def create_zero_vector(array: Block) -> Vector:
    return np.zeros(get_lane_count(array), array.dtype)


def select_less(a: Vector, b: Vector, if_true: Vector, if_false: Vector) -> Vector:
    return np.where(a < b, if_true, if_false)


def shift_into_exponent(vector: Vector) -> Vector:
    """Return the floats whose exponent fields hold the lowest bits of these."""
    return (vector.view(f"i{vector.itemsize}") << np.finfo(vector.dtype).nmant).view(vector.dtype)


class _VectorType(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype, self.count = dtype, 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"vector({dtype})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _register_elementwise(
    function: Callable[..., Any], arity: int, emit: Callable[..., Any]
) -> None:
    """Compile a function of vectors. A scalar operand is broadcast to every lane."""

    def find_result_type(a: Any, b: Any = None, c: Any = None, d: Any = None) -> _VectorType | None:
        return next((operand for operand in (a, b, c, d) if isinstance(operand, _VectorType)), None)

    def lower_operation(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        vector = signature.return_type
        zero_vector = context.get_constant_null(vector)
        broadcast_mask = ir.VectorType(ir.IntType(32), vector.count)(None)

        def broadcast(value: Any, value_type: Any) -> Any:
            if value_type == vector:
                return value
            number = context.cast(builder, value, value_type, vector.dtype)
            first = builder.insert_element(zero_vector, number, ir.IntType(32)(0))
            return builder.shuffle_vector(first, zero_vector, broadcast_mask)

        return emit(builder, *map(broadcast, operands, signature.args))

    typers: dict[int, Any] = {
        1: lambda a: find_result_type(a),
        2: lambda a, b: find_result_type(a, b),
        4: lambda a, b, c, d: find_result_type(a, b, c, d),
    }
    type_callable(function)(lambda _: typers[arity])
    for position in range(arity):  # of the first operand that is not a scalar
        operand_types = (
            [types.Number] * position + [_VectorType] + [types.Any] * (arity - position - 1)
        )
        lower_builtin(function, *operand_types)(lower_operation)


def _emit_shift_into_exponent(builder: Any, vector: Any) -> Any:
    bits, mantissa = (64, 52) if vector.type.element == ir.DoubleType() else (32, 23)
    integers = ir.VectorType(ir.IntType(bits), vector.type.count)
    shifted = builder.shl(builder.bitcast(vector, integers), integers([mantissa] * integers.count))
    return builder.bitcast(shifted, vector.type)


# "contract" lets a product and a sum become one instruction.
_register_elementwise(operator.add, 2, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_register_elementwise(operator.sub, 2, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_register_elementwise(operator.mul, 2, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_register_elementwise(shift_into_exponent, 1, _emit_shift_into_exponent)
_register_elementwise(
    select_less,
    4,
    lambda builder, a, b, *branches: builder.select(builder.fcmp_ordered("<", a, b), *branches),
)

type_callable(get_lane_count)(lambda _: lambda array: types.intp)
type_callable(create_zero_vector)(lambda _: lambda array: _VectorType(array.dtype))
type_callable(load_vector)(lambda _: lambda values, start: _VectorType(values.dtype))
type_callable(store_vector)(lambda _: lambda values, start, vector: types.none)


@lower_builtin(get_lane_count, types.Array)
def _lower_lane_count(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    return context.get_constant(types.intp, _VectorType(signature.args[0].dtype).count)


@lower_builtin(create_zero_vector, types.Array)
def _lower_zero_vector(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    return context.get_constant_null(signature.return_type)


@lower_builtin(load_vector, types.Array, types.Integer)
@lower_builtin(store_vector, types.Array, types.Integer, _VectorType)
def _lower_access(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    (array, *_), (values, start, *stored) = signature.args, operands
    assert array.layout == "C"
    first = builder.gep(context.make_array(array)(context, builder, values).data, [start])
    if stored:
        vector_type = ir.VectorType(context.get_value_type(array.dtype), stored[0].type.count)
        vector = builder.fptrunc(*stored, vector_type)  # no instruction, for equal types
        builder.store(vector, builder.bitcast(first, vector_type.as_pointer()), align=1)
        return context.get_dummy_value()
    pointer = builder.bitcast(first, context.get_value_type(_VectorType(array.dtype)).as_pointer())
    return builder.load(pointer, align=1)
