"""Heartbeats in classifiers and regressors. All of these hearts are simulated."""

import keras
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from tests.helpers import quick
from zoo.engine.tensors import TENSORS
from zoo.storage.export.run_exported import run
from zoo.transforms.base import batch_from_tensors
from zoo.transforms.heart_rhythm import HeartRhythm
from zoo.transforms.preparation import Inputs, Preparation
from zoo.transforms.window_features import dense_segments

START = pd.Timestamp("2024-03-01 23:00")


def steady(count, rng, mean=800):
    return mean + 40 * np.sin(np.arange(count) * 1.3) + rng.normal(0, 8, count)


def timed(rr):
    return pd.Series(rr, START + pd.to_timedelta(np.cumsum(rr), "ms"))


def night(subject, unit=1, **keywords):
    """Ten minutes with ectopic beats, then ten of fibrillation at the same mean rate."""
    rng = np.random.default_rng(subject)
    mean = rng.uniform(650, 950)
    first = steady(int(600_000 / mean), rng, mean)
    first[5::9] *= 0.6
    first[6::9] *= 1.4
    rr = np.r_[first, mean * rng.uniform(0.7, 1.3, len(first))].round()
    signal = timed(rr)
    edges = [START, signal.index[len(first)], signal.index[-1]]
    labels = {"subject": subject, "start": edges[:2], "end": edges[1:], "label": ["other", "af"]}
    return zoo.Recording({"rr": signal / unit}, subject, **keywords), pd.DataFrame(labels)


def nights(subjects, length="30s", cutting=None, **keywords):
    recordings, labels = zip(*(night(subject, **keywords) for subject in subjects), strict=True)
    return zoo.windows(recordings, length, labels=pd.concat(labels), **(cutting or {}))


@pytest.mark.parametrize("model", ["gbdt", "linear", "xlstm", "rocket"])
def test_cleaning_does_not_hide_fibrillation(model):
    fitted = quick(model).fit(nights(range(8)))
    assert fitted.score(nights(range(8, 12))) > 0.95


@given(st.integers(0, 999), st.sampled_from([330, 600, 1400]), st.sampled_from([1, 1000]))
def test_every_beat_has_a_step_of_its_own(seed, mean, unit):
    signal = timed(steady(400, np.random.default_rng(seed), mean).round()) / unit
    data = zoo.windows(zoo.Recording({"rr": signal}), "20s")
    assert (data.beats, data.rates) == (["rr"], {"rr": 4})
    for values, end in zip(data.inputs()["rr"], data.ends, strict=True):
        inside = signal[(signal.index >= end - pd.Timedelta("20s")) & (signal.index < end)]
        np.testing.assert_allclose(values[~np.isnan(values)], inside, rtol=1e-6)


@given(st.integers(0, 999), st.floats(0, 0.3))
def test_the_rhythm_and_its_variability_equal_the_obvious_ones(seed, lost):
    rng = np.random.default_rng(seed)
    rr = steady(70, rng).round()
    rr[rng.integers(70)] *= 2
    rr[1:-1][rng.random(68) < lost] = np.nan
    data = zoo.Sequences({"rr": [rr]}, beats=["rr"])
    steps = data.inputs()["rr"][0, :, 0]
    cleaned, places = zoo.hrv.clean(rr)[~np.isnan(rr)], np.flatnonzero(~np.isnan(steps))
    known = ~np.isnan(cleaned)
    expected = np.interp(np.arange(len(steps)), places[known], cleaned[known])
    rhythm = HeartRhythm.fit(data, with_features=False)(data).inputs()["rr"][0, :, 0]
    near = abs(np.arange(len(steps))[:, None] - places[known]).min(axis=1) <= 8
    np.testing.assert_allclose(rhythm, np.where(near, expected, np.nan), rtol=1e-5)
    level, sdnn, rmssd = HeartRhythm.fit(data, with_features=True)(data).features[0, :3]
    found = np.exp([level, sdnn, rmssd]) - [0, 2, 2]
    reference = zoo.hrv.features([rr], clean=True).loc[0, ["mean_nn", "sdnn", "rmssd"]]
    np.testing.assert_allclose(found, reference, rtol=1e-4)


@pytest.mark.parametrize("features", ["all", "none"])
def test_awkward_beats_are_prepared_alike_alone_and_on_tensors(features):
    rng = np.random.default_rng(0)
    lists = [steady(count, rng).round() for count in rng.integers(20, 60, 12)]
    lists += [np.full(40, 800), 700 + np.arange(40), np.tile([800, 1000], 20), [800], [np.nan]]
    lists += [np.r_[np.full(9, 800), 9000, 100, np.full(9, 810)]]
    data = zoo.Sequences({"rr": lists}, beats=["rr"])
    preparation, together = Preparation.fit(data, Inputs("steps", features=features))
    raw = {"rr": keras.ops.convert_to_tensor(data.inputs()["rr"])}
    batch = preparation.apply(batch_from_tensors(raw, data.paces, TENSORS), TENSORS)
    found = np.swapaxes(batch.signals["rr"], 1, 2)
    np.testing.assert_allclose(found, together.inputs()["rr"], atol=1e-4)
    if features == "all":
        np.testing.assert_allclose(batch.features, together.features, atol=1e-3)
        alone = [preparation(data[row]).features[0] for row in range(len(data))]
        np.testing.assert_allclose(alone, together.features, atol=1e-5)


