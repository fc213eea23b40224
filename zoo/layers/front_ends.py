"""Layers that bring modalities of different rates to the streams' common steps.

A modality's `stride` is its samples in one step, and need not be whole. Inputs start together, and
are padded with NaN on the right.
"""

import math
from collections.abc import Sequence

import keras
from keras import ops

from zoo.engine.tensors import TENSORS, KerasOps, Shape
from zoo.transforms.blocks import (
    FILTERS,
    KERNEL_STEPS,
    blocks_width,
    in_blocks,
    steps_of,
    summaries_width,
    summarise_steps,
    with_magnitudes,
)
from zoo.transforms.operations import Tensor


class _OnCommonSteps(keras.Layer):
    """Takes a list of (batch, time, channels) inputs, and returns one of (batch, steps, width)."""

    def __init__(self, strides: Sequence[float], **kwargs: object) -> None:
        if not all(0 < stride < math.inf for stride in strides):
            raise ValueError(f"`strides` must be positive. Received: strides={strides}")
        super().__init__(**{"autocast": False, **kwargs})
        self.strides = tuple(map(float, strides))

    @staticmethod
    def width(channels: int, stride: float) -> int:
        raise NotImplementedError

    def convert(self, x: Tensor, stride: float, count: Tensor) -> Tensor:
        raise NotImplementedError

    def call(self, inputs: list[Tensor]) -> list[Tensor]:
        lengths = [ops.shape(x)[1] for x in inputs]
        count = steps_of(
            lengths, self.strides, _Sizes() if all(isinstance(n, int) for n in lengths) else TENSORS
        )
        return [
            ops.swapaxes(self.convert(ops.swapaxes(x, 1, 2), stride, count), 1, 2)
            for x, stride in zip(inputs, self.strides, strict=True)
        ]

    def compute_output_shape(self, input_shape: list[Shape]) -> list[Shape]:
        pairs = zip(input_shape, self.strides, strict=True)
        return [(shape[0], None, self.width(shape[2] or 0, stride)) for shape, stride in pairs]

    def get_config(self) -> dict[str, object]:
        return {**super().get_config(), "strides": list(self.strides)}


class _Sizes(KerasOps):
    """Keeps known lengths as plain numbers, which JAX needs for a shape."""

    def maximum(self, first: int, second: int) -> int:
        return max(first, second)


@keras.saving.register_keras_serializable("zoo")
class StepSummaries(_OnCommonSteps):
    """Each channel's summaries within a step. A modality of three channels gets its magnitude."""

    width = staticmethod(summaries_width)

    def convert(self, x: Tensor, stride: float, count: Tensor) -> Tensor:
        x = with_magnitudes(x, [(0, 1, 2)] if x.shape[1] == 3 else [], TENSORS)
        return summarise_steps(x, stride, count, levels=True, xp=TENSORS)


@keras.saving.register_keras_serializable("zoo")
class StepBlocks(_OnCommonSteps):
    """A step's samples side by side. A convolution over these is a strided one over the signal."""

    width = staticmethod(blocks_width)

    def convert(self, x: Tensor, stride: float, count: Tensor) -> Tensor:
        blocks = in_blocks(x, stride, count, TENSORS)
        return ops.reshape(blocks, (-1, self.width(x.shape[1], stride), count))


@keras.saving.register_keras_serializable("zoo")
class StepConvolution(keras.Layer):
    """ReLU filters over the last few steps of `StepBlocks`' output. NaN is read as 0."""

    def __init__(self, units: int = FILTERS, seed: int | None = None, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self.units, self.seed = units, seed

    def build(self, input_shape: Shape) -> None:
        shape = (KERNEL_STEPS, input_shape[-1], self.units)
        self.kernel = self.add_weight(shape, keras.initializers.HeNormal(self.seed), name="kernel")
        self.bias = self.add_weight((self.units,), "zeros", name="bias")

    def call(self, x: Tensor) -> Tensor:
        # As one matrix product, which is faster on a CPU than the convolution operation.
        steps = ops.shape(x)[1]
        x = ops.pad(
            ops.where(ops.isnan(x), ops.cast(0, x.dtype), x),
            [(0, 0), (KERNEL_STEPS - 1, 0), (0, 0)],
        )
        x = ops.concatenate([x[:, first : first + steps] for first in range(KERNEL_STEPS)], axis=2)
        return ops.relu(ops.matmul(x, ops.reshape(self.kernel, (-1, self.units))) + self.bias)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:2], self.units)

    def get_config(self) -> dict[str, object]:
        return {**super().get_config(), "units": self.units, "seed": self.seed}
