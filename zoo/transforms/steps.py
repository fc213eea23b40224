"""Magnitudes of vectors, and summaries that bring dense signals to a few common steps."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from zoo.data.sequences import Sequences
from zoo.data.tracks import Track
from zoo.transforms.base import Batch, Transform
from zoo.transforms.blocks import steps_of, summarise_steps, summary_names, with_magnitudes
from zoo.transforms.operations import TensorOps
from zoo.transforms.resolution import Resolution

_STEADY = 1e-3  # of a size; any sensor that moves varies by more


def find_vectors(names: list[str]) -> list[list[int]]:
    """Three channels whose names differ only by x, y and z, or else a modality of three."""
    stems: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for index, name in enumerate(names):
        for axis in re.finditer("[xyz]", name.lower()):
            stems[name[: axis.start()], name[axis.end() :]][axis[0]] = index
    named = [[axes[axis] for axis in "xyz"] for axes in stems.values() if len(axes) == 3]
    return named or ([[0, 1, 2]] if len(names) == 3 and "=" not in "".join(names) else [])


def _size_varies(track: Track, axes: list[int]) -> bool:
    """The size of a direction, such as a phone's gravity, shows only how its parts were rounded."""
    values = track.flat()
    sizes = np.sqrt(sum(values[:, axis] ** 2 for axis in axes))
    largest = np.fmax.reduce(sizes, initial=0)
    return bool(np.fmin.reduce(sizes, initial=np.inf) < (1 - _STEADY) * largest)


@dataclass(frozen=True)
class Magnitudes(Transform):
    vectors: dict[str, list[list[int]]]

    @classmethod
    def fit(cls, data: Sequences) -> "Magnitudes":
        return cls(
            {
                name: [
                    axes for axes in find_vectors(names) if _size_varies(data.tracks[name], axes)
                ]
                for name, names in data.channels.items()
            }
        )

    def renamed(self, channels: dict[str, list[str]]) -> dict[str, list[str]]:
        return {
            modality: names
            + [f"|{' '.join(names[a] for a in axes)}|" for axes in self.vectors[modality]]
            for modality, names in channels.items()
        }

    def apply(self, batch: Batch, xp: TensorOps) -> Batch:
        return batch.each(lambda name, x: with_magnitudes(x, self.vectors[name], xp))


@dataclass(frozen=True)
class Summaries(Transform):
    """What `zoo.layers.StepSummaries` does, once before training instead of in every batch."""

    strides: dict[str, float]
    levels: bool  # whether the steps' own means are kept, or only their offsets

    def renamed(self, channels: dict[str, list[str]]) -> dict[str, list[str]]:
        return {
            m: [
                f"{name} {kind}"
                for kind in summary_names(self.strides[m], self.levels)
                for name in names
            ]
            for m, names in channels.items()
        }

    def resolutions(self, data: Sequences) -> dict[str, np.ndarray]:
        """Of the channels that come out."""
        result = {}
        for name, track in data.tracks.items():
            own, stride = Resolution.of(track), self.strides[name]
            deviation = np.minimum(own.level, stride * own.change)
            kinds = {"mean": own.level, "offset": own.level, "sd": deviation, "change": own.change}
            result[name] = np.hstack([kinds[kind] for kind in summary_names(stride, self.levels)])
        return result

    def apply(self, batch: Batch, xp: TensorOps) -> Batch:
        strides = [self.strides[name] for name in batch.signals]
        count = steps_of([xp.shape(x)[-1] for x in batch.signals.values()], strides, xp)
        lengths = steps_of([batch.lengths[name] for name in batch.signals], strides, xp)
        batch = batch.each(lambda m, x: summarise_steps(x, self.strides[m], count, self.levels, xp))
        return replace(batch, lengths=dict.fromkeys(batch.signals, lengths))

    def __call__(self, data: Sequences) -> Sequences:
        return super().__call__(data).replace(rates=None)
