"""The plain LSTM: all channels through one three-layer stream."""

from functools import partial
from typing import TYPE_CHECKING

from zoo.models import counting
from zoo.models.counting import RECURRENT_DEFAULTS, Gate, Pooling, StoredWidths
from zoo.models.registry import register
from zoo.models.shapes import Shapes

if TYPE_CHECKING:
    from zoo.engine.model import Model


@register(summary="one three-layer LSTM on all channels", defaults=RECURRENT_DEFAULTS, usual=5)
def lstm(
    shapes: Shapes,
    budget: int | None = None,
    pooling: Pooling = "last",
    skip: bool = False,
    dropout: float = 0.1,
    gate: Gate = "hard_sigmoid",
    pad_value: float | None = None,
    widths: StoredWidths = None,
    seed: int | None = None,
) -> "Model":
    """Widths 21, 42 and 84, scaled together to fill `budget`."""
    from zoo.models.wiring import Wiring

    planned = counting.largest_within(
        counting.default_budget(shapes) if budget is None else budget,
        counting.scaled_widths,
        partial(counting.plain_parameters, shapes, pooling=pooling, skip=skip),
    )
    graph = Wiring(shapes, pad_value, seed, widths, dropout, gate)
    x = graph.join("channels", list(graph.streams.values()))
    return graph.head(
        "lstm", [graph.stream("all", planned, x, pooling)], pooling, [x] if skip else []
    )
