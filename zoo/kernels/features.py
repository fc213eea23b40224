"""Per-channel features of sequences that are stored end to end."""

from typing import Any

import numpy as np

from zoo.kernels.jit import kernel

VALUE, OBSERVED, RECENCY = range(3)
SUMMARIES = ("mean", "min", "max", "sd", "first", "last", "count")


@kernel
def standardise(values: Any, centre: Any, scale: Any, knee: float) -> Any:
    """(x - centre) / scale, growing only as a logarithm beyond ±`knee`."""
    result = np.empty_like(values)
    for row in range(len(values)):
        for channel in range(values.shape[1]):
            z = (values[row, channel] - centre[channel]) / scale[channel]
            if abs(z) > knee:
                z = np.copysign(knee + np.log1p(abs(z) - knee), z)
            result[row, channel] = z
    return result


@kernel
def fill_gaps(values: Any, lengths: Any, columns: Any, carry: bool) -> Any:
    """One gapless column for each (channel, kind) in `columns`, using only the past.

    VALUE is the measurement, else the last one if `carry`, else 0. OBSERVED is 0 or 1. RECENCY is
    1 / (1 + steps since the last measurement), and 0 before the first.
    """
    result = np.empty((len(values), len(columns)), np.float32)
    state = np.empty((3, values.shape[1]), np.float32)
    row = 0
    for length in lengths:
        state[:] = 0
        for _ in range(length):
            for channel in range(values.shape[1]):
                value = values[row, channel]
                if value == value:
                    state[VALUE, channel] = value
                    state[OBSERVED, channel] = state[RECENCY, channel] = 1
                else:
                    state[VALUE, channel] *= carry
                    state[OBSERVED, channel] = 0
                    state[RECENCY, channel] /= 1 + state[RECENCY, channel]
            for column in range(len(columns)):
                result[row, column] = state[columns[column, 1], columns[column, 0]]
            row += 1
    return result


@kernel
def summarise(values: Any, lengths: Any) -> Any:
    """(sequences, channels, SUMMARIES), NaN where a channel was never measured."""
    result = np.full((len(lengths), values.shape[1], len(SUMMARIES)), np.nan)
    start = 0
    for index, length in enumerate(lengths):
        for channel in range(values.shape[1]):
            count, mean, squares, low, high = 0, 0.0, 0.0, np.inf, -np.inf
            own = result[index, channel]
            for value in values[start : start + length, channel]:
                if value == value:
                    count += 1
                    change = value - mean
                    mean += change / count
                    squares += change * (value - mean)
                    low, high = min(low, value), max(high, value)
                    own[4], own[5] = value if count == 1 else own[4], value
            if count:
                own[0], own[1], own[2], own[3] = mean, low, high, np.sqrt(squares / count)
            own[6] = count
        start += length
    return result
