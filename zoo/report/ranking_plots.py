"""Figures of rankers' scores, from the frames of a study of pairs."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from zoo.report.canvas import canvas, colour, literal


def plot_fold_scores(folds: pd.DataFrame, metric: str) -> Figure:
    """From `result.folds`."""
    models = folds["model"].unique()
    figure, (axis,) = canvas(7, 1 + 0.45 * len(models))
    for index, model in enumerate(models):
        scores = folds.loc[folds["model"] == model, metric]
        axis.plot(
            scores,
            index + np.linspace(-0.12, 0.12, len(scores)),
            "o",
            color=colour(index),
            alpha=0.6,
        )
        axis.vlines(scores.mean(), index - 0.3, index + 0.3, color="0.1")
    axis.set_yticks(range(len(models)), map(literal, models))
    axis.set(xlabel=metric.replace("_", " ").capitalize(), ylim=(len(models) - 0.5, -0.5))
    return figure


def plot_agreement(matrix: pd.DataFrame) -> Figure:
    """From `result.agreement()`."""
    figure, (axis,) = canvas(3 + 0.6 * len(matrix), 1.6 + 0.6 * len(matrix))
    figure.colorbar(
        axis.imshow(matrix, cmap="RdBu", vmin=-1, vmax=1, aspect="auto"), label="Kendall's tau"
    )
    for (row, column), tau in np.ndenumerate(matrix.to_numpy()):
        if not np.isnan(tau):
            axis.text(
                column,
                row,
                f"{tau:.2f}",
                ha="center",
                va="center",
                color="w" if abs(tau) > 0.6 else "k",
            )
    axis.set_xticks(range(len(matrix)), map(literal, matrix.columns), rotation=30, ha="right")
    axis.set_yticks(range(len(matrix)), map(literal, matrix.index))
    return figure


def plot_conditions(scores: pd.DataFrame) -> Figure:
    """From `result.scores`. Conditions with many values, such as ratings, are put in five bins."""
    conditions = scores["condition"]
    if conditions.nunique() > 10 and pd.api.types.is_numeric_dtype(conditions):
        conditions = pd.qcut(conditions, 5, precision=1, duplicates="drop")
    order = scores["score"].groupby(conditions).median().sort_values().index
    models = scores["model"].unique()
    figure, axes = canvas(2.9, 2.8, len(models), 3, sharey=True)
    for axis, model in zip(axes, models, strict=True):
        boxes = [
            scores["score"][(scores["model"] == model) & (conditions == name)] for name in order
        ]
        axis.boxplot(
            boxes, widths=0.55, medianprops={"color": colour(1)}, flierprops={"markersize": 3}
        )
        axis.set_xticks(range(1, len(order) + 1), map(literal, order), rotation=30, ha="right")
        axis.set_title(literal(model), fontsize="medium")
    figure.supylabel("Standardised score", fontsize="medium")
    return figure
