"""Transforms of heartbeats that are listed one by one, as a ranker's are.

Cleaning and the features have Numba twins, which are hundreds of times faster than the peers. Those
alone allow for timestamps, which an export doesn't take.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from zoo.data import listed_beats
from zoo.data.sequences import Sequences
from zoo.data.tracks import Track
from zoo.kernels import heartbeats
from zoo.kernels.heartbeats import SLACK_BINS, SLACK_SECONDS
from zoo.transforms import beats
from zoo.transforms.base import Batch, Transform
from zoo.transforms.operations import NAN, Tensor, TensorOps
from zoo.transforms.scaling import Scaler

_LEAST_DEVIATION = 1e-3  # ms; a piece that varies less is constant
_USUAL_DEPARTURE = 0.05  # of an interval from its piece's mean, as a share of it


@dataclass(frozen=True)
class UsableBeats(Transform):
    """A step for each beat that is there, and with `clean` normal: see `without_gaps`."""

    clean: bool

    def renamed(self, channels: dict[str, list[str]]) -> dict[str, list[str]]:
        return {"rr": ["interval", "gap", "timed"]}

    def apply(self, batch: Batch, xp: TensorOps) -> Batch:
        rr = batch.signals["rr"][:, :1]
        kept = measured = xp.logical_not(xp.isnan(rr))
        if self.clean:
            normal = beats.is_normal(beats.compacted(rr, measured, xp), xp)
            kept = beats.spread_out(xp.floats(normal), measured, xp) > 0
        dropped = xp.where(xp.logical_and(measured, xp.logical_not(kept)), rr, 0.0)
        so_far = xp.cumsum(xp.concatenate([dropped, xp.floats(xp.isnan(rr))], axis=1), axis=2)
        listed = beats.compacted(xp.concatenate([rr, so_far], axis=1), kept, xp)
        since = listed - xp.concatenate([listed[..., :1], listed[..., :-1]], axis=2)
        rr, gap = listed[:, :1], xp.where(since[:, 2:] > 0.5, NAN, since[:, 1:2])
        signals = {"rr": xp.concatenate([rr, gap, 0 * rr], axis=1)}
        lengths = {"rr": xp.integers(xp.count(rr))[:, 0, 0]}
        return replace(batch, signals=signals, lengths=lengths).padded(xp)

    def kept(self, data: Sequences) -> Track:
        return listed_beats.cleaned(data.tracks["rr"]) if self.clean else data.tracks["rr"]

    def __call__(self, data: Sequences) -> Sequences:
        tracks = {"rr": listed_beats.without_gaps(self.kept(data))}
        return data.replace(tracks=tracks, channels=self.renamed(data.channels))


def _band_power(
    rr: Tensor, gap: Tensor, following: Tensor, band: tuple[float, float, float], xp: TensorOps
) -> Tensor:
    (low, high, least_seconds), count, beyond = band, xp.count(rr), xp.isnan(rr)
    waits = xp.where(xp.logical_and(xp.steps(rr) > 0, xp.logical_not(beyond)), rr + gap, 0.0)
    known = xp.total(xp.floats(xp.isnan(waits))) < 0.5
    times = xp.where(beyond, 0.0, xp.cumsum(xp.where(xp.isnan(waits), 0.0, waits), axis=2)) / 1000
    centred, rr = xp.where(beyond, 0.0, rr - rr[..., :1]), xp.where(beyond, 0.0, rr)
    span, seconds = xp.maximum(xp.max(times, axis=2, keepdims=True), 1e-3), xp.total(rr) / 1000
    width = xp.minimum(high, 0.5 * count / xp.maximum(seconds, 1e-3)) - low
    taper = xp.sin(math.pi * times / span) ** 2
    weights = taper * (rr + xp.where(xp.isnan(following), rr, following)) / 2000
    centred = centred - xp.total(weights * centred) / (xp.total(weights) + 1e-20)
    bins = xp.maximum(xp.ceil(width * 2 * span - SLACK_BINS), 1.0)
    number = np.arange(int(rr.shape[2] * 1.5) + 2, dtype=np.float32)[:, None]
    angles = 2 * math.pi * (low + (number + 0.5) * width / bins) * times
    power = sum(xp.total(weights * centred * wave(angles)) ** 2 for wave in (xp.sin, xp.cos))
    total = xp.sum(xp.where(number < bins, power, 0.0), axis=1, keepdims=True)
    total = total * 2 * width / bins / (xp.total(weights * taper) + 1e-20)
    needed = xp.maximum(heartbeats.LEAST_COVERAGE * span, least_seconds)
    enough = xp.logical_and(count >= 4, seconds + SLACK_SECONDS >= needed)
    return xp.where(xp.logical_and(enough, xp.logical_and(known, width > 0)), total, NAN)


@dataclass(frozen=True)
class Variability(Transform):
    """Sets `features` to those of `zoo.hrv.features`."""

    def apply(self, batch: Batch, xp: TensorOps) -> Batch:
        rr, gap = batch.signals["rr"][:, :1], batch.signals["rr"][:, 1:2]
        if rr.shape[2] > heartbeats.ONE_SEGMENT_BEATS:
            most = heartbeats.ONE_SEGMENT_BEATS
            raise ValueError(
                f"To export HRV features, fit with a `window` of at most {most} beats."
            )
        following = xp.where(beats.next_of(gap, xp) < 0.5, beats.next_of(rr, xp), NAN)
        lf, hf = (_band_power(rr, gap, following, b, xp) for b in (heartbeats.LF, heartbeats.HF))
        balance = xp.where(hf > heartbeats.LEAST_POWER, lf / hf, NAN)
        columns = [*beats.time_domain(rr, following, xp).values(), lf, hf, balance]
        return replace(batch, features=xp.concatenate(columns, axis=2)[:, 0])

    def __call__(self, data: Sequences) -> Sequences:
        track = data.tracks["rr"]
        return data.replace(features=heartbeats.variability(track.flat(), track.lengths))


@dataclass(frozen=True)
class BeatSteps(Transform):
    """Each interval standardised within its piece and by the training set.

    With `relative`, also its departure as a share of the piece's mean.
    """

    scaler: Scaler
    relative: bool

    def renamed(self, channels: dict[str, list[str]]) -> dict[str, list[str]]:
        return {"rr": ["local", "global", "relative"] if self.relative else ["local", "global"]}

    def apply(self, batch: Batch, xp: TensorOps) -> Batch:
        rr = xp.floats(batch.signals["rr"][:, :1])
        centred = xp.centred(rr, 2)
        deviation = xp.sqrt(xp.mean_of(centred**2, 2))
        channels = [xp.where(deviation > _LEAST_DEVIATION, centred / deviation, 0.0)]
        channels.append(self.scaler.apply(rr, xp))
        if self.relative:
            channels.append(centred / (_USUAL_DEPARTURE * xp.mean_of(rr, 2)))
        return replace(batch, signals={"rr": xp.concatenate(channels, axis=1)}).padded(xp)
