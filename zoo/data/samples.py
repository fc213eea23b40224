"""The things that a ranker scores: RR recordings, multichannel sequences or feature vectors."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo.data import arrays, ragged
from zoo.data.cutting.timeline import seconds_from
from zoo.data.sequences import Sequences, numbered
from zoo.data.tables.cells import plain_values
from zoo.data.tables.times import plain_index
from zoo.errors import check_choice
from zoo.kernels import clocks

KINDS = ("rr", "features", "sequences")
UNITS = {"ms": 1.0, "s": 1000.0, "peaks_ms": 1.0, "peaks_s": 1000.0}
_ENOUGH_TO_TELL_THE_UNIT = 10
_MOST_STEP_BACK = 3000  # ms, by which a chest strap's stamp may precede the last
Arrays: TypeAlias = Iterable[ArrayLike] | np.ndarray | pd.DataFrame


@dataclass
class Samples:
    """Rows stored end to end, as (rows, channels). A feature vector is one row.

    RR is in ms, with NaN where beats are missing. `waits` is how long each such row lasted, in ms,
    or NaN if that is unknown; `timed` says that it comes from timestamps.
    """

    kind: str
    values: np.ndarray
    lengths: np.ndarray
    names: list[str] | None = None
    waits: np.ndarray | None = None
    timed: bool = False
    blurred: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, chosen: np.ndarray) -> "Samples":
        return self.from_rows(ragged.rows_of(self.lengths, chosen), self.lengths[chosen])

    def from_rows(self, rows: np.ndarray, lengths: np.ndarray) -> "Samples":
        waits = None if self.waits is None else self.waits[rows]
        return replace(self, values=self.values.take(rows, axis=0), lengths=lengths, waits=waits)

    def keep_rows(self, kept: np.ndarray) -> "Samples":
        if kept.all():
            return self
        lengths = np.bincount(ragged.owners(self.lengths)[kept], minlength=len(self))
        return self.from_rows(np.flatnonzero(kept), lengths)

    @property
    def measured(self) -> np.ndarray:
        return ~np.isnan(self.values).all(axis=1)

    @property
    def durations(self) -> np.ndarray:
        return self.values[:, 0] if self.waits is None else self.waits

    def to_list(self) -> list[np.ndarray]:
        values = self.values[:, 0] if self.kind == "rr" else self.values
        return np.split(values, np.cumsum(self.lengths)[:-1])[: len(self)]

    def to_array(self, steps: int | None = None) -> np.ndarray:
        """(samples, features), or NaN-padded (samples, time, channels)."""
        return (
            self.values if self.kind == "features" else ragged.pad(self.values, self.lengths, steps)
        )

    def in_order_of(self, names: list[str] | None) -> "Samples":
        if not names or not self.names or names == self.names:
            return self
        for name in names:
            check_choice("feature", name, self.names)
        return replace(self, values=self.values[:, list(map(self.names.index, names))], names=names)


def concatenate(parts: list[Samples]) -> Samples:
    timed = any(part.timed for part in parts)
    return replace(
        parts[0],
        values=np.vstack([part.values for part in parts]),
        lengths=np.concatenate([part.lengths for part in parts]),
        waits=np.concatenate([part.durations for part in parts]) if timed else None,
        timed=timed,
    )


def _likely_unit(middle: float, unit: str, rising: bool) -> str:
    if rising:
        return "peak times: pass unit='peaks_s' or 'peaks_ms'"
    name, likely = ("seconds", "s") if middle < 10 else ("milliseconds", "ms")
    if not 200 <= middle * UNITS[likely] <= 3000:
        return "neither seconds nor milliseconds"
    return f"{name}: pass unit='{'peaks_' if unit.startswith('peaks') else ''}{likely}'"


def _check_intervals(samples: Samples, unit: str) -> None:
    samples = samples.keep_rows(samples.measured)
    values, owner = samples.values[:, 0], ragged.owners(samples.lengths)
    plausible = np.bincount(owner, (values >= 200) & (values <= 3000), len(samples))
    wrong = plausible < samples.lengths / 2
    # A few long waits among good recordings are a dropout, not another unit.
    if 2 * wrong.sum() < len(wrong):
        wrong &= samples.lengths >= _ENOUGH_TO_TELL_THE_UNIT
    if wrong.any():
        beats = values[owner == wrong.argmax()]
        middle = np.median(beats) / UNITS[unit]
        rising = len(beats) > 3 and (np.diff(beats) > 0).all()
        raise ValueError(
            f"Recording {wrong.argmax()} has a median interval of {middle:.4g}, which is no "
            f"heartbeat with unit={unit!r}. It looks like "
            f"{_likely_unit(middle, unit, bool(rising))}. For other data, set `kind`."
        )
    if (values <= 0).any():
        raise ValueError("RR intervals must be positive, and peak times must rise. Pad with NaN.")


def _each_recording(recordings: Arrays) -> list[ArrayLike]:
    if not isinstance(recordings, pd.DataFrame | np.ndarray) or recordings.ndim != 2:
        return list(recordings)
    table = np.asarray(recordings)
    if table.shape[1] == 1:  # as a text file of intervals is read
        return [recordings.iloc[:, 0] if isinstance(recordings, pd.DataFrame) else table[:, 0]]
    if table.shape[1] <= 3 < len(table):
        raise ValueError(
            f"Each row would be a recording of {table.shape[1]} beats. For one recording, pass its "
            "column of intervals as [rr], and any timestamps as times=[t]."
        )
    return list(table)


def _seconds(times: ArrayLike) -> np.ndarray:
    index = plain_index(pd.Index(times))
    if index.dtype.kind not in "Mmfiu":
        raise ValueError("`times` must be timestamps, or numbers of seconds.")
    return seconds_from(index, index.dropna()[0]) if index.notna().any() else np.zeros(len(index))


def with_gaps(samples: Samples, seconds: np.ndarray) -> Samples:
    """With a NaN row wherever the intervals' times show that beats were left out."""
    seconds, samples = seconds[samples.measured], samples.keep_rows(samples.measured)
    rr, owner = samples.values[:, 0], ragged.owners(samples.lengths)
    follows = np.diff(owner, prepend=-1) == 0
    passed = 1000 * np.diff(seconds, prepend=0)
    if np.isnan(seconds).any() or (passed[follows] < -_MOST_STEP_BACK).any():
        raise ValueError("`times` must rise within a recording, and every interval needs one.")
    if (follows & (passed > 0)).sum() > 3 and np.median(
        passed[follows & (passed > 0)] / rr[follows & (passed > 0)]
    ) > 100:
        raise ValueError("`times` look like milliseconds; they must be seconds or timestamps.")
    bounds, states = np.r_[0, np.cumsum(samples.lengths)], clocks.new_states(len(samples), 1, 0, 0)
    uneven = clocks.unevenness(np.where(follows, passed, rr), rr, bounds, 0.5)
    # Stamps in whole seconds can't show a single missing beat.
    coarse = (
        np.bincount(owner, follows & (abs(passed - passed.round(-3)) > 1e-3), len(samples)) == 0
    )
    states[:, [clocks.JITTER, clocks.SLACK]] = np.maximum(uneven, 999 * coarse[:, None])
    _, missing = clocks.follow_beats(1000 * seconds, rr, bounds, states)
    before = np.flatnonzero(missing)
    return Samples(
        "rr",
        np.insert(rr, before, np.nan)[:, None],
        samples.lengths + np.bincount(owner[before], minlength=len(samples)),
        waits=np.insert(rr, before, missing[before]),
        timed=True,
    )


