"""Numbers, names and labels from cells as people type them. Nothing ambiguous is guessed."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from zoo.data.tables.table_file import column

MISSING = ("", *r"na n/a #n/a nan nat null none - -- ? . \n <na>".split())  # noqa: SIM905
_NO_LEVEL = set(MISSING) - {"none", "-"}
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]?inf(inity)?"
_TRUTH = {"true": True, "false": False}


def refuse(cells: pd.Series, bad: np.ndarray | pd.Series, problem: str) -> NoReturn:
    position = int(np.argmax(bad))
    where = f"Column {cells.name!r}, row {cells.index[position]}"
    raise ValueError(f"{where}: {str(cells.iloc[position])!r} {problem}")


def text_of(cells: pd.Series) -> pd.Series:
    return cells.astype("str").fillna("").str.strip()


def plain_values(table: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
    """With NumPy's types for nullable, Arrow, sparse and categorical ones, and NaN for NA."""
    if all(isinstance(dtype, np.dtype) and dtype.kind != "O" for dtype in _dtypes(table)):
        return table
    if isinstance(table, pd.DataFrame):
        columns = {
            n: plain_values(values).to_numpy() for n, (_, values) in enumerate(table.items())
        }
        return pd.DataFrame(columns, table.index).set_axis(table.columns, axis="columns")
    values = table.to_numpy()
    if values.dtype == object:
        values = np.where(pd.isna(values), np.nan, values)
        kind = pd.api.types.infer_dtype(values)
        if kind in ("decimal", "boolean", "integer", "floating", "mixed-integer-float", "empty"):
            exact = kind in ("boolean", "integer") and not table.hasnans
            values = np.array(values.tolist(), None if exact else float)
    return pd.Series(values, table.index, values.dtype, table.name)


def _dtypes(table: pd.Series | pd.DataFrame) -> list[object]:
    return [table.dtype] if isinstance(table, pd.Series) else list(table.dtypes)


def without_blank_rows(frame: pd.DataFrame) -> pd.DataFrame:
    return frame[(frame.apply(text_of) != "").any(axis="columns")]


def _flags(matches: pd.Series) -> np.ndarray:
    return matches.to_numpy(bool, na_value=False)


class _Spelling:
    """A column's distinct texts, which can be read with either decimal mark."""

    def __init__(self, cells: pd.Series) -> None:
        self.codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        self.text = text_of(pd.Series(distinct)).str.lower().str.replace("\N{MINUS SIGN}", "-")
        self.blank = _flags(self.text.isin(MISSING))
        plain = _flags(self.text.str.fullmatch(_NUMBER))
        self.plain_values = _floats(self.text, plain)
        self.simple = bool((plain | self.blank).all())
        # A spreadsheet's own numbers.
        self.certain = plain & np.array(
            [not isinstance(cell, str) for cell in distinct.tolist()], bool
        )

    def read(self, mark: str) -> np.ndarray:
        """NaN where the text isn't a number with this decimal mark."""
        if mark == "." and self.simple:
            return self.plain_values
        grouping = "[ '\u2019\u00a0\u202f" + ("," if mark == "." else ".") + "]"
        grouped = self.text.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}({grouping}\d{{3}})+([{mark}]\d*)?")
        text = self.text.mask(grouped, self.text.str.replace(grouping, "", regex=True))
        if mark == ",":
            text = text.str.replace(".", "x").str.replace(",", ".")
        text = text.replace({"true": "1", "false": "0"})
        values = _floats(text, _flags(text.str.fullmatch(_NUMBER)))
        return np.where(self.certain, self.plain_values, values)


def _floats(text: pd.Series, valid: np.ndarray) -> np.ndarray:
    numbers = text.where(valid).str.removeprefix("+").astype("float64[pyarrow]")
    return numbers.to_numpy(float, na_value=np.nan)


def read_numbers(
    columns: Sequence[pd.Series], decimal: str | None = None, separator: str = ","
) -> list[np.ndarray]:
    """Each column as floats.

    A cell such as 1,234 is read as the rest of its column shows, else as the other columns do,
    else by `decimal`. Failing those, a point is decimal unless the file has semicolons.
    """
    results: dict[int, np.ndarray] = {}
    undecided, marks = [], set()
    for index, cells in enumerate(columns):
        if is_numeric_dtype(cells):
            results[index] = cells.to_numpy(float, na_value=np.nan)
            continue
        spelling = _Spelling(cells)
        point = spelling.read(".")
        if spelling.simple and not spelling.text.str.contains(r"\.\d{3}$").any():
            results[index] = point[spelling.codes]
            if spelling.text[~spelling.blank].str.contains(r"\.").any():
                marks.add(".")
            continue
        comma = spelling.read(",")
        readings = {".": point, ",": comma}
        works = [
            mark for mark, read in readings.items() if (spelling.blank == np.isnan(read)).all()
        ]
        if not works:
            nonsense = np.isnan(point) & np.isnan(comma) & ~spelling.blank
            if nonsense.any():
                refuse(
                    cells,
                    nonsense[spelling.codes],
                    "is not a number. Leave a missing value empty, or give a word's number "
                    "with `replace`, such as {'Low': 40}.",
                )
            commas = np.isnan(point) & ~spelling.blank
            refuse(cells, commas[spelling.codes], "has a comma, but others have points.")
        if len(works) == 1 or np.array_equal(point, comma, equal_nan=True):
            results[index] = readings[works[0]][spelling.codes]
            if len(works) == 1:
                marks.add(works[0])
        else:
            undecided.append((index, {m: read[spelling.codes] for m, read in readings.items()}))
    for index, readings in undecided:
        mark = next(iter(marks)) if len(marks) == 1 else decimal
        has_commas = text_of(columns[index]).str.contains(",").any()
        if mark is None and (has_commas or separator == ";"):
            differs = abs(readings["."] - readings[","]) > 0
            refuse(
                columns[index], differs, "could hold decimals or thousands. Set `decimal`: . or ,"
            )
        results[index] = readings[mark or "."]
    for index, cells in enumerate(columns):
        if (infinite := abs(results[index]) > np.finfo(np.float32).max).any():
            refuse(cells, infinite, "is infinite or too large. Leave a missing value empty.")
    return [results[index] for index in range(len(columns))]


