"""Per-channel features of sequences that are stored end to end."""

import numpy as np

from zoo.kernels.jit import kernel

VALUE, OBSERVED, RECENCY = range(3)
SUMMARIES = ("mean", "min", "max", "sd", "first", "last", "count")
MEAN, MIN, MAX, SD, FIRST, LAST, COUNT = range(len(SUMMARIES))
TRENDS = (
    *("change", "slope", "wait", "early mean", "late mean", "rise"),
    *("late min", "late max", "recent mean", "recent count"),
)
CHANGE, SLOPE, WAIT, EARLY_MEAN, LATE_MEAN, RISE = range(6)
LATE_MIN, LATE_MAX, RECENT_MEAN, RECENT_COUNT = range(6, len(TRENDS))


@kernel
def means(values: np.ndarray) -> np.ndarray:
    """Over the middle of three axes, without NaN. Padding can't change the order of these sums."""
    result = np.empty((values.shape[0], values.shape[2]), np.float32)
    for row in range(values.shape[0]):
        for column in range(values.shape[2]):
            count, total = 0, 0.0
            for step in range(values.shape[1]):
                value = values[row, step, column]
                if value == value:
                    count, total = count + 1, total + value
            result[row, column] = total / count
    return result


@kernel
def standardise(
    values: np.ndarray, centre: np.ndarray, scale: np.ndarray, knee: float
) -> np.ndarray:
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
def fill_gaps(
    values: np.ndarray, lengths: np.ndarray, columns: np.ndarray, carry: bool
) -> np.ndarray:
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
def summarise(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(sequences, channels, SUMMARIES), NaN where a channel was never measured."""
    result = np.full((len(lengths), values.shape[1], len(SUMMARIES)), np.nan)
    start = 0
    for index, length in enumerate(lengths):
        for channel in range(values.shape[1]):
            count, first, total, squares, low, high = 0, 0.0, 0.0, 0.0, np.inf, -np.inf
            summary = result[index, channel]
            for value in values[start : start + length, channel]:
                if value == value:
                    first = value if count == 0 else first
                    # Sums of departures from the first value are exact for a constant.
                    count, total = count + 1, total + (value - first)
                    squares += (value - first) ** 2
                    low, high = min(low, value), max(high, value)
                    summary[LAST] = value
            if count:
                summary[MEAN] = first + total / count
                summary[MIN], summary[MAX] = low, high
                summary[SD] = np.sqrt(max(squares - total * total / count, 0.0) / count)
                summary[FIRST] = first
            summary[COUNT] = count
        start += length
    return result


@kernel
def trends(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(sequences, channels, TRENDS). "late" is the second half, and "recent" the last quarter."""
    result = np.full((len(lengths), values.shape[1], len(TRENDS)), np.nan, np.float32)
    start = 0
    for index, length in enumerate(lengths):
        for channel in range(values.shape[1]):
            count = late_count = recent_count = last_step = 0
            first = last = total = late = recent = steps = squares = products = 0.0
            low, high = np.inf, -np.inf
            for step in range(length):
                value = values[start + step, channel]
                if value != value:
                    continue
                first = value if count == 0 else first
                last, last_step = value, step
                count, total = count + 1, total + value
                steps, squares = steps + step, squares + step**2
                products += step * (value - first)
                if step >= length // 2:
                    late_count, late = late_count + 1, late + value
                    low, high = min(low, value), max(high, value)
                if step >= 3 * length // 4:
                    recent_count, recent = recent_count + 1, recent + value
            row = result[index, channel]
            row[WAIT] = length - 1 - last_step if count else length
            row[RECENT_COUNT] = recent_count
            if count > 1:
                row[CHANGE] = last - first
                moved = total / count - first
                row[SLOPE] = (products - steps * moved) / (squares - steps**2 / count)
            if count > late_count:
                row[EARLY_MEAN] = (total - late) / (count - late_count)
            if late_count:
                row[LATE_MEAN] = late / late_count
                row[LATE_MIN], row[LATE_MAX] = low, high
                if count > late_count:
                    row[RISE] = late / late_count - (total - late) / (count - late_count)
            if recent_count:
                row[RECENT_MEAN] = recent / recent_count
        start += length
    return result


@kernel
def mixed_batch(
    values: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    partners: np.ndarray,
    shares: np.ndarray,
    steps: int,
) -> np.ndarray:
    """NaN-padded sequences, each blended with a share of its partner, stretched to its length."""
    result = np.empty((len(starts), steps, values.shape[1]), np.float32)
    for index, length in enumerate(lengths):
        other = partners[index]
        share = shares[index] if lengths[other] else np.float32(0)
        for step in range(length):
            first, out = values[starts[index] + step], result[index, step]
            place = int((step + 0.5) * lengths[other] / length)
            second = values[starts[other] + place] if share else first
            for channel in range(len(out)):
                out[channel] = first[channel] + share * (second[channel] - first[channel])
        result[index, length:] = np.nan
    return result
