"""From pooled recordings and their labels to the parts of `Sequences`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from zoo.data.cutting.ends import Ends, Laying
from zoo.data.cutting.labelling import by_signal, by_table
from zoo.data.cutting.labels import Labels, check_not_an_input
from zoo.data.cutting.placing import Placed, first_states, place
from zoo.data.cutting.planning import (
    Request,
    check_none_merged,
    check_overlap,
    like_training,
    plan_window,
)
from zoo.data.cutting.signals import Pool, Signal
from zoo.data.cutting.window import EDGE, Window
from zoo.data.parts import Parts
from zoo.data.tracks import Track, grown_together, is_one_rate
from zoo.kernels.clocks import JITTER, PLACE, SLACK, STEP
from zoo.kernels.windows import filled_steps

States = dict[str, np.ndarray]  # of each signal's clocks


def _to_own_ticks(laying: Laying, name: str, ends: Ends, last: np.ndarray) -> np.ndarray:
    """How much later windows start, so that jitter can't bring in one step more or less."""
    clock = laying.window.clocks[name]
    if not clock.regular:
        return (last - ends.times).clip(0)
    end, tick = (laying.timeline.position(t, ends.owners, clock.step) for t in (ends.times, last))
    to_tick = (tick - end + clock.step / 2) % clock.step - clock.step / 2
    near = abs(to_tick) <= min(clock.jitter + ends.jitter, clock.step / 3)
    return np.where(near, to_tick + min(clock.jitter, clock.step / 3), (tick - end).clip(0))


def _rows(laying: Laying, name: str, ends: Ends) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each window's start, first row and the row after its last. None is stamped after its end."""
    window, placed, owners = laying.window, laying.placed[name], ends.owners
    ticks, starts = placed.ticks, laying.moved(ends, "length", -1).times
    if "steps" in window.calendar:  # a start at midnight is kept, unless the end's own day counts
        before = starts - (0 if ends.at_labels else 1)
        starts = laying.timeline.next_round(before, owners, 1 / window.rates[name])
    if ends.at_labels:  # all that has been stamped by then, even if it ticks a little later
        after = placed.stamps.rows_from(owners, ends.times + window.slack)
        made = (after > ticks.bounds[owners]) & window.closed
        starts[made] += _to_own_ticks(laying, name, ends[made], ticks.times[after[made] - 1])
    else:
        after = ticks.rows_from(owners, ends.times + window.nudge)
    return starts, np.minimum(ticks.rows_from(owners, starts + window.nudge), after), after


def _track(laying: Laying, name: str, ends: Ends) -> Track:
    window, placed, owners = laying.window, laying.placed[name], ends.owners
    rate, size, places = window.rates[name], window.size(name), placed.places
    starts, first, after = _rows(laying, name, ends)
    starts, lengths = laying.timeline.position(starts, owners, 1 / rate), np.full(len(first), size)
    origins = (starts + window.nudge) * rate
    if len(places):
        head, tail = (rows.clip(0, len(places) - 1) for rows in (first, after - 1))
        lead = (
            laying.timeline.position(placed.ticks.times[head], owners, 1 / rate) - starts
        ) * rate
        lead = np.ceil(lead - EDGE) - 1 if window.closed else np.floor(lead + EDGE)
        origins = np.where(placed.counted[owners], places[head] - lead.clip(0), origins)
        # A fast clock or a long day brings more readings than steps. They take any empty steps at
        # the start, and then the window grows, since the next one won't hold them.
        excess = (np.floor(places[tail] - origins) + 1 - size).clip(0)
        excess[(after == first) & ~placed.counted[owners]] = 0
        grows = (after > first) & (window.whole and not ends.at_labels)
        room = np.where(grows, np.floor(places[head] - origins).clip(0, excess), excess)
        origins, lengths = origins + room, lengths + (excess - room).astype(np.intp)
    return Track(placed.stamps.columns.values, first, after - first, lengths, places, origins)


def _coverage(laying: Laying, name: str, track: Track, ends: Ends) -> np.ndarray:
    """The share of a window's steps that hold a reading, or of its clock's if that is less."""
    window, placed, spans = laying.window, laying.placed[name], laying.window.length
    if window.partial:
        spans = np.fmin(spans, ends.times - laying.first[ends.owners] + window.head_start)
    clock, step, filled = window.clocks[name], 1 / window.rates[name], track.counts
    own = np.maximum(placed.states[ends.owners, STEP], clock.step) if clock.regular else step
    if not placed.counted.all() or len(placed.crowded()):
        filled = filled_steps(track.starts, track.counts, track.places, track.origins)
    steps, ticks = (np.floor(spans / size + EDGE).clip(1) for size in (np.maximum(step, own), own))
    return np.minimum(filled / steps, track.counts / ticks)


