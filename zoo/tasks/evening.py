"""Training sides with the same class shares, so that their models' predictions can be pooled.

A fold that holds out a positive subject trains on fewer positives, so its model says "positive"
less readily than the other folds' do. Pooled, that ranks noise far below chance. How much a model
follows its prior differs from one to the next, so no correction of the predictions suits them all.
"""

import numpy as np
import pandas as pd

from zoo.tasks.folds import Split
from zoo.tasks.scores import roc_auc

_HARMLESS_AUC = 0.45  # of the folds' priors alone, pooled
_LEAST_KEPT = 2  # of a class, as a validation split needs


def take_turns(splits: list[Split]) -> bool:
    """Whether each fold scores rows that another trains on. Forward in time, the last doesn't."""
    trained = np.zeros(max(side.max(initial=0) for split in splits for side in split) + 1, bool)
    for train, _ in splits:
        trained[train] = True
    return len(splits) > 1 and all(trained[test].any() for _, test in splits)


def _class_counts(sides: list[np.ndarray], classes: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(classes[rows], minlength=classes.max() + 1) for rows in sides])


def priors_mislead(splits: list[Split], classes: np.ndarray, pooled: bool) -> bool:
    """Where the main scores aren't `pooled`, a slight pull below chance is worth no rows."""
    if not take_turns(splits):
        return False
    counts, tests = _class_counts([train for train, _ in splits], classes), [t for _, t in splits]
    priors = np.repeat(counts / counts.sum(axis=1, keepdims=True), list(map(len, tests)), axis=0)
    lacks_a_class = not _class_counts(tests, classes).all()
    limit = 0.5 if pooled or lacks_a_class else _HARMLESS_AUC
    return roc_auc(classes[np.concatenate(tests)], priors) < limit


def _with_equal_subjects(
    sides: list[np.ndarray], classes: np.ndarray, subjects: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """Where a subject has one label, each side keeps as many of a class as the poorest has."""
    class_of = np.zeros(subjects.max() + 1, int)
    class_of[subjects] = classes
    if (class_of[subjects] != classes).any():
        return sides
    members = [rng.permutation(np.unique(subjects[rows])) for rows in sides]
    counts = _class_counts(members, class_of)
    quotas = counts.min(axis=0, where=counts > 0, initial=len(class_of)).clip(_LEAST_KEPT)
    kept = [own[_places(class_of[own]) < quotas[class_of[own]]] for own in members]
    return [rows[np.isin(subjects[rows], own)] for rows, own in zip(sides, kept, strict=True)]


def _with_equal_shares(
    sides: list[np.ndarray], classes: np.ndarray, subjects: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """Each side keeps all of the class that it is shortest of, and the others in proportion."""
    counts = _class_counts(sides, classes)
    shares, thinned = counts.sum(axis=0) / counts.sum(), []
    for side, own in zip(sides, counts, strict=True):
        size = (own[own > 0] / shares[own > 0]).min()
        # Rounding by chance favours no class.
        quotas = np.floor(size * shares + rng.random(len(shares))).clip(_LEAST_KEPT)
        rows = rng.permutation(side)
        cells = subjects[rows] * len(shares) + classes[rows]
        # In this order, every subject loses the same share of a class, and its first row last.
        rows = rows[np.argsort(_places(cells) / np.bincount(cells)[cells], kind="stable")]
        thinned.append(side[np.isin(side, rows[_places(classes[rows]) < quotas[classes[rows]]])])
    return thinned


def _places(groups: np.ndarray) -> np.ndarray:
    """How many earlier items are of the same group."""
    return pd.Series(groups).groupby(groups).cumcount().to_numpy()


def evened(
    splits: list[Split], classes: np.ndarray, subjects: np.ndarray, seed: int | None
) -> list[Split]:
    """The splits, less random training rows of the classes that a side has more of than others."""
    rng, sides = np.random.default_rng(seed), [train for train, _ in splits]
    sides = _with_equal_subjects(sides, classes, subjects, rng)
    sides = _with_equal_shares(sides, classes, subjects, rng)
    return [(train, test) for train, (_, test) in zip(sides, splits, strict=True)]
