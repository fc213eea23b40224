"""Heart-rate variability. `unit` is "ms" or "s" for RR, "peaks_ms" or "peaks_s" for times."""

from typing import Any

import numpy as np
import pandas as pd

from zoo.data.samples import Samples, read_intervals, read_samples
from zoo.kernels import heartbeats

__all__ = ["FEATURES", "clean", "features", "windows"]

FEATURES = ("mean_nn", "sdnn", "rmssd", "sdsd", "pnn50", "sd1", "sd2", "lf", "hf", "svi")
TOLERANCE = 0.25


def features(recordings: Any, unit: str = "ms") -> pd.DataFrame:
    """A row for each recording: times in ms, `pnn50` in percent, `lf` and `hf` in ms².

    A feature is NaN where the recording is too short for it: `lf` and `svi` need 25 s, `hf` 10 s.
    """
    samples = read_samples(recordings, "rr", unit)
    table = heartbeats.variability(samples.values.ravel(), samples.lengths)
    return pd.DataFrame(table, columns=list(FEATURES))


def is_normal(samples: Samples, tolerance: float = TOLERANCE) -> np.ndarray:
    return heartbeats.normal_beats(samples.values.ravel(), samples.lengths, tolerance)


def clean(rr: Any, unit: str = "ms", tolerance: float = TOLERANCE) -> np.ndarray:
    """One recording in ms, without missed and ectopic beats.

    Drops intervals outside 250 to 2500 ms, or more than `tolerance` from the median of five.
    """
    samples = read_intervals([rr], unit)
    return samples.values[is_normal(samples, tolerance), 0]


def windows(
    rr: Any, seconds: float = 40, step: float | None = None, unit: str = "ms"
) -> list[np.ndarray]:
    """One recording as windows in ms, starting every `step` seconds (by default, `seconds`).

    A last window is kept if the recording fills at least three quarters of it.
    """
    step = seconds if step is None else step
    if not (seconds > 0 and step > 0):
        raise ValueError(f"`seconds` and `step` must be positive; got {seconds} and {step}.")
    intervals = read_intervals([rr], unit).values[:, 0]
    ends = np.cumsum(intervals) / 1000
    starts = np.arange(0, intervals.sum() / 1000 - 0.75 * seconds + 1e-9, step)
    first, last = (np.searchsorted(ends, edge + 1e-9) for edge in (starts, starts + seconds))
    return [intervals[a:b] for a, b in zip(first, last, strict=True)]
