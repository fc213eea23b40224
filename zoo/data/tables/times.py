"""A table's time column."""

from dataclasses import KW_ONLY, dataclass, replace
from datetime import tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from pandas.api import types

from zoo.data.tables.cells import (
    MISSING,
    looks_numeric,
    plain_values,
    read_numbers,
    refuse,
    text_of,
)

DAY = 86_400_000_000  # microseconds
_NUMPY_TIMES = {np.dtype(f"{kind}8[{unit}]") for kind in "Mm" for unit in ("s", "ms", "us", "ns")}
_NUMPY_TIMES |= {np.dtype(np.int64), np.dtype(float)}
_DAY_AND_MONTH = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d{2})\b,?"
_ZONE = r"(?<=\d:\d\d)((?::\d\d)?(?:\.\d+)?) ?(?:Z|UTC|GMT|([+-])(\d\d):?(\d\d)?)"
_ZONE += r"(?: ?\[[\w/+-]+\])?$"  # Java adds the zone's name


@dataclass(frozen=True)
class Times:
    """Plain numbers, or microseconds if `clock`. They differ only where there are time zones."""

    local: np.ndarray
    absolute: np.ndarray
    _: KW_ONLY
    clock: bool
    durations: bool = False
    elapsed: bool = False  # written as HH:MM
    monthly: bool = False  # written as 202401
    utc: bool = False  # `absolute` is known to be UTC
    zone: tzinfo | None = None  # if it is known by name, and not only by its offsets
    dayfirst: bool | None = None  # how 01/02/2024 was read, if such dates occurred

    def index_of(self, values: np.ndarray) -> pd.Index:
        """Some of `absolute`'s values, as timestamps, durations or numbers."""
        if not self.clock:
            return pd.Index(values if (values % 1).any() else values.astype(np.int64))
        index = pd.Index(values.astype(np.int64).astype("m8[us]" if self.durations else "M8[us]"))
        return index.tz_localize("UTC") if self.utc else index

    def in_zone(self, name: str | None, runs: np.ndarray) -> "Times":
        """Within each of the `runs` of rows, the order tells a repeated hour's two passes apart."""
        if name is None or not self.clock or self.durations:
            return self
        stamps = pd.Series(pd.to_datetime(self.absolute, unit="us"))
        if self.utc:
            return read_times(stamps.dt.tz_localize("UTC").dt.tz_convert(zone_named(name)))
        gaps = pd.to_timedelta(stamps.groupby(runs).diff()).dt.total_seconds()
        goes_back = (gaps - gaps.groupby(runs).transform("median") + 3600).abs() < 1800
        summer = ~goes_back.groupby([runs, stamps.dt.floor("D")], dropna=False).cummax()
        zoned = stamps.dt.tz_localize(zone_named(name), summer.to_numpy(bool), "shift_forward")
        return replace(read_times(zoned), dayfirst=self.dayfirst)

    def __getitem__(self, rows: np.ndarray) -> "Times":
        return replace(self, local=self.local[rows], absolute=self.absolute[rows])


def zone_named(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError):
        raise ValueError(f"{name!r} is not a time zone such as 'Europe/Paris'.") from None


def plain_index(index: pd.Index) -> pd.Index:
    """Arrow, nullable, categorical or Python times as pandas' usual ones; others as they are."""
    if isinstance(index.dtype, pd.DatetimeTZDtype) or index.dtype in _NUMPY_TIMES:
        return index
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp()
    if isinstance(index, pd.CategoricalIndex):
        return plain_index(pd.Index(index.to_numpy()))
    kind = index.dtype.kind if index.dtype != object else types.infer_dtype(index)
    if kind in ("M", "date", "datetime", "datetime64"):
        # Only Python's own times can each have another zone.
        times = index.dropna()[:1] if kind == "M" else index.dropna()
        zones = {getattr(time, "tzinfo", None) for time in times}
        return pd.DatetimeIndex(index) if len(zones) <= 1 else index
    if kind in ("m", "timedelta", "timedelta64"):
        return pd.TimedeltaIndex(index)
    if types.is_string_dtype(index) or isinstance(index, pd.MultiIndex):
        return index
    numbers = plain_values(index.to_series()).to_numpy()
    # Differences of unsigned or narrow numbers would wrap round, or lose digits.
    return pd.Index(
        numbers.astype({"i": np.int64, "u": np.int64, "f": float}.get(numbers.dtype.kind, object))
    )


