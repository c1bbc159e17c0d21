"""Machine operations that numba does not offer, written as portable LLVM IR.

Vector operations work on 64-byte blocks, which LLVM splits to suit the processor. They take
a C-contiguous array and a flat offset, and check no bounds: callers pad their arrays.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

# Typed as Any, or a type checker would require callers to pass the typing context argument.
intrinsic: Any = extending.intrinsic

BLOCK_WORDS = 8
LANES = 32

_I32 = ir.IntType(32)
_I64 = ir.IntType(64)


def call_llvm(builder: Any, name: str, return_type: Any, *args: Any) -> Any:
    """Emit a call of the LLVM function `name`, and declare the function if necessary."""
    signature = ir.FunctionType(return_type, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def has_feature(context: Any, name: str) -> bool:
    """Return whether the target processor has the instruction set extension `name`."""
    return f"+{name}" in context.codegen().magic_tuple()[2].split(",")


def get_element_address(
    context: Any, builder: Any, array_type: Any, array: Any, offset: Any
) -> Any:
    """Emit the address of the element of `array` at the flat index `offset`."""
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _cast_to_vector_pointer(builder: Any, address: Any, element: Any, lane_count: int) -> Any:
    return builder.bitcast(address, ir.VectorType(element, lane_count).as_pointer())


def load_vector(builder: Any, address: Any, element: Any, lane_count: int) -> Any:
    pointer = _cast_to_vector_pointer(builder, address, element, lane_count)
    return builder.load(pointer, align=1, typ=ir.VectorType(element, lane_count))


def store_vector(builder: Any, address: Any, vector: Any) -> None:
    pointer = _cast_to_vector_pointer(builder, address, vector.type.element, vector.type.count)
    builder.store(vector, pointer, align=1)


def splat(builder: Any, value: Any, lane_count: int) -> Any:
    """Emit a vector with `value` in each of its `lane_count` lanes."""
    empty = ir.Constant(ir.VectorType(value.type, lane_count), None)
    first = builder.insert_element(empty, value, _I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_I32, lane_count), None))


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@intrinsic
def count_trailing_zeros(_: Any, word: Any) -> Any:
    """Return the index of the lowest set bit of `word`, or 64 if `word` is 0."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.uint64), generate


@intrinsic
def multiply_high(_: Any, left: Any, right: Any) -> Any:
    """Return the upper 64 bits of the unsigned 128-bit product of `left` and `right`."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.trunc(builder.lshr(product, wide(64)), _I64)

    return types.uint64(types.uint64, types.uint64), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Prefetch the cache line of the element of `array` at the flat index `offset`."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address = builder.bitcast(
            get_element_address(context, builder, array, *args), cgutils.voidptr_t
        )
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))

    return types.void(array, types.int64), generate


@intrinsic
def compare_elements(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Return a mask whose bit i is ``array[offset + i] == value``, for i below `LANES`."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        block = load_vector(
            builder, get_element_address(context, builder, array, *args[:2]), args[2].type, LANES
        )
        equal = builder.icmp_unsigned("==", block, splat(builder, args[2], LANES))
        return builder.zext(builder.bitcast(equal, ir.IntType(LANES)), _I64)

    return types.uint64(array, types.int64, array.dtype), generate


@intrinsic
def copy_block(_: Any, target: Any, target_offset: Any, source: Any, source_offset: Any) -> Any:
    """Copy 16 elements from `source` at `source_offset` to `target` at `target_offset`."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        element = context.get_data_type(source.dtype)
        block = load_vector(
            builder, get_element_address(context, builder, source, *args[2:]), element, 16
        )
        address = get_element_address(context, builder, target, *args[:2])
        store_vector(builder, address, block)

    return types.void(target, types.int64, source, types.int64), generate


def _sum_over_rows(context: Any, builder: Any, signature: Any, args: Any, accumulate: Any) -> Any:
    """Emit a loop over the blocks of ``left[i]`` and ``right[j]``, and return its vector total.

    `args` is (left, i, right, j). ``accumulate(total, left_block, right_block)`` emits the update.
    """
    element = context.get_data_type(signature.args[0].dtype)
    left = context.make_array(signature.args[0])(context, builder, args[0])
    width = builder.extract_value(left.shape, 1)
    total = cgutils.alloca_once_value(
        builder, ir.Constant(ir.VectorType(element, BLOCK_WORDS), None)
    )
    with cgutils.for_range_slice(builder, _I64(0), width, _I64(BLOCK_WORDS)) as (column, _):
        blocks = []
        for side in (0, 2):
            offset = builder.add(builder.mul(args[side + 1], width), column)
            address = get_element_address(
                context, builder, signature.args[side], args[side], offset
            )
            blocks.append(load_vector(builder, address, element, BLOCK_WORDS))
        builder.store(accumulate(builder.load(total), *blocks), total)
    return builder.load(total)


@intrinsic
def count_shared_bits(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """Return the number of bits set in both ``left[i]`` and ``right[j]``.

    The row length must be a multiple of `BLOCK_WORDS`.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def accumulate(total: Any, a: Any, b: Any) -> Any:
            return builder.add(
                total, call_llvm(builder, "llvm.ctpop.v8i64", a.type, builder.and_(a, b))
            )

        lanes = _sum_over_rows(context, builder, signature, args, accumulate)
        return call_llvm(builder, "llvm.vector.reduce.add.v8i64", _I64, lanes)

    return types.int64(left, types.int64, right, types.int64), generate


def _make_row_reduction(emit_term: Any) -> Any:
    """Return an intrinsic that sums `emit_term` over the element pairs of two float rows.

    The order of summation is fixed, so the rounding is the same at every call site.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def accumulate(total: Any, a: Any, b: Any) -> Any:
            return builder.fadd(total, emit_term(builder, a, b))

        lanes = _sum_over_rows(context, builder, signature, args, accumulate)
        for half in (4, 2, 1):
            order = [lane ^ half for lane in range(BLOCK_WORDS)]
            mask = ir.Constant(ir.VectorType(_I32, BLOCK_WORDS), order)
            lanes = builder.fadd(lanes, builder.shuffle_vector(lanes, lanes, mask))
        return builder.extract_element(lanes, _I32(0))

    def reduce_rows(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
        return types.float64(left, types.int64, right, types.int64), generate

    return intrinsic(reduce_rows)


def _emit_absolute_difference(builder: Any, a: Any, b: Any) -> Any:
    return call_llvm(builder, "llvm.fabs.v8f64", a.type, builder.fsub(a, b))


def _emit_squared_difference(builder: Any, a: Any, b: Any) -> Any:
    difference = builder.fsub(a, b)
    return builder.fmul(difference, difference)


# Each takes (left, i, right, j) and reduces left[i] and right[j] to a float: the dot product, the
# L1 distance and the squared L2 distance. The row length must be a multiple of BLOCK_WORDS.
compute_dot_product = _make_row_reduction(ir.IRBuilder.fmul)
compute_l1_distance = _make_row_reduction(_emit_absolute_difference)
compute_squared_distance = _make_row_reduction(_emit_squared_difference)
