"""Figures of regressors' predictions, from `result.predictions`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.report.canvas import canvas, colour, literal

_MOST_POINTS = 5000


def _panels(
    predictions: pd.DataFrame, axes: list[Axes]
) -> Iterator[tuple[Axes, pd.DataFrame, str]]:
    models = predictions.groupby("model", sort=False)
    for index, (axis, (model, rows)) in enumerate(zip(axes, models, strict=True)):
        axis.set_title(literal(model), fontsize="medium")
        yield axis, rows.astype({"label": float}), colour(index)


def _scatter(axis: Axes, x: pd.Series, y: pd.Series, tint: str) -> None:
    every = len(x) // _MOST_POINTS + 1
    axis.plot(x[::every], y[::every], ".", color=tint, alpha=0.35, markersize=4)


def plot_predicted(predictions: pd.DataFrame) -> Figure:
    """Predicted against true values."""
    figure, axes = canvas(3.2, 3.2, predictions["model"].nunique(), 3, sharex=True, sharey=True)
    for axis, rows, tint in _panels(predictions, axes):
        _scatter(axis, rows["label"], rows["predicted"], tint)
        axis.axline((rows["label"].mean(),) * 2, slope=1, color="0.5", linewidth=1)
    figure.supxlabel("True value", fontsize="medium")
    figure.supylabel("Predicted", fontsize="medium")
    return figure


def plot_bland_altman(predictions: pd.DataFrame) -> Figure:
    """Differences against means, with the bias and the limits that hold 95% if they are normal."""
    figure, axes = canvas(3.2, 3.0, predictions["model"].nunique(), 3, sharex=True, sharey=True)
    for axis, rows, tint in _panels(predictions, axes):
        errors = rows["predicted"] - rows["label"]
        _scatter(axis, rows["label"] + errors / 2, errors, tint)
        low, bias, high = errors.mean() + errors.std() * np.array([-1.96, 0, 1.96])
        for level, style in ((low, ":"), (bias, "-"), (high, ":")):
            axis.axhline(level, color="0.3", linewidth=1, linestyle=style)
        limits = f"bias {bias:.2g}, limits {low:.3g} to {high:.3g}"
        axis.set_title(f"{axis.get_title()}\n{limits}", fontsize="medium")
    figure.supxlabel("Mean of the true and the predicted value", fontsize="medium")
    figure.supylabel("Predicted less true", fontsize="medium")
    return figure
