"""The paper's LSTM layer."""

from collections.abc import Callable

import keras
from keras import ops

from zoo.engine.bridge import kernel_allowed
from zoo.engine.fusion import Fusion, Pending, mask_of
from zoo.kernels.lstm_tiles import LAST
from zoo.transforms.operations import Tensor


@keras.saving.register_keras_serializable("zoo")
def hard_sigmoid(x: Tensor) -> Tensor:
    """Slope 0.2, as in the paper and Keras 2. Keras 3's has slope 1/6."""
    return ops.clip(0.2 * x + 0.5, 0.0, 1.0)


def gate_function(gate: str) -> Callable[[Tensor], Tensor]:
    functions = {"hard_sigmoid": hard_sigmoid, "sigmoid": keras.activations.sigmoid}
    if gate not in functions:
        raise ValueError(f"`gate` must be one of {list(functions)}. Received: gate={gate!r}")
    return functions[gate]


def check_dropout(rate: float) -> None:
    if not 0 <= rate < 1:
        raise ValueError(f"`dropout` must be at least 0 and below 1. Received: dropout={rate}")


def drop_channels(layer: keras.Layer, x: Tensor, training: bool) -> Tensor:
    """Dropout on a layer's input, the same at every step of a sequence."""
    if not (training and layer.dropout):
        return x
    return x * keras.random.dropout(
        ops.ones_like(x[:, :1]), layer.dropout, seed=layer.seed_generator
    )


@keras.saving.register_keras_serializable("zoo")
class LSTM(keras.layers.LSTM):
    """`keras.layers.LSTM` with the paper's gates and initialisation, and a fast CPU kernel.

    Args:
        units: width of the output.
        activation: as in Keras, the function of the cell and the output.
        gate: "hard_sigmoid" (`clip(0.2x + 0.5, 0, 1)`) or "sigmoid", which cuDNN needs.
        dropout: share of input channels dropped, the same at every step.
        **kwargs: as for `keras.layers.LSTM`. Options that the kernel lacks, such as
            `go_backwards` and `return_state`, run on Keras' recurrence.
    """

    def __init__(
        self,
        units: int,
        activation: str | Callable[[Tensor], Tensor] = "tanh",
        *,
        gate: str = "hard_sigmoid",
        dropout: float = 0.0,
        **kwargs: object,
    ) -> None:
        if "recurrent_activation" in kwargs:
            raise ValueError("Use `gate`, 'hard_sigmoid' or 'sigmoid', for `recurrent_activation`.")
        if kwargs.get("use_cudnn") is True and gate != "sigmoid":
            raise ValueError(f"use_cudnn=True needs gate='sigmoid'. Received: gate={gate!r}")
        check_dropout(dropout)
        kwargs.setdefault("recurrent_initializer", "glorot_uniform")
        super().__init__(units, activation, recurrent_activation=gate_function(gate), **kwargs)
        # Keras' own dropout draws random numbers even when predicting, which exports can't do.
        self.gate, self._dropout = gate, dropout
        self.cell.get_dropout_mask = ops.ones_like  # `call` has already dropped the channels
        self.supports_masking = True

    @property
    def dropout(self) -> float:
        return self._dropout

    @property
    def seed_generator(self) -> keras.random.SeedGenerator:
        return self.cell.seed_generator

    def _suits_kernel(self) -> bool:
        unsupported = (
            self.go_backwards,
            self.stateful,
            self.return_state,
            self.zero_output_for_mask,
            self.recurrent_dropout,
            self.use_cudnn is True,
        )
        plain = self.use_bias and self.activation is keras.activations.tanh
        return plain and not any(unsupported) and self.dtype_policy.name == "float32"

    def fuse(
        self,
        fusion: Fusion,
        x: Tensor,
        mask: Tensor = None,
        training: bool = False,
        **others: object,
    ) -> Pending | None:
        if any(value is not None for value in others.values()) or not self._suits_kernel():
            return None
        weights = [self.cell.kernel, self.cell.recurrent_kernel, self.cell.bias]
        output = fusion.lstm(self, x, mask_of(x) if mask is None else mask, weights, training)
        return output if self.return_sequences else output.reduced([LAST])

    def call(
        self,
        sequences: Tensor,
        initial_state: Tensor = None,
        mask: Tensor = None,
        training: bool = False,
    ) -> Tensor:
        if kernel_allowed():
            fusion = Fusion(training)
            if fused := self.fuse(fusion, sequences, mask, training, initial_state=initial_state):
                return fusion.resolve(fused)
        sequences = drop_channels(self, sequences, training)
        return super().call(sequences, initial_state=initial_state, mask=mask, training=training)

    def get_config(self) -> dict[str, object]:
        config = super().get_config()
        del config["recurrent_activation"]
        return {**config, "gate": self.gate}
