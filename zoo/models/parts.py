"""The inputs and the head that every sequence classifier has."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import keras

from zoo.layers.batch_norm import BatchNorm
from zoo.layers.lstm import LSTM
from zoo.layers.steps import LastAndMean, PaddingMask, Pool, ZeroMissing
from zoo.models.counting import HEAD_WIDTHS
from zoo.models.model import Model
from zoo.models.seeds import Seeds
from zoo.models.shapes import Shapes


class Graph:
    """A classifier under construction: `streams` holds each modality with NaN read as 0."""

    def __init__(
        self, shapes: Shapes, pad_value: float | None, seed: int | None, **cell_options: Any
    ) -> None:
        self.shapes, self.cell_options, self.seeds = shapes, cell_options, Seeds(seed)
        self._names: set[str] = {"static"}
        self.inputs = {
            name: keras.Input((None, channels), name=self.name(name))
            for name, channels in shapes.modalities.items()
        }
        self.mask = PaddingMask(pad_value, name=self.name("padding"))(list(self.inputs.values()))
        self.streams = {
            name: ZeroMissing(name=self.name(f"{name}_filled"))(x)
            for name, x in self.inputs.items()
        }

    def name(self, wanted: str) -> str:
        """A unique layer name that TensorFlow accepts, whatever the modality is called."""
        name = re.sub(r"^(?![A-Za-z0-9])", "m", re.sub(r"[^A-Za-z0-9_]", "_", wanted))
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def lstm(self, name: str, units: int, x: Any, sequences: bool = True) -> Any:
        layer = LSTM(
            units,
            return_sequences=sequences,
            kernel_initializer=self.seeds.glorot(),
            recurrent_initializer=self.seeds.glorot(),
            seed=self.seeds(),
            name=self.name(name),
            **self.cell_options,
        )
        return layer(x, mask=self.mask)

    def stream(self, name: str, widths: Sequence[int], x: Any, pooling: str) -> Any:
        for depth, units in enumerate(widths, 1):
            x = self.lstm(f"{name}_lstm{depth}", units, x, depth < len(widths) or pooling != "last")
        return x

    def join(self, name: str, tensors: Sequence[Any]) -> Any:
        if len(tensors) == 1:
            return tensors[0]
        return keras.layers.Concatenate(name=self.name(name))(list(tensors))

    def with_static(self, x: Any) -> Any:
        if not self.shapes.static:
            return x
        self.inputs["static"] = keras.Input((self.shapes.static,), name="static")
        static = ZeroMissing(name=self.name("static_filled"))(self.inputs["static"])
        return self.join("with_static", [x, static])

    def hidden(self, depth: int, units: int, x: Any) -> Any:
        name = self.name(f"dense{depth}")
        x = keras.layers.Dense(units, "relu", kernel_initializer=self.seeds.he(), name=name)(x)
        return BatchNorm(name=self.name(f"norm{depth}"))(x)

    def output(self, name: str, x: Any) -> Model:
        units = self.shapes.outputs
        activation = "sigmoid" if units == 1 else "softmax"
        last = keras.layers.Dense(
            units, activation, kernel_initializer=self.seeds.he(), name=self.name("probability")
        )
        with warnings.catch_warnings():  # inputs are matched by key, not by their layers' names
            warnings.filterwarnings("ignore", "When providing `inputs` as a dict")
            return Model(self.inputs, last(x), name=name)

    def head(
        self, name: str, streams: Sequence[Any], pooling: str, skipping: Sequence[Any]
    ) -> Model:
        """The `skipping` inputs also reach the head directly, as their last values and means."""
        x = self.join("streams", streams)
        if pooling != "last":
            x = Pool(pooling, name=self.name("pool"))(x, mask=self.mask)
        x = BatchNorm(name=self.name("norm0"))(x)
        direct = [LastAndMean(name=self.name("skip"))(own, mask=self.mask) for own in skipping]
        x = self.with_static(self.join("with_skip", [x, *direct]))
        for depth, units in enumerate(HEAD_WIDTHS, 1):
            x = self.hidden(depth, units, x)
        return self.output(name, x)
