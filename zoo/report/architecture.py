"""An X-LSTM's widths as a table and as a diagram."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Text

from zoo.models import counting
from zoo.models.allocation import JOINING_DEPTH, Plan
from zoo.report.canvas import canvas, colour, literal


def architecture_table(plan: Plan) -> pd.DataFrame:
    """Table 2: the paper's plain LSTM on the same inputs, beside each stream of the X-LSTM."""
    names = list(plan.widths)
    rows: dict[str, list[int | None]] = {
        f"layer {depth + 1}": [base, *(plan.widths[name][depth] for name in names)]
        for depth, base in enumerate(counting.BASE_WIDTHS)
    }
    if crossing := plan.cross_widths:
        for source in names:
            rows[f"from {source}"] = [None, *(crossing.get((source, name)) for name in names)]
    rows["parameters"] = [
        counting.default_budget(plan.shapes),
        plan.parameters,
        *[None] * (len(names) - 1),
    ]
    columns = ["LSTM", *(f"X-LSTM ({plan.cross}): {name}" for name in names)]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).astype("Int64")


def plot_architecture(plan: Plan) -> Figure:
    """Streams from left to right. A box is an LSTM with its width; round ones cross over."""
    names = list(plan.widths)
    figure, (axis,) = canvas(9, 1 + len(names) * max(0.9, 0.34 * len(names)))
    joins_at = JOINING_DEPTH.get(plan.cross, 0)
    x = {"A": (1.4, 3.3, 5.2), "B": (1.4, 4.1, 5.2), "N": (1.7, 3.3, 4.9)}[plan.cross]

    def box(
        place: tuple[float, float],
        text: str,
        tint: str,
        shape: str = "square,pad=0.45",
        size: float = 10,
    ) -> Text:
        style = {"boxstyle": shape, "facecolor": "white", "edgecolor": tint, "linewidth": 1.6}
        return axis.text(*place, text, ha="center", va="center", bbox=style, fontsize=size)

    def arrow(start: Text, end: Text, tint: str, width: float = 1.4) -> None:
        style = {"arrowstyle": "-|>", "color": tint, "linewidth": width}
        style |= {"patchA": start.get_bbox_patch(), "patchB": end.get_bbox_patch()}
        axis.annotate("", end.get_position(), start.get_position(), arrowprops=style, zorder=4)

    head = box((6.6, (len(names) - 1) / 2), f"dense\n128, 64, {plan.shapes.outputs}", "0.3")
    layers = {}
    for row, name in enumerate(names):
        chain = [box((0, row), f"{literal(name)}\n{plan.shapes.streams[name]} in", "white")]
        chain += [
            box((x[d], row), str(width), colour(row)) for d, width in enumerate(plan.widths[name])
        ]
        layers[name] = chain[1:]
        for start, end in zip(chain, [*chain[1:], head], strict=True):
            arrow(start, end, colour(row))
    for (source, target), width in plan.cross_widths.items():
        home, other = names.index(source), names.index(target)
        offset = (other - home) / len(names) * 0.45 + (0.1 if other > home else -0.1)
        node = box((2.45, home + offset), str(width), colour(home), "round,pad=0.25", 8)
        arrow(layers[source][0], node, colour(home), 0.8)
        arrow(node, layers[target][joins_at], colour(home), 0.8)
    axis.set(xlim=(-0.6, 7.3), ylim=(len(names) - 0.5, -0.5))
    axis.set_title(f"X-LSTM ({plan.cross}), {plan.parameters:,} parameters", fontsize="medium")
    axis.set_axis_off()
    return figure
