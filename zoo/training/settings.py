"""Training settings as plain data. docs/accuracy.md has the evidence for the defaults."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from zoo.errors import check_count
from zoo.options import check_fields

if TYPE_CHECKING:
    from keras.callbacks import Callback


@dataclass(frozen=True)
class Settings:
    scaling: Literal["robust", "standard"] = "robust"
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
    device: Literal["auto", "cpu", "gpu"] = "auto"

    # A ranker's own.
    training: Literal["closed_form", "gradient"] = "gradient"
    ridge: float | None = None
    momentum: float | None = None  # None means Adam
    clean: bool = True
    relative: bool = False
    window: int | None = None

    def __post_init__(self) -> None:
        check_fields(self)
        for name in ("epochs", "batch_size", "patience", "front_steps", "window"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        for name in ("validation", "averaging", "modality_dropout"):
            if not 0 <= (share := getattr(self, name)) < 1:
                raise ValueError(f"`{name}` must be at least 0 and below 1; got {share}.")
        if not self.learning_rate > 0:
            raise ValueError(f"`learning_rate` must be positive; got {self.learning_rate}.")
        if isinstance(self.class_weight, dict) and not all(
            w > 0 for w in self.class_weight.values()
        ):
            raise ValueError(f"`class_weight` must be positive; got {self.class_weight}.")
        if self.ridge is not None and not self.ridge >= 0:
            raise ValueError(f"`ridge` can't be negative; got {self.ridge}.")


PAPER = Settings(
    scaling="standard",
    fill="mean",
    gaps="none",
    front_end="none",
    features=False,
    validation=0.0,
    calibrate=False,
    intervals=False,
    epochs=200,
    patience=None,
    batch_size=1024,
    learning_rate=1e-3,
    averaging=0.0,
    mixup=False,
    small_start=False,
)
RANKING = Settings(
    fill="mean",
    gaps="none",
    front_end="none",
    validation=0.25,
    epochs=300,
    batch_size=150,
    learning_rate=3e-3,
)


@dataclass(frozen=True)
class Run:
    """What belongs to one call of `fit` rather than to the model."""

    seed: int | None = 0
    verbose: bool = False
    callbacks: Sequence["Callback"] = ()