def looks_numeric(cells: pd.Series) -> bool:
    """Mostly numbers, so that a stray word is a mistake rather than a category."""
    if is_numeric_dtype(cells) or isinstance(cells.dtype, pd.CategoricalDtype):
        return bool(is_numeric_dtype(cells))
    spelling = _Spelling(cells)
    numbers = ~(np.isnan(spelling.read(".")) & np.isnan(spelling.read(",")))
    return bool(numbers[spelling.codes].sum() >= 0.8 * (~spelling.blank)[spelling.codes].sum())


def looks_like_words(cells: pd.Series) -> bool:
    """Categories, as opposed to numbers or to measurements such as "<5" and "72 bpm"."""
    if is_numeric_dtype(cells) or isinstance(cells.dtype, pd.CategoricalDtype):
        return not is_numeric_dtype(cells)
    spelling = _Spelling(cells)
    filled = spelling.text[~spelling.blank]
    return len(filled) > 0 and not filled.str.match(r"[<>~+-]? ?[.,]?\d|true$|false$|inf$").any()


def read_names(cells: pd.Series) -> pd.Series:
    """Ids as the user wrote them: integers only if that changes no spelling. Blank is missing."""
    if cells.dtype != object and not pd.api.types.is_string_dtype(cells):
        return cells.astype(object)
    codes, names = pd.factorize(text_of(cells))
    names = names.str.normalize("NFC")  # macOS spells a file name's accents in another way
    kind = int if names.str.fullmatch(r"|0|-?[1-9]\d{0,17}").all() else str
    values = [kind(name) if name else None for name in names]
    return pd.Series(np.array(values, object)[codes], cells.index, object, cells.name)


def without_empty_rows(frame: pd.DataFrame, key: str) -> tuple[pd.DataFrame, pd.Series]:
    """The rows that hold anything, and their `key` column, which none of them may lack."""
    names = read_names(column(frame, key))
    unnamed = names.isna().to_numpy()
    if unnamed.any():
        if len(filled := without_blank_rows(frame[unnamed])):
            raise ValueError(f"Row {filled.index[0]} has no {key!r}.")
        frame, names = frame[~unnamed], names[~unnamed]
    if frame.empty:
        raise ValueError("The table has no rows.")
    return frame, names


def plain_name(value: object) -> str:
    """An id as it is compared: 7 is "7" and 7.0, but not "007"."""
    whole = isinstance(value, float) and value.is_integer()
    return unicodedata.normalize("NFC", str(value).removesuffix(".0") if whole else str(value))


def plain_level(value: object) -> str:
    """A label or category as it is compared: "Yes" is "yes ", and 1 is "1.0"."""
    text = unicodedata.normalize("NFC", str(value)).strip().casefold()
    return re.sub(r"^(-?(?:0|[1-9]\d*))[.,]0*$", r"\1", text)


def read_categories(cells: pd.Series) -> pd.Series:
    """Each cell's level, whatever the other cells hold. "None" and "-" are levels."""
    if is_numeric_dtype(cells):
        return cells.astype(object).map(str, na_action="ignore")
    codes, names = pd.factorize(text_of(cells))
    levels = [None if level in _NO_LEVEL else level for level in map(plain_level, names)]
    return pd.Series(np.array(levels, object)[codes], cells.index, object, cells.name)


def read_labels(cells: pd.Series, decimal: str | None = None, separator: str = ",") -> pd.Series:
    """Labels, where "Yes" and "yes ", or "1" and "1.0", are one."""
    if cells.dtype != object and not pd.api.types.is_string_dtype(cells):
        return cells.astype(object)
    codes, names = pd.factorize(text_of(cells))
    names = names.str.normalize("NFC")
    # "None" and "-" are ordinary categories, unless the rest are numbers.
    present = [name for name in names if name.lower() not in MISSING]
    meanings: dict[str, str | int] = {}
    if all(name.lower() in _TRUTH for name in present):
        meanings = {name.lower(): _TRUTH[name.lower()] for name in present}
    elif pd.Index(present, dtype="str").str.fullmatch(r"-?(0|[1-9]\d*)([.,]0*)?").all():
        meanings = {name: int(re.split("[.,]", name)[0]) for name in present}
    elif pd.Index(present, dtype="str").str.fullmatch(r"-?(0|[1-9]\d*)?([.,]\d*)?(e-?\d+)?").all():
        return pd.Series(read_numbers([cells], decimal, separator)[0], cells.index, name=cells.name)
    else:
        for position in np.argsort(-np.bincount(codes), kind="stable"):
            if names[position].lower() not in _NO_LEVEL:
                meanings.setdefault(names[position].lower(), names[position])
    values = np.array([meanings.get(name.lower()) for name in names], object)
    return pd.Series(values[codes], cells.index, object, cells.name)
