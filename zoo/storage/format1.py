"""Format 1, frozen: the defaults that it left unwritten, and its migration to format 2."""

from collections.abc import Collection, Mapping

import numpy as np

from zoo.models.registry import get_spec
from zoo.options import Options
from zoo.training.recipe import applicable, protocol_defaults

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
    "gbdt": {"trees": 200, "shrinkage": 0.05, "leaves": 15},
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
_SHORTCUTS = ("epochs", "batch_size", "learning_rate")
_TRIALS, _VALIDATION = 12, 0.2
_SEARCHED_SINCE = ("front_end", "front_steps", "normalise", "features", "dropout", "mixup")


def _frozen_defaults(model: str, protocol: str) -> Options:
    """Every setting and option of release 0.1, for its "default" or "paper" protocol."""
    general = (
        _RANKER_SETTINGS
        if model in _RANKERS
        else _SETTINGS | (_PAPER if protocol == "paper" else {})
    )
    return {
        **general,
        **_BUILDERS.get(model, {}),
        **_PRESETS.get(protocol, {}).get(model, {}),
        **_ALWAYS.get(model, {}),
    }


def _split(params: Options) -> tuple[Options, Options]:
    """What was given and what was left at its default, without the options that did nothing."""
    model, protocol = params["model"], params.get("protocol", "default")
    spec, defaults = get_spec(model), _frozen_defaults(model, protocol)
    none_is_default = () if model in _RANKERS else (*_SHORTCUTS, *_BUILDERS.get(model, ()))
    given = {
        name: value
        for name, value in params.items()
        if value is not None or name not in none_is_default
    }
    used = applicable(spec, "classification", defaults | given)
    idle = defaults.keys() - used.keys() - set(spec.option_names)
    return (
        {name: value for name, value in given.items() if name not in idle},
        {name: value for name, value in defaults.items() if name in used and name not in given},
    )


def with_old_defaults(params: Options) -> Options:
    """Parameters with which an estimator trains as it did in release 0.1."""
    given, defaults = _split(params)
    today = protocol_defaults(get_spec(params["model"]), params.get("protocol", "default"))
    return given | {name: value for name, value in defaults.items() if value != today[name]}


def with_old_search(params: Options, searched: Collection[str]) -> Options:
    """The same for a search. `searched` names the user's own hyperparameters."""
    given, defaults = _split(params)
    fixed = with_old_defaults(params)
    fixed |= {name: defaults[name] for name in _SEARCHED_SINCE if name in defaults}
    space = get_spec(params["model"]).space
    free = {*searched, *(space if isinstance(space, Mapping) else ())}
    fixed = {name: value for name, value in fixed.items() if name not in free} | given
    if "max_trials" in given:  # of a search nested in a study
        fixed["max_trials"] = given["max_trials"] or _TRIALS
    validation = given.get("validation") or _VALIDATION
    return fixed | {"validation": validation, "stop_early": False, "teach": False}


def as_record(name: str, **fields: object) -> dict[str, object]:
    return {"record": name, **fields}


def _scaler(stored: Options, span: slice = slice(None)) -> dict[str, object]:
    return as_record(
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


def _learner(model: str, stored: Options, classes: int, longest: int) -> dict[str, object]:
    options = _BUILDERS.get(model, {}) | stored["options"]
    if model not in _BASELINES:
        options |= {"widths": _widths(stored["weights"])} if model in _BUILDERS else {}
        return {**stored, "options": options, "probe": None, "longest": longest}
    arrays = {**stored["arrays"], "binary": np.array(classes == 2)}
    if "roots" in arrays:
        arrays["columns"] = np.zeros(len(arrays["roots"]), int)
    return {"options": options, "arrays": arrays}


def _classifier(content: Options, settings: Options) -> dict[str, object]:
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
        as_record("scaling", signals=signals, static=static, features=None),
        as_record("gap filling", columns=filled, carry=stored["carry"]),
    ]
    if model == "gbdt":
        transforms = [as_record("window features", segments={}, trends=False, kept=None)]
    positive = None if fitted["threshold_"] is None else classes.tolist().index(fitted["positive_"])
    members = [
        {
            "model": model,
            "settings": settings,
            "preparation": 0,
            "learner": _learner(model, learner, len(classes), schema["longest"]),
            "calibration": as_record("calibration", **calibration),
            "weight": 1.0,
        }
        for learner, calibration in content["members"]
    ]
    return {
        "task": as_record("classification", classes=classes, positive=positive),
        "schema": as_record("schema", **schema, rates=None, window=None, ranges={}),
        "typical": {**signals, "static": static},
        "preparations": [
            as_record("preparation", transforms=transforms, keeps_steps=model != "gbdt")
        ],
        "members": members,
        "calibration": None,
        "errors": None,
        **{
            name: fitted[f"{name}_"]
            for name in ("threshold", "validation_score", "scores", "source")
        },
    }


