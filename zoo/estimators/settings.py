"""Training settings as plain data. docs/accuracy.md has the evidence for the defaults."""

from dataclasses import dataclass, fields, replace
from typing import Any

from zoo.errors import check_choice, check_count


@dataclass(frozen=True)
class Settings:
    scaling: str = "robust"
    fill: str = "forward"
    gaps: str = "observed"
    class_weight: str | None = "balanced"
    validation: float = 0.15
    calibrate: bool = True
    epochs: int = 100
    patience: int | None = 5
    batch_size: int | None = None
    learning_rate: float = 2e-3
    averaging: float = 0.7
    modality_dropout: float = 0.0
    mixup: bool = True
    small_start: bool = True

    def __post_init__(self) -> None:
        check_choice("scaling", self.scaling, ("robust", "standard"))
        check_choice("fill", self.fill, ("forward", "mean"))
        check_choice("gaps", self.gaps, ("none", "observed", "recency", "both"))
        check_choice("class_weight", self.class_weight, ("balanced", None))
        check_count("epochs", self.epochs)
        for name in ("patience", "batch_size"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        for name in ("validation", "averaging", "modality_dropout"):
            if not 0 <= (value := getattr(self, name)) < 1:
                raise ValueError(f"`{name}` must be at least 0 and below 1; got {value}.")
        if not self.learning_rate > 0:
            raise ValueError(f"`learning_rate` must be positive; got {self.learning_rate}.")


PROTOCOLS = {
    "default": Settings(),
    "paper": Settings(
        scaling="standard",
        fill="mean",
        gaps="none",
        validation=0.0,
        calibrate=False,
        epochs=200,
        patience=None,
        batch_size=1024,
        learning_rate=1e-3,
        averaging=0.0,
        mixup=False,
        small_start=False,
    ),
}
# Where the estimator departs from `zoo.build`, for the built-in recurrent models.
MODEL_DEFAULTS: dict[str, dict[str, Any]] = {
    "default": {"pooling": "both", "skip": True, "dropout": 0.2, "k": 5},
    "paper": {},
}


def split_options(protocol: str, options: dict[str, Any]) -> tuple[Settings, dict[str, Any]]:
    """The protocol's settings with the user's changes, and the options left for the model."""
    check_choice("protocol", protocol, PROTOCOLS)
    names = {field.name for field in fields(Settings)}
    changes = {name: value for name, value in options.items() if name in names}
    others = {name: value for name, value in options.items() if name not in names}
    return replace(PROTOCOLS[protocol], **changes), others
