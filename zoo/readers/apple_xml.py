"""Streaming the weight, step and sleep records out of an Apple Health export."""

import zipfile
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, NamedTuple
from xml.parsers import expat

from zoo.readers import daily

_STEPS, _WEIGHT = "HKQuantityTypeIdentifierStepCount", "HKQuantityTypeIdentifierBodyMass"
_SLEEP = "HKCategoryTypeIdentifierSleepAnalysis"
_CONTROL_CHARACTERS = bytes(set(range(32)) - set(b"\t\n\r"))
_CHUNK = 2**20
_ROOT = b"<HealthData"


class Source(NamedTuple):
    name: str
    watch: bool
    zone: str | None  # where the record says that it was made


class Records:
    """Times are seconds since 1970 in UTC."""

    def __init__(self) -> None:
        self.steps: dict[Source, array[float]] = defaultdict(lambda: array("d"))
        self.weights: set[tuple[float, float, Source]] = set()
        self.sleep: set[tuple[float, float, str, Source]] = set()
        self.zones: Counter[str] = Counter()
        self.offsets: set[str] = set()
        self.exported: float | None = None
        self._open: dict[str, str] | None = None
        self._zone: str | None = None

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag != "MetadataEntry":
            self.finish()
            if tag == "Record" and attributes.get("type") in (_STEPS, _WEIGHT, _SLEEP):
                self._open, self._zone = attributes, None
            elif tag == "ExportDate":
                self.exported = datetime.fromisoformat(attributes["value"]).timestamp()
        elif attributes.get("key") == "HKTimeZone":
            self._zone = attributes["value"]
            self.zones[self._zone] += 1

    def finish(self) -> None:
        """Keep the open record, now that its metadata has been seen."""
        record, self._open = self._open, None
        if record is None:
            return
        stamp, name, value = record["startDate"], record.get("sourceName", ""), record["value"]
        start = datetime.fromisoformat(stamp).timestamp()
        end = datetime.fromisoformat(record.get("endDate", stamp)).timestamp()
        self.offsets.add(stamp[19:].strip())
        device = record.get("device")
        watch = (
            "model:Watch" in device if device and "model:" in device else "watch" in name.lower()
        )
        source = Source(name, watch, self._zone)
        if record["type"] == _STEPS:
            self.steps[source].extend((start, max(end, start + 1), float(value)))
        elif record["type"] == _WEIGHT:
            kilograms = float(value) * daily.kilograms_per(record["unit"], "The export")
            self.weights.add((start, kilograms, source))
        else:
            self.sleep.add((start, end, value.removeprefix("HKCategoryValueSleepAnalysis"), source))


def _candidates(path: Path, stack: ExitStack) -> Iterator[IO[bytes]]:
    if path.is_dir():
        for file in [*sorted(path.rglob("*.[xX][mM][lL]")), *sorted(path.glob("*.zip"))]:
            yield from _candidates(file, stack)
    elif zipfile.is_zipfile(path):
        archive = stack.enter_context(zipfile.ZipFile(path))
        yield from (
            archive.open(m) for m in archive.infolist() if m.filename.lower().endswith("xml")
        )
    else:
        yield stack.enter_context(path.open("rb"))


@contextmanager
def _from_root_element(path: Path) -> Iterator[Iterator[bytes]]:
    """The file's name is translated, so it is known by its root. The DTD is often malformed."""
    with ExitStack() as stack:
        for file in _candidates(path, stack):
            _, tag, rest = file.read(_CHUNK).partition(_ROOT)
            if tag:
                yield _whole_lines(tag + rest, file)
                return
    raise ValueError(f"{path} is not an Apple Health export: no file has a HealthData element.")


def _whole_lines(first: bytes, file: IO[bytes]) -> Iterator[bytes]:
    chunk = first
    while chunk:
        yield chunk + file.readline(_CHUNK)
        chunk = file.read(_CHUNK)


def _without_double_dates(chunk: bytes) -> bytes:
    """iOS 16 writes `startDate` twice in a WorkoutStatistics element."""
    first, *others = chunk.split(b"<WorkoutStatistics")
    mended = (part.replace(b" startDate=", b" firstDate=", 1) for part in others)
    return b"<WorkoutStatistics".join([first, *mended])


def read_records(path: Path) -> Records:
    records, parser = Records(), expat.ParserCreate("utf-8")
    parser.StartElementHandler = records.start
    with _from_root_element(path) as chunks:
        try:
            for chunk in chunks:
                parser.Parse(_without_double_dates(chunk.translate(None, _CONTROL_CHARACTERS)))
            parser.Parse(b"", True)
            records.finish()
        except expat.ExpatError as error:
            raise ValueError(f"{path} is damaged or cut short: {error}") from None
        except KeyError as error:
            raise ValueError(f"A record in {path} lacks {error}.") from None
    return records
