"""The feed-forward baseline, which sees only the last few steps."""

import math

import keras

from zoo.errors import check_count
from zoo.layers.steps import LastSteps
from zoo.models import counting
from zoo.models.model import Model
from zoo.models.parts import Graph
from zoo.models.registry import register
from zoo.models.shapes import resolve_shapes

_PAPER_LAYERS, _PAPER_UNITS = 5, 120


@register
def dnn(
    modalities: dict[str, int] | None,
    static: int,
    classes: int,
    layers: int = _PAPER_LAYERS,
    steps: int = 10,
    budget: int | None = None,
    dropout: float = 0.5,
    pad_value: float | None = None,
    seed: int | None = None,
) -> Model:
    """ReLU layers of one width: what fills the budget, but at the usual one at most 5 x 120."""
    check_count("layers", layers)
    check_count("steps", steps)
    shapes = resolve_shapes(modalities, static, classes)
    inputs = steps * shapes.channels + shapes.static

    def count(units: int) -> int:
        hidden = (inputs + 3) * units + (layers - 1) * (units + 3) * units
        return hidden + (units + 1) * shapes.outputs

    limit = counting.default_budget(shapes) if budget is None else budget
    units = counting.largest_within(limit, lambda scale: max(1, math.ceil(scale)), count)
    if limit <= counting.default_budget(shapes) and layers == _PAPER_LAYERS:
        units = min(units, _PAPER_UNITS)
    graph = Graph(shapes, pad_value, seed)
    x = graph.join("channels", list(graph.streams.values()))
    x = graph.with_static(LastSteps(steps, name=graph.name("last_steps"))(x, mask=graph.mask))
    for depth in range(1, layers + 1):
        x = graph.hidden(depth, units, x)
        x = keras.layers.Dropout(dropout, seed=graph.seeds(), name=graph.name(f"dropout{depth}"))(x)
    return graph.output("dnn", x)
