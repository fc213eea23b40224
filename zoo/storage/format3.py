"""Format 3, frozen: its migration to format 4, and that of the folders which held its files."""

from collections.abc import Callable
from pathlib import Path

from zoo.data.cutting.planning import irregular_rate
from zoo.data.fitted_beats import with_beats
from zoo.data.sequences import Sequences
from zoo.files import read_json, write_json
from zoo.options import Options
from zoo.storage import archive, format1, format2, old_rankers

# Formats 2 and 3 marked what came from format 1 with a protocol of its own.
_PROTOCOLS = {"default of 0.1": "default", "paper of 0.1": "paper"}


def _without_library(old: Options) -> Options:
    return {name: value for name, value in old.items() if name != "library"}


def _with_shared(old: Options) -> Options:
    """`share` could list the modalities."""
    if isinstance(old.get("share"), str | None):
        return old
    return old | {"share": "wsl", "shared": list(old["share"])}


_OPTIONS: dict[str, Callable[[Options], Options]] = {
    "gbdt": _without_library,
    "shlstm": _with_shared,
}


def _options(model: str, old: Options) -> Options:
    """Any dict that has some of a model's options among its keys."""
    return _OPTIONS.get(model, dict)(old)


def _params(old: Options) -> Options:
    if "model" not in old:  # a blend
        return old | {"parts": {label: _params(part) for label, part in old["parts"].items()}}
    params = _options(old["model"], old)
    if params.get("protocol") in _PROTOCOLS:
        return format1.with_old_defaults(params | {"protocol": _PROTOCOLS[params["protocol"]]})
    return params


def _member(old: Options) -> Options:
    model, learner = old["model"], old["learner"]
    return old | {"learner": learner | {"options": _options(model, learner["options"])}}


def _window(old: Options) -> Options:
    """Heartbeats were averaged in steps like any other signal."""
    return old | {"beats": []}


def _schema(old: Options) -> Options:
    return old | {"beats": {}, "unit": "ms"}


def _window_features(old: Options) -> Options:
    """No hole was bridged."""
    return old | {"reach": 0}


_RECORDS = {"window": _window, "schema": _schema, "window features": _window_features}


def migrate_fitted(old: Options) -> Options:
    """What a model file or one split of a trial learnt."""
    if "inputs" in old:
        return old_rankers.migrate(old)
    old = format2.migrate_records(old, _RECORDS)
    return old | {"members": list(map(_member, old["members"]))} if "members" in old else old


def migrate_model(old: Options) -> Options:
    return old | {"params": _params(old["params"]), "fitted": migrate_fitted(old["fitted"])}


def as_stored(data: Sequences) -> Sequences:
    """Windows with their heartbeats averaged in steps, as they were cut up to format 3."""
    if not (data.beats and data.window):
        return data
    window = data.window
    others = {name: rate for name, rate in window.rates.items() if name not in data.beats}
    steady = [rate for name, rate in others.items() if window.clocks[name].regular]
    slowest = min(steady, default=None)
    rates = {
        name: irregular_rate(window.clocks[name], slowest, window.length) for name in data.beats
    }
    old = with_beats(data, [], rates)
    return old.replace(columns=old.columns and old.columns | {"window": old.window})


def _space(model: str, old: list[Options]) -> list[Options]:
    """KerasTuner's description of each hyperparameter."""
    kept = _options(model, {hp["config"]["name"]: None for hp in old})
    return [hp for hp in old if hp["config"]["name"] in kept]


def _estimator_identity(old: Options) -> Options:
    if "weights" in old and "parts" in old:  # a blend
        return old | {"parts": [_estimator_identity(part) for part in old["parts"]]}
    if "class" in old or "model" not in old:  # not one of ours, but it may wrap one
        return {name: value for name, value in old.items() if not name.endswith("__library")}
    model = old["model"]
    new = _options(model, old)
    if old.get("protocol") in _PROTOCOLS:
        new = new | {"protocol": _PROTOCOLS[old["protocol"]]}
    if "fixed" in old:  # a search, on its own or nested in a study
        new["fixed"] = sorted(_options(model, {name: old.get(name) for name in old["fixed"]}))
        search = new.get("search", new)
        search["hyperparameters"] = _space(model, search["hyperparameters"])
    return new


def migrate_identity(old: Options, kind: str) -> Options:
    """Of a folder whose own format is 1 or 2."""
    if kind == "search":
        return _estimator_identity(old)
    models = {label: _estimator_identity(own) for label, own in old["models"].items()}
    return old | {"models": models}


def _hyperparameters(model: str, old: Options) -> Options:
    """Without those that only told a worker the data's fingerprint and the unimodal scores."""
    facts = [name for name in old["values"] if name == "_data" or name.startswith("_score of ")]
    space = [hp for hp in old["space"] if hp["config"]["name"] not in facts]
    values = {name: value for name, value in old["values"].items() if name not in facts}
    return {"space": _space(model, space), "values": _options(model, values)}


def _outcome_name(options: Options, model: str, trials: list[Options]) -> str | None:
    if options["model"] != model:  # a baseline
        return str(options["model"])
    for trial in trials:
        values = trial["hyperparameters"]["values"]
        searched = {name: value for name, value in values.items() if not name.startswith("_")}
        if all(
            value in (options.get(name), f"literal:{options.get(name)!r}")
            for name, value in searched.items()
        ):
            return f"trial-{int(trial['trial_id']) + 1}"
    return None


def migrate_search(folder: Path, model: str) -> None:
    """In place, since KerasTuner and its workers read these files themselves.

    Each step is atomic and may be repeated. Outcomes were named by a hash of their options.
    """
    files = [*folder.glob("trials/trial_*/trial.json"), *folder.glob("trials/oracle.json")]
    states = {file: read_json(file) for file in files}
    for state in states.values():
        state["hyperparameters"] = format1.migrate_hyperparameters(state["hyperparameters"])
    trials = [state for state in states.values() if "trial_id" in state]
    for file in list(folder.glob(f"outcomes/{'[0-9a-f]' * 16}.zip")):
        outcome, _ = archive.read(file)
        if not outcome["stopped"] and (name := _outcome_name(outcome["options"], model, trials)):
            file.replace(file.with_stem(name))
    for file, state in states.items():
        state["hyperparameters"] = _hyperparameters(model, state["hyperparameters"])
        write_json(file, state)


def migrate_outcome(old: Options) -> Options:
    """It repeated what the oracle knows of its trial."""
    kept = {name: old[name] for name in ("scores", "curves", "estimates")}
    return kept | {"fits": list(map(migrate_fitted, old["fits"]))}
