"""LSTM streams that share one recurrent kernel."""

import keras
import numpy as np
from keras import ops

from zoo.engine.bridge import kernel_allowed
from zoo.engine.fusion import Fusion, Pending, mask_of
from zoo.engine.tensors import Shape
from zoo.kernels.lstm_tiles import LAST
from zoo.layers.lstm import check_dropout, drop_channels, gate_function
from zoo.transforms.operations import Tensor


class _Recurrence(keras.Layer):
    """An LSTM cell whose input has already been through its stream's kernel and bias."""

    def __init__(
        self, units: int, gate: str, initializer: str | keras.Initializer, **kwargs: object
    ) -> None:
        super().__init__(**kwargs)
        self.initializer = initializer
        self.state_size = [units, units]
        self.output_size = units
        self.gate = gate_function(gate)

    def build(self, input_shape: Shape) -> None:
        shape = (self.output_size, 4 * self.output_size)
        self.recurrent_kernel = self.add_weight(shape, self.initializer, name="recurrent_kernel")

    def call(self, z: Tensor, states: Tensor) -> Tensor:
        i, f, g, o = ops.split(z + ops.matmul(states[0], self.recurrent_kernel), 4, axis=-1)
        c = self.gate(f) * states[1] + self.gate(i) * ops.tanh(g)
        h = self.gate(o) * ops.tanh(c)
        return h, [h, c]


@keras.saving.register_keras_serializable("zoo")
class SharedLSTM(keras.Layer):
    """One LSTM for each input in a list, all with the same recurrent kernel.

    Input kernels and biases are each stream's own. Returns a list. `mask` is one (batch, time)
    mask for all streams, or a list with one for each.
    """

    def __init__(
        self,
        units: int,
        gate: str = "hard_sigmoid",
        dropout: float = 0.0,
        return_sequences: bool = False,
        seed: int | None = None,
        **kwargs: object,
    ) -> None:
        if units < 1:
            raise ValueError(f"`units` must be at least 1. Received: units={units}")
        check_dropout(dropout)
        super().__init__(**kwargs)
        self.units, self.gate, self.dropout, self.seed = units, gate, dropout, seed
        self.return_sequences = return_sequences
        self.seed_generator = keras.random.SeedGenerator(seed)
        cell = _Recurrence(units, gate, self._glorot(0), dtype=self.dtype_policy, name="cell")
        self.loop = keras.layers.RNN(cell, return_sequences, dtype=self.dtype_policy, name="loop")
        self.loop.supports_masking = self.supports_masking = True

    def _glorot(self, offset: int) -> keras.Initializer:
        return keras.initializers.GlorotUniform(None if self.seed is None else self.seed + offset)

    def build(self, input_shape: list[Shape]) -> None:
        if not isinstance(input_shape[0], list | tuple):
            raise ValueError(f"SharedLSTM takes a list of sequences. Received shape {input_shape}.")
        size = 4 * self.units
        forget_bias_of_one = np.repeat([0.0, 1.0, 0.0, 0.0], self.units)
        self.kernels = [
            self.add_weight((shape[-1], size), self._glorot(index + 1), name=f"kernel_{index}")
            for index, shape in enumerate(input_shape)
        ]
        self.biases = [
            self.add_weight(
                (size,),
                lambda _, dtype: ops.convert_to_tensor(forget_bias_of_one, dtype),
                name=f"bias_{index}",
            )
            for index in range(len(input_shape))
        ]
        self.loop.build((None, None, size))

    @property
    def recurrent_kernel(self) -> Tensor:
        return self.loop.cell.recurrent_kernel

    def _streams(self, inputs: Tensor, mask: Tensor) -> Tensor:
        masks = mask if isinstance(mask, list | tuple) else [mask] * len(inputs)
        return zip(inputs, masks, self.kernels, self.biases, strict=True)

    def fuse(
        self, fusion: Fusion, inputs: Tensor, mask: Tensor = None, training: bool = False
    ) -> list[Pending] | None:
        if self.dtype_policy.name != "float32":
            return None
        mask = [mask_of(x) for x in inputs] if mask is None else mask
        outputs = [
            fusion.lstm(self, x, stream_mask, [kernel, self.recurrent_kernel, bias], training)
            for x, stream_mask, kernel, bias in self._streams(inputs, mask)
        ]
        return outputs if self.return_sequences else [x.reduced([LAST]) for x in outputs]

    def call(self, inputs: Tensor, mask: Tensor = None, training: bool = False) -> list[Tensor]:
        fusion = Fusion(training)
        if kernel_allowed() and (fused := self.fuse(fusion, inputs, mask, training)):
            return [fusion.resolve(output) for output in fused]
        outputs = []
        for x, stream_mask, kernel, bias in self._streams(inputs, mask):
            z = ops.matmul(drop_channels(self, x, training), kernel) + bias
            outputs.append(self.loop(z, mask=stream_mask))
        return outputs

    def compute_mask(self, inputs: Tensor, mask: Tensor) -> Tensor:
        return (
            [stream_mask for _, stream_mask, _, _ in self._streams(inputs, mask)]
            if self.return_sequences
            else None
        )

    def compute_output_shape(self, input_shape: list[Shape]) -> list[Shape]:
        kept = 2 if self.return_sequences else 1
        return [(*shape[:kept], self.units) for shape in input_shape]

    def get_config(self) -> dict[str, object]:
        names = ("units", "gate", "dropout", "return_sequences", "seed")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
