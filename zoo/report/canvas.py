"""The look that all figures share."""

import io
from typing import TypedDict

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
_DASHES = ("-", "--", ":", "-.")


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()


class _NotebookFigure(Figure):
    _repr_png_ = png  # Jupyter shows a plain Figure only once pyplot has been used


def canvas(
    width: float,
    height: float,
    panels: int = 1,
    columns: int = 1,
    sharex: bool = False,
    sharey: bool = False,
) -> tuple[Figure, list[Axes]]:
    """A figure with `panels` axes, each of about this size in inches."""
    columns = min(columns, panels)
    rows = -(-panels // columns)
    figure = _NotebookFigure((width * columns, height * rows), layout="constrained")
    axes = list(
        np.ravel(figure.subplots(rows, columns, squeeze=False, sharex=sharex, sharey=sharey))
    )
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
    for spare in axes[panels:]:
        spare.remove()
    return figure, axes[:panels]


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


class LineStyle(TypedDict):
    color: str
    linestyle: str


def line_style(index: int) -> LineStyle:
    return {"color": colour(index), "linestyle": _DASHES[index // len(_COLOURS) % len(_DASHES)]}


def literal(name: object) -> str:
    """A user's name, kept from being read as mathematics or hidden from a legend."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
