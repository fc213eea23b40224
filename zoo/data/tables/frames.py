"""From a table with one row for each id and time to whole sequences, or to windows."""

from dataclasses import fields, replace
from typing import Any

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

LAYOUT_KEYS = tuple(field.name for field in fields(Layout) if field.init)
WINDOW_KEYS = ("window", "stride", "horizon", "labels", "min_coverage", "partial", "label_at")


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


def parts_from_frame(frame: pd.DataFrame, **keywords: Any) -> Parts:
    """See `read_table`."""
    keywords = {
        name: value for name, value in keywords.items() if name not in ("id_from_file", "header")
    }
    for name in keywords:
        check_choice("keyword", name, (*LAYOUT_KEYS, *WINDOW_KEYS))
    cutting = {name: keywords.pop(name) for name in WINDOW_KEYS if name in keywords}
    cutting = {name: value for name, value in cutting.items() if value is not None}
    if cutting and "window" not in cutting:
        raise ValueError(f"`{next(iter(cutting))}` needs a `window`, such as '30s' or '14D'.")
    layout = Layout(**keywords)
    layout.check_label(past_allowed=bool(cutting))
    table = Table(frame, layout)
    parts = _windows(table, **cutting) if cutting else whole_sequences(table)
    parts.columns = table.keywords() | (parts.columns or {})
    return parts
