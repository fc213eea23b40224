"""A fitted model as a function of raw tensors."""

import numpy as np
from keras import ops

from zoo.data.intervals import UNITS
from zoo.data.samples import kind_of
from zoo.data.sequences import paces_of, samples_in
from zoo.engine.tensors import TENSORS, Shape
from zoo.storage.export.inputs import input_names
from zoo.tasks.classification import LEAST_PROBABILITY, Classification
from zoo.tasks.preference import Preference
from zoo.training.fitted import Fitted, Member
from zoo.training.network import Network
from zoo.transforms.base import Batch, batch_from_tensors
from zoo.transforms.operations import NAN, Tensor
from zoo.transforms.pieces import Pieces

_OUTPUTS = {"classification": "probabilities", "regression": "prediction", "preference": "score"}


class ExportedFunction:
    """A ranker's heartbeats have no axis of channels, and its features none of time."""

    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self.schema, self.task = fitted, fitted.schema, fitted.task
        self.models = [member.learner_as(Network).stored_model for member in fitted.members]
        self.output, self.ranks = _OUTPUTS[self.task.name], isinstance(self.task, Preference)
        self.kind = kind_of(self.schema.channels) if self.ranks else "sequences"
        self.unit = self.schema.unit.removeprefix("peaks_")
        self.names = input_names(list(self.schema.channels))
        if self.kind != "sequences":
            self.names = dict.fromkeys(self.names, "samples")
        self.paces = paces_of(self.names, self.schema.rates)

    @property
    def usual_steps(self) -> int:
        transforms = self.fitted.members[0].preparation.transforms
        sizes = [own.size for own in transforms if isinstance(own, Pieces) and own.size]
        return 2 * sizes[0] if sizes else self.schema.most_steps

    def shapes(self, steps: int | None) -> dict[str, Shape]:
        shapes: dict[str, Shape] = {}
        for modality, channels in self.schema.channels.items():
            time, width = steps and samples_in(steps, self.paces[modality]), len(channels)
            by_kind: dict[str, Shape] = {"rr": (time,), "features": (width,)}
            shapes[self.names[modality]] = by_kind.get(self.kind, (time, width))
        static = self.schema.static_names
        return shapes | ({"static": (len(static),)} if static else {})

    def description(self) -> dict[str, object]:
        schema, task = self.schema, self.task
        inputs = {
            self.names[m]: None if self.kind == "rr" else own for m, own in schema.channels.items()
        }
        facts: dict[str, object] = {
            "inputs": inputs | ({"static": schema.static_names} if schema.static_names else {}),
            "levels": schema.categories,
            "rates": schema.rates and {self.names[m]: rate for m, rate in schema.rates.items()},
            "window": schema.window and schema.window.length,
            "padding": "start" if schema.window and schema.window.whole else "end",
            "output": self.output,
        }
        if schema.beats:
            facts["beats"] = {
                self.names[m]: "s" if own.unit == 1 else "ms" for m, own in schema.beats.items()
            }
        if isinstance(task, Classification):
            facts |= {"classes": task.classes, "positive": task.positive_class}
            facts["threshold"] = self.fitted.threshold
        if self.ranks:
            facts |= {"kind": self.kind, "unit": self.unit if self.kind == "rr" else None}
        return facts

    def _as_sequences(self, x: Tensor) -> Tensor:
        if self.kind == "rr":
            return ops.stack([x * UNITS[self.unit], x * NAN], axis=2)
        return x[:, None] if self.kind == "features" else x

    def prepared(self, inputs: dict[str, Tensor]) -> Batch:
        raw = {modality: self._as_sequences(inputs[name]) for modality, name in self.names.items()}
        raw["static"] = inputs.get("static")
        batch = batch_from_tensors(raw, self.paces, TENSORS, self.schema.window)
        return self.fitted.members[0].preparation.apply(batch, TENSORS)

    def _estimates(self, member: Member, batch: Batch) -> Tensor:
        head, calibration = member.learner_as(Network).head_on_tensors(batch), member.calibration
        if batch.shares is not None:
            pieces = ops.reshape(head, (ops.shape(batch.shares)[0], -1))
            return ops.sum(pieces * batch.shares, axis=1, keepdims=True)
        if not isinstance(self.task, Classification):
            return head
        head = ops.concatenate([1 - head, head], 1) if head.shape[1] == 1 else head
        logits = calibration.slope * ops.log(ops.maximum(head, LEAST_PROBABILITY))
        return ops.softmax(logits + calibration.offsets.astype(np.float32))

    def __call__(self, inputs: dict[str, Tensor]) -> Tensor:
        batch = self.prepared(inputs)
        each = [self._estimates(member, batch) for member in self.fitted.members]
        mean = self.task.predictions(ops.mean(ops.stack(each), axis=0))
        return mean if self.task.columns > 1 else mean[:, 0]
