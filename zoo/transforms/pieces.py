"""Scoring a long sample as the mean of its pieces, and an empty one as NaN."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from zoo.data import ragged
from zoo.data.sequences import Sequences
from zoo.data.tracks import Track
from zoo.transforms.base import Batch, Transform
from zoo.transforms.operations import NAN, TensorOps


@dataclass(frozen=True)
class Pieces(Transform):
    """Each sequence as equal pieces of at most `size` steps, or whole. Empty ones are left out.

    Pieces keep their sequence's entry of `rows`. Only a single modality can have a `size`.
    """

    size: int | None

    def apply(self, batch: Batch, xp: TensorOps) -> Batch:
        counts = [xp.sum(xp.count(x), axis=1) for x in batch.signals.values()]
        whole = xp.where(reduce(xp.maximum, counts) > 0, 1.0, NAN)
        if self.size is None:
            return replace(batch, shares=whole)
        ((name, x),), size = batch.signals.items(), self.size
        length = xp.integers(batch.lengths[name])[:, None]
        count = xp.maximum((length + size - 1) // size, 1)
        number = xp.arange((xp.shape(x)[2] + size - 1) // size, dtype="int32")
        least, longer = length // count, length - length // count * count
        starts = number * least + xp.minimum(number, longer)
        steps = starts[..., None] + np.arange(size, dtype=np.int32)
        taken = xp.pick_steps(x, xp.reshape(steps, (xp.shape(x)[0], 1, -1)))
        taken = xp.swapaxes(xp.reshape(taken, (xp.shape(x)[0], x.shape[1], -1, size)), 1, 2)
        pieces = Batch(
            signals={name: xp.reshape(taken, (-1, x.shape[1], size))},
            lengths={name: xp.reshape(least + xp.integers(number < longer), (-1,))},
            static=None,
        ).padded(xp)
        readings = xp.reshape(xp.sum(xp.count(pieces.signals[name]), axis=1), (xp.shape(x)[0], -1))
        used = xp.floats(xp.logical_and(number < count, readings > 0))
        shares = used / xp.maximum(xp.sum(used, axis=1, keepdims=True), 1.0)
        return replace(pieces, shares=whole * shares)

    def __call__(self, data: Sequences) -> Sequences:
        if self.size is not None and data.lengths.max(initial=0) > self.size:
            ((name, track),) = data.tracks.items()
            counts = -(-track.lengths // self.size)
            whole, parts = track.lengths.repeat(counts), counts.repeat(counts)
            lengths = whole // parts + (ragged.positions(counts) < whole % parts)
            pieces = Track.end_to_end(track.flat(), lengths)
            data = data[ragged.owners(counts)].replace(tracks={name: pieces})
        filled = np.any([track.measured_span()[1] > 0 for track in data.tracks.values()], axis=0)
        return data if filled.all() else data[filled]


def mean_of_pieces(values: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """From a row for each piece, in their `owners`' order, to one for each of `count` sequences."""
    counts = np.bincount(owners, minlength=count)
    if (counts == 1).all():
        return values
    means, filled = np.full((count, values.shape[1]), np.nan, values.dtype), counts > 0
    if filled.any():
        sums = np.add.reduceat(values, ragged.starts_of(counts)[filled])
        means[filled] = sums / counts[filled, None].astype(values.dtype)
    return means
