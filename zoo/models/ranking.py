"""What the ranking models share: turning a scorer into a model of pairs, and counting weights."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import keras
from keras import layers

from zoo.engine.model import Model
from zoo.engine.tensors import Tensor
from zoo.errors import check_choice, check_count
from zoo.layers.steps import PaddingMask, Pool, ZeroMissing
from zoo.models.counting import largest_within

ARCHITECTURES = ("ws", "bin")
Units = int | Sequence[int]
# The authors' training, and their search over it.
PAPER = {"scaling": "standard", "clean": False, "training": "gradient"}
GRADIENT_SPACE = {
    "learning_rate": [1e-2, 1e-5, 1e-4, 1e-3],
    "momentum": [0.6, 0.0, 0.3],
    "l2": [1e-4, 0.0, 1e-3, 1e-2],
}


@keras.saving.register_keras_serializable("zoo")
class RankingModel(Model):
    """Takes {"preferred", "other"}, and outputs margins that are positive when it agrees."""

    @property
    def scorer(self) -> Model:
        """The score before its tanh: of one sample ("ws"), or of two side by side ("bin")."""
        return self.get_layer("scorer")


def ranker_weights(recurrent: bool, inputs: int, units: Units, architecture: str = "ws") -> int:
    """All weights, frozen ones too."""
    widths = [inputs * (2 if architecture == "bin" else 1)]
    widths += list(units) if isinstance(units, Sequence) else [units]
    return sum((a + 1) * b for a, b in pairwise(widths)) + recurrent * widths[-1] ** 2 + widths[-1]


def choose_units(
    recurrent: bool,
    inputs: int,
    units: Units | None,
    usual: tuple[int, ...],
    architecture: str,
    budget: int | None,
) -> tuple[int, ...]:
    """The given widths, which must fit the budget, or else the usual ones, narrowed to fit."""
    check_count("the number of inputs", inputs)
    check_choice("architecture", architecture, ("ws",) if recurrent else ARCHITECTURES)

    def count(widths: Sequence[int]) -> int:
        return ranker_weights(recurrent, inputs, widths, architecture)

    widths = usual if units is None else tuple(units) if isinstance(units, Sequence) else (units,)
    for width in widths:
        check_count("units", width)
    if budget is None or count(widths) <= budget:
        return widths
    if units is not None:
        raise ValueError(
            f"units={units} needs {count(widths):,} weights; the budget is {budget:,}."
        )
    return largest_within(budget, lambda c: tuple(max(1, math.ceil(c * w)) for w in usual), count)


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
    return given, x if pooling == "last" else Pool(pooling, name="pool")(x, mask=mask)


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
