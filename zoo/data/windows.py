"""Cutting recordings into labelled sequences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.data.cutting import ends as placing
from zoo.data.cutting.clocks import read_length
from zoo.data.cutting.cut import MIN_COVERAGE, Request, counts_days, cut, cut_at, plan_window
from zoo.data.cutting.planning import check_overlap, check_rates
from zoo.data.cutting.signals import pool_recordings
from zoo.data.parts import Window
from zoo.data.recording import Recording
from zoo.data.sequences import Sequences
from zoo.data.tables.grid import StepLike
from zoo.data.tables.table_file import find_column
from zoo.data.tables.table_windows import label_frame
from zoo.errors import check_choice, listed, suggest

Recordings = Recording | Sequence[Recording] | Mapping[str, Recording]
_BLOCK_READINGS = 2_000_000


def as_recordings(recordings: Recordings) -> list[Recording]:
    if isinstance(recordings, Recording):
        return [recordings]
    found = list(recordings.values() if isinstance(recordings, Mapping) else recordings)
    if not found or not all(isinstance(item, Recording) for item in found):
        raise TypeError("Expected a zoo.Recording, or a list of them.")
    return found


def windows(
    recordings: Recordings,
    length: StepLike,
    stride: StepLike | None = None,
    *,
    labels: pd.DataFrame | Path | str | None = None,
    horizon: StepLike | None = None,
    signals: Sequence[str] | None = None,
    min_coverage: float = MIN_COVERAGE,
    partial: bool = False,
    rates: Mapping[str, float] | None = None,
    label_at: str | None = None,
) -> Sequences:
    """Cut recordings into windows. Each signal keeps its rate, and subjects become `groups`.

    Args:
        length, stride, horizon: like "30s" or "14D"; for times that are numbers, numbers.
            `stride` defaults to the length.
        labels: one of these, where a frame may also be a table's path:
            - a frame of intervals (subject, start, end, label): windows lie wholly inside one;
            - a frame of events (subject, time, label): a window holds what was measured up to and
              including `time - horizon`;
            - a signal's name: it is read at the window's end plus `horizon`. Without a horizon,
              classes are read at the end, and measurements are averaged over the window.
        signals: the inputs; by default all but a labelling signal. That one's past can be listed
            if `horizon` is above 0.
        min_coverage: the least share of a window that the regular signals must fill.
        partial: also keep the short windows at a recording's start.
        rates: average these signals in bins, so many to a second or unit of time.
        label_at: "end" or "mean", to say how a labelling signal is read.

    `details["dropped"]` counts what each rule dropped.
    """
    found = as_recordings(recordings)
    every = list({name: None for recording in found for name in recording.signals})
    if isinstance(labels, str) and labels not in every and Path(labels).is_file():
        labels = Path(labels)
    label = labels if isinstance(labels, str) else None
    names = [name for name in every if name != label] if signals is None else listed(signals)
    for name in (*names, *listed(label)):
        check_choice("signal", name, every)
    if not names:
        raise ValueError("There is no signal besides the label.")
    pool, label_signal = pool_recordings(found, names, label)
    if label_signal and len(label_signal.columns.names) > 1:
        raise ValueError(
            f"The label {label!r} must be one column; it has {label_signal.columns.names}."
        )
    given = label_signal if labels is None or isinstance(labels, str) else label_frame(labels)
    request = Request(length, stride, horizon, min_coverage, partial, rates, label_at)
    window = plan_window(pool, given, request)
    if label in names and not window.horizon:
        raise ValueError(
            f"The label {label!r} is also an input, which would give the answer away. Its past "
            "can be one only with a `horizon` above 0."
        )
    data = Sequences.assemble(cut(pool, given, window))
    return data.replace(source=found[0].source)


def windows_like(
    recordings: Recordings,
    window: Window,
    labels: pd.DataFrame | Path | str | None,
    stride: StepLike | None,
) -> Sequences:
    """Windows that are cut as a model's were. Without labels, poorly covered ones are kept."""
    found, label = as_recordings(recordings), labels if isinstance(labels, str) else None
    for name in (*window.rates, *listed(label)):
        check_choice("signal", name, {name for recording in found for name in recording.signals})
    if stride is not None:
        window = replace(window, stride=read_length(stride, window.clock, "stride"))
    pool, label_signal = pool_recordings(found, list(window.rates), label)
    given = label_signal if labels is None or isinstance(labels, str) else label_frame(labels)
    if isinstance(given, pd.DataFrame):
        window = replace(window, closed=find_column(given, "start") is None)
    return Sequences.assemble(cut(pool, given, window, keep_all=given is None)).replace(
        source=found[0].source
    )


def windows_over(
    recording: Recording, window: Window, stride: StepLike | None
) -> Iterator[Sequences]:
    """Every window of a recording as a model's were cut, a block at a time to bound the memory."""
    for name in window.rates:
        if name not in recording.signals:
            raise ValueError(
                f"The recording lacks the signal {name!r}. {suggest(name, recording.signals)}"
            )
    names = list(window.rates)
    recording = recording.select(names)
    if stride is not None:
        window = replace(window, stride=read_length(stride, window.clock, "stride"))
    # The first readings show the rates, and the last one the length.
    outline = {
        n: pd.concat([s.iloc[:5000], s.iloc[5000:].iloc[-1:]]) for n, s in recording.signals.items()
    }
    pool, _ = pool_recordings(
        [Recording(outline, recording.subject)], names, origin=recording.start
    )
    if pool.clock != window.clock or counts_days(pool, window):
        yield Sequences.assemble(cut(pool_recordings([recording], names)[0], None, window, True))
        return
    check_rates(pool, window)
    check_overlap(pool, window)
    first, last = placing.extent(pool, window)
    ends = placing.sliding(first, last, window)
    size = max(1, int(_BLOCK_READINGS / (window.stride * sum(window.rates.values()))))
    for start in range(0, len(ends.times), size):
        block = ends[np.arange(start, min(start + size, len(ends.times)))]
        margin = 1 / min(window.rates.values())
        edges = block.times[[0, -1]] + [-window.length - margin, margin]
        low, high = pool.times_at(edges, np.zeros(2, np.intp))
        part = Recording(
            {name: _between(signal, low, high) for name, signal in recording.signals.items()},
            recording.subject,
            recording.static,
        )
        yield Sequences.assemble(
            cut_at(pool_recordings([part], names, origin=recording.start)[0], block, window, first)
        )


def _between(
    signal: pd.Series | pd.DataFrame, low: object, high: object
) -> pd.Series | pd.DataFrame:
    if not len(signal):
        return signal
    edges = pd.Index([low, high]).values.astype(signal.index.values.dtype)
    return signal.iloc[slice(*np.searchsorted(signal.index.values, edges))]
