"""From a table with one row for each id and time to `Sequences`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from zoo.data import cells, ragged
from zoo.data.limits import check_limit
from zoo.data.sequences import Sequences
from zoo.data.table_file import column, find_column, fold, read_cells
from zoo.data.times import Times, grid_positions, read_times
from zoo.errors import check_choice, suggest
from zoo.files import PathLike


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def read_table(
    path: PathLike, *, encoding: str | None = None, sheet: str | None = None, **columns: Any
) -> Sequences:
    """Read a CSV, TSV, xlsx or Parquet file with one row for each id and time.

    Args:
        id, time: the columns that place a row.
        modalities: {name: [columns]}. In a tall table, the values of the `variable` column.
        label, group, static: columns that have one value for each id.
        meta: a second table (path or frame) that has `id` and any of those three.
        variable, value: for a tall table, the columns with each measurement's name and value.
        step: the grid's spacing, such as 1 or "1h". Needed only for irregular times. Rows in one
            bin are averaged, and a bin without any is missing.
        duplicates: "error", or "mean" to average rows with the very same id and time.
        categorical: static columns that are categories although they hold numbers.
        absent: "error", or "missing" to accept a tall table that lacks a listed variable.
        dayfirst, decimal: settle 01/02/2024 and 1,234 where the file itself doesn't.
        encoding, sheet: for text that isn't UTF-8, and a workbook with several such tables.

    Sequences come sorted by id. Column names are matched without regard to case or stray spaces.
    """
    about = [
        name for key in ("id", "label", "group", "static") for name in _listed(columns.get(key))
    ]
    wanted = [name for key in ("time", "variable", "value") for name in _listed(columns.get(key))]
    if isinstance(columns.get("modalities"), Mapping):
        wanted += [name for own in columns["modalities"].values() for name in _listed(own)]
    meta = columns.get("meta")
    if meta is not None and not isinstance(meta, pd.DataFrame):
        columns["meta"] = read_cells(meta, about, encoding)
    return sequences_from_frame(read_cells(path, about + wanted, encoding, sheet), **columns)


def without_empty_rows(frame: pd.DataFrame, key: str) -> tuple[pd.DataFrame, pd.Series]:
    """The rows that hold anything, and their `key` column, which none of them may lack."""
    names = cells.read_names(column(frame, key))
    unnamed = names.isna().to_numpy()
    if unnamed.any():
        filled = (frame[unnamed].apply(cells.text_of) != "").any(axis="columns")
        if filled.any():
            raise ValueError(f"Row {filled.idxmax()} has no {key!r}.")
        frame, names = frame[~unnamed], names[~unnamed]
    if frame.empty:
        raise ValueError("The table has no rows.")
    return frame, names


class _PerId:
    """Reads the columns that describe a whole sequence, from the main table or the second."""

    def __init__(self, frame: pd.DataFrame, owners: np.ndarray, ids: pd.Index, meta: Any) -> None:
        self.ids, self.tables = ids, [(frame, owners)]
        if meta is not None:
            meta = meta if isinstance(meta, pd.DataFrame) else read_cells(meta, [ids.name])
            meta, names = without_empty_rows(meta, ids.name)
            owners = ids.astype(str).get_indexer(names.astype(str))
            for index in np.setdiff1d(np.arange(len(ids)), owners)[:1]:
                raise ValueError(f"The second table has no row for {ids.name} {ids[index]}.")
            self.tables.append((meta[owners >= 0], owners[owners >= 0]))

    def find(self, name: str) -> tuple[pd.Series, np.ndarray]:
        for table, owners in self.tables:
            if (found := find_column(table, name)) is not None:
                return found, owners
        known = [own for table, _ in self.tables for own in table.columns]
        raise ValueError(f"There is no column {name!r}. {suggest(name, known)}")

    def single(self, name: str, values: Any, required: bool = False) -> pd.Series:
        seen = pd.DataFrame({"owner": self.find(name)[1], "value": np.asarray(values)})
        seen = seen.dropna().drop_duplicates()
        for owner in seen["owner"][seen["owner"].duplicated()][:1]:
            found = seen["value"][seen["owner"] == owner].tolist()[:3]
            raise ValueError(f"{name!r} varies within {self.ids.name} {self.ids[owner]}: {found}.")
        result = seen.set_index("owner")["value"].reindex(range(len(self.ids)))
        if required and result.isna().any():
            raise ValueError(f"{self.ids.name} {self.ids[result.isna().argmax()]} has no {name!r}.")
        return result.infer_objects()


def _tall_channels(names: pd.Series, channels: list[str], absent: str) -> np.ndarray:
    codes, found = pd.factorize(cells.text_of(names))
    folded = list(map(fold, found))
    for name in channels if absent == "error" else ():
        if fold(name) not in folded:
            raise ValueError(f"{names.name!r} never holds {name!r}. {suggest(name, found)}")
    numbers = {fold(name): index for index, name in enumerate(channels)}
    exact = {name: index for index, name in enumerate(channels)}
    return np.array([exact.get(name, numbers.get(fold(name), -1)) for name in found])[codes]


def _to_grid(
    owners: np.ndarray, bins: np.ndarray, channel: Any, values: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Mean values as (steps, channels), and the lengths. `channel` is None for wide rows."""
    count, width = shape
    first, last = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(first, owners, bins)
    np.maximum.at(last, owners, bins)
    lengths = np.maximum(last - first + 1, 0)
    advice = "Use a larger `step`, or look for a wrong time."
    check_limit("steps in a sequence", lengths.max(), advice)
    check_limit("values", lengths.sum() * width, advice)
    lengths = lengths.astype(np.intp)
    rows = ragged.starts_of(lengths)[owners] + (bins - first[owners]).astype(np.intp)
    grid = np.empty((lengths.sum(), width), np.float32)
    for index in range(width):
        own = values[:, index if channel is None else 0]
        chosen = ~np.isnan(own) if channel is None else (channel == index) & ~np.isnan(own)
        counts = np.bincount(rows[chosen], minlength=len(grid))
        grid[:, index] = np.bincount(rows[chosen], own[chosen], len(grid)) / np.where(
            counts, counts, np.nan
        )
    return grid, lengths