def cut_at(laying: Laying, ends: Ends) -> Parts:
    """A window for every end, however little it holds."""
    pool, window, owners = laying.pool, laying.window, ends.owners
    tracks = {name: _track(laying, name, ends) for name in laying.placed}
    coverage = np.any([track.counts > 0 for track in tracks.values()], axis=0).astype(float)
    for name in tracks.keys() & window.steady:
        coverage = np.minimum(coverage, _coverage(laying, name, tracks[name], ends))
    if is_one_rate(window.rates):
        tracks = grown_together(tracks)
    parts = Parts(tracks, {}, rates=window.rates, coverage=coverage, recordings=pool.names[owners])
    parts.window = replace(window, unit=pool.timeline.unit or 1.0)
    parts.beats = [name for name in window.beats if name in tracks]
    parts.groups = parts.ids = pool.subjects[owners]
    for name in tracks:
        parts.channels[name] = pool.signals[name].columns.names
        parts.categories |= pool.signals[name].columns.categories
        parts.blurred += pool.signals[name].blurred
    if ends.labels is not None:
        parts.labels = pd.Series(ends.labels).infer_objects().to_numpy()
    parts.ends = pool.timeline.stamps(ends.times, owners).rename("end")
    if pool.static is not None:
        parts.static = pool.static.iloc[owners].reset_index(drop=True)
    return parts


def starts_of(pool: Pool) -> np.ndarray:
    return np.fmin.reduce([signal.extent()[0] for signal in pool.signals.values()])


def start_clocks(pool: Pool, window: Window) -> States:
    """The states of the signals' clocks, from no more than the first window holds."""
    until = starts_of(pool) + (0 if window.partial else window.length - window.head_start)
    states = {}
    for name, rate in window.rates.items():
        signal = pool.signals[name]
        states[name] = first_states(signal.readings, window.clocks[name], pool.timeline, until)
        if not window.whole:
            unpacked = states[name][:, SLACK] < states[name][:, STEP]
            states[name][unpacked, JITTER] = states[name][unpacked, SLACK] = 0
        # Steps are numbered on from one recording to the next.
        edges = np.transpose(signal.extent())[filled := np.diff(signal.bounds) > 0]
        gaps = np.diff(edges.ravel(), prepend=0)
        numbers = np.cumsum(np.maximum(np.round(gaps * rate), gaps != 0))
        states[name][filled, PLACE] = numbers[::2] - np.round(edges[:, 0] * rate)
    return states


def place_signals(pool: Pool, window: Window, states: States) -> dict[str, Placed]:
    return {
        name: place(
            pool.signals[name].readings, window.clocks[name], rate, pool.timeline, states[name]
        )
        for name, rate in window.rates.items()
    }


def cut(pool: Pool, labels: Labels, how: Request | Window) -> Parts:
    """The labelled windows with enough coverage. `details["dropped"]` counts the others.

    A model's windows without labels are all kept, so that it can say which it can't judge.
    """
    if isinstance(how, Window):
        window = like_training(pool, labels, how)
    else:
        window = plan_window(pool, labels, how)
    if isinstance(labels, Signal) and not window.horizon:
        check_not_an_input(labels, pool)
    check_overlap(pool, window)
    placed = place_signals(pool, window, start_clocks(pool, window))
    if isinstance(how, Request):
        for name in placed.keys() - (how.rates or {}):
            check_none_merged(pool, name, placed[name])
    laying = Laying(pool, window, placed, starts_of(pool))
    if isinstance(labels, Signal):
        ends = by_signal(laying, labels.readings)
    else:
        ends = laying.sliding() if labels is None else by_table(laying, labels)
    parts = cut_at(laying, ends)
    keeps_all = isinstance(how, Window) and labels is None
    counts = [track.counts for track in parts.tracks.values()]
    covered = window.covers(np.asarray(parts.coverage), counts) | keeps_all
    if not covered.all():
        least = window.min_coverage
        rule = f"windows with a coverage under {least:g}" if least else "windows without a reading"
        ends = laying.keep(ends, covered, rule)
        parts = cut_at(laying, ends)
    if not len(ends.times):
        reasons = "; ".join(f"{count:,} {rule}" for rule, count in laying.dropped.items() if count)
        raise ValueError(
            f"No window is left: {reasons or 'the recordings are shorter than a window'}."
        )
    having = pd.unique(pool.subjects[np.unique(ends.owners)])
    laying.dropped["subjects without any window"] = len(pd.unique(pool.subjects)) - len(having)
    parts.details = {"dropped": pd.Series(laying.dropped, name="dropped")}
    return parts
