"""Putting a signal's readings on a grid of steps. No reading's place depends on a later one."""

from dataclasses import dataclass, replace

import numpy as np

from zoo.data import ragged
from zoo.data.cutting.clocks import SAME_RATE, SURE_READINGS, Clock
from zoo.data.cutting.signals import Signal
from zoo.data.cutting.timeline import Timeline
from zoo.kernels import clocks
from zoo.kernels.clocks import JITTER, SLACK, STEP, TICK

_LONGEST_HEAD, _STRETCH, _MOST_STRETCHES = 20_000, 256, 40


@dataclass(frozen=True)
class Placed:
    """Readings with their `ticks`, the times at which they count, and `places` in steps.

    In the recordings that are `counted`, each reading's place is its own whole step. In the others
    it is its tick times the rate, so that the readings of one step are averaged.
    """

    stamps: Signal
    ticks: Signal
    places: np.ndarray
    counted: np.ndarray
    states: np.ndarray  # of each recording's clock, after its last reading

    def crowded(self) -> np.ndarray:
        """The rows that share their place with the one before."""
        if np.diff(self.places).all():
            return np.zeros(0, np.intp)
        return np.flatnonzero(replace(self.stamps, times=self.places).waits == 0) + 1


def _sure_clock(signal: Signal, rows: np.ndarray, timeline: Timeline, known: Clock) -> Clock | None:
    """The regular clock of a stretch, if nearly every step has a reading, and only one.

    It has the `known` step unless it differs from that by more than either's unevenness explains.
    """
    own, span = signal.clock(timeline, rows), np.ptp(signal.times[rows])
    needed = (len(rows) - 1) * own.step
    if not (own.regular and own.filled > 0.9 and span / 3 < needed < 1.2 * span + own.slack):
        return None
    doubt = SAME_RATE * known.step + 2 * max(own.slack, known.slack) / len(rows)
    return replace(own, step=known.step) if abs(own.step - known.step) <= doubt else own


def first_states(signal: Signal, known: Clock, timeline: Timeline, until: np.ndarray) -> np.ndarray:
    """The `known` clock, unless a recording's readings before `until` surely show another."""
    states = clocks.new_states(
        len(until), known.step, known.jitter, known.slack, timeline.is_slow(known.step)
    )
    if not known.regular:
        return states
    starts = signal.bounds[:-1]
    sizes = (signal.rows_from(np.arange(len(until)), until) - starts).clip(max=_LONGEST_HEAD)
    sizes[sizes < SURE_READINGS] = 0
    gaps = np.diff(signal.times[ragged.ranges(starts, sizes)], prepend=0)
    misfits = np.bincount(ragged.owners(sizes), abs(gaps / known.step - 1) > SAME_RATE, len(sizes))
    for owner in np.flatnonzero(misfits > sizes / 10):
        own = _sure_clock(signal, starts[owner] + np.arange(sizes[owner]), timeline, known)
        if own and own.step == known.step:
            states[owner, [JITTER, SLACK]] = (
                max(own.jitter, known.jitter),
                max(own.slack, known.slack),
            )
        elif own:
            states[owner, [STEP, JITTER, SLACK]] = own.step, own.jitter, own.slack
    return states


def _repeated_beats(signal: Signal, intervals: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Rows that were saved twice. Unlike two equal beats of a packet, they fill one interval."""
    again = np.flatnonzero((signal.waits[:-1] == 0) & (np.diff(intervals) == 0))
    owners = np.searchsorted(signal.bounds, again, "right") - 1
    first = signal.rows_from(owners, signal.times[again])
    before = np.where(first > signal.bounds[owners], signal.times[first - 1], states[owners, TICK])
    passed = signal.times[again] - before
    return again[~(abs(passed - intervals[again]) > 0.01 * intervals[again])] + 1


def place(
    signal: Signal, clock: Clock, rate: float, timeline: Timeline, states: np.ndarray
) -> Placed:
    """`signal` has no blank row, and `states` are those before its first reading."""
    states, ticks, values = states.copy(), signal.times, signal.columns.values
    counted = clock.regular & (abs(states[:, STEP] * rate - 1) <= SAME_RATE)
    if clock.beat:
        intervals = abs(values[:, 0].astype(float)) * clock.beat
        intervals[_repeated_beats(signal, intervals, states)] = 0
        ticks, _ = clocks.follow_beats(ticks, intervals, signal.bounds, states)
    elif clock.regular:
        positions = signal.on_calendar(timeline, clock.step).times
        ticks, places = clocks.follow(positions, values, signal.bounds, states)
        if positions is not signal.times:
            ticks += signal.times - positions
    ticked = replace(signal, times=ticks)
    if not counted.all():
        bins = ticked.on_calendar(timeline, 1 / rate).times * rate
        places = np.where(counted[signal.owners], places, bins) if counted.any() else bins
    return Placed(signal, ticked, places, counted, states)


def other_clocks(
    signal: Signal, known: Clock, timeline: Timeline, at_start: bool = False
) -> dict[int, Clock]:
    """By their first rows, the clocks of stretches that surely tick at another step."""
    sizes = np.diff(signal.bounds)
    counts = np.minimum(np.maximum(sizes // _STRETCH, 1), 1 if at_start else sizes)
    counts[sizes < SURE_READINGS] = 0
    owners = ragged.owners(counts)
    starts = signal.bounds[owners] + _STRETCH * ragged.positions(counts)
    lengths = np.minimum(sizes[owners], _STRETCH)
    paces = (signal.times[starts + lengths - 1] - signal.times[starts]) / (lengths - 1)
    odd = np.flatnonzero(abs(paces - known.step) > SAME_RATE * known.step)
    found = {}
    for index in odd[:: len(odd) // _MOST_STRETCHES + 1]:
        own = _sure_clock(signal, starts[index] + np.arange(lengths[index]), timeline, known)
        # A calm heart keeps a pace for a while too, but never so fast or so exactly.
        if own and own.step != known.step and (own.step < 0.25 or own.jitter < own.step / 20):
            found[int(starts[index])] = own
    return found