def _end_times(
    items: list[ArrayLike], times: Arrays | None, lengths: np.ndarray
) -> np.ndarray | None:
    if times is None:
        stamped = [isinstance(item, pd.Series) and item.index.dtype.kind in "Mm" for item in items]
        if not (items and all(stamped)):
            return None
        times = [pd.Series(item).index for item in items]
    given = _each_recording(times)
    given = [np.asarray(times)] if len(items) == 1 and given and np.ndim(given[0]) == 0 else given
    if [np.size(column) for column in given] != lengths.tolist():
        raise ValueError("`times` needs a time for each interval of each recording.")
    return np.concatenate([np.zeros(0), *map(_seconds, given)])


def read_intervals(
    recordings: Arrays, unit: str, times: Arrays | None = None, trim: bool = True
) -> Samples:
    """RR intervals in ms, from a list of recordings or a NaN-padded 2-D array."""
    check_choice("unit", unit, UNITS)
    given = _each_recording(recordings)
    items = [
        np.asarray(plain_values(x) if isinstance(x, pd.Series | pd.DataFrame) else x, float)
        for x in given
    ]
    if any(item.ndim != 1 and item.shape[1:] != (1,) for item in items):
        raise ValueError("Expected a list of RR recordings, each a 1-D array. Wrap one as [rr].")
    values = np.concatenate([np.empty(0), *items], axis=None) * UNITS[unit]
    if np.isinf(values).any():
        raise ValueError("A recording holds an infinite value.")
    lengths = np.array([len(item) for item in items], np.intp)
    seconds = _end_times(given, times, lengths)
    if unit.startswith("peaks"):
        peaks, first = values, np.diff(ragged.owners(lengths), prepend=-1) > 0
        values = np.where(first, np.nan, np.diff(peaks, prepend=0))
        seconds = peaks / 1000 if np.isnan(peaks).any() else None
    # Rounding makes every unit give the very same numbers.
    samples = Samples("rr", values.round(4)[:, None], lengths)
    _check_intervals(samples, unit)
    if seconds is not None:
        return with_gaps(samples, seconds)
    if unit.startswith("peaks"):
        return samples.keep_rows(samples.measured)
    if trim and not samples.measured.all():
        return samples.from_rows(*ragged.trim(samples.measured, lengths))
    return samples


