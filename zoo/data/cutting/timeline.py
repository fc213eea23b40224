"""Times as plain numbers from each recording's origin, and the calendar behind them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta, tzinfo

import numpy as np
import pandas as pd

from zoo.errors import check_choice

StepLike = str | float | timedelta
DAY, MONTH = 86_400.0, 2_629_746.0  # the mean month stands for one of the calendar
UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "D": DAY}
_MONTHS = {"M": 1, "MS": 1, "ME": 1, "month": 1, "Q": 3, "QS": 3, "QE": 3, "quarter": 3}
_MONTHS |= dict.fromkeys(("Y", "y", "YS", "YE", "A", "year"), 12)
_UNIX_FROM, _UNIX_UNTIL = 0.9e9, 2.6e9  # 1998 and 2052
Offsets = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from UTC, for times and their owners


def time_kind(times: pd.Index | pd.Series) -> str:
    if isinstance(times.dtype, pd.DatetimeTZDtype):
        return "times with a zone"
    return {"M": "times without a zone", "m": "durations"}.get(times.dtype.kind, "numbers")


def raw_times(times: pd.Index) -> np.ndarray:
    """As NumPy has them: in UTC, if they have a zone."""
    if isinstance(times, pd.DatetimeIndex) and times.tz:
        times = times.tz_convert(None)
    return np.asarray(times)


def seconds_from(times: pd.Index, origin: pd.Timestamp | float) -> np.ndarray:
    """Seconds since `origin`, or for numbers the plain difference."""
    return Timeline(pd.Index([origin])).since(raw_times(times), 0)


def is_whole(size: float, unit: float) -> bool:
    return size > unit / 2 and abs(size / unit - round(size / unit)) < 1e-9


def is_calendar(size: float) -> bool:
    return is_whole(size, DAY) or is_whole(size, MONTH)


def is_number(length: StepLike) -> bool:
    return not pd.isna(pd.to_numeric(str(length), errors="coerce"))


def counts_days(length: StepLike) -> bool:
    """Whether a length follows the calendar: "1D" and "1M" do, but "24h" is 24 hours."""
    text = getattr(length, "freqstr", length)
    timed = isinstance(text, str) and re.search(r"\d\s*(h|min|s)", text, re.IGNORECASE)
    return not (timed or is_number(length)) and is_calendar(read_length(length, "horizon"))


def read_length(length: StepLike, argument: str) -> float:
    """In seconds, or a plain number as it is."""
    text = re.sub(r"^(?=[A-Za-z])", "1", str(getattr(length, "freqstr", length)).strip())
    months = re.fullmatch(r"(\d+) ?([A-Za-z]+?)s?", text)
    try:
        if months and months[2] in _MONTHS:
            size = int(months[1]) * _MONTHS[months[2]] * MONTH
        elif is_number(length):
            size = float(str(length))
        else:
            size = pd.Timedelta(re.sub(r"(?<![A-Za-z])d$", "D", text)) / pd.Timedelta(1, "s")
    except ValueError:
        raise ValueError(
            f"`{argument}` must be like '30s', '1h' or '14D'; got {length!r}."
        ) from None
    if not (0 < size < np.inf or (size == 0 and argument == "horizon")):
        raise ValueError(f"`{argument}` must be positive; got {length!r}.")
    return size


def zone_offsets(origins: pd.Index, zones: Sequence[tzinfo]) -> Offsets:
    codes, distinct = pd.factorize(np.array(zones, object))

    def offsets(seconds: np.ndarray, owners: np.ndarray) -> np.ndarray:
        found = np.zeros(len(owners))
        for code, zone in enumerate(distinct):
            rows = codes[owners] == code
            times = Timeline(origins).stamps(np.nan_to_num(seconds[rows]), owners[rows])
            local = pd.DatetimeIndex(times).tz_convert(zone).tz_localize(None)
            found[rows] = (raw_times(local) - raw_times(times)) / np.timedelta64(1, "s")
        return found

    return offsets


def _edges_of(months: np.ndarray) -> np.ndarray:
    return np.array([months, months + 1]).astype("M8[s]").astype(float)


@dataclass(frozen=True)
class Timeline:
    """Times count from `origins`: in seconds, or for plain numbers in their own unknown unit.

    A *position* is such a time on the calendar, where every day has 24 hours and every month is a
    `MONTH`. The methods take the length that is being counted, which says which of the two it is.
    """

    origins: pd.Index
    unit: float | None = None  # the seconds in 1, for numbers
    offsets: Offsets | None = None

    @property
    def clock(self) -> bool:
        return self.unit is not None or time_kind(self.origins) != "numbers"

    @property
    def unix_unit(self) -> float | None:
        """Numbers that lie in our own decades in one of Unix time's units can't be another's."""
        if time_kind(self.origins) != "numbers":
            return None
        first, last = float(self.origins.min()), float(self.origins.max())
        units = (1, 1e-3, 1e-6, 1e-9)
        return next((u for u in units if first * u > _UNIX_FROM and last * u < _UNIX_UNTIL), None)

    def is_slow(self, step: float) -> bool:
        """Whether readings this far apart are a chart's or a diary's, and no sensor's."""
        return step >= (60 if self.clock else 1)

    def with_unit(self, name: str | None, wanted: bool) -> "Timeline":
        """Numbers get the unit `name`, or if one is `wanted` that of Unix times."""
        check_choice("time_unit", name, (None, *UNITS))
        if self.clock or not (name or wanted):
            return self
        if name is None and self.unix_unit is None:
            raise ValueError(
                "The times are plain numbers, so lengths must be numbers too, like 30, and a "
                "model's must be in the same unit. Or give their `time_unit`, such as 's' or 'ms'."
            )
        return replace(self, unit=UNITS[name] if name else self.unix_unit)

    def length(self, length: StepLike, argument: str) -> float:
        size, numbers = read_length(length, argument), time_kind(self.origins) == "numbers"
        if size and not (numbers if is_number(length) else self.clock):
            like = "30, in their unit" if numbers else "'30s', '1h' or '14D'"
            raise ValueError(
                f"The times are {time_kind(self.origins)}, so `{argument}` must be like {like}; "
                f"got {length!r}."
            )
        return size * (self.unit or 1) if is_number(length) else size

    def since(self, times: np.ndarray, owners: np.ndarray | int) -> np.ndarray:
        since = times - raw_times(self.origins)[owners]
        if since.dtype.kind == "m":
            return since / np.timedelta64(1, "s")
        return since.astype(float) * (self.unit or 1)

    def stamps(self, seconds: np.ndarray, owners: np.ndarray) -> pd.Index:
        """The inverse of `since`: times of the recordings' own kind."""
        if time_kind(self.origins) != "numbers":
            return self.origins[owners] + np.round(seconds * 1e6).astype("m8[us]")
        since = seconds / (self.unit or 1)
        rounded = since.round()
        if (
            self.origins.dtype.kind == "i"
            and (abs(since - rounded) * (self.unit or 1) < 1e-6).all()
        ):
            since = rounded.astype(np.int64)
        return self.origins[owners] + since

    def _local(self, seconds: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """Seconds since 1970 by the clock on the wall."""
        zero = raw_times(self.origins).dtype.type(0, "s") if self.unit is None and self.clock else 0
        since = seconds - self.since(np.asarray(zero), owners)
        return since + self.offsets(seconds, owners) if self.offsets else since

    def _in_months(self, size: float) -> bool:
        return self.origins.dtype.kind == "M" and is_whole(size, MONTH)

    def _calendar(self, seconds: np.ndarray, owners: np.ndarray, size: float) -> np.ndarray:
        local = self._local(seconds, owners)
        if not self._in_months(size):
            return local
        month = np.floor(np.nan_to_num(local) + 1e-3).astype("M8[s]").astype("M8[M]")
        start, end = _edges_of(month)
        # A month's last day is the 31st, so that the ends of months lie one month apart.
        within = np.where(end - local <= DAY, 31 * DAY - (end - local), local - start)
        return (month.astype(float) + within / (31 * DAY)) * MONTH

    def bends(self, size: float) -> bool:
        """Whether lengths of this size differ from one date to another."""
        return self._in_months(size) or (self.offsets is not None and is_calendar(size))

    def position(self, seconds: np.ndarray, owners: np.ndarray, size: float) -> np.ndarray:
        if not self.bends(size):
            return seconds
        return self._calendar(seconds, owners, size) - self._origins_at(size)[owners]

    def _origins_at(self, size: float) -> np.ndarray:
        return self._calendar(np.zeros(len(self.origins)), np.arange(len(self.origins)), size)

    def phases(self, size: float) -> np.ndarray:
        """How far each origin lies past a round time, such as a whole hour or midnight."""
        return (self if is_calendar(size) else replace(self, offsets=None))._origins_at(size) % size

    def shifted(
        self, seconds: np.ndarray, owners: np.ndarray, by: np.ndarray | float, size: float
    ) -> np.ndarray:
        """`by` later, on the calendar if `size` is whole days or months."""
        if self._in_months(size):
            months = (self._calendar(seconds, owners, size) + by) / MONTH
            month = np.floor(np.nan_to_num(months) + 1e-9)
            start, end = _edges_of(month.astype("M8[M]"))
            within = ((months - month) * 31 * DAY).round(3)
            target = np.minimum(start + within, end - DAY + within % DAY)
            by, size = target - self._local(seconds, owners), DAY
        if not (self.offsets and is_calendar(size)):
            return seconds + by
        before = self.offsets(seconds, owners)
        guess = seconds + by + before - self.offsets(seconds + by, owners)
        return seconds + by + before - self.offsets(guess, owners)

    def floored(self, seconds: np.ndarray, owners: np.ndarray, size: float) -> np.ndarray:
        """The last round time that isn't later."""
        past = (self.position(seconds, owners, size) + self.phases(size)[owners] + 1e-3) % size
        return self.shifted(seconds, owners, 1e-3 - past, size).round(5)

    def next_round(self, seconds: np.ndarray, owners: np.ndarray, size: float) -> np.ndarray:
        return self.shifted(self.floored(seconds, owners, size), owners, size, size)
