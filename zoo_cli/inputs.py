"""From a command's arguments to data and options."""

from argparse import Namespace
from typing import Any

import pandas as pd

import zoo
from zoo.data.pair_tables import recordings_in
from zoo.data.table_file import find_column, read_cells
from zoo_cli.arguments import PAIR_KEYS, SEQUENCE_KEYS, literal, names


def _named_set(arguments: Namespace) -> Any:
    name, _, subset = arguments.data.partition(":")
    if name.startswith("simulated"):
        return (
            zoo.datasets.simulate_breathing()
            if arguments.pairs
            else zoo.datasets.simulate_weight_goals()
        )
    options: dict[str, Any] = {"subset": subset} if subset else {}
    options |= {
        key: arguments.table[key] for key in ("prefer", "seconds") if key in arguments.table
    }
    return getattr(zoo.datasets, name)(arguments.folder, download=arguments.download, **options)


def _recording_table(
    arguments: Namespace, remembered: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, Any]]:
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
    unit = {"weight_unit": arguments.weight_unit} if arguments.device != "apple_health" else {}
    daily = getattr(zoo.datasets, arguments.device)(arguments.data, **unit)
    if "user" in daily and daily.pop("user").nunique() > 1:
        raise ValueError(f"{arguments.data} holds several people; use zoo.datasets.build_cohort.")
    profile = pd.DataFrame(
        [{key: getattr(arguments, key) for key in ("height_cm", "gender", "age")}]
    )
    objective = pd.DataFrame({"target_kg": [arguments.target_kg]})
    return zoo.datasets.build_cohort(daily, profile, objective, labelled=False)


def read_data(arguments: Namespace, remembered: dict[str, Any] | None = None) -> Any:
    """`Sequences` or `Pairs`. `remembered` holds a saved model's columns."""
    if arguments.named:
        return _named_set(arguments)
    if getattr(arguments, "device", None):
        return _person(arguments)
    if arguments.pairs and "subject" not in arguments.table:
        return zoo.Pairs.from_authors_csv(arguments.data, arguments.table["prefer"][0])
    if arguments.pairs:
        frame, table = _recording_table(arguments, {})
        return zoo.Pairs.from_frame(frame, **table)
    table = (remembered or {}) | {k: v for k, v in arguments.table.items() if k in SEQUENCE_KEYS}
    if not {"id", "time", "modalities"} <= set(table):
        raise ValueError(
            "This model wasn't fitted on a table, so it needs --id, --time and --modality."
        )
    return zoo.read_table(arguments.data, **table)


def read_recordings(arguments: Namespace, ranker: zoo.Ranker) -> tuple[Any, pd.DataFrame]:
    """Samples for a saved ranker to score, and what is known of each."""
    if arguments.named:
        pairs = _named_set(arguments)
        if not arguments.pairs:
            raise ValueError(
                f"The model is a ranker, but {arguments.data} has no recordings to rank."
            )
        return pairs.recordings, pairs.about
    frame, table = _recording_table(
        arguments, {"unit": ranker.inputs_.unit, **(ranker.columns_ or {})}
    )
    condition = table.get("condition")
    condition = condition if condition and find_column(frame, condition) is not None else None
    columns = table["subject"], condition, table.get("recording"), table["value"]
    return recordings_in(frame, *columns, ranker.inputs_.kind, table["unit"], table.get("seconds"))


def estimator_options(arguments: Namespace, data: Any) -> dict[str, Any]:
    options = {name: literal(value) for name, value in arguments.set}
    options |= {
        key: value for key in ("budget", "epochs") if (value := getattr(arguments, key)) is not None
    }
    if arguments.positive is not None:
        labels = {str(label).lower(): label for label in data.labels.tolist()}
        options["positive"] = labels.get(arguments.positive.lower(), arguments.positive)
    return options | {
        "protocol": arguments.protocol,
        "seed": arguments.seed,
        "verbose": not arguments.quiet,
    }
