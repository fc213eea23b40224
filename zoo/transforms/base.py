"""What every transform is, and the padded form that its maths works on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeVar

import numpy as np

from zoo.data import ragged
from zoo.data.cutting.window import Window
from zoo.data.sequences import Sequences
from zoo.data.tracks import Track, joined
from zoo.kernels.threads import run_shares, thread_count
from zoo.transforms.operations import ARRAYS, NAN, Tensor, TensorOps

_BLOCK_VALUES = 250_000  # a block's temporaries then stay in the processor's cache
_WORK_A_VALUE = 100
_NEVER = 1e7  # a step past the end of any input
PerBlock = TypeVar("PerBlock")


@dataclass(frozen=True)
class Batch:
    """Each modality as (batch, channels, time), NaN after its (batch,) length."""

    signals: dict[str, Tensor]
    lengths: dict[str, Tensor]
    static: Tensor
    features: Tensor | None = None
    shares: Tensor | None = None  # (sequences, pieces), if the batch is of their pieces

    def each(self, change: Callable[[str, Tensor], Tensor]) -> "Batch":
        return replace(self, signals={name: change(name, x) for name, x in self.signals.items()})

    def padded(self, xp: TensorOps) -> "Batch":
        return self.each(
            lambda m, x: xp.where(xp.steps(x) < self.lengths[m][:, None, None], x, NAN)
        )


class Transform:
    """A fitted step from raw values towards a model's inputs.

    A subclass is a dataclass of its state, with a `fit` class method. `apply` is its maths, which
    runs on NumPy arrays when fitting and predicting, and on tensors inside an export.
    """

    def apply(self, batch: Batch, xp: TensorOps) -> Batch:
        raise NotImplementedError

    def renamed(self, channels: dict[str, list[str]]) -> dict[str, list[str]]:
        """The names of the channels that come out."""
        return channels

    def __call__(self, data: Sequences) -> Sequences:
        def applied(batch: Batch) -> tuple[dict[str, Track], np.ndarray | None]:
            batch = self.apply(batch, ARRAYS)
            tracks = {m: _track_of(x, batch.lengths[m]) for m, x in batch.signals.items()}
            return tracks, batch.features

        parts, order = in_blocks(data, applied)
        tracks = {name: joined([own[name] for own, _ in parts])[order] for name in data.tracks}
        tables = [table for _, table in parts if table is not None]
        features = np.concatenate(tables)[order] if tables else data.features
        return data.replace(tracks=tracks, channels=self.renamed(data.channels), features=features)


def _track_of(x: np.ndarray, lengths: np.ndarray) -> Track:
    x = x.transpose(0, 2, 1)
    full = (lengths == x.shape[1]).all()
    rows = x.reshape(-1, x.shape[2]) if full else x[np.arange(x.shape[1]) < lengths[:, None]]
    return Track.of(rows, lengths)


def batch_of(tracks: Mapping[str, Track], static: np.ndarray) -> Batch:
    signals = {m: np.ascontiguousarray(t.padded().transpose(0, 2, 1)) for m, t in tracks.items()}
    return Batch(signals, {name: track.lengths for name, track in tracks.items()}, static)


def batch_from_tensors(
    inputs: Mapping[str, Tensor],
    paces: Mapping[str, float],
    xp: TensorOps,
    window: Window | None = None,
) -> Batch:
    """From raw (batch, time, channels) inputs, trimmed as `Sequences` would trim them.

    A whole `window` ends at its input's last step, so any padding is at the start.
    """
    signals = {name: xp.swapaxes(inputs[name], 1, 2) for name in paces}
    slowest, whole = min(paces.values()), window is not None and window.whole
    firsts, starts, ends = {}, {}, {}
    for name, x in signals.items():
        seen = xp.sum(xp.floats(xp.logical_not(xp.isnan(x))), axis=1) > 0
        steps = xp.floats(xp.steps(x))
        firsts[name] = xp.min(xp.where(seen, steps, _NEVER), axis=1)
        starts[name], ends[name] = 0 * firsts[name], xp.max(xp.where(seen, steps + 1, 0.0), axis=1)
        if window and whole:
            ends[name] = starts[name] + xp.floats(xp.shape(x)[-1])
            starts[name] = xp.minimum(firsts[name], xp.maximum(ends[name] - window.size(name), 0.0))
    if slowest == 1:  # they share one time axis
        starts = dict.fromkeys(paces, reduce(xp.minimum, starts.values()))
        ends = dict.fromkeys(paces, reduce(xp.maximum, ends.values()))
    if not (window and whole) or window.partial:
        leads = [xp.floor((firsts[m] - starts[m]) * slowest / paces[m] + 1e-4) for m in paces]
        measured = reduce(xp.minimum, firsts.values()) < _NEVER
        lead = xp.where(measured, reduce(xp.minimum, leads), 0.0)
        starts = {m: starts[m] + xp.floor(lead * paces[m] / slowest + 1e-4) for m in paces}
    lengths = {name: xp.integers(xp.maximum(ends[name] - starts[name], 0.0)) for name in paces}
    for name, x in signals.items():
        channels = np.zeros((x.shape[1], 1), np.int32)
        signals[name] = xp.pick(
            x, xp.steps(x) + xp.integers(starts[name])[:, None, None] + channels
        )
    return Batch(signals, lengths, inputs.get("static")).padded(xp)


def in_blocks(
    data: Sequences, work: Callable[[Batch], PerBlock]
) -> tuple[list[PerBlock], np.ndarray]:
    """`work` on blocks of similar length, on all cores; and the order that undoes the blocks'."""
    sizes = sum(track.lengths * track.width for track in data.tracks.values())
    blocks = ragged.batches_by_length(np.asarray(sizes), _BLOCK_VALUES)
    threads, results = min(len(blocks), thread_count(_WORK_A_VALUE * np.sum(sizes))), {}

    def job(share: int) -> None:
        for number in range(share, len(blocks), threads):
            tracks = {name: track[blocks[number]] for name, track in data.tracks.items()}
            with np.errstate(all="ignore"):
                results[number] = work(batch_of(tracks, data.static[blocks[number]]))

    run_shares(job, threads)
    return [results[number] for number in range(len(blocks))], np.argsort(np.concatenate(blocks))
