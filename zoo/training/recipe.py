"""From a model's name and a user's options to every setting that a fit needs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Generic, TypeVar

from zoo.models.spec import ModelSpec
from zoo.options import Options
from zoo.training.settings import PAPER, RankerSettings, Settings

PROTOCOLS = ("default", "paper")
_DESCENT = ("epochs", "batch_size", "learning_rate", "device")
_NETWORK = (*_DESCENT, "patience", "averaging", "modality_dropout", "mixup", "small_start")
_BY_INPUT = {
    "steps": ("scaling", "fill", "gaps", "normalise", "front_end", "front_steps"),
    "signals": ("scaling", "fill", "normalise", "features"),
    "scaled features": ("scaling", "features"),
    "features": ("features",),
}
_BY_TASK = {"classification": ("class_weight", "calibrate"), "regression": ("intervals",)}
AnySettings = TypeVar("AnySettings", Settings, RankerSettings)


@dataclass(frozen=True)
class Recipe(Generic[AnySettings]):
    spec: ModelSpec
    settings: AnySettings
    options: Options  # the model's own, all of them
    ensemble: int = 1


def protocol_defaults(spec: ModelSpec, protocol: str) -> Options:
    """Every setting and option, whether or not it applies."""
    if spec.kind == "ranker":
        return (
            asdict(RankerSettings())
            | spec.options
            | dict(spec.paper if protocol == "paper" else spec.defaults)
        )
    defaults = asdict(Settings()) | spec.options
    if protocol == "default":
        return defaults | dict(spec.defaults)
    return (
        defaults
        | PAPER
        | dict(spec.paper)
        | {n: v for n, v in spec.defaults.items() if n in spec.unused}
    )


def setting_names(spec: ModelSpec, task: str, values: Mapping[str, object]) -> list[str]:
    """The settings that do something for this model. `values` has the ranker's `training`."""
    if spec.kind == "ranker":
        descends = values.get("training") == "gradient"
        names = ["training", "validation", "scaling", "clean", "window"]
        names += ["relative"] if spec.reads == "steps" else []
        names += [*_DESCENT, "momentum"] if descends else ["ridge"]
    else:
        names = ["validation", *_BY_INPUT[spec.reads], *_BY_TASK[task]]
        names += _NETWORK if spec.kind == "network" else ()
        names += ["features"] if spec.takes("shapes") else []
    return [name for name in names if name not in spec.unused]


def applicable(spec: ModelSpec, task: str, values: Options) -> Options:
    """Those of `values` that a user may give for this model."""
    hidden = ("pad_value", "channels", "features", "architecture")  # these come from elsewhere
    names = {*setting_names(spec, task, values), *(n for n in spec.option_names if n not in hidden)}
    return {name: value for name, value in values.items() if name in names}


def resolve(
    kind: type[AnySettings],
    spec: ModelSpec,
    task: str,
    defaults: Options,
    given: Options,
    ensemble: int = 1,
) -> Recipe[AnySettings]:
    if task not in spec.tasks:
        estimator = {"classification": "Classifier", "regression": "Regressor"}.get(
            spec.tasks[0], "Ranker"
        )
        advice = (
            " To regress, its builder needs a `task` parameter." if spec.kind == "network" else ""
        )
        raise ValueError(
            f"{spec.name!r} doesn't do {task}; use zoo.{estimator}({spec.name!r}).{advice}"
        )
    if "pad_value" in given:
        raise ValueError("Give `pad_value` to zoo.Sequences, which removes the padding.")
    values, every = defaults | given, asdict(kind())
    names = setting_names(spec, task, values)
    if idle := [
        name for name in given if name in every and name not in names and not spec.takes(name)
    ]:
        raise ValueError(f"`{idle[0]}` would do nothing for {spec.name!r} here, so it is refused.")
    spec.check(given, names)
    settings = kind(
        **{
            name: values[name] if name in names else defaults.get(name, every[name])
            for name in every
        }
    )
    options = {
        name: value for name, value in values.items() if name not in every or spec.takes(name)
    }
    return Recipe(spec, settings, options, ensemble)
