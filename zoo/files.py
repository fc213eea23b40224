"""Patterns of files, and writes that either finish or leave the previous file as it was."""

import glob
import json
import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # the command checks its paths before it loads anything slow
    import pandas as pd

PathLike = str | os.PathLike[str]
SUBJECT = "{subject}"


def matching(pattern: PathLike) -> list[Path]:
    """As a shell would find them, where `{subject}` is one more `*`."""
    return list(map(Path, glob.glob(str(pattern).replace(SUBJECT, "*"), recursive=True)))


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


def _as_text(cell: object) -> object:
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky and not re.fullmatch(r"[+-]?[\d.]+", str(cell)) else cell


def csv_text(frame: "pd.DataFrame") -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame.apply(lambda cells: cells if cells.dtype.kind in "fiubMm" else cells.map(_as_text))
    return str(safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n"))


def write_csv(path: PathLike, frame: "pd.DataFrame") -> None:
    write_text(path, csv_text(frame))


def plain(value: object) -> object:
    """As JSON would give it back. Anything else is its `repr`, without a memory address."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    simple = value is None or isinstance(value, str | int | float)
    return value if simple else re.sub(r" at 0x\w+", "", repr(value))


def write_json(path: PathLike, content: object) -> None:
    write_text(path, json.dumps(plain(content)))


def read_json(path: PathLike) -> Any:
    return json.loads(Path(path).read_text(encoding="utf-8"))
