"""Exports, run in their own runtimes on data that the export's own check never saw."""

import numpy as np
import pandas as pd
import pytest

import zoo
from tests.helpers import COLUMNS, numbers, quick, stays, toy, two_rates
from zoo.storage.export import writing
from zoo.storage.export.run_exported import run

KINDS = {"a.onnx": "onnx", "a.tflite": "litert", "folder": "savedmodel"}


def exported(fitted, data, path):
    steps = data.shape[1] if path.suffix == ".tflite" else None
    fitted.export(path, steps=steps)
    assert list(path.parent.iterdir()) == [path]
    return run(KINDS[path.name], str(path), fitted.export_inputs(data, steps))


@pytest.mark.parametrize(
    ("model", "options", "make", "name"),
    [
        ("xlstm", {"k": 0, "gaps": "both"}, lambda seed: toy(classes=3, seed=seed), "a.tflite"),
        ("shlstm", {"ensemble": 2}, lambda seed: toy(seed=seed), "a.onnx"),
        ("dnn", {"protocol": "paper"}, lambda seed: toy(seed=seed), "a.tflite"),
        ("lstm", {}, lambda seed: two_rates(seed=seed), "a.onnx"),
        ("lstm", {"normalise": True}, lambda seed: two_rates(seed=seed), "a.tflite"),
        ("lstm", {"front_end": "convolution"}, lambda seed: two_rates(seed=seed), "folder"),
    ],
)
def test_classifiers(model, options, make, name, tmp_path):
    fitted, new = quick(model, **options).fit(make(0)), make(1)
    np.testing.assert_allclose(
        exported(fitted, new, tmp_path / name), fitted.predict_proba(new), atol=1e-4
    )


@pytest.mark.parametrize(("partial", "name"), [(False, "a.tflite"), (True, "folder")])
def test_a_window_keeps_its_empty_edges_in_an_export(partial, name, tmp_path):
    rng = np.random.default_rng(0)
    fast = pd.Series(rng.normal(size=2400), np.arange(2400) / 4.05)  # so some windows grow
    fast = fast.where(fast.index % 70 > 9)
    labs = pd.Series(rng.normal(size=60), np.sort(rng.uniform(0, 590, 60)))
    recording = zoo.Recording({"fast": fast, "lab": labs})
    cutting = {"rates": {"fast": 4, "lab": 1}, "partial": partial, "min_coverage": 0}
    data = zoo.windows(recording, 12, 5, **cutting)
    assert data.tracks["fast"].lengths.max() == 49
    fitted = quick().fit(data, np.arange(len(data)) % 2)
    faster = fast.set_axis(fast.index - 1.5 * (fast.index > 301)).sort_index()
    data = fitted.windows(zoo.Recording({"fast": faster, "lab": labs}))
    assert data.tracks["fast"].lengths.max() > 52
    fitted.export(tmp_path / name)
    found = run(KINDS[name], str(tmp_path / name), fitted.export_inputs(data))
    np.testing.assert_allclose(found, fitted.predict_proba(data), atol=1e-4)
    assert zoo.describe_export(tmp_path / name)["padding"] == "start"


def test_a_regressor_answers_in_the_labels_unit(tmp_path):
    fitted, new = quick(kind=zoo.Regressor, intervals=False).fit(numbers()), numbers(5, seed=1)
    np.testing.assert_allclose(
        exported(fitted, new, tmp_path / "a.onnx"), fitted.predict(new), 1e-4
    )


def test_an_export_describes_itself_and_takes_one_patients_levels(tmp_path):
    fitted = quick().fit(zoo.Sequences.from_frame(stays(), **COLUMNS))
    one = zoo.Sequences.from_frame(stays().query("stay == 's01'"), **COLUMNS)
    np.testing.assert_allclose(
        exported(fitted, one, tmp_path / "a.onnx"), fitted.predict_proba(one), atol=1e-4
    )
    facts = zoo.describe_export(tmp_path / "a.onnx")
    assert (facts["classes"], facts["threshold"]) == (["home", "icu"], fitted.threshold_)
    assert facts["inputs"]["vitals"] == ["hr", "temp"]
    assert facts["inputs"]["static"] == ["age", "ward=east", "ward=north", "ward=west"]


@pytest.mark.parametrize(
    ("model", "kind", "name"),
    [
        ("esn", "rr", "a.onnx"),
        ("elm", "rr", "a.tflite"),
        ("rnn", "sequences", "a.tflite"),
        ("mlp", "sequences", "a.tflite"),
        ("elm", "features", "a.tflite"),
    ],
)
def test_rankers(model, kind, name, breathing, tmp_path):
    shape = (30, 3) if kind == "features" else (30, 7, 3)
    first, second = np.random.default_rng(0).normal(size=(2, *shape))
    pairs = breathing if kind == "rr" else zoo.Pairs(first + 1, second, kind=kind)
    ranker, new = quick(model, zoo.Ranker, units=20).fit(pairs), pairs.recordings[np.arange(9)]
    given = ranker.export_inputs(new)
    ranker.export(tmp_path / name, steps=None if kind == "features" else new.shape[1])
    assert list(zoo.describe_export(tmp_path / name)["inputs"]) == list(given) == ["samples"]
    assert given["samples"].ndim == (3 if kind == "sequences" else 2)
    answer = run(KINDS[name], str(tmp_path / name), given)
    np.testing.assert_allclose(answer.ravel(), ranker.score_samples(new), atol=1e-4)


def test_nothing_wrong_is_written(breathing, tmp_path, monkeypatch):
    ranker = zoo.Ranker("elm", architecture="bin", units=20).fit(breathing)
    with pytest.raises(FileExistsError):
        ranker.export(tmp_path)
    with pytest.raises(ValueError, match="Only Keras models"):
        zoo.Classifier("rf").fit(toy()).export(tmp_path / "a.onnx")
    with monkeypatch.context() as patch:
        patch.setattr(writing, "TOLERANCE", -1)
        with pytest.raises(RuntimeError, match="differs"):
            ranker.export(tmp_path / "a.tflite")
    assert not list(tmp_path.iterdir())
    assert ranker.export(tmp_path / "a.tflite") < 1e-4
