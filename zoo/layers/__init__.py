"""Keras layers for use in any model. They honour Keras masks."""

from zoo.engine.bridge import fast_kernel
from zoo.layers.front_ends import StepBlocks, StepConvolution, StepSummaries
from zoo.layers.lstm import LSTM
from zoo.layers.reservoir import ELM, ESN
from zoo.layers.shared_lstm import SharedLSTM
from zoo.layers.steps import PaddingMask, ZeroMissing

__all__ = [
    "ELM",
    "ESN",
    "LSTM",
    "PaddingMask",
    "SharedLSTM",
    "StepBlocks",
    "StepConvolution",
    "StepSummaries",
    "ZeroMissing",
    "fast_kernel",
]
