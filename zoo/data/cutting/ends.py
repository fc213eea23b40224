"""Where windows end, and their labels. Times count from each recording's origin."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from zoo.data import ragged
from zoo.data.cutting.clocks import Rate, time_kind
from zoo.data.cutting.signals import Pool, Signal
from zoo.data.limits import check_limit
from zoo.data.parts import Window
from zoo.data.tables.table_file import column, find_column
from zoo.data.tables.times import as_index

SLACK = 1e-6  # times this close are equal
_MOST_CLASS_CODE = 20


@dataclass(frozen=True)
class Ends:
    owners: np.ndarray
    times: np.ndarray
    labels: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> "Ends":
        labels = None if self.labels is None else self.labels[rows]
        return Ends(self.owners[rows], self.times[rows], labels)

    def keep(self, passes: np.ndarray, rule: str, dropped: Counter[str]) -> "Ends":
        dropped[rule] += int(len(passes) - passes.sum())
        return self if passes.all() else self[passes]


def strided(first: np.ndarray, last: np.ndarray, stride: float) -> Ends:
    """For each pair, `first`, `first + stride`, ... up to `last`."""
    counts = np.nan_to_num(np.floor((last - first + SLACK) / stride) + 1).clip(0)
    check_limit("windows", counts.sum(), "Use a longer `stride`.")
    owners = ragged.owners(counts.astype(np.intp))
    return Ends(owners, first[owners] + stride * ragged.positions(counts.astype(np.intp)))


def extent(pool: Pool, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """Each recording's first time, and the latest at which a window may end."""
    firsts, lasts = [], []
    # A slow signal's last reading doesn't show that the fast ones went on for its whole period.
    regular = [rate for name, rate in window.rates.items() if name not in window.irregular]
    for name in window.rates:
        first, last = pool.signals[name].extent()
        firsts.append(first)
        lasts.append(last if window.closed or name in window.irregular else last + 1 / max(regular))
    return np.fmin.reduce(firsts), np.fmax.reduce(lasts)


def head_start(window: Window) -> float:
    """How long before its first reading a window that includes its end may start."""
    return 1 / min(window.rates.values()) if window.closed else 0.0


def sliding(first: np.ndarray, last: np.ndarray, window: Window) -> Ends:
    one_rate = len(set(window.rates.values())) == 1
    reach = window.length - head_start(window) * one_rate
    if window.partial:
        earlier = np.floor((reach + (SLACK if window.closed else -SLACK)) / window.stride)
        reach -= earlier * window.stride
    return strided(first + reach, last, window.stride)


def label_times(cells: pd.Series, name: str, pool: Pool) -> pd.Index:
    """A column of a table of labels, whose times must be of the recordings' kind."""
    times = as_index(cells)
    if time_kind(times) != time_kind(pool.origins):
        raise ValueError(
            f"The labels' {name!r} has {time_kind(times)}, but the recordings have "
            f"{time_kind(pool.origins)}."
        )
    return times


def _by_recording(
    labels: pd.DataFrame, names: list[str], pool: Pool, dropped: Counter[str]
) -> pd.DataFrame:
    """A row for each label and recording of its subject: `row`, `owner`, `label` and the times."""
    labels = labels.reset_index(drop=True)
    subjects = find_column(labels, "subject")
    if subjects is None and len(pd.unique(pool.subjects)) > 1:
        raise ValueError("`labels` needs a `subject` column, since there are several subjects.")
    keys = pool.subjects[0] if subjects is None else subjects
    frame = pd.DataFrame({"label": column(labels, "label"), "key": keys, "row": labels.index})
    if not (filled := frame["label"].notna()).any():
        raise ValueError("Every label is blank.")
    dropped["labels that are blank"] += int((~filled).sum())
    owners = pd.DataFrame({"key": pool.subjects, "owner": np.arange(len(pool.subjects))})
    frame = frame[filled].astype({"key": str}).merge(owners.astype({"key": str}))
    if frame.empty:
        found = [] if subjects is None else subjects.unique()[:5].tolist()
        raise ValueError(
            f"No label is for a recording's subject: the labels have {found}, and the recordings "
            f"{pd.unique(pool.subjects)[:5].tolist()}."
        )
    for name in names:
        times = label_times(column(labels, name)[filled], name, pool)
        rows = np.searchsorted(labels.index[filled], frame["row"])
        frame[name] = pool.since_origin(times[rows], frame["owner"].to_numpy())
    frame.attrs["labels"] = int(filled.sum())
    return frame.sort_values(["owner", names[0]], kind="stable")


