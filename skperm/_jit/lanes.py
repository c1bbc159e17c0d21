"""SIMD arithmetic on eight floats, for kernels. Arrays are flat; offsets are in vectors."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

from .intrinsics import call_llvm, has_feature, intrinsic, load_vector, splat, store_vector
from .vectors import WIDTH, VectorType, get_vector_address

type Lanes = Any
"""Supports ``+``, ``-`` and ``*``, also with a float. A mask has one bit per lane."""

_DOUBLE = ir.DoubleType()
_I32 = ir.IntType(32)
_I64 = ir.IntType(64)
_VECTOR = ir.VectorType(_DOUBLE, WIDTH)


_LANES = VectorType("skperm.Lanes", is_float=True)


def _define_operator(operation: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    """Register `instruction` as `operation` between a vector and a vector or a float."""

    @extending.type_callable(operation)
    def make_typer(_context: Any) -> Any:
        def infer_type(left: Any, right: Any) -> Any:
            return _LANES if left == _LANES and right in (_LANES, types.float64) else None

        return infer_type

    @extending.lower_builtin(operation, VectorType, VectorType)
    @extending.lower_builtin(operation, VectorType, types.float64)
    def generate(_context: Any, builder: Any, signature: Any, args: Any) -> Any:
        right = args[1] if signature.args[1] == _LANES else splat(builder, args[1], WIDTH)
        return instruction(builder, args[0], right, flags=["contract"])


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.iadd, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)


def _make_index_vector(values: Any) -> Any:
    values = list(values)
    return ir.Constant(ir.VectorType(_I32, len(values)), values)


def _get_chunk_width(context: Any) -> int:
    """Return the number of lanes that the target can permute in one instruction: 8, 4 or 2."""
    return 8 if has_feature(context, "avx512f") else 4 if has_feature(context, "avx2") else 2


def _get_chunk_addresses(builder: Any, address: Any, xor_mask: Any, chunk_width: int) -> list[Any]:
    """Emit the addresses of a vector's chunks, reordered by the high bits of `xor_mask`."""
    high_bits = builder.and_(xor_mask, _I64(WIDTH - chunk_width))
    return [
        builder.gep(address, [builder.xor(high_bits, _I64(offset))])
        for offset in range(0, WIDTH, chunk_width)
    ]


def _permute_chunk(builder: Any, chunk: Any, xor_mask: Any) -> Any:
    """Emit `chunk` with lane i taken from lane ``(i ^ xor_mask) % chunk_width``.

    Both x86 instructions ignore the high bits of an index, so no masking is needed.
    """
    chunk_width = chunk.type.count
    xor_mask = builder.trunc(xor_mask, _I32)
    if chunk_width == 2:
        is_odd = splat(builder, builder.trunc(xor_mask, ir.IntType(1)), 2)
        return builder.select(
            is_odd, builder.shuffle_vector(chunk, chunk, _make_index_vector([1, 0])), chunk
        )
    if chunk_width == 4:  # AVX2 permutes 32-bit elements, so each double moves as two halves.
        order = builder.xor(
            _make_index_vector(range(8)), splat(builder, builder.add(xor_mask, xor_mask), 8)
        )
        halves = builder.bitcast(chunk, ir.VectorType(ir.FloatType(), 8))
        halves = call_llvm(builder, "llvm.x86.avx2.permps", halves.type, halves, order)
        return builder.bitcast(halves, chunk.type)
    # Build the indices from 32-bit halves, so that a 32-bit xor_mask is broadcast from memory.
    order = builder.xor(
        _make_index_vector(half // 2 for half in range(16)), splat(builder, xor_mask, 16)
    )
    order = builder.bitcast(order, ir.VectorType(_I64, 8))
    return call_llvm(builder, "llvm.x86.avx512.permvar.df.512", chunk.type, chunk, order)


@intrinsic
def load_lanes(_: Any, array: Any, offset: Any) -> Any:
    """Return vector `offset` of `array`, a float32 or float64 array, as float64 lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = get_vector_address(context, builder, signature, args)
        vector = load_vector(builder, address, context.get_data_type(array.dtype), WIDTH)
        return builder.fpext(vector, _VECTOR)

    return _LANES(array, types.int64), generate


@intrinsic
def load_permuted(_: Any, array: Any, offset: Any, xor_mask: Any) -> Any:
    """Return vector `offset` of `array`, with element ``i ^ xor_mask`` in lane i."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = get_vector_address(context, builder, signature, args)
        chunk_width = _get_chunk_width(context)
        chunks = [
            _permute_chunk(builder, load_vector(builder, address, _DOUBLE, chunk_width), args[2])
            for address in _get_chunk_addresses(builder, start, args[2], chunk_width)
        ]
        while len(chunks) > 1:
            all_lanes = _make_index_vector(range(2 * chunks[0].type.count))
            pairs = zip(chunks[::2], chunks[1::2], strict=True)
            chunks = [builder.shuffle_vector(*pair, all_lanes) for pair in pairs]
        return chunks[0]

    return _LANES(array, types.int64, types.int64), generate


@intrinsic
def store_permuted(_: Any, array: Any, offset: Any, xor_mask: Any, lanes: Any) -> Any:
    """Store lane i of `lanes` in element ``i ^ xor_mask`` of vector `offset` of `array`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = get_vector_address(context, builder, signature, args)
        chunk_width = _get_chunk_width(context)
        for chunk_index, address in enumerate(
            _get_chunk_addresses(builder, start, args[2], chunk_width)
        ):
            chunk_lanes = _make_index_vector(
                range(chunk_index * chunk_width, (chunk_index + 1) * chunk_width)
            )
            chunk = builder.shuffle_vector(args[3], args[3], chunk_lanes)
            store_vector(builder, address, _permute_chunk(builder, chunk, args[2]))

    return types.void(array, types.int64, types.int64, _LANES), generate


def _make_comparison(symbol: str) -> Any:
    """Return an intrinsic that compares two vectors by the operator `symbol` and returns a mask."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.fcmp_ordered(symbol, *args), ir.IntType(WIDTH))

    def compare(_: Any, left: Any, right: Any) -> Any:
        return types.uint8(_LANES, _LANES), generate

    return intrinsic(compare)


less = _make_comparison("<")
equal = _make_comparison("==")


@intrinsic
def where(_: Any, mask: Any, if_set: Any, if_clear: Any) -> Any:
    """Return `if_set` in the lanes whose bit is set in `mask`, and `if_clear` in the others."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.VectorType(ir.IntType(1), WIDTH))
        selected = builder.select(bits, args[1], args[2])
        if _get_chunk_width(context) == 2:
            return selected
        # On x86, the fence prevents a masked store, which the next load would wait for.
        return call_llvm(builder, "llvm.arithmetic.fence.v8f64", _VECTOR, selected)

    return _LANES(types.uint8, _LANES, _LANES), generate
