"""Fixed, dilated convolutions, pooled as the share of steps above a threshold."""

import numpy as np

from zoo.kernels.jit import kernel

TAPS = 9


@kernel
def _shifted(
    rows: np.ndarray, signs: np.ndarray, dilation: int, padded: np.ndarray, base: np.ndarray
) -> None:
    """Mix the channels into `padded`, with the ends held, and minus the taps' mean into `base`."""
    length, reach = len(rows), TAPS // 2 * dilation
    mixed = padded[reach : reach + length]
    mixed[:] = 0
    for channel in range(len(signs)):
        if signs[channel]:
            for step in range(length):
                mixed[step] += signs[channel] * rows[step, channel]
    padded[:reach], padded[reach + length : 2 * reach + length] = mixed[0], mixed[-1]
    base[:length] = 0
    for tap in range(TAPS):
        source = padded[tap * dilation :]
        for step in range(length):
            base[step] -= source[step] * np.float32(1 / 3)


@kernel
def _respond(
    padded: np.ndarray, base: np.ndarray, taps: np.ndarray, dilation: int, out: np.ndarray
) -> None:
    first, second, third = (
        padded[taps[0] * dilation :],
        padded[taps[1] * dilation :],
        padded[taps[2] * dilation :],
    )
    for step in range(len(out)):
        out[step] = base[step] + first[step] + second[step] + third[step]


@kernel
def draw_thresholds(
    values: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    bank: tuple[np.ndarray, ...],
    quantiles: np.ndarray,
) -> np.ndarray:
    """Each filter's `quantiles` of its response to the sequence at its place in `starts`."""
    signs, dilations, taps = bank
    thresholds = np.zeros(quantiles.shape, np.float32)
    padded = np.empty(lengths.max() + TAPS * dilations.max(), np.float32)
    base, out = np.empty(lengths.max(), np.float32), np.empty(lengths.max(), np.float32)
    for group in range(len(dilations)):
        for member in range(taps.shape[1]):
            start, length = starts[group, member], lengths[group, member]
            if length:
                _shifted(
                    values[start : start + length], signs[group], dilations[group], padded, base
                )
                _respond(padded, base, taps[group, member], dilations[group], out[:length])
                ordered = np.sort(out[:length])
                for index, quantile in enumerate(quantiles[group, member]):
                    thresholds[group, member, index] = ordered[int(quantile * length)]
    return thresholds


@kernel
def shares_above(
    values: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    bank: tuple[np.ndarray, ...],
    thresholds: np.ndarray,
    result: np.ndarray,
) -> None:
    """A group of filters shares a mix of channels and a dilation; a filter weighs three taps up."""
    signs, dilations, taps = bank
    longest = max(1, lengths.max())
    padded = np.empty(longest + TAPS * dilations.max(), np.float32)
    base, response = np.empty(longest, np.float32), np.empty(longest, np.float32)
    for index, length in enumerate(lengths):
        if not length:
            continue
        rows, out, column = values[starts[index] : starts[index] + length], response[:length], 0
        for group in range(len(dilations)):
            _shifted(rows, signs[group], dilations[group], padded, base)
            for member in range(taps.shape[1]):
                _respond(padded, base, taps[group, member], dilations[group], out)
                for threshold in thresholds[group, member]:
                    count = np.int32(0)
                    for step in range(length):
                        count = np.int32(count + np.int32(out[step] > threshold))
                    result[index, column] = count / length
                    column += 1
