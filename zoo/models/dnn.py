"""The feed-forward baseline, which sees only the last few steps."""

import math
from typing import TYPE_CHECKING

from zoo.errors import check_count
from zoo.models import counting
from zoo.models.baseline import LAST_STEPS
from zoo.models.counting import StoredWidths
from zoo.models.registry import register
from zoo.models.shapes import Shapes

if TYPE_CHECKING:
    from zoo.engine.model import Model

_PAPER_LAYERS, _PAPER_UNITS = 5, 120


@register(
    summary="a feed-forward network on the last steps",
    defaults={"features": False},
    space={"layers": [5, 1, 2, 3, 4, 6, 7, 8, 9, 10], "steps": LAST_STEPS},
    usual=4,
)
def dnn(
    shapes: Shapes,
    layers: int = _PAPER_LAYERS,
    steps: int = 10,
    budget: int | None = None,
    dropout: float = 0.5,
    pad_value: float | None = None,
    widths: StoredWidths = None,
    seed: int | None = None,
) -> "Model":
    """ReLU layers of one width: what fills the budget, but at the usual one at most 5 x 120."""
    import keras

    from zoo.layers.steps import LastSteps
    from zoo.models.wiring import Wiring

    check_count("layers", layers)
    check_count("steps", steps)
    inputs = steps * shapes.channels + shapes.flat_width

    def count(units: int) -> int:
        fed = [inputs] + [units] * (layers - 1)
        hidden = sum(counting.hidden_parameters(shapes, width, units) for width in fed)
        return hidden + (units + 1) * shapes.outputs + shapes.front_parameters

    limit = counting.default_budget(shapes) if budget is None else budget
    units = counting.largest_within(limit, lambda scale: max(1, math.ceil(scale)), count)
    if limit <= counting.default_budget(shapes) and layers == _PAPER_LAYERS:
        units = min(units, _PAPER_UNITS)
    graph = Wiring(shapes, pad_value, seed, widths, dropout)
    x = graph.join("channels", list(graph.streams.values()))
    x = graph.with_flat_inputs(LastSteps(steps, name=graph.name("last_steps"))(x, mask=graph.mask))
    for depth in range(1, layers + 1):
        x = graph.hidden(depth, units, x)
        x = keras.layers.Dropout(dropout, seed=graph.seeds(), name=graph.name(f"dropout{depth}"))(x)
    return graph.output("dnn", x)
