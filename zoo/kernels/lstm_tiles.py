"""One thread's share of a batch: cut into tiles, each taken through every layer while in cache.

Arrays whose number varies between networks come as tables of addresses, so that one compiled
function serves every architecture.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from zoo.kernels import lstm_cell
from zoo.kernels.jit import kernel
from zoo.kernels.lstm_cell import Tables
from zoo.kernels.matmul import pack
from zoo.kernels.simd import LANES, Pointer, at, load, padded, splat, store

SEQUENCE, LAST, MEAN = range(3)


class PackedBatch(NamedTuple):
    mask: np.ndarray
    lengths: np.ndarray
    inputs: np.ndarray  # addresses
    dropout: np.ndarray
    panels: np.ndarray


class Workspace(NamedTuple):
    """One thread's working memory."""

    tape: np.ndarray
    row_size: int
    kept_rows: int  # of the tape, which belong to one tile each; later tiles share the rest
    work: np.ndarray
    tile: int  # sequences


class Flows(NamedTuple):
    """What one thread's backward pass reads and writes."""

    d_outputs: np.ndarray  # addresses
    d_inputs: np.ndarray  # addresses
    first_rows: np.ndarray  # of each sequence in `d_inputs`
    transposed: np.ndarray
    d_tape: np.ndarray
    sums: np.ndarray


@kernel
def pack_weights(
    nodes: np.ndarray, weights: np.ndarray, panels: np.ndarray, transpose: bool
) -> None:
    for node in nodes:
        if node.inputs:
            matrix, depth = at(weights, node.weights), node.inputs + node.units
            if transpose:
                pack(at(panels, node.transposed), matrix, 4 * node.units, depth, transpose)
            else:
                pack(at(panels, node.panels), matrix, depth + 1, 4 * node.units, transpose)


@kernel
def add_gradients(nodes: np.ndarray, sums: np.ndarray, total: np.ndarray) -> None:
    """Add one thread's padded sums to gradients that are laid out like the weights."""
    for node in nodes:
        if not node.inputs:
            continue
        columns = 4 * node.units
        for k in range(node.inputs + node.units + 1):
            source = at(sums, node.gradient + k * padded(columns))
            target = at(total, node.weights + k * columns)
            for j in range(columns):
                target[j] += source[j]


