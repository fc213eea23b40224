"""A ranker's inputs and readout, and its scorer as a model of pairs."""

from collections.abc import Callable

import keras
from keras import layers

from zoo.engine.model import Model, RankingModel
from zoo.errors import check_choice
from zoo.layers.steps import PaddingMask, StatePooling, ZeroMissing
from zoo.transforms.operations import Tensor


def penalty(l2: float) -> keras.Regularizer | None:
    return keras.regularizers.L2(l2 / 2) if l2 else None  # the paper's is half the squared norm


def feature_scorer(features: int, architecture: str) -> tuple[Tensor, Tensor]:
    """A scorer's input, and the same with NaN read as 0."""
    given = keras.Input((features * (2 if architecture == "bin" else 1),), name="sample")
    return given, ZeroMissing(name="filled")(given)


def sequence_scorer(channels: int, recurrence: keras.Layer, pooling: str) -> tuple[Tensor, Tensor]:
    """A scorer's input, and the last or mean state of `recurrence` over its real steps."""
    check_choice("pooling", pooling, ("last", "mean"))
    given = keras.Input((None, channels), name="sample")
    mask = PaddingMask(name="padding")([given])
    x = recurrence(ZeroMissing(name="filled")(given), mask=mask)
    return given, x if pooling == "last" else StatePooling(pooling, name="pool")(x, mask=mask)


def pair_model(
    name: str,
    given: Tensor,
    hidden: Tensor,
    architecture: str,
    l2: float,
    initializer: str | keras.Initializer,
) -> RankingModel:
    readout = layers.Dense(
        1,
        use_bias=False,
        kernel_initializer=initializer,
        kernel_regularizer=penalty(l2),
        name="readout",
    )
    scorer = Model(given, readout(hidden), name="scorer")
    shape = (given.shape[1] // 2,) if architecture == "bin" else given.shape[1:]
    inputs = {side: keras.Input(shape, name=side) for side in ("preferred", "other")}
    first, second = inputs.values()
    tanh: Callable[[Tensor], Tensor] = layers.Activation("tanh", name="tanh")
    if architecture == "ws":
        margins = layers.Subtract(name="margin")([tanh(scorer(first)), tanh(scorer(second))])
    else:
        join = layers.Concatenate(name="side_by_side")
        forward, backward = tanh(scorer(join([first, second]))), tanh(scorer(join([second, first])))
        margins = layers.Concatenate(name="margin")([forward, -backward])
    return RankingModel(inputs, margins, name=name)
