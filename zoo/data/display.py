"""How containers describe themselves, in text and in Jupyter."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np
import pandas as pd


def labels_text(labels: np.ndarray) -> str:
    counts = pd.Series(labels).value_counts()
    if len(counts) > 10 and labels.dtype.kind in "fiu":
        return f"from {labels.min():.4g} to {labels.max():.4g}"
    return str(counts.head(10).to_dict())


def names_text(names: Sequence[object]) -> str:
    return ", ".join(map(str, names[:6])) + (f" and {len(names) - 6} more" if names[6:] else "")


def span_text(length: float, clock: bool) -> str:
    if not clock:
        return f"{length:g}"
    units = (("days", 86_400), ("h", 3600), ("min", 60))
    unit, size = next(((unit, size) for unit, size in units if length >= 2 * size), ("s", 1))
    return f"{length / size:.3g} {unit}"


def rate_text(rate: float, clock: bool) -> str:
    return f"{rate:.4g} Hz" if clock and rate >= 1 else f"every {span_text(1 / rate, clock)}"


def measured_text(values: np.ndarray) -> str:
    return f"{1 - pd.isna(values).sum() / values.size:.0%}" if values.size else ""


def html(title: str, rows: Mapping[str, Mapping[str, object]], notes: Sequence[str]) -> str:
    table = pd.DataFrame.from_dict(dict(rows), "index").to_html(escape=True, border=0)
    return f"<p><b>{escape(title)}</b></p>{table}" + "".join(f"<p>{escape(n)}</p>" for n in notes)
