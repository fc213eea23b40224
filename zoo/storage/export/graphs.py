"""Fitted models as functions of raw tensors, and made-up inputs to check them on."""

import re
from typing import Protocol

import keras
import numpy as np
import pandas as pd
from keras import ops

from zoo.data.parts import Parts
from zoo.data.samples import UNITS, read_samples
from zoo.data.sequences import FEATURES, Sequences, paces_of, samples_in
from zoo.data.tracks import Track
from zoo.engine.tensors import TENSORS, Shape, Tensor
from zoo.kernels.heartbeats import ONE_SEGMENT_BEATS
from zoo.storage.export.awkward import AWKWARD_SIGNALS, awkward_signals
from zoo.tasks.classification import LEAST_PROBABILITY, Classification
from zoo.training.fitted import Fitted
from zoo.training.fitted_ranker import FittedRanker
from zoo.training.network import Network
from zoo.transforms.base import batch_from_tensors
from zoo.transforms.sample_tensors import prepare_samples

Arrays = dict[str, np.ndarray]


class Graph(Protocol):
    output: str
    models: list[keras.Model]
    usual_steps: int

    def shapes(self, steps: int | None) -> dict[str, Shape]: ...
    def __call__(self, inputs: dict[str, Tensor]) -> Tensor: ...
    def description(self) -> dict[str, object]: ...
    def examples(self, count: int, steps: int) -> tuple[Arrays, np.ndarray, float]:
        """Made-up inputs, the model's answers, and the unit of error.

        The first four have gaps or padding, and the last are `awkward_signals`.
        """
        ...


def input_names(modalities: list[str]) -> dict[str, str]:
    """The formats allow only plain names."""
    names: dict[str, str] = {}
    for modality in modalities:
        name = re.sub(r"^(?![a-z])", "x", re.sub(r"[^a-z0-9]", "_", modality.lower()))
        while name in ("static", "probabilities", "prediction", *names.values()):
            name += "_"
        names[modality] = name
    return names


