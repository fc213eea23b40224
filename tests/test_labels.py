"""Which label a window gets, and from when. All data is made up."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo
from tests.helpers import quick

DAYS = pd.date_range("2024-01-01", periods=60)


def numbered(times):
    """Each value is its reading's number, plus a half so that it is no class."""
    return pd.Series(np.arange(len(times)) + 0.5, times)


def entries_ahead(data):
    return set((data.labels - np.nanmax(data.inputs()["x"][..., 0], axis=1)).tolist())


@given(
    st.integers(0, 23),
    st.integers(1, 50),
    st.sampled_from(["20min", "2h", "1D"]),
    st.sampled_from([None, "America/New_York"]),
)
def test_a_label_is_read_exactly_a_horizon_after_its_window(hour, horizon, stride, zone):
    minutes = pd.date_range("2024-10-25", "2024-11-12", freq="10min", tz=zone)
    label = numbered(minutes[(minutes.hour == hour) & (minutes.minute == 30)])
    recording = zoo.Recording({"x": numbered(minutes), "y": label})
    data = zoo.windows(recording, "2h", stride, labels="y", horizon=f"{horizon}h")
    assert len(data) >= len(label) - 4
    assert set(label.index[data.labels.astype(int)] - data.ends) == {pd.Timedelta(hours=horizon)}
    assert list(minutes[data.inputs()["x"][:, -1, 0].astype(int)]) == list(data.ends)


@pytest.mark.parametrize("days", [0, 1, 3])
@pytest.mark.parametrize("stride", ["1D", "7D"])
def test_an_evening_diary_is_of_its_own_day(days, stride):
    recording = zoo.Recording({"x": numbered(DAYS), "y": numbered(DAYS + pd.Timedelta("21h"))})
    data = zoo.windows(recording, "7D", stride, labels="y", horizon=f"{days}D")
    assert entries_ahead(data) == {days}
    assert len(data) == (53 - days) // int(stride[0]) + 1


@pytest.mark.parametrize("start", ["2024-03-01", "2024-10-15"])
def test_a_horizon_of_a_day_is_a_calendar_day(start):
    days = pd.date_range(start, periods=40, tz="America/New_York")
    hours = numbered(pd.date_range(days[0], days[-1], freq="h"))
    recording = zoo.Recording({"x": numbered(days), "hr": hours, "y": numbered(days)})
    data = zoo.windows(recording, "7D", "1D", labels="y", horizon="1D")
    assert entries_ahead(data) == {1}
    assert set(data.ends.hour) == {0}


@given(st.integers(0, 999), st.integers(1, 150), st.integers(1, 3), st.booleans(), st.booleans())
@settings(max_examples=100)
def test_a_jittery_diary_keeps_every_label_at_its_distance(seed, minutes, days, together, as_table):
    rng = np.random.default_rng(seed)
    x, y = (
        numbered(DAYS + pd.to_timedelta(20 * 60 + rng.uniform(-minutes, minutes, 60), "min"))
        for _ in range(2)
    )
    y = x if together else y
    if as_table:
        labels, signals = pd.DataFrame({"time": y.index, "label": y.to_numpy()}), {"x": x}
    else:
        labels, signals = "y", {"x": x, "y": y}
    data = zoo.windows(zoo.Recording(signals), "7D", "1D", labels=labels, horizon=f"{days}D")
    assert entries_ahead(data) == {days}
    assert len(data) >= 54 - days
    assert np.isfinite(data.inputs()["x"][-50:]).all()


@given(st.integers(0, 999), st.sampled_from([0.5, 16]), st.integers(1, 2))
def test_a_diary_with_missing_days_keeps_each_entry_on_its_day(seed, hours, days):
    rng = np.random.default_rng(seed)
    diary = numbered(DAYS + pd.to_timedelta(rng.uniform(7, 7 + hours, 60), "h"))
    diary = diary[(rng.random(60) < 0.85) | (hours > 1)]
    recording = zoo.Recording({"x": diary, "y": diary})
    data = zoo.windows(recording, "7D", "1D", labels="y", horizon=f"{days}D", min_coverage=0)
    assert len(data) >= len(diary) - 8 - days
    expected = data.labels[:, None] - days - np.arange(7)[::-1]
    found = data.inputs()["x"][..., 0]
    np.testing.assert_array_equal(found, np.where(np.isin(expected, diary), expected, np.nan))


