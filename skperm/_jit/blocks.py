"""SIMD operations on 512-bit blocks, for kernels. A block is a row of an (n, 8) word matrix."""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types

from .intrinsics import (
    BLOCK_WORDS,
    call_llvm,
    intrinsic,
    load_vector,
    splat,
    store_vector,
)
from .vectors import VectorType, get_vector_address

BLOCK_BITS = 64 * BLOCK_WORDS
type Block = Any
"""Supports ``&``, ``|`` and ``^``."""

_I64 = ir.IntType(64)


BLOCK = VectorType("skperm.Block", is_float=False)


def _define_operator(operation: Any, instruction: Any) -> None:
    """Register the LLVM `instruction` as the binary `operation` on two blocks."""
    extending.type_callable(operation)(
        lambda _: lambda left, right: BLOCK if left == right == BLOCK else None
    )
    extending.lower_builtin(operation, VectorType, VectorType)(
        lambda _context, builder, _signature, args: instruction(builder, *args)
    )


_define_operator(operator.and_, ir.IRBuilder.and_)
_define_operator(operator.or_, ir.IRBuilder.or_)
_define_operator(operator.xor, ir.IRBuilder.xor)


@intrinsic
def load_block(_: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return load_vector(
            builder, get_vector_address(context, builder, signature, args), _I64, BLOCK_WORDS
        )

    return BLOCK(array, types.int64), generate


@intrinsic
def store_block(_: Any, array: Any, row: Any, block: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        store_vector(builder, get_vector_address(context, builder, signature, args), args[2])

    return types.void(array, types.int64, BLOCK), generate


@intrinsic
def broadcast_word(_: Any, word: Any) -> Any:
    """Return a block with `word` in each of its 8 words."""
    return BLOCK(types.int64), lambda _c, builder, _s, args: splat(builder, args[0], BLOCK_WORDS)


@intrinsic
def find_nonzero_words(_: Any, block: Any) -> Any:
    """Return a mask whose bit i is set if word i of `block` is nonzero."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        is_nonzero = builder.icmp_unsigned("!=", args[0], ir.Constant(args[0].type, None))
        return builder.zext(builder.bitcast(is_nonzero, ir.IntType(BLOCK_WORDS)), _I64)

    return types.uint64(BLOCK), generate


@intrinsic
def add_bit_counts(_: Any, counts: Any, block: Any) -> Any:
    """Return `counts` plus, word by word, the number of set bits in `block`."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.add(args[0], call_llvm(builder, "llvm.ctpop.v8i64", args[1].type, args[1]))

    return BLOCK(BLOCK, BLOCK), generate


@intrinsic
def sum_block_pair(_: Any, first: Any, second: Any) -> Any:
    """Return the word sums of `first` and `second` in one reduction. Each must be below 2**32."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        packed = builder.add(args[0], builder.shl(args[1], splat(builder, _I64(32), BLOCK_WORDS)))
        total = call_llvm(builder, "llvm.vector.reduce.add.v8i64", _I64, packed)
        halves = builder.and_(total, _I64(2**32 - 1)), builder.lshr(total, _I64(32))
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(types.int64, 2)(BLOCK, BLOCK), generate
