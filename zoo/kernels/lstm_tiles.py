"""One thread's share of a batch: cut into tiles, each taken through every layer while in cache.

Arrays whose number varies between networks come as tables of addresses, so that one compiled
function serves every architecture.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from zoo.kernels import lstm_cell
from zoo.kernels.jit import kernel
from zoo.kernels.matmul import pack
from zoo.kernels.simd import LANES, at, load, padded, splat, store

SEQUENCE, LAST, MEAN = range(3)


@kernel
def pack_weights(nodes: Any, weights: Any, panels: Any, transpose: bool) -> None:
    for node in nodes:
        if node.inputs:
            matrix, depth = at(weights, node.weights), node.inputs + node.units
            if transpose:
                pack(at(panels, node.transposed), matrix, 4 * node.units, depth, transpose)
            else:
                pack(at(panels, node.panels), matrix, depth + 1, 4 * node.units, transpose)


@kernel
def add_gradients(nodes: Any, sums: Any, total: Any) -> None:
    """Add one thread's padded sums to gradients that are laid out like the weights."""
    for node in nodes:
        columns = 4 * node.units
        for k in range(node.inputs + node.units + 1 if node.inputs else 0):
            source = at(sums, node.gradient + k * padded(columns))
            target = at(total, node.weights + k * columns)
            for j in range(columns):
                target[j] += source[j]


@register_jitable
def _scramble(x: Any) -> Any:
    """SplitMix64's finaliser."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def draw_dropout(rates: Any, keys: Any, sequences: int, seed: int) -> Any:
    """Factors of 0 or 1 / (1 - rate), each a pure function of seed, sequence and key."""
    factors = np.zeros((sequences, len(rates) + LANES), np.float32)
    for b in range(sequences):
        state = _scramble(_scramble(np.uint64(seed)) + np.uint64(b))
        for j in range(len(rates)):
            uniform = np.float32(_scramble(state + keys[j]) >> np.uint64(40)) / np.float32(2**24)
            factors[b, j] = (uniform >= rates[j]) / (np.float32(1) - rates[j])
    return factors


@kernel
def _starts(sequences: Any, lengths: Any) -> Any:
    starts = np.zeros(lengths[sequences[0]] + 1, np.intp)
    running = len(sequences)
    for t in range(len(starts) - 1):
        while lengths[sequences[running - 1]] <= t:
            running -= 1
        starts[t + 1] = starts[t] + running
    return starts


@register_jitable
def _dropout_rows(sequences: Any, dropout: Any) -> Any:
    addresses = np.empty(len(sequences), np.intp)
    for r in range(len(sequences)):
        addresses[r] = np.intp(dropout.ctypes.data) + sequences[r] * dropout.strides[0]
    return addresses


@kernel
def _run_layers(
    tables: Any, batch: Any, sequences: Any, starts: Any, memory: Any, record: bool
) -> None:
    nodes = tables[0]
    mask, _, inputs, dropout, panels = batch
    for index in range(len(inputs)):
        units = nodes[index].units
        block = at(memory[0], starts[-1] * nodes[index].h)
        for r in range(len(sequences)):
            step = 0
            for t in range(mask.shape[1]):
                if mask[sequences[r], t]:
                    source = at(inputs[index], (sequences[r] * mask.shape[1] + t) * units)
                    target = at(block, (starts[step] + r) * padded(units))
                    store(target, padded(units) - LANES, splat(0.0))
                    for j in range(units):
                        target[j] = source[j]
                    step += 1
    rows = _dropout_rows(sequences, dropout)
    for index in range(len(inputs), len(nodes)):
        lstm_cell.forward(index, tables, starts, rows, at(panels, 0), memory, record)


@kernel
def _exchange(
    node: Any, mode: int, batch: Any, sequences: Any, starts: Any, ends: Any, inward: bool
) -> None:
    """Add a node's rows to an output or, `inward`, that output's gradient to the rows' gradient.

    As in Keras, a masked step repeats the output before it.
    """
    tape, output = ends
    mask, lengths = batch[0], batch[1]
    units, block = node.units, at(tape, starts[-1] * node.h)
    for r in range(len(sequences)):
        sequence = sequences[r]
        length = lengths[sequence]
        share = np.float32(1 / length if mode == MEAN else 1)
        step = length - 2 if mode == LAST else -1
        for t in range(mask.shape[1] if mode == SEQUENCE else length if mode == MEAN else 1):
            step += mask[sequence, t] if mode == SEQUENCE else 1
            if step >= 0:
                inner = at(block, (starts[step] + r) * padded(units))
                row = sequence * mask.shape[1] + t if mode == SEQUENCE else sequence
                outer = at(output, row * units)
                source, target = (outer, inner) if inward else (inner, outer)
                whole = units // LANES * LANES
                for j in range(0, whole, LANES):
                    store(target, j, load(target, j) + load(source, j) * share)
                for j in range(whole, units):
                    target[j] += source[j] * share


@register_jitable
def _tile(share: Any, lengths: Any, space: Any, first: int, used: int) -> Any:
    """A tile's sequences and starts, its place on the tape, and whether that place is its own."""
    tape, row_size, kept_rows = space[0], space[1], space[2]
    sequences = share[first : first + space[4]]
    starts = _starts(sequences, lengths)
    kept = used + starts[-1] <= kept_rows
    return sequences, starts, at(tape, (used if kept else kept_rows) * row_size), kept


