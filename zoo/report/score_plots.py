"""Figures of classifiers' scores, from the frames that a study or a search gives."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from zoo.keywords import suggests_keywords
from zoo.report.canvas import canvas, colour, line_style, literal


def _against_diagonal(
    curves: pd.DataFrame, x: str, y: str, titles: tuple[str, str], marker: str
) -> Figure:
    figure, (axis,) = canvas(4.6, 4.4)
    axis.plot([0, 1], [0, 1], color="0.8", linewidth=1)
    for index, (model, part) in enumerate(curves.groupby("model", sort=False)):
        label = literal(model) + (f" ({part['roc_auc'].iloc[0]:.3f})" if "roc_auc" in part else "")
        axis.plot(part[x], part[y], marker=marker, markersize=3, label=label, **line_style(index))
    axis.set(xlabel=titles[0], ylabel=titles[1], xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    axis.legend(frameon=False, fontsize="small", loc="upper left" if marker else "lower right")
    return figure


def plot_roc(curves: pd.DataFrame) -> Figure:
    """From `result.roc_curves()`."""
    return _against_diagonal(
        curves, "fpr", "tpr", ("False positive rate", "True positive rate"), ""
    )


def plot_calibration(curves: pd.DataFrame) -> Figure:
    """From `result.calibration()`."""
    titles = ("Predicted probability", "Observed frequency")
    return _against_diagonal(curves, "predicted", "observed", titles, "o")


def plot_errors(counts: pd.DataFrame) -> Figure:
    """From `result.errors_by(feature)`."""
    figure, (axis,) = canvas(8, 3.6)
    positions, bottom = np.arange(len(counts)), np.zeros(len(counts))
    for index, (name, part) in enumerate(counts.items()):
        axis.bar(
            positions,
            part,
            bottom=bottom,
            label=literal(name),
            color=colour(index - 1) if index else "0.8",
        )
        bottom = bottom + part.to_numpy()
    names = [
        f"{b.left:g} to {b.right:g}" if isinstance(b, pd.Interval) else f"{b:g}"
        for b in counts.index
    ]
    axis.set_xticks(
        positions, [name.replace("nan", "unknown") for name in names], rotation=30, ha="right"
    )
    axis.set(xlabel=literal(counts.index.name), ylabel="Sequences")
    figure.legend(frameon=False, fontsize="small", loc="outside right upper")
    return figure


@suggests_keywords
def plot_worth(worth: pd.DataFrame, metric: str = "Score") -> Figure:
    """From `result.worth` or `zoo.study.modality_worth`. `metric` names the axis."""
    figure, (axis,) = canvas(8, 3.4)
    models, modalities = worth["model"].unique(), worth["modality"].unique()
    width = 0.8 / len(models)
    for index, model in enumerate(models):
        lost = worth[worth["model"] == model].groupby("modality", sort=False)["lost"]
        positions = np.arange(len(modalities)) - 0.4 + (index + 0.5) * width
        axis.bar(
            positions,
            lost.mean(),
            width,
            yerr=lost.std(),
            label=literal(model),
            color=colour(index),
            ecolor="0.4",
        )
    axis.axhline(0, color="0.3", linewidth=0.8)
    axis.set_xticks(range(len(modalities)), map(literal, modalities))
    axis.set_ylabel(f"{metric} lost without it")
    figure.legend(frameon=False, fontsize="small", loc="outside right upper")
    return figure


def plot_search(trials: pd.DataFrame) -> Figure:
    """From `found.trials`: score against k by cross-connection, or else by trial number."""
    figure, (axis,) = canvas(6.5, 3.6)
    trials = trials.reset_index(drop=True)
    trials = trials.assign(trial=trials.index + 1).dropna(subset="score")
    varied = {name for name in trials if trials[name].astype(str).nunique() > 1}
    only_widths = varied <= {
        "k",
        "cross",
        "score",
        "parameters",
        "trial",
        "fold",
        "model",
        "stopped",
    }
    x = "k" if only_widths and "k" in trials and trials["k"].notna().all() else "trial"
    kinds = trials["cross"].radd("type ") if x == "k" else pd.Series("trials", trials.index)
    joined = x == "k" and not trials.duplicated(["k", "cross"]).any() and "fold" not in trials
    for index, (kind, part) in enumerate(trials.groupby(kinds)):
        part = part.sort_values(x)
        axis.plot(part[x], part["score"], "o-" if joined else "o", label=kind, color=colour(index))
    if "fold" not in trials:
        best = trials.iloc[trials["score"].argmax()]
        axis.plot(
            best[x], best["score"], "o", markersize=14, fillstyle="none", color="0.2", label="best"
        )
    axis.set(xlabel=x, ylabel="Validation score")
    axis.margins(0.08)
    figure.legend(frameon=False, fontsize="small", loc="outside right upper")
    return figure
