"""Labels as tables or signals: whose they are, and how they are to be read."""

from collections import Counter
from typing import TypeAlias

import numpy as np
import pandas as pd

from zoo.data.categories import Columns
from zoo.data.cutting.signals import Pool, Signal
from zoo.data.cutting.timeline import raw_times, time_kind
from zoo.data.tables import cells
from zoo.data.tables.table_file import column, find_column, fold, read_cells
from zoo.data.tables.times import as_index
from zoo.errors import check_choice
from zoo.files import PathLike

Labels: TypeAlias = pd.DataFrame | Signal | None
TIME_COLUMNS = ["start", "end", "time"]
_SMALL_CODE = 20
_MOST_LASTING_CLASSES = 100


def label_frame(labels: PathLike | pd.DataFrame, id_column: str = "subject") -> pd.DataFrame:
    """With the columns `label`, either `start` and `end` or `time`, and any `subject` (which may
    be named like the id) and `recording`."""
    is_file = not isinstance(labels, pd.DataFrame)
    if not isinstance(labels, pd.DataFrame):
        labels = read_cells(labels, ["subject", id_column, "recording", *TIME_COLUMNS, "label"])
    separator, labels = labels.attrs.get("separator", ","), cells.without_blank_rows(labels)
    times = ["start", "end"] if find_column(labels, "start") is not None else ["time"]
    if find_column(labels, times[0]) is None:
        raise ValueError(
            "`labels` needs the columns subject, start, end and label for intervals, or "
            f"subject, time and label for events; it has {list(labels.columns)}."
        )
    values = column(labels, "label")
    values = cells.read_labels(values, None, separator) if is_file else values.astype(object)
    frame = pd.DataFrame({name: column(labels, name) for name in times})
    frame["label"] = values.to_numpy()
    if key := next((n for n in ("subject", id_column) if find_column(labels, n) is not None), None):
        frame["subject"] = cells.without_empty_rows(labels, key)[1].to_numpy()
    if (names := find_column(labels, "recording")) is not None:
        frame["recording"] = cells.read_names(names).to_numpy()
    return frame.reset_index(drop=True)


def _holds_classes(label: Signal) -> bool:
    """Whether a mean of the values would be no label. Whole numbers can be of either kind."""
    label = label.readings
    values = pd.Series(label.columns.values[:, 0]).infer_objects().to_numpy()
    if values.dtype.kind not in "fiu" or label.columns.categories:
        return True
    if (values % 1).any():
        return False
    if (abs(levels := np.unique(values)) < _SMALL_CODE).all():
        return True
    jumps = abs(np.diff(values.astype(float)))[np.diff(label.owners) == 0]
    jumps = jumps[jumps > 0]
    lasting = len(values) >= 5 * len(jumps)
    creeping = len(levels) >= 5 and len(jumps) >= 3 * len(levels) and np.mean(jumps == 1) > 0.6
    if (
        creeping
        or not len(jumps)
        or len(levels) > (_MOST_LASTING_CLASSES if lasting else _SMALL_CODE)
    ):
        return False
    scattered = 2 * len(levels) < np.ptp(levels) and len(values) >= 10 * len(levels)
    if len(levels) <= _SMALL_CODE and scattered and (lasting or len(levels) <= 5):
        return True
    raise ValueError(
        f"The label {label.columns.names[0]!r} holds {len(levels)} whole numbers from "
        f"{levels[0]:g} to {levels[-1]:g}, which could be classes or measurements. Set `label_at`: "
        "'most' or 'end' for classes, or 'mean' to average them."
    )


def how_to_read(labels: Labels, label_at: str | None, has_horizon: bool) -> str | None:
    """`label_at`, checked; for a signal, decided by its values if it isn't given."""
    check_choice("label_at", label_at, (None, "end", "mean", "most"))
    if isinstance(labels, pd.DataFrame):
        if label_at == "most" and "time" in labels:
            raise ValueError("label_at='most' needs labels that last: a start and an end for each.")
        return label_at if label_at == "most" else None
    if labels is None:
        return label_at
    texts = ("string", "mixed")
    if label_at == "mean" and pd.api.types.infer_dtype(labels.columns.values) in texts:
        raise ValueError(f"label_at='mean' needs numbers, but {labels.columns.names[0]!r} is text.")
    return label_at or ("end" if has_horizon or _holds_classes(labels) else "mean")


