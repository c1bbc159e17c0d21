"""Numba types for a SIMD vector of eight 64-bit numbers, which is kept in registers."""

from typing import Any

from llvmlite import ir
from numba import extending, types

from .intrinsics import get_element_address

WIDTH = 8


class VectorType(types.Type):
    def __init__(self, name: str, is_float: bool) -> None:
        super().__init__(name)
        self.is_float = is_float


@extending.register_model(VectorType)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: VectorType) -> None:
        element = ir.DoubleType() if vector_type.is_float else ir.IntType(64)
        super().__init__(manager, vector_type, ir.VectorType(element, WIDTH))


def get_vector_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Emit the address of vector ``args[1]`` of the array ``args[0]`` of an intrinsic.

    The offset is in units of `WIDTH` elements.
    """
    offset = builder.mul(args[1], ir.IntType(64)(WIDTH))
    return get_element_address(context, builder, signature.args[0], args[0], offset)
