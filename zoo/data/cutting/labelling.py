"""The windows that labels ask for, and the label of each."""

from dataclasses import replace

import numpy as np
import pandas as pd

from zoo.data.categories import Columns
from zoo.data.cutting import labels as reading
from zoo.data.cutting.clocks import SAME_RATE, Clock
from zoo.data.cutting.ends import Ends, Laying
from zoo.data.cutting.placing import Placed, place
from zoo.data.cutting.signals import Signal
from zoo.data.cutting.timeline import DAY, is_whole
from zoo.data.cutting.window import EDGE
from zoo.kernels.clocks import new_states
from zoo.kernels.windows import most_covering, search_within

_UNLABELLED = "windows without a label"
_DENSE = 50  # readings a stride, past which an irregular label is a signal and no list of events
_NEARLY = 1 - SAME_RATE


def by_table(laying: Laying, labels: pd.DataFrame) -> Ends:
    window, frame = laying.window, reading.by_recording(labels, laying.pool, laying.dropped)
    owners = frame["owner"].to_numpy()
    first, last = laying.first[owners], laying.last[owners] + window.horizon
    if "time" in frame:
        ends = laying.moved(Ends(owners, frame["time"].to_numpy()), "horizon", -1)
        frame = frame[(ends.times >= first - window.slack) & (frame["time"] < last + window.length)]
    else:
        frame = frame[(frame["end"] > first) & (frame["start"] < last)]
    if frame.empty:
        raise ValueError(
            "Every label lies outside its subject's recordings. Are the times in one zone and unit?"
        )
    outside = labels["label"].count() - frame["row"].nunique()
    laying.dropped["labels outside every recording"] += outside
    reading.check_one_recording_each(frame, laying.pool, laying.first, laying.last)
    if "time" not in frame:
        reading.check_intervals(frame, window.slack)
        return _by_most(laying, frame) if window.label_at == "most" else _inside(laying, frame)
    values = Columns(frame[["label"]].to_numpy(), [], {})
    events = Signal(frame["time"].to_numpy(), _bounds(laying, frame), values)
    return _before(laying, events, events.clock(laying.timeline), np.arange(len(frame)))


def _bounds(laying: Laying, frame: pd.DataFrame) -> np.ndarray:
    return np.searchsorted(frame["owner"], np.arange(len(laying.first) + 1))


def _inside(laying: Laying, intervals: pd.DataFrame) -> Ends:
    """Windows that, moved on by the horizon, lie wholly in one interval."""
    owners, labels = intervals["owner"].to_numpy(), intervals["label"].to_numpy()
    starts, stops = (
        laying.moved(Ends(owners, intervals[edge].to_numpy(), labels), "horizon", -1)
        for edge in ("start", "end")
    )
    firsts, slack = laying.moved(starts, "length"), laying.window.slack
    short = firsts.times > stops.times + slack
    laying.dropped["intervals shorter than a window"] += int(short.sum())
    ends = laying.every_stride(firsts, firsts.times, stops.times)
    keys = pd.DataFrame({"owner": ends.owners, "end": (ends.times / slack).round()})
    return ends[~keys.duplicated().to_numpy()]


def _stretches(laying: Laying, ends: Ends) -> tuple[np.ndarray, np.ndarray]:
    """The time that labels each window: its own, or as much from the horizon on."""
    if not laying.window.horizon:
        return laying.moved(ends, "length", -1).times, ends.times
    starts = laying.moved(ends, "horizon")
    return starts.times, laying.moved(starts, "length").times


