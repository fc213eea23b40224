"""Reading sequences from a table, or from a folder with a table for each subject."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.sequences import Sequences
from zoo.data.tables.cells import MISSING, text_of
from zoo.data.tables.table_file import HEADER_LINES, find_column, fold, read_cells
from zoo.errors import listed
from zoo.files import PathLike
from zoo.readers.table_folders import Holdings, owners_of, read_many, table_files

_LIKE_A_TIME = r"^[-+]?[\d.,]+(?:[eE][-+]?\d+)?$|\d{4}|\d:\d|\d[-/. ]\w+[-/. ]\d"
_MOST_NOTES = 100  # rows
_PERSON = "subject of the file"


def _without_notes(
    frame: pd.DataFrame, files: np.ndarray, times: list[str], values: list[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """Without what devices write above each file's first time: a row of units, or settings."""
    time = next((found for name in times if (found := find_column(frame, name)) is not None), None)
    if time is None or not pd.api.types.is_string_dtype(time.dtype) or not len(frame):
        return frame, files
    starts = np.flatnonzero(np.diff(files, prepend=-1))
    measured = np.flatnonzero([fold(header) in map(fold, values) for header in frame.columns])
    kept, untimed = (
        np.ones(len(frame), bool),
        ~text_of(time.iloc[starts]).str.contains(_LIKE_A_TIME),
    )
    for start in starts[untimed]:
        rows = start + np.flatnonzero(files[start : start + _MOST_NOTES] == files[start])
        stamps = text_of(time.iloc[rows])
        rows = rows[: stamps.str.contains(_LIKE_A_TIME).argmax()]
        cells = frame.iloc[rows, measured].map(lambda cell: str(cell).strip())
        numbers = (
            cells.apply(lambda column: column.str.contains(_LIKE_A_TIME)).to_numpy(bool).any(axis=1)
        )
        blank = stamps.iloc[: len(rows)].str.lower().isin(MISSING).to_numpy()
        kept[rows[~blank & ~numbers]] = False
        # One untimed reading is a mistake, but among rows of settings it is one more setting.
        others = (frame.iloc[rows].apply(text_of) != "").sum(axis="columns").to_numpy() > 1
        if (blank & ~numbers & others).any():
            frame = frame.copy()
            frame.iloc[rows[blank], measured] = ""
    return (frame, files) if kept.all() else (frame[kept], files[kept])


def _check_has_columns(frame: pd.DataFrame, wanted: list[str], file: Path) -> None:
    if len(frame) and not set(map(fold, frame.columns)) & set(map(fold, wanted)):
        raise ValueError(
            f"{file} has none of the columns {wanted[:8]} in its first {HEADER_LINES:,} lines; the "
            f"fullest is {list(frame.columns[:8])}. If it has no row of names, give them as "
            "`header`, such as ['time', 'x', 'y', 'z']."
        )


def _joined(
    path: PathLike,
    files: list[Path],
    tables: list[tuple[pd.DataFrame, np.ndarray]],
    wanted: list[str],
    columns: dict[str, Any],
) -> pd.DataFrame:
    """The files' rows, with an id where they have none. `columns` may gain a `group`."""
    spellings, key = {fold(name): name for name in wanted}, columns["id"]
    placing = [
        key,
        columns.get("group"),
        *listed(columns.get("time")),
        *listed(columns.get("static")),
    ]
    holdings, named = Holdings(), []
    for frame, numbers in tables:
        used = [header for header in frame.columns if fold(header) in spellings]
        table = frame[used].set_axis([spellings[fold(header)] for header in used], axis="columns")
        held = frozenset(table.columns) - set(placing)
        holdings |= {files[number]: held for number in np.unique(numbers)}
        named.append((table, numbers))
    if not holdings:
        raise ValueError("The table has no rows.")
    needs_ids = any(key not in table for table, _ in named)
    recordings, subjects = owners_of(path, holdings) if needs_ids else ({}, {})
    useful = {recordings[file] for file in recordings if holdings[file]}
    parts = []
    for (frame, _), (table, numbers) in zip(tables, named, strict=True):
        own = [files[number] for number in np.unique(numbers)]
        if own and not holdings[own[0]] and {recordings.get(file) for file in own} <= useful:
            continue  # another sensor of the same people
        _check_has_columns(frame, wanted, own[0] if own else files[0])
        names = pd.Index([recordings.get(file, file.name) for file in files], dtype=str)[numbers]
        table = table if key in table else table.assign(**{key: names})
        if recordings != subjects and columns.get("group") in (None, _PERSON):
            columns["group"] = _PERSON
            table[_PERSON] = np.array([subjects.get(file) for file in files], object)[numbers]
        parts.append(table.set_axis(table.index.astype(str) + " of " + names))
    meta = columns.get("meta")
    if recordings != subjects and meta is not None and (keys := find_column(meta, key)) is not None:
        whose = {recordings[file]: subjects[file] for file in recordings}
        if text_of(keys).isin(whose.values()).any():  # its rows are then of subjects
            each = pd.DataFrame({key: whose.keys(), _PERSON: whose.values()})
            facts = meta.loc[:, [fold(name) != fold(key) for name in meta]]
            columns["meta"] = each.merge(facts.assign(**{_PERSON: text_of(keys)}))
    joined = pd.concat(parts)
    joined.attrs = parts[0].attrs
    return joined