def test_units_and_clocks_give_the_same_model():
    expected = quick("linear").fit(data := nights(range(6))).predict_proba(data)
    in_seconds = nights(range(6), unit=1000)
    found = quick("linear").fit(in_seconds).predict_proba(in_seconds)
    np.testing.assert_allclose(found, expected, atol=1e-3)
    signal = night(0)[0].signals["rr"]
    seconds = (signal.index - signal.index[0]).total_seconds()
    reference = zoo.windows(zoo.Recording({"rr": signal}), "30s").inputs()["rr"]
    for ticks, beats in [(1, None), (1000, None), (250, ["rr"])]:
        recording = zoo.Recording({"rr": signal.set_axis(seconds * ticks)}, beats=beats)
        data = zoo.windows(recording, 30 * ticks)
        assert data.rates["rr"] == pytest.approx(4 / ticks)
        np.testing.assert_array_equal(data.inputs()["rr"], reference)


def test_a_model_remembers_which_signals_are_beats(tmp_path):
    said, denied = nights(range(6), beats=["rr"]), nights(range(6), beats=[])
    assert (said.beats, denied.beats) == (["rr"], [])
    assert nights(range(2), cutting={"beats": []}, beats=["rr"]).beats == []
    for train, other in [(said, denied), (denied, said)]:
        quick("linear").fit(train).save(tmp_path / "a.zoo")
        model = zoo.load(tmp_path / "a.zoo")
        assert model.windows(night(7)[0]).beats == train.beats
        np.testing.assert_allclose(
            model.predict_proba(other), model.predict_proba(train), atol=1e-5
        )
        rr = night(7)[0].signals["rr"]
        in_packets = zoo.Recording({"rr": rr.set_axis(rr.index.ceil("5s"))}, beats=other.beats)
        with pytest.raises(ValueError, match="same `beats`"):
            model.predict(zoo.windows(in_packets, "30s", rates=None if other.beats else {"rr": 1}))


def test_a_paced_heart_needs_saying_only_in_training():
    paced = zoo.Recording({"rr": timed(np.full(300, 1000.0))})
    assert zoo.windows(paced, "30s").beats == []
    assert zoo.windows(paced, "30s", beats=["rr"]).beats == ["rr"]
    model = quick("gbdt").fit(nights(range(6)))
    assert set(model.predict_over(paced, allow_shift=True)["prediction"]) == {"other"}


def test_mistakes_about_beats_are_named():
    (first, _), (in_seconds, _) = night(0), night(1, unit=1000)
    rate = zoo.Recording({"rr": 60_000 / first.signals["rr"]}, beats=["rr"])
    denying = night(1, beats=[])[0]
    for recordings, keywords, message in [
        (rate, {}, "Is it a heart rate"),
        (first, {"beats": ["r"]}, "Did you mean 'rr'"),
        (first, {"beats": ["rr"], "rates": {"rr": 1}}, "both"),
        ([first, first, in_seconds], {"beats": ["rr"]}, "all in seconds"),
        ([night(0, beats=["rr"])[0], denying], {}, "disagree"),
    ]:
        with pytest.raises(ValueError, match=message):
            zoo.windows(recordings, "30s", **keywords)
    model, rr = quick("linear").fit(nights(range(4))), first.signals["rr"]
    for wrong in (rr / 1000, rr / 4, 60_000 / rr):  # seconds, samples at 250 Hz, and a rate
        with pytest.raises(ValueError, match="no heartbeat in ms"):
            model.predict_over(zoo.Recording({"rr": wrong}))


def test_a_model_that_met_no_gaps_does_not_judge_a_window_with_few_beats():
    def gappy(recording):
        rr = recording.signals["rr"]
        return recording.with_signals({"rr": rr[rr.index.second % 30 < 10]})

    new = night(9)[0]
    model = quick("linear").fit(nights(range(4)))
    assert model.predict_over(new)["coverage"].min() > 0.9
    found = model.predict_over(gappy(new))
    assert found["prediction"].isna().all()
    assert found["coverage"].median() == pytest.approx(1 / 3, abs=0.03)
    recordings, labels = zip(*map(night, range(4)), strict=True)
    data = zoo.windows(list(map(gappy, recordings)), "30s", labels=pd.concat(labels))
    assert quick("linear").fit(data).predict_over(gappy(new))["prediction"].notna().all()


def test_a_model_of_a_series_takes_a_column_of_any_name():
    model, recording = quick("linear").fit(nights(range(4))), night(9)[0]
    renamed = zoo.Recording({"rr": recording.signals["rr"].to_frame("rr_ms")})
    pd.testing.assert_frame_equal(model.predict_over(renamed), model.predict_over(recording))


