"""Cutting a recording that comes a piece at a time, into the windows that the whole would give."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from zoo.data.cutting.cut import States, cut_at, place_signals, start_clocks
from zoo.data.cutting.ends import Laying
from zoo.data.cutting.planning import check_overlap, like_training
from zoo.data.cutting.pooling import pool_recordings
from zoo.data.cutting.timeline import raw_times
from zoo.data.cutting.window import Window
from zoo.data.parts import Parts
from zoo.data.recording import Readings, Recording

_PIECE_READINGS = 2_000_000


def _joined(earlier: Readings, later: Readings) -> Readings:
    """An empty piece may have any type, which must not become the whole's."""
    return pd.concat([part for part in (earlier, later) if len(part)] or [later])


def _rows_before(signal: Readings, until: pd.Index) -> np.ndarray:
    if not len(signal):
        return np.zeros(len(until), int)
    return np.searchsorted(raw_times(signal.index), raw_times(until))


class Cutter:
    """Holds only the readings that a later window may need, and its clocks' states before them."""

    def __init__(self, window: Window) -> None:
        self.window, self.done = window, -np.inf
        self.held: Recording | None = None
        self.origin: object = None
        self.states: States = {}

    def feed(self, piece: Recording, until: object = None) -> Parts | None:
        """The windows that end before `until`, up to which all readings have now been given.

        Without `until`, the recording has ended.
        """
        window, names = self.window, list(self.window.rates)
        signals = {name: piece.signals[name] for name in names}
        if self.held:
            signals = {name: _joined(self.held.signals[name], signals[name]) for name in names}
        self.held = held = piece.with_signals(signals)
        if not any(map(len, signals.values())):
            return None
        origin = held.start if self.origin is None else self.origin
        pool, _ = pool_recordings([held], names, window.clock, origin=origin)
        if not self.states:
            like_training(pool, None, window)
        states = self.states or start_clocks(pool, window)
        laying = Laying(pool, window, place_signals(pool, window, states), np.zeros(1))
        ends = laying.sliding(after=self.done + 2 * window.slack)
        if until is not None:
            known = pool.timeline.since(raw_times(pd.Index([until])), 0)
            ends = ends[ends.times < known - window.slack]
        if not len(ends.times):
            return None
        parts, self.done, self.origin = cut_at(laying, ends), ends.times[-1], origin
        self._forget(held, laying, states, before=laying.moved(ends, "length", -1).times[-1])
        return parts

    def _forget(self, held: Recording, laying: Laying, states: States, before: float) -> None:
        pool, past = laying.pool, {}
        for name, placed in laying.placed.items():
            # A reading that was stamped before a window's start may still tick inside it.
            needed = placed.stamps.times[placed.ticks.times >= before - self.window.slack]
            past[name] = pool.signals[name].times < needed.min(initial=before)
        gone = replace(pool, signals={n: s.keep(past[n]) for n, s in pool.signals.items()})
        self.states = {n: p.states for n, p in place_signals(gone, self.window, states).items()}
        self.held = held.with_signals({n: s.iloc[past[n].sum() :] for n, s in held.signals.items()})


def in_pieces(recording: Recording, window: Window) -> Iterator[Parts]:
    """Every window of a recording, a block at a time to bound the memory."""
    signals = {name: recording.signals[name] for name in window.rates}
    edges = recording.with_signals({n: s.iloc[:: max(1, len(s) - 1)] for n, s in signals.items()})
    check_overlap(pool_recordings([edges], list(signals), window.clock)[0], window)
    count = sum(map(len, signals.values())) // _PIECE_READINGS + 1
    busiest = max(signals.values(), key=len).index
    moments = busiest[len(busiest) * np.arange(1, count) // count]
    rows = {name: np.r_[0, _rows_before(s, moments), len(s)] for name, s in signals.items()}
    cutter = Cutter(window)
    for number, until in enumerate([*moments, None]):
        piece = {n: s.iloc[rows[n][number] : rows[n][number + 1]] for n, s in signals.items()}
        if parts := cutter.feed(recording.with_signals(piece), until):
            yield parts
