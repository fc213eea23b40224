"""Reading heartbeats from lists, arrays and windows, in any unit and with any timestamps."""

from collections.abc import Iterable
from typing import Literal, TypeAlias, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo.data import ragged
from zoo.data.cutting.heartbeats import BEAT_RATE, ENOUGH_TO_TELL_THE_UNIT, unit_seconds
from zoo.data.cutting.timeline import seconds_from
from zoo.data.listed_beats import kept_lengths, listed_beats, trimmed
from zoo.data.sequences import Sequences
from zoo.data.tables.cells import plain_values
from zoo.data.tables.times import plain_index
from zoo.data.tracks import Track
from zoo.errors import check_choice
from zoo.kernels import clocks

Unit = Literal["ms", "s", "peaks_ms", "peaks_s"]
UNITS = {"ms": 1.0, "s": 1000.0, "peaks_ms": 1.0, "peaks_s": 1000.0}
_MOST_STEP_BACK = 3000  # ms, by which a chest strap's stamp may precede the last

Arrays: TypeAlias = Iterable[ArrayLike] | np.ndarray | pd.DataFrame


def _likely_unit(middle: float, unit: str, rising: bool) -> str:
    if rising:
        return "peak times: pass unit='peaks_s' or 'peaks_ms'"
    name, likely = ("seconds", "s") if middle < 10 else ("milliseconds", "ms")
    if not 200 <= middle * UNITS[likely] <= 3000:
        return "neither seconds nor milliseconds"
    return f"{name}: pass unit='{'peaks_' if unit.startswith('peaks') else ''}{likely}'"


def _check_intervals(rr: np.ndarray, lengths: np.ndarray, unit: str) -> None:
    values, lengths = rr[~np.isnan(rr)], kept_lengths(~np.isnan(rr), lengths)
    owner = ragged.owners(lengths)
    wrong = np.bincount(owner, (values >= 200) & (values <= 3000), len(lengths)) < lengths / 2
    # A few long waits among good recordings are a dropout, not another unit.
    if 2 * wrong.sum() < len(wrong):
        wrong &= lengths >= ENOUGH_TO_TELL_THE_UNIT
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
        return list(cast(Iterable[ArrayLike], recordings))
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
    index = plain_index(pd.Index(cast(np.ndarray, times)))
    if index.dtype.kind not in "Mmfiu":
        raise ValueError("`times` must be timestamps, or numbers of seconds.")
    return seconds_from(index, index.dropna()[0]) if index.notna().any() else np.zeros(len(index))


def _with_gaps(rr: np.ndarray, lengths: np.ndarray, seconds: np.ndarray) -> Track:
    """With a NaN row wherever the intervals' times show that beats were left out."""
    measured = ~np.isnan(rr)
    rr, seconds, lengths = rr[measured], seconds[measured], kept_lengths(measured, lengths)
    owner = ragged.owners(lengths)
    follows = np.diff(owner, prepend=-1) == 0
    passed = 1000 * np.diff(seconds, prepend=0)
    if np.isnan(seconds).any() or (passed[follows] < -_MOST_STEP_BACK).any():
        raise ValueError("`times` must rise within a recording, and every interval needs one.")
    later = follows & (passed > 0)
    if later.sum() > 3 and np.median(passed[later] / rr[later]) > 100:
        raise ValueError("`times` look like milliseconds; they must be seconds or timestamps.")
    bounds, states = np.r_[0, np.cumsum(lengths)], clocks.new_states(len(lengths), 1, 0, 0)
    uneven = clocks.unevenness(np.where(follows, passed, rr), rr, bounds, 0.5)
    # Stamps in whole seconds can't show a single missing beat.
    fractions = follows & (abs(passed - passed.round(-3)) > 1e-3)
    coarse = np.bincount(owner, fractions, len(lengths)) == 0
    states[:, [clocks.JITTER, clocks.SLACK]] = np.maximum(uneven, 999 * coarse[:, None])
    _, missing = clocks.follow_beats(1000 * seconds, rr, bounds, states)
    before = np.flatnonzero(missing)
    return listed_beats(
        np.insert(rr, before, np.nan),
        lengths + np.bincount(owner[before], minlength=len(lengths)),
        missing=np.insert(np.zeros(len(rr)), before, missing[before]),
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
) -> Track:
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
    rr = values.round(4)  # so that every unit gives the very same numbers
    _check_intervals(rr, lengths, unit)
    if seconds is not None:
        return _with_gaps(rr, lengths, seconds)
    if unit.startswith("peaks"):
        return listed_beats(rr[~np.isnan(rr)], kept_lengths(~np.isnan(rr), lengths))
    beats = listed_beats(rr, lengths)
    return trimmed(beats) if trim and np.isnan(rr).any() else beats


def intervals_in(windows: Sequences) -> Track:
    """Those that sequences of one signal hold, at their own times."""
    (name, track), *others = windows.tracks.items()
    if others or track.width > 1:
        raise ValueError("Windows of heartbeats must hold one signal: use `select(['ibi'])`.")
    scale = unit_seconds(track.values)
    unit = "s" if scale == 1 else "ms"
    if windows.window and (clock := windows.window.clocks[name]).regular and windows.window.clock:
        seconds = np.nanmedian(track.values) * scale
        if not 0.75 < seconds / clock.step < 1.25:
            raise ValueError(f"{name!r} is read at a steady rate, so it is no heartbeat intervals.")
    if windows.rates is None or (track.places is None and not windows.beats):
        return read_intervals(track.padded()[..., 0].astype(float), unit)
    if track.places is None:
        rr, lengths, places = track.flat()[:, 0], track.lengths, ragged.positions(track.lengths)
    else:
        rows = ragged.ranges(track.starts, track.counts)
        rr, places = track.values[rows, 0], track.places[rows]
        fresh = (np.diff(places, prepend=np.nan) != 0) | (np.diff(rr, prepend=np.nan) != 0)
        fresh |= ragged.positions(track.counts) == 0
        rr, places, lengths = rr[fresh], places[fresh], kept_lengths(fresh, track.counts)
    rr = (rr.astype(float) * UNITS[unit]).round(3)
    _check_intervals(rr, lengths, unit)
    return _with_gaps(rr, lengths, places / (BEAT_RATE if windows.beats else windows.rates[name]))
