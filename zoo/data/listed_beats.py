"""Heartbeats as lists of intervals: a `Track` with a row for each beat, and one for each gap.

Its columns are the interval and the time that is known to be missing, in ms and double precision.
A gap has no interval. What is missing is 0 at a beat that had a timestamp, and NaN where unknown.
"""

import numpy as np
import pandas as pd

from zoo.data import ragged
from zoo.data.cutting.ends import strided
from zoo.data.tracks import Track
from zoo.kernels import heartbeats
from zoo.kernels.windows import search_within

CHANNELS = {"rr": ["interval", "missing"]}
MIN_COVERAGE = 0.75


def listed_beats(rr: np.ndarray, lengths: np.ndarray, missing: np.ndarray | None = None) -> Track:
    values = np.column_stack([rr, np.full(len(rr), np.nan) if missing is None else missing])
    return Track.end_to_end(values, lengths)


def _columns(beats: Track) -> tuple[np.ndarray, np.ndarray]:
    values = beats.flat()
    return values[:, 0], values[:, 1]


def intervals_of(beats: Track) -> np.ndarray:
    return beats.flat()[:, 0]


def to_list(beats: Track) -> list[np.ndarray]:
    return np.split(intervals_of(beats), np.cumsum(beats.lengths)[:-1])[: len(beats.lengths)]


def durations(beats: Track) -> np.ndarray:
    """How long each row lasted, or NaN."""
    rr, missing = _columns(beats)
    return np.where(np.isnan(rr), missing, rr)


def kept_lengths(kept: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.bincount(ragged.owners(lengths)[kept], minlength=len(lengths))


def trimmed(beats: Track) -> Track:
    """Without gaps at either end."""
    rows, lengths = ragged.trim(~np.isnan(intervals_of(beats)), beats.lengths)
    rr, missing = beats.flat()[rows].T
    return listed_beats(rr, lengths, missing)


def cleaned(beats: Track, tolerance: float = heartbeats.TOLERANCE) -> Track:
    """With a gap of known length in place of each missed or ectopic beat."""
    rr, missing = _columns(beats)
    measured, odd = ~np.isnan(rr), np.zeros(len(rr), bool)
    lengths = kept_lengths(measured, beats.lengths)
    odd[measured] = ~heartbeats.normal_beats(rr[measured], lengths, tolerance)
    return listed_beats(np.where(odd, np.nan, rr), beats.lengths, np.where(odd, rr, missing))


def without_gaps(beats: Track) -> Track:
    """A row for each beat alone: its interval, the gap before it, and 1 if it had a timestamp."""
    rr, missing = _columns(beats)
    measured = ~np.isnan(rr)
    rows, lengths = np.flatnonzero(measured), kept_lengths(measured, beats.lengths)
    absent = np.flatnonzero(~measured)
    next_beats = absent - np.arange(len(absent))
    gaps = np.bincount(next_beats, missing[absent], len(rows) + 1)[:-1].astype(float)
    starts = ragged.starts_of(lengths)
    gaps[starts[lengths > 0]] = 0
    return Track(np.column_stack([rr[rows], gaps, missing[rows] == 0]), starts, lengths, lengths)


def coverage(beats: Track, seconds: float) -> np.ndarray:
    owners, rr = ragged.owners(beats.lengths), np.nan_to_num(intervals_of(beats))
    return np.bincount(owners, rr, len(beats.lengths)) / 1000 / seconds


def cut(
    beats: Track, seconds: float, step: float | None = None, min_coverage: float = MIN_COVERAGE
) -> tuple[Track, np.ndarray, np.ndarray]:
    """Windows by the clock, with each one's recording and its start in seconds.

    A missing beat of unknown length counts as a typical one of its recording.
    """
    step = seconds if step is None else step
    if not (seconds > 0 and step > 0):
        raise ValueError(f"`seconds` and `step` must be positive; got {seconds} and {step}.")
    owner, count = ragged.owners(beats.lengths), len(beats.lengths)
    typical = pd.Series(intervals_of(beats)).groupby(owner).transform("median")
    waits = pd.Series(durations(beats)).fillna(typical) / 1000
    times = waits.groupby(owner).cumsum().to_numpy()
    totals = np.bincount(owner, waits, count)
    owners, strides = strided(np.zeros(count), (totals - min_coverage * seconds + 1e-6) / step)
    bounds = np.r_[0, np.cumsum(beats.lengths)]
    first, after = (
        search_within(times, bounds, owners, strides * step + edge + 1e-6) for edge in (0, seconds)
    )
    found = trimmed(Track(beats.flat(), first, after - first, after - first))
    kept = np.flatnonzero(coverage(found, seconds) >= min_coverage - 1e-9)
    return found[kept], owners[kept], strides[kept] * step