def _within_recordings(
    frame: pd.DataFrame, inside: pd.Series, dropped: Counter[str]
) -> pd.DataFrame:
    if not inside.any():
        raise ValueError(
            "Every label lies outside its subject's recordings. Are the times in one zone and unit?"
        )
    dropped["labels outside every recording"] += (
        frame.attrs["labels"] - frame["row"][inside].nunique()
    )
    return frame[inside]


def _check_intervals(frame: pd.DataFrame, pool: Pool) -> None:
    if (backwards := ~(frame["end"] >= frame["start"])).any():
        raise ValueError(
            f"Row {frame['row'][backwards].iloc[0]} of `labels` ends before it starts."
        )
    for label in pd.unique(frame["label"]):
        same = frame["label"] == label
        reach = frame["end"].where(same).groupby(frame["owner"]).cummax()
        clash = ~same & (frame["start"] < reach.groupby(frame["owner"]).ffill() - SLACK)
        if clash.any():
            row = frame[clash].iloc[0]
            raise ValueError(
                f"Intervals of {pool.subjects.tolist()[row['owner']]!r} overlap with different "
                f"labels: {label} and, in row {row['row']}, {row['label']}."
            )


def inside_intervals(
    labels: pd.DataFrame, pool: Pool, window: Window, dropped: Counter[str]
) -> Ends:
    frame = _by_recording(labels, ["start", "end"], pool, dropped)
    latest = frame["end"].groupby(frame["owner"]).cummax().groupby(frame["owner"]).shift()
    if (frame["start"] < latest - SLACK).any() or not (frame["end"] >= frame["start"]).all():
        _check_intervals(frame, pool)
    first, last = (edge[frame["owner"]] for edge in extent(pool, window))
    frame = _within_recordings(frame, (frame["end"] > first) & (frame["start"] < last), dropped)
    dropped["intervals shorter than a window"] += int(
        (frame["end"] - frame["start"] < window.length - SLACK).sum()
    )
    # With a horizon, it is the window moved on by that much that lies in the interval.
    edges = (frame[name].to_numpy() - window.horizon for name in ("start", "end"))
    ends = strided(next(edges) + window.length, next(edges), window.stride)
    rows = frame.iloc[ends.owners]
    ends = Ends(rows["owner"].to_numpy(), ends.times, rows["label"].to_numpy())
    return ends[
        ~pd.DataFrame({"owner": ends.owners, "end": ends.times.round(6)}).duplicated().to_numpy()
    ]


def before_events(labels: pd.DataFrame, pool: Pool, window: Window, dropped: Counter[str]) -> Ends:
    frame = _by_recording(labels, ["time"], pool, dropped)
    first, last = (edge[frame["owner"]] for edge in extent(pool, window))
    ends = frame["time"] - window.horizon
    frame = _within_recordings(
        frame, (ends >= first - SLACK) & (ends - window.length < last), dropped
    )
    times = frame["time"].to_numpy() - window.horizon
    return Ends(frame["owner"].to_numpy(), times, frame["label"].to_numpy())


def holds_classes(label: Signal) -> bool:
    """Text, or small whole numbers, whose mean would be no label."""
    values = pd.Series(pd.unique(label.columns.values[:, 0])).dropna().infer_objects()
    if values.dtype.kind not in "fiu":
        return True
    return bool(((values % 1 == 0) & (values.abs() < _MOST_CLASS_CODE)).all())


def read_label(
    label: Signal, rate: Rate | None, ends: Ends, window: Window, dropped: Counter[str]
) -> Ends:
    """The signal's mean over each window, or its reading at the window's end plus the horizon."""
    label, averaged = label.keep(label.measured()), not window.closed
    values, slack = label.columns.values[:, 0], SLACK if window.closed else -SLACK
    target = ends.times + window.horizon
    after = label.rows_from(ends.owners, target + slack)
    reach = 1 / rate.rate if rate and window.closed else window.length
    # A label that is to be forecast must lie after everything in the window.
    reach = min(reach, window.horizon or np.inf)
    first = label.rows_from(ends.owners, target - reach + slack)
    found = after > first
    ends = ends.keep(found, "windows without a label", dropped)
    first, after = first[found], after[found]
    if not averaged:
        return Ends(ends.owners, ends.times, values[after - 1])
    totals = np.r_[0, np.cumsum(values.astype(float))]
    return Ends(ends.owners, ends.times, (totals[after] - totals[first]) / (after - first))
