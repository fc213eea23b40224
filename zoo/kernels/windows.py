"""Finding and copying the rows of windows that lie in one long array."""

import numpy as np

from zoo.kernels.jit import kernel


@kernel
def search_within(
    times: np.ndarray, bounds: np.ndarray, owners: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    """For each edge, the first row of its owner, `bounds[owner:owner + 2]`, that isn't earlier."""
    rows = np.empty(len(edges), np.intp)
    for index, owner in enumerate(owners):
        first = bounds[owner]
        rows[index] = first + np.searchsorted(times[first : bounds[owner + 1]], edges[index])
    return rows


@kernel
def copy_rows(
    values: np.ndarray, starts: np.ndarray, counts: np.ndarray, out: np.ndarray, targets: np.ndarray
) -> None:
    source, result, width = values.ravel(), out.ravel(), values.shape[1]
    for index in range(len(starts)):
        start, target = starts[index] * width, targets[index] * width
        for offset in range(counts[index] * width):
            result[np.uintp(target + offset)] = source[np.uintp(start + offset)]


@kernel
def place_rows(
    values: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    places: np.ndarray,
    origins: np.ndarray,
    lengths: np.ndarray,
    out: np.ndarray,
    targets: np.ndarray,
) -> None:
    """Row r goes to step `floor(places[r] - origin)`; rows of one step are averaged."""
    seen = np.zeros(values.shape[1])
    for index in range(len(starts)):
        previous = -1
        for row in range(starts[index], starts[index] + counts[index]):
            step = int(np.floor(places[row] - origins[index]))
            if not 0 <= step < lengths[index]:
                continue
            cell = out[targets[index] + step]
            for channel in range(len(seen)):
                value = values[row, channel]
                if step != previous:
                    cell[channel], seen[channel] = value, value == value
                elif value == value:
                    seen[channel] += 1
                    old = cell[channel] if seen[channel] > 1 else 0
                    cell[channel] = old + (value - old) / seen[channel]
            previous = step


@kernel
def filled_steps(
    starts: np.ndarray, counts: np.ndarray, places: np.ndarray, origins: np.ndarray
) -> np.ndarray:
    """For each window, how many steps `place_rows` would put a row in."""
    filled = np.zeros(len(starts), np.intp)
    for index in range(len(starts)):
        previous = -1.0
        for row in range(starts[index], starts[index] + counts[index]):
            step = np.floor(places[row] - origins[index])
            filled[index] += step > previous
            previous = max(step, previous)
    return filled


@kernel
def most_covering(
    spells: np.ndarray, codes: np.ndarray, rows: np.ndarray, stretches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each stretch, the code that covers most of it, the earliest on a tie; and the share that
    any covers. All are (n, 2): `spells` and `stretches` of time, and each stretch's spells' `rows`.
    """
    winners, shares = np.zeros(len(rows), np.intp), np.zeros(len(rows))
    totals = np.zeros(codes.max() + 1)
    for index, (low, high) in enumerate(stretches):
        first, after = rows[index]
        for row in range(first, after):
            totals[codes[row]] += (min(spells[row, 1], high) - max(spells[row, 0], low)) / (
                high - low
            )
        most = 0.0
        for code in codes[first:after]:
            if totals[code] > most + 1e-9:
                winners[index], most = code, float(totals[code])
            shares[index] += totals[code]
            totals[code] = 0
    return winners, shares
