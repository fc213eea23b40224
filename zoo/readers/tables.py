"""Reading sequences from a table, or from a folder with a table for each subject."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from zoo.data.sequences import Sequences
from zoo.data.tables.cells import MISSING, text_of
from zoo.data.tables.frames import TableOptions, check_keywords
from zoo.data.tables.table_file import HEADER_LINES, column, find_column, fold, read_cells
from zoo.errors import listed
from zoo.files import PathLike
from zoo.keywords import lists_options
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
    untimed = ~text_of(time.iloc[starts]).str.contains(_LIKE_A_TIME)
    kept = np.ones(len(frame), bool)
    for start in starts[untimed]:
        rows = start + np.flatnonzero(files[start : start + _MOST_NOTES] == files[start])
        stamps = text_of(time.iloc[rows])
        rows = rows[: stamps.str.contains(_LIKE_A_TIME).argmax()]
        cells = frame.iloc[rows, measured].map(
            lambda cell: re.search(_LIKE_A_TIME, str(cell).strip())
        )
        numbers = cells.notna().to_numpy().any(axis=1)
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


def _for_recordings(meta: pd.DataFrame, key: str, whose: Mapping[str, str]) -> pd.DataFrame:
    """A second table whose rows are of subjects, with a row for each of their recordings."""
    subjects = text_of(column(meta, key))
    if not subjects.isin(whose.values()).any():
        return meta
    facts = meta.loc[:, [fold(name) != fold(key) for name in meta]].assign(**{_PERSON: subjects})
    return pd.DataFrame({key: whose.keys(), _PERSON: whose.values()}).merge(facts)


def _named(*choices: str | Sequence[str] | None) -> list[str]:
    return [name for choice in choices for name in listed(choice)]


def _joined(
    path: PathLike,
    files: list[Path],
    tables: list[tuple[pd.DataFrame, np.ndarray]],
    wanted: list[str],
    options: TableOptions,
) -> pd.DataFrame:
    """The files' rows, with an id where they have none. `options` may gain a `group`."""
    spellings, key = {fold(name): name for name in wanted}, options["id"]
    shared = {key, *_named(options.get("group"), options.get("time"), options.get("static"))}
    holdings, chosen = Holdings(), []
    for frame, numbers in tables:
        used = [header for header in frame.columns if fold(header) in spellings]
        chosen.append(frame[used].set_axis([spellings[fold(h)] for h in used], axis="columns"))
        held = frozenset(chosen[-1].columns) - shared
        holdings |= {files[number]: held for number in np.unique(numbers)}
    if not holdings:
        raise ValueError("The table has no rows.")
    needs_ids = any(key not in table for table in chosen)
    recordings, subjects = owners_of(path, holdings) if needs_ids else ({}, {})
    names = pd.Index([recordings.get(file, file.name) for file in files], dtype=str)
    useful = names.isin([recordings[file] for file in recordings if holdings[file]])
    people = np.array([subjects.get(file) for file in files], object)
    if grouped := recordings != subjects and options.get("group") is None:
        options["group"] = _PERSON
        if isinstance(meta := options.get("meta"), pd.DataFrame):
            options["meta"] = _for_recordings(meta, key, dict(zip(names, people, strict=True)))
    parts = []
    for (frame, numbers), table in zip(tables, chosen, strict=True):
        if set(table.columns) <= set(listed(options.get("time"))) and useful[numbers].all():
            continue  # another sensor of the same people
        _check_has_columns(frame, wanted, files[numbers[0]] if len(numbers) else files[0])
        table = table if key in table else table.assign(**{key: names[numbers]})
        table = table.assign(**{_PERSON: people[numbers]}) if grouped else table
        parts.append(table.set_axis(table.index.astype(str) + " of " + names[numbers]))
    joined = pd.concat(parts)
    joined.attrs = parts[0].attrs
    return joined


@lists_options
def read_table(
    path: PathLike,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    header: Sequence[str] | None = None,
    id_from_file: bool = False,
    **options: Unpack[TableOptions],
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
        window, stride, horizon, labels, min_coverage, partial, label_at, beats: cut each id's
            rows into windows, as `zoo.windows` does. `label` may then change over time.
        duplicates: "error", or "mean" to average cells with the very same id and time.
        categorical: columns that are categories although they hold numbers.
        absent: "error", or "missing" to accept a tall table that lacks a listed variable.
        replace: the numbers that words stand for, such as {"Low": 40, "High": 400}.
        header: the columns' names, for a text file that has no row of them.
        id_from_file: let a file without the `id` column be one subject. `columns_` may have it.
        dayfirst, decimal: settle 01/02/2024 and 1,234 where the file itself doesn't.
        encoding, sheet: for text that isn't UTF-8, and a workbook with several such tables.

    Sequences come sorted by id. Column names are matched without regard to case or stray spaces.

    >>> import pathlib, zoo
    >>> rows = ["stay,day,hr,outcome", "A,1,61,home", "A,2,63,home", "B,1,75,icu"]
    >>> _ = pathlib.Path("stays.csv").write_text("\\n".join(rows))
    >>> data = zoo.read_table(
    ...     "stays.csv", id="stay", time="day", label="outcome", modalities={"vitals": ["hr"]}
    ... )
    >>> data.shape, data.labels.tolist()
    ((2, 2, 1), ['home', 'icu'])
    """
    check_keywords(options, others=("encoding", "sheet", "header"))
    one_file, meta = Path(path).expanduser().is_file(), options.get("meta")
    named_by_file = id_from_file or options.get("id") is None or not one_file
    about = _named(
        options.get("id"), options.get("label"), options.get("group"), options.get("static")
    )
    options["id"] = key = options.get("id") or "subject"
    times, values = listed(options.get("time")), listed(options.get("value"))
    if isinstance(options.get("modalities"), Mapping) and not values:
        values = _named(*options["modalities"].values())
    wanted = [*about, key, *times, *listed(options.get("variable")), *values]
    if meta is not None and not isinstance(meta, pd.DataFrame):
        options["meta"] = read_cells(meta, [*about, key], encoding)
    given = (meta, options.get("labels"))
    others = [Path(other).resolve() for other in given if isinstance(other, str | os.PathLike)]
    files = [Path(path).expanduser()] if one_file else table_files(path)
    files = [file for file in files if one_file or not others or file.resolve() not in others]
    tables = [
        _without_notes(frame, numbers, times, values)
        for frame, numbers in read_many(files, wanted, encoding, sheet, header)
    ]
    if named_by_file:
        frame = _joined(path, files, tables, wanted, options)
    else:
        ((frame, _),) = tables
        _check_has_columns(frame, wanted, files[0])
    data = Sequences.from_frame(frame, **options)
    remembered = {"id_from_file": named_by_file, "header": header and list(header)}
    return data.replace(columns=(data.columns or {}) | {k: v for k, v in remembered.items() if v})
