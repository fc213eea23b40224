"""Magnitudes of vectors, and summaries that bring dense signals to a few common steps."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

from zoo.data.sequences import Sequences
from zoo.engine.tensors import TensorOps
from zoo.layers.front_ends import steps_of, summarise_steps, summary_names, with_magnitudes
from zoo.transforms.base import Batch, Transform


def find_vectors(names: list[str]) -> list[list[int]]:
    """Three channels whose names differ only by x, y and z, or else a modality of three."""
    stems: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for index, name in enumerate(names):
        for axis in re.finditer("[xyz]", name.lower()):
            stems[name[: axis.start()], name[axis.end() :]][axis[0]] = index
    named = [[axes[axis] for axis in "xyz"] for axes in stems.values() if len(axes) == 3]
    return named or ([[0, 1, 2]] if len(names) == 3 and "=" not in "".join(names) else [])


@dataclass(frozen=True)
class Magnitudes(Transform):
    vectors: dict[str, list[list[int]]]

    @classmethod
    def fit(cls, data: Sequences) -> "Magnitudes":
        return cls({name: find_vectors(names) for name, names in data.channels.items()})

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

    def apply(self, batch: Batch, xp: TensorOps) -> Batch:
        strides = [self.strides[name] for name in batch.signals]
        count = steps_of([xp.shape(x)[-1] for x in batch.signals.values()], strides, xp)
        lengths = steps_of([batch.lengths[name] for name in batch.signals], strides, xp)
        batch = batch.each(lambda m, x: summarise_steps(x, self.strides[m], count, self.levels, xp))
        return replace(batch, lengths=dict.fromkeys(batch.signals, lengths))

    def __call__(self, data: Sequences) -> Sequences:
        return super().__call__(data).replace(rates=None)
