"""Fitbit's personal export, and Fitabase's research files, as daily frames."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.tables.table_file import column, find_column
from zoo.data.tables.times import local_dates, zone_named
from zoo.files import PathLike
from zoo.keywords import suggests_keywords
from zoo.readers import daily
from zoo.readers.archives import existing, find_matching

JsonEntry = dict[str, Any]  # a JSON object
_STAMP = "%m/%d/%y %H:%M:%S"
_FITABASE = {
    "weightLogInfo": ("Date", "WeightKg"),
    "dailyActivity": ("ActivityDate", "TotalSteps"),
    "sleepDay": ("SleepDay", "TotalMinutesAsleep", "TotalTimeInBed"),
}


def _fitabase_table(root: Path, name: str) -> pd.DataFrame:
    date, *values = _FITABASE[name]
    tables = [pd.DataFrame(columns=["user", *values], index=pd.DatetimeIndex([]), dtype=int)]
    for content in find_matching(root, f"{name}_merged.csv").values():
        table = pd.read_csv(io.BytesIO(content)).dropna(how="all")
        columns = {"user": column(table, "Id").astype(int), **{v: column(table, v) for v in values}}
        tables.append(
            pd.DataFrame(columns).set_axis(local_dates(column(table, date), dayfirst=False))
        )
    # Rows repeat, and the day on which two exports meet is partial in one of them.
    return pd.concat(tables).rename_axis("date").groupby(["user", "date"]).max()


def _fitabase(root: Path) -> pd.DataFrame | None:
    tables = [_fitabase_table(root, name) for name in _FITABASE]
    frames = {}
    for user in sorted({user for table in tables for user in table.index.unique("user")}):
        weight, steps, sleep = (t[t.index.isin([user], "user")].droplevel("user") for t in tables)
        asleep = sleep["TotalMinutesAsleep"]
        nights = pd.DataFrame({"asleep_min": asleep, "awake_min": sleep["TotalTimeInBed"] - asleep})
        frames[user] = daily.daily_frame(weight["WeightKg"], steps["TotalSteps"], nights)
    if not frames:
        return None
    return pd.concat(frames, names=["user"]).reset_index("user").reset_index(drop=True)


def _records(root: Path, kind: str) -> list[JsonEntry]:
    records = []
    for path, content in find_matching(root, f"{kind}-[0-9]*.json").items():
        try:
            records += json.loads(content)
        except ValueError as error:
            raise ValueError(f"{path.name} is not valid JSON: {error}") from None
    return records


def _spell(log: JsonEntry) -> dict[str, object]:
    """There are no wake-ups: Fitbit counts twenty stirrings in a night where Withings has two."""
    summary = log.get("levels", {}).get("summary", {})
    stages = {f"{s}_sleep_min": summary.get(s, {}).get("minutes") for s in ("light", "deep", "rem")}
    return {
        **stages,
        "start": pd.Timestamp(log["startTime"]),
        "end": pd.Timestamp(log["endTime"]),
        "time_to_sleep_min": log.get("minutesToFallAsleep") or None,  # 0 is "not measured"
        "awake_min": log.get("minutesAwake"),
        "time_to_wake_min": log.get("minutesAfterWakeup"),
        "asleep_min": log.get("minutesAsleep"),
    }


def _series(by_stamp: dict[str, str | float]) -> pd.Series:
    return pd.Series(
        np.array([*by_stamp.values()], float), pd.to_datetime([*by_stamp], format=_STAMP)
    )


def _profile_zone(root: Path) -> str:
    for content in find_matching(root, "Profile.csv").values():
        zones = find_column(pd.read_csv(io.BytesIO(content), dtype=str), "timezone")
        if zones is not None and zones.notna().any():
            return str(zones.dropna().iloc[0]).strip()
    raise ValueError(
        "Fitbit's step times are in UTC, and this export has no Profile.csv with a time zone. "
        "Give `timezone`, such as 'Europe/Paris'."
    )


@suggests_keywords
def fitbit(path: PathLike, *, timezone: str | None = None) -> pd.DataFrame:
    """Read a zip or folder. Fitabase files hold many people, so their frame has a `user` column.

    A personal export has its steps in UTC. They are moved to `timezone`, by default the profile's.
    Its weights are in pounds, whichever unit the account shows.
    """
    root = existing(path)
    if (research := _fitabase(root)) is not None:
        return research
    try:
        weights = _series(
            {f"{r['date']} {r['time']}": r["weight"] for r in _records(root, "weight")}
        )
        steps = _series({r["dateTime"]: r["value"] for r in _records(root, "steps")})
        spells = [_spell(log) for log in _records(root, "sleep") if log.get("minutesAsleep")]
    except KeyError as error:
        raise ValueError(f"A record in {root} lacks the field {error}.") from None
    weights *= daily.kilograms_per("lb", "A Fitbit export")  # even on a metric account
    if len(steps):
        zone = zone_named(timezone or _profile_zone(root))
        steps = steps.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    nights = (
        daily.nights_by_day(pd.DataFrame(spells).fillna(np.nan).infer_objects()) if spells else None
    )
    return daily.daily_frame(weights, steps, nights)
