"""An Apple Health export as a daily frame."""

from datetime import UTC, datetime, tzinfo

import numpy as np
import pandas as pd

from zoo.data.tables.times import zone_named
from zoo.files import PathLike
from zoo.keywords import suggests_keywords
from zoo.readers import daily
from zoo.readers.apple_xml import Records, read_records
from zoo.readers.archives import existing

_STAGES = {
    "AsleepCore": "light_sleep_min",
    "AsleepDeep": "deep_sleep_min",
    "AsleepREM": "rem_sleep_min",
}
_DAY = 86_400
_ONE_OFFSET_DAYS = 14  # an export that is longer, or older, may well span a change of the clocks


def _home_zone(records: Records, given: str | None) -> tzinfo:
    """The zone of records that name none."""
    if given or records.zones:
        return zone_named(given or records.zones.most_common(1)[0][0])
    times = [start for start, *_ in (*records.weights, *records.sleep)]
    for rows in map(np.frombuffer, records.steps.values()):
        times += [rows[::3].min(), rows[::3].max()]
    if records.exported:
        times.append(records.exported)
    if len(records.offsets) > 1 or np.ptp(np.array(times or [0], float)) > _ONE_OFFSET_DAYS * _DAY:
        raise ValueError(
            "Apple Health writes every time with the offset of the day of export, and this export "
            "names no time zone. Give `timezone`, such as 'Europe/Paris'."
        )
    return datetime.strptime(next(iter(records.offsets), "") or "Z", "%z").tzinfo or UTC


def _local(seconds: np.ndarray, zone: str | None, home: tzinfo) -> pd.DatetimeIndex:
    utc = pd.to_datetime(seconds.astype(np.int64), unit="s", utc=True)
    return utc.tz_convert(zone_named(zone) if zone else home).tz_localize(None)


def _local_column(frame: pd.DataFrame, name: str, home: tzinfo) -> pd.Series:
    parts = [
        pd.Series(_local(rows[name].to_numpy(), zone, home), rows.index)
        for zone, rows in frame.groupby(frame["source"].map(lambda source: source.zone or ""))
    ]
    return pd.concat(parts).sort_index()


def _union(spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Starts and ends of pieces that cover the (start, end) rows once."""
    spans = spans[spans[:, 0].argsort()]
    ends = np.maximum.accumulate(spans[:, 1])
    return np.maximum(spans[:, 0], np.r_[-np.inf, ends[:-1]]), ends


def _share_covered(rows: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """How much of each (start, end) row lies within the union of `spans`."""
    starts, ends = _union(spans)
    total = np.cumsum(ends - starts)
    edges, covered = np.c_[starts, ends].ravel(), np.c_[total - (ends - starts), total].ravel()
    within = np.interp(rows[:, 1], edges, covered) - np.interp(rows[:, 0], edges, covered)
    return within / (rows[:, 1] - rows[:, 0])


def _steps(records: Records, home: tzinfo) -> pd.Series | None:
    """A watch counts first; another source adds only the time that none before it covers."""
    by_source, counted, days = records.steps, np.empty((0, 2)), []
    for source in sorted(by_source, key=lambda s: (not s.watch, -len(by_source[s]), s.name)):
        rows = np.frombuffer(by_source.pop(source)).reshape(-1, 3)
        rows = rows[np.lexsort(rows.T[::-1])]
        rows = rows[np.r_[True, (rows[1:] != rows[:-1]).any(axis=1)]]
        fresh = rows[:, 2] * (1 - _share_covered(rows, counted)) if len(counted) else rows[:, 2]
        days.append(
            pd.Series(fresh).groupby(_local(rows[:, 0], source.zone, home).normalize()).sum()
        )
        counted = np.vstack([counted, rows[:, :2]]) if by_source else counted
    return pd.concat(days) if days else None


def _minutes(spells: pd.DataFrame) -> float:
    """Time that several spells cover counts once."""
    starts, ends = _union(spells[["start_utc", "end_utc"]].to_numpy())
    return float((ends - starts).sum() / 60)


def _night(spells: pd.DataFrame) -> dict[str, object]:
    """Bed times from every source; the rest from the one that knows most about this night."""
    night = {"start": spells["start"].min(), "end": spells["end"].max()}
    asleep = spells[spells["state"].str.startswith("Asleep")]
    if asleep.empty:
        return night
    knowledge = {
        name: (rows["state"].isin(_STAGES).any(), rows["watch"].any(), _minutes(rows))
        for name, rows in asleep.groupby("name")
    }
    best = max(knowledge, key=knowledge.__getitem__)
    asleep, states = asleep[asleep["name"] == best], spells[spells["name"] == best].groupby("state")
    minutes = {state: _minutes(rows) for state, rows in states}
    night["asleep_min"] = _minutes(asleep)
    if minutes.keys() & {*_STAGES, "Awake"}:
        night["awake_min"] = minutes.get("Awake", 0)
        night["wakeups"] = states["start"].nunique().get("Awake", 0)
    if minutes.keys() & _STAGES:
        night |= {name: minutes.get(state, 0) for state, name in _STAGES.items()}
    if (spells["state"] == "InBed").any():
        night["time_to_sleep_min"] = (asleep["start_utc"].min() - spells["start_utc"].min()) / 60
        night["time_to_wake_min"] = (spells["end_utc"].max() - asleep["end_utc"].max()) / 60
    return night


def _nights(records: Records, home: tzinfo) -> pd.DataFrame:
    rows = sorted(records.sleep, key=lambda spell: spell[:3])
    spells = pd.DataFrame(rows, columns=["start_utc", "end_utc", "state", "source"])
    spells["name"], spells["watch"], _ = zip(*spells["source"], strict=True)
    for name in ("start", "end"):
        spells[name] = _local_column(spells, f"{name}_utc", home)
    each = [_night(night) for _, night in spells.groupby(daily.night_numbers(spells))]
    return daily.nights_by_day(pd.DataFrame(each))


@suggests_keywords
def apple_health(path: PathLike, *, timezone: str | None = None) -> pd.DataFrame:
    """Read export.zip, its folder or its XML file. Core sleep counts as light sleep.

    A record is placed in its own time zone if it names one, else in `timezone`, else in the zone
    that the export names most often.
    """
    records = read_records(existing(path))
    home, weights = _home_zone(records, timezone), None
    if records.weights:
        rows = sorted(records.weights, key=lambda weigh_in: weigh_in[:2])
        frame = pd.DataFrame(rows, columns=["time", "kg", "source"]).drop_duplicates(["time", "kg"])
        weights = frame["kg"].set_axis(pd.DatetimeIndex(_local_column(frame, "time", home)))
    nights = _nights(records, home) if records.sleep else None
    return daily.daily_frame(weights, _steps(records, home), nights)
