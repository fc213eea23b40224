"""A recording, its labels and a model's predictions on one time axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from zoo.data.recording import Recording
from zoo.data.tables.cells import plain_name
from zoo.data.tables.table_file import column, find_column
from zoo.data.tables.times import as_index
from zoo.keywords import suggests_keywords
from zoo.report.canvas import canvas, colour, literal

_POINTS, _MOST_LINES = 2000, 6


def _axis_times(times: pd.Index, like: pd.Index) -> np.ndarray:
    """Zoned times as the recording's own clock showed them, and durations as seconds."""
    zone = getattr(like, "tz", None)
    if isinstance(times, pd.DatetimeIndex) and times.tz and zone:
        return times.tz_convert(zone).tz_localize(None).to_numpy()
    if times.dtype.kind == "m":
        return pd.TimedeltaIndex(times).total_seconds().to_numpy()
    return times.to_numpy()


def _draw_signal(axis: Axes, signal: pd.Series | pd.DataFrame, like: pd.Index) -> None:
    frame, size = pd.DataFrame(signal), len(signal) // _POINTS + 1
    frame = frame.loc[
        :, frame[::size].count().sort_values(ascending=False, kind="stable").index[:_MOST_LINES]
    ]
    times = _axis_times(signal.index[::size], like)
    # Nothing is drawn into a pause, where a line would look like data.
    gaps = np.diff(times).astype(float)
    paused = np.zeros(len(times), bool)
    if len(gaps):
        paused[:-1] = gaps > 10 * np.median(gaps)
    for index, (name, values) in enumerate(frame.items()):
        style: dict[str, Any] = {"color": colour(index), "label": literal(name)}
        if values.dtype.kind not in "fiub":
            axis.plot(times, list(map(literal, values[::size])), ".", markersize=3, **style)
        elif size > 2:  # the envelope, since single samples of a fast signal would alias
            edges, numbers = np.arange(0, len(values), size), values.to_numpy(float)
            low, high = (extreme.reduceat(numbers, edges) for extreme in (np.fmin, np.fmax))
            axis.fill_between(times, low, high, ~paused, linewidth=0.7, alpha=0.8, **style)
        else:
            gappy = values.isna().mean() > 0.05 or len(values) < 100
            axis.plot(
                times,
                values[::size].where(~paused | gappy),
                ".-" if gappy else "-",
                linewidth=0.8,
                markersize=3,
                **style,
            )
    if frame.shape[1] > 1:
        axis.legend(frameon=False, fontsize="x-small", loc="center left", bbox_to_anchor=(1, 0.5))


def _draw_labels(
    axis: Axes, recording: Recording, labels: pd.DataFrame | str, like: pd.Index
) -> None:
    if isinstance(labels, str):
        _draw_signal(axis, recording.select(labels).signals[labels], like)
        return
    if (subjects := find_column(labels, "subject")) is not None:
        labels = labels[subjects.map(plain_name) == plain_name(recording.subject)]
    if (names := find_column(labels, "recording")) is not None and recording.name is not None:
        labels = labels[names.isna() | (names.map(plain_name) == plain_name(recording.name))]
    values = column(labels, "label")
    shown = values.to_numpy() if values.dtype.kind == "f" else list(map(literal, values))
    if find_column(labels, "start") is None:
        axis.plot(
            _axis_times(as_index(column(labels, "time")), like),
            shown,
            "o",
            color="0.2",
            markersize=4,
        )
    else:
        start, end = (_axis_times(as_index(column(labels, n)), like) for n in ("start", "end"))
        axis.hlines(shown, start, end, color="0.2", linewidth=6)
    axis.margins(y=0.4)


@suggests_keywords
def plot_over(
    recording: Recording,
    predictions: pd.DataFrame,
    labels: pd.DataFrame | str | None = None,
    signals: Sequence[str] | None = None,
    positive: object = None,
) -> Figure:
    """From `model.predict_over(recording)`. `labels` are as for `zoo.windows`.

    Of two classes, the `positive` one is drawn; by default the second. `signals` are those to show;
    by default all.
    """
    names = [name for name in signals or recording.signals if len(recording.signals[name])]
    figure, axes = canvas(9, 1.1, len(names) + 1 + (labels is not None), sharex=True)
    like = recording.signals[names[0]].index
    for axis, name in zip(axes, names, strict=False):
        _draw_signal(axis, recording.signals[name], like)
        axis.set_ylabel(literal(name))
    if labels is not None:
        _draw_labels(axes[-2], recording, labels, like)
        axes[-2].set_ylabel("label")
    ends, classes = _axis_times(pd.Index(predictions["end"]), like), predictions.filter(regex="^p_")
    shown = classes if classes.shape[1] else predictions[["prediction"]]
    if classes.shape[1] == 2:
        shown = classes.iloc[:, -1:] if positive is None else classes[[f"p_{positive}"]]
    for index, (header, values) in enumerate(shown.items()):
        axes[-1].plot(
            ends,
            values,
            ".-",
            markersize=3,
            linewidth=1,
            color=colour(index + 1),
            label=literal(header),
        )
    axes[-1].set_ylabel(literal(shown.columns[0]) if shown.shape[1] == 1 else "probability")
    if classes.shape[1]:
        axes[-1].set_ylim(-0.05, 1.05)
    if shown.shape[1] > 1:
        axes[-1].legend(
            frameon=False, fontsize="x-small", loc="center left", bbox_to_anchor=(1, 0.5)
        )
    if like.dtype.kind == "M":
        axes[-1].xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))
    elif recording.time_unit or like.dtype.kind == "m":
        axes[-1].set_xlabel(f"time ({recording.time_unit or 's'})")
    figure.align_ylabels(axes)
    return figure
