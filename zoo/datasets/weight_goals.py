"""A simulated cohort like the paper's. It shows that code works, not that it is accurate.

Three hidden habits decide success, and each shows in one modality only. Good sleep (more deep
sleep, an earlier night, falling asleep sooner) matters most, then a falling weight, then steps. A
larger objective is harder.
"""

import numpy as np
import pandas as pd

from zoo.data import ragged
from zoo.data.sequences import Sequences
from zoo.datasets.sources import SIMULATED
from zoo.errors import check_count
from zoo.keywords import suggests_keywords
from zoo.readers.cohort import build_cohort
from zoo.readers.daily import SLEEP

PLANTED = {"sleep": 1.5, "weight": 1.2, "steps": 0.35}
_SUCCESS_SHARE = 0.35
_EPISODE_DAYS = 600  # a user's episodes are this far apart


def _days(
    rng: np.random.Generator,
    lengths: np.ndarray,
    start_kg: np.ndarray,
    habits: dict[str, np.ndarray],
) -> pd.DataFrame:
    episode, day = ragged.owners(lengths), ragged.positions(lengths)
    rested, active = habits["sleep"][episode], habits["steps"][episode]

    def noise(spread: float) -> np.ndarray:
        return rng.normal(0, spread, len(day))

    lost = 4 * habits["weight"].clip(-2.5, 2.5)[episode] * (1 - np.exp(-day / 12))
    bed_in = -0.8 - 0.4 * rested + noise(0.8)
    frame = pd.DataFrame(
        {
            "episode": episode,
            "day": day,
            "weight_kg": (start_kg[episode] - lost + noise(0.15)).round(1),
            "steps": (7000 * np.exp(0.25 * active + noise(0.4))).round(),
            "light_sleep_min": (250 + noise(40)).clip(30).round(),
            "deep_sleep_min": (150 + 22 * rested + noise(35)).clip(5).round(),
            "time_to_sleep_min": (12 * np.exp(-0.2 * rested + noise(0.5))).round(),
            "awake_min": (20 * np.exp(noise(0.6))).round(),
            "wakeups": rng.poisson(1.5, len(day)).astype(float),
            "time_to_wake_min": (6 * np.exp(noise(0.7))).round(),
            "bed_in_h": bed_in.round(2),
            "bed_out_h": (7.2 + noise(0.7)).round(2),
        }
    )
    no_weight, no_sleep, no_steps = rng.random((3, len(day))) < np.array([[0.25], [0.1], [0.05]])
    no_weight &= (day >= 10) & (day < lengths[episode] - 1)
    frame.loc[no_weight, "weight_kg"] = np.nan
    frame.loc[no_sleep, SLEEP] = np.nan
    frame.loc[no_steps & ~no_sleep, "steps"] = np.nan
    return frame


@suggests_keywords
def simulate_weight_logs(
    n: int = 2000, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Simulated logs, profiles and objectives, from which `build_cohort` makes `n` sequences.

    The same `seed` gives the same people.

    >>> import zoo
    >>> daily, profiles, objectives = zoo.datasets.simulate_weight_logs(20, seed=1)
    >>> list(objectives.columns)
    ['user', 'date', 'target_kg']
    >>> len(zoo.datasets.build_cohort(daily, profiles, objectives))
    20
    """
    check_count("n", n)
    rng = np.random.default_rng(seed)
    user = np.cumsum((rng.random(n) > 0.17).astype(int))  # one episode in six is a returning user's
    user -= user[0]
    people = user[-1] + 1
    female = rng.random(people) < 0.5
    height = (178 - 13 * female + rng.normal(0, 6, people)).clip(145, 205).round()
    habits = {
        name: 0.6 * rng.normal(size=people)[user] + 0.8 * rng.normal(size=n) for name in PLANTED
    }
    lengths = np.minimum(10 + rng.lognormal(np.log(15), 1.1, n), 365).astype(int)
    size = rng.lognormal(np.log(4), 0.55, n).clip(0.5, 18).round(1)
    merit = sum(PLANTED[name] * habit for name, habit in habits.items()) - np.log(size)
    merit = merit + 0.6 * rng.logistic(size=n)
    success = merit.argsort().argsort() >= round(n * (1 - _SUCCESS_SHARE))

    daily = _days(rng, lengths, rng.normal(84, 5, people)[user], habits)
    opened = (np.arange(n) - np.searchsorted(user, user)) * _EPISODE_DAYS + rng.integers(30, size=n)
    closed = opened + lengths - 1
    final_kg = daily["weight_kg"].to_numpy()[np.cumsum(lengths) - 1]
    decided = closed + (2 + size * rng.lognormal(np.log(9), 0.5, n)).clip(max=180).astype(int)
    target = (final_kg - size).round(1)
    daily["day"] += opened[daily["episode"]]
    # Afterwards there is one more weigh-in, and whoever is off course eases the objective.
    after = pd.DataFrame({"episode": np.arange(n), "day": decided})
    daily = pd.concat([daily, after.assign(weight_kg=np.where(success, target - 0.1, final_kg))])
    eased = after[~success].assign(target_kg=target[~success] + 0.3)
    objectives = pd.concat([after.assign(day=closed, target_kg=target), eased])

    def dated(frame: pd.DataFrame) -> pd.DataFrame:
        keys = {
            "user": user[frame.pop("episode")],
            "date": np.datetime64("2020-01-01") + frame.pop("day").to_numpy(),
        }
        return frame.assign(**keys)[[*keys, *frame]].sort_values([*keys], ignore_index=True)

    gender, age = np.where(female, "f", "m"), rng.integers(18, 75, people)
    profiles = pd.DataFrame(
        {"user": range(people), "height_cm": height, "gender": gender, "age": age}
    )
    return dated(daily), profiles, dated(objectives)


@suggests_keywords
def simulate_weight_goals(n: int = 2000, seed: int = 0) -> Sequences:
    """`n` simulated sequences with the paper's channels, of which 35% reach their objective.

    The same `seed` gives the same people.

    >>> import zoo
    >>> data = zoo.datasets.simulate_weight_goals(20, seed=1)
    >>> data.modalities, int(data.labels.sum())
    ({'weight': 1, 'sleep': 8, 'steps': 1}, 7)
    """
    data = build_cohort(*simulate_weight_logs(n, seed))
    return data.replace(source=SIMULATED)
