"""Figures of what predictions rest on."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from zoo.data.cutting.heartbeats import BEAT_RATE
from zoo.data.cutting.timeline import DAY
from zoo.data.sequences import Sequences
from zoo.kernels.heartbeats import LONGEST
from zoo.keywords import suggests_keywords
from zoo.report.canvas import canvas, colour, literal


def _channel_values(one: Sequences, modality: str, channel: str) -> np.ndarray:
    names, values = one.channels[modality], one.tracks[modality].flat()
    if channel in names:
        return values[:, names.index(channel)]
    levels = values[:, [names.index(level) for level in one.categories[channel]]]
    return levels @ np.arange(levels.shape[1])


def plot_explanation(
    one: Sequences, steps: pd.DataFrame, frame: pd.DataFrame, total: pd.Series, most_channels: int
) -> Figure:
    """From `model.explain(data)`: the channels that matter most, over their own values."""
    timed = steps[steps["modality"] != "static"]
    sizes = timed["contribution"].abs().groupby([timed["modality"], timed["channel"]]).sum()
    channels = sizes.sort_values(ascending=False).index[:most_channels]
    figure, axes = canvas(8, 1.25, len(channels) + 1)
    largest = frame.loc[frame["contribution"].abs().sort_values().index[-8:]]
    bars_height = 0.1 + 0.25 * len(largest)
    figure.set_figheight(1.3 + 0.65 * bars_height + 1.05 * len(channels))
    if grid := axes[0].get_gridspec():
        grid.set_height_ratios([bars_height] + [1] * len(channels))
    tints = colormaps["RdBu_r"](np.where(largest["contribution"] > 0, 0.85, 0.15))
    axes[0].barh(range(len(largest)), largest["contribution"], color=tints)
    axes[0].set_yticks(range(len(largest)), map(literal, largest["channel"]), fontsize="small")
    axes[0].axvline(0, color="0.3", linewidth=0.8)
    what = "Prediction" if total["target"] == "value" else f"Probability of {total['target']}"
    which = total["id"] if one.ends is None else f"{total['id']}, up to {one.ends[0]}"
    title = (
        f"{which}. {what}: {total['prediction']:.3g}; with typical values, {total['reference']:.3g}"
    )
    axes[0].set_title(literal(title), fontsize="medium", wrap=True)
    shades = ScalarMappable(
        CenteredNorm(halfrange=max(timed["contribution"].abs().max(), 1e-9)), "RdBu_r"
    )
    in_days = one.window and one.window.clock and one.window.length > DAY
    for axis, (modality, channel) in zip(axes[1:], channels, strict=True):
        values = _channel_values(one, modality, channel)
        rate = one.rates[modality] if one.rates else 1
        unit = rate * DAY if in_days else rate
        own = timed[(timed["modality"] == modality) & (timed["channel"] == channel)]
        for _, stretch in own.iterrows():
            edges = (np.array([stretch["step"], stretch["stop"]]) - 0.5) / unit
            axis.axvspan(
                *edges, color=shades.to_rgba(stretch["contribution"]), alpha=0.75, linewidth=0
            )
        seen = np.flatnonzero(~np.isnan(values))
        times, shown = seen / unit, values[seen]
        if modality in one.beats:  # the line breaks at a gap
            breaks = np.flatnonzero(np.diff(seen) > LONGEST / 1000 * BEAT_RATE) + 1
            times, shown = np.insert(times, breaks, np.nan), np.insert(shown, breaks, np.nan)
        axis.plot(
            times,
            shown,
            ".-" if len(seen) < 100 else "-",
            color="0.1",
            linewidth=0.8,
            markersize=4,
        )
        axis.set_ylabel(literal(channel), fontsize="small")
        if axis is not axes[1]:
            axis.sharex(axes[1])
    if len(channels):
        name = "Time" if one.rates else "Step"
        if one.window and one.window.clock:
            name = "Days" if in_days else "Seconds"
        axes[-1].set_xlabel(f"{name} from the sequence's start")
        figure.colorbar(shades, ax=axes[1:], label="Contribution", aspect=40)
    return figure


@suggests_keywords
def plot_importance(importance: pd.DataFrame, most_channels: int = 15) -> Figure:
    """From `zoo.study.importance` or `result.importance`: the `most_channels` that lead."""
    means = importance.groupby(["modality", "channel"], sort=False)["importance"].mean()
    means = means.sort_values(ascending=False)[:most_channels]
    figure, (axis,) = canvas(6.5, 1 + 0.26 * len(means))
    modalities = means.index.get_level_values("modality")
    for index, modality in enumerate(modalities.unique()):
        rows = np.flatnonzero(modalities == modality)
        axis.barh(rows, means.iloc[rows], color=colour(index), label=literal(modality))
    axis.set_yticks(range(len(means)), map(literal, means.index.get_level_values("channel")))
    axis.set(xlabel="Mean absolute contribution", ylim=(len(means) - 0.5, -0.5))
    figure.legend(frameon=False, fontsize="small", loc="outside right upper")
    return figure
