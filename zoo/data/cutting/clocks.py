"""What a signal's clock is: regular at a rate, heartbeats, or irregular."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo.data.cutting.timeline import DAY, MONTH
from zoo.kernels.clocks import unevenness

SAME_RATE = 0.05
SURE_READINGS = 32  # fewer can look like another clock by chance
_MOST_DRIFT = 0.035  # a heart's pace wanders further
_FAST = 0.1  # a sensor with shorter steps doesn't leave most of them empty
_PAUSES = np.array([3, 10, 30])  # times the usual one, up to which a pause may be only a delay
_ROUGHEST = 0.95  # a phone's longest delays are rare, so the median would miss them
_LONGEST_DROPOUT = 10  # steps; after a longer pause, the phase is anything


@dataclass(frozen=True)
class Clock:
    """Times are in seconds, or in the unit of plain numbers."""

    regular: bool
    step: float  # the usual time between readings; 0 if no recording has two
    jitter: float = 0.0  # how late a reading can be although none is missing
    slack: float = 0.0  # how early it can be, as the last of a packet is
    filled: float = 0.0  # the share of a regular signal's steps that have a reading
    beat: float = 0.0  # for heartbeats, the time that a value of 1 stands for

    @property
    def steady(self) -> bool:
        return self.regular and self.filled >= 0.5

    def ticks_every(self, step: float) -> bool:
        return self.regular and abs(self.step / step - 1) <= SAME_RATE


def _spans(gaps: np.ndarray, lag: int) -> np.ndarray:
    """The total of each `lag` gaps in a row."""
    total = np.cumsum(np.r_[0, gaps])
    return total[lag:] - total[:-lag]


def _scatter(values: np.ndarray) -> float:
    return float(np.median(abs(values - np.median(values))))


def _wander(gaps: np.ndarray, due: np.ndarray, lag: int) -> float:
    """By what share the pace departs from the one that is due. Jitter doesn't add up."""
    lag = max(1, min(lag, len(gaps) // 2))
    return float(np.percentile(abs(_spans(gaps, lag) / _spans(due, lag) - 1), 90))


def _jitter_and_slack(gaps: np.ndarray, due: np.ndarray, share: float = 0.5) -> tuple[float, float]:
    (found,) = unevenness(gaps, due, np.array([0, len(gaps)]), share)
    jitter, slack = np.where(found > 1e-3 * due.mean(), found, 0).tolist()
    return jitter, slack


def _regular(
    gaps: np.ndarray, step: float, wander: float, filled: float, share: float = 0.5
) -> Clock:
    """At the roundest step that `wander` allows. A wandering clock's nominal rate is very round."""
    jitter, slack = _jitter_and_slack(gaps, np.full(len(gaps), step), share)
    rough, fine = np.clip([2 * wander, wander * min(1, 400 / len(gaps) + 0.1)], 1e-4, 0.02)
    candidates = [(round(step / unit) * unit, rough) for unit in (DAY, 3600, 60)]
    for digits in range(1, 6):
        sizes = float(f"{step:.{digits}g}"), 1 / float(f"{1 / step:.{digits}g}")
        candidates += [(size, rough if digits == 1 else fine) for size in sizes]
        candidates.append((1 / max(1, round(1 / step)), fine))
    nominal = next(size for size, tolerance in candidates if abs(size / step - 1) <= tolerance)
    return Clock(True, float(nominal), jitter, slack, filled)


def _filled(counts: np.ndarray) -> float:
    short = counts[counts <= _LONGEST_DROPOUT]
    return float(len(short) / max(short.sum(), 1))


def _ticking(gaps: np.ndarray, pauses: np.ndarray, sizes: np.ndarray) -> Clock | None:
    """Arrivals, each of `sizes` readings, that are whole periods apart but for a little jitter."""
    period = float(np.percentile(pauses, 10, method="lower"))
    for _ in range(3):  # from the shortest common pause's lower edge to its middle
        period = float(pauses[(pauses > 0.5 * period) & (pauses < 1.5 * period)].mean())
    counts = np.maximum(np.round(pauses / period), 1)
    short = counts <= _LONGEST_DROPOUT
    period = float(pauses[counts <= 4].sum() / counts[counts <= 4].sum())
    errors = abs(pauses / period - counts)[short]
    error = np.percentile(errors, 90)
    sparse = np.median(counts) > (_LONGEST_DROPOUT if period >= _FAST else 1)
    if sparse or error > 0.35 or (2 * error) ** (len(errors) - 1) > 0.01:
        return None
    wander = _wander(pauses[short], counts[short] * period, 64)
    if wander > _MOST_DRIFT * max(1, 64 / len(errors)):
        return None
    # A packet holds more after a longer pause, unless one was lost.
    size = sizes[short].mean() if np.ptp(sizes) <= 2 else np.median(sizes)
    tolerance = max(wander, 3 * errors.mean() / len(errors), np.ptp(sizes).clip(0, 1) / sizes.sum())
    return _regular(gaps, period / size, tolerance, _filled(counts))


def _steady_on_average(
    gaps: np.ndarray, longest: Sequence[float], most_wander: float = _MOST_DRIFT
) -> Clock | None:
    """Stamps that are too rough to count steps by, but whose pace holds over many readings.

    A gap is a dropout beyond one of the `longest`: the one that leaves the steadiest pace.
    """
    found = []
    for limit in longest:
        kept = gaps[gaps <= limit]
        if len(kept) >= max(SURE_READINGS, 0.9 * len(gaps)) and kept.any():
            # Over a few long stretches, even random times can keep a pace by chance.
            most = len(kept) // (8 if kept.std() > 0.4 * kept.mean() else 3)
            lag = 128 * len(kept) // int(np.count_nonzero(kept))
            due = np.full(len(kept), kept.mean())
            # Jitter shrinks in step with the lag, and chance only with its root.
            short, long = (_wander(kept, due, min(size, most)) for size in (lag, 4 * lag))
            found.append((min(short, 2.3 * long), limit))
    if not found or min(found)[0] > most_wander:
        return None
    wander, limit = min(found)
    kept = gaps[gaps <= limit]
    filled = kept.sum() / gaps[gaps <= max(limit, _LONGEST_DROPOUT * kept.mean())].sum()
    return _regular(gaps, float(kept.mean()), wander, float(filled), _ROUGHEST)


def _in_packets(gaps: np.ndarray, seconds: bool) -> Clock | None:
    """Readings that share a stamp, or all but share one, in packets of much the same size."""
    usual = np.minimum(gaps, 3 * np.percentile(gaps[gaps > 0], 99.9)).mean()
    starts = np.flatnonzero(gaps > min(0.1 * usual, 2e-3))
    pauses, sizes = np.diff(np.cumsum(gaps)[starts]), np.diff(starts)
    if len(sizes) < 3 or sizes.mean() < 1.15:
        return None
    # Two rows for each hour or step number are more likely two accounts of it than a packet.
    longest_in_numbers = np.inf if sizes.mean() >= 3 else 0.9
    if np.median(pauses) > (63 if seconds else longest_in_numbers):
        return None
    alike = np.percentile(abs(sizes - np.median(sizes)), 90) <= 1
    found = _ticking(gaps, pauses, sizes) if alike else None
    return found or _steady_on_average(gaps, _PAUSES * np.median(pauses))


def _rounded(gaps: np.ndarray, quantum: float, seconds: bool) -> Clock | None:
    """Stamps so coarse that gaps of neighbouring sizes take turns, as evenly as they can."""
    steps = np.round((gaps - np.percentile(gaps, 50, method="lower")) / quantum)
    coarsest_in_numbers = 1 if len(gaps) > 1000 else 0.9
    coarsest = 60 if seconds else coarsest_in_numbers
    if len(gaps) <= 100 or quantum > coarsest or not np.median(gaps) or not (abs(steps) == 1).any():
        return None
    short, long = np.mean(steps == -1), np.mean(steps == 1)
    # Otherwise a few rows may be doubled, or exactly every fourth or tenth may be missing.
    fixed_cycle = len(set(np.diff(np.flatnonzero(steps == 1)))) == 1
    if quantum > 1e-3 and short < 0.1 and long < (0.35 if fixed_cycle else 0.15):
        return None
    longest = [np.median(gaps) + 1.5 * quantum]
    return _steady_on_average(gaps, longest, 2.5 / 128 * quantum / max(gaps.mean(), quantum))


def _monthly(gaps: np.ndarray) -> float | None:
    months = np.round(gaps / MONTH)
    near = months.min() >= 1 and abs(gaps - months * MONTH).max() < 3 * DAY
    if near and (gaps % (7 * DAY)).any() and (gaps % (30 * DAY)).any():
        return float(np.gcd.reduce(months.astype(int)) * MONTH)
    return None


def _adds_up(gaps: np.ndarray, lengths: np.ndarray) -> bool:
    """Whether values sum to the time that passed, but for packets' delays and any lost ones."""
    period, lag = np.percentile(gaps[gaps > 0], 25), min(64, len(gaps) // 2)
    passed = _spans(gaps, lag)
    ratios = passed / _spans(lengths, lag)
    if abs(np.median(ratios) - 1) < 0.04 and _scatter(ratios) < 0.5 / lag:
        # Any signal at 1 Hz with values near 1 adds up too, but its stamps don't follow them.
        uneven = np.mean(abs(gaps - np.median(gaps)) > 0.4 * np.median(lengths)) > 0.03
        if uneven or _scatter(ratios) * np.median(passed) < 0.7 * _scatter(passed):
            return True
    if abs(np.median(ratios) - 1) > 0.25:
        return False
    if np.mean(gaps == 0) < 0.01 and np.median(lengths) < 1.12 * period:
        following = np.corrcoef(_spans(gaps.clip(0, 3 * period), 4), _spans(lengths, 4))[0, 1]
        return bool(following > 0.6 and abs(np.percentile(ratios, 25) - 1) < 0.1)
    earliest, usual = np.percentile(_spans(gaps - lengths, 12), [1, 12])
    return bool(earliest > -1.5 * period and usual < 0.5 * period)


def _follows_between_losses(gaps: np.ndarray, lengths: np.ndarray) -> bool:
    """Whether the stretches that lost no beat last as long as their own values say.

    Values from elsewhere in the signal show how close a stretch would come by chance.
    """
    arrivals = np.flatnonzero(np.append(gaps[1:] > 0, True))  # the last reading of each packet
    times = np.cumsum(gaps)[arrivals]

    def misfit(values: np.ndarray, lag: int) -> float:
        errors = times - np.cumsum(values)[arrivals]
        return float(np.percentile(abs(errors[lag:] - errors[:-lag]), 25))

    others = [np.roll(lengths, len(lengths) * part // 7) for part in range(1, 7)]
    for lag in (lag for lag in (1, 4, 16) if len(arrivals) >= 60 + 8 * lag):
        own, chance = misfit(lengths, lag), min(misfit(values, lag) for values in others)
        if own < 0.6 * chance and own < 0.1 * lag * np.median(np.diff(times)):
            return True
    return False


def _beats(gaps: np.ndarray, values: np.ndarray) -> Clock | None:
    """Values that follow the gaps between them: one by one, or in sum if they come in packets."""
    middle = np.median(values)
    if len(gaps) < SURE_READINGS or not (0.25 < middle < 2.5 or 250 < middle < 2500):
        return None
    near = gaps[gaps <= 3 * np.median(gaps[gaps > 0])]
    beat = 1000.0 ** np.round(np.log10(near.mean() / middle) / 3)
    lengths = (values * beat).clip(1e-9)
    spread = np.percentile(abs(lengths - middle * beat), 75)
    if spread < 0.005 * middle * beat or near.std() < spread / 3:
        return None
    # A stamp may mark its interval's end or its start.
    if not any(
        np.mean(abs(gaps[1:] - own) < spread / 10) > 0.3
        or _adds_up(gaps[1:], own)
        or _follows_between_losses(gaps[1:], own)
        for own in (lengths[1:], lengths[:-1])
    ):
        return None
    return clock_of_beats(gaps, values, float(beat))


def clock_of_beats(gaps: np.ndarray, values: np.ndarray, beat: float) -> Clock:
    jitter, slack = _jitter_and_slack(gaps, (values * beat).clip(1e-9))
    return Clock(regular=False, step=_usual_gap(gaps), jitter=jitter, slack=slack, beat=beat)


def _usual_gap(gaps: np.ndarray) -> float:
    return float(gaps[gaps <= np.percentile(gaps[gaps > 0], 95, method="higher")].mean())


def _without_strays(pauses: np.ndarray) -> np.ndarray:
    """Extra readings, such as scans between a monitor's own, don't change a plain, slow step."""
    steps = pauses / np.median(pauses)
    on_time = (abs(steps - steps.round()) < 0.02) & (steps > 0.5)
    has_strays = np.median(pauses) >= 1 and len(pauses) >= 20 and steps.min() < 0.5
    return pauses[on_time] if has_strays and on_time.mean() > 0.5 else pauses


def clock_of(gaps: np.ndarray, values: np.ndarray | None, seconds: bool) -> Clock:
    """From the gaps before readings, and the readings themselves if they could be heartbeats."""
    pauses = gaps[gaps > 0]
    if not len(pauses):
        return Clock(False, 0.0)
    if values is not None and (found := _beats(gaps, values)):
        return found
    if seconds and (step := _monthly(pauses)):
        counts = np.round(pauses / step)
        return Clock(True, step, filled=_filled(counts))
    # Every gap is a whole number of quanta.
    quantum = np.gcd.reduce(np.round(np.minimum(pauses, 1e12) * 1e6).astype(np.int64)) / 1e6
    counts = pauses / quantum if quantum > 1e-5 else np.full(1, np.inf)
    found = _rounded(gaps, quantum, seconds) if quantum > 1e-5 else None
    found = found or _in_packets(gaps, seconds)
    # Visits at weeks 0, 1, 4, 8 and 12 are a schedule, not a clock with strays.
    charted = quantum >= 3600 if seconds else quantum >= 1 and len(np.unique(pauses)) <= 6
    scheduled = charted and 2 * counts.min() < np.median(counts) <= _LONGEST_DROPOUT
    if not found and not scheduled and np.median(counts) > 3:
        ticks = _without_strays(pauses)
        found = _ticking(ticks, ticks, np.ones(len(ticks), int))
    fine_stamps = quantum < _FAST and len(pauses) < 0.98 * len(gaps)  # no lattice has such ties
    if not found and not scheduled and (np.median(counts) > 3 or fine_stamps):
        found = _steady_on_average(gaps, _PAUSES * np.median(pauses))
    sparsest = _LONGEST_DROPOUT if quantum >= _FAST else 3
    if not found and np.median(counts) <= (31 if quantum == (DAY if seconds else 1) else sparsest):
        found = Clock(True, float(quantum), filled=_filled(counts))
    return found or Clock(False, _usual_gap(pauses))
