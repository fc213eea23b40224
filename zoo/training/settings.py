"""Training settings as plain data. docs/accuracy.md has the evidence for the defaults."""

from dataclasses import dataclass
from typing import Literal

from zoo.errors import check_count
from zoo.options import check_fields

Device = Literal["auto", "cpu", "gpu"]
Scaling = Literal["robust", "standard"]


def _check_share(name: str, value: float) -> None:
    if not 0 <= value < 1:
        raise ValueError(f"`{name}` must be at least 0 and below 1; got {value}.")


def _check_descent(epochs: int, batch_size: int | None, learning_rate: float) -> None:
    check_count("epochs", epochs)
    check_count("batch_size", 1 if batch_size is None else batch_size)
    if not learning_rate > 0:
        raise ValueError(f"`learning_rate` must be positive; got {learning_rate}.")


@dataclass(frozen=True)
class Settings:
    scaling: Scaling = "robust"
    fill: Literal["forward", "mean"] = "forward"
    gaps: Literal["none", "observed", "recency", "both"] = "observed"
    front_end: Literal["auto", "none", "summaries", "convolution"] = "auto"
    front_steps: int | None = None
    normalise: bool = False
    features: bool | Literal["auto", "summaries"] = "auto"
    class_weight: Literal["balanced"] | dict[object, float] | None = "balanced"
    validation: float = 0.15
    calibrate: bool = True
    intervals: bool = True
    epochs: int = 100
    patience: int | None = 5
    batch_size: int | None = None
    learning_rate: float = 2e-3
    averaging: float = 0.7
    modality_dropout: float = 0.0
    mixup: bool = True
    small_start: bool = True
    device: Device = "auto"

    def __post_init__(self) -> None:
        check_fields(self)
        _check_descent(self.epochs, self.batch_size, self.learning_rate)
        for name in ("patience", "front_steps"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        for name in ("validation", "averaging", "modality_dropout"):
            _check_share(name, getattr(self, name))
        if isinstance(self.class_weight, dict) and not all(
            w > 0 for w in self.class_weight.values()
        ):
            raise ValueError(f"`class_weight` must be positive; got {self.class_weight}.")


@dataclass(frozen=True)
class RankerSettings:
    training: Literal["closed_form", "gradient"] = "gradient"
    ridge: float | None = None
    validation: float = 0.25
    scaling: Scaling = "robust"
    clean: bool = True
    relative: bool = False
    window: int | None = None
    epochs: int = 300
    batch_size: int = 150
    learning_rate: float = 3e-3
    momentum: float | None = None  # None means Adam
    device: Device = "auto"

    def __post_init__(self) -> None:
        check_fields(self)
        _check_descent(self.epochs, self.batch_size, self.learning_rate)
        _check_share("validation", self.validation)
        if self.ridge is not None and not self.ridge >= 0:
            raise ValueError(f"`ridge` can't be negative; got {self.ridge}.")


PAPER = {
    **{"scaling": "standard", "fill": "mean", "gaps": "none", "front_end": "none"},
    **{"validation": 0.0, "calibrate": False, "intervals": False, "epochs": 200, "patience": None},
    **{"batch_size": 1024, "learning_rate": 1e-3, "averaging": 0.0, "mixup": False},
    **{"small_start": False, "features": False},
}
