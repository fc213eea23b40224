"""Finding the header and the cells in a CSV, TSV, xlsx or Parquet file."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import IO, NamedTuple

import pandas as pd

from zoo.data.limits import LIMITS, check_limit
from zoo.errors import suggest
from zoo.files import PathLike

HEADER_LINES = 1000
_SEPARATORS = ",;\t|"
PARQUET, WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm")
_DAMAGED = (zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError)
_PACKED = {".gz": gzip.GzipFile, ".bz2": bz2.BZ2File, ".xz": lzma.LZMAFile}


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


class _Fit(NamedTuple):
    """How much a row looks like the header."""

    wanted: int
    filled: int


def _fit(cells: Iterable[object], wanted: Sequence[str]) -> _Fit:
    names = {fold(cell) for cell in cells if not pd.isna(cell)} - {""}
    return _Fit(len(names & set(map(fold, wanted))), len(names))


def _open_unpacked(path: Path) -> IO[bytes]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if m.file_size and "/._" not in m.filename]
            if len(members) != 1:
                raise ValueError(f"{path} holds {len(members)} files; unpack the table first.")
            return archive.open(members[0])
    return _PACKED.get(path.suffix.lower(), open)(path, "rb")


def text_of_file(path: Path, encoding: str) -> str:
    with io.TextIOWrapper(_open_unpacked(path), encoding) as file:
        if path.suffix.lower() in (*_PACKED, ".zip"):  # seeking stops at the unpacked end
            check_limit("bytes in a file", file.buffer.seek(LIMITS["bytes in a file"] + 1))
            file.seek(0)
        return file.read()


def _split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _find_header(
    lines: list[str], wanted: Sequence[str], names: Sequence[str] | None
) -> tuple[int, str, list[str]]:
    """The number of the last line above the rows, the separator, and the columns' names."""
    if names:  # the rows begin at the first line of as many cells that starts with a number
        for (number, line), separator in product(enumerate(lines), _SEPARATORS):
            starts_a_row = re.match(r"\W*\d", line)
            if starts_a_row and len(_split_line(line.rstrip(separator), separator)) == len(names):
                return number - 1, separator, list(names)
        raise ValueError(f"No row has {len(names)} cells, one for each name in `header`.")
    folded = list(map(fold, wanted))
    likely = [
        (n, line)
        for n, line in enumerate(lines)
        if n < 20 or any(map(fold(line).__contains__, folded))
    ]
    candidates = [
        (n, mark, _split_line(line, mark)) for (n, line), mark in product(likely, _SEPARATORS)
    ]
    return max(candidates, key=lambda candidate: _fit(candidate[2], wanted))


def parse_text(
    text: str, wanted: Sequence[str], path: Path, names: Sequence[str] | None = None
) -> pd.DataFrame:
    lines = text[: 2**20].split("\n")[:HEADER_LINES]
    if not "".join(lines).strip():
        raise ValueError(f"{path} is empty.")
    number, separator, header = _find_header(lines, wanted, names)
    frame = pd.read_csv(
        io.BytesIO(text[sum(map(len, lines[: number + 1])) + number + 1 :].encode()),
        sep=separator,
        names=range(len(header) + 1),
        dtype=str,
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    )
    spilled = frame.pop(frame.columns[-1]).str.strip() != ""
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
    names = [sheet] if sheet else None
    sheets = pd.read_excel(path, names, header=None, dtype=object, na_filter=False)
    fits, headers = {}, {}
    for name, cells in sheets.items():
        if rows := [_fit(row, wanted) for row in cells[:HEADER_LINES].itertuples(index=False)]:
            fits[name] = max(rows)
            headers[name] = rows.index(fits[name])
    if not fits:
        raise ValueError(f"{path} is empty.")
    best = max(fits, key=lambda name: (fits[name], -headers[name]))
    rivals = [name for name, fit in fits.items() if fit.wanted == fits[best].wanted > 0]
    if len(rivals) > 1:
        raise ValueError(
            f"The sheets {rivals} of {path} all have these columns; choose with `sheet`."
        )
    cells, header = sheets[best], headers[best]
    cells.index += 1
    return cells.iloc[header + 1 :].set_axis(list(map(str, cells.iloc[header])), axis="columns")


@contextmanager
def explaining(path: Path, encoding: str | None) -> Iterator[None]:
    check_limit("bytes in a file", path.stat().st_size, "Split the table.")
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8 CSV or xlsx, or name its "
            "`encoding`, such as cp1252 or utf-16."
        ) from None
    except (*_DAMAGED, pd.errors.ParserError, csv.Error) as error:
        raise ValueError(f"{path} can't be read as a table: {str(error).strip()}") from None


def read_cells(
    path: PathLike,
    wanted: Sequence[str],
    encoding: str | None = None,
    sheet: str | None = None,
    header: Sequence[str] | None = None,
) -> pd.DataFrame:
    """The table under the row that names most of `wanted`, unparsed and indexed by row number.

    `header` names the columns of a text file that has no such row.
    """
    path = Path(path).expanduser()
    with explaining(path, encoding):
        if path.suffix.lower() in PARQUET:
            return pd.read_parquet(path)
        if path.suffix.lower() in WORKBOOKS:
            return _read_workbook(path, wanted, sheet)
        return parse_text(text_of_file(path, encoding or "utf-8-sig"), wanted, path, header)
