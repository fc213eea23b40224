"""From a model's name and a user's options to every setting that a fit needs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from zoo.errors import check_choice
from zoo.models.spec import ModelSpec
from zoo.options import Options
from zoo.training.settings import PAPER, RANKING, Settings

PROTOCOLS = ("default", "paper")
_DESCENT = ("epochs", "batch_size", "learning_rate", "device")
_NETWORK = (*_DESCENT, "patience", "averaging", "modality_dropout", "mixup", "small_start")
_RANKING_ONLY = ("training", "ridge", "momentum", "clean", "relative", "window")
_BY_INPUT = {
    "steps": ("scaling", "fill", "gaps", "normalise", "front_end", "front_steps"),
    "signals": ("scaling", "fill", "normalise", "features"),
    "scaled features": ("scaling", "features"),
    "features": ("features",),
}
_BY_TASK = {
    "classification": ("class_weight", "calibrate"),
    "regression": ("intervals",),
    "preference": ("training", "clean", "window"),
}
_ESTIMATORS = {"classification": "Classifier", "regression": "Regressor", "preference": "Ranker"}


@dataclass(frozen=True)
class Recipe:
    spec: ModelSpec
    settings: Settings
    options: Options  # the model's own, all of them
    ensemble: int = 1
    given: frozenset[str] = frozenset()  # the names that weren't left at their defaults

    @property
    def descends(self) -> bool:
        """Whether it is trained in epochs."""
        return self.spec.kind != "baseline" and self.settings.training == "gradient"


def _usual_settings(spec: ModelSpec, protocol: str) -> Options:
    if spec.kind == "ranker":
        return asdict(RANKING)
    usual = asdict(PAPER if protocol == "paper" else Settings())
    return {name: value for name, value in usual.items() if name not in _RANKING_ONLY}


def protocol_defaults(spec: ModelSpec, protocol: str) -> Options:
    """Every setting and option, whether or not it applies."""
    check_choice("protocol", protocol, PROTOCOLS)
    fixed = {name: value for name, value in spec.defaults.items() if name in spec.unused}
    own = spec.paper if protocol == "paper" else spec.defaults
    return {**_usual_settings(spec, protocol), **spec.options, **own, **fixed}


def _setting_names(spec: ModelSpec, task: str, values: Mapping[str, object]) -> list[str]:
    """The settings that do something for this model. `values` has a ranker's `training`."""
    names = ["validation", *_BY_INPUT[spec.reads], *_BY_TASK[task]]
    if spec.kind == "network":
        names += _NETWORK
    if spec.takes("shapes"):
        names.append("features")
    if spec.kind == "ranker":
        names += [*_DESCENT, "momentum"] if values.get("training") == "gradient" else ["ridge"]
        names += ["relative"] if spec.reads == "steps" else []
    return [name for name in names if name not in spec.unused]


def applicable(spec: ModelSpec, task: str, values: Options) -> Options:
    """Those of `values` that a user may give for this model."""
    names = {*_setting_names(spec, task, values), *spec.option_names}
    names -= {"pad_value", "architecture"}  # the data's, and the estimator's own
    return {name: value for name, value in values.items() if name in names}


def resolve(
    spec: ModelSpec, task: str, protocol: str, given: Options, others: Sequence[str] = ()
) -> Recipe:
    """The user's options over the model's defaults, over those of the protocol.

    `others` are the estimator's own parameters, which a misspelt option may have meant.
    """
    defaults = protocol_defaults(spec, protocol)
    if task not in spec.tasks:
        advice = f"use zoo.{_ESTIMATORS[spec.tasks[0]]}({spec.name!r})."
        if spec.kind == "network":
            advice += " To regress, its builder needs a `task` parameter."
        raise ValueError(f"{spec.name!r} doesn't do {task}; {advice}")
    if "pad_value" in given:
        raise ValueError("Give `pad_value` to zoo.Sequences, which removes the padding.")
    values, usual = defaults | given, _usual_settings(spec, protocol)
    used, own = _setting_names(spec, task, values), spec.option_names
    for name in given:
        if name in usual and name not in used and name not in own:
            raise ValueError(f"`{name}` would do nothing for {spec.name!r} here, so it is refused.")
    spec.check(given, [*used, *others])
    chosen = {name: values[name] for name in usual if name in used or name not in own}
    options = {name: value for name, value in values.items() if name not in usual or name in own}
    return Recipe(spec, Settings(**chosen), options, given=frozenset(given))
