"""A folder that holds one resumable search or study."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from zoo.files import PathLike, plain, read_json, write_json
from zoo.training.weights import same_blueprint

FORMAT = 2


def check_seed(path: PathLike | None, seed: int | None, kind: str) -> None:
    if path is not None and seed is None:
        raise ValueError(
            f"A {kind} with a `directory` needs a `seed`, to split the same way again."
        )


def stored_identity(path: PathLike | None, kind: str) -> dict[str, Any]:
    """What the folder's job was made with; empty if there is none yet."""
    record = None if path is None else Path(path).expanduser() / f"{kind}.json"
    return read_json(record) if record and record.exists() else {}


def _differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> Iterator[str]:
    for key in {**stored, **wanted}:
        old, new = stored.get(key), wanted.get(key)
        if key == "builder" and old and new:
            if not same_blueprint(old, new):
                yield f"another builder under the name {wanted.get('model')!r}"
        elif (
            isinstance(old, dict)
            and isinstance(new, dict)
            and (key != "models" or old.keys() == new.keys())
        ):
            yield from _differences(old, new)
        elif key == "models":
            yield f"the models {list(old or ())}, not {list(new or ())}"
        elif repr(old) != repr(new):
            yield "other data" if key == "data" else f"{key}={old!r}, not {new!r}"


@contextmanager
def work_folder(
    path: PathLike,
    kind: str,
    identity: Mapping[str, object],
    stored: Mapping[str, object] | None = None,
) -> Iterator[Path]:
    """Hold a folder for one job. A folder of other work is refused and left alone.

    `stored` stands for the folder's own identity, if that had to be migrated.
    """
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
        wanted: Any = plain({"format": FORMAT, **identity})
        if not record.exists():
            write_json(record, wanted)
        found: Any = read_json(record) if stored is None else plain({**stored, "format": FORMAT})
        if found.get("format") != FORMAT:
            raise ValueError(f"{folder} has format {found.get('format')}; upgrade crossmodal-zoo.")
        if differences := list(dict.fromkeys(_differences(found, wanted))):
            raise ValueError(
                f"{folder} holds a {kind} made with "
                f"{'; '.join(differences)}. Choose a new directory."
            )
        yield folder
    finally:
        lock.release()
