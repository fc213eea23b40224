import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.datasets import build_cohort
from zoo.readers.daily import SLEEP

START = pd.Timestamp("2024-01-01")


def person(user, later=(), goals=((0, 75),), days=12, height=170, slope=0.0):
    """A run of days at 80 kg, then single weigh-ins as (day, kg); goals are (day, target)."""
    rows = [(day, 80 + slope * day) for day in range(days)] + list(later)

    def dated(own, name):
        return pd.DataFrame(
            [(user, START + pd.Timedelta(days=d), v) for d, v in own],
            columns=["user", "date", name],
        )

    daily = dated(rows, "weight_kg").assign(steps=5000, **dict.fromkeys(SLEEP, 1.0))
    return (
        daily,
        pd.DataFrame([{"user": user, "height_cm": height, "gender": "F", "age": 47}]),
        dated(goals, "target_kg"),
    )


def build(*people, **options):
    return build_cohort(*map(pd.concat, zip(*people, strict=True)), **options)


def test_every_rule():
    data = build(
        person("reaches", [(50, 74.9)]),
        person("gains", [(50, 83)], [(0, 83)]),
        person("stops"),
        person("eases", [(90, 74)], [(0, 75), (30, 78)]),
        person("tightens", [(90, 75)], [(0, 75), (30, 70)]),
        person("undecided", [(200, 79)]),
        person("met", slope=-0.5),
        person("too far", goals=[(0, 55)]),
        person("set later", goals=[(40, 75)]),
        person("giant", height=250),
        person("implausible", slope=2),
        person("rare", days=9),
    )
    labels = dict(zip(data.groups, data.labels, strict=True))
    assert labels == {"reaches": 1, "gains": 1, "tightens": 1, "stops": 0, "eases": 0}
    assert data.details["dropped"].tolist() == [1, 1, 1, 5, 1, 0, 1, 1, 1]
    assert data.static[data.groups == "reaches"].tolist() == [[170, 1, 4, -5]]
    assert data.details["days_to_success"]["reaches 2024-01-12"] == 50


def test_the_future_reaches_no_input():
    won, lost = build(person("a", [(50, 60)])), build(person("a", [(50, 99)], [(0, 75), (20, 79)]))
    assert won.labels != lost.labels
    assert won.replace(labels=None).fingerprint() == lost.replace(labels=None).fingerprint()


def test_one_person_without_labels():
    daily, profile, _ = person("a")
    frames = (
        daily.drop(columns="user"),
        profile.drop(columns="user"),
        pd.DataFrame({"target_kg": [76]}),
    )
    data = build_cohort(*frames, labelled=False)
    assert (data.labels, data.static[0, -1]) == (None, -4)
    with pytest.raises(ValueError, match="1 runs with the objective undecided"):
        build_cohort(*frames)
    with pytest.raises(ValueError, match="under 10 weigh-ins"):
        build(person("a", days=5))


@pytest.mark.parametrize("seed", [0, 1])
def test_the_simulated_cohort(seed):
    data = zoo.datasets.simulate_weight_goals(3000, seed)
    assert (len(data), data.labels.mean(), data.modalities) == (
        3000,
        0.35,
        {"weight": 1, "sleep": 8, "steps": 1},
    )
    assert data.lengths.min() == 10 < np.median(data.lengths) < data.lengths.mean()
    assert 2300 < len(set(data.groups)) < 2700
    assert data.fingerprint() == zoo.datasets.simulate_weight_goals(3000, seed).fingerprint()


def test_other_gender_codes_are_not_misread():
    daily, profiles, goals = person("a", [(50, 74.9)])
    with pytest.raises(ValueError, match="'2' is not a known code"):
        build_cohort(daily, profiles.assign(gender=2), goals)


def test_an_undated_goal_is_answered_from_the_latest_data_or_refused():
    def logs(start, days, weight):
        dates = pd.date_range(start, periods=days)
        nights = dict.fromkeys(SLEEP, np.nan)
        return pd.DataFrame({"date": dates, "weight_kg": weight, "steps": 5000.0, **nights})

    def ask(latest):
        daily = pd.concat([logs("2020-01-01", 20, 72.0), latest])
        profile = pd.DataFrame([{"height_cm": 172, "gender": "f", "age": 44}])
        goal = pd.DataFrame({"target_kg": [75]})
        return zoo.datasets.build_cohort(daily, profile, goal, labelled=False)

    question = ask(logs("2024-01-01", 12, 80.0))
    assert question.lengths.tolist() == [12]
    assert question.static[0, question.static_names.index("objective_kg")] == -5
    with pytest.raises(ValueError, match="no run of 10 days in their last"):
        ask(logs("2024-01-01", 3, 80.0))
