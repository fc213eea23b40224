"""Keras layers for use in any model. They honour Keras masks.

Importing this registers all that `keras.saving.load_model` needs to open a model of the zoo.
"""

from zoo.engine.bridge import fast_kernel
from zoo.engine.model import Model
from zoo.layers import losses, metrics
from zoo.layers.batch_norm import BatchNorm
from zoo.layers.front_ends import StepBlocks, StepConvolution, StepSummaries
from zoo.layers.lstm import LSTM
from zoo.layers.reservoir import ELM, ESN
from zoo.layers.shared_lstm import SharedLSTM
from zoo.layers.steps import PaddingMask, ZeroMissing

__all__ = [
    "ELM",
    "ESN",
    "LSTM",
    "BatchNorm",
    "Model",
    "PaddingMask",
    "SharedLSTM",
    "StepBlocks",
    "StepConvolution",
    "StepSummaries",
    "ZeroMissing",
    "fast_kernel",
    "losses",
    "metrics",
]