def _microseconds(stamps: pd.Series) -> np.ndarray:
    ticks = pd.Index(stamps).as_unit("us")
    return np.where(ticks.isna(), np.nan, ticks.asi8)


def _iso_order(
    text: pd.Series, name: object, dayfirst: bool | None
) -> tuple[pd.Series, bool | None]:
    """Rewrite 31/01/2024 and 01/31/2024 year first, as the column's own dates demand."""
    parts = text.str.extract(_DAY_AND_MONTH).dropna()
    if parts.empty:
        return text, dayfirst
    first, second = parts[0].astype(int), parts[2].astype(int)
    if (first > 12).any() or (second > 12).any():
        dayfirst = bool((first > 12).any())
    elif dayfirst is None and (first != second).any() and (parts[1] != ".").any():
        doubtful = text[parts.index][first != second].iloc[0]
        raise ValueError(
            f"Column {name!r}: {doubtful!r} could be day first or month first. "
            "Set `dayfirst`, or write dates as 2024-01-31."
        )
    day, month = (parts[2], parts[0]) if dayfirst is False else (parts[0], parts[2])
    century = np.where(parts[3].str.len() == 4, "", np.where(parts[3] < "69", "20", "19"))
    rest = text[parts.index].str.replace(_DAY_AND_MONTH, "", regex=True)
    iso = parts[3].radd(century) + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + rest
    return iso.combine_first(text), dayfirst


def _parse_dates(text: pd.Series, name: object, dayfirst: bool | None) -> Times:
    if text.str.fullmatch(r"|\d+:\d\d(:\d\d(\.\d+)?)?").all():  # time since the start
        elapsed = text.mask(text.str.count(":") == 1, text + ":00")
        ticks = _microseconds(pd.to_timedelta(elapsed, errors="coerce"))
        return Times(ticks, ticks, clock=True, durations=True, elapsed=True)
    zone = text.str.extract(_ZONE)
    has_zone, has_time = zone[0].notna(), text.str.contains(r"\d:\d\d")
    if has_zone.any() and (naive := has_time & ~has_zone).any():
        raise ValueError(
            f"Column {name!r} mixes times with a zone, such as {text[has_zone].iloc[0]!r}, and "
            f"times without one, such as {text[naive].iloc[0]!r}."
        )
    minutes = zone[2].astype(float).fillna(0) * 60 + zone[3].astype(float).fillna(0)
    offset = np.where(zone[1] == "-", -minutes, minutes) * 60e6
    text, dayfirst = _iso_order(text.str.replace(_ZONE, r"\1", regex=True), name, dayfirst)
    stamps = pd.to_datetime(text, format="ISO8601", errors="coerce").dt.as_unit("us")
    # The lenient parser would invent a missing year, or swap an impossible day and month.
    spelled = text.str.contains(r"[A-Za-z]{3}.*\d\d|^\d{4}[/.-](?:0?[1-9]|1[0-2])[/.-]\d")
    others = stamps.isna() & spelled & text.str.contains(r"\d{4}|\d-[A-Za-z]{3}-\d")
    stamps[others] = pd.to_datetime(text[others], format="mixed", errors="coerce").dt.as_unit("us")
    return Times(
        _microseconds(stamps),
        _microseconds(stamps) - offset,
        clock=True,
        utc=bool(has_zone.any()),
        dayfirst=dayfirst,
    )


