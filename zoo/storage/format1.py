"""Format 1, frozen: the defaults that it left unwritten, and its migration to format 2."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from zoo.models.spec import ModelSpec
from zoo.options import Options
from zoo.training.recipe import protocol_defaults

# An estimator with one of these protocols trains as release 0.1 did.
PROTOCOLS = {"default": "default of 0.1", "paper": "paper of 0.1"}
_SETTINGS = {
    "scaling": "robust", "fill": "forward", "gaps": "observed", "class_weight": "balanced",
    "validation": 0.15, "calibrate": True, "epochs": 100, "patience": 5, "batch_size": None,
    "learning_rate": 2e-3, "averaging": 0.7, "modality_dropout": 0.0, "mixup": True,
    "small_start": True, "front_end": "none", "front_steps": None, "normalise": False,
    "features": False,
}  # fmt: skip
_PAPER = {
    "scaling": "standard", "fill": "mean", "gaps": "none", "validation": 0.0, "calibrate": False,
    "epochs": 200, "patience": None, "batch_size": 1024, "learning_rate": 1e-3, "averaging": 0.0,
    "mixup": False, "small_start": False,
}  # fmt: skip
_RANKER_SETTINGS = {
    "training": "closed_form", "ridge": None, "validation": 0.25, "scaling": "robust",
    "clean": True, "window": None, "epochs": 300, "batch_size": 150, "learning_rate": 3e-3,
    "momentum": None, "relative": False,
}  # fmt: skip
_LSTM = {
    "budget": None,
    "pooling": "last",
    "skip": False,
    "dropout": 0.1,
    "gate": "hard_sigmoid",
    "pad_value": None,
}
_BUILDERS: dict[str, Options] = {
    "lstm": _LSTM,
    "xlstm": {**_LSTM, "scores": None, "k": None, "cross": "B"},
    "shlstm": {**_LSTM, "share": "wsl", "shared": None, "scores": None},
    "dnn": {"layers": 5, "steps": 10, "budget": None, "dropout": 0.5, "pad_value": None},
    "svm": {"C": 2.0**9, "gamma": 2.0**-13, "steps": 10},
    "rf": {"trees": 50, "steps": 10},
    "ghmm": {"states": 7},
    "gbdt": {"trees": 200, "shrinkage": 0.05, "leaves": 15, "library": "scikit-learn"},
    "elm": {"units": None, "stddev": 5.0, "l2": 0.01, "readout_scale": 10.0, "budget": None},
    "esn": {
        "units": None, "connectivity": 0.1, "leaky": 0.1, "spectral_radius": 0.95,
        "use_norm2": True, "input_scaling": 0.4, "pooling": "last", "l2": 0.0, "budget": None,
    },
    "mlp": {"units": None, "l2": 1e-4, "budget": None},
    "rnn": {"units": None, "pooling": "last", "l2": 1e-3, "budget": None},
}  # fmt: skip
_RECURRENT = {"pooling": "both", "skip": "auto", "dropout": 0.2}
_AUTHORS = {"scaling": "standard", "clean": False, "training": "gradient"}
_ALWAYS = {"ghmm": {"gaps": "none"}, "gbdt": {"features": "summaries"}}
_PRESETS: dict[str, dict[str, Mapping[str, object]]] = {
    "default": {
        "lstm": _RECURRENT,
        "shlstm": _RECURRENT,
        "xlstm": {**_RECURRENT, "k": 5},
        "elm": {"units": 1000, "stddev": 0.25},
        "esn": {"pooling": "mean", "use_norm2": False, "spectral_radius": 0.9, "leaky": 1.0},
        "mlp": {"training": "gradient"},
        "rnn": {"training": "gradient", "pooling": "mean"},
    },
    "paper": {
        "elm": {**_AUTHORS, "learning_rate": 1e-4, "momentum": 0.6},
        "esn": {**_AUTHORS, "training": "closed_form", "ridge": 0.1},
        "mlp": {**_AUTHORS, "learning_rate": 0.01, "momentum": 0.3},
        "rnn": {**_AUTHORS, "learning_rate": 1e-3, "momentum": 0.6},
    },
}
_RANKERS, _BASELINES = ("elm", "esn", "mlp", "rnn"), ("svm", "rf", "ghmm", "gbdt")


def frozen_defaults(model: str, protocol: str) -> Options:
    """Every setting and option of release 0.1, for its "default" or "paper" protocol."""
    general = (
        _RANKER_SETTINGS
        if model in _RANKERS
        else _SETTINGS | (_PAPER if protocol == "paper" else {})
    )
    return {
        **general,
        **_BUILDERS.get(model, {}),
        **_PRESETS[protocol].get(model, {}),
        **_ALWAYS.get(model, {}),
    }


def defaults_under(spec: ModelSpec, frozen_protocol: str) -> Options:
    (protocol,) = (old for old, frozen in PROTOCOLS.items() if frozen == frozen_protocol)
    return protocol_defaults(spec, protocol) | frozen_defaults(spec.name, protocol)


def _record(name: str, **fields: object) -> dict[str, object]:
    return {"record": name, **fields}


def _scaler(stored: Mapping[str, Any], span: slice = slice(None)) -> dict[str, object]:
    return _record(
        "scaler",
        centre=stored["centre"][span],
        scale=stored["scale"][span],
        robust=stored["robust"],
    )


def _widths(weights: Mapping[str, np.ndarray]) -> dict[str, int]:
    layers = {key: weight.shape for key, weight in weights.items()}
    dense = {
        key[: -len("/kernel")]: shape[1] for key, shape in layers.items() if key.endswith("/kernel")
    }
    suffix = "/recurrent_kernel"
    return dense | {
        key[: -len(suffix)]: shape[0] for key, shape in layers.items() if key.endswith(suffix)
    }


def _learner(
    model: str, stored: Mapping[str, Any], classes: int, longest: int
) -> dict[str, object]:
    options = _BUILDERS.get(model, {}) | stored["options"]
    if model not in _BASELINES:
        options |= {"widths": _widths(stored["weights"])} if model in _BUILDERS else {}
        return {**stored, "options": options, "probe": None, "longest": longest}
    arrays = {**stored["arrays"], "binary": np.array(classes == 2)}
    if "roots" in arrays:
        arrays["columns"] = np.zeros(len(arrays["roots"]), int)
    return {"options": options, "arrays": arrays}


def _classifier(content: Mapping[str, Any], settings: Options) -> dict[str, object]:
    model, fitted, stored = content["params"]["model"], content["fitted"], content["preprocessor"]
    schema, columns, classes = stored["schema"], stored["columns"], fitted["classes_"]
    ends = np.cumsum([len(names) for names in schema["channels"].values()])
    spans = {
        m: slice(end - len(names), end)
        for (m, names), end in zip(schema["channels"].items(), ends, strict=True)
    }
    signals = {m: _scaler(stored["scaler"], s) for m, s in spans.items()}
    static = _scaler(stored["static_scaler"])
    filled = {
        m: columns[(s.start <= columns[:, 0]) & (columns[:, 0] < s.stop)] - (s.start, 0)
        for m, s in spans.items()
    }
    transforms = [
        _record("scaling", signals=signals, static=static, features=None),
        _record("gap filling", columns=filled, carry=stored["carry"]),
    ]
    if model == "gbdt":
        transforms = [_record("window features", segments={}, trends=False, kept=None)]
    positive = None if fitted["threshold_"] is None else classes.tolist().index(fitted["positive_"])
    members = [
        {
            "model": model,
            "settings": settings,
            "preparation": 0,
            "learner": _learner(model, learner, len(classes), schema["longest"]),
            "calibration": _record("calibration", **calibration),
            "weight": 1.0,
        }
        for learner, calibration in content["members"]
    ]
    return {
        "task": _record("classification", classes=classes, positive=positive),
        "schema": _record("schema", **schema, rates=None, window=None, ranges={}),
        "typical": {**signals, "static": static},
        "preparations": [
            _record("preparation", transforms=transforms, keeps_steps=model != "gbdt")
        ],
        "members": members,
        "calibration": None,
        "errors": None,
        **{
            name: fitted[f"{name}_"]
            for name in ("threshold", "validation_score", "scores", "source")
        },
    }


def _ranker(content: Mapping[str, Any]) -> dict[str, object]:
    model, inputs = content["params"]["model"], content["inputs"]
    hidden = [
        w
        for key, w in content["weights"].items()
        if key.startswith("hidden") and key.endswith("/bias")
    ]
    units = tuple(map(len, hidden)) if model == "mlp" else len(hidden[0])
    return {
        "model_name": model,
        "options": _BUILDERS[model] | content["options"] | {"units": units},
        "inputs": _record(
            "sample inputs",
            **{**inputs, "scaler": _scaler(inputs["scaler"])},
            ranges=None,
            relative=False,
        ),
        "history": [],
        "probe": None,
        **{name: content[name] for name in ("ridge", "pivot", "columns", "weights")},
    }


def frozen_protocol(params: Mapping[str, Any]) -> Options:
    """The parameter that keeps an estimator's defaults as they were."""
    protocol = params.get("protocol", "default")
    return {"protocol": PROTOCOLS.get(protocol, protocol)}


