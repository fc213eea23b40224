"""No feature is rounding noise: a window gives the same alone, in a batch and in an export."""

from dataclasses import replace

import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo
from benchmarks import tasks
from tests.helpers import quick
from zoo.data.intervals import UNITS
from zoo.data.samples import read_samples
from zoo.engine.tensors import TENSORS
from zoo.storage.export.examples import examples
from zoo.storage.export.function import ExportedFunction
from zoo.storage.export.run_exported import run
from zoo.transforms.base import batch_of
from zoo.transforms.operations import ARRAYS
from zoo.transforms.preparation import Inputs, Preparation
from zoo.transforms.scaling import Scaler
from zoo.transforms.steps import Magnitudes

SEEDS = st.integers(0, 999)
SCALED_TOLERANCE = 1e-3  # in deviations of one feature among hundreds
SIGNALS = {
    "constant": lambda time, rng: 0 * time + rng.normal(36.6, 0.3),
    "hours": lambda time, rng: time + rng.integers(300),
    "line": lambda time, rng: 0.1 * time + rng.uniform(0, 300),
    "stairs": lambda time, rng: time // 4 * 0.1 + rng.integers(9),
    "temperature": lambda time, rng: rng.normal(36.6, 0.03, len(time)).round(1),
    "pressure": lambda time, rng: rng.normal(1013, 0.03, len(time)).round(2),
    "spikes": lambda time, rng: rng.random(len(time)) < 0.05,
    "square": lambda time, rng: (time + rng.integers(8)) // 4 % 2,
    "sine": lambda time, rng: np.sin(np.pi * time / 4 + rng.uniform(0, 6)),
}
BEATS = {
    "constant": lambda beat, rng: 0 * beat + rng.uniform(600, 1100),
    "paced": lambda beat, rng: 0 * beat + 1000,
    "linear": lambda beat, rng: beat + rng.integers(600, 1100),
    "alternating": lambda beat, rng: beat % 2 * 50 + rng.integers(600, 1100),
    "quantised": lambda beat, rng: 10 * (rng.integers(-3, 4, len(beat)) + rng.integers(60, 110)),
    "at the limit": lambda beat, rng: (4 + (rng.random(len(beat)) < 0.1)) * rng.integers(150, 270),
    "one late": lambda beat, rng: 800 + 4 * (beat == rng.choice(beat)),
}


def gravity(length, rng):
    """As a phone reports it: a direction of fixed size, rounded to a few digits."""
    direction = rng.normal(size=3) + rng.normal(0, 0.03, (length, 3)).cumsum(axis=0)
    size = np.linalg.norm(direction, axis=1, keepdims=True)
    return (9.80665 * direction / size).round(rng.integers(4, 8))


