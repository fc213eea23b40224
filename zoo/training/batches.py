"""Randomly mixed, weighted and augmented batches, in shapes that suit the backend."""

from collections.abc import Iterator

import numpy as np

from zoo.data.sequences import Sequences, samples_in
from zoo.kernels.features import mixed_batch
from zoo.models.baseline import Examples
from zoo.training.settings import Settings
from zoo.training.trainer import TrainingBatch

_ROOMY_STEPS = 500_000  # padded steps that any batch may have
_PREDICTION_STEPS = 100_000
_LEAST_ROWS = 4  # for batch norm
_LEVELS = 4


def _level(length: int, longest: int) -> int:
    """The shortest of a few fixed lengths that holds `length`."""
    levels = (-(-longest // 3**power) for power in reversed(range(_LEVELS)))
    return max(1, next(level for level in levels if level >= length))


def training_rows(
    lengths: np.ndarray, count: int, rng: np.random.Generator, few_shapes: bool
) -> Iterator[tuple[np.ndarray, int]]:
    """Each batch's rows and padded length. Sizes are equal: batch norm can't use one row.

    A sequence that is far longer than the rest goes in a small batch, so that memory follows the
    real steps. With `few_shapes`, there are at most four shapes.
    """
    order = rng.permutation(len(lengths))
    size = -(-len(lengths) // count)
    longest = int(lengths.max())
    room = max(_ROOMY_STEPS, 4 * size * lengths.mean())
    for rows in np.array_split(order, count):
        while len(rows):
            steps = (
                _level(lengths[rows].max(), longest) if few_shapes else max(1, lengths[rows].max())
            )
            fitting = min(size, max(_LEAST_ROWS, int(room // steps)))
            if len(rows) > fitting:
                rows = np.roll(rows, -int(lengths[rows].argmax()))
            batch, rows = rows[:fitting], rows[fitting:]
            wanted = fitting if few_shapes else min(size, _LEAST_ROWS)
            if len(batch) < wanted:
                batch = np.r_[
                    batch, rng.choice(np.flatnonzero(lengths <= steps), wanted - len(batch))
                ]
            yield batch, int(steps)


def prediction_rows(lengths: np.ndarray, longest: int | None) -> Iterator[tuple[np.ndarray, int]]:
    """Batches by length. Given the `longest` in training, rows repeat to give four shapes."""
    order, start = np.argsort(-lengths, kind="stable"), 0
    while start < len(order):
        steps = max(1, int(lengths[order[start]]))
        if longest:
            steps = _level(steps, longest) if steps <= longest else 1 << (steps - 1).bit_length()
        size = max(1, _PREDICTION_STEPS // steps)
        size = min(size, 128) if longest else size
        rows, start = order[start : start + size], start + size
        yield np.resize(rows, size) if longest else rows, steps


def _partners(lengths: np.ndarray) -> np.ndarray:
    """For each sequence, another of similar length."""
    order = np.argsort(lengths, kind="stable")
    partners = np.empty_like(order)
    partners[order] = np.append(order[1:], order[-2:][0])
    return partners


def _hide_modalities(
    inputs: dict[str, np.ndarray], data: Sequences, rate: float, rng: np.random.Generator
) -> None:
    hidden = rng.random((len(data.tracks), len(next(iter(inputs.values()))))) < rate
    hidden[:, hidden.all(axis=0)] = False
    for name, rows in zip(data.tracks, hidden, strict=True):
        inputs[name][rows] *= 0  # padding stays NaN


def training_batches(
    train: Examples, count: int, settings: Settings, rng: np.random.Generator, few_shapes: bool
) -> Iterator[TrainingBatch]:
    """One epoch. Mixup blends each sequence and its target with up to half of another."""
    data, lengths, paces = train.data, train.data.lengths, train.data.paces
    weights = train.weights.astype(np.float32)[:, None]
    for rows, steps in training_rows(lengths, count, rng, few_shapes):
        partners, shares = _partners(lengths[rows]), np.zeros(len(rows), np.float32)
        if settings.mixup:
            shares = rng.random(len(rows), np.float32) / 2 * (lengths[rows][partners] > 0)

        def mixed(
            table: np.ndarray, partners: np.ndarray = partners, shares: np.ndarray = shares
        ) -> np.ndarray:
            return table + shares[:, None] * (table[partners] - table)

        inputs = {
            name: mixed_batch(
                t.values,
                t.starts[rows],
                t.lengths[rows],
                partners,
                shares,
                samples_in(steps, paces[name]),
            )
            for name, t in data.tracks.items()
        }
        if settings.modality_dropout:
            _hide_modalities(inputs, data, settings.modality_dropout, rng)
        inputs |= {name: mixed(table[rows]) for name, table in data.flat_inputs().items()}
        total = mixed(weights[rows])
        yield inputs, mixed(train.targets[rows] * weights[rows]) / total, total[:, 0]