def _is_among(label: Columns, inputs: Columns) -> bool:
    """By its name, or as one of several columns that holds the very same values."""
    (name,), values, several = label.names, label.values, len(inputs.names) > 1
    is_an_axis = several and len(name) == 1  # a label called y isn't an accelerometer's
    if fold(name) in map(fold, [*inputs.names, *inputs.categories]) and not is_an_axis:
        return True
    if not (several and len(inputs.values) == len(values) and values.dtype.kind in "fiub"):
        return False
    rows = np.flatnonzero(~np.isnan(values))[:: len(values) // 1000 + 1]
    sample = values[rows].astype(np.float32)
    return len(np.unique(sample)) > 1 and bool((inputs.values[rows] == sample).all(axis=0).any())


def check_not_an_input(label: Signal, pool: Pool) -> None:
    (name,) = label.columns.names
    found = [n for n, s in pool.signals.items() if n == name or _is_among(label.columns, s.columns)]
    if pool.static is not None and fold(name) in map(fold, pool.static):
        found.append("static")
    if found:
        raise ValueError(
            f"The label {name!r} is also an input, in {found[0]!r}, which would give the answer "
            "away. Its past can be one only with a `horizon` above 0."
        )


def _times(labels: pd.DataFrame, name: str, pool: Pool) -> np.ndarray:
    times, timeline = as_index(labels[name]), pool.timeline
    if time_kind(times) == "times with a zone" and timeline.unit and timeline.unix_unit:
        return (raw_times(times) - np.datetime64(0, "s")) / np.timedelta64(1, "s") / timeline.unit
    if time_kind(times) != time_kind(timeline.origins):
        raise ValueError(
            f"The labels' {name!r} has {time_kind(times)}, but the recordings have "
            f"{time_kind(timeline.origins)}."
        )
    return raw_times(times)


def by_recording(labels: pd.DataFrame, pool: Pool, dropped: Counter[str]) -> pd.DataFrame:
    """A row for each label and recording that it may be of, with its `row` and `owner`."""
    if "subject" not in labels and "recording" in labels and pd.Index(pool.names).is_unique:
        whose = dict(zip(map(cells.plain_name, pool.names), pool.subjects, strict=True))
        labels = labels.assign(subject=labels["recording"].map(cells.plain_name).map(whose))
    if "subject" not in labels:
        if len(pd.unique(pool.subjects)) > 1:
            raise ValueError("`labels` needs a `subject` column, since there are several subjects.")
        labels = labels.assign(subject=pool.subjects[0])
    dropped["labels that are blank"] += int(labels["label"].isna().sum())
    if (labels := labels.dropna(subset="label")).empty:
        raise ValueError("Every label is blank.")
    keys = labels["subject"].map(cells.plain_name)
    frame = pd.DataFrame({"label": labels["label"], "key": keys, "row": labels.index})
    owners = pd.DataFrame({"key": pool.subjects, "name": pool.names}).map(cells.plain_name)
    frame = frame.merge(owners.reset_index(names="owner"))
    if frame.empty:
        raise ValueError(
            f"No label is for a recording's subject: the labels have "
            f"{labels['subject'].unique()[:5].tolist()}, and the recordings "
            f"{pd.unique(pool.subjects)[:5].tolist()}."
        )
    if "recording" in labels:
        wanted = labels["recording"].map(cells.plain_name, "ignore")[frame["row"]].to_numpy()
        frame = frame[pd.isna(wanted) | (wanted == frame["name"])]
        if frame.empty:
            raise ValueError(
                f"No label is for one of its subject's recordings: the labels name "
                f"{pd.unique(wanted)[:5].tolist()}, and the recordings are "
                f"{pool.names[:5].tolist()}."
            )
    rows = labels.index.get_indexer(pd.Index(frame["row"]))
    for name in labels.columns.intersection(TIME_COLUMNS):
        times = _times(labels, name, pool)[rows]
        frame[name] = pool.timeline.since(times, frame["owner"].to_numpy())
    if "end" in frame and (backwards := frame["row"][frame["end"] < frame["start"]]).size:
        raise ValueError(f"Row {backwards.iloc[0]} of `labels` ends before it starts.")
    return frame.sort_values(["owner", "start" if "start" in frame else "time"], kind="stable")


def check_one_recording_each(
    frame: pd.DataFrame, pool: Pool, first: np.ndarray, last: np.ndarray
) -> None:
    """Plain times, unlike dates, may start anew in each recording."""
    timeline = pool.timeline
    if timeline.origins.dtype.kind == "M" or timeline.unix_unit:
        return
    shared = frame[frame["row"].duplicated(keep=False)]
    edges = np.array([first, last]) + timeline.since(raw_times(timeline.origins), 0)
    spans = shared.assign(first=edges[0, shared["owner"]], last=edges[1, shared["owner"]])
    spans = spans.sort_values(["row", "first"])
    clash = spans["first"] < spans["last"].groupby(spans["row"]).shift() - 1e-6
    if clash.any():
        row = spans[clash].iloc[0]
        raise ValueError(
            f"Row {row['row']} of `labels` fits the recordings "
            f"{spans['name'][spans['row'] == row['row']].tolist()} of {row['key']!r}, whose times "
            "overlap. Give each a `name` of its own, and the labels a `recording` column."
        )


def check_intervals(frame: pd.DataFrame, slack: float) -> None:
    owners = frame["owner"]
    latest = frame["end"].groupby(owners).cummax().groupby(owners).shift()
    if not (frame["start"] < latest - slack).any():
        return
    for label in pd.unique(frame["label"]):
        same = frame["label"] == label
        reach = frame["end"].where(same).groupby(owners).cummax().groupby(owners).ffill()
        if (clash := ~same & (frame["start"] < reach - slack)).any():
            row = frame[clash].iloc[0]
            raise ValueError(
                f"Intervals of {row['key']!r} overlap with different labels: {label} and, in row "
                f"{row['row']}, {row['label']}."
            )
