"""Up to format 3 a ranker had records of its own. In format 4 it is a model like any other."""

import numpy as np

from zoo.options import Options

_SUMMARIES = 7  # of each channel; a ranker read all but the last, which is the count


def _record(name: str, **fields: object) -> Options:
    return {"record": name, **fields}


def _no_scaler() -> Options:
    return _record("scaler", centre=np.zeros(0), scale=np.zeros(0), robust=True)


def _transforms(inputs: Options, modality: str) -> list[Options]:
    scaler, width = inputs["scaler"], inputs["channels"]
    pieces = _record("pieces", size=None if inputs["kind"] == "features" else inputs["window"])
    of_features = _record("scaling", signals={}, static=_no_scaler(), features=scaler)
    if inputs["kind"] == "rr":
        first = [_record("usable beats", clean=inputs["clean"]), pieces]
        if inputs["recurrent"]:
            return [*first, _record("beat steps", scaler=scaler, relative=inputs["relative"])]
        return [*first, _record("variability"), of_features]
    if inputs["kind"] == "sequences" and not inputs["recurrent"]:
        kept = np.arange(width * _SUMMARIES, dtype=np.int32).reshape(width, -1)[:, :-1].ravel()
        return [
            pieces,
            _record("window features", segments={}, trends=False, kept=kept, reach=0),
            of_features,
        ]
    values = np.column_stack([np.arange(width), np.zeros(width, int)])
    return [
        pieces,
        _record("scaling", signals={modality: scaler}, static=_no_scaler(), features=None),
        _record("gap filling", columns={modality: values}, carry=False),
    ]


def migrate(old: Options) -> Options:
    inputs, scaler = old["inputs"], old["inputs"]["scaler"]
    modality = {"rr": "rr", "features": "features", "sequences": "samples"}[inputs["kind"]]
    names = inputs["names"] or [f"{modality}[{index}]" for index in range(inputs["channels"])]
    transforms = _transforms(inputs, modality)
    means = slice(None, None, len(scaler["centre"]) // inputs["channels"])
    typical = scaler | {"centre": scaler["centre"][means], "scale": scaler["scale"][means]}
    schema = _record(
        "schema",
        channels={modality: ["interval", "missing"] if modality == "rr" else names},
        static_names=[],
        categories={},
        columns=old["columns"],
        longest=inputs["window"],
        rates=None,
        window=None,
        ranges={modality: inputs["ranges"]} if inputs["ranges"] else {},
        beats={},
        unit=inputs["unit"],
    )
    learnt = ("options", "weights", "probe", "history", "ridge", "pivot")
    member = {
        "model": old["model_name"],
        "settings": {},
        "preparation": 0,
        "learner": {name: old[name] for name in learnt} | {"longest": 1},
        "calibration": _record("calibration", slope=1.0, offsets=np.zeros(1), loss=np.nan),
        "weight": 1.0,
    }
    keeps_steps = inputs["recurrent"] or inputs["kind"] == "features"
    absent = ("calibration", "threshold", "errors", "validation_score", "scores", "source")
    return dict.fromkeys(absent) | {
        "task": _record("preference"),
        "schema": schema,
        "typical": {modality: typical, "static": _no_scaler()},
        "preparations": [_record("preparation", transforms=transforms, keeps_steps=keeps_steps)],
        "members": [member],
    }
