"""Converts a model, checks it in its own runtime, and only then puts it in place."""

import importlib.util
import logging
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tensorflow as tf

from zoo import engine
from zoo.engine.device import on_tensorflow
from zoo.errors import check_choice, check_count
from zoo.files import PathLike
from zoo.forks import check_not_forked
from zoo.storage.export.description import attach
from zoo.storage.export.examples import examples
from zoo.storage.export.function import ExportedFunction
from zoo.training.fitted import Fitted
from zoo.transforms.operations import Tensor

TOLERANCE = 1e-4
_SUFFIXES = {".onnx": "onnx", ".tflite": "litert", "": "savedmodel"}
_NEEDS = {"savedmodel": (), "onnx": ("tf2onnx", "onnxruntime"), "litert": ("ai_edge_litert",)}


def _run_python(arguments: list[str], failure: str) -> None:
    run = subprocess.run([sys.executable, "-P", *arguments], capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(f"{failure}, so nothing was written: {run.stderr[-600:]}")


@contextmanager
def _quietly() -> Iterator[None]:
    """TensorFlow would announce the scratch folder as the place that it wrote to."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.INFO))
    try:
        yield
    finally:
        logging.disable(before)


def _convert(function: ExportedFunction, kind: str, target: Path, steps: int | None) -> None:
    batch = 1 if kind == "litert" else None
    specs = [
        tf.TensorSpec((batch, *shape), name=name) for name, shape in function.shapes(steps).items()
    ]

    @tf.function(input_signature=specs, autograph=False)
    def serve(*tensors: Tensor) -> dict[str, Tensor]:
        return {function.output: function({s.name: x for s, x in zip(specs, tensors, strict=True)})}

    module = tf.Module()
    module.weights = [variable.value for model in function.models for variable in model.variables]
    module.serve = serve
    saved = str(target if kind == "savedmodel" else target.with_name("saved"))
    with _quietly():
        tf.saved_model.save(module, saved, signatures=serve)
    if kind == "litert":
        target.write_bytes(tf.lite.TFLiteConverter.from_saved_model(saved).convert())
    elif kind == "onnx":
        script = Path(engine.__file__).with_name("to_onnx.py")
        _run_python([str(script), saved, str(target)], "The conversion failed")


def _difference(function: ExportedFunction, kind: str, target: Path, steps: int) -> float:
    inputs, data = examples(function, steps)
    expected, unit = function.fitted.predict(data), getattr(function.task, "scale", 1.0)
    given, answer = target.with_name("inputs.npz"), target.with_name("outputs.npy")
    np.savez(given, allow_pickle=False, **inputs)
    script = Path(__file__).with_name("run_exported.py")
    _run_python([str(script), kind, str(target), str(given), str(answer)], "The export doesn't run")
    found = np.load(answer).reshape(expected.shape)
    errors = abs(found - expected) / np.maximum(abs(expected), unit)
    return float(np.max(np.where(np.isnan(found) & np.isnan(expected), 0, errors)))


def _may_replace(path: Path, kind: str) -> bool:
    if kind == "savedmodel":
        return (path / "saved_model.pb").exists()
    return path.is_file() and (
        _SUFFIXES.get(path.suffix.lower()) == kind or not path.stat().st_size
    )


def export(fitted: Fitted, path: PathLike, kind: str | None, steps: int | None) -> float:
    path = Path(path).expanduser().absolute()
    if kind is None:
        check_choice("export suffix", path.suffix.lower(), _SUFFIXES)
        kind = _SUFFIXES[path.suffix.lower()]
    check_choice("format", kind, _NEEDS)
    if not on_tensorflow():
        raise ValueError("Only Keras models on the TensorFlow backend can be exported; use `save`.")
    check_not_forked()
    for module in _NEEDS[kind]:
        if importlib.util.find_spec(module) is None:
            raise ImportError(
                f"This export needs {module}: install the '{kind}' extra, pip install '.[{kind}]'."
            )
    if path.exists() and not _may_replace(path, kind):
        raise FileExistsError(f"{path} exists and isn't an earlier export of this kind.")
    function = ExportedFunction(fitted)
    if kind == "litert" and steps is None:
        steps = function.usual_steps
    check_count("steps", 1 if steps is None else steps)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        target = Path(scratch, "export")
        _convert(function, kind, target, steps)
        attach(target, kind, function.description() | {"steps": steps})
        difference = _difference(function, kind, target, steps or min(function.usual_steps, 4000))
        if not difference <= TOLERANCE:
            raise RuntimeError(
                f"The export differs from the model by {difference:.2g}, so nothing was written."
            )
        if path.is_dir():  # a folder can't replace another in one move; the user's own files stay
            for file in sorted(target.rglob("*"), key=lambda file: file.name == "saved_model.pb"):
                place = path / file.relative_to(target)
                if file.is_file():
                    place.parent.mkdir(parents=True, exist_ok=True)
                    file.replace(place)
        else:
            target.replace(path)
    return difference
