"""The container of model files and of folds: a zip of JSON and NumPy arrays, with no pickle."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from zoo.data.limits import check_limit
from zoo.files import PathLike, atomic_path

FORMAT = 4
_MARK = "crossmodal-zoo model"


def _encode(value: object, archive: zipfile.ZipFile) -> object:
    """JSON for `value`. Every JSON object has one key, which says what it stands for."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        name = f"arrays/{len(archive.namelist())}.npy"
        with archive.open(name, "w", force_zip64=value.nbytes > 2**30) as member:
            np.save(member, value, allow_pickle=False)
        return {"array": name}
    if isinstance(value, np.ndarray):
        return {"objects": [_encode(item, archive) for item in value]}
    if isinstance(value, Mapping):
        return {"dict": [[_encode(part, archive) for part in item] for item in value.items()]}
    if isinstance(value, list | tuple):
        items = [_encode(item, archive) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"A model file can hold text, numbers and arrays, but not {value!r}.")


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_decode(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "array":
        with archive.open(content) as member:
            return np.lib.format.read_array(member, allow_pickle=False)
    containers: dict[str, Any] = {
        "dict": dict,
        "tuple": tuple,
        "objects": lambda items: np.fromiter(items, object),
    }
    return containers[kind](_decode(content, archive))


def is_model_file(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "model.json" in archive.namelist()


def write(path: PathLike, content: Mapping[str, object]) -> None:
    with (
        atomic_path(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        manifest = {"kind": _MARK, "format": FORMAT, "content": _encode(content, archive)}
        archive.writestr("model.json", json.dumps(manifest))


def read(path: PathLike) -> tuple[dict[str, Any], int]:
    """The content, and its format."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_limit("bytes in a file", sum(member.file_size for member in archive.infolist()))
            manifest = json.loads(archive.read("model.json"))
            if manifest["kind"] != _MARK:
                raise ValueError(f"it is a {manifest['kind']}")
            if manifest["format"] <= FORMAT:
                return dict(_decode(manifest["content"], archive)), manifest["format"]
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a zoo model file, or is damaged ({error}).") from None
    raise ValueError(
        f"{path} has format {manifest['format']}, newer than this release's {FORMAT}. "
        "Upgrade crossmodal-zoo."
    )
