"""Splitting a data set so that nothing of the scored side reaches the training side."""

import hashlib
from collections.abc import Iterable
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from zoo.data.cutting.timeline import seconds_from
from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences
from zoo.errors import check_choice, check_count
from zoo.tasks.folds import Split, grouped_folds, holdout

_TIME_FOLDS = 5


@runtime_checkable
class Splitter(Protocol):
    def split(self, X: object, y: object, groups: object) -> Iterable[Split]: ...


Folds = int | str | Splitter


def _strata_and_groups(
    data: Sequences | Pairs, strata: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    subjects = data.subject_numbers()
    alone = data.groups is None and subjects.max() + 1 == len(data)
    return np.zeros(len(data), int) if strata is None else strata, None if alone else subjects


def times_of(data: Sequences) -> np.ndarray:
    """When each sequence ends. Without `ends`, the rows are taken to be in order of time."""
    if data.ends is None:
        return np.arange(len(data), dtype=float)
    return seconds_from(data.ends, data.ends[0]) * (data.window.unit if data.window else 1)


def _forward(data: Sequences, start: float, stop: float) -> Split:
    """Each subject's sequences from the share `start` to `stop` of their time, and those before.

    A whole window's length is left between a training window's label and the first scored window.
    """
    times, subjects = pd.Series(times_of(data)), data.subject_numbers()
    place = (times.groupby(subjects).rank(method="min") - 1) / np.bincount(subjects)[subjects]
    scored = (place >= start - 1e-9) & (place < stop - 1e-9)
    boundary = times.where(place >= start - 1e-9).groupby(subjects).transform("min").fillna(np.inf)
    gap = 2 * data.window.length + data.window.horizon if data.window else 0.5
    return np.flatnonzero(times <= boundary - gap + 1e-6), np.flatnonzero(scored)


def _has_every_class(sides: Iterable[np.ndarray], strata: np.ndarray | None) -> bool:
    wanted = 1 if strata is None else len(pd.unique(strata))
    return all(
        len(side) and (strata is None or len(pd.unique(strata[side])) == wanted) for side in sides
    )


def one_subject(data: Sequences | Pairs) -> bool:
    return isinstance(data, Sequences) and len(data) > 1 and not data.subject_numbers().any()


def validation_split(
    data: Sequences | Pairs, strata: np.ndarray | None, fraction: float, seed: int | None
) -> Split | None:
    """By subject; for one subject, forward in time. None if that leaves a side without a class."""
    if isinstance(data, Sequences) and one_subject(data):
        splits = (
            _forward(data, 1 - share, 1) for share in np.linspace(fraction, max(fraction, 0.5), 8)
        )
        return next((split for split in splits if _has_every_class(split, strata)), None)
    return holdout(*_strata_and_groups(data, strata), fraction, seed)


def forward_folds(data: Sequences, count: int) -> list[Split]:
    """Each subject's time in `count + 1` parts; a fold trains on those before the one it scores."""
    check_count("folds", count, 2)
    splits = [
        _forward(data, part / (count + 1), (part + 1) / (count + 1)) for part in range(1, count + 1)
    ]
    splits = [(train, test) for train, test in splits if len(train) and len(test)]
    if not splits:
        raise ValueError("Folds forward in time need several sequences of a subject, well apart.")
    return splits


def make_folds(
    data: Sequences | Pairs, strata: np.ndarray | None, folds: Folds, seed: int | None
) -> list[Split]:
    subjects = data.subject_numbers()
    if isinstance(folds, str):
        check_choice(
            "folds", folds, ("subjects", "time") if isinstance(data, Sequences) else ("subjects",)
        )
        if isinstance(data, Sequences) and folds == "time":
            return forward_folds(data, _TIME_FOLDS)
        if subjects.max() < 1:
            raise ValueError("Leaving one subject out needs at least 2 subjects; got 1.")
        return [
            (np.flatnonzero(subjects != s), np.flatnonzero(subjects == s))
            for s in range(subjects.max() + 1)
        ]
    if isinstance(folds, Splitter):
        found = folds.split(
            np.zeros((len(data), 1)), data.labels if strata is None else strata, subjects
        )
        return [(np.asarray(train), np.asarray(test)) for train, test in found]
    if isinstance(data, Sequences) and one_subject(data):
        splits = forward_folds(data, folds)
        trainable = [(train, test) for train, test in splits if _has_every_class([train], strata)]
        return trainable or splits
    return grouped_folds(*_strata_and_groups(data, strata), folds, seed)


def split_digest(splits: list[Split]) -> str:
    """Equal for equal splits."""
    sides = (np.r_[side, -1].astype(np.int64).tobytes() for split in splits for side in split)
    return hashlib.sha256(b"".join(sides)).hexdigest()[:16]