def _by_most(laying: Laying, intervals: pd.DataFrame, entries: Signal | None = None) -> Ends:
    """Each window takes the label that covers most of it, if labels cover at least half.

    Of the `entries` that the intervals were made from, none counts that precedes the horizon.
    """
    stops = intervals["end"].groupby(intervals["owner"]).cummax()
    # Time in which intervals overlap counts once.
    starts = np.fmax(intervals["start"], stops.groupby(intervals["owner"]).shift())
    spells, bounds, ends = np.c_[starts, stops], _bounds(laying, intervals), laying.sliding()
    low, high = _stretches(laying, ends)
    if entries is not None and laying.window.horizon:
        rows = entries.rows_from(ends.owners, low - laying.window.slack)
        waits = entries.times.take(rows, mode="clip") - low
        in_time = (rows < entries.bounds[ends.owners + 1]) & (waits < laying.window.stride)
        ends = laying.keep(ends, in_time, _UNLABELLED)
        low, high = ((edge + waits)[in_time] for edge in (low, high))
    first = search_within(stops.to_numpy(), bounds, ends.owners, low)
    after = search_within(np.asarray(starts), bounds, ends.owners, high)
    codes, names = pd.factorize(intervals["label"].to_numpy())
    winners, shares = most_covering(spells, codes, np.c_[first, after], np.c_[low, high])
    return laying.keep(replace(ends, labels=names[winners]), shares >= 0.5 - 1e-6, _UNLABELLED)


def _by_most_of(laying: Laying, label: Signal, values: np.ndarray, clock: Clock) -> Ends:
    """Each of a label's readings lasts until the next, but not through a dropout."""
    starts, stops = label.times, label.times + label.waits
    # A list of changes has no reading that repeats the last, and so no dropouts either.
    changes = not (values[1:] == values[:-1])[np.isfinite(label.waits[:-1])].any()
    if clock.steady and not changes:
        dropout = label.waits > 1.5 * clock.step + clock.jitter
        stops[dropout] = starts[dropout] + clock.step
    ending = ~np.isclose(stops - starts, label.waits) | np.isinf(stops)
    ending[:-1] |= values[1:] != values[:-1]
    new = np.roll(ending, 1)
    spells = {"owner": label.owners[new], "label": values[new]}
    frame = pd.DataFrame(spells | {"start": starts[new], "end": stops[ending]})
    return _by_most(laying, frame, label)


def _ticks_of(laying: Laying, label: Signal) -> tuple[Clock, Placed]:
    """A label that is a column beside a sensor's has its clock, which equal classes might hide."""
    for name, placed in laying.placed.items():
        clock = laying.window.clocks[name]
        if (
            clock.slack
            and placed.counted.all()
            and np.array_equal(placed.stamps.times, label.times)
        ):
            return clock, placed
    values = label.columns.values[:, 0]
    numbers = values if values.dtype.kind in "fiub" else pd.factorize(values)[0]
    coded = replace(label, columns=Columns(numbers[:, None].astype(np.float32), [], {}))
    clock = replace(coded.clock(laying.timeline), beat=0.0)
    states = new_states(len(laying.first), clock.step, clock.jitter, clock.slack, slow=True)
    return clock, place(coded, clock, 1 / (clock.step or 1), laying.timeline, states)


def _rows_to_end_at(laying: Laying, label: Placed, clock: Clock) -> np.ndarray | None:
    """The label's readings that each get a window. None if windows slide, and take what holds."""
    window, signal = laying.window, label.stamps
    if clock.steady:
        # An evening's entry is of that day, not of the window that ends at the next midnight.
        slow = laying.timeline.is_slow(clock.step) and clock.step >= _NEARLY / min(
            window.rates.values()
        )
        each_its_own = slow and window.stride >= _NEARLY * clock.step
        return _one_a_stride(laying, label, clock) if window.horizon or each_its_own else None
    if not 0 < clock.step * _DENSE < window.stride:
        return np.flatnonzero(signal.waits)
    if not window.horizon:
        return None
    due = laying.moved(laying.sliding(), "horizon")
    rows = signal.rows_from(due.owners, due.times - window.slack)
    return np.unique(rows[rows < signal.bounds[due.owners + 1]])


