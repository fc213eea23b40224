"""Heartbeats for any model: their rhythm on even steps, and features of HRV and irregularity.

Cleaning leaves out what fibrillation consists of. So the rhythm is cleaned, while irregularity is
measured on every plausible beat.
"""

from dataclasses import dataclass, replace

import numpy as np

from zoo.data.cutting.heartbeats import BEAT_RATE, unit_seconds
from zoo.data.sequences import Sequences
from zoo.transforms import beats, rhythm_features
from zoo.transforms.base import Batch, Transform
from zoo.transforms.operations import NAN, Tensor, TensorOps

_STEP_MS = 1000 / BEAT_RATE
_LEAST_GAP = _STEP_MS + 50.5  # less may come from rounding two beats to their steps
_REACH = 8  # steps from the nearest beat, beyond which the rhythm is unknown
_LONGEST_SEGMENT = 512  # steps, of which spectra are averaged


def _rhythm_and_features(
    x: Tensor, inside: Tensor, segment: int | None, xp: TensorOps
) -> tuple[Tensor, list[Tensor]]:
    """From intervals in ms, at the steps where they ended. Steps not `inside` are padding."""
    measured = xp.logical_not(xp.isnan(x))
    listed = beats.compacted(xp.concatenate([x, 0 * x + xp.floats(xp.steps(x))], 1), measured, xp)
    rr, steps = listed[:, :1], listed[:, 1:]
    passed = (beats.next_of(steps, xp) - steps) * _STEP_MS
    joined = passed - beats.next_of(rr, xp) < _LEAST_GAP
    normal = beats.is_normal(rr, xp)
    clean, plausible = xp.where(normal, rr, NAN), xp.where(beats.is_plausible(rr, xp), rr, NAN)
    changes = xp.where(joined, xp.abs(beats.next_of(plausible, xp) - plausible), NAN)
    rhythm, change = (
        xp.where(inside, xp.interpolated(beats.spread_out(own, measured, xp), _REACH), NAN)
        for own in (clean, changes)
    )
    if segment is None:
        return xp.concatenate([rhythm, change], axis=1), []
    # The level is then one feature, and not a part of all: it mostly tells people apart.
    level = xp.mean_of(rhythm, 2)
    departures = xp.centred(rhythm, 2) / level
    return xp.concatenate([departures, change / level], axis=1), [
        *rhythm_features.variability(clean, joined, xp),
        *rhythm_features.variability(plausible, joined, xp),
        *rhythm_features.irregularity(plausible, joined, xp),
        rhythm_features.share_of(normal, rr, xp),
        *rhythm_features.bands(departures, segment, xp),
        *rhythm_features.swings(departures, xp),
    ]


@dataclass(frozen=True)
class HeartRhythm(Transform):
    """Each modality of beats becomes its cleaned rhythm and its change from beat to beat."""

    units: dict[str, float]  # ms in a value of 1
    segment: int | None  # the steps that a spectrum is taken over; None for no features

    @classmethod
    def fit(cls, data: Sequences, with_features: bool) -> "HeartRhythm":
        units = {name: 1000 * unit_seconds(data.tracks[name].values) for name in data.beats}
        usual = np.median([data.tracks[name].lengths for name in data.beats])
        return cls(units, int(np.clip(usual, 8, _LONGEST_SEGMENT)) if with_features else None)

    def renamed(self, channels: dict[str, list[str]]) -> dict[str, list[str]]:
        return channels | {
            m: [f"{channels[m][0]} rhythm", f"{channels[m][0]} change"] for m in self.units
        }

    def resolutions(self, prepared: Sequences) -> np.ndarray:
        return np.full(
            0 if prepared.features is None else prepared.features.shape[1],
            rhythm_features.RESOLUTION,
        )

    def apply(self, batch: Batch, xp: TensorOps) -> Batch:
        signals, features = dict(batch.signals), []
        for name, unit in self.units.items():
            inside = xp.steps(signals[name]) < batch.lengths[name][:, None, None]
            signals[name], own = _rhythm_and_features(
                signals[name] * unit, inside, self.segment, xp
            )
            features += own
        table = xp.concatenate(features, axis=2)[:, 0] if features else None
        return replace(batch, signals=signals, features=table)

    def __call__(self, data: Sequences) -> Sequences:
        alone = super().__call__(data.replace(tracks={m: data.tracks[m] for m in self.units}))
        return alone.replace(tracks=data.tracks | alone.tracks, beats=[])
