"""Windows from a table in which each id is a long recording."""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd

from zoo.data.categories import Columns, side_by_side
from zoo.data.cutting.clocks import read_length
from zoo.data.cutting.cut import MIN_COVERAGE, Request, cut, plan_window
from zoo.data.cutting.signals import Pool, Signal
from zoo.data.parts import Parts, Window
from zoo.data.tables import cells
from zoo.data.tables.grid import StepLike
from zoo.data.tables.measurements import Table, without_empty_rows
from zoo.data.tables.table_file import column, find_column, fold, read_cells
from zoo.data.tables.times import DAY
from zoo.files import PathLike

WINDOW_KEYS = ("window", "stride", "horizon", "labels", "min_coverage", "partial", "label_at")


class _Clock:
    """The table's times, counted from each id's first."""

    def __init__(self, table: Table) -> None:
        times, self.table = table.times, table
        known = ~np.isnan(times.local)
        # Daily rows keep their dates when the offset changes.
        by_utc = times.utc and bool((times.local[known] % DAY != times.local[known][0] % DAY).any())
        ticks = times.absolute if by_utc else times.local
        firsts = pd.Series(ticks).groupby(table.owners).min().fillna(0).to_numpy()
        self.seconds = (ticks - firsts[table.owners]) / (1e6 if times.clock else 1)
        if not times.clock:
            self.origins = pd.Index(firsts if (firsts % 1).any() else firsts.astype(np.int64))
        else:
            origins = pd.Index(
                firsts.astype(np.int64).astype("m8[us]" if times.elapsed else "M8[us]")
            )
            self.origins = origins.tz_localize("UTC") if by_utc else origins

    def signal(self, rows: np.ndarray, columns: Columns) -> Signal:
        timed = np.flatnonzero(~np.isnan(self.seconds[rows]))
        order = timed[np.lexsort((self.seconds[rows[timed]], self.table.owners[rows[timed]]))]
        sizes = np.bincount(self.table.owners[rows[order]], minlength=len(self.table.ids))
        values = columns._replace(values=columns.values[order])
        return Signal(self.seconds[rows[order]], np.r_[0, np.cumsum(sizes)], values)


def _modality(table: Table, names: list[str], clock: _Clock) -> Signal:
    measured = [table.measured[name] for name in names]
    used = np.zeros(len(table.owners), bool)
    for rows, _ in measured:
        used[rows] = True
    position, parts = np.cumsum(used) - 1, []
    for rows, columns in measured:
        values = np.full((used.sum(), len(columns.names)), np.nan)
        values[position[rows]] = columns.values
        parts.append(columns._replace(values=values))
    return clock.signal(np.flatnonzero(used), side_by_side(parts))


def _label_signal(table: Table, name: str, clock: _Clock) -> Signal:
    tall = table.layout.variable and find_column(table.frame, name) is None
    rows, found = table.cells_of(name) if tall else (np.zeros(0, int), None)
    if not len(rows):
        found, owners = table.find(name)
        rows, values = np.arange(len(table.owners)), table.read_labels(found)
        if owners is not table.owners:  # the second table's, which has one label for each id
            values = table.per_id(name, values).iloc[table.owners]
    else:
        values = table.read_labels(found)
    filled = values.notna().to_numpy()
    labels = values[filled].infer_objects().to_numpy()
    return clock.signal(rows[filled], Columns(labels[:, None], [name], {}))


def label_frame(labels: PathLike | pd.DataFrame, id_column: str = "subject") -> pd.DataFrame:
    """A table of intervals or events, whose subjects may also be in a column named like the id."""
    if not isinstance(labels, pd.DataFrame):
        labels = read_cells(labels, ["subject", id_column, "start", "end", "time", "label"])
        separator = labels.attrs.get("separator", ",")
        labels = labels[(labels.apply(cells.text_of) != "").any(axis="columns")]
        values = cells.read_labels(column(labels, "label"), None, separator)
        labels = labels.drop(columns=[name for name in labels if fold(name) == "label"])
        labels = labels.assign(label=values.infer_objects())
    key = next((n for n in ("subject", id_column) if find_column(labels, n) is not None), None)
    if key is None:
        return labels
    labels, subjects = without_empty_rows(labels, key)
    others = [name for name in labels if fold(name) != fold(key)]
    return labels[others].assign(subject=subjects)


def windows_of_table(
    table: Table,
    window: StepLike | Mapping[str, object],
    stride: StepLike | None = None,
    horizon: StepLike | None = None,
    labels: PathLike | pd.DataFrame | None = None,
    min_coverage: float | None = None,
    partial: bool = False,
    label_at: str | None = None,
) -> Parts:
    """`window` may be the fitted one, as a model's `columns_` holds it."""
    layout, clock = table.layout, _Clock(table)
    if labels is not None and layout.label is not None:
        raise ValueError("Give either `label`, a column, or `labels`, a table; not both.")
    signals = {name: _modality(table, names, clock) for name, names in layout.channels.items()}
    static = table.static if len(table.static.columns) else None
    pool = Pool(signals, table.ids.to_numpy(), clock.origins, static)
    given: pd.DataFrame | Signal | None = None
    if labels is not None:
        given = label_frame(labels, layout.id)
    elif layout.label is not None:
        given = _label_signal(table, layout.label, clock)

    if isinstance(window, Mapping):
        changes = {} if stride is None else {"stride": read_length(stride, pool.clock, "stride")}
        changes |= {} if min_coverage is None else {"min_coverage": min_coverage}
        plan = Window(**{**window, **changes})  # type: ignore[arg-type]
    else:
        rate = None if layout.step is None else 1 / read_length(layout.step, pool.clock, "step")
        rates = None if rate is None else dict.fromkeys(signals, rate)
        least = MIN_COVERAGE if min_coverage is None else min_coverage
        plan = plan_window(
            pool, given, Request(window, stride, horizon, least, partial, rates, label_at)
        )
    if not plan.horizon:
        layout.check_label(past_allowed=False)
    parts = cut(pool, given, plan, keep_all=isinstance(window, Mapping) and given is None)
    if (groups := table.groups()) is not None:
        parts.groups = groups[table.ids.get_indexer(parts.ids)]
    parts.columns = {"window": asdict(plan)}
    return parts
