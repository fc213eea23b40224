"""Times as plain numbers, and the rate that they were sampled at."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from zoo.data.tables.grid import StepLike, duration, tidy, usual_gap

DAY = 86_400.0
SAME_RATE = 0.05
_MOST_GAPS = 200_000
_LONGEST_LAG = 256


def time_kind(times: pd.Index | pd.Series) -> str:
    if isinstance(times.dtype, pd.DatetimeTZDtype):
        return "times with a zone"
    return {"M": "times without a zone", "m": "durations"}.get(times.dtype.kind, "numbers")


def seconds_from(times: pd.Index, origin: pd.Timestamp | float) -> np.ndarray:
    """Seconds since `origin`, or for numbers the plain difference."""
    if times.dtype.kind in "Mm":
        since = times.values - pd.Index([origin]).values[0]
        return since / np.timedelta64(1, "s")
    return np.asarray(times, float) - origin


def read_length(length: StepLike, clock: bool, argument: str) -> float:
    """In seconds, or for times that are numbers in their unit."""
    number = float(pd.to_numeric(str(length), errors="coerce"))
    if number != 0 and np.isnan(number) != clock:
        holds, like = (
            ("timestamps", "'30s' or '14D'") if clock else ("numbers", "30, in their unit")
        )
        raise ValueError(
            f"The times are {holds}, so `{argument}` must be like {like}; got {length!r}."
        )
    size = duration(length, argument) / pd.Timedelta(1, "s") if np.isnan(number) else number
    if not (0 < size < np.inf or (size == 0 and argument == "horizon")):
        raise ValueError(f"`{argument}` must be positive; got {length!r}.")
    return float(size)


class Rate(NamedTuple):
    rate: float
    regular: bool
    filled: float  # the share of a regular signal's steps that have a reading


def infer_rate(runs: Sequence[np.ndarray]) -> Rate | None:
    """From sorted times, an array a recording. None if no recording has two.

    Jitter doesn't add up over many readings, as the variation between heartbeats does; that tells
    a regular signal from an irregular one.
    """
    share = max(300, _MOST_GAPS // max(1, len(runs)))
    gaps = np.concatenate(
        [np.zeros(0), *(np.diff(run[:share]) for run in runs[: _MOST_GAPS // 20])]
    )
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return None
    period = usual_gap(gaps)
    counts = np.maximum(np.round(gaps / period), 1)
    errors = (gaps / period - counts)[counts <= 10]  # after a long pause, the phase is anything
    lag = max(1, min(_LONGEST_LAG, len(errors) // 4))
    total = np.cumsum(np.r_[0, errors])
    drift = np.percentile(abs(total[lag:] - total[:-lag]), 80)
    if np.percentile(abs(errors), 90) < 0.35 and drift < 0.35 and np.median(counts) <= 10:
        tolerance = max(3 * errors.std() / np.sqrt(len(errors)), 1e-4)
        filled = (counts <= 10).sum() / counts[counts <= 10].sum()
        return Rate(1 / _tidy_period(period, min(tolerance, 0.02)), True, float(filled))
    return Rate(1 / float(gaps[gaps <= np.percentile(gaps, 95)].mean()), False, 0.0)


def _tidy_period(period: float, tolerance: float) -> float:
    for unit in (DAY, 3600, 60):
        whole = round(period / unit) * unit
        if abs(whole / period - 1) <= tolerance:
            return whole
    whole_rate = round(1 / period)
    return 1 / whole_rate if abs(whole_rate * period - 1) <= tolerance else tidy(period, tolerance)
