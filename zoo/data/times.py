"""A table's time column, and its place on a regular grid."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from zoo.data.cells import MISSING, looks_numeric, read_numbers, refuse, text_of

_DAY = 86_400_000_000  # microseconds
_DAY_AND_MONTH = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d{2})\b,?"
_ZONE = r"(?<=\d:\d\d)((?::\d\d)?(?:\.\d+)?) ?(?:Z|UTC|GMT|([+-])(\d\d):?(\d\d)?)$"


class Times(NamedTuple):
    """Plain numbers, or microseconds if `clock`. They differ only where there are time zones."""

    local: np.ndarray
    absolute: np.ndarray
    clock: bool


def _microseconds(stamps: Any) -> np.ndarray:
    ticks = pd.Index(stamps).as_unit("us")
    return np.where(ticks.isna(), np.nan, ticks.asi8)


def _iso_order(text: pd.Series, name: Any, dayfirst: bool | None) -> pd.Series:
    """Rewrite 31/01/2024 and 01/31/2024 year first, as the column's own dates demand."""
    parts = text.str.extract(_DAY_AND_MONTH).dropna()
    if parts.empty:
        return text
    first, second = parts[0].astype(int), parts[2].astype(int)
    if (first > 12).any() or (second > 12).any():
        dayfirst = bool((first > 12).any())
    elif dayfirst is None and (first != second).any() and (parts[1] != ".").any():
        raise ValueError(
            f"Column {name!r}: {text[(first != second).idxmax()]!r} could be day first or month "
            "first. Set `dayfirst`, or write dates as 2024-01-31."
        )
    day, month = (parts[2], parts[0]) if dayfirst is False else (parts[0], parts[2])
    century = np.where(parts[3].str.len() == 4, "", np.where(parts[3] < "69", "20", "19"))
    rest = text[parts.index].str.replace(_DAY_AND_MONTH, "", regex=True)
    iso = parts[3].radd(century) + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + rest
    return iso.combine_first(text)


def _parse_dates(text: pd.Series, name: Any, dayfirst: bool | None) -> tuple[np.ndarray, ...]:
    if text.str.fullmatch(r"|\d+:\d\d(:\d\d(\.\d+)?)?").all():  # time since the start
        elapsed = text.mask(text.str.count(":") == 1, text + ":00")
        return (_microseconds(pd.to_timedelta(elapsed, errors="coerce")),) * 2
    zone = text.str.extract(_ZONE)
    minutes = zone[2].astype(float).fillna(0) * 60 + zone[3].astype(float).fillna(0)
    offset = np.where(zone[1] == "-", -minutes, minutes) * 60e6
    text = _iso_order(text.str.replace(_ZONE, r"\1", regex=True), name, dayfirst)
    stamps = pd.to_datetime(text, format="ISO8601", errors="coerce").dt.as_unit("us")
    # The lenient parser would invent a missing year, or swap an impossible day and month.
    spelled = text.str.contains(r"[A-Za-z]{3}.*\d\d|^\d{4}[/.-](?:0?[1-9]|1[0-2])[/.-]\d")
    others = stamps.isna() & spelled & text.str.contains(r"\d{4}|\d-[A-Za-z]{3}-\d")
    stamps[others] = pd.to_datetime(text[others], format="mixed", errors="coerce").dt.as_unit("us")
    return _microseconds(stamps), _microseconds(stamps) - offset


def read_times(cells: pd.Series, dayfirst: bool | None = None, **numbers: Any) -> Times:
    """NaN where a cell is blank."""
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        return Times(_microseconds(cells.dt.tz_localize(None)), _microseconds(cells), True)
    if types.is_datetime64_dtype(cells) or types.is_timedelta64_dtype(cells):
        return Times(_microseconds(cells), _microseconds(cells), True)
    codes, unique = pd.factorize(cells, use_na_sentinel=False)
    text = text_of(pd.Series(unique))
    text = text.mask(text.str.lower().isin(MISSING), "")
    compact = r"|(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\.0)?"
    if text.str.fullmatch(compact).all():  # 20240131 is a date: the next day is not one more
        text = text.str.removesuffix(".0")
    elif looks_numeric(text):
        values = read_numbers([cells], **numbers)[0]
        return Times(values, values, False)
    local, absolute = _parse_dates(text, cells.name, dayfirst)
    if (bad := np.isnan(local) & (text != "").to_numpy()).any():
        refuse(cells, bad[codes], "is not a date, time or number like the column's others.")
    return Times(local[codes], absolute[codes], True)


def local_dates(cells: pd.Series, dayfirst: bool | None = None) -> pd.DatetimeIndex:
    """What the clock on the wall said, for a column that must hold dates."""
    times = read_times(cells, dayfirst)
    if (bad := np.isnan(times.local) | (not times.clock)).any():
        refuse(cells, bad, "is not a date.")
    return pd.DatetimeIndex(times.local.astype(np.int64).astype("datetime64[us]"))


def _usual_step(times: Times, owners: np.ndarray, name: str) -> float:
    unit = _DAY if times.clock else 1
    whole = bool((times.local % unit == 0).all())
    for values in (times.local, times.absolute):
        order = np.lexsort((values, owners))
        gaps = np.diff(values[order])[np.diff(owners[order]) == 0]
        gaps = gaps[gaps > 0]
        if not len(gaps):
            return unit
        unit_fits = whole and np.median(gaps) <= 31 * unit
        step = float(gaps.min()) if times.clock else float(f"{gaps.min():.9g}")
        regular = np.allclose(gaps / step, np.round(gaps / step), rtol=0, atol=1e-4)
        if regular and np.median(gaps) <= 10 * step and not (unit_fits and step <= 3 * unit):
            return step
        if unit_fits:
            return unit
    example = "'1h' or '1D'" if times.clock else "60"
    raise ValueError(
        f"The times in {name!r} are irregular. Give a `step` to bin at, such as {example}."
    )


def _step_size(step: Any, clock: bool, name: str) -> float:
    is_number = not np.isnan(pd.to_numeric(str(step), errors="coerce"))
    if is_number == clock:
        holds, wanted = ("dates or times", "'1h' or '1D'") if clock else ("plain numbers", "1")
        raise ValueError(f"{name!r} holds {holds}, so `step` must be like {wanted}, not {step!r}.")
    if isinstance(step, str) and clock:
        step = ("1" if step[:1].isalpha() else "") + (step[:-1] + "D" if step[-1:] == "d" else step)
    size = pd.Timedelta(step) / pd.Timedelta(1, "us") if clock else float(step)
    if not 0 < size < np.inf:
        raise ValueError(f"`step` must be positive; got {step!r}.")
    return float(size)


def grid_positions(
    times: Times, owners: np.ndarray, step: Any, name: str
) -> tuple[np.ndarray, Any]:
    """Each row's bin, and the step in a form that can be saved. Whole days follow local time."""
    size = _usual_step(times, owners, name) if step is None else _step_size(step, times.clock, name)
    if not times.clock:
        return np.floor(times.local / size + 1e-4), size
    values = times.local if size % _DAY == 0 else times.absolute
    return values // size, str(pd.Timedelta(size, "us"))
