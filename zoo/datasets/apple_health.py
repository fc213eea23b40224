"""An Apple Health export as a daily frame. The XML is streamed."""

import zipfile
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

import numpy as np
import pandas as pd

from zoo.data import daily
from zoo.datasets.sources import locate_export
from zoo.files import PathLike

_STEPS, _WEIGHT = "HKQuantityTypeIdentifierStepCount", "HKQuantityTypeIdentifierBodyMass"
_SLEEP = "HKCategoryTypeIdentifierSleepAnalysis"
_STAGES = {
    "AsleepCore": "light_sleep_min",
    "AsleepDeep": "deep_sleep_min",
    "AsleepREM": "rem_sleep_min",
}
_CONTROL_CHARACTERS = bytes(set(range(32)) - set(b"\t\n\r"))
_EPOCH = datetime(1970, 1, 1)


def _seconds(stamp: str) -> float:
    """Local time: the offset that follows is ignored."""
    return (datetime.fromisoformat(stamp[:19]) - _EPOCH).total_seconds()


class _Records:
    def __init__(self) -> None:
        self.steps: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self.weights: set[tuple[float, float]] = set()
        self.sleep: set[tuple[float, float, str, str]] = set()

    def add(self, tag: str, record: dict[str, str]) -> None:
        kind = record.get("type")
        if tag != "Record" or kind not in (_STEPS, _WEIGHT, _SLEEP):
            return
        start, end = (
            _seconds(record["startDate"]),
            _seconds(record.get("endDate", record["startDate"])),
        )
        source, value = record.get("sourceName", ""), record["value"]
        if kind == _STEPS:
            self.steps[source].extend((start, max(end, start + 1), float(value)))
        elif kind == _WEIGHT:
            self.weights.add(
                (start, float(value) * daily.kilograms_per(record["unit"], "The export"))
            )
        else:
            self.sleep.add((start, end, source, value.removeprefix("HKCategoryValueSleepAnalysis")))


@contextmanager
def _open_xml(path: Path) -> Iterator[IO[bytes]]:
    if path.is_dir():
        path = next(path.rglob("export.xml"), None) or next(
            path.glob("export.zip"), path / "export.xml"
        )
    if not zipfile.is_zipfile(path):
        with path.open("rb") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if Path(name).name.lower() == "export.xml"]
        if not names:
            raise ValueError(f"{path} holds no export.xml.")
        with archive.open(names[0]) as member:
            yield member


def _parse(path: Path) -> _Records:
    records, parser = _Records(), expat.ParserCreate("utf-8")
    parser.StartElementHandler = records.add
    with _open_xml(path) as file:
        _, tag, rest = file.read(2**20).partition(b"<HealthData")  # skips the often malformed DTD
        if not tag:
            raise ValueError(f"{path} is not an Apple Health export.")
        chunk = tag + rest
        try:
            while chunk:
                parser.Parse(chunk.translate(None, _CONTROL_CHARACTERS))
                chunk = file.read(2**20)
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise ValueError(f"{path} is damaged or cut short: {error}") from None
        except KeyError as error:
            raise ValueError(f"A record in {path} lacks {error}.") from None
    return records


def _share_covered(rows: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """How much of each (start, end) row lies within the union of `spans`."""
    spans = spans[spans[:, 0].argsort()]
    ends = np.maximum.accumulate(spans[:, 1])
    starts = np.maximum(spans[:, 0], np.r_[-np.inf, ends[:-1]])
    total = np.cumsum(ends - starts)
    edges, covered = np.c_[starts, ends].ravel(), np.c_[total - (ends - starts), total].ravel()
    within = np.interp(rows[:, 1], edges, covered) - np.interp(rows[:, 0], edges, covered)
    return within / (rows[:, 1] - rows[:, 0])


def _steps(by_source: dict[str, Any]) -> pd.Series | None:
    """A watch counts first; another source adds only the time that none before it covers."""
    counted, days = np.empty((0, 2)), []
    for source in sorted(
        by_source, key=lambda s: ("watch" not in s.lower(), -len(by_source[s]), s)
    ):
        rows = np.frombuffer(by_source.pop(source)).reshape(-1, 3)
        rows = rows[np.lexsort(rows.T[::-1])]
        rows = rows[np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)]]
        fresh = rows[:, 2] * (1 - _share_covered(rows, counted)) if len(counted) else rows[:, 2]
        days.append(pd.Series(fresh).groupby(rows[:, 0] // 86_400).sum())
        counted = np.vstack([counted, rows[:, :2]]) if by_source else counted
    if not days:
        return None
    steps = pd.concat(days)
    return steps.set_axis(pd.to_datetime(steps.index.astype(int), unit="D"))


def _night(spells: pd.DataFrame) -> dict[str, Any]:
    """Bed times from every source; the rest from the one that knows most about this night."""
    night = {"start": spells["start"].min(), "end": spells["end"].max()}
    asleep = spells[spells["state"].str.startswith("Asleep")]
    if asleep.empty:
        return night
    detail = asleep["minutes"] * np.where(asleep["state"].isin(_STAGES), 1000, 1)
    source = detail.groupby(asleep["source"]).sum().idxmax()
    own, asleep = spells[spells["source"] == source], asleep[asleep["source"] == source]
    minutes, minute = own.groupby("state")["minutes"].sum(), pd.Timedelta(minutes=1)
    night["asleep_min"] = asleep["minutes"].sum()
    if minutes.index.isin([*_STAGES, "Awake"]).any():
        night |= {"awake_min": minutes.get("Awake", 0), "wakeups": (own["state"] == "Awake").sum()}
    if minutes.index.isin(_STAGES).any():
        night |= {name: minutes.get(state, 0) for state, name in _STAGES.items()}
    if (spells["state"] == "InBed").any():
        night["time_to_sleep_min"] = (asleep["start"].min() - night["start"]) / minute
        night["time_to_wake_min"] = (night["end"] - asleep["end"].max()) / minute
    return night


def apple_health(path: PathLike) -> pd.DataFrame:
    """Read export.zip, its folder or export.xml. Core sleep counts as light sleep."""
    records = _parse(locate_export(path))
    times, kilograms = np.array(sorted(records.weights)).reshape(-1, 2).T
    nights = None
    if records.sleep:
        spells = pd.DataFrame(sorted(records.sleep), columns=["start", "end", "source", "state"])
        spells["minutes"] = (spells["end"] - spells["start"]) / 60
        for name in ("start", "end"):
            spells[name] = pd.to_datetime(spells[name], unit="s")
        each = [_night(own) for _, own in spells.groupby(daily.night_numbers(spells))]
        nights = daily.nights_by_day(pd.DataFrame(each))
    weights = pd.Series(kilograms, pd.to_datetime(times, unit="s"))
    return daily.daily_frame(weights, _steps(records.steps), nights)
