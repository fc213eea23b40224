"""Frozen random layers: the echo-state network and the extreme learning machine."""

import random
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from zoo.data.limits import check_limit
from zoo.engine.tensors import Shape, Variable
from zoo.errors import check_count
from zoo.transforms.operations import Tensor


def _seed_or_random(seed: int | None) -> int:
    return random.randrange(2**30) if seed is None else seed


def _draw(initializer: keras.Initializer, shape: tuple[int, ...], seed: int) -> np.ndarray:
    config = initializer.get_config()
    if config.get("seed", 0) is None:
        initializer = type(initializer).from_config({**config, "seed": seed})
    return np.array(initializer(shape, dtype="float32"), float)


def _frozen(layer: keras.Layer, name: str, values: np.ndarray) -> Variable:
    def initializer(_: Shape, dtype: str) -> Tensor:
        return ops.convert_to_tensor(values.astype(np.float32), dtype)

    return layer.add_weight(values.shape, initializer, trainable=False, name=name)


class _ESNCell(keras.Layer):
    def __init__(self, settings: dict[str, Any], **kwargs: object) -> None:
        super().__init__(**kwargs)
        self.settings = settings
        self.state_size = self.output_size = settings["units"]
        self.activation = keras.activations.get(settings["activation"])

    def _draw(self, name: str, shape: tuple[int, ...], offset: int) -> np.ndarray:
        initializer = keras.initializers.get(self.settings[f"{name}_initializer"])
        return _draw(initializer, shape, self.settings["seed"] + offset * 1_000_003)

    def _reservoir(self) -> np.ndarray:
        units, settings = self.output_size, self.settings
        dense = self._draw("recurrent", (units, units), 1)
        connected = (
            np.random.default_rng(settings["seed"]).random(dense.shape) <= settings["connectivity"]
        )
        for _ in range(2):
            weights = dense * connected
            size = (
                np.linalg.norm(weights)
                if settings["use_norm2"]
                else abs(np.linalg.eigvals(weights)).max()
            )
            if size > 1e-6 * abs(dense).max():
                return weights * settings["spectral_radius"] / size
            connected[0, 0] = True  # a small sparse reservoir may have no cycle, and so no radius
        return weights

    def build(self, input_shape: Shape) -> None:
        kernel = self._draw("kernel", (input_shape[-1] or 0, self.output_size), 0)
        self.kernel = _frozen(self, "kernel", kernel * self.settings["input_scaling"])
        self.recurrent_kernel = _frozen(self, "recurrent_kernel", self._reservoir())
        self.bias: Tensor = 0.0
        if self.settings["use_bias"]:
            self.bias = _frozen(self, "bias", self._draw("bias", (self.output_size,), 2))

    def call(self, x: Tensor, states: Tensor) -> Tensor:
        leaky, h = self.settings["leaky"], states[0]
        z = ops.matmul(x, self.kernel) + ops.matmul(h, self.recurrent_kernel) + self.bias
        h = (1 - leaky) * h + leaky * self.activation(z)
        return h, [h]


@keras.saving.register_keras_serializable("zoo")
class ESN(keras.layers.RNN):
    """A frozen reservoir: `h = (1 - leaky) h + leaky activation(x W_in + h W + b)`.

    Takes the arguments of tensorflow-addons' `ESN`, and `input_scaling` and `seed`. W keeps a share
    `connectivity` of its entries, and is scaled to `spectral_radius`; with `use_norm2` that is its
    Frobenius norm instead, which leaves a far smaller radius. Weights: kernel, recurrent, bias.
    """

    def __init__(
        self,
        units: int,
        connectivity: float = 0.1,
        leaky: float = 1.0,
        spectral_radius: float = 0.9,
        use_norm2: bool = False,
        use_bias: bool = True,
        activation: str | Callable[[Tensor], Tensor] = "tanh",
        kernel_initializer: str | keras.Initializer = "glorot_uniform",
        recurrent_initializer: str | keras.Initializer = "glorot_uniform",
        bias_initializer: str | keras.Initializer = "zeros",
        return_sequences: bool = False,
        go_backwards: bool = False,
        unroll: bool = False,
        input_scaling: float = 1.0,
        seed: int | None = None,
        **kwargs: object,
    ) -> None:
        check_count("units", units)
        check_limit("units", units)
        for name, value in (("connectivity", connectivity), ("leaky", leaky)):
            if not 0 < value <= 1:
                raise ValueError(
                    f"`{name}` must be above 0 and at most 1. Received: {name}={value}"
                )
        if not spectral_radius >= 0:
            raise ValueError(f"`spectral_radius` can't be negative. Received: {spectral_radius}")
        initializers = {
            "kernel": kernel_initializer,
            "recurrent": recurrent_initializer,
            "bias": bias_initializer,
        }
        settings = {
            "units": units,
            "connectivity": connectivity,
            "leaky": leaky,
            "use_bias": use_bias,
            "spectral_radius": spectral_radius,
            "use_norm2": use_norm2,
            "input_scaling": input_scaling,
            "seed": _seed_or_random(seed),
            "activation": keras.activations.serialize(keras.activations.get(activation)),
            **{
                f"{name}_initializer": keras.initializers.serialize(keras.initializers.get(given))
                for name, given in initializers.items()
            },
        }
        cell = _ESNCell(settings, dtype=kwargs.get("dtype"), name="cell")
        super().__init__(cell, return_sequences, go_backwards=go_backwards, unroll=unroll, **kwargs)
        self.units, self.leaky = units, leaky
        self.supports_masking = True

    def get_config(self) -> dict[str, object]:
        config = {**super().get_config(), **self.cell.settings}
        del config["cell"]
        return config

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "ESN":
        return cls(**config)


@keras.saving.register_keras_serializable("zoo")
class ELM(keras.Layer):
    """A frozen `activation(x W + b)`, with W and b truncated-normal of deviation `stddev`."""

    def __init__(
        self,
        units: int,
        stddev: float = 5.0,
        activation: str | Callable[[Tensor], Tensor] = "tanh",
        seed: int | None = None,
        **kwargs: object,
    ) -> None:
        check_count("units", units)
        check_limit("units", units)
        if not stddev > 0:
            raise ValueError(f"`stddev` must be positive. Received: stddev={stddev}")
        super().__init__(**kwargs)
        self.units, self.stddev, self.seed = units, stddev, _seed_or_random(seed)
        self.activation = keras.activations.get(activation)
        self.supports_masking = True

    def build(self, input_shape: Shape) -> None:
        initializer = keras.initializers.TruncatedNormal(stddev=self.stddev)
        values = _draw(initializer, ((input_shape[-1] or 0) + 1, self.units), self.seed)
        self.kernel = _frozen(self, "kernel", values[:-1])
        self.bias = _frozen(self, "bias", values[-1])

    def call(self, x: Tensor) -> Tensor:
        return self.activation(ops.matmul(x, self.kernel) + self.bias)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], self.units)

    def get_config(self) -> dict[str, object]:
        added = {"units": self.units, "stddev": self.stddev, "seed": self.seed}
        return {
            **super().get_config(),
            **added,
            "activation": keras.activations.serialize(self.activation),
        }
