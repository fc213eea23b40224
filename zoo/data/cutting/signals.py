"""The signals of many recordings, each pooled in one array."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from zoo.data import arrays, ragged
from zoo.data.categories import Columns
from zoo.data.cutting.clocks import Clock, clock_of
from zoo.data.cutting.timeline import DAY, Timeline
from zoo.kernels.windows import search_within

_SAMPLED_STRETCHES, _STRETCH = 12, 4000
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
        waits[self.bounds[1:] - 1] = np.inf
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
        return self.keep(~blank.all(axis=1)) if blank.any() else replace(self)

    def on_calendar(self, timeline: Timeline, step: float) -> "Signal":
        if not timeline.bends(step):
            return self
        return replace(self, times=timeline.position(self.times, self.owners, step))

    def clock(self, timeline: Timeline, rows: np.ndarray | None = None) -> Clock:
        """Of these rows, or of stretches from all over the signal."""
        if rows is None:
            starts = np.linspace(
                0, max(0, len(self.times) - _STRETCH), _SAMPLED_STRETCHES, dtype=int
            )
            sizes = np.diff(starts, append=len(self.times)).clip(max=_STRETCH)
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
        single = values.shape[1] == 1 and values.dtype.kind == "f" and len(rows)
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

    Heartbeats whose stamps sometimes step back a little keep their order, since it is the true one.
    """
    order = np.argsort(owners, kind="stable")
    within = np.diff(owners[order]) == 0
    gaps = np.diff(times[order])[within]
    if not (gaps < 0).any():
        return order, order
    by_time = order[np.lexsort((times[order], owners[order]))]
    if values.size == len(times) and values.dtype.kind in "fiu" and np.mean(gaps < 0) < 0.1:
        clock = clock_of(gaps.clip(0), values.ravel()[order][1:][within].astype(float), True)
        if clock.beat and gaps.min() > -5 * clock.step:
            return order, by_time
    return by_time, by_time


def check_no_repeated_hour(stamps: np.ndarray, what: str, advice: str) -> None:
    """Refuse sorted times without a zone in which one hour has the readings of two."""
    first, last = stamps[[0, -1]].astype("M8[h]")
    if not 0 < (last - first).astype(int) <= 50 * len(stamps):
        return
    hours = np.arange(first - 1, last + 3)
    rows = np.searchsorted(stamps, hours.astype(stamps.dtype))
    counts = np.diff(rows)
    usual, at_night = np.maximum(counts[:-2], counts[2:]), (hours[1:-2].astype(int) + 1) % 24 < 5
    for index in np.flatnonzero(at_night & (abs(counts[1:-1] - 2 * usual) < 0.2 * usual)):
        hour, inside = (
            pd.DatetimeIndex(hours[[index + 1]]),
            stamps[rows[index + 1] : rows[index + 2]],
        )
        clocks_go_back = any(
            hour.tz_localize(zone, "NaT", "shift_forward").hasnans for zone in _ZONES
        )
        doubled = 2 * len(np.unique(inside)) == len(inside)
        if (doubled and usual[index] >= 4) or (clocks_go_back and (doubled or usual[index] >= 4)):
            raise ValueError(
                f"The hour from {hour[0]} occurs twice in {what}, as it does when the clocks go "
                f"back, and the times have no zone. {advice}"
            )