def by_signal(laying: Laying, label: Signal) -> Ends:
    window, values = laying.window, label.columns.values[:, 0]
    if not len(values):
        raise ValueError("Every label is blank.")
    clock, placed = _ticks_of(laying, label)
    if window.label_at == "most":
        return _by_most_of(laying, placed.ticks, values, clock)
    if window.label_at == "end" and (rows := _rows_to_end_at(laying, placed, clock)) is not None:
        return _before(laying, label, clock, rows)
    ends = laying.sliding()
    low, high = _stretches(laying, ends)
    if window.label_at == "end" and clock.steady:
        low = laying.timeline.shifted(high, ends.owners, -clock.step, clock.step) - clock.jitter
    first, after = (
        placed.ticks.rows_from(ends.owners, edge + window.nudge) for edge in (low, high)
    )
    labels = values[after - 1]
    if window.label_at == "mean":
        totals = np.r_[0, np.cumsum(values, dtype=float)]
        labels = (totals[after] - totals[first]) / np.maximum(after - first, 1)
    return laying.keep(replace(ends, labels=labels), after > first, _UNLABELLED)


def _one_a_stride(laying: Laying, label: Placed, clock: Clock) -> np.ndarray:
    """The rows of a regular label that are each the first at a sliding end plus the horizon."""
    window, signal, owners = laying.window, label.stamps, label.stamps.owners
    target, start = (
        laying.timeline.position(times, laying.everyone, clock.step)
        for times in (laying.moved(laying.first_whole(), "horizon").times, signal.extent()[0])
    )
    skipped = np.ceil((target - start - clock.jitter) / clock.step - EDGE)
    steps = label.places - label.places[signal.bounds[owners]] - skipped[owners]
    strides, within = np.divmod(steps + EDGE, max(1, window.stride / clock.step))
    due, firsts = within < 1, np.roll(replace(signal, times=strides).waits > 0, 1)
    due &= replace(signal, times=steps).waits > 0  # of several in one step, the last
    if due.sum() < firsts.sum() / 2:  # the strides fall where none is made, as at night
        due = firsts
    due &= window.partial | (steps >= 0)
    latest = laying.moved(Ends(laying.everyone, laying.last + window.head_start), "horizon").times
    rows = np.flatnonzero(due & (signal.times < latest[owners] - window.slack))
    laying.dropped[_UNLABELLED] += max(0, len(laying.sliding().times) - len(rows))
    return rows


def _before(laying: Laying, label: Signal, clock: Clock, rows: np.ndarray) -> Ends:
    """A window for each of these labels, which ends one horizon before it."""
    window, owners = laying.window, label.owners[rows]
    ends = Ends(
        owners,
        label.times[rows],
        label.columns.values[rows, 0],
        at_labels=True,
        jitter=clock.jitter,
    )
    ends = laying.moved(ends, "horizon", -1)
    due = ends.times.copy()
    for name, placed in laying.placed.items():
        # On the label's own clock the horizon counts steps, wherever their jitter puts them.
        own, signal = window.clocks[name], placed.stamps
        if own.regular and clock.ticks_every(own.step) and is_whole(window.horizon, own.step):
            reach = due + min(own.jitter + clock.jitter, own.step / 3)
            one_diary = own.jitter and np.isin(label.times, signal.times).mean() > 0.5
            if one_diary and window.clock and is_whole(own.step, DAY):  # any time of that day
                reach = np.maximum(reach, laying.timeline.next_round(due, owners, DAY) - 1)
            last = signal.rows_from(owners, reach) - 1
            made = last >= signal.bounds[owners]
            ends.times[made] = np.maximum(ends.times[made], signal.times[last[made]])
    starts = ends.times
    if not window.partial:
        leeway = window.head_start * (1 + EDGE) + laying.delay + clock.jitter
        starts = laying.moved(ends, "length", -1).times + leeway
    whole = starts >= laying.first[owners] - window.slack
    return laying.keep(ends, whole, "windows that start before their recording")