@pytest.mark.parametrize("horizon", ["1h", "6h", "1D"])
def test_most_reads_no_entry_from_before_the_horizon(horizon):
    evenings = DAYS + pd.Timedelta("21h")
    hours = numbered(pd.date_range(DAYS[0], DAYS[-1], freq="h"))
    recording = zoo.Recording({"x": hours, "y": numbered(evenings)})
    data = zoo.windows(recording, "1D", labels="y", horizon=horizon, label_at="most")
    leads = evenings[data.labels.astype(int)] - data.ends - pd.Timedelta(horizon)
    assert len(data) > 55
    assert pd.Timedelta(0) <= leads.min() <= leads.max() < pd.Timedelta("1D")


def test_a_horizon_of_no_whole_steps_gets_no_allowance_for_jitter():
    diary = numbered(DAYS + pd.to_timedelta(np.random.default_rng(0).uniform(600, 640, 60), "min"))
    data = zoo.windows(zoo.Recording({"x": diary, "y": diary}), "5D", labels="y", horizon="25h")
    assert entries_ahead(data) == {2}


@pytest.mark.parametrize("horizon", [None, "2s"])
@pytest.mark.parametrize("beside", [True, False])
def test_a_dense_label_on_a_rough_clock_keeps_the_stride(horizon, beside):
    rng = np.random.default_rng(0)
    delays = rng.exponential(10, 6000) + 50 * (rng.random(6000) < 0.05)
    times = np.maximum.accumulate(10 * np.arange(6000) + delays).astype(int)
    stamps = times if beside else np.sort(rng.integers(0, 60_000, 6000))
    signals = {
        "x": numbered(times),
        "state": pd.Series(np.where(stamps < 30_000, "a", "b"), stamps),
    }
    data = zoo.windows(
        zoo.Recording(signals, time_unit="ms"), "1s", labels="state", horizon=horizon
    )
    assert 56 <= len(data) <= 60
    assert data.ends.dtype.kind == "i"
    seconds = data.ends / 1000 + 2 * bool(horizon)
    clear = abs(seconds - 30) > 0.2
    assert ((data.labels == "b") == (seconds > 30))[clear].all()


@pytest.mark.parametrize("hours", [(8, 12, 16, 20), range(8, 21)])
def test_daytime_readings_have_a_label_each_day(hours):
    chart = numbered(pd.DatetimeIndex([day + pd.Timedelta(hours=h) for day in DAYS for h in hours]))
    recording = zoo.Recording({"x": chart, "y": chart})
    data = zoo.windows(recording, "2D", "1D", labels="y", horizon="1D", min_coverage=0.3)
    assert (len(data), entries_ahead(data)) == (57, {len(hours)})


def test_a_list_of_changes_labels_the_time_between_them():
    stages = pd.Series(["a", "b", "a", "c"], [0, 10, 20, 60])
    recording = zoo.Recording({"x": pd.Series(np.ones(80)), "stage": stages})
    assert "".join(zoo.windows(recording, 10, labels="stage", label_at="most").labels) == "abaaaacc"


def test_a_mean_after_a_horizon_starts_at_the_horizon():
    ramp = pd.Series(np.arange(100.0))
    data = zoo.windows(
        zoo.Recording({"x": ramp, "y": ramp}), 10, labels="y", horizon=5, label_at="mean"
    )
    assert data.labels[0] == np.mean(range(15, 25))


def test_a_label_inside_another_signal_is_refused():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=["HR", "y", "z"])
    for name in ("hr", "target"):
        recording = zoo.Recording({"vitals": frame, name: frame["HR"]})
        with pytest.raises(ValueError, match="'vitals', which would give the answer away"):
            zoo.windows(recording, 10, labels=name)
        assert len(zoo.windows(recording, 10, labels=name, horizon=1)) == 9
    assert (
        len(zoo.windows(zoo.Recording({"acc": frame, "y": frame["HR"] + 1}), 10, labels="y")) == 10
    )


def coded(codes, shortest=200, seed=0):
    rng = np.random.default_rng(seed)
    labels = pd.Series(
        np.repeat(rng.choice(codes, 60), rng.integers(shortest, 2 * shortest + 1, 60))
    )
    return zoo.Recording({"x": pd.Series(rng.normal(size=len(labels))), "state": labels}, seed)


@pytest.mark.parametrize(
    "codes", [(1, 4, 24), (100, 200, 300), (0, 1, 2, 3, 4, 5, 6, 7, 12, 13, 24)]
)
def test_class_codes_are_not_averaged(codes):
    assert set(zoo.windows(coded(codes), 50, labels="state").labels) <= set(codes)