def comparable(params: Mapping[str, Any]) -> Options:
    """An estimator's parameters with all defaults written out, less those that changed nothing."""
    if (model := params.get("model")) is None:  # not one of ours
        return dict(params)
    protocol = "paper" if params.get("protocol", "").startswith("paper") else "default"
    ignored = ["verbose", "positive", "warm_start", "callbacks", "blend", "task"]
    given = {
        k: v
        for k, v in params.items()
        if v is not None or k not in ("epochs", "batch_size", "learning_rate", "max_trials")
    }
    values = {"max_trials": 12} | frozen_defaults(model, protocol) | given | {"protocol": protocol}
    if model in _BASELINES or values.get("training") == "closed_form":
        ignored += ["epochs", "batch_size", "learning_rate", "patience", "averaging", "mixup"]
        ignored += ["small_start", "modality_dropout", "momentum"]
    return {name: value for name, value in values.items() if name not in ignored}


def migrate_model(content: Mapping[str, Any]) -> dict[str, object]:
    params, ranks = content["params"], "inputs" in content  # a subclass stored its own name
    given = {
        name: value for name, value in params.items() if value is not None or name not in _SETTINGS
    }
    settings = frozen_defaults(params["model"], params["protocol"]) | given
    return {
        "estimator": "Ranker" if ranks else "Classifier",
        "params": {**params, **frozen_protocol(params)},
        "fitted": _ranker(content) if ranks else _classifier(content, settings),
    }


def migrate_fold(records: Mapping[str, Any]) -> dict[str, Any]:
    def migrated(record: Mapping[str, Any]) -> Mapping[str, Any]:
        if "probabilities" not in record:
            return record
        kept = {
            name: value for name, value in record.items() if name not in ("probabilities", "xlstm")
        }
        plan = record["xlstm"] and {"model": "xlstm", **_BUILDERS["xlstm"], **record["xlstm"]}
        return kept | {"predictions": record["probabilities"], "plan": plan, "importance": {}}

    return {label: migrated(record) for label, record in records.items()}


def trial_options(values: Mapping[str, Any]) -> Options:
    """A search of "mlp" kept its second layer as a hyperparameter of its own."""
    options = dict(values)
    if second := options.pop("second_units", 0):
        options["units"] = (options["units"], second)
    return options
