"""Finding a public set's files: in a folder, in archives, or by download from the publisher."""

import fnmatch
import os
import sys
import tarfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from zoo.data.limits import check_limit
from zoo.files import PathLike

SIMULATED = "Simulated data: no evidence of accuracy on real people."
_TAR_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("ZOO_CACHE") or pooch.os_cache("crossmodal-zoo"))


def locate(
    name: str, folder: PathLike | None, download: bool, urls: Mapping[str, str], credit: str
) -> Path:
    """`folder`, or the set's cache, into which `urls` ({path: url}) are fetched on request."""
    target = cache_folder() / name if folder is None else Path(folder).expanduser()
    missing = {path: url for path, url in urls.items() if not (target / path).exists()}
    if download and missing:
        import pooch

        print(f"Downloading to {target}. {credit}", file=sys.stderr)
        pooch.get_logger().setLevel("WARNING")
        for path, url in missing.items():
            file = target / path
            pooch.retrieve(url, None, file.name, file.parent, progressbar=True)
    elif folder is None and missing:
        raise FileNotFoundError(
            f"{name} has not been downloaded. Give the folder that holds it, or ask for a download "
            "(download=True, or --download)."
        )
    return locate_export(target)


def locate_export(path: PathLike) -> Path:
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    return path


def _members(file: Path, pattern: str) -> Iterator[tuple[str, bytes]]:
    if file.name.endswith(_TAR_ENDINGS):
        with tarfile.open(file, "r|*") as tar:
            for member in tar:
                if member.isfile() and fnmatch.fnmatch("/" + member.name, pattern):
                    yield member.name, tar.extractfile(member).read()  # type: ignore[union-attr]
    elif file.suffix == ".zip":
        with zipfile.ZipFile(file) as archive:
            wanted = [m for m in archive.infolist() if fnmatch.fnmatch("/" + m.filename, pattern)]
            check_limit("bytes in a file", sum(member.file_size for member in wanted))
            yield from ((member.filename, archive.read(member)) for member in wanted)


def find_matching(root: Path, pattern: str, archives: str = "*") -> dict[PurePosixPath, bytes]:
    """Files whose path ends like `pattern`, loose or else in `archives`, which stay packed."""
    ending = f"*/{pattern}"
    files = sorted(root.absolute().rglob("*")) if root.is_dir() else [root.absolute()]
    loose = [path for path in files if fnmatch.fnmatch(path.as_posix(), ending) and path.is_file()]
    found = {path.as_posix(): path.read_bytes() for path in loose}
    for file in files:
        if not found and fnmatch.fnmatch(file.name, archives):
            try:
                found = dict(_members(file, ending))
            except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
                raise ValueError(f"The archive {file} is damaged: {error}") from None
    paths = {PurePosixPath(name): content for name, content in sorted(found.items())}
    return {path: content for path, content in paths.items() if not path.name.startswith("._")}


def read_matching(root: Path, pattern: str, archives: str = "*") -> dict[PurePosixPath, bytes]:
    if found := find_matching(root, pattern, archives):
        return found
    raise FileNotFoundError(f"Found no {pattern} in {root} or its archives.")