def test_codes_that_could_be_measurements_ask_and_whole_measurements_are_averaged():
    with pytest.raises(ValueError, match="label_at"):
        zoo.windows(coded((21, 22, 23)), 50, labels="state")
    declared = coded((21, 22, 23))
    declared.signals["state"] = declared.signals["state"].astype("category")
    assert set(zoo.windows(zoo.Recording(declared.signals), 50, labels="state").labels) == {
        21,
        22,
        23,
    }
    pulse = pd.Series(70 + np.random.default_rng(0).integers(-1, 2, 500).cumsum())
    data = zoo.windows(zoo.Recording({"x": pulse * 0.0, "pulse": pulse}), 50, labels="pulse")
    np.testing.assert_allclose(data.labels, pulse.groupby(pulse.index // 50).mean())


def test_a_classifier_never_averages_its_labels():
    blocks = pd.DataFrame({"start": range(0, 1200, 200), "end": range(200, 1400, 200)})
    training = zoo.windows(
        coded((21, 22)), 20, labels=blocks.assign(label=[21, 22] * 3), signals=["x"]
    )
    model = quick("linear").fit(training)
    assert set(model.windows(coded((21, 22), 35), "state").labels) == {21, 22}


@given(st.integers(0, 999), st.sampled_from([10, 4]), st.booleans())
def test_most_gives_the_label_that_covers_most(seed, stride, as_signal):
    rng = np.random.default_rng(seed)
    names = np.repeat(rng.choice(["a", "b", "c", None], 40), rng.integers(1, 12, 40))
    names[:30], names[-30:] = "a", "b"
    spells = pd.Series(names, dtype=object)
    recording = zoo.Recording({"x": pd.Series(np.arange(len(names)) * 1.0), "stage": spells})
    rows = pd.DataFrame({"start": spells.index, "end": spells.index + 1, "label": spells})
    labels = "stage" if as_signal else pd.concat([rows, rows[::3]]).sample(frac=1, random_state=0)
    data = zoo.windows(recording, 10, stride, labels=labels, signals=["x"], label_at="most")
    expected = {}
    for start in range(0, len(names) - 9, stride):
        inside = [name for name in names[start : start + 10] if name]
        if len(inside) >= 5:
            expected[start + 10] = max(inside, key=inside.count)
    assert dict(zip(data.ends, data.labels, strict=True)) == expected


def test_a_recording_without_a_subject_takes_no_ones_labels():
    ones = {"x": pd.Series(np.ones(100))}
    labels = pd.DataFrame({"subject": [1], "start": 0, "end": 100, "label": "ill"})
    data = zoo.windows([zoo.Recording(ones, 1), zoo.Recording(ones)], 10, labels=labels)
    assert (len(data), data.details["dropped"]["subjects without any window"]) == (10, 1)
    assert len(set(zoo.windows([zoo.Recording(ones, 1), zoo.Recording(ones, "1")], 10).groups)) == 1


@pytest.mark.parametrize("durations", [False, True])
def test_nights_that_each_start_at_0_are_told_apart_by_name(durations):
    times = (lambda x: pd.to_timedelta(x, "s")) if durations else (lambda x: x)
    signals, length = (
        {"x": pd.Series(np.ones(100), times(np.arange(100)))},
        "50s" if durations else 50,
    )
    nights = [zoo.Recording(signals, "A", name=name) for name in ("mon", "tue")]
    labels = pd.DataFrame(
        {"subject": "A", "start": times([0, 0]), "end": times([100, 50]), "label": [1, 2]}
    )
    with pytest.raises(ValueError, match=r"fits the recordings \['mon', 'tue'\].*`recording`"):
        zoo.windows(nights, length, labels=labels)
    data = zoo.windows(nights, length, labels=labels.assign(recording=["mon", "tue"]))
    assert (data.recordings.tolist(), data.labels.tolist()) == (["mon", "mon", "tue"], [1, 1, 2])
    assert set(data.groups) == {"A"}
    unnamed = [zoo.Recording(signals, "A")] * 2
    assert zoo.windows(unnamed, length, labels=labels.assign(recording=[1, 0])).labels.tolist() == [
        2,
        1,
        1,
    ]
    with pytest.raises(ValueError, match="the recordings are"):
        zoo.windows(nights, length, labels=labels.assign(recording="wed"))


def test_the_positive_class_is_the_one_drawn():
    recording = coded((0, 1))
    recording.signals["state"] = recording.signals["state"].map({0: "bed", 1: "up"})
    model = quick("linear", positive="bed").fit(zoo.windows(recording, 50, labels="state"))
    axis = model.plot_over(recording).axes[-1]
    assert axis.get_ylabel() == "p_bed"
    np.testing.assert_allclose(axis.lines[0].get_ydata(), model.predict_over(recording)["p_bed"])
