"""Reading sequences from a table, or from a folder with a table for each subject."""

import glob
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.sequences import Sequences
from zoo.data.tables.table_file import find_column, fold, read_cells, read_many
from zoo.errors import listed
from zoo.files import PathLike

_SUFFIXES = {".csv", ".tsv", ".psv", ".txt", ".xlsx", ".xlsm", ".parquet", ".pq"}


def table_files(path: PathLike) -> list[Path]:
    """The tables in a folder, or the files that match a pattern."""
    path = Path(path).expanduser()
    if path.is_dir():
        files = [f for f in path.rglob("*") if _SUFFIXES & {s.lower() for s in f.suffixes[-2:]}]
    else:
        files = list(map(Path, glob.glob(str(path), recursive=True)))
    files = [file for file in files if file.is_file() and not file.name.startswith((".", "~$"))]
    if not files:
        raise FileNotFoundError(f"There is no file {path}, and no table in it or matching it.")
    return sorted(files)


def _subject_names(files: Sequence[Path]) -> np.ndarray:
    """Each file's name without its suffix, or its folder's if the names are all the same."""
    stems = [file.name.removesuffix(".gz").rpartition(".")[0] or file.name for file in files]
    if len(set(stems)) < len(stems):
        root = os.path.commonpath(files)
        folders = [file.parent.relative_to(root).as_posix() for file in files]
        whole = [f"{folder}/{stem}" for folder, stem in zip(folders, stems, strict=True)]
        stems = folders if len(set(stems)) == 1 else whole
    return np.array(stems, object)


def _joined(
    files: list[Path], wanted: list[str], key: str, encoding: str | None, sheet: str | None
) -> pd.DataFrame:
    names, tables, spellings = _subject_names(files), [], {fold(name): name for name in wanted}
    for frame, numbers in read_many(files, wanted, encoding, sheet):
        used = [header for header in frame.columns if fold(header) in spellings]
        if len(frame) and not used:
            raise ValueError(f"{files[numbers[0]]} has none of the columns {wanted[:8]}.")
        table = frame[used].set_axis([spellings[fold(header)] for header in used], axis="columns")
        if find_column(table, key) is None:
            table[key] = names[numbers]
        rows = pd.Index(frame.index).astype(str) + " of " + pd.Index(names, dtype=str)[numbers]
        tables.append(table.set_axis(rows))
    joined = pd.concat(tables)
    joined.attrs = tables[0].attrs
    return joined


def read_table(
    path: PathLike, *, encoding: str | None = None, sheet: str | None = None, **columns: Any
) -> Sequences:
    """Read a CSV, TSV, xlsx or Parquet file with one row for each id and time.

    `path` may also be a folder or a pattern, with a file for each subject. A file's name is its id
    unless it has an `id` column.

    Args:
        id, time: the columns that place a row.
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
        dayfirst, decimal: settle 01/02/2024 and 1,234 where the file itself doesn't.
        encoding, sheet: for text that isn't UTF-8, and a workbook with several such tables.

    Sequences come sorted by id. Column names are matched without regard to case or stray spaces.
    """
    one_file = Path(path).expanduser().is_file()
    if not one_file:
        columns.setdefault("id", "subject")
    about = [
        name for key in ("id", "label", "group", "static") for name in listed(columns.get(key))
    ]
    wanted = [name for key in ("time", "variable", "value") for name in listed(columns.get(key))]
    if isinstance(columns.get("modalities"), Mapping):
        wanted += [name for names in columns["modalities"].values() for name in listed(names)]
    meta = columns.get("meta")
    if meta is not None and not isinstance(meta, pd.DataFrame):
        columns["meta"] = read_cells(meta, about, encoding)
    named_by_file = columns.pop("id_from_file", False) or columns.get("id") is None
    if one_file and not named_by_file:
        return Sequences.from_frame(read_cells(path, about + wanted, encoding, sheet), **columns)
    columns["id"] = columns.get("id") or "subject"
    given = (meta, columns.get("labels"))
    others = [Path(other).resolve() for other in given if isinstance(other, str | os.PathLike)]
    files = [Path(path).expanduser()] if one_file else table_files(path)
    files = [file for file in files if not others or file.resolve() not in others]
    frame = _joined(files, [*about, columns["id"], *wanted], columns["id"], encoding, sheet)
    data = Sequences.from_frame(frame, **columns)
    return data.replace(columns={**(data.columns or {}), "id_from_file": True})
