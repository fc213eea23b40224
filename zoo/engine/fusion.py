"""Collects connected LSTM layers so that the kernel runs them in one call.

A layer that can be fused returns a `Pending` value in place of a tensor. Nothing is computed
until something else needs that value.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import keras
from keras import ops

from zoo.engine.bridge import run_network
from zoo.engine.tensors import Variable
from zoo.kernels.lstm import Cell, Circuit
from zoo.kernels.lstm_tiles import SEQUENCE
from zoo.transforms.operations import Tensor


@dataclass(eq=False)
class _Node:
    units: int
    tensor: Tensor = None  # an input's values; a cell has the fields below instead
    serial: int = -1
    sources: tuple["_Node", ...] = ()
    weights: Sequence[Variable] = ()
    hard: bool = True
    dropout: float = 0.0


@dataclass(eq=False)
class Pending:
    """The concatenation of (node, mode) parts, all under one mask."""

    parts: tuple[tuple[_Node, int], ...]
    mask: Tensor
    tensor: Tensor = None

    @property
    def is_sequence(self) -> bool:
        return self.parts[0][1] == SEQUENCE

    def reduced(self, modes: Sequence[int]) -> "Pending":
        return Pending(tuple((node, mode) for mode in modes for node, _ in self.parts), self.mask)


def mask_of(value: Tensor) -> Tensor:
    return value.mask if isinstance(value, Pending) else getattr(value, "_keras_mask", None)


class Fusion:
    """The pending work of one call of a model or layer."""

    def __init__(self, training: bool | None) -> None:
        self.training = bool(training)
        self.seed: Tensor = None
        self.cells = 0

    def lstm(
        self,
        layer: keras.Layer,
        x: Tensor,
        mask: Tensor,
        weights: Sequence[Variable],
        training: bool,
    ) -> Pending:
        """Put off an LSTM that has `layer`'s settings and these three weights."""
        if isinstance(x, Pending) and x.mask is mask:
            sources = tuple(node for node, _ in x.parts)
        else:
            x = ops.cast(self.resolve(x), "float32")
            sources = (_Node(x.shape[-1], x),)
        dropout = layer.dropout if training else 0.0
        if dropout and self.seed is None:
            self.seed = layer.seed_generator.next()
        self.cells += 1
        hard = layer.gate == "hard_sigmoid"
        node = _Node(layer.units, None, self.cells, sources, weights, hard, dropout)
        return Pending(((node, SEQUENCE),), mask)

    def resolve(self, value: Tensor) -> Tensor:
        """`value` as a tensor."""
        if not isinstance(value, Pending):
            return value
        if value.tensor is None:
            outputs = self._run(value)
            value.tensor = ops.concatenate(outputs, axis=-1) if len(outputs) > 1 else outputs[0]
            if value.is_sequence and value.mask is not None:
                value.tensor._keras_mask = value.mask
        return value.tensor

    def _run(self, value: Pending) -> list[Tensor]:
        nodes = list(dict.fromkeys(node for node, _ in value.parts))
        for node in nodes:  # grows until it holds every ancestor
            nodes += [source for source in dict.fromkeys(node.sources) if source not in nodes]
        nodes.sort(key=lambda node: node.serial)
        inputs = [node.tensor for node in nodes if not node.sources]
        cells = nodes[len(inputs) :]
        circuit = Circuit(
            [tensor.shape[-1] for tensor in inputs],
            [
                Cell(c.units, tuple(map(nodes.index, c.sources)), c.hard, c.dropout, c.serial)
                for c in cells
            ],
            [(nodes.index(node), mode) for node, mode in value.parts],
        )
        mask = value.mask
        mask = (
            ops.ones(ops.shape(inputs[0])[:2], "bool") if mask is None else ops.cast(mask, "bool")
        )
        seed = ops.zeros(2, "int32") if self.seed is None else self.seed
        weights = [weight for cell in cells for weight in cell.weights]
        return run_network(circuit, mask, seed, inputs, weights, keep=self.training)

    def apply(self, operation: keras.Operation, *args: object, **kwargs: object) -> Tensor:
        """Call one operation of a functional model, or put it off if the kernel can do it."""
        fused = None
        if getattr(operation, "activity_regularizer", None) is None and len(args) == 1:
            if type(operation) is keras.layers.Concatenate:
                fused = _concatenate(operation, cast(list[Tensor], args[0]))
            elif "fuse" in vars(type(operation)):  # a subclass may have changed `call`
                fused = operation.fuse(self, args[0], **{"training": self.training, **kwargs})
        if fused is not None:
            return fused
        args, kwargs = keras.tree.map_structure(self.resolve, (args, kwargs))
        return operation(*args, **kwargs)


def _concatenate(layer: keras.Layer, values: Sequence[Tensor]) -> Pending | None:
    if layer.axis == -1 and all(
        isinstance(value, Pending) and value.mask is values[0].mask for value in values
    ):
        return Pending(tuple(part for value in values for part in value.parts), values[0].mask)
    return None
