"""Finding a public set's files: in a folder, or by download from the publisher."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from zoo.files import PathLike
from zoo.readers.archives import existing

SIMULATED = "Simulated data: no evidence of accuracy on real people."


def is_simulated(source: str | None) -> bool:
    return "Simulated" in (source or "")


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
    return existing(target)
