"""Parameter counts, and the widest model that a budget allows. Builds nothing."""

import math
from collections.abc import Callable, Mapping
from typing import Literal, TypeVar, get_args

from zoo.data.limits import check_limit
from zoo.errors import check_choice, check_count
from zoo.models.shapes import Shapes

BASE_WIDTHS = (21, 42, 84)
HEAD_WIDTHS = (128, 64)
Widths = tuple[int, ...]
Pooling = Literal["last", "mean", "both"]
Gate = Literal["hard_sigmoid", "sigmoid"]
StoredWidths = Mapping[str, int] | None  # by layer; they override those that are planned
# Where an estimator departs from `zoo.build`, for the recurrent networks.
RECURRENT_DEFAULTS = {"pooling": "both", "skip": "auto", "dropout": 0.2}
Candidate = TypeVar("Candidate")


def scaled_widths(scale: float) -> Widths:
    return tuple(max(1, math.ceil(scale * base)) for base in BASE_WIDTHS)


def lstm_parameters(inputs: int, units: int) -> int:
    return 4 * units * (inputs + units + 1)


def stream_parameters(channels: int, widths: Widths) -> int:
    return sum(map(lstm_parameters, (channels, *widths), widths))


def hidden_parameters(shapes: Shapes, inputs: int, units: int) -> int:
    return (inputs + 1) * units + (2 * units if shapes.hidden_norm else 0)


def head_parameters(shapes: Shapes, last_widths: int, pooling: str, skipping: int) -> int:
    """`skipping` is the number of input channels that also go straight to the head."""
    check_choice("pooling", pooling, get_args(Pooling))
    features = last_widths * (2 if pooling == "both" else 1)
    total = 2 * features + shapes.front_parameters
    inputs = features + 2 * skipping + shapes.flat_width
    for units in HEAD_WIDTHS:
        total, inputs = total + hidden_parameters(shapes, inputs, units), units
    return total + (inputs + 1) * shapes.outputs


def plain_parameters(shapes: Shapes, widths: Widths, pooling: str, skip: bool) -> int:
    head = head_parameters(shapes, widths[-1], pooling, shapes.channels if skip else 0)
    return stream_parameters(shapes.channels, widths) + head


def default_budget(shapes: Shapes) -> int:
    """The count of the paper's LSTM on these shapes."""
    return plain_parameters(shapes.bare(), BASE_WIDTHS, "last", False)


def largest_within(
    budget: int, at_scale: Callable[[float], Candidate], count: Callable[[Candidate], int]
) -> Candidate:
    """`at_scale(c)` for the largest c whose count, which must grow with c, fits the budget."""
    check_count("budget", budget)
    check_limit("parameters", budget)
    if (least := count(at_scale(0.0))) > budget:
        raise ValueError(
            f"A budget of {budget:,} parameters is too small: "
            f"the narrowest such model has {least:,}."
        )
    low, high = 0.0, 1.0
    while count(at_scale(high)) <= budget:
        low, high = high, 2 * high
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if count(at_scale(middle)) <= budget else (low, middle)
    return at_scale(low)
