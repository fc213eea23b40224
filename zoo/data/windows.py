"""Cutting recordings into labelled sequences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeAlias

import pandas as pd

from zoo.data.cutting.cut import cut
from zoo.data.cutting.feeding import in_pieces
from zoo.data.cutting.labels import label_frame
from zoo.data.cutting.planning import Request, needs_unit
from zoo.data.cutting.pooling import pool_recordings
from zoo.data.cutting.timeline import StepLike, Timeline
from zoo.data.cutting.window import MIN_COVERAGE, Window
from zoo.data.recording import Recording
from zoo.data.sequences import Sequences
from zoo.errors import check_choice, listed, suggest
from zoo.keywords import suggests_keywords

Recordings = Recording | Sequence[Recording] | Mapping[str, Recording]
LabelsLike: TypeAlias = pd.DataFrame | Path | str | None


def as_recordings(recordings: Recordings) -> list[Recording]:
    if isinstance(recordings, Recording):
        return [recordings]
    found = list(recordings.values() if isinstance(recordings, Mapping) else recordings)
    if not found or not all(isinstance(item, Recording) for item in found):
        raise TypeError("Expected a zoo.Recording, or a list of them.")
    return found


@suggests_keywords
def windows(
    recordings: Recordings,
    length: StepLike,
    stride: StepLike | None = None,
    *,
    labels: LabelsLike = None,
    horizon: StepLike | None = None,
    signals: Sequence[str] | None = None,
    min_coverage: float = MIN_COVERAGE,
    partial: bool = False,
    rates: Mapping[str, float] | None = None,
    label_at: Literal["end", "mean", "most"] | None = None,
    beats: Sequence[str] | None = None,
) -> Sequences:
    """Cut recordings into windows. Each signal keeps its rate, and subjects become `groups`.

    Args:
        length, stride, horizon: like "30s", "14D" or "1M", where days and months are those of the
            calendar; for times that are numbers, numbers. `stride` defaults to the length.
        labels: one of these, where a frame may also be a table's path:
            - a frame of intervals (subject, start, end, label): windows lie wholly inside one;
            - a frame of events (subject, time, label): a window holds what was measured up to and
              including `time - horizon`;
            - a signal's name: it is read `horizon` after the window's end. Without a horizon,
              classes are read at the end, and measurements are averaged over the window.
            A frame's `recording` column names one of its subject's recordings.
        signals: the inputs; by default all but a labelling signal. That one's past can be listed
            if `horizon` is above 0.
        min_coverage: the least share of its steps that each steady signal must fill in a window.
        partial: also keep the short windows at a recording's start.
        rates: average these signals in bins, so many to a second or unit of time.
        label_at: "end" or "mean", to say how a labelling signal is read; or "most", which lays
            windows from the recording's start and gives each the label that covers most of it.
        beats: the signals that are heartbeats, in place of what the recordings say or show.

    `details["dropped"]` counts what each rule dropped.

    Example:
        >>> import zoo
        >>> recordings, blocks = zoo.datasets.simulate_wrist(subjects=2, minutes=5)
        >>> data = zoo.windows(recordings, "30s", labels=blocks, signals=["eda", "ibi"])
        >>> data.rates, data.beats
        ({'eda': 4.0, 'ibi': 4.0}, ['ibi'])
    """
    named = None if beats is None else listed(beats)
    request = Request(length, stride, horizon, min_coverage, partial, rates, label_at, named)
    return cut_recordings(recordings, request, labels, signals)


def _declared_beats(recordings: Sequence[Recording], names: Sequence[str]) -> list[str] | None:
    declaring = [(r.beats, r.signals) for r in recordings if r.beats is not None]
    if not declaring:
        return None
    beats = [name for name in names if any(name in own for own, _ in declaring)]
    for name in beats:
        if any(name in signals and name not in own for own, signals in declaring):
            raise ValueError(f"The recordings' `beats` disagree on whether {name!r} is heartbeats.")
    return beats


def cut_recordings(
    recordings: Recordings,
    how: Request | Window,
    labels: LabelsLike,
    signals: Sequence[str] | None,
) -> Sequences:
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
    if isinstance(how, Request) and how.beats is None:
        how = replace(how, beats=_declared_beats(found, names))
    pool, label_signal = pool_recordings(found, names, needs_unit(how), label)
    given = label_signal if labels is None or isinstance(labels, str) else label_frame(labels)
    return Sequences.assemble(cut(pool, given, how)).replace(source=found[0].source)


def with_stride(window: Window, stride: StepLike | None, recording: Recording) -> Window:
    if stride is None:
        return window
    timeline = Timeline(pd.Index([recording.start])).with_unit(recording.time_unit, window.clock)
    return window.with_span("stride", stride, timeline)


def windows_over(recording: Recording, window: Window) -> Iterator[Sequences]:
    """Every window of a recording as a model's were cut, a block at a time."""
    for name in window.rates:
        if name not in recording.signals:
            raise ValueError(
                f"The recording lacks the signal {name!r}. {suggest(name, recording.signals)}"
            )
    return map(Sequences.assemble, in_pieces(recording, window))
