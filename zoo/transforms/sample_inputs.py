"""From raw samples to the standardised windows that a ranking model reads."""

from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from zoo import hrv
from zoo.data import ragged
from zoo.data.ranges import Ranges, check_not_blurred
from zoo.data.samples import Arrays, Samples, read_samples
from zoo.data.sequences import Sequences, numbered
from zoo.data.tracks import Track
from zoo.errors import check_count
from zoo.kernels import features
from zoo.transforms.resolution import Resolution
from zoo.transforms.scaling import Scaler
from zoo.transforms.window_features import summary_resolutions

_PAPER_BEATS = 60
_BEATS_RESOLUTION = 0.2  # in ms, and each HRV feature's own unit; float32 holds RR to 1e-4 ms
LEAST_DEVIATION = 1e-3  # ms; a window that varies less is constant
USUAL_DEPARTURE = 0.05  # of an interval from its window's mean, as a share of it
AnySamples: TypeAlias = Arrays | Samples | Sequences


class Windows(NamedTuple):
    """Every sample's windows in order, how many each has (at least one), and which are empty."""

    inputs: Samples
    counts: np.ndarray
    empty: np.ndarray

    def of(self, samples: np.ndarray) -> "Windows":
        chosen = ragged.rows_of(self.counts, samples)
        return Windows(self.inputs[chosen], self.counts[samples], self.empty[samples])

    def mean(self, per_window: np.ndarray) -> np.ndarray:
        """From a row for each window to a row for each sample."""
        if len(per_window) == len(self.counts):
            return per_window
        sums = np.add.reduceat(per_window, ragged.starts_of(self.counts))
        return (sums.T / self.counts.astype(sums.dtype)).T


def _within_each(values: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    """Departures from the window's mean, relative to its deviation and to that mean."""
    summary = features.summarise(values, lengths)[:, 0]
    mean, deviation = (summary[:, features.SUMMARIES.index(name)] for name in ("mean", "sd"))
    deviation = np.where(deviation > LEAST_DEVIATION, deviation, np.inf)
    centred = values[:, 0] - mean.repeat(lengths)
    return [centred / unit.repeat(lengths) for unit in (deviation, USUAL_DEPARTURE * mean)]


def _equal_parts(lengths: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The sizes of each length's parts, and how many parts it has."""
    counts = np.maximum(-(-lengths // most), 1)
    whole, parts = lengths.repeat(counts), counts.repeat(counts)
    return whole // parts + (ragged.positions(counts) < whole % parts), counts


@dataclass(frozen=True)
class SampleInputs:
    """Recurrent models read RR standardised within the window, and by the training set; with
    `relative`, also as a share of the window's mean.

    The others read HRV features of RR, or each channel's summaries of other sequences.
    `zoo.transforms.sample_tensors` is the same for an export.
    """

    kind: str
    unit: str
    names: list[str] | None
    channels: int
    recurrent: bool
    clean: bool
    window: int
    scaler: Scaler
    ranges: Ranges | None
    relative: bool

    @classmethod
    def fit(
        cls,
        samples: Samples,
        unit: str,
        recurrent: bool,
        clean: bool,
        window: int | None,
        robust: bool,
        relative: bool = False,
    ) -> tuple["SampleInputs", Windows]:
        check_not_blurred(samples.blurred)
        beats = samples.kind == "rr"
        if window is None:
            window = _PAPER_BEATS if recurrent and beats else max(1, int(samples.lengths.max()))
        check_count("window", window)
        track = None if beats else Track.of(samples.values, samples.lengths)
        ranges = None if track is None else Ranges.fit(track, np.arange(len(samples)))
        width, unfitted = samples.values.shape[1], Scaler.fit(np.zeros((0, 0)), robust)
        inputs = cls(
            samples.kind,
            unit,
            samples.names,
            width,
            recurrent,
            clean,
            int(window),
            unfitted,
            ranges,
            relative,
        )
        raw = inputs._unscaled(samples)
        scaler = Scaler.fit(raw.inputs.values, robust, inputs._resolutions(samples))
        inputs = replace(inputs, scaler=scaler)
        return inputs, inputs._scaled(raw)

    def _resolutions(self, samples: Samples) -> ArrayLike:
        """Of the columns that are scaled."""
        if self.kind == "rr":
            return _BEATS_RESOLUTION
        if self.recurrent or self.kind == "features":
            return 0.0
        own = Resolution.of(Track.of(samples.values, samples.lengths))
        return summary_resolutions(own, features.SUMMARIES[:-1]).ravel()

    def read(self, samples: AnySamples, times: Arrays | None = None) -> Samples:
        read = read_samples(samples, self.kind, self.unit, times).in_order_of(self.names)
        if (given := read.values.shape[1]) != self.channels:
            raise ValueError(
                f"The samples have {given} channels, but the ranker has {self.channels}."
            )
        return read

    def check_ranges(self, samples: Samples, subjects: np.ndarray) -> None:
        if self.ranges and len(subjects) >= 3:
            names = self.names or numbered("channel", self.channels)
            self.ranges.check(Track.of(samples.values, samples.lengths), subjects, names)

    def __call__(self, samples: AnySamples) -> Windows:
        return self._scaled(self._unscaled(self.read(samples)))

    def cleaned(self, samples: Samples) -> Samples:
        return hrv.cleaned(samples) if self.kind == "rr" and self.clean else samples

    def _unscaled(self, samples: Samples) -> Windows:
        samples = self.cleaned(samples)
        measured = samples.measured
        usable = samples.keep_rows(measured)
        empty, kept = usable.lengths == 0, usable if self.kind == "rr" else samples
        lengths, counts = _equal_parts(kept.lengths, self.window)
        if self.recurrent:
            kind = "sequences" if self.kind == "features" else self.kind
            return Windows(Samples(kind, kept.values, lengths), counts, empty)
        table = kept.values
        if self.kind == "rr":  # the gaps between a window's beats belong to it
            firsts = np.append(np.flatnonzero(measured), len(measured))[ragged.starts_of(lengths)]
            firsts[0] = 0
            table = hrv.variability(replace(samples, lengths=np.diff(firsts, append=len(measured))))
        elif self.kind == "sequences":
            table = features.summarise(table, lengths)[:, :, :-1].reshape(len(lengths), -1)
        return Windows(Samples("features", table, np.ones_like(lengths)), counts, empty)

    def _scaled(self, raw: Windows) -> Windows:
        inputs, values = raw.inputs, self.scaler.filled(raw.inputs.values)
        if inputs.kind == "rr":
            local = _within_each(inputs.values, inputs.lengths)
            values = np.column_stack([local[0], values, *local[1:] * self.relative])
            values = values.astype(np.float32)
            inputs = replace(inputs, kind="sequences")
        return raw._replace(inputs=replace(inputs, values=values))
