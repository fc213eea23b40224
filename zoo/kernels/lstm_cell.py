"""One LSTM layer over one tile of sequences, forward and backward.

A tile's sequences are sorted longest first and stored step by step: rows `starts[t]` to
`starts[t + 1]` hold step t of those that are still running, so padding takes no room. Vector lanes
run across units. Rows are padded to whole vectors, and copies may overshoot into the padding or
into a place that is written next; spare lanes never mix with real ones.

    z = [x * dropout, h, 1] @ [kernel; recurrent_kernel; bias]      # gates i, f, g, o, as in Keras
    c = f * c + i * g
    h = o * tanh(c)
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from zoo.kernels.jit import kernel
from zoo.kernels.matmul import add_outer_products, multiply
from zoo.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    at,
    clip,
    load,
    multiply_add,
    padded,
    prefetch,
    splat,
    store,
    tanh,
    where_less,
)

# A node is an input or a layer. Blocks of the tape are given as floats per row of the tile.
NODE = np.dtype(
    [
        (name, np.intp)
        for name in (
            "units",
            "inputs",
            "hard",
            "first_source",
            "last_source",
            "dropout_column",  # -1 without dropout
            "weights",  # offsets into the weights, their panels and their padded gradients
            "panels",
            "transposed",
            "gradient",
            "h",  # blocks of the tape
            "joined",
            "gates",
            "c",
        )
    ]
)
TILE = 24  # sequences
GRADIENT_ROWS = 4 * TILE  # rows gathered before they are added to the weights' gradient
_AHEAD = 512  # floats; the tape has left the near caches by the time it is read back


class Tables(NamedTuple):
    """A network's wiring."""

    nodes: np.ndarray  # of NODE
    sources: np.ndarray  # node numbers, of which each node reads a range


@register_jitable
def joined_width(inputs: int, units: int) -> int:
    return padded(inputs + units + LANES)


