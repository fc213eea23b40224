"""Format 2, frozen: its migration to format 3."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from zoo.data.cutting.timeline import DAY
from zoo.data.sequences import Sequences
from zoo.data.tracks import trimmed

StoredRecord = dict[str, Any]


def _window(old: StoredRecord) -> StoredRecord:
    """Its windows were not `whole`, and followed the calendar only at daily rates."""
    exact = {"record": "clock", "jitter": 0.0, "slack": 0.0, "filled": 1.0, "beat": 0.0}
    clocks = {
        name: exact | {"regular": name not in old["irregular"], "step": 1 / rate}
        for name, rate in old["rates"].items()
    }
    daily = not old["length"] % DAY and max(old["rates"].values()) * DAY <= 1.001
    kept = {name: value for name, value in old.items() if name != "irregular"}
    return kept | {
        "record": "window",
        "clocks": clocks,
        "label_at": None,
        "calendar": ["length", "stride", "horizon"] if daily else [],
        "whole": False,
        "unit": 1.0,
    }


def _schema(old: StoredRecord) -> StoredRecord:
    """A table's keywords held their window as a plain dict."""
    columns = old["columns"]
    if columns and columns.get("window"):
        columns = columns | {"window": _window(columns["window"])}
    return old | {"columns": columns}


# By the name of the record that each one changes.
_MIGRATIONS: dict[str, Callable[[StoredRecord], StoredRecord]] = {
    "window": _window,
    "schema": _schema,
}


def migrate(content: Any) -> Any:
    """Any content of a model file or a trial, with the records in it migrated."""
    return migrate_records(content, _MIGRATIONS)


def migrate_records(
    content: Any, migrations: Mapping[str, Callable[[StoredRecord], StoredRecord]]
) -> Any:
    if isinstance(content, list):
        return [migrate_records(item, migrations) for item in content]
    if not isinstance(content, dict):
        return content
    content = {key: migrate_records(item, migrations) for key, item in content.items()}
    name = content.get("record")
    return migrations[name](content) if isinstance(name, str) and name in migrations else content


def as_stored(data: Sequences, fingerprint: object) -> Sequences:
    """Windows in the form that they had in format 2, if that is the data of a stored folder."""
    if fingerprint is None or data.window is None or not data.window.whole:
        return data
    window = replace(data.window, whole=False)
    columns = data.columns and data.columns | {"window": window}
    old = data.replace(
        tracks=trimmed(data.tracks, data.rates, window), window=window, columns=columns
    )
    return old if old.fingerprint() == fingerprint != data.fingerprint() else data