def read_table(
    path: PathLike,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    header: Sequence[str] | None = None,
    **columns: Any,
) -> Sequences:
    """Read a CSV, TSV, xlsx or Parquet file with one row for each id and time.

    `path` may also be a folder or a pattern, with a file or a folder for each subject, whose name
    is the id unless there is an `id` column. `{subject}` in a pattern says where that name stands.

    Args:
        id, time: the columns that place a row. `time` may be a date's column and a time's.
        time_unit: of times that are numbers, such as "ms". Unix times don't need one.
        timezone: of times that have none, such as "Europe/Paris".
        start: without a `time` column, the first row's time. Rows are then one `step` apart.
        modalities: {name: [columns]}. In a tall table, the values of the `variable` column.
        label, group, static: columns that have one value for each id.
        meta: a second table (path or frame) that has `id` and any of those three.
        variable, value: for a tall table, the columns with each measurement's name and value.
        step: the grid's spacing, such as 1, "1h" or "1M". Needed only for irregular times. Rows in
            one bin are averaged, and a bin without any is missing.
        spacing: a step that the times must already keep to. A model's `columns_` has it.
        window, stride, horizon, labels, min_coverage, partial, label_at: cut each id's rows into
            windows, as `zoo.windows` does. `label` may then change over time.
        duplicates: "error", or "mean" to average cells with the very same id and time.
        categorical: columns that are categories although they hold numbers.
        absent: "error", or "missing" to accept a tall table that lacks a listed variable.
        replace: the numbers that words stand for, such as {"Low": 40, "High": 400}.
        header: the columns' names, for a text file that has no row of them.
        dayfirst, decimal: settle 01/02/2024 and 1,234 where the file itself doesn't.
        encoding, sheet: for text that isn't UTF-8, and a workbook with several such tables.

    Sequences come sorted by id. Column names are matched without regard to case or stray spaces.
    """
    about = [
        name for key in ("id", "label", "group", "static") for name in listed(columns.get(key))
    ]
    times, values = listed(columns.get("time")), listed(columns.get("value"))
    if isinstance(columns.get("modalities"), Mapping) and not values:
        values = [name for names in columns["modalities"].values() for name in listed(names)]
    one_file, meta = Path(path).expanduser().is_file(), columns.get("meta")
    named_by_file = columns.pop("id_from_file", False) or columns.get("id") is None or not one_file
    columns["id"] = columns.get("id") or "subject"
    wanted = [*about, columns["id"], *times, *listed(columns.get("variable")), *values]
    if meta is not None and not isinstance(meta, pd.DataFrame):
        columns["meta"] = read_cells(meta, [*about, columns["id"]], encoding)
    given = (meta, columns.get("labels"))
    others = [Path(other).resolve() for other in given if isinstance(other, str | os.PathLike)]
    files = [Path(path).expanduser()] if one_file else table_files(path)
    files = [file for file in files if one_file or not others or file.resolve() not in others]
    tables = [
        _without_notes(frame, numbers, times, values)
        for frame, numbers in read_many(files, wanted, encoding, sheet, header)
    ]
    if named_by_file:
        frame = _joined(path, files, tables, wanted, columns)
    else:
        _check_has_columns(frame := tables[0][0], wanted, files[0])
    data = Sequences.from_frame(frame, **columns)
    remembered = {"id_from_file": named_by_file, "header": header and list(header)}
    return data.replace(columns=(data.columns or {}) | {k: v for k, v in remembered.items() if v})