@kernel
def forward(tables: Any, taps: Any, batch: Any, share: Any, space: Any, outputs: Any) -> None:
    """Add to `outputs`, recording the tiles that fit in the tape's kept rows."""
    used = 0
    for first in range(0, len(share), space[4]):
        sequences, starts, tape, kept = _tile(share, batch[1], space, first, used)
        used += starts[-1] * kept
        _run_layers(tables, batch, sequences, starts, (tape, at(space[3], 0)), kept)
        for tap in range(len(taps)):
            ends = (tape, at(outputs[tap], 0))
            _exchange(tables[0][taps[tap, 0]], taps[tap, 1], batch, sequences, starts, ends, False)


@kernel
def backward(tables: Any, taps: Any, batch: Any, share: Any, space: Any, flows: Any) -> None:
    """Fill this share's rows of the inputs' gradients, and add the weights' to `sums`."""
    d_outputs, d_inputs, first_rows, transposed, d_block, sums = flows
    nodes, lengths, work, d_tape = tables[0], batch[1], at(space[3], 0), at(d_block, 0)
    used = 0
    for first in range(0, len(share), space[4]):
        sequences, starts, tape, kept = _tile(share, lengths, space, first, used)
        used += starts[-1] * kept
        if not kept:
            _run_layers(tables, batch, sequences, starts, (tape, work), True)
        for j in range(0, starts[-1] * (nodes[-1].h + padded(nodes[-1].units)), LANES):
            store(d_tape, j, splat(0.0))
        for tap in range(len(taps)):
            ends = (d_tape, at(d_outputs[tap], 0))
            _exchange(nodes[taps[tap, 0]], taps[tap, 1], batch, sequences, starts, ends, True)
        rows, memory = _dropout_rows(sequences, batch[3]), (tape, d_tape, work)
        for index in range(len(nodes) - 1, len(d_inputs) - 1, -1):
            lstm_cell.backward(index, tables, starts, rows, at(transposed, 0), memory, at(sums, 0))
        for index in range(len(d_inputs)):
            units, block = nodes[index].units, at(d_tape, starts[-1] * nodes[index].h)
            for r in range(len(sequences)):
                for step in range(lengths[sequences[r]]):
                    source = at(block, (starts[step] + r) * padded(units))
                    target = at(d_inputs[index], (first_rows[sequences[r]] + step) * units)
                    for j in range(units):
                        target[j] = source[j]
