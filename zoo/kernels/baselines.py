"""Prediction from the plain arrays in which forests and hidden Markov models are stored."""

import numpy as np

from zoo.kernels.jit import kernel

_FEATURE, _LEFT, _RIGHT, _IF_MISSING = range(4)


@kernel
def sum_of_leaves(
    x: np.ndarray,
    roots: np.ndarray,
    splits: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
) -> np.ndarray:
    """`splits` holds (feature, left, right, where NaN goes) a node; a leaf's feature is -1.

    A tree's values are added from its entry in `columns` onwards.
    """
    total = np.zeros((len(x), columns.max() + values.shape[1]))
    for tree, root in enumerate(roots):
        for row in range(len(x)):
            node = root
            while splits[node, _FEATURE] >= 0:
                value = x[row, splits[node, _FEATURE]]
                side = _LEFT if value <= thresholds[node] else _RIGHT
                node = splits[node, _IF_MISSING if value != value else side]
            for column in range(values.shape[1]):
                total[row, columns[tree] + column] += values[node, column]
    return total


@kernel
def hmm_log_likelihood(
    x: np.ndarray,
    lengths: np.ndarray,
    start: np.ndarray,
    transitions: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
) -> np.ndarray:
    """The forward algorithm for diagonal Gaussians; one value a sequence."""
    states = len(start)
    totals = np.zeros(len(lengths))
    constants = -0.5 * np.log(2 * np.pi * variances).sum(axis=1)
    logs = np.empty(states)
    row = 0
    for index, length in enumerate(lengths):
        belief = start.copy()
        for _ in range(length):
            for s in range(states):
                logs[s] = constants[s] + np.log(belief[s])
                for j in range(x.shape[1]):
                    logs[s] -= 0.5 * (x[row, j] - means[s, j]) ** 2 / variances[s, j]
            weights = np.exp(logs - logs.max())
            total = weights.sum()
            totals[index] += logs.max() + np.log(total)
            belief[:] = 0
            for s in range(states):
                for following in range(states):
                    belief[following] += weights[s] / total * transitions[s, following]
            row += 1
    return totals