def _ranker(content: Options) -> dict[str, object]:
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
        "inputs": as_record(
            "sample inputs",
            **{**inputs, "scaler": _scaler(inputs["scaler"])},
            ranges=None,
            relative=False,
        ),
        "history": [],
        "probe": None,
        **{name: content[name] for name in ("ridge", "pivot", "columns", "weights")},
    }


def _comparable(params: Options) -> Options:
    """An estimator's parameters with all defaults written out, less those that change no fit."""
    if "model" not in params:  # not one of ours
        return params
    given, defaults = _split(params)
    values = {"protocol": "default", "ensemble": 1, "architecture": "ws"} | defaults | given
    values["max_trials"] = values.get("max_trials") or _TRIALS
    ignored = ("verbose", "positive", "warm_start", "callbacks", "task")
    added_since = ("blend", "stop_early", "teach")
    return {name: value for name, value in values.items() if name not in ignored + added_since}


def comparable(call: Options) -> Options:
    """A folder's identity was the call that made it, with the parameters as they were given."""
    if "models" not in call:
        return _comparable(call | {"validation": call["validation"] or _VALIDATION})
    models = {label: _comparable(call["models"][label]) for label in study_models(call)}
    shared = {name: call[name] for name in ("data", "folds", "seeds", "seed", "protocol")}
    return shared | {"models": models}


def study_models(identity: Options) -> list[str]:
    """A study of rankers listed its reference among the models."""
    return [label for label in identity["models"] if label != "best single feature"]


def migrate_model(content: Options) -> dict[str, object]:
    params, ranks = content["params"], "inputs" in content  # a subclass stored its own name
    given = {
        name: value for name, value in params.items() if value is not None or name not in _SETTINGS
    }
    settings = _frozen_defaults(params["model"], params["protocol"]) | given
    return {
        "estimator": "Ranker" if ranks else "Classifier",
        "params": with_old_defaults(params),
        "fitted": _ranker(content) if ranks else _classifier(content, settings),
    }


def migrate_fold(records: Options) -> Options:
    def migrated(record: Options) -> Options:
        if "probabilities" not in record:
            return record
        kept = {
            name: value for name, value in record.items() if name not in ("probabilities", "xlstm")
        }
        plan = record["xlstm"] and {"model": "xlstm", **_BUILDERS["xlstm"], **record["xlstm"]}
        return kept | {"predictions": record["probabilities"], "plan": plan, "importance": {}}

    return {label: migrated(record) for label, record in records.items()}


def migrate_hyperparameters(config: Options) -> Options:
    """A search of "mlp" kept its second layer as a hyperparameter of its own."""
    from keras_tuner import HyperParameters  # only a search needs it

    if "second_units" not in config["values"]:
        return config

    def units(first: int, second: int) -> str:
        return f"literal:{(first, second) if second else first}"

    old, new = HyperParameters.from_config(config), HyperParameters()
    space = {hp.name: hp for hp in old.space}
    first, second = space.pop("units"), space.pop("second_units")
    choices = [units(one, other) for one in first.values for other in second.values]
    new.Choice("units", choices, default=units(first.default, second.default))
    new.merge(list(space.values()))
    values = dict(old.values)
    values["units"] = units(values["units"], values.pop("second_units"))
    return {"space": new.get_config()["space"], "values": values}
