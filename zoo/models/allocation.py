"""The paper's rule for dividing a parameter budget between an X-LSTM's streams."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations
from typing import Any, Literal, Unpack

from scipy.special import expit, softmax

from zoo.data.sequences import Sequences
from zoo.errors import check_choice
from zoo.keywords import lists_options
from zoo.models import counting
from zoo.models.keywords import FrontOptions
from zoo.models.shapes import (
    PAPER_SCORES,
    PAPER_XLSTM_BUDGET,
    SHAPE_ARGUMENTS,
    Shapes,
    resolve_shapes,
)
from zoo.options import check_known

Cross = Literal["A", "B", "N"]
CROSS_TYPES = ("A", "B", "N")
JOINING_DEPTH = {"A": 2, "B": 1}  # the layer that reads the cross-connections, counted from 0


@dataclass(frozen=True)
class Plan:
    """An X-LSTM's widths: three for each stream, and one for each (from, to) connection."""

    shapes: Shapes
    cross: str
    pooling: str
    skip: bool
    widths: dict[str, tuple[int, ...]]
    cross_widths: dict[tuple[str, str], int]

    @property
    def parameters(self) -> int:
        """Trainable parameters of the whole model."""
        total = sum(
            counting.stream_parameters(channels, self.widths[name])
            for name, channels in self.shapes.streams.items()
        )
        for (source, target), units in self.cross_widths.items():
            total += counting.lstm_parameters(self.widths[source][0], units)
            total += units * 4 * self.widths[target][JOINING_DEPTH[self.cross]]
        last_widths = sum(widths[-1] for widths in self.widths.values())
        skipping = self.shapes.channels if self.skip else 0
        return total + counting.head_parameters(self.shapes, last_widths, self.pooling, skipping)

    @property
    def architecture(self) -> tuple[object, ...]:
        """Equal for plans that build the same network."""
        joined_at = self.cross if self.cross_widths else "N"
        return (joined_at, *self.widths.values(), *self.cross_widths.values())


def check_scores(scores: Mapping[str, float], shapes: Shapes) -> None:
    if set(scores) != set(shapes.modalities):
        raise ValueError(
            f"`scores` must name the modalities {list(shapes.modalities)}; got {list(scores)}."
        )
    if not all(0 < score < math.inf for score in scores.values()):
        raise ValueError(f"`scores` must be positive and finite; got {dict(scores)}.")


@lists_options
def allocate(
    modalities: Mapping[str, int] | None = None,
    static: int | None = None,
    classes: int | None = None,
    *,
    data: Sequences | None = None,
    scores: Mapping[str, float] | None = None,
    k: float | None = None,
    cross: str = "B",
    budget: int | None = None,
    pooling: str = "last",
    skip: bool = False,
    **more_shapes: Unpack[FrontOptions],
) -> Plan:
    """Plan the widest X-LSTM within `budget`. With no shapes given, this is the paper's Table 2.

        p[m]          = s[m]**k / sum(s**k)
        width[m][d]   = ceil(c * (21, 42, 84)[d] * p[m])
        cross[a -> b] = ceil(width[a][0] * p[a] / (p[a] + p[b]))

    `s` holds the unimodal `scores`, `k` defaults to 30, and `c` is as large as the budget allows.
    Without scores the streams are equal. The default budget is the plain LSTM's count.
    `modalities`, `static`, `classes`, `data`, `cross`, `pooling` and `skip` are as for `zoo.build`.

    Example:
        >>> import zoo
        >>> zoo.allocate(k=30, cross="B").widths["sleep"]
        (12, 24, 48)
    """
    check_known("allocate", more_shapes, list(inspect.signature(allocate).parameters))
    shapes = resolve_shapes(modalities, static, classes, data, **more_shapes)
    return plan_for(shapes, scores, k, cross, budget, pooling, skip)


def plan_for(
    shapes: Shapes,
    scores: Mapping[str, float] | None,
    k: float | None,
    cross: str,
    budget: int | None,
    pooling: str,
    skip: bool,
) -> Plan:
    if shapes.papers:
        scores = PAPER_SCORES if scores is None else scores
        budget = PAPER_XLSTM_BUDGET if budget is None and shapes == resolve_shapes() else budget
    check_choice("cross", cross, CROSS_TYPES)
    if scores is None:
        if k is not None:
            raise ValueError("`k` has no effect without `scores`, one for each modality.")
        scores = dict.fromkeys(shapes.modalities, 1.0)
    check_scores(scores, shapes)
    k = 30 if k is None else k
    if not 0 <= k < math.inf:
        raise ValueError(f"`k` must be finite and at least 0; got {k}.")
    logs = {name: k * math.log(scores[name]) for name in shapes.modalities}
    shares = dict(zip(logs, softmax(list(logs.values())).tolist(), strict=True))
    pairs = permutations(logs, 2) if cross in JOINING_DEPTH else ()
    pair_shares = {(a, b): float(expit(logs[a] - logs[b])) for a, b in pairs}

    def plan_at(scale: float) -> Plan:
        widths = {name: counting.scaled_widths(scale * share) for name, share in shares.items()}
        cross_widths = {
            (a, b): max(1, math.ceil(widths[a][0] * share)) for (a, b), share in pair_shares.items()
        }
        return Plan(shapes, cross, pooling, skip, widths, cross_widths)

    budget = counting.default_budget(shapes) if budget is None else budget
    return counting.largest_within(budget, plan_at, lambda plan: plan.parameters)


def plan_of(options: Mapping[str, Any]) -> Plan:
    """The plan of an X-LSTM that was built with these options."""
    names = (*SHAPE_ARGUMENTS, "scores", "k", "cross", "budget", "pooling", "skip")
    return allocate(**{name: value for name, value in options.items() if name in names})