def _beats_in_windows(windows: Sequences) -> Samples:
    """The intervals that windows of recordings hold, at their own times."""
    (name, track), *others = windows.tracks.items()
    if others or track.width > 1:
        raise ValueError("Windows of heartbeats must hold one signal: use `select(['ibi'])`.")
    unit = "s" if len(track.values) and np.nanmedian(track.values) < 10 else "ms"
    if track.places is None or windows.rates is None:
        return read_intervals(track.padded()[..., 0].astype(float), unit)
    rows = ragged.ranges(track.starts, track.counts)
    samples = Samples("rr", (track.values[rows].astype(float) * UNITS[unit]).round(3), track.counts)
    _check_intervals(samples, unit)
    return with_gaps(samples, track.places[rows] / windows.rates[name])


def read_samples(
    samples: Arrays | Samples | Sequences, kind: str, unit: str = "ms", times: Arrays | None = None
) -> Samples:
    check_choice("kind", kind, KINDS)
    if times is not None and (kind != "rr" or isinstance(samples, Samples | Sequences)):
        raise ValueError("`times` goes with lists of RR recordings only.")
    if isinstance(samples, Samples):
        if samples.kind != kind:
            raise ValueError(f"Expected samples of kind {kind!r}; got {samples.kind!r}.")
        return samples
    if kind == "rr":
        if isinstance(samples, Sequences):
            return _beats_in_windows(samples)
        return read_intervals(samples, unit, times)
    if kind == "sequences":
        data = samples if isinstance(samples, Sequences) else Sequences({"x": samples})
        channels = [name for names in data.channels.values() for name in names]
        if len(set(channels)) < len(channels):
            channels = [f"{m} {name}" for m, names in data.channels.items() for name in names]
        unnamed = channels == numbered(next(iter(data.channels)), len(channels))
        names = None if unnamed else channels
        return Samples(kind, data.values, data.lengths, names, blurred=tuple(data.blurred))
    values = arrays.finite_floats(samples, "The features")
    if values.ndim != 2:
        raise ValueError(f"Features must have shape (samples, features); got {values.shape}.")
    names = list(map(str, samples.columns)) if isinstance(samples, pd.DataFrame) else None
    shown = np.array(names or numbered("feature", values.shape[1]))
    blurred = tuple(shown[arrays.is_blurred(np.asarray(samples))].tolist())
    return Samples(kind, values, np.ones(len(values), np.intp), names, blurred=blurred)
