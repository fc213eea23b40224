"""Index arithmetic for sequences stored end to end."""

import numpy as np


def starts_of(lengths: np.ndarray) -> np.ndarray:
    return np.cumsum(lengths) - lengths


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, concatenated."""
    return np.repeat(starts - starts_of(lengths), lengths) + np.arange(lengths.sum())


def rows_of(lengths: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The rows of the chosen sequences, in the order chosen."""
    return ranges(starts_of(lengths)[chosen], lengths[chosen])


def positions(lengths: np.ndarray) -> np.ndarray:
    """For each row, its place within its sequence."""
    return ranges(np.zeros_like(lengths), lengths)


def owners(lengths: np.ndarray) -> np.ndarray:
    """For each row, the number of its sequence."""
    return np.repeat(np.arange(len(lengths)), lengths)


def pad(values: np.ndarray, lengths: np.ndarray, steps: int | None = None) -> np.ndarray:
    """(sequences, longest, channels) float32, with NaN after each sequence's end."""
    longest = steps or max(1, lengths.max(initial=0))
    shape = (len(lengths), longest, values.shape[1])
    if len(values) == len(lengths) * longest:
        return np.array(values, np.float32).reshape(shape)
    padded = np.full(shape, np.nan, np.float32)
    padded[np.arange(longest) < lengths[:, None]] = values
    return padded


def trim(seen: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows from each sequence's first `seen` row to its last, and the new lengths."""
    rows, starts = np.flatnonzero(seen), starts_of(lengths)
    first, after = np.searchsorted(rows, starts), np.searchsorted(rows, starts + lengths)
    rows = np.append(rows, 0)  # somewhere for an empty sequence to point
    kept = np.where(after > first, rows[after - 1] - rows[first] + 1, 0)
    return ranges(rows[first], kept), kept


def batches_by_length(lengths: np.ndarray, most_steps: int) -> list[np.ndarray]:
    """Indices in batches whose padded size stays near `most_steps`."""
    order = np.argsort(-lengths, kind="stable")
    batches, start = [], 0
    while start < len(order):
        size = max(1, most_steps // max(1, lengths[order[start]]))
        batches.append(order[start : start + size])
        start += size
    return batches
