"""The paper's cohort rules: from daily logs and weight objectives to labelled sequences."""

from collections.abc import Callable
from datetime import date

import numpy as np
import pandas as pd

from zoo.data import ragged
from zoo.data.sequences import Sequences
from zoo.data.tables import cells
from zoo.data.tables.table_file import column, find_column
from zoo.data.tables.times import local_dates
from zoo.keywords import suggests_keywords
from zoo.readers.daily import CHANNELS, MODALITIES

_SPAN = 1_000_000  # a key is user * _SPAN + day, so one sorted array serves all users
_NEVER = np.iinfo(np.int64).max
_RECENT_DAYS, _STALE_WEIGHT_DAYS = 90, 30
_GENDERS = {"f": 1, "female": 1, "woman": 1, "1": 1, "m": 0, "male": 0, "man": 0, "0": 0}


def _users(frame: pd.DataFrame) -> pd.Series:
    """A frame without a `user` column is one person's."""
    found = find_column(frame, "user")
    return pd.Series("me", frame.index) if found is None else found


def _days(dates: pd.Series) -> np.ndarray:
    return local_dates(dates).to_numpy().astype("datetime64[D]").astype(np.int64) + _SPAN // 2


def _numbers(frame: pd.DataFrame, name: str) -> np.ndarray:
    return cells.read_numbers([column(frame, name)])[0]


class _Tally:
    """Applies rules in turn, and counts what each one drops."""

    def __init__(self) -> None:
        self.dropped: dict[str, int] = {}

    def keep(self, table: pd.DataFrame, rule: str, passes: np.ndarray | pd.Series) -> pd.DataFrame:
        self.dropped[rule] = len(table) - int(np.sum(passes))
        return table[np.asarray(passes)].copy()


