"""What the ranking models share: the authors' training, and counting weights."""

import math
from collections.abc import Sequence
from itertools import pairwise

from zoo.errors import check_choice, check_count
from zoo.models.counting import largest_within

ARCHITECTURES = ("ws", "bin")
Units = int | Sequence[int]
# The authors' training, and their search over it.
PAPER = {"scaling": "standard", "clean": False, "training": "gradient"}
GRADIENT_SPACE = {
    "learning_rate": [1e-2, 1e-5, 1e-4, 1e-3],
    "momentum": [0.6, 0.0, 0.3],
    "l2": [1e-4, 0.0, 1e-3, 1e-2],
}


def _widths(units: Units) -> tuple[int, ...]:
    return tuple(units) if isinstance(units, Sequence) else (units,)


def ranker_weights(recurrent: bool, inputs: int, units: Units, architecture: str = "ws") -> int:
    """All weights, frozen ones too."""
    widths = [2 * inputs if architecture == "bin" else inputs, *_widths(units)]
    reservoir = widths[-1] ** 2 if recurrent else 0
    return sum((a + 1) * b for a, b in pairwise(widths)) + reservoir + widths[-1]


def choose_units(
    inputs: int,
    units: Units | None,
    architecture: str,
    budget: int | None,
    *,
    usual: tuple[int, ...],
    recurrent: bool,
) -> tuple[int, ...]:
    """The given widths, which must fit the budget, or else the usual ones, narrowed to fit."""
    check_count("the number of inputs", inputs)
    check_choice("architecture", architecture, ("ws",) if recurrent else ARCHITECTURES)

    def count(widths: Sequence[int]) -> int:
        return ranker_weights(recurrent, inputs, widths, architecture)

    widths = usual if units is None else _widths(units)
    for width in widths:
        check_count("units", width)
    if budget is None or count(widths) <= budget:
        return widths
    if units is not None:
        raise ValueError(
            f"units={units} needs {count(widths):,} weights; the budget is {budget:,}."
        )
    return largest_within(budget, lambda c: tuple(max(1, math.ceil(c * w)) for w in usual), count)
