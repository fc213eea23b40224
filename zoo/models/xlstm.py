"""The cross-modal LSTM: a stream for each modality, and LSTMs that carry between them."""

from zoo.models.allocation import JOINING_DEPTH, allocate
from zoo.models.model import Model
from zoo.models.parts import Graph
from zoo.models.registry import register


@register
def xlstm(
    modalities: dict[str, int] | None,
    static: int,
    classes: int,
    scores: dict[str, float] | None = None,
    k: float | None = None,
    cross: str = "B",
    budget: int | None = None,
    pooling: str = "last",
    skip: bool = False,
    dropout: float = 0.1,
    gate: str = "hard_sigmoid",
    pad_value: float | None = None,
    seed: int | None = None,
) -> Model:
    """Cross-connections feed a stream's third layer (A), its second (B), or are absent (N)."""
    plan = allocate(
        modalities,
        static,
        classes,
        scores=scores,
        k=k,
        cross=cross,
        budget=budget,
        pooling=pooling,
        skip=skip,
    )
    graph = Graph(plan.shapes, pad_value, seed, dropout=dropout, gate=gate)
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