def test_lists_of_intervals_and_tables_are_beats_too():
    data = nights(range(6))
    lists = [rr[~np.isnan(rr)] for rr in data.to_list()]
    listed = zoo.Sequences({"rr": lists}, labels=data.labels, groups=data.groups, beats=["rr"])
    recording, _ = night(9)
    said = quick("linear").fit(listed).predict_over(recording)["prediction"]
    assert (said[:18] == "other").all()
    assert (said[-18:] == "af").all()
    frame = recording.signals["rr"].rename("rr").rename_axis("t").reset_index().assign(who="A")
    columns = {"id": "who", "time": "t", "modalities": {"rr": "rr"}, "window": "30s"}
    assert zoo.Sequences.from_frame(frame, **columns).beats == ["rr"]
    assert zoo.Sequences.from_frame(frame, **columns, beats=[]).beats == []


def test_a_network_of_beats_exports_and_explains(tmp_path):
    fitted, new = quick().fit(nights(range(5))), nights([6])
    fitted.export(tmp_path / "a.tflite")
    found = run("litert", str(tmp_path / "a.tflite"), fitted.export_inputs(new))
    np.testing.assert_allclose(found, fitted.predict_proba(new), atol=1e-4)
    assert zoo.describe_export(tmp_path / "a.tflite")["beats"] == {"rr": "ms"}
    explained = fitted.explain(new[:1])
    change = explained.prediction - explained.reference
    assert explained.frame["contribution"].sum() == pytest.approx(change[0], abs=1e-5)


def test_a_dense_signal_with_a_few_holes_keeps_its_dense_features():
    rng, labels = np.random.default_rng(0), np.arange(120) % 2
    waves = np.sin(np.arange(128) * (0.6 + 0.1 * labels[:, None]) + rng.uniform(0, 7, (120, 1)))
    holed = np.where(
        rng.random(waves.shape) < 0.15, np.nan, waves + rng.normal(0, 0.3, waves.shape)
    )
    data = zoo.Sequences({"x": holed[..., None]}, labels=labels)
    assert quick("linear").fit(data[:80]).score(data[80:]) > 0.95
    sparse = np.where(rng.random(waves.shape) < 0.6, np.nan, waves)
    assert not dense_segments(zoo.Sequences({"x": sparse[..., None]}))


def test_windows_in_another_unit_are_refused_whatever_is_allowed():
    model, in_seconds = quick(warm_start=True).fit(nights(range(4))), nights(range(4), unit=1000)
    for call in (model.fit, lambda data: model.predict(data, allow_shift=True)):
        with pytest.raises(ValueError, match="in milliseconds"):
            call(in_seconds)


def test_rows_that_were_saved_twice_count_once():
    rr = night(0)[0].signals["rr"]
    once, twice = (
        zoo.windows(zoo.Recording({"rr": signal}), "30s")
        for signal in (rr, pd.concat([rr[:900], rr[600:]]).sort_index())
    )
    np.testing.assert_array_equal(twice.inputs()["rr"], once.inputs()["rr"])
    pd.testing.assert_frame_equal(zoo.hrv.features(twice), zoo.hrv.features(once))


def test_listed_beats_go_beside_a_signal_at_their_own_rate():
    lists, eda = [np.full(40, 800), np.full(30, 900)], np.ones((2, 120, 1))
    data = zoo.Sequences({"rr": lists, "eda": eda}, beats=["rr"], rates={"eda": 4})
    assert np.isfinite(data.inputs()["rr"]).sum(axis=(1, 2)).tolist() == [40, 30]
    assert np.isfinite(data.inputs()["eda"]).sum() == 240
    with pytest.raises(ValueError, match="on steps already"):
        zoo.Sequences({"rr": data.select(["rr"]).to_list()}, beats=["rr"])


def test_a_model_of_whole_waves_reads_waves_with_holes():
    rng = np.random.default_rng(0)
    rates = rng.uniform(50, 120, 300)
    waves = np.sin(np.arange(512) * rates[:, None] * np.pi / 30 / 32 + rng.uniform(0, 7, (300, 1)))
    waves += rng.normal(0, 0.05, waves.shape)
    model = quick("linear", zoo.Regressor).fit(
        zoo.Sequences({"x": waves[:200, :, None]}), rates[:200]
    )
    holed = np.where(rng.random((100, 512)) < 0.05, np.nan, waves[200:])
    found = model.predict(zoo.Sequences({"x": holed[..., None]}))
    assert abs(found - rates[200:]).mean() < 1.5


@given(st.integers(0, 999), st.sampled_from(["100ms", "1s"]))
def test_beats_are_known_through_rounded_stamps_and_losses_together(seed, stamp):
    rng = np.random.default_rng(seed)
    rr = timed(steady(3000, rng, 800 + 120 * np.sin(np.arange(3000) / 150)))
    rr = rr[np.repeat(rng.random(300) > 0.3, 10)]
    rr = rr.set_axis(rr.index.floor(stamp))
    assert zoo.windows(zoo.Recording({"rr": rr}), "30s").beats == ["rr"]
    times = pd.to_timedelta(np.cumsum(rng.uniform(0.5, 1.1, len(rr))), "s")
    assert zoo.windows(zoo.Recording({"x": rr.set_axis(times)}), "30s").beats == []
