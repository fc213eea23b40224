"""What a network reads and predicts, and the paper's values for that."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from zoo.data.limits import check_limit
from zoo.data.sequences import Sequences
from zoo.errors import check_choice, check_count, check_modality_name
from zoo.tasks.choice import TASKS, task_name
from zoo.transforms.blocks import FILTERS, KERNEL_STEPS, blocks_width, summaries_width

FRONT_ENDS = ("none", "summaries", "convolution")
PAPER_SCORES = {"weight": 0.8062, "sleep": 0.8017, "steps": 0.7418}
PAPER_XLSTM_BUDGET = 75_089
SHAPE_ARGUMENTS = (
    *("modalities", "static", "classes", "data", "task"),
    *("front_end", "strides", "rates", "features", "feature_units"),
)
_USUAL_STEPS = {"summaries": 16, "convolution": 64}


@dataclass(frozen=True)
class Shapes:
    modalities: dict[str, int]
    static: int
    classes: int  # 1 for regression
    task: str = "classification"
    front_end: str = "none"
    strides: dict[str, float] = field(default_factory=dict)  # each modality's samples in a step
    features: int = 0  # window features, which reach the head through one narrow layer
    feature_units: int = 0
    papers: bool = field(default=False, compare=False)  # no modalities were given

    def __post_init__(self) -> None:
        if not self.modalities:
            raise ValueError("`modalities` must name at least one modality.")
        check_limit("modalities", len(self.modalities))
        for name, channels in self.modalities.items():
            check_modality_name(name)
            check_count(f"modalities[{name!r}]", channels)
        check_count("static", self.static, 0)
        check_choice("task", self.task, TASKS)
        check_count("classes", self.classes, 1 if self.task == "regression" else 2)
        check_choice("front_end", self.front_end, FRONT_ENDS)
        if self.front_end != "none" and set(self.strides) != set(self.modalities):
            raise ValueError("A front end needs `data`, or `rates` or `strides` for each modality.")

    @property
    def streams(self) -> dict[str, int]:
        """Each modality's width after its front end."""
        if self.front_end == "summaries":
            return {m: summaries_width(n, self.strides[m]) for m, n in self.modalities.items()}
        return (
            self.modalities if self.front_end == "none" else dict.fromkeys(self.modalities, FILTERS)
        )

    @property
    def channels(self) -> int:
        return sum(self.streams.values())

    @property
    def outputs(self) -> int:
        return 1 if self.classes == 2 else self.classes

    @property
    def hidden_norm(self) -> bool:
        """A batch's own mean would hide the level that a regression has to predict."""
        return self.task != "regression"

    @property
    def flat_width(self) -> int:
        """What joins the head without passing through a stream."""
        return self.static + self.feature_units

    @property
    def front_parameters(self) -> int:
        """Those of the convolutions, and of the window features' layer."""
        total = (self.features + 1) * self.feature_units
        if self.front_end != "convolution":
            return total
        blocks = [blocks_width(n, self.strides[m]) for m, n in self.modalities.items()]
        return total + sum((KERNEL_STEPS * width + 1) * FILTERS for width in blocks)

    def bare(self) -> "Shapes":
        return replace(self, front_end="none", features=0, feature_units=0)

    def arguments(self) -> dict[str, object]:
        """As `zoo.build` takes them."""
        return {name: value for name, value in vars(self).items() if name != "papers"}


def choose_strides(data: Sequences, front_end: str, steps: int | None = None) -> dict[str, float]:
    """Samples in a step, so that a typical sequence has at most about `steps`.

    A step is a whole number of the slowest modality's samples, unless that has too few.
    """
    steps, paces = steps or _USUAL_STEPS[front_end], data.paces
    length, slowest = max(1.0, float(np.median(data.lengths))), min(paces.values())
    if length * slowest >= steps / 2:
        fastest = math.ceil(length * slowest / steps - 1e-6) / slowest
    else:
        fastest = math.ceil(length / steps)
    return {name: round(fastest * pace, 9) for name, pace in paces.items()}


def resolve_shapes(
    modalities: Mapping[str, int] | None = None,
    static: int | None = None,
    classes: int | None = None,
    data: Sequences | None = None,
    *,
    task: str | None = None,
    front_end: str | None = None,
    strides: Mapping[str, float] | None = None,
    rates: Mapping[str, float] | None = None,
    features: int = 0,
    feature_units: int = 0,
) -> Shapes:
    """Shapes from `data`, from the arguments, or else the paper's."""
    papers = modalities is None and data is None
    if data is not None:
        if modalities is not None or static is not None:
            raise ValueError("Give either `data` or `modalities` and `static`, not both.")
        modalities, static, rates = data.modalities, len(data.static_names), data.rates
        if classes is None and data.labels is not None:
            task = task_name(data.labels, task)
            classes = max(2, len(set(data.labels.tolist())))
    if modalities is None:
        modalities = {"weight": 1, "sleep": 8, "steps": 1}
        static = 4 if static is None else static
    if not isinstance(modalities, Mapping):
        raise ValueError(f"`modalities` must map names to channel counts; got {modalities!r}.")
    several_rates = len(set((rates or {}).values())) > 1
    front_end = front_end or ("summaries" if several_rates or strides else "none")
    check_choice("front_end", front_end, FRONT_ENDS)
    if several_rates and front_end == "none":
        raise ValueError(
            "Modalities at different rates need a `front_end`: summaries or convolution."
        )
    if front_end != "none" and not strides and data is not None:
        strides = choose_strides(data, front_end)
    elif front_end != "none" and not strides and rates:
        strides = {name: rate / min(rates.values()) for name, rate in rates.items()}
    if task == "regression":
        classes = 1
    elif classes is None:
        classes = 2
    return Shapes(
        modalities=dict(modalities),
        static=static or 0,
        classes=classes,
        task=task or "classification",
        front_end=front_end,
        strides=dict(strides or {}),
        features=features,
        feature_units=feature_units,
        papers=papers,
    )
