"""Finding the header and the cells in a CSV, TSV, xlsx or Parquet file."""

import csv
import itertools
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from zoo.data.limits import check_limit
from zoo.errors import suggest
from zoo.files import PathLike

_HEADER_LINES = 100


def fold(name: object) -> str:
    """A name as it is compared: without case or stray spaces."""
    return " ".join(str(name).split()).casefold()


def find_column(frame: pd.DataFrame, name: str) -> pd.Series | None:
    exact = [i for i, column in enumerate(frame.columns) if column == name]
    found = exact or [i for i, column in enumerate(frame.columns) if fold(column) == fold(name)]
    if len(found) > 1:
        raise ValueError(f"The table has {len(found)} columns called {name!r}.")
    return frame.iloc[:, found[0]].rename(name) if found else None


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    found = find_column(frame, name)
    if found is None:
        raise ValueError(f"There is no column {name!r}. {suggest(name, frame.columns)}")
    return found


def _fit(cells: Iterable[Any], wanted: Sequence[str]) -> tuple[int, int]:
    """How much a row looks like the header: wanted names first, then filled cells."""
    names = {fold(cell) for cell in cells if not pd.isna(cell)} - {""}
    return len(names & set(map(fold, wanted))), len(names)


def _read_text(path: Path, wanted: Sequence[str], encoding: str) -> pd.DataFrame:
    with path.open(encoding=encoding) as file:
        lines = list(itertools.islice(file, _HEADER_LINES))
        candidates = [
            (
                number,
                separator,
                next(csv.reader([line], delimiter=separator, skipinitialspace=True)),
            )
            for number, line in enumerate(lines)
            for separator in ",;\t|"
        ]
        if not "".join(lines).strip():
            raise ValueError(f"{path} is empty.")
        number, separator, header = max(candidates, key=lambda c: _fit(c[2], wanted))
        file.seek(0)
        for _ in range(number + 1):
            file.readline()
        frame = pd.read_csv(
            file,
            sep=separator,
            names=range(len(header) + 1),
            dtype=str,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
    spilled = frame.pop(len(header)).str.strip() != ""
    if spilled.any() or not isinstance(frame.index, pd.RangeIndex):
        raise ValueError(
            f"Row {number + 2 + spilled.argmax()} of {path} has more cells than the header. "
            "Does a number have an unquoted decimal comma?"
        )
    frame.index += number + 2
    frame.attrs["separator"] = separator
    return frame.set_axis(header, axis="columns")


def _read_workbook(path: Path, wanted: Sequence[str], sheet: str | None) -> pd.DataFrame:
    with zipfile.ZipFile(path) as archive:
        check_limit("bytes in a file", sum(member.file_size for member in archive.infolist()))
    sheets = pd.read_excel(path, sheet and [sheet], header=None, dtype=object, na_filter=False)
    fits = {
        name: max(
            (_fit(row, wanted), -number) for number, *row in cells[:_HEADER_LINES].itertuples()
        )
        for name, cells in sheets.items()
        if len(cells)
    }
    if not fits:
        raise ValueError(f"{path} is empty.")
    best = max(fits, key=lambda name: fits[name])
    rivals = [name for name, fit in fits.items() if fit[0][0] == fits[best][0][0] > 0]
    if len(rivals) > 1:
        raise ValueError(
            f"The sheets {rivals} of {path} all have these columns; choose with `sheet`."
        )
    cells, header = sheets[best], -fits[best][1]
    cells.index += 1
    return cells.iloc[header + 1 :].set_axis(list(map(str, cells.iloc[header])), axis="columns")


def read_cells(
    path: PathLike, wanted: Sequence[str], encoding: str | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """The table under the row that names most of `wanted`, unparsed and indexed by row number."""
    path = Path(path).expanduser()
    check_limit("bytes in a file", path.stat().st_size, "Split the table.")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return pd.read_parquet(path)
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _read_workbook(path, wanted, sheet)
        return _read_text(path, wanted, encoding or "utf-8-sig")
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8 CSV or xlsx, or name its "
            "`encoding`, such as cp1252 or utf-16."
        ) from None
    except (zipfile.BadZipFile, pd.errors.ParserError, csv.Error) as error:
        raise ValueError(f"{path} can't be read as a table: {str(error).strip()}") from None