def _eligible(people: pd.DataFrame, weights: pd.Series, tally: _Tally) -> pd.DataFrame:
    keys = weights.index.to_numpy()
    regular = keys[9:][keys[9:] - keys[:-9] <= 60] // _SPAN if len(keys) > 9 else []
    rates = np.diff(weights.to_numpy()) / np.diff(keys)
    rapid = pd.Series(np.sign(rates) * (abs(rates) > 1.5)).rolling(3).sum().abs() == 3
    people = tally.keep(
        people, "users with under 10 weigh-ins in two months", people.index.isin(regular)
    )
    people = tally.keep(
        people, "users with no height of 130 to 225 cm", people["height_cm"].between(130, 225)
    )
    steady = ~people.index.isin(keys[1:][rapid] // _SPAN)
    return tally.keep(people, "users with sustained changes over 1.5 kg a day", steady)


def _runs(keys: np.ndarray) -> pd.DataFrame:
    first = np.flatnonzero(np.diff(keys, prepend=-2) > 1)
    length = np.diff(first, append=len(keys))
    end = keys[first + length - 1]
    return pd.DataFrame({"length": length, "end": end, "user": end // _SPAN})


def _current(runs: pd.DataFrame, weights: pd.Series, tally: _Tally) -> pd.DataFrame:
    """Each user's latest run of 10 days, carried on to their last day, if it ended lately."""
    last_days = runs.groupby("user")["end"].max()
    latest = runs[runs["length"] >= 10].groupby("user").tail(1)
    latest = pd.concat([latest, runs[~runs["user"].isin(latest["user"])]]).sort_index()
    since = last_days[latest["user"]].to_numpy() - latest["end"]
    recent = (since <= _RECENT_DAYS) | (latest["length"] < 10)
    latest = latest.assign(
        end=latest["end"] + since, length=latest["length"] + since * (latest["length"] >= 10)
    )
    latest = tally.keep(latest, "users with no run of 10 days in their last 90", recent)
    weighed = weights.index[np.searchsorted(weights.index, latest["end"], "right") - 1]
    fresh = latest["end"] - weighed <= _STALE_WEIGHT_DAYS
    return tally.keep(latest, "users with no weigh-in in their last 30 days", fresh)


def _first_key(
    keys: np.ndarray,
    starts: np.ndarray,
    users: np.ndarray,
    test: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """For each start, the user's first key from there on at which `test(owner, row)` holds."""
    counts = np.searchsorted(keys, (users + 1) * _SPAN) - starts
    owner, row = ragged.owners(counts), ragged.ranges(starts, counts)
    hit = test(owner, row)
    found = np.full(len(starts), _NEVER)
    np.minimum.at(found, owner[hit], keys[row[hit]])
    return found


def _follow(goals: pd.DataFrame, weights: pd.Series) -> pd.DataFrame:
    """Add each objective's size, and when it was reached and when it was eased."""
    keys, kg = weights.index.to_numpy(), weights.to_numpy()
    set_at, target = goals["set"].to_numpy(), goals["target"].to_numpy()
    users = set_at // _SPAN
    baseline = np.searchsorted(keys, set_at, "right") - 1
    baseline = np.maximum(baseline, np.searchsorted(keys, users * _SPAN))  # else the first after
    size = target - kg[baseline]
    way = np.sign(size)
    reached = _first_key(
        keys, baseline, users, lambda g, row: way[g] * (kg[row] - target[g]) >= -1e-9
    )
    later = np.arange(len(goals)) + 1
    eased = _first_key(set_at, later, users, lambda g, row: way[g] * (target[row] - target[g]) < 0)
    return goals.assign(size=size, reached=reached, eased=eased)


def _profiles(profiles: pd.DataFrame, users: pd.Index) -> pd.DataFrame:
    gender = cells.text_of(column(profiles, "gender")).str.lower().str.removesuffix(".0")
    if (coded := gender.str.isdigit() & ~gender.isin(_GENDERS)).any():
        cells.refuse(gender, coded, "is not a known code. Use f and m, or 1 for f and 0 for m.")
    people = pd.DataFrame(
        {
            "height_cm": _numbers(profiles, "height_cm"),
            "gender": gender.map(_GENDERS).to_numpy(float),
            "age_category": _numbers(profiles, "age") // 10,
        },
        pd.Index(_users(profiles)).astype(str),
    )
    if (twice := people.index.duplicated()).any():
        raise ValueError(f"User {people.index[twice][0]} has more than one profile.")
    return people.reindex(users.astype(str)).reset_index(drop=True)


@suggests_keywords
def build_cohort(
    daily: pd.DataFrame,
    profiles: pd.DataFrame,
    objectives: pd.DataFrame,
    *,
    labelled: bool = True,
    quiet_days: int = 60,
    end: str | date | None = None,
) -> Sequences:
    """One sequence for each run of 10 or more recorded days that ends with an objective unmet.

    Args:
        daily: `user`, `date`, and the columns that the device readers give.
        profiles: `user`, `height_cm`, `gender` (f, m, or 1 for f), `age`.
        objectives: `user`, `date`, `target_kg`. Without `date`, each is set as the last run ends;
            unlabelled, that is a question about now, so the run is carried on to the last day.
            One person's three frames need no `user`.
        labelled: False also keeps undecided objectives, and gives no labels, for prediction.
        quiet_days: so many days without a weigh-in before `end` mean that the user has stopped.
        end: the last day of observation; by default the last in `daily`.

    The label is 1 if a later weigh-in reaches the target, and 0 if the user first sets an easier
    one or stops. `details["dropped"]` counts what each rule dropped.
    """
    codes, users = pd.factorize(_users(daily), sort=True)
    if (codes < 0).any() or not len(codes):
        raise ValueError("`daily` needs at least one row, and a user in every row.")
    days = _days(column(daily, "date"))
    last_day = days.max() if end is None else _days(pd.Series([end], name="end"))[0]
    values = pd.DataFrame({name: _numbers(daily, name).astype(np.float32) for name in CHANNELS[1:]})
    values.insert(0, "weight_kg", _numbers(daily, "weight_kg"))
    logs = values.set_axis(codes * _SPAN + days)[days <= last_day].dropna(how="all")
    logs = logs.sort_index() if logs.index.is_unique else logs.groupby(level=0).mean()
    weights, tally = logs["weight_kg"].dropna(), _Tally()

    people = _eligible(_profiles(profiles, users), weights, tally)
    runs = _runs(logs.index.to_numpy())
    runs = runs[runs["user"].isin(people.index)]
    dates = find_column(objectives, "date")
    if dates is None and not labelled:
        runs = _current(runs, weights, tally)
    runs = tally.keep(runs, "runs under 10 days", runs["length"] >= 10)

    owner = users.astype(str).get_indexer(pd.Index(_users(objectives).astype(str)))
    if dates is None:
        set_at = runs.groupby("user")["end"].max().reindex(owner, fill_value=-1).to_numpy()
    else:
        set_at = owner * _SPAN + _days(dates)
    goals = pd.DataFrame({"set": set_at, "target": _numbers(objectives, "target_kg")}).dropna()
    goals = goals[(goals["set"] // _SPAN).isin(people.index) & (goals["set"] % _SPAN <= last_day)]
    goals = _follow(goals.sort_values("set", kind="stable"), weights)

    current = np.searchsorted(goals["set"], runs["end"], "right") - 1
    in_force = np.append(goals["set"] // _SPAN, -1)[current] == runs["user"]
    runs = tally.keep(runs.assign(goal=current), "runs with no objective", in_force)
    runs = runs.join(goals.reset_index(drop=True), on="goal")
    runs["weighed"] = np.searchsorted(weights.index, runs["end"], "right") - 1
    weighed = (runs["weighed"] >= 0) & (weights.index[runs["weighed"]] // _SPAN == runs["user"])
    runs = tally.keep(runs, "runs that end before any weigh-in", weighed)
    runs = tally.keep(runs, "runs with an objective beyond 20 kg", runs["size"].abs() <= 20)
    runs = tally.keep(runs, "runs with the objective already met", runs["reached"] > runs["end"])
    runs["success"] = (runs["reached"] < _NEVER) & (runs["reached"] <= runs["eased"])
    if labelled:
        final = np.searchsorted(weights.index, (runs["user"] + 1) * _SPAN) - 1
        stopped = last_day - np.maximum(weights.index[final], runs["end"]) % _SPAN >= quiet_days
        decided = runs["success"] | (runs["eased"] < _NEVER) | stopped
        runs = tally.keep(runs, "runs with the objective undecided", decided)
    if runs.empty:
        reasons = "; ".join(f"{count} {rule}" for rule, count in tally.dropped.items() if count)
        raise ValueError(f"No sequence is left. The rules dropped: {reasons}.")

    static = people.loc[runs["user"]].reset_index(drop=True)
    static["objective_kg"] = runs["target"].to_numpy() - weights.to_numpy()[runs["weighed"]]
    subjects, lengths = users[runs["user"]], runs["length"].to_numpy()
    ended = (runs["end"].to_numpy() % _SPAN - _SPAN // 2).astype("datetime64[D]")
    ids = [f"{user} {day}" for user, day in zip(subjects, ended, strict=True)]
    keys = ragged.ranges(runs["end"].to_numpy() - lengths + 1, lengths)
    flat = logs.reindex(keys).to_numpy(np.float32)
    labels = runs["success"].to_numpy(int) if labelled else None
    data = Sequences.from_flat(flat, lengths, MODALITIES, static, labels, subjects, ids)
    data.details = {"dropped": pd.Series(tally.dropped, name="dropped")}
    if labelled:
        waited = (runs["reached"] - runs["set"]).set_axis(ids)
        data.details["days_to_success"] = waited[runs["success"].to_numpy()]
    return data
