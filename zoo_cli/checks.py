"""Mistakes that can be caught before the library is loaded."""

import os
import tomllib
from argparse import Namespace
from pathlib import Path
from typing import Any

from zoo_cli.arguments import PAIR_KEYS, PAIR_SETS, SEQUENCE_KEYS, SEQUENCE_SETS, names


def _table_settings(arguments: Namespace) -> dict[str, Any]:
    """The TOML file's settings, overridden by flags."""
    known, settings = dict.fromkeys((*SEQUENCE_KEYS, *PAIR_KEYS)), {}
    if arguments.columns:
        try:
            settings = tomllib.loads(arguments.columns.read_text(encoding="utf-8-sig"))
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"{arguments.columns} is not valid TOML: {error}") from None
        for key in settings.keys() - known.keys():
            raise ValueError(
                f"{arguments.columns} has the unknown key {key!r}. Known: {', '.join(known)}."
            )
        if "meta" in settings:
            settings["meta"] = arguments.columns.parent / settings["meta"]
    flags = {key: value for key in known if (value := getattr(arguments, key)) is not None}
    if "modalities" in flags:
        flags["modalities"] = {name: names(columns) for name, columns in flags["modalities"]}
        if len(flags["modalities"]) < len(arguments.modalities):
            raise ValueError(
                "A modality is named twice; list its columns together, as NAME=COL,COL."
            )
    return settings | flags


def _require(settings: dict[str, Any], keys: tuple[str, ...], advice: str) -> None:
    missing = [
        f"--{key}".replace("modalities", "modality").replace("_", "-")
        for key in keys
        if settings.get(key) is None
    ]
    if missing:
        raise ValueError(f"{advice} needs {', '.join(missing)}.")


def _check_data(arguments: Namespace) -> None:
    arguments.named = arguments.data in SEQUENCE_SETS + PAIR_SETS
    arguments.table = table = _table_settings(arguments)
    if not arguments.named and not Path(arguments.data).exists():
        sets = ", ".join(SEQUENCE_SETS + PAIR_SETS)
        raise FileNotFoundError(f"There is no file {arguments.data}, and it is none of: {sets}.")
    arguments.pairs = arguments.data in PAIR_SETS or (
        not arguments.named
        and (arguments.command == "rank" or bool({"prefer", "condition"} & set(table)))
    )
    if arguments.command == "rank" and not arguments.pairs:
        raise ValueError(f"{arguments.data} has no pairs to rank; try {', '.join(PAIR_SETS)}.")
    if getattr(arguments, "device", None):
        _require(vars(arguments), ("target_kg", "height_cm"), "A device export")
    elif arguments.named or arguments.command == "predict":
        return
    elif not arguments.pairs:
        _require(table, ("id", "time", "modalities", "label"), "A table (or its --columns file)")
    elif table.get("prefer") not in (["pre"], ["post"]):
        _require(table, ("subject", "condition", "value"), "A table of recordings")


def _check_output(path: Path, is_folder: bool | None, inputs: list[Path]) -> None:
    if path.exists() and any(path.samefile(own) for own in inputs):
        raise ValueError(f"{path} is an input, so it can't be the output.")
    if path.exists() and is_folder not in (None, path.is_dir()):
        raise ValueError(f"{path} must be a {'folder' if is_folder else 'file, not a folder'}.")
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise PermissionError(f"Can't write to {parent}.")


def check_and_complete(arguments: Namespace) -> None:
    """Adds `named`, `pairs` and `table` for commands that read data."""
    given = vars(arguments)
    inputs = [given[key] for key in ("model_file", "columns", "folder") if given.get(key)]
    if "data" in given and (arguments.columns is None or arguments.columns.exists()):
        _check_data(arguments)
        inputs += [] if arguments.named else [Path(arguments.data)]
        inputs += [arguments.table["meta"]] if "meta" in arguments.table else []
    for path in inputs:
        if not path.exists() and not (path == given.get("folder") and arguments.download):
            raise FileNotFoundError(f"There is no file or folder {path}.")
    is_folder = None if arguments.command == "export" else arguments.command in ("demo", "compare")
    for key in ("out", "save"):
        if given.get(key):
            _check_output(given[key], is_folder, [path for path in inputs if path.exists()])