@register_jitable
def _scramble(x: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def draw_dropout(rates: np.ndarray, keys: np.ndarray, sequences: int, seed: int) -> np.ndarray:
    """Factors of 0 or 1 / (1 - rate), each a pure function of seed, sequence and key."""
    factors = np.zeros((sequences, len(rates) + LANES), np.float32)
    for b in range(sequences):
        state = _scramble(_scramble(np.uint64(seed)) + np.uint64(b))
        for j in range(len(rates)):
            uniform = np.float32(_scramble(state + keys[j]) >> np.uint64(40)) / np.float32(2**24)
            factors[b, j] = (uniform >= rates[j]) / (np.float32(1) - rates[j])
    return factors


@kernel
def _starts(sequences: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    starts = np.zeros(lengths[sequences[0]] + 1, np.intp)
    running = len(sequences)
    for t in range(len(starts) - 1):
        while lengths[sequences[running - 1]] <= t:
            running -= 1
        starts[t + 1] = starts[t] + running
    return starts


@register_jitable
def _dropout_rows(sequences: np.ndarray, dropout: np.ndarray) -> np.ndarray:
    addresses = np.empty(len(sequences), np.intp)
    for r in range(len(sequences)):
        addresses[r] = np.intp(dropout.ctypes.data) + sequences[r] * dropout.strides[0]
    return addresses


@kernel
def _run_layers(
    tables: Tables,
    batch: PackedBatch,
    sequences: np.ndarray,
    starts: np.ndarray,
    memory: tuple[Pointer, Pointer],
    record: bool,
) -> None:
    nodes, mask, inputs = tables.nodes, batch.mask, batch.inputs
    tape, _ = memory
    for index in range(len(inputs)):
        units = nodes[index].units
        block = at(tape, starts[-1] * nodes[index].h)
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
    rows = _dropout_rows(sequences, batch.dropout)
    for index in range(len(inputs), len(nodes)):
        lstm_cell.forward(index, tables, starts, rows, at(batch.panels, 0), memory, record)


@kernel
def _exchange(
    node: np.record,
    mode: int,
    batch: PackedBatch,
    sequences: np.ndarray,
    starts: np.ndarray,
    ends: tuple[Pointer, Pointer],
    inward: bool,
) -> None:
    """Add a node's rows to an output or, `inward`, that output's gradient to the rows' gradient.

    As in Keras, a masked step repeats the output before it.
    """
    tape, output = ends
    mask, lengths = batch.mask, batch.lengths
    units, block = node.units, at(tape, starts[-1] * node.h)
    for r in range(len(sequences)):
        sequence = sequences[r]
        length = lengths[sequence]
        share = np.float32(1 / length if mode == MEAN else 1)
        step = length - 2 if mode == LAST else -1
        steps = mask.shape[1] if mode == SEQUENCE else length
        for t in range(1 if mode == LAST else steps):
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
def _tile(
    share: np.ndarray, lengths: np.ndarray, space: Workspace, first: int, used: int
) -> tuple[np.ndarray, np.ndarray, Pointer, bool]:
    """A tile's sequences and starts, its place on the tape, and whether that place is its own."""
    sequences = share[first : first + space.tile]
    starts = _starts(sequences, lengths)
    kept = used + starts[-1] <= space.kept_rows
    first_row = used if kept else space.kept_rows
    return sequences, starts, at(space.tape, first_row * space.row_size), kept


@kernel
def forward(
    tables: Tables,
    taps: np.ndarray,
    batch: PackedBatch,
    share: np.ndarray,
    space: Workspace,
    outputs: np.ndarray,
) -> None:
    """Add to `outputs`, recording the tiles that fit in the tape's kept rows."""
    used = 0
    for first in range(0, len(share), space.tile):
        sequences, starts, tape, kept = _tile(share, batch.lengths, space, first, used)
        used += starts[-1] * kept
        _run_layers(tables, batch, sequences, starts, (tape, at(space.work, 0)), kept)
        for tap in range(len(taps)):
            node, mode = tables.nodes[taps[tap, 0]], taps[tap, 1]
            ends = (tape, at(outputs[tap], 0))
            _exchange(node, mode, batch, sequences, starts, ends, inward=False)


@kernel
def backward(
    tables: Tables,
    taps: np.ndarray,
    batch: PackedBatch,
    share: np.ndarray,
    space: Workspace,
    flows: Flows,
) -> None:
    """Fill this share's rows of the inputs' gradients, and add the weights' to `sums`."""
    nodes, lengths, d_inputs = tables.nodes, batch.lengths, flows.d_inputs
    work, d_tape = at(space.work, 0), at(flows.d_tape, 0)
    transposed, sums = at(flows.transposed, 0), at(flows.sums, 0)
    used = 0
    for first in range(0, len(share), space.tile):
        sequences, starts, tape, kept = _tile(share, lengths, space, first, used)
        used += starts[-1] * kept
        if not kept:
            _run_layers(tables, batch, sequences, starts, (tape, work), record=True)
        for j in range(0, starts[-1] * (nodes[-1].h + padded(nodes[-1].units)), LANES):
            store(d_tape, j, splat(0.0))
        for tap in range(len(taps)):
            node, mode = nodes[taps[tap, 0]], taps[tap, 1]
            ends = (d_tape, at(flows.d_outputs[tap], 0))
            _exchange(node, mode, batch, sequences, starts, ends, inward=True)
        rows, memory = _dropout_rows(sequences, batch.dropout), (tape, d_tape, work)
        for index in range(len(nodes) - 1, len(d_inputs) - 1, -1):
            lstm_cell.backward(index, tables, starts, rows, transposed, memory, sums)
        for index in range(len(d_inputs)):
            units, block = nodes[index].units, at(d_tape, starts[-1] * nodes[index].h)
            for r in range(len(sequences)):
                for step in range(lengths[sequences[r]]):
                    source = at(block, (starts[step] + r) * padded(units))
                    target = at(d_inputs[index], (flows.first_rows[sequences[r]] + step) * units)
                    for j in range(units):
                        target[j] = source[j]
