"""Finding files by pattern, loose or inside archives, which stay packed."""

import fnmatch
import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from zoo.data.limits import check_limit
from zoo.files import PathLike

_TAR_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")


def existing(path: PathLike) -> Path:
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    return path


def _members(file: Path, pattern: re.Pattern[str]) -> Iterator[tuple[str, bytes]]:
    if file.name.endswith(_TAR_ENDINGS):
        with tarfile.open(file, "r:*") as tar:
            for member in tar:
                if pattern.match("/" + member.name) and (content := tar.extractfile(member)):
                    yield member.name, content.read()
    elif file.suffix.lower() == ".zip":
        with zipfile.ZipFile(file) as archive:
            wanted = [m for m in archive.infolist() if pattern.match("/" + m.filename)]
            check_limit("bytes in a file", sum(member.file_size for member in wanted))
            yield from ((member.filename, archive.read(member)) for member in wanted)


def _with_other_parts(file: Path) -> list[Path]:
    """A large Takeout comes as takeout-DATE-001.zip, takeout-DATE-002.zip and so on."""
    if not (part := re.fullmatch(r"(takeout-.*)-\d{3}(\.\w+)", file.name, re.IGNORECASE)):
        return [file]
    pattern = re.compile(re.escape(part[1]) + r"-\d{3}" + re.escape(part[2]))
    return sorted(path for path in file.parent.iterdir() if pattern.fullmatch(path.name))


def find_matching(root: Path, pattern: str, archives: str = "*") -> dict[PurePosixPath, bytes]:
    """Files whose path ends like `pattern`, in any letter case, loose or in all the `archives`.

    An unpacked copy beside its archive counts once.
    """
    ending = re.compile(fnmatch.translate(f"*/{pattern}"), re.IGNORECASE)
    root = root.absolute()
    files = sorted(root.rglob("*")) if root.is_dir() else _with_other_parts(root)
    found = {
        p.as_posix(): p.read_bytes() for p in files if ending.match(p.as_posix()) and p.is_file()
    }
    seen = {(PurePosixPath(name).name, content) for name, content in found.items()}
    for file in files:
        if fnmatch.fnmatch(file.name, archives) and not file.name.startswith("._"):
            try:
                members = dict(_members(file, ending))
            except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
                raise ValueError(f"The archive {file} is damaged: {error}") from None
            keys = {name: (PurePosixPath(name).name, content) for name, content in members.items()}
            found |= {f"{file}/{name}": key[1] for name, key in keys.items() if key not in seen}
            seen.update(keys.values())
    paths = {PurePosixPath(name): content for name, content in sorted(found.items())}
    return {path: content for path, content in paths.items() if not path.name.startswith("._")}


def read_matching(root: Path, pattern: str, archives: str = "*") -> dict[PurePosixPath, bytes]:
    if found := find_matching(root, pattern, archives):
        return found
    raise FileNotFoundError(f"Found no {pattern} in {root} or its archives.")
