"""A whole circuit of LSTM layers as one forward and one backward call."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from zoo.kernels import lstm_tiles, scratch
from zoo.kernels.lstm_cell import GRADIENT_ROWS, NODE, TILE, Tables, gate_width, joined_width
from zoo.kernels.lstm_tiles import SEQUENCE, Flows, PackedBatch, Workspace
from zoo.kernels.matmul import packed_size
from zoo.kernels.simd import LANES, padded
from zoo.kernels.threads import run_shares, thread_count

# Floats of activations kept for the backward pass, which computes the rest again tile by tile.
_TAPE_LIMIT = 72_000_000
_TILE_ROWS = 8192  # long sequences go in smaller tiles, so that working memory stays reusable
_GATE_COST = 2000  # multiply-adds that take as long as the gates of one vector of units
Size = TypeVar("Size")  # of an axis, which Keras may not know yet


class Cell(NamedTuple):
    units: int
    sources: tuple[int, ...]  # the nodes whose outputs it reads, concatenated
    hard: bool
    dropout: float
    serial: int = 0  # with the seed, decides its dropout in whichever circuit it runs


class Circuit:
    """Wiring and memory layout. Nodes are the inputs, then the cells; a tap is (node, mode)."""

    def __init__(
        self, inputs: Sequence[int], cells: Sequence[Cell], taps: Sequence[tuple[int, int]]
    ) -> None:
        self.inputs = list(inputs)
        self.units = [*inputs, *(cell.units for cell in cells)]
        self.taps = np.array(taps, np.intp)
        self.sizes = dict.fromkeys(("weights", "panels", "transposed", "gradient", "tape"), 0)
        self.weight_shapes: list[tuple[int, ...]] = []
        self.work_size = 0
        nodes = np.zeros(len(self.units), NODE)
        nodes["units"] = self.units
        nodes["h"] = [self._reserve("tape", padded(units)) for units in self.units]
        self.outputs_size = self.sizes["tape"]
        sources: list[int] = []
        rates: list[float] = []
        keys: list[int] = []
        for node, cell in zip(nodes[len(inputs) :], cells, strict=True):
            node["inputs"] = sum(self.units[source] for source in cell.sources)
            node["hard"] = cell.hard
            node["first_source"] = len(sources)
            sources += cell.sources
            node["last_source"] = len(sources)
            node["dropout_column"] = len(rates) if cell.dropout else -1
            if cell.dropout:
                rates += [cell.dropout] * node["inputs"]
                keys += [(cell.serial << 20) + column for column in range(node["inputs"])]
            self._place(node, int(node["inputs"]), cell.units)
        vectors = sum(padded(cell.units) for cell in cells) // LANES
        self.step_cost = self.sizes["weights"] + _GATE_COST * vectors
        self.tables = Tables(nodes, np.array(sources, np.intp))
        self.dropout = (np.array(rates, np.float32), np.array(keys, np.uint64))

    def _reserve(self, area: str, size: int) -> int:
        self.sizes[area] += size
        return self.sizes[area] - size

    def _place(self, node: np.void, inputs: int, units: int) -> None:
        depth, row = inputs + units + 1, joined_width(inputs, units)
        node["weights"] = self._reserve("weights", depth * 4 * units)
        node["panels"] = self._reserve("panels", packed_size(depth, 4 * units))
        node["transposed"] = self._reserve("transposed", packed_size(4 * units, depth - 1))
        node["gradient"] = self._reserve("gradient", depth * padded(4 * units))
        node["joined"] = self._reserve("tape", row)
        node["gates"] = self._reserve("tape", 4 * padded(units))
        node["c"] = self._reserve("tape", padded(units))
        self.weight_shapes += [(inputs, 4 * units), (units, 4 * units), (4 * units,)]
        work = GRADIENT_ROWS * gate_width(units) + TILE * (row + padded(units))
        self.work_size = max(self.work_size, work)

    def output_shapes(self, batch: Size, steps: Size) -> list[tuple[Size | int, ...]]:
        return [
            (batch, steps, self.units[node]) if mode == SEQUENCE else (batch, self.units[node])
            for node, mode in self.taps.tolist()
        ]


def _addresses(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([array.ctypes.data for array in arrays], np.intp)


def _checked(arrays: Sequence[np.ndarray], shapes: list[tuple[int, ...]]) -> list[np.ndarray]:
    """The kernels trust their addresses, so every shape is checked here."""
    if [array.shape for array in arrays] != shapes:
        raise ValueError(
            f"An LSTM's inputs and mask must share their batch and time axes. Expected shapes "
            f"{shapes}, received {[array.shape for array in arrays]}."
        )
    return [np.ascontiguousarray(array, np.float32) for array in arrays]


class Pass:
    """One batch's way through a circuit. It shares nothing with any other pass.

    `mask` is (batch, time), `inputs` are (batch, time, channels), and `weights` holds each cell's
    kernel, recurrent kernel and bias in Keras' layout. `seed` draws the dropout.
    """

    def __init__(
        self,
        circuit: Circuit,
        mask: np.ndarray,
        inputs: Sequence[np.ndarray],
        weights: Sequence[np.ndarray],
        seed: int = 0,
        thread_limit: int = 0,
    ) -> None:
        self.circuit = circuit
        self.inputs = _checked(inputs, [(*mask.shape, width) for width in circuit.inputs])
        self.output_shapes = circuit.output_shapes(*mask.shape)
        self.weights = np.concatenate(weights, axis=None, dtype=np.float32)
        if len(self.weights) != circuit.sizes["weights"]:
            raise ValueError(f"Expected LSTM weights of shapes {circuit.weight_shapes}.")
        self.borrowed: list[np.ndarray] = []
        self.lengths = mask.sum(axis=1, dtype=np.intp)
        order = np.argsort(-self.lengths, kind="stable")[: np.count_nonzero(self.lengths)]
        threads = thread_count(int(self.lengths.sum()) * circuit.step_cost, thread_limit)
        threads = max(1, min(threads, len(order)))
        self.shares = [order[first::threads].copy() for first in range(threads)]
        self.tile = TILE
        while self.tile > TILE // 4 and self._largest_tile(self.shares[0]) > _TILE_ROWS:
            self.tile //= 2
        self.spaces: list[Workspace] = []
        dropout = lstm_tiles.draw_dropout(*circuit.dropout, len(mask), seed)
        panels = self._packed("panels")
        mask = np.array(mask, bool, order="C")
        self.batch = PackedBatch(mask, self.lengths, _addresses(self.inputs), dropout, panels)

    def _take(self, size: int) -> np.ndarray:
        self.borrowed.append(scratch.take(size))
        return self.borrowed[-1]

    def _packed(self, area: str) -> np.ndarray:
        panels = self._take(self.circuit.sizes[area])
        lstm_tiles.pack_weights(
            self.circuit.tables.nodes, self.weights, panels, area == "transposed"
        )
        return panels

    def _largest_tile(self, share: np.ndarray) -> int:
        return int(self.lengths[share[: self.tile]].sum())

    def _space(self, share: np.ndarray, floats: int, recording: bool) -> Workspace:
        """Room for the first tiles that fit in `floats`. The last place serves all later ones."""
        row = self.circuit.sizes["tape"] if recording else self.circuit.outputs_size
        lengths = self.lengths[share].tolist()
        ends = [0]
        for first in range(0, len(lengths), self.tile):
            ends.append(ends[-1] + sum(lengths[first : first + self.tile]))
        places = min(max(1, bisect_right(ends, floats // row) - 1), len(ends) - 1)
        kept = ends[places] if floats and places == len(ends) - 1 else ends[places - 1]
        tape, work = self._take(ends[places] * row), self._take(self.circuit.work_size)
        return Workspace(tape, row, kept, work, self.tile)

    def forward(self, keep: bool = False) -> list[np.ndarray]:
        """One array a tap. `keep` makes a following `backward` faster."""
        circuit = self.circuit
        outputs = [np.zeros(shape, np.float32) for shape in self.output_shapes]
        addresses = _addresses(outputs)
        limit = _TAPE_LIMIT // len(self.shares) if keep else 0
        spaces = [self._space(share, limit, keep) for share in self.shares]
        run_shares(
            lambda k: lstm_tiles.forward(
                circuit.tables, circuit.taps, self.batch, self.shares[k], spaces[k], addresses
            ),
            len(spaces),
        )
        self.spaces = spaces if keep else []
        return outputs

    def backward(self, d_outputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Gradients of the inputs (unmasked steps only, as `x[mask]`), then of the weights."""
        circuit = self.circuit
        d_outputs = _checked(d_outputs, self.output_shapes)
        spaces = self.spaces or [self._space(share, 0, recording=True) for share in self.shares]
        first_rows = np.cumsum(self.lengths) - self.lengths
        d_inputs = [np.empty((self.lengths.sum(), width), np.float32) for width in circuit.inputs]
        transposed, gradient_size = self._packed("transposed"), circuit.sizes["gradient"]
        flows = [
            Flows(
                _addresses(d_outputs),
                _addresses(d_inputs),
                first_rows,
                transposed,
                d_tape=self._take(self._largest_tile(share) * circuit.outputs_size),
                sums=self._take(gradient_size)[:gradient_size],
            )
            for share in self.shares
        ]

        def job(k: int) -> None:
            flows[k].sums.fill(0)
            lstm_tiles.backward(
                circuit.tables, circuit.taps, self.batch, self.shares[k], spaces[k], flows[k]
            )

        run_shares(job, len(spaces))
        total = np.zeros_like(self.weights)
        for flow in flows:
            lstm_tiles.add_gradients(circuit.tables.nodes, flow.sums, total)
        d_weights, start = [], 0
        for shape in circuit.weight_shapes:
            size = math.prod(shape)
            d_weights.append(total[start : start + size].reshape(shape))
            start += size
        return d_inputs + d_weights

    def close(self) -> None:
        """Hand back the working memory; the pass can't be used again."""
        while self.borrowed:
            scratch.give_back(self.borrowed.pop())
