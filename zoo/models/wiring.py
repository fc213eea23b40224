"""The inputs, front ends and head that every network of sequences has."""

import re
import warnings
from collections.abc import Sequence

import keras

from zoo.data.sequences import FEATURES
from zoo.engine.model import Model
from zoo.layers.batch_norm import BatchNorm
from zoo.layers.front_ends import StepBlocks, StepConvolution, StepSummaries
from zoo.layers.lstm import LSTM
from zoo.layers.steps import LastAndMean, PaddingMask, StatePooling, ZeroMissing
from zoo.models.counting import HEAD_WIDTHS, StoredWidths
from zoo.models.seeds import Seeds
from zoo.models.shapes import Shapes
from zoo.transforms.blocks import FILTERS
from zoo.transforms.operations import Tensor


def widths_of(model: keras.Model) -> dict[str, int]:
    return {layer.name: int(layer.units) for layer in model.layers if hasattr(layer, "units")}


class Wiring:
    """A network under construction: `streams` holds each modality on the common steps."""

    def __init__(
        self,
        shapes: Shapes,
        pad_value: float | None,
        seed: int | None,
        widths: StoredWidths,
        dropout: float,
        gate: str = "hard_sigmoid",
    ) -> None:
        self.shapes, self.seeds, self.widths = shapes, Seeds(seed), widths or {}
        self.dropout, self.gate, self.regresses = dropout, gate, shapes.task == "regression"
        self._names: set[str] = {"static", FEATURES}
        self.inputs = {
            name: keras.Input((None, channels), name=self.name(name))
            for name, channels in shapes.modalities.items()
        }
        stepped = list(self.inputs.values())
        if shapes.front_end != "none":
            if pad_value is not None:
                raise ValueError("A front end needs NaN as padding, not `pad_value`.")
            kind = StepSummaries if shapes.front_end == "summaries" else StepBlocks
            strides = [shapes.strides[name] for name in self.inputs]
            stepped = kind(strides, name=self.name("front_end"))(stepped)
        self.mask = PaddingMask(pad_value, name=self.name("padding"))(stepped)
        self.streams = {
            m: self._stream_input(m, x) for m, x in zip(self.inputs, stepped, strict=True)
        }

    def _stream_input(self, modality: str, x: Tensor) -> Tensor:
        if self.shapes.front_end != "convolution":
            return ZeroMissing(name=self.name(f"{modality}_filled"))(x)
        name = self.name(f"{modality}_convolution")
        return StepConvolution(self.widths.get(name, FILTERS), self.seeds(), name=name)(x)

    def name(self, wanted: str) -> str:
        """A unique layer name that TensorFlow accepts, whatever the modality is called."""
        name = re.sub(r"^(?![A-Za-z0-9])", "m", re.sub(r"[^A-Za-z0-9_]", "_", wanted))
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def lstm(self, name: str, units: int, x: Tensor, sequences: bool = True) -> Tensor:
        name = self.name(name)
        layer = LSTM(
            self.widths.get(name, units),
            gate=self.gate,
            dropout=self.dropout,
            return_sequences=sequences,
            kernel_initializer=self.seeds.glorot(),
            recurrent_initializer=self.seeds.glorot(),
            seed=self.seeds(),
            name=name,
        )
        return layer(x, mask=self.mask)

    def stream(self, name: str, widths: Sequence[int], x: Tensor, pooling: str) -> Tensor:
        for depth, units in enumerate(widths, 1):
            x = self.lstm(f"{name}_lstm{depth}", units, x, depth < len(widths) or pooling != "last")
        return x

    def join(self, name: str, tensors: Sequence[Tensor]) -> Tensor:
        if len(tensors) == 1:
            return tensors[0]
        return keras.layers.Concatenate(name=self.name(name))(list(tensors))

    def _flat_input(self, name: str, width: int) -> Tensor:
        self.inputs[name] = keras.Input((width,), name=name)
        return ZeroMissing(name=self.name(f"{name}_filled"))(self.inputs[name])

    def with_flat_inputs(self, x: Tensor) -> Tensor:
        """`x` beside the static features, and a narrow projection of the window features."""
        parts = [x, self._flat_input("static", self.shapes.static)] if self.shapes.static else [x]
        if self.shapes.features:
            whole = self._flat_input(FEATURES, self.shapes.features)
            if not self.regresses:  # noise in training would flatten a number's scale
                rate, name = 1 - (1 - self.dropout) ** 2, self.name("features_dropout")
                whole = keras.layers.Dropout(rate, seed=self.seeds(), name=name)(whole)
            start, name = self.seeds.glorot(), self.name("features")
            parts.append(
                keras.layers.Dense(self.shapes.feature_units, kernel_initializer=start, name=name)(
                    whole
                )
            )
        return self.join("with_static", parts)

    def hidden(self, depth: int, units: int, x: Tensor) -> Tensor:
        name = self.name(f"dense{depth}")
        x = keras.layers.Dense(
            self.widths.get(name, units), "relu", kernel_initializer=self.seeds.he(), name=name
        )(x)
        return BatchNorm(name=self.name(f"norm{depth}"))(x) if self.shapes.hidden_norm else x

    def output(self, name: str, x: Tensor) -> Model:
        units = self.shapes.outputs
        squashing = "sigmoid" if units == 1 else "softmax"
        last = keras.layers.Dense(
            units,
            None if self.regresses else squashing,
            kernel_initializer=self.seeds.he(),
            name=self.name("value" if self.regresses else "probability"),
        )
        with warnings.catch_warnings():  # inputs are matched by key, not by their layers' names
            warnings.filterwarnings("ignore", "When providing `inputs` as a dict")
            return Model(self.inputs, last(x), name=name)

    def head(
        self, name: str, streams: Sequence[Tensor], pooling: str, skipping: Sequence[Tensor]
    ) -> Model:
        """The `skipping` inputs also reach the head directly, as their last values and means."""
        x = self.join("streams", streams)
        if pooling != "last":
            x = StatePooling(pooling, name=self.name("pool"))(x, mask=self.mask)
        x = BatchNorm(name=self.name("norm0"))(x)
        direct = [LastAndMean(name=self.name("skip"))(given, mask=self.mask) for given in skipping]
        x = self.with_flat_inputs(self.join("with_skip", [x, *direct]))
        for depth, units in enumerate(HEAD_WIDTHS, 1):
            x = self.hidden(depth, units, x)
        return self.output(name, x)
