"""The daily frame that device readers produce and the cohort builder takes."""

import numpy as np
import pandas as pd

SLEEP = [
    *("light_sleep_min", "deep_sleep_min", "time_to_sleep_min", "awake_min"),
    *("wakeups", "time_to_wake_min", "bed_in_h", "bed_out_h"),
]
MODALITIES = {"weight": ["weight_kg"], "sleep": SLEEP, "steps": ["steps"]}
CHANNELS = [name for names in MODALITIES.values() for name in names]
COLUMNS = ["weight_kg", "steps", *SLEEP, "rem_sleep_min", "asleep_min"]
_KILOGRAMS = {"kg": 1.0, "lb": 0.45359237, "lbs": 0.45359237, "st": 6.35029318, "g": 0.001}
_SAME_NIGHT = pd.Timedelta(hours=2)


def kilograms_per(unit: str | None, where: str) -> float:
    if unit is None:
        raise ValueError(f"{where} doesn't state its weight unit. Give `weight_unit`: kg or lb.")
    if unit.lower() not in _KILOGRAMS:
        raise ValueError(f"{where}: the weight unit {unit!r} is none of {list(_KILOGRAMS)}.")
    return _KILOGRAMS[unit.lower()]


def night_numbers(spells: pd.DataFrame) -> pd.Series:
    """For spells sorted by `start`: a number shared by those at most two hours apart."""
    return (spells["start"] - spells["end"].cummax().shift() > _SAME_NIGHT).cumsum()


def nights_by_day(spells: pd.DataFrame) -> pd.DataFrame:
    """Each day's main sleep, from rows with a local `start` and `end` and any sleep columns.

    Of overlapping rows the longest counts, a broken night is joined, and naps are left out. A night
    belongs to the day on which it ends; bed times are hours from that day's midnight.
    """
    spells = spells.reindex(columns=["start", "end", *COLUMNS[2:]]).sort_values("start")
    spells = spells.assign(length=spells["end"] - spells["start"]).reset_index(drop=True)
    overlapping = (spells["start"] >= spells["end"].cummax().shift()).cumsum()
    spells = spells.loc[spells.groupby(overlapping)["length"].idxmax()]
    grouped = spells.groupby(night_numbers(spells))
    nights = grouped[COLUMNS[2:]].sum(min_count=1)
    nights["time_to_sleep_min"] = grouped["time_to_sleep_min"].first()
    nights["time_to_wake_min"] = grouped["time_to_wake_min"].last()
    day = grouped["end"].max().dt.normalize()
    nights["bed_in_h"] = (grouped["start"].min() - day) / pd.Timedelta(hours=1)
    nights["bed_out_h"] = (grouped["end"].max() - day) / pd.Timedelta(hours=1)
    nap = (nights["bed_in_h"] >= 10) & (nights["bed_out_h"] - nights["bed_in_h"] < 3)
    longest = grouped["length"].sum()[~nap].groupby(day).idxmax()
    return nights.loc[longest].set_axis(longest.index)


def daily_frame(
    weights: pd.Series | None, steps: pd.Series | None, nights: pd.DataFrame | None
) -> pd.DataFrame:
    """One row for every day from first to last. Each argument is indexed by local time."""
    parts: list[pd.DataFrame | pd.Series] = [] if nights is None or nights.empty else [nights]
    if weights is not None and len(weights):
        real = weights[weights > 0]
        parts.append(
            real.groupby(pd.DatetimeIndex(real.index).normalize()).mean().rename("weight_kg")
        )
    if steps is not None and len(steps):
        totals = steps.groupby(pd.DatetimeIndex(steps.index).normalize()).sum().round()
        parts.append(totals.replace(0, np.nan).rename("steps"))  # the device wasn't worn
    frame = pd.concat(parts, axis="columns", sort=True) if parts else pd.DataFrame()
    if frame.empty:
        raise ValueError("The export holds no weight, steps or sleep.")
    frame = frame.sort_index().asfreq("D").reindex(columns=COLUMNS).astype(float)
    return frame.rename_axis("date").reset_index()
