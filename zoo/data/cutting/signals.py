"""The signals of many recordings, each pooled in one array."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from zoo.data import arrays, ragged
from zoo.data.categories import Columns
from zoo.data.cutting.clocks import Clock, clock_of
from zoo.data.cutting.timeline import DAY, Timeline
from zoo.kernels.windows import search_within

_SAMPLES, _SAMPLE_ROWS = 12, 4000  # from which a clock is found
_ZONES = ("Europe/London", "Europe/Paris", "Europe/Athens", "America/Chicago", "Australia/Sydney")


@dataclass(frozen=True)
class Signal:
    """Recording r has the rows `bounds[r]:bounds[r + 1]`, whose `times` are sorted."""

    times: np.ndarray
    bounds: np.ndarray
    columns: Columns
    blurred: tuple[str, ...] = ()  # channels whose values float32 couldn't tell apart

    def as_input(self, name: str) -> "Signal":
        values, names, _ = self.columns
        floats = np.ascontiguousarray(arrays.finite_floats(values, f"Signal {name!r}"))
        blurred = tuple(np.array(names)[arrays.is_blurred(values)].tolist())
        return Signal(self.times, self.bounds, self.columns._replace(values=floats), blurred)

    @property
    def owners(self) -> np.ndarray:
        return ragged.owners(np.diff(self.bounds))

    @cached_property
    def waits(self) -> np.ndarray:
        """The time from each row to its recording's next, or infinity."""
        waits = np.diff(self.times, append=np.inf)
        waits[self.bounds[self.bounds > 0] - 1] = np.inf
        return waits

    def rows_from(self, owners: np.ndarray, edges: np.ndarray) -> np.ndarray:
        return search_within(self.times, self.bounds, owners, edges)

    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """Each recording's first and last time, or NaN."""
        edges, filled = np.full((2, len(self.bounds) - 1), np.nan), np.diff(self.bounds) > 0
        edges[:, filled] = self.times[[self.bounds[:-1][filled], self.bounds[1:][filled] - 1]]
        return edges[0], edges[1]

    def keep(self, rows: np.ndarray) -> "Signal":
        if rows.all():
            return self
        columns = self.columns._replace(values=self.columns.values[rows])
        return Signal(self.times[rows], np.r_[0, np.cumsum(rows)][self.bounds], columns)

    @cached_property
    def readings(self) -> "Signal":
        """Without the rows that hold no value."""
        blank = pd.isna(self.columns.values)
        return self.keep(np.any(~blank, axis=1)) if blank.any() else replace(self)

    def on_calendar(self, timeline: Timeline, step: float) -> "Signal":
        if not timeline.bends(step):
            return self
        return replace(self, times=timeline.position(self.times, self.owners, step))

    def clock(
        self, timeline: Timeline, rows: np.ndarray | None = None, may_beat: bool = True
    ) -> Clock:
        """Of these rows, or of stretches from all over the signal."""
        if rows is None:
            starts = np.linspace(0, max(0, len(self.times) - _SAMPLE_ROWS), _SAMPLES, dtype=int)
            sizes = np.diff(starts, append=len(self.times)).clip(max=_SAMPLE_ROWS)
            rows = ragged.ranges(starts, sizes)
        owners = np.searchsorted(self.bounds, rows, "right") - 1
        follows = rows > self.bounds[owners]
        rows, owners, values = rows[follows], owners[follows], self.columns.values
        gaps = self.times[rows] - self.times[rows - 1]
        if timeline.offsets and (gaps > 0).any() and np.percentile(gaps[gaps > 0], 10) > DAY / 2:
            before, after = (
                timeline.position(self.times[r], owners, DAY) for r in (rows - 1, rows)
            )
            gaps = (after - before).round(6)
        tied = rows[gaps == 0]
        if len(tied) and pd.DataFrame(values[tied]).equals(pd.DataFrame(values[tied - 1])):
            rows, gaps = rows[gaps > 0], gaps[gaps > 0]  # rows that were saved twice
        single = may_beat and values.shape[1] == 1 and values.dtype.kind == "f" and len(rows)
        return clock_of(gaps, values[rows, 0].astype(float) if single else None, timeline.clock)


