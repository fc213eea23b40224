"""Heart-rate variability of many windows of RR intervals (ms), stored end to end."""

import numpy as np

from zoo.kernels.jit import kernel

FEATURES = ("mean_nn", "sdnn", "rmssd", "sdsd", "pnn50", "sd1", "sd2", "lf", "hf", "svi")
MEAN_NN, SDNN, RMSSD, SDSD, PNN50, SD1, SD2, LF_POWER, HF_POWER, SVI = range(len(FEATURES))
ONE_SEGMENT_BEATS = 499
SHORTEST, LONGEST = 250, 2500  # plausible intervals, in ms
NEIGHBOURS, TOLERANCE = 5, 0.25  # a normal beat is within this share of their median
# Quantised beats often lie exactly on a limit. These keep them on one side, however they round.
SLACK_MS, SLACK_SECONDS, SLACK_BINS = 1e-3, 2e-4, 2.3e-4
LARGE_CHANGE = 50 + SLACK_MS
LEAST_POWER = 0.01  # ms², less than what timing to the millisecond adds
# Lowest and highest frequency in Hz, and the seconds that one cycle needs.
LF, HF = (0.04, 0.15, 25.0), (0.15, 0.4, 10.0)
LEAST_COVERAGE = 0.5
_LINES = 6


@kernel
def _deviation(x: np.ndarray) -> float:
    return np.sqrt(((x - x.mean()) ** 2).sum() / (len(x) - 1)) if len(x) > 1 else np.nan


@kernel
def _spectrum(
    signal: np.ndarray, times: np.ndarray, first: float, width: float, count: int
) -> np.ndarray:
    spectrum = np.zeros(count, np.complex128)
    for beat in range(len(signal)):
        term = signal[beat] * np.exp(-2j * np.pi * first * times[beat])
        turn = np.exp(-2j * np.pi * width * times[beat])
        for index in range(count):
            spectrum[index] += term
            term *= turn
    return spectrum


@kernel
def _remove_lines(
    centred: np.ndarray, times: np.ndarray, weights: np.ndarray, top: float, low: float, high: float
) -> float:
    """Subtract the strongest sinusoids in place, and return the power of those within the band.

    Gaps would otherwise spread a strong slow wave over the fast band.
    """
    width, power = 1 / (8 * (times[-1] - times[0])), 0.0
    count = int((top - LF[0] / 2) / width)
    for _ in range(_LINES if count > 0 else 0):
        spectrum = _spectrum(weights * centred, times, LF[0] / 2, width, count)
        best = np.abs(spectrum).argmax()
        frequency = LF[0] / 2 + best * width
        wave = (spectrum[best] * np.exp(2j * np.pi * frequency * times)).real
        size = (weights * wave * centred).sum() / max((weights * wave**2).sum(), 1e-30)
        before = (weights * centred**2).sum()
        centred -= size * wave
        if low <= frequency < high:
            power += (before - (weights * centred**2).sum()) / weights.sum()
    return power


@kernel
def _band_power(
    rr: np.ndarray, times: np.ndarray, joined: np.ndarray, low: float, high: float, timed: bool
) -> float:
    """Integrate a Hann periodogram taken at the beats' own times.

    Interpolating to a regular grid first would lose a tenth of the power near 0.35 Hz.
    """
    span, top = times[-1] - times[0], min(HF[1], 500 / rr.mean())  # half the heart rate
    high = min(high, top)
    if high <= low or len(rr) < 4 or not rr.sum() / 1000 + SLACK_SECONDS >= LEAST_COVERAGE * span:
        return np.nan
    taper = np.sin(np.pi * (times - times[0]) / span) ** 2
    weights = np.zeros(len(rr))
    weights[:-1] = taper[:-1] * (rr[:-1] + np.where(joined, rr[1:], rr[:-1])) / 2000
    centred = rr - rr[0] - (weights * (rr - rr[0])).sum() / weights.sum()
    lines = 0.0
    if timed and not joined.all():
        lines = _remove_lines(centred, times, weights, top, low, high)
    count = max(1, int(np.ceil((high - low) * 2 * span - SLACK_BINS)))
    width = (high - low) / count
    spectrum = _spectrum(weights * centred, times, low + width / 2, width, count)
    power = 2 * width * (spectrum.real**2 + spectrum.imag**2).sum() / (weights * taper).sum()
    return float(lines + power)


@kernel
def _mean_power(
    rr: np.ndarray,
    times: np.ndarray,
    joined: np.ndarray,
    band: tuple[float, float, float],
    timed: bool,
) -> float:
    """Over half-overlapping segments of about 400 beats, as Welch's method does."""
    if np.isnan(times[-1]) or rr.sum() / 1000 + SLACK_SECONDS < band[2]:
        return np.nan
    halves = max(2, (len(rr) + 100) // 200)
    powers = np.empty(halves - 1)
    for half in range(halves - 1):
        first, last = half * len(rr) // halves, (half + 2) * len(rr) // halves
        powers[half] = _band_power(
            rr[first:last], times[first:last], joined[first : last - 1], band[0], band[1], timed
        )
    return float(np.nanmean(powers))


@kernel
def variability(beats: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A row of `FEATURES` for each window.

    A row of `beats` is an interval, the gap before it (NaN if its length is unknown), and 1 if
    gaps come from timestamps, and so may be long.
    """
    result = np.full((len(lengths), len(FEATURES)), np.nan)
    start = 0
    for index, length in enumerate(lengths):
        own, row = beats[start : start + length], result[index]
        start += length
        rr, gaps = own[:, 0].copy(), own[1:, 1]
        if length:
            row[MEAN_NN] = rr.mean()
        if length < 2:
            continue
        joined, timed = gaps == 0, own[0, 2] > 0
        times = np.zeros(length)
        times[1:] = np.cumsum(rr[1:] + gaps) / 1000
        changes = (rr[1:] - rr[:-1])[joined]
        row[SDNN] = _deviation(rr)
        if len(changes):
            row[RMSSD] = np.sqrt((changes**2).mean())
            row[PNN50] = 100 * (np.abs(changes) > LARGE_CHANGE).sum() / (len(changes) + 1)
        row[SDSD] = _deviation(changes)
        row[SD1] = row[SDSD] / np.sqrt(2)
        row[SD2] = _deviation((rr[1:] + rr[:-1])[joined]) / np.sqrt(2)
        row[LF_POWER] = _mean_power(rr, times, joined, LF, timed)
        row[HF_POWER] = _mean_power(rr, times, joined, HF, timed)
        if row[HF_POWER] > LEAST_POWER:
            row[SVI] = row[LF_POWER] / row[HF_POWER]
    return result


@kernel
def normal_beats(values: np.ndarray, lengths: np.ndarray, tolerance: float) -> np.ndarray:
    """True where an interval is plausible, and near the median of the five around it."""
    normal = np.empty(len(values), np.bool_)
    near = np.empty(NEIGHBOURS)
    start = 0
    for length in lengths:
        size = min(NEIGHBOURS, length)
        for beat in range(length):
            first = start + min(max(beat - NEIGHBOURS // 2, 0), length - size)
            for i in range(size):  # insertion sort
                j = i
                while j and near[j - 1] > values[first + i]:
                    near[j] = near[j - 1]
                    j -= 1
                near[j] = values[first + i]
            rr, median = values[start + beat], near[(size - 1) // 2]
            plausible = SHORTEST - SLACK_MS <= rr <= LONGEST + SLACK_MS
            normal[start + beat] = plausible and abs(rr - median) <= tolerance * median + SLACK_MS
        start += length
    return normal
