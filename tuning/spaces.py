"""What `search` varies for each model. The ranges include the papers'; the first value leads."""

from collections.abc import Hashable, Mapping
from typing import Any

import keras_tuner

import zoo
from tuning.hypermodel import XLSTMHyperModel
from zoo.models.ranking import ranker_weights
from zoo.models.registry import accepts

_STEPS = [10, 5, 20, 35, 50, 75, 100]
_GRADIENT = {
    "learning_rate": [1e-2, 1e-5, 1e-4, 1e-3],
    "momentum": [0.6, 0.0, 0.3],
    "l2": [1e-4, 0.0, 1e-3, 1e-2],
}
RANGES: dict[str, dict[str, list[Any]]] = {
    "shlstm": {"share": ["wsl", "all", "cut"]},
    "dnn": {"layers": [5, 1, 2, 3, 4, 6, 7, 8, 9, 10], "steps": _STEPS},
    "svm": {
        "C": [2.0**power for power in (9, *range(-5, 16))],
        "gamma": [2.0**power for power in (-13, *range(-15, 6))],
        "steps": _STEPS,
    },
    "rf": {"trees": [50, *range(10, 101, 10)], "steps": _STEPS},
    "ghmm": {"states": [7, 3, 4, 5, 10, 14, 20, 28, 40]},
    "gbdt": {
        "trees": [200, 50, 100, 400],
        "shrinkage": [0.05, 0.02, 0.1],
        "leaves": [15, 4, 8, 31],
    },
    "elm": {
        "units": [1000, 25, 100, 250, 500, 2500, 5000, 10_000],
        "stddev": [0.25, 0.1, 1.0, 2.5, 5.0],
    },
    "esn": {
        "units": [300, 5, 10, 25, 50, 100, 200],
        "leaky": [1.0, 0.1, 0.2, 0.3, 0.5],
        "spectral_radius": [0.9, 0.85, 0.95, 1.0],
        "input_scaling": [0.4, 0.2, 0.6],
    },
    "mlp": {
        "units": [100, 5, 10, 25, 50, 250],
        "second_units": [10, 0, 5, 50, 100, 250],
        **_GRADIENT,
    },
    "rnn": {"units": [150, 5, 10, 25, 50, 100], **_GRADIENT},
}
_PAPER_RANGES = {"elm": _GRADIENT, "esn": {"ridge": [0.1, 0.0, 0.001, 0.01]}}


def as_hyperparameters(given: Any) -> Any:
    """From a `HyperParameters`, a function that fills one, or {name: [values]}."""
    if isinstance(given, keras_tuner.HyperParameters):
        return given.copy()
    hp = keras_tuner.HyperParameters()
    if callable(given):
        given(hp)
        return hp
    for name, values in (given or {}).items():
        if any(isinstance(value, float) for value in values):
            values = list(map(float, values))
        hp.Choice(name, sorted(set(values)), default=values[0])
    return hp


def as_options(values: Mapping[str, Any]) -> dict[str, Any]:
    """A trial's values as an estimator's options. Names that start with _ only carry facts."""
    options = {name: value for name, value in values.items() if not name.startswith("_")}
    if second := options.pop("second_units", 0):
        options["units"] = (options["units"], second)
    return options


class EstimatorSpace:
    """An estimator's hyperparameters, in the form that `BudgetOracle` needs."""

    def __init__(self, estimator: Any, data: Any, extra: Any) -> None:
        self.estimator, self.hp = estimator, as_hyperparameters(extra)
        self.fixed = {k: v for k, v in estimator.get_params().items() if v is not None}
        ranges = dict(RANGES.get(estimator.model, {}))
        if estimator.protocol == "paper":
            ranges |= _PAPER_RANGES.get(estimator.model, {})
        self.xlstm = self.width = None
        if estimator.model == "xlstm":
            options = estimator.model_options(data)
            chosen = {n: self.fixed[n] for n in ("k", "cross") if n in self.fixed}
            kept = ("modalities", "static", "classes", "scores", "budget", "pooling", "skip")
            self.xlstm = XLSTMHyperModel(**{name: options[name] for name in kept}, **chosen)
            self.xlstm.declare_hyperparameters(self.hp)  # leaves a user's own k or cross alone
        elif isinstance(estimator, zoo.Ranker):
            self.width = estimator.input_width(data)
        elif estimator.model == "shlstm" and len(data.channels) < 3:
            ranges["share"] = ["all"]  # the strategies differ only from three modalities up
        elif not ranges and not self.hp.space:
            ranges = {"learning_rate": [2e-3, 5e-4, 1e-3, 4e-3]}
            ranges |= (
                {"dropout": [0.2, 0.0, 0.1, 0.4]} if accepts(estimator.model, "dropout") else {}
            )
        taken = {*self.fixed, *(hp.name for hp in self.hp.space)}
        taken |= {"second_units"} if "units" in self.fixed else set()
        self.hp.merge(as_hyperparameters({n: own for n, own in ranges.items() if n not in taken}))

    def identify(self, values: Mapping[str, Any]) -> Hashable:
        if self.xlstm is not None:
            return self.xlstm.identify(values)
        if self.width is not None and "budget" in self.fixed:
            units = {**self.fixed, **as_options(values)}["units"]
            model, architecture = self.estimator.model, self.estimator.architecture
            if ranker_weights(model, self.width, units, architecture) > self.fixed["budget"]:
                return None
        return tuple(sorted(values.items()))

    def describe(self) -> dict[str, Any]:
        return {}  # `search` has already compared all settings with the directory's
