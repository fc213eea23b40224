"""Heart-rate variability. `unit` is "ms" or "s" for RR, "peaks_ms" or "peaks_s" for times.

A NaN marks missing beats: the intervals on either side are not neighbours. `times` gives the
moment at which each interval ended or arrived, as timestamps or seconds, and so shows the gaps.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo.data import ragged
from zoo.data.cutting.ends import strided
from zoo.data.samples import Arrays, Samples, read_intervals, read_samples
from zoo.data.sequences import Sequences
from zoo.kernels import heartbeats
from zoo.kernels.windows import search_within

__all__ = ["FEATURES", "clean", "features", "windows"]

FEATURES = ("mean_nn", "sdnn", "rmssd", "sdsd", "pnn50", "sd1", "sd2", "lf", "hf", "svi")
TOLERANCE = 0.25
MIN_COVERAGE = 0.75


def variability(samples: Samples) -> np.ndarray:
    rr = np.ascontiguousarray(samples.values[:, 0])
    waits = rr if samples.waits is None else samples.waits
    return heartbeats.variability(rr, waits, samples.lengths, samples.timed)


def features(
    recordings: Arrays | Samples | Sequences,
    unit: str = "ms",
    *,
    times: Arrays | None = None,
    clean: bool = False,
) -> pd.DataFrame:
    """A row for each recording: times in ms, `pnn50` in percent, `lf` and `hf` in ms².

    A feature is NaN where the recording is too short for it: `lf` and `svi` need 25 s, `hf` 10 s.
    These three are also NaN across a gap of unknown length, and `svi` where `hf` is all but 0.
    `clean` first leaves out missed and ectopic beats, whose lengths are known.
    """
    samples = read_samples(recordings, "rr", unit, times)
    return pd.DataFrame(variability(cleaned(samples) if clean else samples), columns=list(FEATURES))


def cleaned(samples: Samples, tolerance: float = TOLERANCE) -> Samples:
    normal, beats = samples.measured, samples.keep_rows(samples.measured)
    normal[normal] = heartbeats.normal_beats(beats.values.ravel(), beats.lengths, tolerance)
    if normal.all():
        return samples
    values = np.where(normal[:, None], samples.values, np.nan)
    return replace(samples, values=values, waits=np.ascontiguousarray(samples.durations))


def clean(rr: ArrayLike, unit: str = "ms", tolerance: float = TOLERANCE) -> np.ndarray:
    """One recording in ms, with NaN in place of missed and ectopic beats.

    Those are intervals outside 250 to 2500 ms, or more than `tolerance` from the median of five.
    """
    return cleaned(read_intervals([np.asarray(rr)], unit, trim=False), tolerance).values[:, 0]


def coverage(samples: Samples, seconds: float) -> np.ndarray:
    beats = np.nan_to_num(samples.values[:, 0])
    return np.bincount(ragged.owners(samples.lengths), beats, len(samples)) / 1000 / seconds


def cut(
    samples: Samples, seconds: float, step: float | None = None, min_coverage: float = MIN_COVERAGE
) -> tuple[Samples, np.ndarray, np.ndarray]:
    """Windows by the clock, with each one's recording and its start in seconds.

    A missing beat of unknown length counts as a typical one of its recording.
    """
    step = seconds if step is None else step
    if not (seconds > 0 and step > 0):
        raise ValueError(f"`seconds` and `step` must be positive; got {seconds} and {step}.")
    owner = ragged.owners(samples.lengths)
    typical = pd.Series(samples.values[:, 0]).groupby(owner).transform("median")
    waits = pd.Series(samples.durations).fillna(typical) / 1000
    times = waits.groupby(owner).cumsum().to_numpy()
    totals = np.bincount(owner, waits, len(samples))
    owners, strides = strided(
        np.zeros(len(samples)), (totals - min_coverage * seconds + 1e-6) / step
    )
    bounds = np.r_[0, np.cumsum(samples.lengths)]
    first, after = (
        search_within(times, bounds, owners, strides * step + edge + 1e-6) for edge in (0, seconds)
    )
    found = samples.from_rows(ragged.ranges(first, after - first), after - first)
    found = found.from_rows(*ragged.trim(found.measured, found.lengths))
    kept = np.flatnonzero(coverage(found, seconds) >= min_coverage - 1e-9)
    return found[kept], owners[kept], strides[kept] * step


def windows(
    rr: ArrayLike,
    seconds: float = 40,
    step: float | None = None,
    unit: str = "ms",
    *,
    times: ArrayLike | None = None,
    min_coverage: float = MIN_COVERAGE,
) -> list[np.ndarray]:
    """One recording as windows in ms, starting every `step` seconds (by default, `seconds`).

    A window is kept if its beats fill at least `min_coverage` of it.
    """
    samples = read_intervals([rr], unit, None if times is None else [times])
    return cut(samples, seconds, step, min_coverage)[0].to_list()
