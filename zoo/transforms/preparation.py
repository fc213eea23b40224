"""The chain of transforms that one model needs, chosen from the shape of the data."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from zoo.data.sequences import FEATURES, Sequences
from zoo.data.tracks import joined
from zoo.kernels.features import SUMMARIES
from zoo.transforms.base import Batch, Transform
from zoo.transforms.gaps import GapFilling
from zoo.transforms.heart_rhythm import HeartRhythm
from zoo.transforms.operations import TensorOps
from zoo.transforms.scaling import Scaling, WindowScaling
from zoo.transforms.steps import Magnitudes, Summaries
from zoo.transforms.window_features import WindowFeatures, dense_segments

# What a model reads: one grid of scaled steps, each modality at its own rate, or window features
# alone, scaled or as they are.
Reads = Literal["steps", "signals", "scaled features", "features"]
_BLOCK_VALUES, _FITTING_VALUES = 8_000_000, 20_000_000


@dataclass(frozen=True)
class Inputs:
    """How a model's inputs are made. No value is "auto" here."""

    reads: Reads
    scaling: str = "robust"
    fill: str = "forward"
    gaps: str = "none"
    front_end: str = "none"
    strides: dict[str, float] = field(default_factory=dict)
    normalise: bool = False
    features: Literal["none", "summaries", "all"] = "all"


def sizes_of(data: Sequences) -> np.ndarray:
    return np.sum([track.lengths * track.width for track in data.tracks.values()], axis=0)


def blocks_of(data: Sequences) -> list[np.ndarray]:
    """Runs of sequences that are small enough to copy out of their recordings."""
    ends = np.flatnonzero(np.diff(np.cumsum(sizes_of(data)) // _BLOCK_VALUES)) + 1
    return np.split(np.arange(len(data)), ends)


@dataclass(frozen=True)
class Preparation:
    transforms: list[Transform]
    keeps_steps: bool

    @classmethod
    def fit(cls, data: Sequences, inputs: Inputs) -> tuple["Preparation", Sequences]:
        """The preparation, and `data` prepared."""
        share = _FITTING_VALUES / max(1, sizes_of(data).sum())
        chosen = np.random.default_rng(0).random(len(data)) < max(share, 200 / len(data))
        sample = data if chosen.all() else data[chosen]
        transforms: list[Transform] = []

        def add(transform: Transform) -> None:
            nonlocal sample
            transforms.append(transform)
            sample = transform(sample)

        earlier = np.zeros(0)
        if data.beats:
            add(rhythm := HeartRhythm.fit(sample, with_features=inputs.features != "none"))
            earlier = rhythm.resolutions(sample)
        segments = dense_segments(sample) if inputs.features == "all" else {}
        dense = segments or inputs.front_end != "none" or inputs.reads == "signals"
        if dense and any((magnitudes := Magnitudes.fit(sample)).vectors.values()):
            add(magnitudes)
        resolutions: dict[str, np.ndarray] = {}
        if inputs.features != "none":
            add(whole := WindowFeatures(segments, inputs.features == "all"))
            resolutions[FEATURES] = np.r_[earlier, whole.resolutions(sample)]
            if whole.trends and sample.features is not None:
                transforms[-1] = whole = whole.pruned(sample.features, resolutions[FEATURES])
                sample = sample.replace(features=sample.features[:, whole.kept])
                resolutions[FEATURES] = resolutions[FEATURES][whole.kept]
        keeps_steps = inputs.reads in ("steps", "signals")
        if not keeps_steps:
            sample = sample.replace(tracks={})
        if inputs.normalise:
            add(WindowScaling())
        if inputs.front_end == "summaries":
            summaries = Summaries(inputs.strides, levels=inputs.features == "none")
            resolutions |= summaries.resolutions(sample)
            add(summaries)
        if inputs.reads != "features":
            add(Scaling.fit(sample, inputs.scaling == "robust", resolutions))
        if keeps_steps:
            add(GapFilling.fit(sample, inputs.gaps, inputs.fill == "forward"))
        preparation = cls(transforms, keeps_steps)
        if chosen.all():
            return preparation, sample
        sample = data  # frees the prepared sample before the whole is prepared
        return preparation, preparation.in_blocks(data)

    def __call__(self, data: Sequences) -> Sequences:
        """`data` must already follow the schema."""
        for transform in self.transforms:
            if not len(data := transform(data)):  # no piece is left
                break
        return data if self.keeps_steps else data.replace(tracks={})

    def in_blocks(self, data: Sequences) -> Sequences:
        """The same, without ever holding more than a block's intermediate values."""
        if len(blocks := blocks_of(data)) == 1:
            return self(data)
        parts = [part for rows in blocks if len(part := self(data[rows].replace(rows=rows)))]
        if not parts:
            return data[:0]
        data = data[np.concatenate([part.rows for part in parts])]
        tracks = {
            name: joined([part.tracks.pop(name) for part in parts])
            for name in list(parts[0].tracks)
        }
        tables = [part.features for part in parts if part.features is not None]
        return data.replace(
            tracks=tracks,
            channels=parts[0].channels,
            rates=parts[0].rates,
            beats=[],
            static=np.concatenate([part.static for part in parts]),
            features=np.concatenate(tables) if tables else None,
        )

    def apply(self, batch: Batch, xp: TensorOps) -> Batch:
        for transform in self.transforms:
            batch = transform.apply(batch, xp)
        return batch


def plain_summaries(data: Sequences) -> tuple[np.ndarray, list[str]]:
    """Each channel's summaries and the static features, as they are, with their names."""
    prepared = Preparation([WindowFeatures({}, trends=False)], keeps_steps=False).in_blocks(data)
    channels = [name for names in data.channels.values() for name in names]
    names = [f"{summary} of {name}" for name in channels for summary in SUMMARIES]
    return np.hstack([np.asarray(prepared.features), data.static]), names + data.static_names
