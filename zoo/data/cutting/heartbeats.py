"""Which signals are intervals between heartbeats, and the steps that they are put on."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo.data import ragged
from zoo.data.cutting.clocks import Clock, clock_of_beats
from zoo.data.cutting.signals import Pool
from zoo.data.limits import check_limit
from zoo.data.tracks import Track
from zoo.kernels.heartbeats import LONGEST, SHORTEST

BEAT_RATE = 4.0  # steps a second, so that no two real beats share one
_USUAL_SECONDS = 0.25, 3.0  # of a median interval
_LONGEST_MEDIAN = 10.0  # of one recording, which may be mostly dropouts
_MOST_MISSING = 0.45  # of listed beats; on steps, a heart at 130 a minute leaves as many empty
ENOUGH_TO_TELL_THE_UNIT = 10


def unit_seconds(intervals: np.ndarray, if_empty: float = 0.001) -> float:
    """1 for intervals in seconds, and 0.001 for milliseconds."""
    measured = intervals[~np.isnan(intervals)]
    if not len(measured):
        return if_empty
    return 1.0 if np.median(measured[:: len(measured) // 2000 + 1]) < 10 else 0.001


def check_are_beats(name: str, values: np.ndarray) -> None:
    if values.shape[1] != 1:
        raise ValueError(f"`beats` names {name!r}, which must be one column of intervals.")
    if np.isnan(values).all():
        raise ValueError(f"`beats` names {name!r}, which has no readings.")
    middle = np.nanmedian(values)
    if not _USUAL_SECONDS[0] <= middle * unit_seconds(values) <= _USUAL_SECONDS[1]:
        raise ValueError(
            f"`beats` names {name!r}, but its median of {middle:.4g} is no interval between "
            "heartbeats in seconds or milliseconds. Is it a heart rate, or the times of peaks?"
        )


def declared_clock(pool: Pool, name: str) -> Clock:
    """Of a signal that is said to be beats, whether or not its times look so."""
    signal = pool.signals[name].readings
    follows = np.isfinite(signal.waits[:-1])
    gaps, values = signal.waits[:-1][follows], signal.columns.values[1:, 0][follows].astype(float)
    if not gaps.any():
        raise ValueError(f"`beats` names {name!r}, but its readings don't differ in time.")
    if pool.timeline.clock:
        return clock_of_beats(gaps, values, unit_seconds(values))
    # Plain numbers may count seconds, milliseconds or a recorder's samples.
    near = gaps <= 3 * np.median(gaps[gaps > 0])
    ratio = gaps[near].mean() / np.median(values)
    rounded = 1000.0 ** np.round(np.log10(ratio) / 3)
    if 0.8 < ratio / rounded < 2:
        return clock_of_beats(gaps, values, rounded)
    return clock_of_beats(gaps, values, float(f"{np.median(gaps / values.clip(1e-9)):.3g}"))


def beat_rates(pool: Pool, clocks: dict[str, Clock], binned: Sequence[str]) -> dict[str, float]:
    """`BEAT_RATE` in the unit of the times, for the heartbeats that aren't to be `binned`."""
    rates = {}
    for name, clock in clocks.items():
        if clock.beat and name not in binned:
            seconds = unit_seconds(pool.signals[name].columns.values) / clock.beat
            if not pool.timeline.clock or np.isclose(seconds, 1):  # else slower events
                rates[name] = BEAT_RATE * seconds
    return rates


def check_units(pool: Pool, name: str, clock: Clock, rate: float) -> None:
    """A recording in another unit than the clock's would have no plausible beat."""
    signal, unit = pool.signals[name].readings, clock.beat * rate / BEAT_RATE
    by_recording = pd.Series(signal.columns.values[:, 0]).groupby(signal.owners)
    medians = by_recording.median()[by_recording.size() >= ENOUGH_TO_TELL_THE_UNIT]
    if len(odd := medians[~(medians * unit).between(_USUAL_SECONDS[0], _LONGEST_MEDIAN)]):
        raise ValueError(
            f"The heartbeats {name!r}{pool.whose(odd.index[0])} have a median interval of "
            f"{odd.iloc[0]:.4g}, which is no heartbeat in {'seconds' if unit > 0.1 else 'ms'}. "
            "Give all in seconds, or all in milliseconds, as in training."
        )


def filled_share(beats: Track, unit: float) -> np.ndarray:
    """How much of each sequence's time its plausible beats take up. `unit` is in seconds."""
    ms = beats.flat()[:, 0] * (1000 * unit)
    plausible = np.where((ms >= SHORTEST) & (ms <= LONGEST), ms, 0)
    seconds = np.bincount(ragged.owners(beats.lengths), plausible, len(beats.lengths)) / 1000
    return np.minimum(1, seconds * BEAT_RATE / np.maximum(beats.lengths, 1))


def on_steps(name: str, recordings: Iterable[ArrayLike]) -> list[np.ndarray]:
    """Listed intervals, each at the step in which it ended. A NaN lasts one usual beat."""
    lists = [np.asarray(rr, float) for rr in recordings]
    if any(rr.ndim == 0 or rr.size != len(rr) for rr in lists):
        raise ValueError(f"`beats` names {name!r}, which must be one list of intervals a sequence.")
    every = np.concatenate([np.zeros(0), *lists], axis=None)
    check_are_beats(name, every[:, None])
    if (every <= 0).any() or np.isinf(every).any():
        raise ValueError(f"The heartbeats {name!r} must be positive and finite. Pad with NaN.")
    inner = np.concatenate([np.trim_zeros(np.nan_to_num(rr.ravel())) for rr in lists])
    if np.mean(inner == 0) > _MOST_MISSING:
        raise ValueError(
            f"Most of the heartbeats {name!r} are NaN, as if they were on steps already. List the "
            "intervals alone, with a NaN for each beat that is missing."
        )
    unit, usual, placed = unit_seconds(every), np.nanmedian(every), []
    for number, rr in enumerate(rr.ravel() for rr in lists):
        measured = ~np.isnan(rr)
        if measured.sum() >= ENOUGH_TO_TELL_THE_UNIT and unit_seconds(rr) != unit:
            raise ValueError(f"Sequence {number} has its heartbeats {name!r} in another unit.")
        steps = (np.cumsum(np.where(measured, rr, usual)) * unit * BEAT_RATE + 1e-6)[measured]
        check_limit("steps in a sequence", steps.max(initial=0))
        totals, counts = (np.bincount(steps.astype(np.intp), w) for w in (rr[measured], None))
        placed.append((totals / np.where(counts, counts, np.nan))[:, None])
    return placed