def read_times(
    cells: pd.Series, dayfirst: bool | None = None, decimal: str | None = None, separator: str = ","
) -> Times:
    """NaN where a cell is blank."""
    cells = pd.Series(plain_index(pd.Index(cells)), cells.index, name=cells.name)
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        local = _microseconds(cells.dt.tz_localize(None))
        return Times(local, _microseconds(cells), clock=True, utc=True, zone=cells.dt.tz)
    if cells.dtype.kind in "Mm":
        ticks = _microseconds(cells)
        return Times(ticks, ticks, clock=True, durations=cells.dtype.kind == "m")
    if types.is_numeric_dtype(cells) and not 190_001 <= cells.min() <= cells.max() < 21_000_000:
        values = read_numbers([cells])[0]
        return Times(values, values, clock=False)
    codes, unique = pd.factorize(cells, use_na_sentinel=False)
    text = text_of(pd.Series(unique))
    text = text.mask(text.str.lower().isin(MISSING), "")
    compact = r"|(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\.0)?"
    monthly = bool(text.str.fullmatch(r"|(19|20)\d\d(0[1-9]|1[0-2])(\.0)?").all())
    if monthly:
        text = text.str.replace(r"^(\d{4})(\d\d).*", r"\1-\2-01", regex=True)
    elif text.str.fullmatch(compact).all():  # 20240131 is a date: the next day is not one more
        text = text.str.removesuffix(".0")
    elif looks_numeric(text):
        values = read_numbers([cells], decimal, separator)[0]
        return Times(values, values, clock=False)
    times = _parse_dates(text, cells.name, dayfirst)
    if (bad := np.isnan(times.local) & (text != "").to_numpy()).any():
        refuse(cells, bad[codes], "is not a date, time or number like the column's others.")
    return replace(times[codes], monthly=monthly)


def as_index(cells: pd.Series, dayfirst: bool | None = None, zone: str | None = None) -> pd.Index:
    """A column of times that has no blanks, as timestamps, durations or numbers."""
    index = plain_index(pd.Index(cells))
    if index.dtype.kind in "Mmfi" and not index.hasnans and zone is None:
        return index
    times = read_times(cells, dayfirst).in_zone(zone, np.zeros(len(cells)))
    if (blank := np.isnan(times.local)).any():
        refuse(cells, blank, "is not a time.")
    return times.index_of(times.absolute)


def local_dates(cells: pd.Series, dayfirst: bool | None = None) -> pd.DatetimeIndex:
    """What the clock on the wall said, for a column that must hold dates."""
    times = read_times(cells, dayfirst)
    if (bad := np.isnan(times.local) | (not times.clock)).any():
        refuse(cells, bad, "is not a date.")
    return pd.DatetimeIndex(times.local.astype(np.int64).astype("datetime64[us]"))


def check_midnight(times: Times, series: np.ndarray, cells: pd.Series) -> None:
    """Refuse times of day that seem to run past midnight. `series` numbers each run of rows."""
    if not times.elapsed or np.nanmax(times.local, initial=0) >= DAY:
        return
    order = np.argsort(series, kind="stable")
    order = order[~np.isnan(times.local[order])]
    owner, changes = series[order][1:], np.diff(times.local[order])
    within = np.diff(series[order]) == 0
    for direction in (1, -1):
        wraps = within & (direction * changes < -DAY / 2)
        onward = within & (direction * changes % DAY < DAY / 2) & ~wraps
        strays = within & ~wraps & ~onward
        # Rows sorted as elapsed time also jump by half a day, but never turn round.
        turns = wraps if direction == 1 else onward & (changes != 0)
        doubtful = np.isin(owner, owner[turns]) & ~np.isin(owner, owner[strays]) & wraps
        if doubtful.any():
            refuse(
                cells.iloc[order[1:]],
                doubtful,
                "could be across midnight from the row before, or out of order. Add dates, count "
                "on as 25:00, or sort the rows if these are times since the start.",
            )
