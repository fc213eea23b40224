"""The plain LSTM: all channels through one three-layer stream."""

from functools import partial

from zoo.models import counting
from zoo.models.model import Model
from zoo.models.parts import Graph
from zoo.models.registry import register
from zoo.models.shapes import resolve_shapes


@register
def lstm(
    modalities: dict[str, int] | None,
    static: int,
    classes: int,
    budget: int | None = None,
    pooling: str = "last",
    skip: bool = False,
    dropout: float = 0.1,
    gate: str = "hard_sigmoid",
    pad_value: float | None = None,
    seed: int | None = None,
) -> Model:
    """Widths 21, 42 and 84, scaled together to fill `budget`."""
    shapes = resolve_shapes(modalities, static, classes)
    widths = counting.largest_within(
        counting.default_budget(shapes) if budget is None else budget,
        counting.scaled_widths,
        partial(counting.plain_parameters, shapes, pooling=pooling, skip=skip),
    )
    graph = Graph(shapes, pad_value, seed, dropout=dropout, gate=gate)
    x = graph.join("channels", list(graph.streams.values()))
    return graph.head(
        "lstm", [graph.stream("all", widths, x, pooling)], pooling, [x] if skip else []
    )
