"""The cross-modal LSTM: a stream for each modality, and LSTMs that carry between them."""

from typing import TYPE_CHECKING

from zoo.models.allocation import JOINING_DEPTH, Cross, plan_for, plan_of
from zoo.models.counting import RECURRENT_DEFAULTS, Gate, Pooling, StoredWidths
from zoo.models.registry import register
from zoo.models.shapes import Shapes
from zoo.options import Options

if TYPE_CHECKING:
    from zoo.engine.model import Model


def _variant(options: Options) -> tuple[str, str] | None:
    chosen = options.get("k") is not None and "cross" in options
    return (f"X-LSTM ({options['cross']})", f"k={options['k']:g}") if chosen else None


@register(
    summary="a stream for each modality, with cross-connections",
    defaults={**RECURRENT_DEFAULTS, "k": 5},
    uses_scores=lambda options, modalities: options["k"] != 0,
    plan=plan_of,
    variant=_variant,
    usual=7,
)
def xlstm(
    shapes: Shapes,
    scores: dict[str, float] | None = None,
    k: float | None = None,
    cross: Cross = "B",
    budget: int | None = None,
    pooling: Pooling = "last",
    skip: bool = False,
    dropout: float = 0.1,
    gate: Gate = "hard_sigmoid",
    pad_value: float | None = None,
    widths: StoredWidths = None,
    seed: int | None = None,
) -> "Model":
    """Cross-connections feed a stream's third layer (A), its second (B), or are absent (N)."""
    from zoo.models.wiring import Wiring

    plan = plan_for(shapes, scores, k, cross, budget, pooling, skip)
    graph = Wiring(shapes, pad_value, seed, widths, dropout, gate)
    h = {m: graph.lstm(f"{m}_lstm1", plan.widths[m][0], x) for m, x in graph.streams.items()}
    crossing = {
        (a, b): graph.lstm(f"{a}_to_{b}", units, h[a])
        for (a, b), units in plan.cross_widths.items()
    }
    for depth in (1, 2):
        for m in h:
            if depth == JOINING_DEPTH.get(cross):
                arriving = [x for (_, b), x in crossing.items() if b == m]
                h[m] = graph.join(f"{m}_join", [h[m], *arriving])
            sequences = depth < 2 or pooling != "last"
            h[m] = graph.lstm(f"{m}_lstm{depth + 1}", plan.widths[m][depth], h[m], sequences)
    return graph.head(
        "xlstm", list(h.values()), pooling, list(graph.streams.values()) if skip else []
    )
