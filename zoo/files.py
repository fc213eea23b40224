"""Writes that either finish or leave the previous file as it was, and versioned work folders."""

import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import pandas as pd
from pandas.api.types import is_numeric_dtype

PathLike = str | os.PathLike[str]
_FOLDER_FORMAT = 1


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary file's path, and move it to `path` if the block succeeds."""
    path = Path(path).expanduser().resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def _as_text(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky and not re.fullmatch(r"[+-]?[\d.]+", cell) else cell


def csv_text(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.apply(lambda own: own if is_numeric_dtype(own) else own.map(_as_text))
    return str(safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n"))


def write_csv(path: PathLike, frame: pd.DataFrame) -> None:
    write_text(path, csv_text(frame))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def write_json(path: PathLike, content: Any) -> None:
    write_text(path, json.dumps(content, default=_plain))


def read_json(path: PathLike) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))


@contextmanager
def work_folder(path: PathLike, kind: str, identity: dict[str, Any]) -> Iterator[Path]:
    """Hold a folder for one resumable job. A folder of other work is refused and left alone."""
    folder = Path(path).expanduser()
    record = folder / f"{kind}.json"
    folder.mkdir(parents=True, exist_ok=True)
    if any(not entry.name.startswith(".") for entry in folder.iterdir()) and not record.exists():
        raise ValueError(f"{folder} holds other files, not a {kind}. Choose a new directory.")
    lock = filelock.FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise ValueError(f"Another {kind} is running in {folder}.") from None
    try:
        wanted = json.loads(json.dumps({"format": _FOLDER_FORMAT, **identity}, default=_plain))
        if record.exists():
            _check_same(folder, kind, read_json(record), wanted)
        else:
            write_json(record, wanted)
        yield folder
    finally:
        lock.release()


def _check_same(folder: Path, kind: str, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
    if stored.get("format") != _FOLDER_FORMAT:
        raise ValueError(f"{folder} has format {stored.get('format')}; upgrade crossmodal-zoo.")
    differences = [
        "other data" if key == "data" else f"{key}={stored.get(key)!r}, not {wanted.get(key)!r}"
        for key in {**stored, **wanted}
        if repr(stored.get(key)) != repr(wanted.get(key))
    ]
    if differences:
        raise ValueError(
            f"{folder} holds a {kind} made with {'; '.join(differences)}. Choose a new directory."
        )
