"""From a command's arguments to data and options."""

from argparse import Namespace
from dataclasses import fields
from typing import Any

import pandas as pd

import zoo
from zoo.data.pair_tables import RecordingColumns, recordings_in
from zoo.data.samples import kind_of
from zoo.data.tables.table_file import find_column, read_cells
from zoo.estimators.sequence_predictor import SequencePredictor
from zoo.options import Options
from zoo_cli.arguments import (
    DAILY_DEVICES,
    PAIR_KEYS,
    RECORDING_SETS,
    SEQUENCE_KEYS,
    WINDOW_KEYS,
    literal,
    names,
)

# How each named set of recordings is cut unless flags say otherwise.
_USUAL_WINDOWS: dict[str, Options] = {
    "hongn_stress": {"window": "30s"},
    "simulated_wrist": {"window": "30s"},
    "physionet2019": {"window": 24, "stride": 1, "labels": "SepsisLabel", "partial": True},
    "bidmc": {"window": 16, "labels": "HR", "signals": ["PLETH"]},
}


def _named_set(arguments: Namespace) -> Any:
    name, _, subset = arguments.data.partition(":")
    simulators = {
        "simulated": zoo.datasets.simulate_weight_goals,
        "simulated_breathing": zoo.datasets.simulate_breathing,
        "simulated_wrist": zoo.datasets.simulate_wrist,
    }
    if name in simulators:
        return simulators[name]()  # type: ignore[operator]
    options: Options = {"subset": subset} if subset else {}
    options |= {
        key: arguments.table[key]
        for key in ("prefer", "seconds")
        if key in arguments.table and arguments.pairs
    }
    return getattr(zoo.datasets, name)(arguments.folder, download=arguments.download, **options)


def read_long_recordings(arguments: Namespace) -> tuple[list[zoo.Recording], Options] | None:
    """Recordings and `zoo.windows`' arguments, if the data is of that kind."""
    cutting = dict(_USUAL_WINDOWS.get(arguments.data, {}))
    if arguments.data in RECORDING_SETS:
        recordings = _named_set(arguments)
        if isinstance(recordings, tuple):
            recordings, cutting["labels"] = recordings
    elif arguments.device == "empatica":
        recordings = zoo.datasets.empatica_recordings(arguments.data, timezone=arguments.timezone)
    else:
        return None
    cutting |= {key: value for key, value in arguments.table.items() if key in WINDOW_KEYS}
    cutting |= {
        key: value
        for key, value in (("labels", arguments.label), ("signals", arguments.signals))
        if value
    }
    return recordings, cutting


def _recording_table(arguments: Namespace, remembered: Options) -> tuple[pd.DataFrame, Options]:
    table = remembered | {key: value for key, value in arguments.table.items() if key in PAIR_KEYS}
    if not (table.get("subject") and table.get("value")):
        raise ValueError("This ranker wasn't fitted on a table, so it needs --subject and --value.")
    if isinstance(table["value"], str):
        table["value"] = names(table["value"])
    wanted = [table["subject"], *table["value"]]
    return read_cells(
        arguments.data, wanted, table.pop("encoding", None), table.pop("sheet", None)
    ), table


def _person(arguments: Namespace) -> zoo.Sequences:
    key = "weight_unit" if arguments.device == "withings" else "timezone"
    daily = getattr(zoo.datasets, arguments.device)(
        arguments.data, **{key: getattr(arguments, key)}
    )
    if "user" in daily and daily.pop("user").nunique() > 1:
        raise ValueError(f"{arguments.data} holds several people; use zoo.datasets.build_cohort.")
    profile = pd.DataFrame(
        [{key: getattr(arguments, key) for key in ("height_cm", "gender", "age")}]
    )
    objective = pd.DataFrame({"target_kg": [arguments.target_kg]})
    return zoo.datasets.build_cohort(daily, profile, objective, labelled=False)


def read_data(arguments: Namespace, remembered: Options | None = None) -> Any:
    """`Sequences` or `Pairs`. `remembered` holds the columns of the data that came before."""
    if long := read_long_recordings(arguments):
        recordings, cutting = long
        return zoo.windows(recordings, cutting.pop("window"), **cutting)
    if arguments.named:
        return _named_set(arguments)
    if arguments.device in DAILY_DEVICES:
        return _person(arguments)
    if arguments.data.lower().endswith(".ts"):
        return zoo.datasets.read_ts(arguments.data)
    if arguments.pairs and "subject" not in arguments.table:
        return zoo.Pairs.from_authors_csv(arguments.data, arguments.table["prefer"][0])
    if arguments.pairs:
        frame, table = _recording_table(arguments, {})
        return zoo.Pairs.from_frame(frame, **table)
    table = {key: value for key, value in arguments.table.items() if key in SEQUENCE_KEYS}
    table = (
        (remembered or {}) | table | {k: v for k, v in (remembered or {}).items() if k == "window"}
    )
    if "modalities" not in table:
        raise ValueError(
            "This model wasn't fitted on a table, so it needs --id, --time and --modality."
        )
    return zoo.read_table(arguments.data, **table)


def read_new_data(arguments: Namespace, model: SequencePredictor) -> zoo.Sequences:
    """Read as the model's training data was."""
    if arguments.pairs:
        raise ValueError("The model predicts from sequences, but the data is for a ranker.")
    if long := read_long_recordings(arguments):
        recordings, cutting = long
        return model.windows(recordings, cutting.get("labels"), arguments.stride)
    remembered = dict(model.columns_ or {})
    if window := model.fitted_.schema.window:
        remembered["window"] = window
        remembered |= {"label_at": model.label_rule(window)} if "label" in arguments.table else {}
    return read_data(arguments, remembered)


def read_recordings(arguments: Namespace, ranker: zoo.Ranker) -> tuple[zoo.Sequences, pd.DataFrame]:
    """Samples for a saved ranker to score, and what is known of each."""
    if arguments.named:
        if not arguments.pairs:
            raise ValueError(
                f"The model is a ranker, but {arguments.data} has no recordings to rank."
            )
        pairs = _named_set(arguments)
        return pairs.recordings, pairs.about
    frame, table = _recording_table(
        arguments, {"unit": ranker.fitted_.schema.unit, **(ranker.columns_ or {})}
    )
    if table.get("condition") and find_column(frame, table["condition"]) is None:
        del table["condition"]
    columns = RecordingColumns(
        **{f.name: table[f.name] for f in fields(RecordingColumns) if f.name in table}
    )
    return recordings_in(frame, columns, kind_of(ranker.fitted_.schema.channels), table["unit"])


def estimator_options(arguments: Namespace) -> Options:
    options: Options = {name: literal(value) for name, value in arguments.set}
    options |= {
        key: value
        for key in ("budget", "epochs", "positive")
        if (value := getattr(arguments, key)) is not None
    }
    return options | {
        "protocol": arguments.protocol,
        "seed": arguments.seed,
        "verbose": not arguments.quiet,
    }
