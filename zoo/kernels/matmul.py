"""Small float32 matrix products, held in registers.

A recurrence needs thousands of products too small to pay for a BLAS call. Each output is summed
in one fixed order, so a row's result doesn't depend on its neighbours.
"""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from zoo.kernels import simd
from zoo.kernels.jit import kernel
from zoo.kernels.simd import LANES, Pointer, at, pointer

_ROWS, _VECTORS = (6, 4) if simd.REGISTERS == 32 else (6, 2)
PANEL = _VECTORS * LANES
Sizes = tuple[int, int, int]  # rows, depth and columns
Strided = tuple[Pointer, int, int]  # a matrix, and the floats in a step along each of two axes


def _emit_block(builder: ir.IRBuilder, rows: int, vectors: int, operands: Any) -> None:
    c, c_row, a, a_row, a_step, b, b_step, depth, accumulate = operands
    number = depth.type
    cells = list(product(range(rows), range(vectors)))

    def address(base: Any, index: Any, stride: Any, offset: Any) -> Any:
        return builder.gep(base, [builder.add(builder.mul(index, stride), offset)])

    targets = {(i, j): address(c, number(i), c_row, number(j * LANES)) for i, j in cells}
    sums = {cell: cgutils.alloca_once_value(builder, simd.FLOATS(None)) for cell in cells}
    with builder.if_then(accumulate):
        for cell in cells:
            builder.store(simd.emit_load(builder, targets[cell]), sums[cell])
    with cgutils.for_range(builder, depth) as loop:
        right = [
            simd.emit_load(builder, address(b, loop.index, b_step, number(j * LANES)))
            for j in range(vectors)
        ]
        for i in range(rows):
            element = address(a, loop.index, a_step, builder.mul(number(i), a_row))
            left = simd.emit_splat(builder, builder.load(element))
            for j in range(vectors):
                total = simd.emit_multiply_add(builder, left, right[j], builder.load(sums[i, j]))
                builder.store(total, sums[i, j])
    for cell in cells:
        simd.emit_store(builder, targets[cell], builder.load(sums[cell]))


@intrinsic
def _block(_: Any, rows: Any, vectors: Any, operands: Any) -> Any:
    """One unrolled loop for each size of block, and a jump to the right one."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        number = values[0].type
        unpacked = cgutils.unpack_tuple(builder, values[2])
        done = builder.append_basic_block()
        size = builder.add(builder.mul(values[0], number(_VECTORS)), values[1])
        switch = builder.switch(size, done)
        for height, width in product(range(1, _ROWS + 1), range(1, _VECTORS + 1)):
            case = builder.append_basic_block()
            switch.add_case(number(height * _VECTORS + width), case)
            builder.position_at_end(case)
            _emit_block(builder, height, width, unpacked)
            builder.branch(done)
        builder.position_at_end(done)

    index = types.intp
    kinds = [pointer, index, pointer, index, index, pointer, index, index, types.boolean]
    return types.none(index, index, types.Tuple(kinds)), lower


@kernel
def _matmul(shape: Sizes, c: tuple[Pointer, int], a: Strided, b: Strided, accumulate: bool) -> None:
    rows, depth, columns = shape
    c_start, c_row = c
    a_start, a_row, a_step = a
    b_start, b_step, b_panel = b
    for panel in range((columns + PANEL - 1) // PANEL):
        vectors = min(_VECTORS, (columns - panel * PANEL + LANES - 1) // LANES)
        right = at(b_start, panel * b_panel)
        for row in range(0, rows, _ROWS):
            target, left = at(c_start, row * c_row + panel * PANEL), at(a_start, row * a_row)
            operands = (target, c_row, left, a_row, a_step, right, b_step, depth, accumulate)
            _block(min(_ROWS, rows - row), vectors, operands)


@register_jitable
def multiply(shape: Sizes, c: Pointer, c_row: int, a: Pointer, a_row: int, panels: Pointer) -> None:
    """C = A B, for B made by `pack`. C's rows are padded."""
    _matmul(shape, (c, c_row), (a, a_row, 1), (panels, PANEL, shape[1] * PANEL), accumulate=False)


@register_jitable
def add_outer_products(
    shape: Sizes, c: Pointer, c_row: int, a: Pointer, a_row: int, b: Pointer, b_row: int
) -> None:
    """C += transpose(A) B. The rows of B and C are padded."""
    _matmul(shape, (c, c_row), (a, 1, a_row), (b, b_row, PANEL), accumulate=True)


@register_jitable
def packed_size(depth: int, columns: int) -> int:
    return depth * ((columns + PANEL - 1) // PANEL * PANEL)


@kernel
def pack(panels: Pointer, matrix: Pointer, depth: int, columns: int, transpose: bool) -> None:
    """Copy a (depth, columns) matrix, or the transpose of one, into contiguous column panels."""
    for first in range(0, columns, PANEL):
        count = min(PANEL, columns - first)
        for k in range(depth):
            target = at(panels, first * depth + k * PANEL)
            for j in range(0, PANEL, LANES):
                simd.store(target, j, simd.splat(0.0))
            if transpose:
                for j in range(count):
                    target[j] = matrix[(first + j) * depth + k]
            else:
                source = at(matrix, k * columns + first)
                whole = count // LANES * LANES
                for j in range(0, whole, LANES):
                    simd.store(target, j, simd.load(source, j))
                for j in range(whole, count):
                    target[j] = source[j]
