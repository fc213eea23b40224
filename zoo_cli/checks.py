"""Mistakes that can be caught before the library is loaded."""

import os
import tomllib
from argparse import Namespace
from itertools import permutations
from pathlib import Path
from typing import Any

from zoo.files import matching
from zoo_cli.arguments import (
    DAILY_DEVICES,
    PAIR_KEYS,
    PAIR_SETS,
    SEQUENCE_KEYS,
    SEQUENCE_SETS,
    names,
)


def _table_settings(arguments: Namespace) -> dict[str, Any]:
    """The TOML file's settings, overridden by flags."""
    known, settings = dict.fromkeys((*SEQUENCE_KEYS, *PAIR_KEYS)), {}
    if arguments.columns:
        try:
            settings = tomllib.loads(arguments.columns.read_text(encoding="utf-8-sig"))
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"{arguments.columns} is not valid TOML: {error}") from None
        if unknown := sorted(settings.keys() - known.keys()):
            raise ValueError(
                f"{arguments.columns} has the unknown key {unknown[0]!r}. "
                f"Known: {', '.join(known)}."
            )
        for key in settings.keys() & {"meta", "labels"}:
            settings[key] = arguments.columns.parent / settings[key]
    flags = {key: value for key in known if (value := getattr(arguments, key)) is not None}
    if len(flags.get("time", ())) == 1:
        (flags["time"],) = flags["time"]
    if "replace" in flags:
        flags["replace"] = {word: float(number) for word, number in flags["replace"]}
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


def _files_of(data: str | None) -> list[Path]:
    """The file or folder, or what a pattern matches; nothing for a named set."""
    if data is None or data in SEQUENCE_SETS + PAIR_SETS:
        return []
    found = [Path(data)] if Path(data).exists() else matching(data)
    if not found:
        sets = ", ".join(SEQUENCE_SETS + PAIR_SETS)
        raise FileNotFoundError(f"There is no file {data}, and it is none of: {sets}.")
    return found


def _check_data(arguments: Namespace) -> None:
    arguments.named = arguments.data in SEQUENCE_SETS + PAIR_SETS
    arguments.table = table = _table_settings(arguments)
    arguments.pairs = arguments.data in PAIR_SETS or (
        not arguments.named
        and (arguments.command == "rank" or bool({"prefer", "condition"} & set(table)))
    )
    applies = arguments.command in ("predict", "explain")
    if arguments.command == "rank" and not arguments.pairs:
        raise ValueError(f"{arguments.data} has no pairs to rank; try {', '.join(PAIR_SETS)}.")
    if arguments.device in DAILY_DEVICES:
        if arguments.command != "predict":
            raise ValueError(
                f"--device {arguments.device} is for `zoo predict`, with a weight goal."
            )
        _require(vars(arguments), ("target_kg", "height_cm"), "A device export")
    elif arguments.named or applies or arguments.data.lower().endswith(".ts"):
        return
    elif arguments.device:
        _require(table, ("window", "labels"), "Learning from recordings")
    elif not arguments.pairs:
        # One person's file can be cut into windows, but as a whole it is only one sequence.
        needed = {
            "id": Path(arguments.data).is_file() and "window" not in table,
            "time": "step" not in table,
            "modalities": True,
            "label": "labels" not in table,
        }
        _require(
            table, tuple(key for key in needed if needed[key]), "A table (or its --columns file)"
        )
    elif table.get("prefer") not in (["pre"], ["post"]):
        _require(table, ("subject", "condition", "value"), "A table of recordings")


def _within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _check_output(path: Path, is_folder: bool | None, inputs: list[Path]) -> None:
    if path.exists():
        could_be_read = path.is_file() and path.suffix.lower() != ".zoo"
        for given in inputs:
            if path.samefile(given) or (could_be_read and given.is_dir() and _within(path, given)):
                raise ValueError(f"{path} is an input, so it can't be the output.")
        if is_folder not in (None, path.is_dir()):
            raise ValueError(f"{path} must be a {'folder' if is_folder else 'file, not a folder'}.")
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise PermissionError(f"Can't write to {parent}.")


def _check_apart(outputs: dict[str, Path]) -> None:
    for (first, one), (second, other) in permutations(outputs.items(), 2):
        same = one.resolve() == other.resolve() or (
            one.exists() and other.exists() and one.samefile(other)
        )
        if same or (second == "directory" and _within(one, other) and one.suffix != ".zoo"):
            raise ValueError(f"--{first} and --{second} would both write {one}.")


def check_and_complete(arguments: Namespace) -> None:
    """Adds `inputs`, and for commands that read data `named`, `pairs` and `table`."""
    given = vars(arguments)
    inputs = [given[key] for key in ("model_file", "columns", "folder") if given.get(key)]
    inputs += _files_of(given.get("data")) + _files_of(given.get("test"))
    if given.get("data") and (arguments.columns is None or arguments.columns.exists()):
        _check_data(arguments)
        inputs += [arguments.table[key] for key in ("meta", "labels") if key in arguments.table]
    for path in inputs:
        if not path.exists() and not (path == given.get("folder") and arguments.download):
            raise FileNotFoundError(f"There is no file or folder {path}.")
    arguments.inputs = [path for path in inputs if path.exists()]
    outputs = {
        key: given[key] for key in ("out", "save", "importance", "directory") if given.get(key)
    }
    is_folder = None if arguments.command == "export" else arguments.command in ("demo", "compare")
    for key, path in outputs.items():
        _check_output(path, key == "directory" or is_folder, arguments.inputs)
    _check_apart(outputs)
