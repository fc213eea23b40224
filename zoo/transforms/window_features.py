"""Features of whole sequences: levels and trends for all, shape and rhythm for dense signals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from zoo.data import ragged
from zoo.data.sequences import Sequences
from zoo.kernels import features
from zoo.transforms.base import Batch, Transform, in_blocks
from zoo.transforms.blocks import in_blocks as in_segments
from zoo.transforms.operations import ARRAYS, NAN, Tensor, TensorOps
from zoo.transforms.resolution import Resolution

_PERCENTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95], np.float32)
_BANDS, _TILTS = 8, (0, 1, 2)
_LEAST_DENSE_STEPS, _LONGEST_SEGMENT = 16, 2048
_NO_HOLES, _MOST_HOLES, _LEAST_STEPS_BESIDE_HOLES = 0.05, 0.35, 25
_TINY = 1e-12
_SYMMETRIC = 2e-6  # the skew that rounding alone can give to a straight line
_RATIO_RESOLUTION, _CYCLES_RESOLUTION = 3e-3, 0.02  # of a pure number; of the cycles in a segment


def summaries(x: Tensor, xp: TensorOps) -> list[Tensor]:
    """`features.summarise`, each as (batch, channels, 1)."""
    seen, mean = xp.floats(xp.logical_not(xp.isnan(x))), xp.mean_of(x, 2)
    number, count = xp.cumsum(seen, axis=2) * seen, xp.sum(seen, axis=2, keepdims=True)
    first, last = (xp.mean_of(xp.where(xp.equal(number, n), x, NAN), 2) for n in (1.0, count))
    return [mean, xp.extreme(x, -1.0), xp.extreme(x, 1.0), xp.deviation(x), first, last, count]


def _trends(x: Tensor, lengths: Tensor, basic: list[Tensor], xp: TensorOps) -> list[Tensor]:
    """`features.trends`."""
    (*_, first, last, count), lengths = basic, xp.integers(lengths)[:, None, None]
    steps = xp.where(xp.isnan(x), NAN, xp.floats(xp.steps(x)))
    moved, centred = xp.centred(steps, 2), xp.centred(x, 2)
    slope = xp.mean_of(moved * centred, 2) / xp.maximum(xp.mean_of(moved**2, 2), _TINY)
    wait = xp.floats(lengths) - xp.where(count > 0, 1 + xp.extreme(steps, 1.0), 0.0)
    is_late = xp.steps(x) >= lengths // 2
    late, recent = xp.where(is_late, x, NAN), xp.where(xp.steps(x) >= 3 * lengths // 4, x, NAN)
    early_mean, late_mean = xp.mean_of(xp.where(is_late, NAN, x), 2), xp.mean_of(late, 2)
    early_offset = xp.mean_of(xp.where(is_late, NAN, centred), 2)
    rise = xp.mean_of(xp.where(is_late, centred, NAN), 2) - early_offset
    return [
        *(xp.where(count > 1, value, NAN) for value in (last - first, slope)),
        *(wait, early_mean, late_mean, rise),
        *(xp.extreme(late, -1.0), xp.extreme(late, 1.0), xp.mean_of(recent, 2)),
        xp.count(recent),
    ]


def _peak(curve: Tensor, allowed: Tensor, xp: TensorOps) -> tuple[Tensor, Tensor]:
    """The place and height of the highest allowed point, refined by a parabola."""
    # The slight tilt settles ties the same way in every runtime.
    tilted = xp.where(allowed, curve, -1.0) - 1e-5 * xp.floats(xp.steps(curve)) / curve.shape[-1]
    place = xp.highest(tilted)
    before, top, after = (xp.pick(curve, place + shift) for shift in (-1, 0, 1))
    bend = xp.maximum(2 * top - before - after, 1e-4)
    return xp.floats(place) + xp.clip(0.5 * (after - before) / bend, -0.5, 0.5), top


def _rhythm(power: Tensor, segment: int, xp: TensorOps) -> list[Tensor]:
    """The frequency and strength of a repetition, from the autocorrelation.

    As pitch trackers do, it takes the first peak that is half as high as the highest, since a
    signal also repeats at every multiple of its period.
    """
    echo = xp.autocorrelation(power, segment // 2 + 2)
    echo = echo / xp.maximum(echo[..., :1], _TINY)
    below = xp.cumsum(xp.floats(echo < -1e-3), axis=2)
    highest = xp.max(xp.where(below > 0, echo, 0.0), axis=2, keepdims=True)
    high = xp.logical_and(below > 0, echo > 0.5 * highest + 1e-3)
    first_hill = xp.min(xp.where(high, below, 1e9), axis=2, keepdims=True)
    lag, strength = _peak(echo, xp.logical_and(high, below < first_hill + 0.5), xp)
    return [xp.where(lag > 1, 1 / xp.maximum(lag, 1.0), NAN), xp.where(lag > 1, strength, NAN)]


def _bands(segment: int) -> np.ndarray:
    """(frequencies, bands), with 1 where a frequency belongs to a band."""
    edges = np.unique(np.geomspace(2, segment + 1, _BANDS + 1).round().astype(int))[1:-1]
    members = np.searchsorted(edges, np.arange(segment + 1), "right")
    return np.eye(len(edges) + 1, dtype=np.float32)[members]


def _spectral(z: Tensor, segment: int, xp: TensorOps) -> list[Tensor]:
    """Of standardised values, in segments whose spectra are averaged."""
    count = (xp.shape(z)[-1] + segment - 1) // segment
    parts = xp.swapaxes(in_segments(z, segment, count, xp), 2, 3)
    parts = xp.reshape(xp.where(xp.isnan(parts), 0.0, parts), (-1, segment))
    power = xp.reshape(xp.power_spectrum(parts, 2 * segment), (-1, z.shape[1], count, segment + 1))
    power = xp.sum(power, axis=2)
    shares = power / xp.maximum(xp.total(power), _TINY)
    frequencies = np.linspace(0, 0.5, segment + 1, dtype=np.float32)
    # Tilted towards the spectrum of the differences, in which a wandering baseline hardly shows.
    tilts = [np.sin(np.pi * frequencies) ** exponent for exponent in _TILTS]
    place, height = _peak(shares, frequencies > 0, xp)
    return [
        *(place / (2 * segment), height, xp.total(shares * frequencies)),
        -xp.total(shares * xp.log(shares + 1e-9)),
        xp.log(xp.matmul(shares, _bands(segment)) + 1e-4),
        *(value for tilt in tilts for value in _rhythm(power * tilt, segment, xp)),
    ]


def dense_features(x: Tensor, segment: int, reach: int, xp: TensorOps) -> Tensor:
    """(batch, channels, features) of distribution, roughness, spectrum and rhythm.

    Holes are bridged as far as `reach`, since their edges would add power at every frequency.
    """
    x = xp.bridged(x, reach) if reach else x
    x = xp.concatenate([x, x[..., :1] * NAN], axis=2)  # so that even one step has a difference
    mean, centred = xp.mean_of(x, 2), xp.centred(x, 2)
    spread = xp.sqrt(xp.mean_of(centred**2, 2))
    varies = spread > 1e-5 * xp.abs(mean)  # by more than rounding
    z = xp.where(varies, centred / xp.maximum(spread, _TINY), NAN)
    percentiles = xp.quantiles(x, _PERCENTILES)
    changes, squares = x[..., 1:] - x[..., :-1], z * z
    roughness, energy = xp.mean_of(xp.abs(changes), 2), xp.mean_of(changes * changes, 2)
    skew = xp.mean_of(squares * z, 2)
    skew = skew - xp.clip(skew, -_SYMMETRIC, _SYMMETRIC)
    shape = [
        *(skew, xp.log(xp.mean_of(squares * squares, 2))),
        xp.mean_of(changes * changes * changes, 2) / xp.maximum(energy * xp.sqrt(energy), 1e-30),
        xp.mean_of(z * xp.concatenate([z[:, 1:], z[:, :1]], axis=1), 2),  # with the next channel
        *_spectral(z[..., :-1], segment, xp),
    ]
    sizes = [percentiles, percentiles[..., 3:4] - percentiles[..., 1:2], roughness, xp.sqrt(energy)]
    return xp.concatenate([*sizes, xp.where(varies, xp.concatenate(shape, axis=2), NAN)], axis=2)


def _dense_resolutions(own: Resolution, segment: int) -> np.ndarray:
    """(channels, features), in the order of `dense_features`."""
    ratio, frequency = _RATIO_RESOLUTION, _CYCLES_RESOLUTION / segment
    sizes = [0.0] * len(_PERCENTILES) + [own.level, own.change, own.change]
    spectrum = [frequency, ratio, frequency, ratio] + [ratio] * _bands(segment).shape[1]
    shape = [ratio] * 4 + spectrum + [frequency, ratio] * len(_TILTS)
    return np.column_stack(np.broadcast_arrays(*sizes, *shape))


def summary_resolutions(own: Resolution, names: Sequence[str]) -> np.ndarray:
    """(channels, names) for summaries and trends. Counts, and values as they came, are exact."""
    summed = ("mean", "sd", "change", "early mean", "late mean", "rise", "recent mean")
    inexact = dict.fromkeys(summed, own.level) | {"slope": own.slope}
    return np.column_stack([inexact.get(name, np.zeros_like(own.level)) for name in names])


def dense_segments(data: Sequences) -> dict[str, int]:
    """For each modality that is long and has few holes, the length that its spectrum has."""
    segments = {}
    for name, track in data[:: len(data) // 500 + 1].tracks.items():
        length = int(np.median(track.lengths))
        if length < _LEAST_DENSE_STEPS:
            continue
        missing = np.isnan(track.flat()).mean(axis=1)
        holes = np.median(pd.Series(missing).groupby(ragged.owners(track.lengths)).mean())
        enough = holes < _MOST_HOLES and (1 - holes) * length >= _LEAST_STEPS_BESIDE_HOLES
        if enough or missing.mean() < _NO_HOLES:
            segments[name] = min(length, _LONGEST_SEGMENT)
    return segments


@dataclass(frozen=True)
class WindowFeatures(Transform):
    """Adds to `features`. `trends=False` leaves the seven plain summaries of each channel."""

    segments: dict[str, int]
    trends: bool
    kept: np.ndarray | None = None  # the features that varied in training
    reach: int = 8  # steps; see `dense_features`

    def resolutions(self, data: Sequences) -> np.ndarray:
        """Of every feature, whether it is kept or not."""
        each = {name: Resolution.of(track) for name, track in data.tracks.items()}
        groups = [features.SUMMARIES, features.TRENDS] if self.trends else [features.SUMMARIES]
        parts = [summary_resolutions(own, names) for own in each.values() for names in groups]
        parts += [_dense_resolutions(each[name], size) for name, size in self.segments.items()]
        return np.concatenate([part.ravel() for part in parts])

    def pruned(self, table: np.ndarray, resolutions: np.ndarray) -> "WindowFeatures":
        low, high = np.fmin.reduce(table), np.fmax.reduce(table)
        varies = high - low > np.maximum(resolutions, 1e-5 * np.maximum(abs(low), abs(high)))
        varies[0] |= not varies.any()
        return replace(self, kept=np.flatnonzero(varies).astype(np.int32))

    def _dense(self, batch: Batch, xp: TensorOps) -> list[Tensor]:
        return [
            dense_features(batch.signals[m], size, self.reach, xp)
            for m, size in self.segments.items()
        ]

    def _table(self, earlier: Tensor | None, parts: list[Tensor], xp: TensorOps) -> Tensor:
        rows = [xp.reshape(xp.floats(part), (-1, part.shape[1] * part.shape[2])) for part in parts]
        table = xp.concatenate(rows if earlier is None else [earlier, *rows], axis=1)
        return table if self.kept is None else xp.take(table, self.kept, axis=1)

    def apply(self, batch: Batch, xp: TensorOps) -> Batch:
        parts = []
        for name, x in batch.signals.items():
            basic = summaries(x, xp)
            parts.append(xp.concatenate(basic, axis=2))
            if self.trends:
                parts.append(xp.concatenate(_trends(x, batch.lengths[name], basic, xp), axis=2))
        parts += self._dense(batch, xp)
        return replace(batch, features=self._table(batch.features, parts, xp))

    def __call__(self, data: Sequences) -> Sequences:
        """Kernels do the summaries and trends, as clinical windows need so many."""
        parts = []
        for track in data.tracks.values():
            flat = track.flat()
            parts.append(features.summarise(flat, track.lengths))
            parts += [features.trends(flat, track.lengths)] if self.trends else []
        if self.segments:
            dense = data.replace(tracks={name: data.tracks[name] for name in self.segments})
            blocks, order = in_blocks(dense, lambda batch: self._dense(batch, ARRAYS))
            parts += [np.concatenate(part)[order] for part in zip(*blocks, strict=True)]
        return data.replace(features=self._table(data.features, parts, ARRAYS))