def sequences_from_frame(
    frame: pd.DataFrame,
    *,
    id: str,
    time: str,
    modalities: Mapping[str, str | Sequence[str]],
    label: str | None = None,
    group: str | None = None,
    static: str | Sequence[str] | None = None,
    meta: Any = None,
    variable: str | None = None,
    value: str | None = None,
    step: Any = None,
    duplicates: str = "error",
    categorical: Sequence[str] = (),
    absent: str = "error",
    dayfirst: bool | None = None,
    decimal: str | None = None,
) -> Sequences:
    """See `read_table`."""
    channels = _check_roles(modalities, _listed(static), label, variable, value)
    check_choice("duplicates", duplicates, ("error", "mean"))
    check_choice("absent", absent, ("error", "missing"))
    check_choice("decimal", decimal, (None, ".", ","))
    names, static = [name for own in channels.values() for name in own], _listed(static)
    spelling: dict[str, Any] = {"decimal": decimal, "separator": frame.attrs.get("separator", ",")}
    if {id, time} & (set(frame.index.names) - set(frame.columns)):
        frame = frame.reset_index()
    frame, keys = without_empty_rows(frame, id)
    owners, ids = pd.factorize(keys.infer_objects(), sort=True)
    per_id = _PerId(frame, owners, ids.rename(id), meta)

    channel = None
    if variable and value:
        channel = _tall_channels(column(frame, variable), names, absent)
        frame, owners, channel = frame[channel >= 0], owners[channel >= 0], channel[channel >= 0]
    measured = [column(frame, name) for name in ([value] if value else names)]
    categorical = [
        name
        for name in static
        if name in categorical or not cells.looks_numeric(per_id.find(name)[0])
    ]
    numeric = [name for name in static if name not in categorical]
    numbers = cells.read_numbers(measured + [per_id.find(name)[0] for name in numeric], **spelling)
    values = np.column_stack(numbers[: len(measured)])
    features = dict(zip(numeric, numbers[len(measured) :], strict=True))
    for name in categorical:
        features[name] = cells.read_labels(per_id.find(name)[0]).map(str, na_action="ignore")

    times = read_times(column(frame, time), dayfirst, **spelling)
    timed = ~np.isnan(times.local)
    if (untimed := ~timed & ~np.isnan(values).all(axis=1)).any():
        raise ValueError(f"Row {frame.index[untimed.argmax()]} has measurements but no {time!r}.")
    if duplicates == "error":
        repeated = pd.DataFrame(
            {"id": owners, "time": times.absolute, "channel": channel}
        ).duplicated()
        for row in np.flatnonzero(repeated & timed)[:1]:
            raise ValueError(
                f"Duplicate time step: {id} {ids[owners[row]]} has {time} "
                f"{column(frame, time).iloc[row]} again in row {frame.index[row]}. Remove it, or "
                "set duplicates='mean'."
            )
    times = Times(times.local[timed], times.absolute[timed], times.clock)
    bins, step = grid_positions(times, owners[timed], step, time)
    channel = None if channel is None else channel[timed]
    grid, lengths = _to_grid(owners[timed], bins, channel, values[timed], (len(ids), len(names)))

    def required(name: str | None, read: Any) -> pd.Series | None:
        return None if name is None else per_id.single(name, read(per_id.find(name)[0]), True)

    statics = pd.DataFrame({name: per_id.single(name, features[name]) for name in static})
    labels, groups = required(label, cells.read_labels), required(group, cells.read_names)
    data = Sequences.from_flat(
        grid, lengths, channels, statics if static else None, labels, groups, ids
    )
    data.columns = {
        "id": id,
        "time": time,
        "modalities": channels,
        "static": static,
        "step": step,
        "variable": variable,
        "value": value,
        "duplicates": duplicates,
        "absent": "missing",
        "categorical": categorical,
        "dayfirst": dayfirst,
        "decimal": decimal,
    }
    return data


def _check_roles(
    modalities: Any, static: list[str], label: str | None, variable: str | None, value: str | None
) -> dict[str, list[str]]:
    if not isinstance(modalities, Mapping) or not modalities or not all(modalities.values()):
        raise ValueError("`modalities` must map names to columns, such as {'vitals': ['hr']}.")
    if "static" in modalities:
        raise ValueError("A modality can't be called 'static'.")
    if (variable is None) != (value is None):
        raise ValueError("A tall table needs both `variable` and `value`.")
    channels = {name: _listed(own) for name, own in modalities.items()}
    inputs = [name for own in (*channels.values(), static) for name in own]
    check_limit("modalities", len(channels))
    check_limit("channels", len(inputs))
    for name in pd.Index(inputs)[pd.Index(inputs).duplicated()]:
        raise ValueError(f"Column {name!r} is listed twice among the inputs.")
    if label is not None and fold(label) in map(fold, inputs):
        raise ValueError(f"The label {label!r} is also an input, which would give the answer away.")
    return channels
