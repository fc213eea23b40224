"""An Empatica E4 recording."""

import io
from collections.abc import Hashable, Mapping
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from zoo.data.recording import Recording
from zoo.data.tables.times import zone_named
from zoo.files import PathLike
from zoo.keywords import suggests_keywords
from zoo.readers.archives import existing, find_matching

SIGNALS = ("acc", "bvp", "eda", "temp", "hr")
_PER_G = 64


def _moment(text: str, name: str) -> pd.Timestamp:
    """Unix time or a date; both are UTC."""
    text = text.strip().strip('"')
    seconds = pd.to_numeric(text, errors="coerce")
    try:
        if np.isnan(seconds):
            moment = pd.Timestamp(text)
        else:
            moment = pd.Timestamp(round(seconds * 1e6), unit="us")
    except ValueError:
        moment = None
    if moment is None or pd.isna(moment) or moment.year < 2000:
        raise ValueError(f"{name} should have a Unix time or a date where it has {text!r}.")
    return (moment.tz_convert(None) if moment.tz else moment).as_unit("us")


def _first_cells(content: bytes, count: int) -> list[str]:
    lines = content[:1000].decode("utf-8-sig", "replace").splitlines()[:count]
    return [line.replace(";", ",").split(",")[0] for line in lines]


def _numbers(content: bytes, skipped: int, width: int, name: str) -> np.ndarray:
    if not content.strip().split(b"\n", skipped)[skipped:]:
        return np.zeros((0, width), np.float32)
    try:
        # A blank line inside a signal is a missing reading; dropping it would shift the rest.
        source, dtype = io.BytesIO(content.rstrip()), np.float32 if skipped == 2 else float
        values = pd.read_csv(
            source, header=None, skiprows=skipped, dtype=dtype, skip_blank_lines=False
        )
    except ValueError as error:
        raise ValueError(f"{name} is not as the device wrote it: {error}") from None
    if values.shape[1] != width:
        raise ValueError(f"{name} should have {width} columns; it has {values.shape[1]}.")
    return values.to_numpy()


def _after(start: pd.Timestamp, seconds: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(
        start.to_datetime64() + np.round(seconds * 1e6).astype("m8[us]"), name="time"
    )


def _regular(signal: str, content: bytes) -> pd.Series | pd.DataFrame:
    name = f"{signal.upper()}.csv"
    start, rate_text = [*_first_cells(content, 2), ""][:2]
    rate = pd.to_numeric(rate_text, errors="coerce")
    if not 0 < rate <= 10_000:
        raise ValueError(f"The second row of {name} should be its rate in Hz; it is {rate_text!r}.")
    values = _numbers(content, 2, 3 if signal == "acc" else 1, name)
    times = _after(_moment(start, name), np.arange(len(values)) / rate)
    if signal == "acc":
        return pd.DataFrame(values / _PER_G, times, ["x", "y", "z"], copy=False)
    return pd.Series(values[:, 0], times, name=signal, copy=False)


def _beats(content: bytes) -> pd.Series:
    if not content.strip():
        return pd.Series([], pd.DatetimeIndex([], name="time"), float, "ibi")
    seconds, intervals = _numbers(content, 1, 2, "IBI.csv").T
    known = ~np.isnan(seconds)
    start = _moment(_first_cells(content, 1)[0], "IBI.csv")
    return pd.Series(intervals[known], _after(start, seconds[known]), name="ibi")


def recording_from(files: Mapping[PurePosixPath, bytes], subject: Hashable) -> Recording:
    named = {path.stem.lower(): content for path, content in files.items()}
    signals = {
        name: _regular(name, named[name]) for name in SIGNALS if named.get(name, b"").strip()
    }
    if not signals:
        raise ValueError(
            "Found none of an Empatica recording's files, such as ACC.csv and EDA.csv."
        )
    if "ibi" in named:
        signals["ibi"] = _beats(named["ibi"])
    presses = b"\n".join(content for name, content in named.items() if name.startswith("tags"))
    lines = presses.decode("utf-8-sig").splitlines()
    tags = pd.DatetimeIndex([_moment(line, "tags.csv") for line in lines if line.strip()])
    return Recording(signals, subject, tags=tags)


@suggests_keywords
def empatica(path: PathLike, subject: Hashable = None, *, timezone: str | None = None) -> Recording:
    """Read one recording's folder or zip. `subject` defaults to its name.

    The signals are "acc" (in g), "bvp", "eda", "temp", "hr" and "ibi" (in seconds), and `tags` has
    the button presses. Times are UTC without a zone, unless a `timezone` is given to move them to.
    """
    root = existing(path)
    files = {
        name: content
        for name, content in find_matching(root, "*.csv").items()
        if name.stem.lower() in (*SIGNALS, "ibi") or name.stem.lower().startswith("tags")
    }
    if len(folders := {name.parent for name in files}) > 1:
        raise ValueError(f"{root} holds {len(folders)} recordings; read each one's folder or zip.")
    name = root.resolve().name.removesuffix(".zip")
    recording = recording_from(files, name if subject is None else subject)
    recording.name = name
    if timezone is None:
        return recording
    zone = zone_named(timezone)
    signals = {n: s.tz_localize("UTC").tz_convert(zone) for n, s in recording.signals.items()}
    tags = pd.DatetimeIndex(recording.tags).tz_localize("UTC").tz_convert(zone)
    return Recording(signals, recording.subject, name=name, tags=tags)


@suggests_keywords
def empatica_recordings(path: PathLike, *, timezone: str | None = None) -> list[Recording]:
    """Every recording in a folder, from its subfolders and zips, each named after its own.

    `timezone` is as for `empatica`.
    """
    root = existing(path)
    if not root.is_dir():
        return [empatica(root, timezone=timezone)]
    folders = {file.parent for file in root.rglob("*.[cC][sS][vV]") if file.stem.lower() in SIGNALS}
    packed = [
        file for file in root.rglob("*.zip") if not {file.with_suffix(""), file.parent} & folders
    ]
    return [empatica(place, timezone=timezone) for place in sorted([*folders, *packed]) or [root]]