def awkward(seed, count=40, ragged=True, gaps=True):
    """With `gaps`, a few windows have a long run of NaN at the start or the end."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(20, 41, count) if ragged else np.full(count, 32)
    signals = [
        np.column_stack([make(np.arange(length), rng) for make in SIGNALS.values()])
        for length in lengths
    ]
    if gaps:
        signals[0][:17], signals[1][3:] = np.nan, np.nan
    modalities = {"signals": signals, "gravity": [gravity(length, rng) for length in lengths]}
    return zoo.Sequences(modalities, labels=np.arange(count) % 2)


def on_tensors(ranker, samples):
    given = {"samples": keras.ops.convert_to_tensor(samples, "float32")}
    return ExportedFunction(ranker.fitted_).prepared(given)


def prepared_alone(preparation, data):
    return [preparation(data[row : row + 1]) for row in range(len(data))]


@settings(max_examples=12)
@given(SEEDS, st.booleans(), st.booleans(), st.booleans(), st.sampled_from(["all", "none"]))
def test_awkward_signals_are_prepared_alike_everywhere(seed, ragged, gaps, normalise, features):
    strides = {"signals": 4, "gravity": 4}
    inputs = Inputs("steps", "robust", "forward", "none", "summaries", strides, normalise, features)
    preparation, _ = Preparation.fit(awkward(seed, ragged=ragged, gaps=gaps), inputs)
    new = awkward(seed + 1, 16, ragged)
    together, alone = preparation(new), prepared_alone(preparation, new)
    batch = batch_of(new.tracks, new.static).each(lambda _, x: keras.ops.convert_to_tensor(x))
    lengths = {name: TENSORS.integers(each) for name, each in batch.lengths.items()}
    batch = preparation.apply(replace(batch, lengths=lengths), TENSORS)
    if features == "all":
        np.testing.assert_array_equal([one.features[0] for one in alone], together.features)
        np.testing.assert_allclose(batch.features, together.features, atol=SCALED_TOLERANCE)
    for name, track in together.tracks.items():
        np.testing.assert_array_equal(
            np.vstack([one.tracks[name].flat() for one in alone]), track.flat()
        )
        found = np.swapaxes(batch.signals[name], 1, 2)
        np.testing.assert_allclose(found, track.padded(), atol=SCALED_TOLERANCE)


@settings(max_examples=6)
@given(SEEDS, st.sampled_from(["ms", "s"]), st.booleans())
@pytest.mark.parametrize("kind", BEATS)
def test_awkward_beats_are_prepared_alike_on_tensors(kind, seed, unit, recurrent):
    rng, beat = np.random.default_rng(seed), np.arange(60)
    rr = np.array([BEATS[kind](beat, rng) for _ in range(30)]) / UNITS[unit]
    rr[beat >= rng.integers(20, 61, (len(rr), 1))] = np.nan
    pairs = zoo.Pairs(rr[:15], rr[15:], unit=unit)
    ranker = zoo.Ranker("esn" if recurrent else "elm", units=2, window=60, ridge=1.0).fit(pairs)
    expected = ranker.fitted_.members[0].preparation(read_samples(rr, "rr", unit))
    found = on_tensors(ranker, rr)
    if recurrent:
        found, expected = np.swapaxes(found.signals["rr"], 1, 2), expected.inputs(60)["rr"]
    else:
        found, expected = found.features, expected.features
    np.testing.assert_allclose(found, expected, atol=SCALED_TOLERANCE)


def test_a_rankers_features_of_awkward_signals_are_alike_on_tensors():
    x = awkward(0, ragged=False, gaps=False).inputs()["signals"]
    ranker = zoo.Ranker("elm", units=2).fit(zoo.Pairs(x, x[::-1], kind="sequences"))
    expected = ranker.fitted_.members[0].preparation(read_samples(x, "sequences"))
    np.testing.assert_allclose(
        on_tensors(ranker, x).features, expected.features, atol=SCALED_TOLERANCE
    )


@given(SEEDS, st.integers(1, 3000))
def test_the_mean_of_a_constant_is_that_constant(seed, length):
    levels = np.random.default_rng(seed).uniform(-2000, 2000, (2, 3, 1)).astype("f")
    x = levels.repeat(length, axis=2)
    np.testing.assert_array_equal(ARRAYS.mean_of(x, 2), levels)
    np.testing.assert_array_equal(TENSORS.mean_of(keras.ops.convert_to_tensor(x), 2), levels)


def test_a_scaler_never_magnifies_what_is_below_its_resolution():
    rng = np.random.default_rng(0)
    noise, last_bit = rng.normal(0, 1e-7, 200), 9.81 + rng.integers(0, 2, 200) * 1e-6
    mostly_noise, small = np.where(np.arange(200) < 10, 1, noise), rng.normal(0, 1e-7, 200)
    values = np.column_stack([noise, last_bit, mostly_noise, small]).astype("f")
    scaler = Scaler.fit(values, True, [1e-3, 0, 1e-3, 0])
    assert scaler.scale == pytest.approx([np.inf, np.inf, mostly_noise.std(), 1e-7], 0.2, 0)


def test_only_a_vector_whose_size_varies_gets_a_magnitude():
    rng = np.random.default_rng(0)
    still = gravity(50, rng)[None]
    data = zoo.Sequences({"gravity": still, "acc": still + rng.normal(0, 0.01, still.shape)})
    assert Magnitudes.fit(data).vectors == {"gravity": [], "acc": [[0, 1, 2]]}


def assert_alike_alone(model, data):
    alone = [model.predict_proba(data[row : row + 1])[0] for row in range(0, len(data), 3)]
    np.testing.assert_allclose(alone, model.predict_proba(data)[::3], atol=1e-5, rtol=0)


def assert_alike_exported(model, data, path):
    steps = data.shape[1]
    model.export(path, steps=steps)
    found = run("litert", str(path), model.export_inputs(data, steps))
    np.testing.assert_allclose(found, model.predict_proba(data), atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["linear", "gbdt", "rf", "rocket"])
def test_a_baseline_doesnt_depend_on_its_batch(name):
    options = {"normalise": True} if name in ("rf", "rocket") else {}
    assert_alike_alone(quick(name, **options).fit(awkward(0, 80)), awkward(1))


def test_a_network_on_awkward_signals(tmp_path):
    model = quick(features=True, front_steps=8).fit(awkward(0, 80, gaps=False))
    assert_alike_alone(model, awkward(1))
    assert_alike_exported(model, awkward(1), tmp_path / "a.tflite")


def test_the_exports_check_includes_awkward_inputs(fitted, breathing):
    ranker = quick("elm", zoo.Ranker, units=4).fit(breathing)
    for model in (fitted.fitted_, ranker.fitted_):
        inputs, data = examples(ExportedFunction(model), 40)
        expected = model.predict(data)
        constant, linear, quantised, tied = next(iter(inputs.values())).reshape(12, 40, -1)[-4:]
        assert [len(np.unique(x[:, 0])) for x in (constant, quantised, tied)] == [1, 5, 2]
        assert np.corrcoef(linear[:, 0], np.arange(40))[0, 1] == pytest.approx(1)
        assert np.isfinite(expected[-4:]).all()


def sepsis_windows(folder):
    return tasks.sepsis_windows(zoo.datasets.physionet2019(folder / "physionet2019")[:400])


@pytest.mark.parametrize("task", ["sepsis", "activity"])
def test_a_network_on_real_windows(task, public_data, tmp_path):
    data = sepsis_windows(public_data) if task == "sepsis" else tasks.activity_windows()
    held_out = data.subject_numbers() % 4 == 0
    model, new = quick(features=True).fit(data[~held_out][::7]), data[held_out][::10]
    assert_alike_alone(model, new)
    assert_alike_exported(model, new, tmp_path / "a.tflite")
