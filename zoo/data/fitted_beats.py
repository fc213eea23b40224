"""What a model remembers of its heartbeats, and bringing new windows of them to its steps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from zoo.data.cutting.heartbeats import filled_share, unit_seconds
from zoo.data.cutting.window import MIN_COVERAGE, Window
from zoo.data.sequences import Sequences
from zoo.data.tracks import Track, grown_together, is_one_rate, trimmed


def ticks_agree(data: Sequences, model: Window, name: str) -> bool:
    """Whether the readings count at the same times, followed as beats or by their stamps."""
    if data.window is None:
        return False
    own, theirs, track = model.clocks[name], data.window.clocks[name], data.tracks[name]
    if theirs.beat:
        return bool(own.beat) or (not own.regular and theirs.slack < theirs.step / 100)
    passed = np.diff(np.asarray(track.places)) / data.window.rates[name]
    return bool(np.mean(abs(passed / (track.values[1:, 0] * own.beat) - 1) < 0.01) > 0.5)


def with_beats(data: Sequences, beats: list[str], rates: Mapping[str, float]) -> Sequences:
    """Windows with these `beats`, at the `rates` that go with that. They hold every reading."""
    changed, old = set(data.beats) ^ set(beats), cast(Window, data.window)
    window = replace(old, rates=old.rates | {name: rates[name] for name in changed}, beats=beats)
    tracks = dict(data.tracks)
    for name in changed:
        track = tracks[name]
        cropped = old.size(name) - track.lengths
        starts = (track.origins - cropped) / old.rates[name]
        # Cropping cost the last bits, which a stored search's fingerprint needs.
        starts = np.where(cropped, (starts - old.nudge).round(9) + old.nudge, starts)
        tracks[name] = replace(
            track,
            places=np.asarray(track.places) / old.rates[name] * rates[name],
            origins=starts * rates[name],
            lengths=np.full(len(data), window.size(name)),
        )
    if is_one_rate(window.rates):
        tracks = grown_together(tracks)
    tracks = trimmed(tracks, window.rates, window)
    return data.replace(tracks=tracks, rates=window.rates, window=window, beats=beats)


@dataclass(frozen=True)
class Beats:
    """How a modality of heartbeats was in training."""

    unit: float  # in seconds
    steady: bool  # nearly every window was full of them, so the model has hardly met a gap

    @classmethod
    def of(cls, track: Track) -> "Beats":
        unit, sample = unit_seconds(track.values), track[:: len(track.lengths) // 5000 + 1]
        return cls(unit, steady=bool(np.mean(filled_share(sample, unit) >= MIN_COVERAGE) > 0.9))
