"""Heart-rate variability of many windows of RR intervals (ms), stored end to end."""

from typing import Any

import numpy as np

from zoo.kernels.jit import kernel

ONE_SEGMENT_BEATS = 499


@kernel
def _deviation(x: Any) -> float:
    return np.sqrt(((x - x.mean()) ** 2).sum() / (len(x) - 1)) if len(x) > 1 else np.nan


@kernel
def _band_power(rr: Any, times: Any, low: float, high: float) -> float:
    """Integrate a Hann periodogram taken at the beats' own times.

    Interpolating to a regular grid first would lose a tenth of the power near 0.35 Hz.
    """
    span = times[-1] - times[0]
    high = min(high, 500 / rr.mean())  # half the heart rate
    if high <= low or len(rr) < 4:
        return np.nan
    taper = np.sin(np.pi * (times - times[0]) / span) ** 2
    weights = np.zeros(len(rr))
    weights[1:-1] = taper[1:-1] * (times[2:] - times[:-2]) / 2
    signal = weights * (rr - rr[0] - (weights * (rr - rr[0])).sum() / weights.sum())
    count = int(np.ceil((high - low) * 2 * span))
    width = (high - low) / count
    spectrum = np.zeros(count, np.complex128)
    for beat in range(len(rr)):
        term = signal[beat] * np.exp(-2j * np.pi * (low + width / 2) * times[beat])
        turn = np.exp(-2j * np.pi * width * times[beat])
        for index in range(count):
            spectrum[index] += term
            term *= turn
    return float(2 * width * (spectrum.real**2 + spectrum.imag**2).sum() / (weights * taper).sum())


@kernel
def _mean_power(rr: Any, times: Any, low: float, high: float) -> float:
    """Over half-overlapping segments of about 400 beats, as Welch's method does."""
    halves = max(2, (len(rr) + 100) // 200)
    total = 0.0
    for half in range(halves - 1):
        first, last = half * len(rr) // halves, (half + 2) * len(rr) // halves
        total += _band_power(rr[first:last], times[first:last], low, high)
    return total / (halves - 1)


@kernel
def variability(values: Any, lengths: Any) -> Any:
    """A row of mean NN, SDNN, RMSSD, SDSD, pNN50, SD1, SD2, LF, HF and LF/HF for each window."""
    result = np.full((len(lengths), 10), np.nan)
    start = 0
    for index, length in enumerate(lengths):
        rr, row = values[start : start + length], result[index]
        start += length
        if length:
            row[0] = rr.mean()
        if length < 2:
            continue
        changes, times = rr[1:] - rr[:-1], np.cumsum(rr) / 1000
        row[1] = _deviation(rr)
        row[2] = np.sqrt((changes**2).mean())
        row[3] = _deviation(changes)
        row[4] = 100 * (np.abs(changes) > 50.001).sum() / length
        row[5] = row[3] / np.sqrt(2)
        row[6] = _deviation(rr[1:] + rr[:-1]) / np.sqrt(2)
        if times[-1] >= 25:  # one cycle at 0.04 Hz
            row[7] = _mean_power(rr, times, 0.04, 0.15)
        if times[-1] >= 10:
            row[8] = _mean_power(rr, times, 0.15, 0.4)
        if row[8] > 0:
            row[9] = row[7] / row[8]
    return result


@kernel
def normal_beats(values: Any, lengths: Any, tolerance: float) -> Any:
    """True where an interval is plausible, and near the median of the five around it."""
    normal = np.empty(len(values), np.bool_)
    near = np.empty(5)
    start = 0
    for length in lengths:
        size = min(5, length)
        for beat in range(length):
            first = start + min(max(beat - 2, 0), length - size)
            for i in range(size):  # insertion sort
                j = i
                while j and near[j - 1] > values[first + i]:
                    near[j] = near[j - 1]
                    j -= 1
                near[j] = values[first + i]
            rr, median = values[start + beat], near[(size - 1) // 2]
            normal[start + beat] = 250 <= rr <= 2500 and abs(rr - median) <= tolerance * median
        start += length
    return normal