@register_jitable
def gate_width(units: int) -> int:
    """Four gates and an overshoot, in an odd number of vectors to spread over the cache."""
    return (padded(4 * units) // LANES + 1 | 1) * LANES


@register_jitable
def _gate(z: Lanes, hard: int) -> Lanes:
    if hard:
        return clip(multiply_add(z, 0.2, 0.5), 0.0, 1.0)
    return multiply_add(tanh(z * 0.5), 0.5, 0.5)


@register_jitable
def _gate_slope(value: Lanes, hard: int) -> Lanes:
    slope = value * (1.0 - value)
    return where_less(0.0, slope, 0.2, 0.0) if hard else slope


@register_jitable
def _flush(x: Lanes) -> Lanes:
    """Zero what has all but vanished, before it turns denormal and slows the processor."""
    return where_less(x, 1e-24, where_less(-1e-24, x, 0.0, x), x)


@kernel
def forward(
    index: int,
    tables: Tables,
    starts: np.ndarray,
    dropout: np.ndarray,
    panels: Pointer,
    memory: tuple[Pointer, Pointer],
    record: bool,
) -> None:
    """Fill node `index`'s h block. Without `record`, its other blocks are left alone."""
    nodes, sources = tables
    tape, work = memory
    node = nodes[index]
    rows, units, inputs, hard = starts[-1], node.units, node.inputs, node.hard
    wide, row, z_row = padded(units), joined_width(inputs, units), gate_width(units)
    h, z = at(tape, rows * node.h), work
    for j in range(0, (starts[1] - starts[0]) * z_row, LANES):
        store(z, j, splat(0.0))
    for t in range(len(starts) - 1):
        first, count = starts[t], starts[t + 1] - starts[t]
        before = starts[max(t - 1, 0)]
        if record:
            joined = at(tape, rows * node.joined + first * row)
            c = at(tape, rows * node.c + first * wide)
            c_before = at(tape, rows * node.c + before * wide)
        else:
            joined = at(work, TILE * z_row)
            c = c_before = at(joined, TILE * row)
        column = 0
        for s in range(node.first_source, node.last_source):
            source = nodes[sources[s]]
            width = padded(source.units)
            x = at(tape, rows * source.h + first * width)
            for r in range(count):
                for j in range(0, width, LANES):
                    value = load(x, r * width + j)
                    if node.dropout_column >= 0:
                        value = value * load(at(dropout[r], node.dropout_column), column + j)
                    store(joined, r * row + column + j, value)
            column += source.units
        for r in range(count):
            for j in range(0, wide, LANES):
                value = load(h, (before + r) * wide + j) if t else splat(0.0)
                store(joined, r * row + inputs + j, value)
            joined[r * row + inputs + units] = 1.0
        shape = (count, inputs + units + 1, 4 * units)
        multiply(shape, z, z_row, joined, row, at(panels, node.panels))
        # Two short loops, because the processor overlaps more of their long tanh chains.
        for r in range(count):
            for j in range(0, wide, LANES):
                i = _gate(load(z, r * z_row + j), hard)
                f = _gate(load(z, r * z_row + units + j), hard)
                g = tanh(load(z, r * z_row + 2 * units + j))
                carried = f * load(c_before, r * wide + j) if t else splat(0.0)
                store(c, r * wide + j, multiply_add(i, g, carried))
                if record:
                    gates = at(tape, rows * node.gates + 4 * ((first + r) * wide + j))
                    store(gates, 0, i)
                    store(gates, LANES, f)
                    store(gates, 2 * LANES, g)
        for r in range(count):
            for j in range(0, wide, LANES):
                o = _gate(load(z, r * z_row + 3 * units + j), hard)
                store(h, (first + r) * wide + j, o * tanh(load(c, r * wide + j)))
                if record:
                    store(tape, rows * node.gates + 4 * ((first + r) * wide + j) + 3 * LANES, o)


@kernel
def backward(
    index: int,
    tables: Tables,
    starts: np.ndarray,
    dropout: np.ndarray,
    transposed: Pointer,
    memory: tuple[Pointer, Pointer, Pointer],
    sums: Pointer,
) -> None:
    """Pass node `index`'s block of `d_tape` on to its sources, and add to its weights' `sums`."""
    nodes, sources = tables
    tape, d_tape, work = memory
    node = nodes[index]
    rows, units, inputs, hard = starts[-1], node.units, node.inputs, node.hard
    wide, row, z_row = padded(units), joined_width(inputs, units), gate_width(units)
    c, d_h = at(tape, rows * node.c), at(d_tape, rows * node.h)
    d_c = work
    d_joined = at(d_c, TILE * wide)
    d_gates = at(d_joined, TILE * row)
    for j in range(0, TILE * (wide + row), LANES):
        store(work, j, splat(0.0))
    waiting = 0
    for t in range(len(starts) - 2, -1, -1):
        first, count = starts[t], starts[t + 1] - starts[t]
        before = starts[max(t - 1, 0)]
        waiting += count
        d_z = at(d_gates, (GRADIENT_ROWS - waiting) * z_row)
        for r in range(count - 1, -1, -1):
            for j in range(0, row, LANES):
                prefetch(tape, rows * node.joined + (first + r) * row + j)
            # Last vector first, so that its overshoot into the next gate is overwritten.
            for j in range(wide - LANES, -1, -LANES):
                here = (first + r) * wide + j
                gates = at(tape, rows * node.gates + 4 * here)
                for gate in range(4):
                    prefetch(gates, gate * LANES - 4 * _AHEAD)
                prefetch(c, (before + r) * wide + j - _AHEAD)
                prefetch(d_h, (before + r) * wide + j)
                i, f = load(gates, 0), load(gates, LANES)
                g, o = load(gates, 2 * LANES), load(gates, 3 * LANES)
                c_before = load(c, (before + r) * wide + j) if t else splat(0.0)
                squashed = tanh(load(c, here))
                dh = _flush(load(d_h, here))
                dc = multiply_add(dh * o, 1.0 - squashed * squashed, load(d_c, r * wide + j))
                store(d_c, r * wide + j, _flush(dc * f))
                store(d_z, r * z_row + j, dc * g * _gate_slope(i, hard))
                store(d_z, r * z_row + units + j, dc * c_before * _gate_slope(f, hard))
                store(d_z, r * z_row + 2 * units + j, dc * i * (1.0 - g * g))
                store(d_z, r * z_row + 3 * units + j, dh * squashed * _gate_slope(o, hard))
        shape = (count, 4 * units, inputs + units)
        multiply(shape, d_joined, row, d_z, z_row, at(transposed, node.transposed))
        column = 0
        for s in range(node.first_source, node.last_source):
            source = nodes[sources[s]]
            width = padded(source.units)
            d_x = at(d_tape, rows * source.h + first * width)
            for r in range(count):
                for j in range(0, width, LANES):
                    value = load(d_joined, r * row + column + j)
                    if node.dropout_column >= 0:
                        value = value * load(at(dropout[r], node.dropout_column), column + j)
                    store(d_x, r * width + j, load(d_x, r * width + j) + value)
            column += source.units
        if t:
            for r in range(count):
                for j in range(0, wide, LANES):
                    there = (before + r) * wide + j
                    store(d_h, there, load(d_h, there) + load(d_joined, r * row + inputs + j))
        if t == 0 or waiting + first - before > GRADIENT_ROWS:
            shape = (inputs + units + 1, waiting, 4 * units)
            joined = at(tape, rows * node.joined + first * row)
            add_outer_products(
                shape, at(sums, node.gradient), padded(4 * units), joined, row, d_z, z_row
            )
            waiting = 0
