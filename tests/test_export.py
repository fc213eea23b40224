"""`export` itself runs each file in its own runtime; these tests vary what goes in."""

import numpy as np
import onnxruntime
import pytest

import zoo
from tests.helpers import toy
from zoo.estimators.export import writing


@pytest.mark.parametrize(
    ("model", "options", "name"),
    [
        ("xlstm", {"k": 0, "gaps": "both"}, "a.tflite"),
        ("shlstm", {"ensemble": 2}, "a.tflite"),
        ("dnn", {"protocol": "paper"}, "a.tflite"),
        ("lstm", {}, "folder"),
    ],
)
def test_classifiers(model, options, name, tmp_path):
    fitted = zoo.Classifier(model, epochs=2, verbose=False, **options).fit(toy(classes=3))
    assert fitted.export(tmp_path / name) < 1e-4
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_onnx_takes_raw_values_of_any_length(tmp_path):
    fitted = zoo.Classifier("shlstm", epochs=2, verbose=False).fit(toy())
    fitted.export(tmp_path / "a.onnx")
    (output,) = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, toy(seed=1).inputs())
    np.testing.assert_allclose(output, fitted.predict_proba(toy(seed=1)), atol=1e-4)


@pytest.mark.parametrize(
    ("model", "architecture", "kind", "name"),
    [
        ("esn", "ws", "rr", "a.onnx"),
        ("elm", "bin", "rr", "a.tflite"),
        ("rnn", "ws", "sequences", "a.tflite"),
        ("mlp", "ws", "sequences", "a.tflite"),
        ("elm", "ws", "features", "a.tflite"),
    ],
)
def test_rankers(model, architecture, kind, name, breathing, tmp_path):
    shape = (30, 3) if kind == "features" else (30, 7, 3)
    first, second = np.random.default_rng(0).normal(size=(2, *shape))
    pairs = breathing if kind == "rr" else zoo.Pairs(first + 1, second, kind=kind)
    ranker = zoo.Ranker(model, architecture=architecture, units=20, epochs=2, verbose=False)
    assert ranker.fit(pairs).export(tmp_path / name) < 1e-4


def test_nothing_wrong_is_written(breathing, tmp_path, monkeypatch):
    ranker = zoo.Ranker("elm", units=20).fit(breathing)
    with pytest.raises(FileExistsError):
        ranker.export(tmp_path)
    with pytest.raises(ValueError, match="Only Keras models"):
        zoo.Classifier("rf").fit(toy()).export(tmp_path / "a.onnx")
    monkeypatch.setattr(writing, "TOLERANCE", -1)
    with pytest.raises(RuntimeError, match="differs"):
        ranker.export(tmp_path / "a.tflite")
    assert not list(tmp_path.iterdir())
