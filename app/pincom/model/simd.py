"""Explicit SIMD for the loops that numba's vectoriser leaves slow.

A vector is 128 bytes: 16 rows of float64, or 128 rows of uint8. LLVM splits it into whatever
registers the processor has. Offsets count elements from the start of a C-ordered array and are
not checked.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from pincom.model.jit import kernel

VECTOR_BYTES = 128


@kernel
def aligned_vectors(count: int) -> NDArray[np.uint8]:
    """Room for vectors, none of which straddles a cache line: that halves the speed of a load."""
    room = np.empty((count + 1) * VECTOR_BYTES, np.uint8)
    first = -np.int64(room.ctypes.data) % VECTOR_BYTES
    return room[first : first + count * VECTOR_BYTES]


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        count = VECTOR_BYTES * 8 // vector.dtype.bitwidth
        super().__init__(manager, vector, ir.VectorType(element, count))  # type: ignore[no-untyped-call]


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(_Vector(array_type.dtype))
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer()), vector


def _load(_: Any, array: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, vector = _address(context, builder, array, args[0], args[1])
        return builder.load(address, align=1, typ=vector)

    return _Vector(array.dtype)(array, types.intp), build


def _store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args[0], args[1])[0], align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, value), build


def _repeat(_: Any, scalar: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        first = builder.insert_element(vector(ir.Undefined), args[0], ir.IntType(32)(0))
        everywhere = ir.VectorType(ir.IntType(32), vector.count)(None)
        return builder.shuffle_vector(first, first, everywhere)

    return _Vector(scalar)(scalar), build


def _multiply_add(_: Any, left: Any, right: Any, total: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0].type
        shape = ir.FunctionType(vector, [vector] * 3)
        name = f"llvm.fmuladd.v{vector.count}f64"
        return builder.call(builder.module.declare_intrinsic(name, fnty=shape), args)

    return total(left, right, total), build


def _choose(_: Any, value: Any, limit: Any, at_most: Any, above: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.icmp_unsigned("<=", args[0], args[1]), args[2], args[3])

    return above(value, limit, at_most, above), build


def _count_equal(_: Any, left: Any, right: Any, counts: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        equal = builder.icmp_unsigned("==", args[0], args[1])
        return builder.add(args[2], builder.zext(equal, args[2].type))

    return counts(left, right, counts), build


load: Callable[..., Any] = intrinsic(_load)
store: Callable[..., Any] = intrinsic(_store)
repeat: Callable[..., Any] = intrinsic(_repeat)
multiply_add: Callable[..., Any] = intrinsic(_multiply_add)
choose: Callable[..., Any] = intrinsic(_choose)
count_equal: Callable[..., Any] = intrinsic(_count_equal)
