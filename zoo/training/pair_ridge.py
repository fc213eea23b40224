"""A ranker's readout in closed form.

With D the rows `h(preferred) - h(other)`, regressing +1 on D and -1 on -D gives

    w = (2 D'D + ridge I)^-1  2 D'1

Only D'D and D'1 are kept, so memory doesn't grow with the pairs. Forming D'D squares the condition
number; a floor under the ridge keeps that harmless.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy import linalg, sparse

_BLOCK_FLOATS = 8_000_000
_DOUBLE_UNITS = 1024  # wider layers use single precision, for half the time and memory
_TOLERATED_ERRORS = 0.3  # standard errors; a few unlike subjects make a whole one far too wide
_STRENGTHS = np.logspace(1, -6, 15)  # times the trace, strongest first

Encoder = Callable[[np.ndarray], np.ndarray]
Block = tuple[np.ndarray, np.ndarray, np.ndarray | None]


def block_rows(units: int) -> int:
    return max(512, _BLOCK_FLOATS // units)


def recording_blocks(
    index: np.ndarray, components: np.ndarray, encode: Encoder, units: int
) -> Iterator[Block]:
    """(pair numbers, states, pairs as rows of the states).

    Linked pairs stay together, so a recording is encoded once unless its component outgrows a
    block.
    """
    most = block_rows(units)
    order = np.lexsort((index.min(axis=1), components))
    _, first_use = np.unique(index[order], return_index=True)
    seen = np.cumsum(np.bincount(first_use // 2, minlength=len(order)))
    ends = np.flatnonzero(np.diff(components[order], append=-1)) + 1
    start = 0
    while start < len(order):
        reach = np.searchsorted(seen, (seen[start - 1] if start else 0) + most, "right")
        whole = ends[max(np.searchsorted(ends, reach, "right") - 1, 0)]
        stop = whole if start < whole <= reach else min(start + most, len(order))
        used, local = np.unique(index[order[start:stop]], return_inverse=True)
        yield order[start:stop], encode(used), local.reshape(-1, 2)
        start = stop


class Gram:
    """The lower triangle of the normal equations, and their right-hand side."""

    def __init__(self, units: int) -> None:
        self.matrix = np.zeros((units, units), float if units <= _DOUBLE_UNITS else np.float32, "F")
        self.target = np.zeros(units)

    def add(self, states: np.ndarray, pairs: np.ndarray | None) -> None:
        """`states` are signed rows with a target of +1, unless `pairs` says which to subtract."""
        syrk, syr2k = linalg.get_blas_funcs(("syrk", "syr2k"), (self.matrix,))
        update = {"beta": 1.0, "c": self.matrix, "lower": 1, "overwrite_c": 1}
        if pairs is None or len(pairs) <= 2 * len(states):
            rows = states
            if pairs is not None:
                rows = states[pairs[:, 0]]
                rows -= states[pairs[:, 1]]
            rows = rows.astype(self.matrix.dtype, copy=False)
            syrk(1.0 if pairs is None else 2.0, rows.T, **update)
            self.target += (1 if pairs is None else 2) * rows.sum(axis=0)
            return
        # With many pairs a recording, D'D is H'LH for the pairs' graph Laplacian L.
        signs = np.tile(np.array([1, -1], self.matrix.dtype), len(pairs))
        incidence = sparse.csr_array((signs, pairs.ravel(), np.arange(0, pairs.size + 1, 2)))
        states = (states - states.mean(axis=0)).astype(self.matrix.dtype, copy=False)
        syr2k(1.0, states.T, ((incidence.T @ incidence) @ states).T, **update)
        self.target += 2 * incidence.sum(axis=0) @ states

    @property
    def trace(self) -> float:
        return max(float(np.trace(self.matrix)), 1e-12)

    def path(self, ridges: np.ndarray) -> np.ndarray:
        """(units, ridges) solutions from one factorisation, Q T Q' with T tridiagonal."""
        if len(self.target) < 3:
            return np.transpose([np.linalg.solve(self._full(r), self.target) for r in ridges])
        sytrd, sytrd_lwork, ormqr = linalg.get_lapack_funcs(
            ("sytrd", "sytrd_lwork", "ormqr"), (self.matrix,)
        )
        work = int(sytrd_lwork(len(self.target), lower=1)[0])
        reflectors, diagonal, below, scales, _ = sytrd(self.matrix, lower=1, lwork=work)
        reflectors = np.asfortranarray(reflectors[1:, :-1])

        def rotate(x: np.ndarray, transpose: str) -> np.ndarray:
            x = x.astype(self.matrix.dtype)
            x[1:] = ormqr("L", transpose, reflectors, scales, x[1:], 64 * x.shape[1] + 8192)[0]
            return x

        rotated = rotate(self.target[:, None], "T").astype(float)
        bands = np.array([np.r_[0, below], diagonal, np.r_[below, 0]], float)
        each = [
            linalg.solve_banded((1, 1), bands + np.array([[0], [r], [0]]), rotated) for r in ridges
        ]
        return rotate(np.hstack(each), "N")

    def _full(self, ridge: float) -> np.ndarray:
        return self.matrix + np.tril(self.matrix, -1).T + ridge * np.eye(len(self.target))

    def solve(self, ridge: float) -> np.ndarray:
        """Overwrites `matrix`."""
        floor = 8 * np.finfo(self.matrix.dtype).eps * self.trace
        self.matrix[np.diag_indices(len(self.target))] += max(ridge, floor)
        factor = linalg.cho_factor(self.matrix, lower=True, overwrite_a=True, check_finite=False)
        return linalg.cho_solve(factor, self.target.astype(self.matrix.dtype), check_finite=False)


def _strongest_among_best(margins: np.ndarray, subjects: np.ndarray) -> int:
    """The first candidate that is about as good as the best, judged subject by subject.

    A soft accuracy, free of each candidate's scale, is steadier than a count of right pairs.
    """
    soft = np.tanh(2 * margins / np.maximum(np.sqrt(np.mean(margins**2, axis=0)), 1e-30))
    means = (
        np.transpose([np.bincount(subjects, column) for column in soft.T])
        / np.bincount(subjects)[:, None]
    )
    shortfall = means[:, [means.mean(axis=0).argmax()]] - means
    error = shortfall.std(axis=0) / np.sqrt(max(len(means) - 1, 1))
    return int(np.argmax(shortfall.mean(axis=0) <= _TOLERATED_ERRORS * error))


def fit_readout(
    units: int,
    train: Iterable[Block],
    held_out: Iterable[Block],
    subjects: np.ndarray,
    ridge: float | None,
) -> tuple[np.ndarray, float]:
    """The readout for all blocks, and its ridge. If that is None, `held_out` chooses it."""
    gram = Gram(units)
    for _, states, pairs in train:
        gram.add(states, pairs)
    candidates = gram.path(_STRENGTHS * gram.trace) if ridge is None else np.zeros((units, 0))
    margins, owners = [], []
    for numbers, states, pairs in held_out:
        scores = states @ candidates.astype(np.float32)
        margins.append(scores if pairs is None else scores[pairs[:, 0]] - scores[pairs[:, 1]])
        owners.append(subjects[numbers])
        gram.add(states, pairs)
    if ridge is None:
        codes = np.unique(np.concatenate(owners), return_inverse=True)[1] if owners else None
        choice = (
            2 if codes is None else _strongest_among_best(np.vstack(margins).astype(float), codes)
        )
        ridge = float(_STRENGTHS[choice] * gram.trace)
    return gram.solve(ridge), ridge
