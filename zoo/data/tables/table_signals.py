"""A table as recordings: one for each id, with a signal for each modality."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta, timezone

import numpy as np
import pandas as pd

from zoo.data.categories import Categories, Columns, side_by_side
from zoo.data.cutting.signals import Pool, Signal, check_no_repeated_hour, time_order
from zoo.data.cutting.timeline import DAY, Timeline, zone_offsets
from zoo.data.tables.measurements import Measured, Table
from zoo.data.tables.table_file import find_column
from zoo.data.tables.times import Times


def mean_by_place(measured: Sequence[Measured], places: np.ndarray, size: int) -> Columns:
    """The columns side by side, where each of the table's rows has one of `size` places."""
    parts = []
    for rows, columns in measured:
        counts = np.bincount(places[rows], minlength=size)
        sums = np.transpose(
            [np.bincount(places[rows], column, size) for column in columns.values.T]
        )
        parts.append(columns._replace(values=sums / np.where(counts, counts, np.nan)[:, None]))
    return side_by_side(parts)


class TableSignals:
    """`needs_unit` says that lengths are like "2s", so that plain numbers must have a unit."""

    def __init__(self, table: Table, needs_unit: bool) -> None:
        self.table, times = table, table.times
        if times.utc and times.zone is None and np.nanstd(times.local % (DAY * 1e6)) == 0:
            times = Times(times.local, times.local, clock=True)  # daily rows keep their dates
        earliest = pd.Series(times.absolute).groupby(table.owners).min()
        firsts = earliest.fillna(earliest.min()).fillna(0).to_numpy()
        timeline = Timeline(times.index_of(firsts)).with_unit(table.layout.time_unit, needs_unit)
        per_second = 1e6 if times.clock else 1 / (timeline.unit or 1)
        self.seconds = (times.absolute - firsts[table.owners]) / per_second
        self.timeline = self._with_zone(timeline) if times.utc else timeline

    def _with_zone(self, timeline: Timeline) -> Timeline:
        times, origins = self.table.times, pd.DatetimeIndex(timeline.origins)
        offsets = (times.local - times.absolute) / 1e6
        if times.zone is not None or np.nanmin(offsets) == np.nanmax(offsets):
            zone = times.zone or timezone(timedelta(seconds=np.nanmax(offsets)))
            return Timeline(
                origins.tz_convert(zone), None, zone_offsets(origins, [zone] * len(origins))
            )
        known = self._in_order(np.arange(len(offsets)), Columns(offsets[:, None], [], {}))

        def of_nearest_row(seconds: np.ndarray, owners: np.ndarray) -> np.ndarray:
            after = known.rows_from(owners, seconds)
            limits = known.bounds[owners], known.bounds[owners + 1] - 1
            early, late = (np.clip(rows, *limits) for rows in (after - 1, after))
            nearer = abs(known.times[early] - seconds) < abs(known.times[late] - seconds)
            return known.columns.values[np.where(nearer, early, late), 0]

        return replace(timeline, offsets=of_nearest_row)

    def _bounds(self, owners: np.ndarray) -> np.ndarray:
        return np.searchsorted(owners, np.arange(len(self.table.ids) + 1))

    def _in_order(self, rows: np.ndarray, columns: Columns) -> Signal:
        timed = np.flatnonzero(~np.isnan(self.seconds[rows]))
        times, owners = self.seconds[rows[timed]], self.table.owners[rows[timed]]
        order, stamps = time_order(times, owners, np.zeros(0))
        values = columns._replace(values=columns.values[timed[order]])
        return Signal(times[stamps], self._bounds(owners[order]), values)

    def readings(self, names: Sequence[str]) -> tuple[Signal, np.ndarray]:
        """When these columns were read, with their sum for a value; and each row's reading.

        Rows of one time are one reading, unless they are a packet of a faster clock's.
        """
        table, measured = self.table, [self.table.measured[name] for name in names]
        totals, used = np.zeros(len(table.owners)), np.zeros(len(table.owners), bool)
        for rows, columns in measured:
            totals[rows] += columns.values @ np.arange(1, len(columns.names) + 1)
            used[rows] = True
        self._check_hours(max((rows for rows, _ in measured), key=len))
        rows = np.flatnonzero(used)
        order, stamps = time_order(self.seconds[rows], table.owners[rows], totals[rows])
        times, rows = self.seconds[rows[stamps]], rows[order]

        def grouped(keys: np.ndarray) -> tuple[Signal, np.ndarray]:
            _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
            readings = np.zeros(len(used), np.intp)
            readings[rows] = numbers
            sums = Columns(np.bincount(numbers, totals[rows])[:, None], [""], {})
            return Signal(times[firsts], self._bounds(table.owners[rows[firsts]]), sums), readings

        new_owner = np.diff(table.owners[rows], prepend=-1) > 0
        moments = np.cumsum(new_owner | (np.diff(times, prepend=np.nan) != 0))
        merged, numbers = grouped(moments)
        repeat = self._first_repeat(names, numbers) if len(merged.times) < len(rows) else None
        if repeat is None:
            return merged, numbers
        turns = pd.Series(rows).groupby([moments, table.variables[rows]]).cumcount().to_numpy()
        apart, own_numbers = grouped(moments * (turns.max() + 1) + turns)
        if self._holds_packets(apart):
            return apart, own_numbers
        if table.layout.duplicates == "error":
            table.refuse_duplicate(*repeat)
        return merged, numbers

    def _first_repeat(self, names: Sequence[str], readings: np.ndarray) -> tuple[str, int] | None:
        """A column that is filled twice in one reading, and the second row."""
        for name in names:
            rows = self.table.measured[name].rows
            if (again := pd.Index(readings[rows]).duplicated()).any():
                return name, rows[again.argmax()]
        return None

    def _holds_packets(self, signal: Signal) -> bool:
        clock, layout = signal.clock(self.timeline), self.table.layout
        packets = clock.slack > clock.step / 2
        if layout.duplicates == "error":  # a fast clock may also repeat a stamp by rounding
            return packets or bool(clock.beat) or (clock.regular and clock.step < 0.1)
        if asked := layout.step or layout.spacing:
            return packets and self.timeline.length(asked, "step") < clock.slack + clock.step
        return packets

    def _check_hours(self, rows: np.ndarray) -> None:
        table = self.table
        if table.times.utc or self.timeline.origins.dtype.kind != "M":
            return
        rows = rows[np.argsort(table.owners[rows], kind="stable")]
        stamps = table.times.local[rows].astype(np.int64).astype("M8[us]")
        each = np.split(stamps, self._bounds(table.owners[rows])[1:-1])
        advice = "Give their `timezone`, such as 'Europe/Paris'."
        for name, own in zip(table.ids, each, strict=True):
            if len(own) > 2:
                check_no_repeated_hour(own, f"the rows of {table.ids.name} {name}", advice)

    def pool(self) -> Pool:
        table, signals = self.table, {}
        for modality, names in table.layout.channels.items():
            signal, readings = self.readings(names)
            columns = mean_by_place([table.measured[n] for n in names], readings, len(signal.times))
            signals[modality] = replace(signal, columns=columns).as_input(modality)
        ids, static = table.ids.to_numpy(), table.static if len(table.static.columns) else None
        return Pool(signals, self.timeline, ids, ids, static)

    def label(self, name: str) -> Signal:
        table = self.table
        tall = table.layout.variable and find_column(table.frame, name) is None
        if tall and len(table.rows_of(name)):
            rows, found = table.cells_of(name)
            values = table.read_labels(found)
        else:
            found, owners = table.find(name)
            rows, values = np.arange(len(table.owners)), table.read_labels(found)
            if owners is not table.owners:  # the second table's, which has one label for each id
                values = table.per_id(name, values).iloc[table.owners]
        filled = values.notna().to_numpy()
        labels = values[filled].infer_objects().to_numpy()
        coded: Categories = {name: []} if found.dtype == "category" else {}
        return self._in_order(rows[filled], Columns(labels[:, None], [name], coded))
