"""From a table with one row for each id and time to whole sequences, or to windows."""

from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from zoo.data import arrays, ragged
from zoo.data.categories import Columns, side_by_side
from zoo.data.limits import check_limit
from zoo.data.parts import Parts
from zoo.data.tables.grid import place_rows
from zoo.data.tables.measurements import Layout, Measured, Table
from zoo.data.tables.table_windows import WINDOW_KEYS, windows_of_table
from zoo.data.tracks import Track
from zoo.errors import check_choice

LAYOUT_KEYS = tuple(field.name for field in fields(Layout) if field.init)


def _mean_by_step(measured: Measured, steps: np.ndarray, size: int) -> Columns:
    places = steps[measured.rows]
    counts = np.bincount(places, minlength=size)
    sums = np.transpose([np.bincount(places, column, size) for column in measured.columns.values.T])
    return measured.columns._replace(values=sums / np.where(counts, counts, np.nan)[:, None])


def _whole_sequences(table: Table) -> Parts:
    layout, timed = table.layout, ~np.isnan(table.times.local)
    owners, count = table.owners[timed], len(table.ids)
    bins, step = place_rows(
        table.times[timed], owners, table.variables[timed], layout.step, layout.spacing, layout.time
    )
    first, last = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(first, owners, bins)
    np.maximum.at(last, owners, bins)
    lengths = np.maximum(last - first + 1, 0)
    advice = "Use a larger `step`, cut it with `window`, or look for a wrong time."
    check_limit("steps in a sequence", lengths.max(), advice)
    check_limit("values", lengths.sum() * len(layout.measured), advice)
    lengths, steps = lengths.astype(np.intp), np.zeros(len(timed), np.intp)
    steps[timed] = ragged.starts_of(lengths)[owners] + (bins - first[owners]).astype(np.intp)

    parts = Parts({}, {}, groups=table.groups(), ids=table.ids)
    for modality, names in layout.channels.items():
        columns = side_by_side(
            [_mean_by_step(table.measured[n], steps, lengths.sum()) for n in names]
        )
        parts.tracks[modality] = Track.of(columns.values, lengths)
        parts.channels[modality] = columns.names
        parts.categories |= columns.categories
        parts.blurred += np.array(columns.names)[arrays.is_blurred(columns.values)].tolist()
    parts.static = table.static if len(table.static.columns) else None
    if layout.label is not None:
        labels = table.read_labels(table.find(layout.label)[0])
        parts.labels = table.per_id(layout.label, labels, required=True).to_numpy()
    spelled = step and step.spelled
    binned = layout.step is not None
    parts.columns = {"step": spelled if binned else None, "spacing": None if binned else spelled}
    return parts


def parts_from_frame(frame: pd.DataFrame, **keywords: Any) -> Parts:
    """See `read_table`."""
    keywords.pop("id_from_file", None)  # a frame has no file
    for name in keywords:
        check_choice("keyword", name, (*LAYOUT_KEYS, *WINDOW_KEYS))
    cutting = {name: keywords.pop(name) for name in WINDOW_KEYS if name in keywords}
    cutting = {name: value for name, value in cutting.items() if value is not None}
    if cutting and "window" not in cutting:
        raise ValueError(f"`{next(iter(cutting))}` needs a `window`, such as '30s' or '14D'.")
    layout = Layout(**keywords)
    layout.check_label(past_allowed="horizon" in cutting)
    table = Table(frame, layout)
    parts = windows_of_table(table, **cutting) if cutting else _whole_sequences(table)
    parts.columns = table.keywords() | (parts.columns or {})
    return parts
