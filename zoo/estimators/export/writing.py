"""Converts a graph, checks it in its own runtime, and only then puts it in place."""

import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from zoo.errors import check_choice, check_count
from zoo.estimators.export.classifier_graph import ClassifierGraph
from zoo.estimators.export.ranker_graph import RankerGraph
from zoo.files import PathLike

TOLERANCE = 1e-4
_SUFFIXES = {
    ".onnx": "onnx",
    ".tflite": "litert",
    ".litert": "litert",
    "": "savedmodel",
    ".savedmodel": "savedmodel",
}
_NEEDS = {"savedmodel": (), "onnx": ("tf2onnx", "onnxruntime"), "litert": ("ai_edge_litert",)}


def _run_python(arguments: list[str], failure: str) -> None:
    run = subprocess.run([sys.executable, "-P", *arguments], capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"{failure}, so nothing was written: {run.stderr[-600:]}")


def _convert(graph: Any, kind: str, target: Path, steps: int | None) -> None:
    batch = 1 if kind == "litert" else None
    specs = [
        tf.TensorSpec((batch, *shape), name=name) for name, shape in graph.shapes(steps).items()
    ]

    @tf.function(input_signature=specs, autograph=False)
    def serve(*tensors: Any) -> dict[str, Any]:
        return {graph.output: graph({s.name: x for s, x in zip(specs, tensors, strict=True)})}

    module = tf.Module()
    module.weights = [variable.value for model in graph.models for variable in model.variables]
    module.serve = serve
    saved = str(target if kind == "savedmodel" else target.with_name("saved"))
    tf.saved_model.save(module, saved, signatures=serve)
    if kind == "litert":
        target.write_bytes(tf.lite.TFLiteConverter.from_saved_model(saved).convert())
    elif kind == "onnx":  # in a process of its own, because tf2onnx disturbs TensorFlow's state
        options = ["--saved-model", saved, "--output", str(target), "--opset", "17"]
        _run_python(["-m", "tf2onnx.convert", *options], "The conversion failed")


def _difference(graph: Any, kind: str, target: Path, steps: int) -> float:
    inputs, expected = graph.examples(8, steps)
    given, answer = target.with_name("inputs.npz"), target.with_name("outputs.npy")
    np.savez(given, **inputs)
    script = Path(__file__).with_name("run_exported.py")
    _run_python([str(script), kind, str(target), str(given), str(answer)], "The export doesn't run")
    return float(np.max(abs(np.load(answer) - expected) / np.maximum(abs(expected), 1)))


def export(estimator: Any, path: PathLike, kind: str | None, steps: int | None) -> float:
    path = Path(path).expanduser().absolute()
    if kind is None:
        check_choice("export suffix", path.suffix.lower(), _SUFFIXES)
        kind = _SUFFIXES[path.suffix.lower()]
    check_choice("format", kind, _NEEDS)
    if not isinstance(estimator.model_, keras.Model) or keras.backend.backend() != "tensorflow":
        raise ValueError("Only Keras models on the TensorFlow backend can be exported; use `save`.")
    for module in _NEEDS[kind]:
        if importlib.util.find_spec(module) is None:
            raise ImportError(
                f"This export needs {module}: install the '{kind}' extra, pip install '.[{kind}]'."
            )
    if path.exists() and not (
        (path / "saved_model.pb").exists() if kind == "savedmodel" else path.is_file()
    ):
        raise FileExistsError(f"{path} exists and isn't an earlier export of this kind.")
    graph: Any = (RankerGraph if hasattr(estimator, "inputs_") else ClassifierGraph)(estimator)
    if kind == "litert" and steps is None:
        steps = graph.usual_steps
    check_count("steps", 1 if steps is None else steps)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        target = Path(scratch, "export")
        _convert(graph, kind, target, steps)
        difference = _difference(graph, kind, target, steps or min(graph.usual_steps, 200))
        if not difference <= TOLERANCE:
            raise RuntimeError(
                f"The export differs from the model by {difference:.2g}, so nothing was written."
            )
        if path.is_dir():  # a folder can't replace another in one move; the user's own files stay
            for own in target.iterdir():
                if own.is_dir() and (path / own.name).exists():
                    (path / own.name).replace(Path(scratch, f"old-{own.name}"))
                own.replace(path / own.name)
        else:
            target.replace(path)
    return difference
