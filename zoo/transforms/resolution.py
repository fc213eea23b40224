"""How far two results must lie apart for rounding not to be the cause.

A feature that is constant but for rounding, such as a straight line's slope, must not be scaled up
to a deviation of 1: a model would learn from noise that each runtime makes differently.
"""

from typing import NamedTuple

import numpy as np

from zoo.data.tracks import Track
from zoo.kernels import features

LAST_BITS = 2 * float(np.finfo(np.float32).eps)  # of a value, which storing it may have changed
# A sum is off by about 1e-7 of its terms, and so by 1e-4 of a scale that is this share of them.
_SHARE_OF_TERMS = 1e-3
_MOST_SEQUENCES = 200


class Resolution(NamedTuple):
    """For each channel."""

    level: np.ndarray  # of means and deviations over a sequence
    change: np.ndarray  # of differences between neighbouring steps
    slope: np.ndarray

    @classmethod
    def of(cls, track: Track) -> "Resolution":
        track = track[np.arange(0, len(track.lengths), len(track.lengths) // _MOST_SEQUENCES + 1)]
        values, lengths = track.flat(), track.lengths
        changes = abs(np.diff(values, axis=0, prepend=values[:1]))
        changes[(np.cumsum(lengths) - lengths)[lengths > 0]] = np.nan
        stored = LAST_BITS * _usual("max", abs(values), lengths)
        level = stored + _SHARE_OF_TERMS * _usual("sd", values, lengths)
        change = stored + _SHARE_OF_TERMS * _usual("mean", changes, lengths)
        return cls(level, change, level / max(1, np.median(lengths)))


def _usual(summary: str, values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A summary's upper quartile, which neither flat sequences nor a few wild ones decide."""
    each = features.summarise(values, lengths)[..., features.SUMMARIES.index(summary)]
    places = 3 * (~np.isnan(each)).sum(axis=0, keepdims=True) // 4  # NaN is sorted last
    return np.nan_to_num(np.take_along_axis(np.sort(each, axis=0), places, axis=0)[0])
