"""SIMD operations that treat a block as 32 uint16 lanes (shorts).

A mask is a block whose lanes are all ones or all zeros, as comparisons give on AVX2 and NEON.
"""

from typing import Any

from llvmlite import ir
from numba import types

from .blocks import BLOCK
from .intrinsics import call_llvm, has_feature, intrinsic, splat

N_SHORTS = 32

_I8 = ir.IntType(8)
_I16 = ir.IntType(16)
_I32 = ir.IntType(32)
_SHORTS = ir.VectorType(_I16, N_SHORTS)


def _make_vector(element: Any, values: Any) -> Any:
    values = list(values)
    return ir.Constant(ir.VectorType(element, len(values)), values)


def _extend_to_mask(builder: Any, conditions: Any, block_type: Any) -> Any:
    return builder.bitcast(builder.sext(conditions, _SHORTS), block_type)


@intrinsic
def compare_shorts_equal(_: Any, left: Any, right: Any) -> Any:
    """Return the mask of the lanes in which `left` equals `right`."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        operands = (builder.bitcast(block, _SHORTS) for block in args)
        return _extend_to_mask(builder, builder.icmp_unsigned("==", *operands), args[0].type)

    return BLOCK(BLOCK, BLOCK), generate


@intrinsic
def compute_min_shorts(_: Any, left: Any, right: Any) -> Any:
    """Return the unsigned minimum of `left` and `right` in each lane."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        operands = (builder.bitcast(block, _SHORTS) for block in args)
        minimum = call_llvm(builder, "llvm.umin.v32i16", _SHORTS, *operands)
        return builder.bitcast(minimum, args[0].type)

    return BLOCK(BLOCK, BLOCK), generate


@intrinsic
def expand_to_mask(_: Any, bits: Any) -> Any:
    """Return the mask in which each of the 32 low `bits` sets one lane."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        halves = builder.bitcast(splat(builder, builder.trunc(args[0], _I32), 16), _SHORTS)
        lane_bits = _make_vector(_I16, (1 << lane // 2 for lane in range(N_SHORTS)))
        is_set = builder.icmp_unsigned("==", builder.and_(halves, lane_bits), lane_bits)
        return _extend_to_mask(builder, is_set, context.get_value_type(BLOCK))

    return BLOCK(types.uint64), generate


@intrinsic
def select_bits(_: Any, mask: Any, if_set: Any, if_clear: Any) -> Any:
    """Return the bits of `if_set` where `mask` is set, and those of `if_clear` elsewhere."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.xor(builder.and_(builder.xor(args[1], args[2]), args[0]), args[2])

    return BLOCK(BLOCK, BLOCK, BLOCK), generate


def _exchange_lanes_if(builder: Any, shorts: Any, xor_mask: Any, distance: int) -> Any:
    """Emit `shorts`, with lanes i and ``i ^ distance`` exchanged if `xor_mask` has that bit."""
    order = _make_vector(_I32, (lane ^ distance for lane in range(N_SHORTS)))
    has_bit = builder.icmp_unsigned("!=", builder.and_(xor_mask, _I32(distance)), _I32(0))
    mask = splat(builder, builder.sext(has_bit, _I16), N_SHORTS)
    difference = builder.xor(shorts, builder.shuffle_vector(shorts, shorts, order))
    return builder.xor(shorts, builder.and_(difference, mask))


def _permute_halves(builder: Any, shorts: Any, xor_mask: Any) -> Any:
    """Emit `shorts`, permuted by the four low bits of `xor_mask` with AVX2's two shuffles."""
    byte_xor = builder.trunc(builder.shl(builder.and_(xor_mask, _I32(1)), _I32(1)), _I8)
    byte_order = builder.xor(_make_vector(_I8, range(32)), splat(builder, byte_xor, 32))
    pair_xor = builder.lshr(xor_mask, _I32(1))
    pair_order = builder.xor(_make_vector(_I32, range(8)), splat(builder, pair_xor, 8))
    halves = []
    for start in (0, 16):
        half = builder.shuffle_vector(shorts, shorts, _make_vector(_I32, range(start, start + 16)))
        for name, order in (("pshuf.b", byte_order), ("permd", pair_order)):
            half = builder.bitcast(half, order.type)
            half = call_llvm(builder, f"llvm.x86.avx2.{name}", order.type, half, order)
        halves.append(builder.bitcast(half, ir.VectorType(_I16, 16)))
    return builder.shuffle_vector(*halves, _make_vector(_I32, range(N_SHORTS)))


@intrinsic
def permute_shorts(_: Any, block: Any, xor_mask: Any) -> Any:
    """Return the block whose lane i is ``block[i ^ xor_mask]``, for an `xor_mask` below 32."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        shorts = builder.bitcast(args[0], _SHORTS)
        xor_mask = builder.trunc(args[1], _I32)
        if has_feature(context, "avx512bw"):
            xor_masks = splat(builder, builder.trunc(xor_mask, _I16), N_SHORTS)
            order = builder.xor(_make_vector(_I16, range(N_SHORTS)), xor_masks)
            shorts = call_llvm(builder, "llvm.x86.avx512.permvar.hi.512", _SHORTS, shorts, order)
        elif has_feature(context, "avx2"):
            shorts = _permute_halves(builder, shorts, xor_mask)
            shorts = _exchange_lanes_if(builder, shorts, xor_mask, 16)
        else:
            for distance in (1, 2, 4, 8, 16):
                shorts = _exchange_lanes_if(builder, shorts, xor_mask, distance)
        return builder.bitcast(shorts, args[0].type)

    return BLOCK(BLOCK, types.int64), generate
