"""Recordings and windows. All signals here are made up."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from tests.helpers import quick
from zoo.tasks.splitting import make_folds, validation_split

START = pd.Timestamp("2024-03-01 09:00")


def at(seconds):
    return START + pd.to_timedelta(seconds, unit="s")


def signal(rate, seconds=120, seed=0, start=0):
    times = start + np.arange(int(rate * seconds)) / rate
    return pd.Series(np.random.default_rng(seed).normal(size=len(times)).astype("f"), at(times))


def recording(subject="a", seed=0, seconds=120):
    rng = np.random.default_rng(seed)
    lab = pd.Series(rng.normal(size=25), at(np.sort(rng.uniform(0, seconds, 25)).round(3)))
    signals = {"fast": signal(8, seconds, seed), "slow": signal(1, seconds, seed + 1), "lab": lab}
    return zoo.Recording(signals, subject, {"age": 30 + seed})


def blocks(subjects="a"):
    rows = [(s, at(3), at(55), "rest") for s in subjects]
    rows += [(s, at(60), at(118), "work") for s in subjects]
    return pd.DataFrame(rows, columns=["subject", "start", "end", "label"])


@cache
def fitted():
    recordings = [recording(s, n) for n, s in enumerate("abcdef")]
    return quick("linear").fit(zoo.windows(recordings, "10s", "5s", labels=blocks("abcdef")))


def changed_after(source, moment):
    """Other values from `moment` on, and half of those readings gone."""
    signals = {
        name: pd.concat([s[s.index < moment], s[s.index >= moment][::2] + 100])
        for name, s in source.signals.items()
    }
    return zoo.Recording(signals, source.subject, source.static)


def test_windows_lie_inside_intervals_and_equal_pandas_slices():
    source = recording()
    data = zoo.windows(source, "10s", "7s", labels=blocks())
    assert list(data.ends) == list(at([*range(13, 56, 7), *range(70, 119, 7)]))
    assert list(data.labels) == ["rest"] * 7 + ["work"] * 7
    assert set(data.groups) == {"a"}
    for name in ("fast", "slow"):
        values = source.signals[name]
        for cut, end in zip(data.inputs()[name], data.ends, strict=True):
            inside = (values.index >= end - pd.Timedelta("10s")) & (values.index < end)
            np.testing.assert_array_equal(cut[:, 0], values[inside])


def test_rates_are_inferred_through_jitter_and_dropouts():
    values, rng = signal(4), np.random.default_rng(0)
    shaken = values.set_axis(values.index + pd.to_timedelta(rng.uniform(0, 0.02, 480), unit="s"))
    data = zoo.windows(zoo.Recording({"eda": shaken.drop(shaken.index[100:112])}), "20s")
    assert data.rates == {"eda": pytest.approx(4, rel=1e-3)}
    assert data.coverage[1] == pytest.approx(68 / 80, abs=1.1 / 80)
    assert np.isnan(data.inputs()["eda"][1]).sum() == 12


@given(st.integers(0, 99), st.integers(1, 11))
def test_nothing_after_a_windows_end_changes_its_inputs_or_prediction(seed, number):
    source, model = recording(seed=seed), fitted()
    whole = model.windows(source, stride="10s")
    other = model.windows(changed_after(source, at(10 * number)), stride="10s")
    for name, values in whole[:number].inputs().items():
        np.testing.assert_array_equal(other[:number].inputs()[name], values)
    np.testing.assert_allclose(
        model.predict_proba(other[:number]), model.predict_proba(whole[:number]), atol=1e-6
    )


@given(st.integers(0, 99), st.floats(40, 110), st.integers(0, 20))
def test_an_events_window_ends_a_horizon_before_it(seed, second, horizon):
    source, moment = recording(seed=seed), at(round(second, 2))
    events = pd.DataFrame({"subject": "a", "time": [moment], "label": 1})
    last = moment - pd.Timedelta(seconds=horizon)

    def inputs(given):
        rates = {"fast": 8, "slow": 1, "lab": 1}
        return zoo.windows(given, "15s", labels=events, horizon=f"{horizon}s", rates=rates).inputs()

    before, after = inputs(source), inputs(changed_after(source, last + pd.Timedelta("1ms")))
    for name, values in before.items():
        np.testing.assert_array_equal(after[name], values)
    assert before["fast"][0, -1, 0] == source.signals["fast"][:last].iloc[-1]


@given(st.integers(0, 99), st.integers(96, 950))
def test_predicting_over_a_shorter_recording_gives_the_start_of_the_whole(seed, eighths):
    source = recording(seed=seed)
    whole = fitted().predict_over(source, "3s")
    short = fitted().predict_over(source.between(end=at(eighths / 8 - 0.001)), "3s")
    assert len(short) == (eighths / 8 - 10) // 3 + 1
    pd.testing.assert_frame_equal(short, whole[: len(short)], atol=1e-6)


@given(st.integers(0, 999), st.integers(1, 5))
def test_overlapping_windows_never_meet_across_a_split(seed, subjects):
    recordings = [recording(n, n, 300) for n in range(subjects)]
    data = zoo.windows(recordings, "10s", "2s", labels="slow", signals=["fast"])
    splits = [validation_split(data, None, 0.2, seed), *make_folds(data, None, "time", seed)]
    splits += make_folds(data, None, max(2, subjects), seed)
    for train, test in splits:
        for subject in set(data.groups[train]) & set(data.groups[test]):
            before, after = (
                data.ends[rows[data.groups[rows] == subject]] for rows in (train, test)
            )
            assert after.min() - before.max() >= pd.Timedelta("10s")


def daily():
    days = pd.date_range("2024-01-01", periods=10)
    signals = {"steps": pd.Series(100.0 + np.arange(10), days), "mood": pd.Series(range(10), days)}
    return zoo.Recording(signals, "a")


def test_a_labelling_signal_is_read_after_the_horizon_and_is_no_input():
    data = zoo.windows(daily(), "3D", "1D", labels="mood", horizon="1D")
    assert list(data.channels) == ["steps"]
    assert data.labels.tolist() == list(range(3, 10))
    assert data.inputs()["steps"][0, :, 0].tolist() == [100, 101, 102]
    past = zoo.windows(daily(), "3D", "1D", labels="mood", horizon="1D", signals=["mood"])
    assert (past.inputs()["mood"][:, -1, 0] + 1 == past.labels).all()
    with pytest.raises(ValueError, match="give the answer away"):
        zoo.windows(daily(), "3D", labels="mood", signals=["mood", "steps"])


def test_partial_windows_and_a_measurements_mean():
    partial = zoo.windows(daily(), "3D", "1D", labels="mood", partial=True)
    assert partial.lengths.tolist() == [1, 2] + [3] * 8
    data = zoo.windows(recording(), "10s", labels="slow", signals=["fast"])
    expected = recording().signals["slow"].resample("10s").mean()
    np.testing.assert_allclose(data.labels, expected, atol=1e-6)


def test_what_was_dropped_is_counted_and_poor_windows_predict_nan():
    source = recording()
    gappy = {n: s.drop(s[at(14) : at(22)].index) for n, s in source.signals.items()}
    gappy = zoo.Recording(gappy, "a", source.static)
    data = zoo.windows([gappy, recording("unlabelled")], "10s", labels=blocks())
    assert len(data) == 9
    assert [count for count in data.details["dropped"] if count] == [1, 1]
    frame = fitted().predict_over(gappy, "10s")
    assert frame["prediction"].isna().tolist() == (frame["coverage"] < 0.7).tolist()
    assert frame["prediction"].isna().sum() == 1


def test_windows_are_views():
    data = zoo.windows(recording(), "60s", "1s")
    assert data.tracks["fast"].values.size <= 8 * 120


def test_text_signals_are_categories():
    posture = pd.Series(np.repeat(["sit", "walk"], 60), signal(1).index)
    data = zoo.windows(zoo.Recording({"hr": signal(1), "posture": posture}), "60s")
    assert data.inputs()["posture"].mean(axis=1).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        (
            lambda: zoo.windows(zoo.Recording({"a": signal(1), "b": signal(1, start=900)}), "9s"),
            "overlap",
        ),
        (lambda: zoo.Recording({"a": signal(1), "b": signal(1).tz_localize("UTC")}), "zone"),
        (
            lambda: zoo.windows(
                zoo.Recording({"a": signal(1).tz_localize("UTC")}, "a"), "9s", labels=blocks()
            ),
            "zone",
        ),
        (
            lambda: zoo.windows(
                recording(), "9s", labels=blocks().assign(start=at(900), end=at(990), label="x")
            ),
            "outside",
        ),
        (
            lambda: zoo.windows(recording(), "9s", labels=blocks().assign(start=at(0))),
            "different labels",
        ),
        (lambda: zoo.windows(recording(), "500ms"), "shorter than.*'slow'"),
        (
            lambda: fitted().predict_over(
                zoo.Recording({**recording().signals, "fast": signal(4)})
            ),
            "'fast'.* 4 Hz, where 8 Hz",
        ),
        (lambda: fitted().predict_over(recording().select("fast")), "lacks the signal 'slow'"),
    ],
)
def test_impossible_cuts_name_the_cause(cut, message):
    with pytest.raises(ValueError, match=message):
        cut()


def test_a_saved_model_remembers_its_window_and_draws_its_predictions(tmp_path):
    fitted().save(tmp_path / "m.zoo")
    model = zoo.load(tmp_path / "m.zoo")
    frame = model.predict_over(recording())
    assert list(frame) == ["end", "coverage", "prediction", "p_rest", "p_work"]
    pd.testing.assert_frame_equal(frame, fitted().predict_over(recording()))
    assert len(model.plot_over(recording(), labels=blocks()).axes) == 5


def test_a_folder_of_tables_gives_the_same_windows(tmp_path):
    frame = pd.DataFrame(daily().signals).rename_axis("Date")
    frame.to_csv(tmp_path / "a.csv")
    (frame + 1).to_csv(tmp_path / "b.csv", sep=";", date_format="%d %b %Y")
    layout = {"time": "date", "label": "mood", "modalities": {"steps": ["steps"]}}
    for path in (tmp_path, tmp_path / "*.csv"):
        data = zoo.read_table(path, window="3D", stride="1D", horizon="1D", **layout)
        expected = zoo.windows(daily(), "3D", "1D", labels="mood", horizon="1D")
        np.testing.assert_array_equal(data.inputs()["steps"][:7], expected.inputs()["steps"])
        assert data.labels.tolist() == [*range(3, 10), *range(4, 11)]
        assert data.groups.tolist() == ["a"] * 7 + ["b"] * 7


def test_windows_of_heartbeats_make_pairs():
    recordings, labels = zoo.datasets.simulate_wrist(3, 10)
    beats = zoo.windows(recordings, "40s", labels=labels, signals=["ibi"])
    pairs = zoo.Pairs.from_windows(beats, prefer=["calm", "stress"])
    means = zoo.hrv.features(pairs.recordings).groupby(pairs.about["condition"])["mean_nn"].mean()
    assert means["calm"] > means["stress"]
    assert (pairs.about["condition"][pairs.index[:, 0]] == "calm").all()


def test_recordings_and_windows_display_their_facts_as_text():
    source = zoo.Recording({"<b>": signal(8)}, "<i>")
    for shown in (source._repr_html_(), zoo.windows(source, "10s")._repr_html_()):
        assert "8 Hz" in shown
        assert "&lt;b&gt;" in shown
