"""One epoch of randomly mixed, weighted and augmented batches."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from zoo.data import ragged
from zoo.data.sequences import Sequences
from zoo.estimators.settings import Settings


def _mix(batch: Sequences, targets: np.ndarray, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    """Mixup: blend each sequence and its target with up to half of another of similar length.

    The partner is stretched to the sequence's own length, so their ends stay aligned.
    """
    order, lengths = np.argsort(batch.lengths, kind="stable"), batch.lengths
    partner = np.empty_like(order)
    partner[order] = np.append(order[1:], order[-2:][0])
    share = rng.random(len(batch), np.float32)[:, None] / 2 * (lengths[partner] > 0)[:, None]
    owner = ragged.owners(lengths)
    place = (ragged.positions(lengths) + 0.5) * (lengths[partner] / np.maximum(lengths, 1))[owner]
    rows = ragged.starts_of(lengths)[partner][owner] + place.astype(np.intp)
    values = batch.values.take(rows, axis=0, mode="clip")
    values -= batch.values
    values *= share[owner]
    values += batch.values
    static, targets = (own + share * (own[partner] - own) for own in (batch.static, targets))
    return batch.replace(values=values, static=static), targets


def training_batches(
    train: Any, count: int, settings: Settings, rng: np.random.Generator
) -> Iterator[tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]]:
    """(inputs, targets, weights). Sizes are equal: batch norm can't use a last batch of one row."""
    weights = compute_sample_weight(settings.class_weight, train.labels)
    weighted = (np.eye(train.labels.max() + 1)[train.labels] * weights[:, None]).astype(np.float32)
    for rows in np.array_split(rng.permutation(len(train)), count):
        batch, targets = train[rows], weighted[rows]
        if settings.mixup:
            batch, targets = _mix(batch, targets, rng)
        inputs = batch.inputs()
        if settings.modality_dropout and len(train.channels) > 1:
            dropped = rng.random((len(train.channels), len(rows))) < settings.modality_dropout
            dropped[:, dropped.all(axis=0)] = False
            for name, own in zip(train.channels, dropped, strict=True):
                inputs[name][own] *= 0  # padding stays NaN
        total = targets.sum(axis=1, keepdims=True)
        yield inputs, (targets[:, 1:] if targets.shape[1] == 2 else targets) / total, total[:, 0]
