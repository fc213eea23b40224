"""Figures of sequences."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from zoo.data.sequences import Sequences
from zoo.keywords import suggests_keywords
from zoo.report.canvas import canvas, line_style, literal

_BLUE = line_style(0)["color"]


def plot_overview(data: Sequences) -> Figure:
    """Lengths, each modality's completeness and, for a cohort, objective against time taken."""
    waited = data.details.get("days_to_success")
    figure, axes = canvas(3.2, 3, 2 if waited is None else 3, 3)
    longest = max(1, int(np.percentile(data.lengths, 99)))
    edges = np.arange(0, longest + longest // 40 + 2, longest // 40 + 1) - 0.5
    axes[0].hist(data.lengths, edges.tolist(), color=_BLUE)
    axes[0].set(xlabel="Steps (to the 99th percentile)", ylabel="Sequences")
    sample = data[:: len(data) // 5000 + 1].tracks.values()
    shares = [100 * (~np.isnan(t.flat())).sum() / max(1, t.lengths.sum() * t.width) for t in sample]
    axes[1].barh(range(len(shares)), shares, color=_BLUE)
    axes[1].set_yticks(range(len(shares)), map(literal, data.channels))
    axes[1].set(xlabel="Values observed (%)", xlim=(0, 100), ylim=(len(shares) - 0.5, -0.5))
    if waited is not None:
        objectives = data.static[:, data.static_names.index("objective_kg")]
        axes[2].plot(
            objectives, waited.reindex(data.ids), ".", color=_BLUE, alpha=0.3, markersize=4
        )
        axes[2].set(xlabel="Objective (kg)", ylabel="Days to reach it")
    return figure


@suggests_keywords
def plot_preferred(preferred: pd.DataFrame, most_channels: int = 12) -> Figure:
    """From `zoo.study.preferred_inputs`: the `most_channels` that move most, in their own units."""
    keys = ["modality", "channel"]
    movement = preferred.assign(size=preferred["standardised"] ** 2).groupby(keys)["size"].sum()
    channels = movement.sort_values(ascending=False).index[:most_channels]
    figure, axes = canvas(2.4, 2, len(channels), 4)
    for axis, (modality, channel) in zip(axes, channels, strict=True):
        rows = preferred[(preferred["modality"] == modality) & (preferred["channel"] == channel)]
        for index, (label, line) in enumerate(rows.groupby("label", sort=False)):
            axis.plot(
                line["step"], line["value"], label=literal(f"class {label}"), **line_style(index)
            )
        axis.set_title(literal(f"{modality}: {channel}"), fontsize="small")
        axis.ticklabel_format(useOffset=False)
        axis.tick_params(labelsize="x-small")
        axis.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.supxlabel("Step (the most influential channel comes first)", fontsize="small")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False
    )
    return figure