class SequenceGraph:
    def __init__(self, fitted: Fitted) -> None:
        self.networks = [m.learner for m in fitted.members if isinstance(m.learner, Network)]
        if len(self.networks) < len(fitted.members) or fitted.calibration:
            raise ValueError("Only Keras models can be exported, and no blend; use `save`.")
        self.fitted, self.schema, self.task = fitted, fitted.schema, fitted.task
        self.models = [network.model for network in self.networks]
        self.usual_steps = fitted.schema.most_steps
        self.output = "probabilities" if isinstance(self.task, Classification) else "prediction"
        self.names = input_names(list(self.schema.channels))
        self.paces = paces_of(self.names, self.schema.rates)

    def shapes(self, steps: int | None) -> dict[str, Shape]:
        shapes: dict[str, Shape] = {
            self.names[m]: (steps and samples_in(steps, self.paces[m]), len(channels))
            for m, channels in self.schema.channels.items()
        }
        static = self.schema.static_names
        return shapes | ({"static": (len(static),)} if static else {})

    def description(self) -> dict[str, object]:
        schema, task = self.schema, self.task
        inputs = {self.names[m]: channels for m, channels in schema.channels.items()}
        facts: dict[str, object] = {
            "inputs": inputs | ({"static": schema.static_names} if schema.static_names else {}),
            "levels": schema.categories,
            "rates": schema.rates and {self.names[m]: rate for m, rate in schema.rates.items()},
            "window": schema.window and schema.window.length,
            "padding": "start" if schema.window and schema.window.whole else "end",
            "output": self.output,
        }
        if isinstance(task, Classification):
            facts |= {
                "classes": task.classes,
                "positive": task.positive_class,
                "threshold": self.fitted.threshold,
            }
        return facts

    def __call__(self, inputs: dict[str, Tensor]) -> Tensor:
        raw = {modality: inputs[name] for modality, name in self.names.items()}
        batch = batch_from_tensors(
            raw | {"static": inputs.get("static")}, self.paces, TENSORS, self.schema.window
        )
        batch = self.fitted.members[0].preparation.apply(batch, TENSORS)
        prepared = {name: ops.swapaxes(x, 1, 2) for name, x in batch.signals.items()}
        prepared |= {
            k: v for k, v in (("static", batch.static), (FEATURES, batch.features)) if v is not None
        }
        each = []
        for member, model in zip(self.fitted.members, self.models, strict=True):
            head, calibration = model(prepared, training=False), member.calibration
            if isinstance(self.task, Classification):
                head = ops.concatenate([1 - head, head], 1) if head.shape[1] == 1 else head
                logits = calibration.slope * ops.log(ops.maximum(head, LEAST_PROBABILITY))
                head = ops.softmax(logits + calibration.offsets.astype(np.float32))
            each.append(head)
        mean = self.task.predictions(ops.mean(ops.stack(each), axis=0))
        return mean if self.output == "probabilities" else mean[:, 0]

    def examples(self, count: int, steps: int) -> tuple[Arrays, np.ndarray, float]:
        rng, typical, window = np.random.default_rng(0), self.fitted.typical, self.schema.window

        def draw(name: str, *shape: int) -> np.ndarray:
            values = typical[name].invert(rng.normal(size=(*shape, len(typical[name].centre))))
            return np.where(rng.random(values.shape) < 0.2, np.nan, values).astype(np.float32)

        inputs, tracks, static = {}, {}, draw("static", count)
        for modality, name in self.names.items():
            x = inputs[name] = draw(
                modality, count, length := samples_in(steps, self.paces[modality])
            )
            x[0], x[1, length // 2 :], x[2, : length // 3] = np.nan, np.nan, np.nan
            low, high = (typical[modality].invert(np.full(x.shape[2], z)) for z in (-1.0, 1.0))
            x[-AWKWARD_SIGNALS:] = awkward_signals(low, high, length)
            if window and window.whole:  # any padding comes before it
                length = min(length, window.size(modality))
                x[:, :-length] = np.nan
            steps_alone = x[:, -length:].reshape(count * length, -1)
            tracks[modality] = Track.of(steps_alone, np.full(count, length))
        frame = pd.DataFrame(static, columns=self.schema.static_names)
        data = Sequences.assemble(
            Parts(
                tracks, self.schema.channels, rates=self.schema.rates, static=frame, window=window
            )
        )
        expected = self.fitted.predict(data)
        inputs |= {"static": static} if static.size else {}
        return (
            inputs,
            expected if self.output == "probabilities" else expected[:, 0],
            getattr(self.task, "scale", 1.0),
        )


class RankerGraph:
    output = "score"

    def __init__(self, fitted: FittedRanker) -> None:
        self.fitted, self.inputs, self.models = fitted, fitted.inputs, [fitted.model.scorer]
        self.usual_steps = 2 * self.inputs.window
        self.unit = self.inputs.unit.removeprefix("peaks_")
        if (
            self.inputs.kind == "rr"
            and not self.inputs.recurrent
            and self.inputs.window > ONE_SEGMENT_BEATS
        ):
            raise ValueError(
                f"To export HRV features, fit with a `window` of at most {ONE_SEGMENT_BEATS} beats."
            )

    def shapes(self, steps: int | None) -> dict[str, Shape]:
        channels = self.inputs.channels
        shapes: dict[str, Shape] = {
            "rr": (steps,),
            "sequences": (steps, channels),
            "features": (channels,),
        }
        return {"samples": shapes[self.inputs.kind]}

    def description(self) -> dict[str, object]:
        unit = self.unit if self.inputs.kind == "rr" else None
        return {
            "inputs": {"samples": self.inputs.names},
            "kind": self.inputs.kind,
            "unit": unit,
            "output": self.output,
        }

    def __call__(self, inputs: dict[str, Tensor]) -> Tensor:
        prepared, weights = prepare_samples(inputs["samples"], self.inputs, TENSORS)
        if self.fitted.pivot is not None:
            prepared = ops.concatenate([prepared, 0 * prepared + self.fitted.pivot], 1)
        scores = self.models[0](prepared, training=False)
        return ops.sum(ops.reshape(scores, (ops.shape(weights)[0], -1)) * weights, 1)

    def examples(self, count: int, steps: int) -> tuple[Arrays, np.ndarray, float]:
        rng, kind = np.random.default_rng(0), self.inputs.kind
        if kind == "rr":
            x = rng.integers(600, 1000, (count, 1)) + rng.integers(-20, 20, (count, steps)) * 3.0
            x[:, 7::23] *= 2  # missed beats
            x[2, steps // 3] = np.nan
            # These lie exactly on the limits of cleaning and of pNN50.
            awkward = awkward_signals(np.array([800]), np.array([1000]), steps)
            x[-AWKWARD_SIGNALS:] = awkward[..., 0].round()
            x /= UNITS[self.unit]
        else:
            z = rng.normal(size=(count, steps, len(self.inputs.scaler.centre)))
            x = self.inputs.scaler.invert(z)[..., :: z.shape[2] // self.inputs.channels]
            awkward = awkward_signals(x[0, 0], x[1, 0], steps)
            x = np.where(rng.random(x.shape) < 0.1, np.nan, x)
            x[-AWKWARD_SIGNALS:] = awkward
        x[0, 1:], x[1, steps // 2 + 1 :], x[3] = np.nan, np.nan, np.nan
        x = (x[:, 0] if kind == "features" else x).astype(np.float32)
        given = x.astype(float).round(5) if kind == "rr" else x  # beats as they were timed
        return {"samples": x}, self.fitted.scores(read_samples(given, kind, self.unit)), 1.0
