"""Recordings from tables, for `Pairs`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from zoo.data import listed_beats
from zoo.data.cutting.signals import time_order
from zoo.data.cutting.timeline import seconds_from
from zoo.data.samples import Kind, of_beats, read_samples
from zoo.data.sequences import Sequences
from zoo.data.tables import cells
from zoo.data.tables.table_file import column, find_column, fold, read_cells
from zoo.data.tables.times import as_index
from zoo.errors import check_choice, listed, suggest
from zoo.files import PathLike
from zoo.kernels.heartbeats import FEATURES

_AUTHORS_FEATURES = ("averageNN", "SDNN", "RMSSD", "SDSD", "pNN50", "SD1", "SD2", "LF", "HF", "SVI")


def _numbers(frame: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    columns = [column(frame, name) for name in names]
    return np.column_stack(cells.read_numbers(columns, None, frame.attrs.get("separator", ",")))


def ratings_of(conditions: pd.Series, prefer: Sequence[object] | None) -> np.ndarray:
    """Higher for conditions earlier in `prefer`, and NaN for those that it leaves out."""
    if prefer is None:
        if not cells.looks_numeric(conditions):
            found = conditions.unique().tolist()[:10]
            raise ValueError(f"Give `prefer`, which orders the conditions {found}, best first.")
        return cells.read_numbers([conditions])[0]
    ranks = {fold(name): float(-rank) for rank, name in enumerate(prefer)}
    if isinstance(prefer, str) or len(ranks) < 2:
        raise ValueError("`prefer` lists two or more conditions, from most to least preferred.")
    found = {name: fold(name) for name in conditions.unique()}
    for name in prefer:
        if fold(name) not in found.values():
            raise ValueError(f"No row has the condition {name!r}. {suggest(name, found)}")
    return conditions.map({name: ranks.get(key, np.nan) for name, key in found.items()}).to_numpy(
        float
    )


@dataclass(frozen=True)
class RecordingColumns:
    """The keywords of `Pairs.from_frame` that a ranker keeps, to read the next table."""

    subject: str
    condition: str | None = None
    recording: str | None = None
    value: str | Sequence[str] | None = None
    time: str | None = None
    seconds: float | None = None


def _grouped(
    frame: pd.DataFrame, about: pd.DataFrame, columns: RecordingColumns, kind: Kind, unit: str
) -> tuple[Sequences, pd.DataFrame]:
    names = listed(columns.value)
    values = _numbers(frame, names)
    if columns.recording is not None:
        about = about.assign(
            recording=cells.read_names(column(frame, columns.recording)).to_numpy()
        )
    if kind == "features":
        return read_samples(pd.DataFrame(values, columns=names), kind), about
    by_recording = about.groupby([*about], sort=False, dropna=False).indices
    groups = [np.asarray(rows) for rows in by_recording.values()]
    times = None
    if columns.time is not None:
        stamps = as_index(column(frame, columns.time))
        seconds = seconds_from(stamps, stamps[0])
        orders = [time_order(seconds[rows], 0 * rows, values[rows]) for rows in groups]
        times = [stamps[rows[order]] for rows, (_, order) in zip(groups, orders, strict=True)]
        groups = [rows[order] for rows, (order, _) in zip(groups, orders, strict=True)]
    about = about.iloc[[rows[0] for rows in groups]]
    samples = read_samples(
        [values[rows] for rows in groups], kind, unit, times if kind == "rr" else None
    )
    if times and kind == "rr" and columns.seconds is not None:
        first = np.nan_to_num([rr[0] / 1000 if len(rr) else 0 for rr in samples.to_list()])
        about = about.assign(start=_later(pd.Index([t[0] for t in times]), -first))
    return samples, about


def _later(times: pd.Index, seconds: np.ndarray) -> pd.Index:
    return times + (pd.to_timedelta(seconds, unit="s") if times.dtype.kind in "Mm" else seconds)


def recordings_in(
    frame: pd.DataFrame,
    columns: RecordingColumns,
    kind: Kind,
    unit: str,
    prefer: Sequence[object] | None = None,
) -> tuple[Sequences, pd.DataFrame]:
    """Recordings, and each one's subject, condition, name and start. See `Pairs.from_frame`."""
    frame, subjects = cells.without_empty_rows(frame, columns.subject)
    about = pd.DataFrame({"subject": subjects.to_numpy()})
    if columns.condition is not None:
        about["condition"] = cells.read_labels(column(frame, columns.condition)).to_numpy()
        if (blank := about["condition"].isna()).any():
            raise ValueError(
                f"Row {frame.index[int(blank.argmax())]} has no {columns.condition!r}."
            )
    if prefer is not None:
        wanted = ~np.isnan(ratings_of(about["condition"], prefer))
        frame, about = frame[wanted], about[wanted]
    if columns.value is not None:
        samples, about = _grouped(frame, about, columns, kind, unit)
    else:
        items = column(frame, columns.recording or "recording").tolist()
        if np.ndim(items[0]) == 0:
            raise ValueError("Name the column or columns that hold the measurements with `value`.")
        times = None if columns.time is None else column(frame, columns.time).tolist()
        samples = read_samples(items, kind, unit, times)
    if columns.seconds is not None:
        if kind != "rr":
            raise ValueError("`seconds` cuts RR recordings only.")
        beats, owners, starts = listed_beats.cut(samples.tracks["rr"], columns.seconds)
        if not len(owners):
            raise ValueError(
                f"No recording is long enough for a window of {columns.seconds} seconds."
            )
        samples, about = of_beats(beats), about.iloc[owners]
        about = about.assign(
            start=_later(pd.Index(about["start"]), starts) if "start" in about else starts
        )
    return samples, about.reset_index(drop=True).infer_objects()


def authors_layout(
    path: PathLike, prefer: str
) -> tuple[pd.DataFrame | Sequences, pd.DataFrame | Sequences, Kind]:
    """The preferred side, the other, and their kind."""
    check_choice("prefer", prefer, ("pre", "post"))
    frame = read_cells(path, ["length_pre", "length_post", "pre_SDNN", "post_SDNN"])
    frame = cells.without_blank_rows(frame)
    sides = (prefer, "post" if prefer == "pre" else "pre")
    if find_column(frame, "length_pre") is None:
        first, second = (_numbers(frame, [f"{s}_{f}" for f in _AUTHORS_FEATURES]) for s in sides)
        names = list(FEATURES)
        return pd.DataFrame(first, columns=names), pd.DataFrame(second, columns=names), "features"
    recordings = []
    for side in sides:
        steps = sorted(
            int(m[1]) for name in frame if (m := re.fullmatch(rf"{side}_l(\d+)", fold(name)))
        )
        if not steps:
            raise ValueError(f"{path} has no interval columns such as {side}_l0.")
        padded = np.stack(
            [_numbers(frame, [f"{side}_{c}{i}" for i in steps]) for c in "lg"], axis=-1
        )
        lengths = _numbers(frame, [f"length_{side}"])[:, 0]
        if not ((lengths >= 0) & (lengths <= len(steps))).all():
            raise ValueError(f"length_{side} must be between 0 and {len(steps)} in every row.")
        recordings.append(Sequences({"rr": padded}, lengths=lengths, pad_value=np.nan))
    return recordings[0], recordings[1], "sequences"
