"""A folder that holds one resumable search or study, of this release or an earlier one."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar, cast

import filelock
import numpy as np

from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences
from zoo.files import PathLike, plain, read_json, write_json
from zoo.options import Options
from zoo.storage import archive, format1, format2, format3

FORMAT = 3  # of a folder's identity; the files in it each have `archive.FORMAT` or an earlier one
Data = TypeVar("Data", bound=Sequences | Pairs)


def _plain(identity: Options) -> Options:
    return {name: plain(value) for name, value in identity.items()}


def _same_blueprint(stored: list[dict[str, object]], found: list[dict[str, object]]) -> bool:
    """Settings that only one version of Keras has are ignored."""
    if len(stored) != len(found):
        return False
    pairs = zip(stored[:-1], found, strict=False)
    alike = all(old[key] == new[key] for old, new in pairs for key in old.keys() & new.keys())
    return alike and bool(
        np.allclose(np.array(stored[-1]["answer"]), np.array(found[-1]["answer"]), atol=1e-4)
    )


def _differences(stored: Options, wanted: Options) -> Iterator[str]:
    for key in {**stored, **wanted}:
        old, new = stored.get(key), wanted.get(key)
        if key == "builder" and old and new:
            if not _same_blueprint(old, new):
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


def _without_newer_options(wanted: Options, stored: Options) -> Options:
    """An option that an older identity lacks didn't exist yet, so it can't be compared."""
    known = {name: value for name, value in wanted.items() if name in stored}
    if "class" in stored:  # the names below would be a foreign estimator's own
        return known
    if "search" in known:
        known["search"] = _without_newer_options(known["search"], stored["search"])
    if "parts" in known and len(known["parts"]) == len(stored["parts"]):
        known["parts"] = list(map(_without_newer_options, known["parts"], stored["parts"]))
    if "models" in known:
        known["models"] = {
            label: _without_newer_options(own, stored["models"].get(label, own))
            for label, own in known["models"].items()
        }
    return known


class WorkFolder:
    """Says how the job in a folder was begun, so that it goes on in the same way.

    Without a `path`, or before a job has begun there, everything is as it is given.
    """

    def __init__(self, path: PathLike | None, kind: Literal["search", "study"]) -> None:
        self.path = None if path is None else Path(path).expanduser()
        self._kind = kind
        self._stored = self._read_identity()
        self._format = self._stored.get("format", FORMAT)

    def _read_identity(self) -> Options:
        record = self.path and self.path / f"{self._kind}.json"
        return read_json(record) if record and record.exists() else {}

    def check_seed(self, seed: int | None) -> None:
        if self.path and seed is None:
            raise ValueError(
                f"A {self._kind} with a `directory` needs a `seed`, to split the same way again."
            )

    def data(self, data: Data) -> Data:
        """`data` in the form that the folder's release gave it."""
        if self._format <= 2 and isinstance(data, Sequences):
            return cast(Data, format2.as_stored(format3.as_stored(data), self._stored["data"]))
        return data

    def params(self, params: Options, searched: Collection[str] | None = None) -> Options:
        """An estimator's parameters with the defaults of the folder's release; if those are
        today's, the same object. For a search's, `searched` names the user's hyperparameters."""
        if self._format == 1 and searched is not None:
            return format1.with_old_search(params, searched)
        if self._format == 1 and "model" in params:
            return format1.with_old_defaults(params)
        return params

    @property
    def usual_models(self) -> list[str] | None:
        """The models of a study that names none, if they aren't today's."""
        return format1.study_models(self._stored) if self._format == 1 else None

    @property
    def allows_unused_options(self) -> bool:
        return bool(self._format == 1)

    def began_on(self, splits: str) -> bool:
        """Whether the job has begun on the splits with this digest, before any evening."""
        return bool(self._format == 1 or self._stored.get("splits") == splits)

    def _check(self, stored: Options, identity: Options, call: Options) -> None:
        version, wanted = stored.pop("format", None), _plain(identity)
        if version not in range(1, FORMAT + 1):
            raise ValueError(f"{self.path} has format {version}; upgrade crossmodal-zoo.")
        if version <= 2:
            stored = format3.migrate_identity(stored, self._kind)
        if version == 1:
            stored, wanted = _plain(format1.comparable(stored)), _plain(format1.comparable(call))
        elif version < FORMAT:
            wanted = _without_newer_options(wanted, stored)
        if differences := list(dict.fromkeys(_differences(stored, wanted))):
            raise ValueError(
                f"{self.path} holds a {self._kind} made with "
                f"{'; '.join(differences)}. Choose a new directory."
            )

    @contextmanager
    def hold(self, identity: Options, call: Options) -> Iterator[None]:
        """Lock the folder for one job. A folder of other work is refused and left alone.

        `identity` is all that decides the job. `call` has the arguments as they were given, which
        is all that the oldest folders know.
        """
        if self.path is None:
            yield
            return
        folder, kind = self.path, self._kind
        record = folder / f"{kind}.json"
        folder.mkdir(parents=True, exist_ok=True)
        used = any(not entry.name.startswith(".") for entry in folder.iterdir())
        if used and not record.exists():
            raise ValueError(f"{folder} holds other files, not a {kind}. Choose a new directory.")
        lock = filelock.FileLock(folder / ".lock", blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise ValueError(f"Another {kind} is running in {folder}.") from None
        try:
            if not record.exists():
                write_json(record, {"format": FORMAT, **identity})
            self._check(self._read_identity(), identity, call)
            if self._format <= 2 and kind == "search":
                format3.migrate_search(folder, self._stored["model"])
            yield
        finally:
            lock.release()


def read_fold(path: Path) -> dict[str, Options]:
    """Each model's record in one fold of a study."""
    records, version = archive.read(path)
    return format1.migrate_fold(records) if version == 1 else records


def read_outcome(path: Path) -> Options:
    """What a trial or a baseline of a search left."""
    content, version = archive.read(path)
    if version <= 2:
        content = format2.migrate(content)
    if version <= 3:
        content = format3.migrate_outcome(content)
    return content
