"""Heart-rate variability. `unit` is "ms" or "s" for RR, "peaks_ms" or "peaks_s" for times.

A NaN marks missing beats: the intervals on either side are not neighbours. `times` gives the
moment at which each interval ended or arrived, as timestamps or seconds, and so shows the gaps.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo.data import listed_beats
from zoo.data.intervals import Arrays, Unit, read_intervals
from zoo.data.listed_beats import MIN_COVERAGE
from zoo.data.samples import Samples, read_beats
from zoo.kernels import heartbeats
from zoo.kernels.heartbeats import FEATURES, TOLERANCE
from zoo.keywords import suggests_keywords

__all__ = ["FEATURES", "clean", "features", "windows"]


@suggests_keywords
def features(
    recordings: Samples,
    unit: Unit = "ms",
    *,
    times: Arrays | None = None,
    clean: bool = False,
) -> pd.DataFrame:
    """A row for each recording: times in ms, `pnn50` in percent, `lf` and `hf` in ms².

    A feature is NaN where the recording is too short for it: `lf` and `svi` need 25 s, `hf` 10 s.
    These three are also NaN across a gap of unknown length, and `svi` where `hf` is all but 0.
    `clean` first leaves out missed and ectopic beats, whose lengths are known.

    Example:
        >>> import zoo
        >>> zoo.hrv.features([[800, 820, 790, 810]])["mean_nn"].tolist()
        [805.0]
    """
    beats = read_beats(recordings, unit, times)
    beats = listed_beats.without_gaps(listed_beats.cleaned(beats) if clean else beats)
    return pd.DataFrame(heartbeats.variability(beats.values, beats.lengths), columns=FEATURES)


@suggests_keywords
def clean(rr: ArrayLike, unit: Unit = "ms", tolerance: float = TOLERANCE) -> np.ndarray:
    """One recording in ms, with NaN in place of missed and ectopic beats.

    Those are intervals outside 250 to 2500 ms, or more than `tolerance` from the median of five.

    Example:
        >>> import zoo
        >>> zoo.hrv.clean([800, 810, 1620, 790, 805]).tolist()
        [800.0, 810.0, nan, 790.0, 805.0]
    """
    beats = read_intervals([np.asarray(rr)], unit, trim=False)
    return listed_beats.intervals_of(listed_beats.cleaned(beats, tolerance))


@suggests_keywords
def windows(
    rr: ArrayLike,
    seconds: float = 40,
    step: float | None = None,
    unit: Unit = "ms",
    *,
    times: ArrayLike | None = None,
    min_coverage: float = MIN_COVERAGE,
) -> list[np.ndarray]:
    """One recording as windows in ms, starting every `step` seconds (by default, `seconds`).

    A window is kept if its beats fill at least `min_coverage` of it.

    Example:
        >>> import zoo
        >>> [len(rr) for rr in zoo.hrv.windows([800] * 100, seconds=40)]
        [50, 50]
    """
    beats = read_intervals([rr], unit, None if times is None else [times])
    found, _, _ = listed_beats.cut(beats, seconds, step, min_coverage)
    return listed_beats.to_list(found)