@dataclass(frozen=True)
class Pool:
    """Recordings in the form that cutting works on."""

    signals: dict[str, Signal]
    timeline: Timeline
    subjects: np.ndarray
    names: np.ndarray
    static: pd.DataFrame | None

    def whose(self, owner: int) -> str:
        return f" of {self.subjects.tolist()[owner]!r}" if len(self.subjects) > 1 else ""


def time_order(
    times: np.ndarray, owners: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows in order of owner and time, and for each the row whose stamp it gets.

    Where the stamps of heartbeats or of a rough clock step back a little, the given order is true.
    """
    order = np.argsort(owners, kind="stable")
    within = np.diff(owners[order]) == 0
    gaps = np.diff(times[order])[within]
    if not (gaps < 0).any():
        return order, order
    whose = owners[order][1:][within]
    rising, falling = (np.bincount(whose, sign, owners.max() + 1) for sign in (gaps > 0, gaps < 0))
    newest_first = (falling > 10 * rising)[owners]
    if newest_first.any():  # then rows that share a stamp are reversed too
        order = np.lexsort((np.where(newest_first, -1, 1) * np.arange(len(owners)), owners))
    by_time = order[np.lexsort((times[order], owners[order]))]
    if np.mean(gaps < 0) < 0.4 and -gaps.min() < 5 * np.percentile(gaps, 75):
        single = values.size == len(times) and values.dtype.kind in "fiu"
        beats = values.ravel()[order][1:][within][:_SAMPLE_ROWS].astype(float) if single else None
        clock = clock_of(np.diff(times[by_time])[within][:_SAMPLE_ROWS], beats, seconds=True)
        rough = clock.jitter > clock.step / 2 and (clock.step < 1 or len(gaps) > 1000)
        if clock.beat or rough:
            return order, by_time
    return by_time, by_time


def _clocks_go_back(hour: np.datetime64) -> bool:
    times = pd.DatetimeIndex([hour])
    return any(times.tz_localize(zone, "NaT", "shift_forward").hasnans for zone in _ZONES)


def _repeated_hours(stamps: np.ndarray) -> Iterator[np.datetime64]:
    """Those in which the rows start over, or that have the readings of two."""
    back = np.flatnonzero(stamps[1:] < stamps[:-1])
    if len(back) <= 1 + len(stamps) // 1000:  # more are rows in no order
        for row in back[stamps[back] - stamps[back + 1] > np.timedelta64(20, "m")]:
            before, after = stamps[row : row + 2].astype("M8[h]")
            if before == after and _clocks_go_back(after):
                yield after
    stamps = np.sort(stamps) if len(back) else stamps
    first, last = stamps[[0, -1]].astype("M8[h]")
    if not 0 < (last - first).astype(int) <= 50 * len(stamps):
        return
    hours = np.arange(first - 1, last + 3)
    rows = np.searchsorted(stamps, hours.astype(stamps.dtype))
    counts = np.diff(rows)
    usual, at_night = np.maximum(counts[:-2], counts[2:]), (hours[1:-2].astype(int) + 1) % 24 < 5
    for index in np.flatnonzero(at_night & (abs(counts[1:-1] - 2 * usual) < 0.4 * usual)):
        inside = stamps[rows[index + 1] : rows[index + 2]]
        signs = 2 * len(np.unique(inside)) == len(inside), usual[index] >= 4
        if all(signs) or (any(signs) and _clocks_go_back(hours[index + 1])):
            yield hours[index + 1]


def check_no_repeated_hour(stamps: np.ndarray, what: str, advice: str) -> None:
    """`stamps` have no zone, and are in the order in which they were given."""
    for hour in _repeated_hours(stamps):
        raise ValueError(
            f"The hour from {pd.Timestamp(hour)} occurs twice in {what}, as it does when the "
            f"clocks go back, and the times have no zone. {advice}"
        )
