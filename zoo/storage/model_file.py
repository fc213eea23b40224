"""What a model file of format 4 holds. Every field is written out here, and none has a default.

Changing a name or a meaning below needs a new format, and a migration from this one.
"""

from pathlib import Path
from typing import Any

from zoo.data.cutting.clocks import Clock
from zoo.data.cutting.window import Window
from zoo.data.fitted_beats import Beats
from zoo.data.ranges import Ranges
from zoo.data.schema import Schema
from zoo.files import PathLike
from zoo.models.baseline import Baseline
from zoo.models.learner import Learner
from zoo.models.registry import get_spec
from zoo.storage import archive, format1, format2, format3
from zoo.tasks.base import Task
from zoo.tasks.calibration import Calibration
from zoo.tasks.classification import Classification
from zoo.tasks.preference import Preference
from zoo.tasks.regression import Regression
from zoo.training.fitted import Fitted, Member
from zoo.transforms.beat_lists import BeatSteps, UsableBeats, Variability
from zoo.transforms.gaps import GapFilling
from zoo.transforms.heart_rhythm import HeartRhythm
from zoo.transforms.pieces import Pieces
from zoo.transforms.preparation import Preparation
from zoo.transforms.scaling import Scaler, Scaling, WindowScaling
from zoo.transforms.steps import Magnitudes, Summaries
from zoo.transforms.window_features import WindowFeatures

Content = dict[str, Any]
# A record is a dict of these fields, and "record": its name.
RECORDS: dict[str, tuple[type, tuple[str, ...]]] = {
    "classification": (Classification, ("classes", "positive")),
    "regression": (Regression, ("centre", "scale")),
    "preference": (Preference, ()),
    "schema": (
        Schema,
        (
            "channels",
            "static_names",
            "categories",
            "columns",
            "longest",
            "rates",
            "window",
            "ranges",
            "beats",
            "unit",
        ),
    ),
    "window": (
        Window,
        (
            "length",
            "stride",
            "horizon",
            "clock",
            "closed",
            "partial",
            "min_coverage",
            "rates",
            "clocks",
            "steady",
            "label_at",
            "calendar",
            "whole",
            "unit",
            "beats",
        ),
    ),
    "clock": (Clock, ("regular", "step", "jitter", "slack", "filled", "beat")),
    "beats": (Beats, ("unit", "steady")),
    "ranges": (Ranges, ("presence", "values", "spreads", "subjects")),
    "calibration": (Calibration, ("slope", "offsets", "loss")),
    "scaler": (Scaler, ("centre", "scale", "robust")),
    "preparation": (Preparation, ("transforms", "keeps_steps")),
    "heart rhythm": (HeartRhythm, ("units", "segment")),
    "magnitudes": (Magnitudes, ("vectors",)),
    "window features": (WindowFeatures, ("segments", "trends", "kept", "reach")),
    "window scaling": (WindowScaling, ()),
    "step summaries": (Summaries, ("strides", "levels")),
    "scaling": (Scaling, ("signals", "static", "features")),
    "gap filling": (GapFilling, ("columns", "carry")),
    "pieces": (Pieces, ("size",)),
    "usable beats": (UsableBeats, ("clean",)),
    "variability": (Variability, ()),
    "beat steps": (BeatSteps, ("scaler", "relative")),
}
_FITTED = (
    "task",
    "schema",
    "typical",
    "calibration",
    "threshold",
    "errors",
    "validation_score",
    "scores",
    "source",
)
_NAMES = {kind: name for name, (kind, _) in RECORDS.items()}


def _to_records(value: object) -> object:
    if name := _NAMES.get(type(value)):
        return {"record": name} | {
            field: _to_records(getattr(value, field)) for field in RECORDS[name][1]
        }
    if isinstance(value, dict):
        return {key: _to_records(item) for key, item in value.items()}
    return [_to_records(item) for item in value] if isinstance(value, list) else value


def _from_records(value: Any) -> Any:
    if isinstance(value, dict) and isinstance(value.get("record"), str):
        kind, fields = RECORDS[value["record"]]
        return kind(**{field: _from_records(value[field]) for field in fields})
    if isinstance(value, dict):
        return {key: _from_records(item) for key, item in value.items()}
    return [_from_records(item) for item in value] if isinstance(value, list) else value


def _learner_content(learner: Learner) -> Content:
    if isinstance(learner, Baseline):
        return {"options": learner.options, "arrays": learner.arrays}
    from zoo.storage.networks import network_content

    return network_content(learner)


def _learner(model: str, content: Content, task: Task) -> Learner:
    spec = get_spec(model)
    if spec.kind == "baseline":
        baseline: Baseline = spec.builder(**content["options"])
        baseline.arrays = content["arrays"]
        return baseline
    from zoo.storage.networks import network_from

    return network_from(spec, content, task)


def fitted_content(fitted: Fitted) -> Content:
    preparations = {id(member.preparation): member.preparation for member in fitted.members}
    members = [
        {
            "model": member.model,
            "settings": member.settings,
            "preparation": list(preparations).index(id(member.preparation)),
            "learner": _learner_content(member.learner),
            "calibration": _to_records(member.calibration),
            "weight": member.weight,
        }
        for member in fitted.members
    ]
    content = {field: _to_records(getattr(fitted, field)) for field in _FITTED}
    return content | {"preparations": _to_records(list(preparations.values())), "members": members}


def fitted_from(content: Content) -> Fitted:
    fields = {field: _from_records(content[field]) for field in _FITTED}
    preparations = _from_records(content["preparations"])
    members = [
        Member(
            member["model"],
            member["settings"],
            preparations[member["preparation"]],
            _learner(member["model"], member["learner"], fields["task"]),
            _from_records(member["calibration"]),
            member["weight"],
        )
        for member in content["members"]
    ]
    return Fitted(members=members, **fields)


def check_target(path: PathLike) -> None:
    target = Path(path).expanduser()
    foreign = target.is_file() and target.stat().st_size and not archive.is_model_file(target)
    if foreign and target.suffix.lower() != ".zoo":
        raise FileExistsError(f"{target} exists and isn't a model file, so it is left as it is.")


def write(path: PathLike, estimator: str, params: Content, fitted: Fitted) -> None:
    check_target(path)
    archive.write(
        path, {"estimator": estimator, "params": params, "fitted": fitted_content(fitted)}
    )


def read(path: PathLike) -> tuple[str, Content, Fitted]:
    """The estimator's kind, its parameters, and what it learnt."""
    content, version = archive.read(path)
    try:
        if version == 1:
            content = format1.migrate_model(content)
        if version <= 2:
            content = format2.migrate(content)
        if version <= 3:
            content = format3.migrate_model(content)
        return content["estimator"], content["params"], fitted_from(content["fitted"])
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise ValueError(f"{path} is damaged ({error!r}).") from None
