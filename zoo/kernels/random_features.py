"""The frozen hidden layers of ELMs and echo-state networks."""

import numpy as np

from zoo.kernels.jit import kernel
from zoo.kernels.matmul import multiply, pack, packed_size
from zoo.kernels.simd import LANES, at, load, multiply_add, padded, store, tanh
from zoo.kernels.threads import run_shares, thread_count

LAST, MEAN, EVERY_STEP = range(3)
_TILE = 48


@kernel
def _aligned_zeros(size: int) -> np.ndarray:
    raw = np.zeros(size + LANES, np.float32)
    return raw[-np.intp(raw.ctypes.data) // 4 % LANES :]


@kernel
def _encode(
    batch: tuple[np.ndarray, ...],
    share: np.ndarray,
    weights: np.ndarray,
    recurrent: bool,
    leak: float,
    mode: int,
    out: np.ndarray,
) -> None:
    values, starts, lengths = batch
    (depth, units), channels = weights.shape, values.shape[1]
    wide = padded(units)
    row = wide + padded(channels + 1)  # the state, then the input and a 1
    panels, z = _aligned_zeros(packed_size(depth, units)), _aligned_zeros(_TILE * wide)
    joined = _aligned_zeros(_TILE * row)
    pack(at(panels, 0), at(weights, 0), depth, units, transpose=False)
    for first in range(0, len(share), _TILE):
        tile = share[first : first + _TILE]
        running = len(tile)
        joined[: _TILE * row * recurrent] = 0
        for t in range(lengths[tile[0]]):
            while lengths[tile[running - 1]] <= t:
                running -= 1
            for r in range(running):
                for j in range(channels):
                    joined[r * row + units + j] = values[starts[tile[r]] + t, j]
                joined[r * row + units + channels] = 1
            left = at(joined, 0 if recurrent else units)
            multiply((running, depth, units), at(z, 0), wide, left, row, at(panels, 0))
            for r in range(running):
                state, length = at(joined, r * row), lengths[tile[r]]
                target = at(out, wide * (starts[tile[r]] + t if mode == EVERY_STEP else tile[r]))
                for j in range(0, wide, LANES):
                    h = tanh(load(at(z, r * wide), j))
                    if recurrent:
                        h = multiply_add(h, leak, load(state, j) * (1 - leak))
                        store(state, j, h)
                    if mode == MEAN:
                        store(target, j, multiply_add(h, 1 / length, load(target, j)))
                    elif mode == EVERY_STEP or t == length - 1:
                        store(target, j, h)


class RandomFeatures:
    """h = (1 - leak) h + leak tanh(x @ kernel + h @ recurrent + bias), or just the tanh of x."""

    def __init__(
        self,
        kernel: np.ndarray,
        bias: np.ndarray,
        recurrent: np.ndarray | None = None,
        leak: float = 1.0,
    ) -> None:
        self.recurrent, self.leak = recurrent is not None, float(leak)
        self.channels, self.units = kernel.shape
        parts = [kernel, bias] if recurrent is None else [recurrent, kernel, bias]
        self.weights = np.ascontiguousarray(np.vstack(parts), np.float32)

    def __call__(self, values: np.ndarray, lengths: np.ndarray, mode: int) -> np.ndarray:
        """A row of states for each sequence, or for each step. An empty sequence gives zeros."""
        if values.shape != (lengths.sum(), self.channels):
            raise ValueError(f"Expected {self.channels} channels; got shape {values.shape}.")
        rows = len(values) if mode == EVERY_STEP else len(lengths)
        out = np.zeros((rows, padded(self.units)), np.float32)
        batch = (np.ascontiguousarray(values, np.float32), np.cumsum(lengths) - lengths, lengths)
        order = np.argsort(-lengths, kind="stable")
        threads = thread_count(len(values) * (self.weights.size + 30 * self.units))

        def job(k: int) -> None:
            share = order[k::threads].copy()
            _encode(batch, share, self.weights, self.recurrent, self.leak, mode, out)

        run_shares(job, threads)
        return out[:, : self.units]
