"""Up to format 3 a ranker had records of its own. In format 4 it is a model like any other."""

import numpy as np

from zoo.options import Options
from zoo.storage.format1 import as_record

_SUMMARIES = 7  # of each channel; a ranker read all but the last, which is the count


def _no_scaler() -> Options:
    return as_record("scaler", centre=np.zeros(0), scale=np.zeros(0), robust=True)


def _transforms(inputs: Options, modality: str) -> list[Options]:
    scaler, width = inputs["scaler"], inputs["channels"]
    pieces = as_record("pieces", size=None if inputs["kind"] == "features" else inputs["window"])
    of_features = as_record("scaling", signals={}, static=_no_scaler(), features=scaler)
    if inputs["kind"] == "rr":
        first = [as_record("usable beats", clean=inputs["clean"]), pieces]
        if inputs["recurrent"]:
            return [*first, as_record("beat steps", scaler=scaler, relative=inputs["relative"])]
        return [*first, as_record("variability"), of_features]
    if inputs["kind"] == "sequences" and not inputs["recurrent"]:
        kept = np.arange(width * _SUMMARIES, dtype=np.int32).reshape(width, -1)[:, :-1].ravel()
        return [
            pieces,
            as_record("window features", segments={}, trends=False, kept=kept, reach=0),
            of_features,
        ]
    values = np.column_stack([np.arange(width), np.zeros(width, int)])
    return [
        pieces,
        as_record("scaling", signals={modality: scaler}, static=_no_scaler(), features=None),
        as_record("gap filling", columns={modality: values}, carry=False),
    ]


def migrate(old: Options) -> Options:
    inputs, scaler = old["inputs"], old["inputs"]["scaler"]
    modality = {"rr": "rr", "features": "features", "sequences": "samples"}[inputs["kind"]]
    names = inputs["names"] or [f"{modality}[{index}]" for index in range(inputs["channels"])]
    transforms = _transforms(inputs, modality)
    means = slice(None, None, len(scaler["centre"]) // inputs["channels"])
    typical = scaler | {"centre": scaler["centre"][means], "scale": scaler["scale"][means]}
    schema = as_record(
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
        "calibration": as_record("calibration", slope=1.0, offsets=np.zeros(1), loss=np.nan),
        "weight": 1.0,
    }
    keeps_steps = inputs["recurrent"] or inputs["kind"] == "features"
    absent = ("calibration", "threshold", "errors", "validation_score", "scores", "source")
    return dict.fromkeys(absent) | {
        "task": as_record("preference"),
        "schema": schema,
        "typical": {modality: typical, "static": _no_scaler()},
        "preparations": [as_record("preparation", transforms=transforms, keeps_steps=keeps_steps)],
        "members": [member],
    }
