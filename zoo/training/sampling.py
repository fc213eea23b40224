"""Thinning heavily overlapping windows, most of whose values are copies of each other."""

import numpy as np

from zoo.data.sequences import Sequences
from zoo.transforms.preparation import sizes_of

_MOST_VALUES = 60_000_000


def thinned(
    data: Sequences, targets: np.ndarray, seed: int | None, count: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows to keep, and how many each stands for. A rare class keeps all of its own.

    Without a `count`, nothing is left out until the windows hold both many values and more
    than their recordings do.
    """
    room = max(_MOST_VALUES, sum(track.values.size for track in data.tracks.values()))
    wanted = count or len(data) * room / max(1, sizes_of(data).sum())
    if wanted >= len(data):
        return np.arange(len(data)), np.ones(len(data))
    classes = targets.argmax(axis=1)
    counts = np.bincount(classes)
    # The largest quota that every class can be cut down to within the total.
    ordered = np.sort(counts)
    quota = np.max((wanted - np.cumsum(ordered) + ordered) / np.arange(len(ordered), 0, -1))
    chances = np.minimum(1, quota / np.maximum(counts, 1))[classes]
    rows = np.flatnonzero(np.random.default_rng(seed).random(len(data)) < chances)
    return rows, 1 / chances[rows]
