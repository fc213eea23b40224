"""From a table with one row for each id and time to whole sequences, or to windows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict

import numpy as np
import pandas as pd

from zoo.data.cutting.cut import cut
from zoo.data.cutting.labels import TIME_COLUMNS, Labels, label_frame
from zoo.data.cutting.planning import Request, needs_unit
from zoo.data.cutting.timeline import StepLike
from zoo.data.cutting.window import Window
from zoo.data.parts import Parts
from zoo.data.tables.measurements import Layout, Table
from zoo.data.tables.table_signals import TableSignals
from zoo.data.tables.times import as_index
from zoo.data.tables.whole import whole_sequences
from zoo.errors import check_choice
from zoo.files import PathLike


class _LayoutOptions(TypedDict, total=False):
    id: str
    modalities: Mapping[str, str | Sequence[str]]
    time: str | Sequence[str] | None
    time_unit: str | None
    timezone: str | None
    start: str | None
    replace: Mapping[str, float] | None
    label: str | None
    group: str | None
    static: str | Sequence[str] | None
    meta: PathLike | pd.DataFrame | None
    variable: str | None
    value: str | None
    step: StepLike | None
    spacing: StepLike | None
    duplicates: Literal["error", "mean"]
    categorical: str | Sequence[str]
    absent: Literal["error", "missing"]
    dayfirst: bool | None
    decimal: Literal[".", ","] | None


class WindowOptions(TypedDict, total=False):
    window: StepLike | Window | None
    stride: StepLike | None
    horizon: StepLike | None
    labels: PathLike | pd.DataFrame | None
    min_coverage: float | None
    partial: bool | None
    label_at: Literal["end", "mean", "most"] | None
    beats: Sequence[str] | None


class TableOptions(_LayoutOptions, WindowOptions):
    """The keywords that `read_table` describes."""


def check_keywords(given: Iterable[str], others: Sequence[str] = ()) -> None:
    for name in given:
        check_choice("keyword", name, [*TableOptions.__annotations__, *others])


def _windows(
    table: Table,
    window: StepLike | Window,
    labels: PathLike | pd.DataFrame | None = None,
    **options: Any,
) -> Parts:
    """`window` may be the fitted one, as a model's `columns_` holds it."""
    layout = table.layout
    if labels is not None and layout.label is not None:
        raise ValueError("Give either `label`, a column, or `labels`, a table; not both.")
    how = window if isinstance(window, Window) else Request(window, **options)
    signals = TableSignals(table, needs_unit(how))
    pool, groups = signals.pool(), table.groups()
    if isinstance(how, Window):
        changes = {name: options[name] for name in ("min_coverage", "label_at") if name in options}
        rates = {name: how.rates[name] for name in how.rates if name in pool.signals}
        how = replace(
            how.with_span("stride", options.get("stride"), pool.timeline), rates=rates, **changes
        )
    elif layout.step is not None:
        how = replace(
            how, rates=dict.fromkeys(pool.signals, 1 / pool.timeline.length(layout.step, "step"))
        )
    given: Labels = None if layout.label is None else signals.label(layout.label)
    if labels is not None:
        given = frame = label_frame(labels, layout.id)
        for name in frame.columns.intersection(TIME_COLUMNS):
            known = frame[name].dropna()
            frame[name] = pd.Series(as_index(known, layout.dayfirst, layout.timezone), known.index)
        of_ids = (
            "subject" not in frame or frame["subject"].astype(str).isin(table.ids.astype(str)).any()
        )
        if groups is not None and ("recording" in frame or not of_ids):
            pool = replace(pool, subjects=groups)
    parts = cut(pool, given, how)
    parts.ids, parts.columns = parts.recordings, {"window": parts.window}
    if groups is not None:
        parts.groups = groups[table.ids.get_indexer(pd.Index(np.asarray(parts.recordings)))]
    if layout.time is None:
        parts.columns["step"] = layout.step
    return parts


def parts_from_frame(frame: pd.DataFrame, options: TableOptions) -> Parts:
    # A model's `columns_` also says how its files were read, which means nothing for a frame.
    keywords: dict[str, Any] = {
        name: value for name, value in options.items() if name not in ("id_from_file", "header")
    }
    check_keywords(keywords)
    cutting = {name: keywords.pop(name, None) for name in WindowOptions.__annotations__}
    cutting = {name: value for name, value in cutting.items() if value is not None}
    if cutting and "window" not in cutting:
        raise ValueError(f"`{next(iter(cutting))}` needs a `window`, such as '30s' or '14D'.")
    layout = Layout(**keywords)
    layout.check_label(past_allowed=bool(cutting))
    table = Table(frame, layout)
    parts = _windows(table, **cutting) if cutting else whole_sequences(table)
    parts.columns = table.keywords() | (parts.columns or {})
    return parts
