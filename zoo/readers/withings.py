"""A Withings export as a daily frame."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.data.tables import cells
from zoo.data.tables.table_file import fold
from zoo.data.tables.times import local_dates
from zoo.files import PathLike
from zoo.keywords import suggests_keywords
from zoo.readers import daily
from zoo.readers.archives import existing, find_matching

_SLEEP_HEADERS = {  # English, German and French, in the order of the file's columns
    "light_sleep_min": ("light (s)", "leicht (s)", "léger (s)"),
    "deep_sleep_min": ("deep (s)", "tief (s)", "profond (s)"),
    "rem_sleep_min": ("rem (s)",),
    "awake_min": ("awake (s)", "wach (s)", "éveillé (s)"),
    "wakeups": ("wake up", "aufwachen", "réveils"),
    "time_to_sleep_min": (
        *("duration to sleep (s)", "dauer des schlafs (s)", "durée d'endormissement (s)"),
    ),
    "time_to_wake_min": (
        *("duration to wake up (s)", "dauer bis zum wachwerden (s)", "durée de réveil (s)"),
    ),
}


def _table(root: Path, name: str) -> pd.DataFrame | None:
    files = list(find_matching(root, name).values())
    if len(files) > 1:
        raise ValueError(
            f"{root} holds {len(files)} files called {name}; give one person's export."
        )
    if not files or not files[0].strip():
        return None
    table = pd.read_csv(io.BytesIO(files[0]), dtype=str, index_col=False).dropna(how="all")
    if table.shape[1] < 2:
        raise ValueError(f"{name} is not comma-separated; use the file as Withings exported it.")
    return table if len(table) else None


def _series(table: pd.DataFrame) -> pd.Series:
    return pd.Series(cells.read_numbers([table.iloc[:, 1]])[0], local_dates(table.iloc[:, 0]))


def _sleep_columns(headers: list[str]) -> dict[str, str]:
    """Each quantity's header: by name, or by its place if all the known ones are in theirs."""
    spellings = [fold(header).replace("\u2019", "'") for header in headers]
    found = {
        name: place
        for name, known in _SLEEP_HEADERS.items()
        for place, spelling in enumerate(spellings)
        if spelling in known
    }
    usual = {name: place for place, name in enumerate(_SLEEP_HEADERS, 2)}
    for name, place in usual.items():
        if name in found or place >= len(headers) or place in found.values():
            continue
        in_order = all(usual[known] == found[known] for known in found)
        if in_order and ("(s)" in spellings[place]) == (name != "wakeups"):
            found[name] = place
        else:
            raise ValueError(
                f"sleep.csv has the unknown column {headers[place]!r} where "
                f"{_SLEEP_HEADERS[name][0]!r} belongs. Rename it if it means that, or delete it."
            )
    if not {"light_sleep_min", "deep_sleep_min"} <= found.keys():
        raise ValueError(f"sleep.csv has no light and deep sleep; it has {headers}.")
    return {name: headers[place] for name, place in found.items()}


def _nights(table: pd.DataFrame) -> pd.DataFrame:
    spells = pd.DataFrame(
        {"start": local_dates(table.iloc[:, 0]), "end": local_dates(table.iloc[:, 1])}
    )
    headers = _sleep_columns(list(table.columns))
    for name in _SLEEP_HEADERS:
        values = cells.read_numbers([table[headers[name]]])[0] if name in headers else np.nan
        spells[name] = values if name == "wakeups" else values / 60
    spells["rem_sleep_min"] = spells["rem_sleep_min"].replace(0, np.nan)  # not measured
    spells["asleep_min"] = spells[["light_sleep_min", "deep_sleep_min", "rem_sleep_min"]].sum(
        axis=1
    )
    return daily.nights_by_day(spells[spells["asleep_min"] > 0])


@suggests_keywords
def withings(path: PathLike, *, weight_unit: str | None = None) -> pd.DataFrame:
    """Read a zip or folder. `weight_unit` is needed only if weight.csv's header has none."""
    root = existing(path)
    weight, steps, sleep = (
        _table(root, f"{name}.csv") for name in ("weight", "aggregates_steps", "sleep")
    )
    kilograms = counts = None
    if weight is not None:
        stated = re.search(r"\((\w+)\)", weight.columns[1])
        factor = daily.kilograms_per(stated[1] if stated else weight_unit, "weight.csv")
        kilograms = _series(weight.drop_duplicates()) * factor
    if steps is not None:
        counts = _series(steps).groupby(level=0).max()
    return daily.daily_frame(kilograms, counts, None if sleep is None else _nights(sleep))
