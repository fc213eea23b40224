"""Recordings from tables, for `Pairs`."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from zoo.data import cells, hrv
from zoo.data.frames import without_empty_rows
from zoo.data.samples import Samples, read_samples
from zoo.data.sequences import Sequences
from zoo.data.table_file import column, find_column, fold, read_cells
from zoo.errors import check_choice, suggest
from zoo.files import PathLike

_AUTHORS_FEATURES = ("averageNN", "SDNN", "RMSSD", "SDSD", "pNN50", "SD1", "SD2", "LF", "HF", "SVI")


def _numbers(frame: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    columns = [column(frame, name) for name in names]
    return np.column_stack(cells.read_numbers(columns, None, frame.attrs.get("separator", ",")))


def ratings_of(conditions: pd.Series, prefer: Sequence[Any] | None) -> np.ndarray:
    """Higher for conditions earlier in `prefer`, and NaN for those that it leaves out."""
    if prefer is None:
        if not cells.looks_numeric(conditions):
            found = conditions.unique().tolist()[:10]
            raise ValueError(f"Give `prefer`, which orders the conditions {found}, best first.")
        return cells.read_numbers([conditions])[0]
    ranks = {fold(name): -float(rank) for rank, name in enumerate(prefer)}
    if isinstance(prefer, str) or len(ranks) < 2:
        raise ValueError("`prefer` lists two or more conditions, from most to least preferred.")
    found = {name: fold(name) for name in conditions.unique()}
    for name in prefer:
        if fold(name) not in found.values():
            raise ValueError(f"No row has the condition {name!r}. {suggest(name, found)}")
    return conditions.map({name: ranks.get(key, np.nan) for name, key in found.items()}).to_numpy(
        float
    )


def recordings_in(
    frame: pd.DataFrame,
    subject: str,
    condition: str | None,
    recording: str | None,
    value: str | Sequence[str] | None,
    kind: str,
    unit: str,
    seconds: float | None = None,
    prefer: Sequence[Any] | None = None,
) -> tuple[Samples, pd.DataFrame]:
    """Recordings, and each one's subject, condition and name. See `Pairs.from_frame`."""
    frame, subjects = without_empty_rows(frame, subject)
    about = pd.DataFrame({"subject": subjects.to_numpy()})
    if condition is not None:
        about["condition"] = cells.read_labels(column(frame, condition)).to_numpy()
        if (blank := about["condition"].isna()).any():
            raise ValueError(f"Row {frame.index[blank.argmax()]} has no {condition!r}.")
    if prefer is not None:
        wanted = ~np.isnan(ratings_of(about["condition"], prefer))
        frame, about = frame[wanted], about[wanted]
    if value is None:
        items: Any = column(frame, recording or "recording").tolist()
        if np.ndim(items[0]) == 0:
            raise ValueError("Name the column or columns that hold the measurements with `value`.")
    else:
        names = [value] if isinstance(value, str) else list(value)
        values = _numbers(frame, names)
        if recording is not None:
            about["recording"] = cells.read_names(column(frame, recording)).to_numpy()
        if kind == "features":
            items = pd.DataFrame(values, columns=names)
        else:
            rows = list(about.groupby([*about], sort=False, dropna=False).indices.values())
            items, about = [values[own] for own in rows], about.iloc[[own[0] for own in rows]]
    samples = read_samples(items, kind, unit)
    if seconds is not None:
        if kind != "rr":
            raise ValueError("`seconds` cuts RR recordings only.")
        cut = [hrv.windows(rr, seconds) for rr in samples.to_list()]
        about = about.iloc[np.repeat(np.arange(len(cut)), list(map(len, cut)))]
        if about.empty:
            raise ValueError(f"No recording is long enough for a window of {seconds} seconds.")
        samples = read_samples([window for own in cut for window in own], kind)
    return samples, about.reset_index(drop=True).infer_objects()


def authors_layout(path: PathLike, prefer: str) -> tuple[Any, Any, str]:
    """The preferred side, the other, and their kind."""
    check_choice("prefer", prefer, ("pre", "post"))
    frame = read_cells(path, ["length_pre", "length_post", "pre_SDNN", "post_SDNN"])
    frame = frame[(frame.apply(cells.text_of) != "").any(axis="columns")]
    sides = (prefer, "post" if prefer == "pre" else "pre")
    if find_column(frame, "length_pre") is None:
        first, second = (_numbers(frame, [f"{s}_{f}" for f in _AUTHORS_FEATURES]) for s in sides)
        names = list(hrv.FEATURES)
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
