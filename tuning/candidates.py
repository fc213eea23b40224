"""A finite pool of points in a KerasTuner space, and the choice of the next one."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from keras_tuner import HyperParameters
from keras_tuner.engine.hyperparameters import HyperParameter

_POOL = 3000
Values = dict[str, Any]


def _is_category(hp: HyperParameter) -> bool:
    return not getattr(hp, "ordered", hasattr(hp, "min_value"))


def _grid(hp: HyperParameter) -> list[object]:
    """Empty for a continuous range."""
    if hasattr(hp, "min_value") and hp.step is None:
        return []
    return list(itertools.islice(hp.values, _POOL + 1))


def pool(space: HyperParameters, seed: int, pinned: Mapping[str, object]) -> list[Values]:
    """The defaults, then the whole grid if it is small, or else a seeded sample."""
    grids = [[pinned[hp.name]] if hp.name in pinned else _grid(hp) for hp in space.space]
    rows: Iterable[Sequence[object]]
    if all(grids) and math.prod(map(len, grids)) <= _POOL:
        rows = itertools.product(*grids)
    else:
        draws = np.random.default_rng(seed).random((_POOL, len(grids))).tolist()
        rows = (
            [hp.prob_to_value(p) for hp, p in zip(space.space, row, strict=True)] for row in draws
        )
    scratch, points = space.copy(), []
    for row in itertools.chain([[hp.default for hp in space.space]], rows):
        scratch.values = {}
        for hp, value in zip(space.space, row, strict=True):
            if scratch.is_active(hp):
                scratch.values[hp.name] = pinned.get(hp.name, value)
        points.append(scratch.values)
    return points


def _squared_distances(
    space: HyperParameters, points: Sequence[Values], tried: Sequence[Values]
) -> np.ndarray:
    """(points, tried). A whole range counts as much as a change of category."""
    total = np.zeros((len(points), len(tried)))
    for name, hp in {hp.name: hp for hp in space.space}.items():
        new = [values.get(name, hp.default) for values in points]
        old = [values.get(name, hp.default) for values in tried]
        if _is_category(hp):
            total += np.array(new, object)[:, None] != np.array(old, object)
        else:
            places = {value: hp.value_to_prob(value) for value in {*new, *old}}
            total += np.subtract.outer([places[v] for v in new], [places[v] for v in old]) ** 2
    return total


def next_point(
    space: HyperParameters, points: Sequence[Values], tried: Sequence[Values], best: Sequence[int]
) -> Values:
    """The point farthest from all that were tried, among the neighbours of the best trial.

    `best` ranks positions in `tried`. While it is empty every point counts, which covers the
    space; after that the gaps around the best trial are halved in turn.
    """
    if not tried:
        return points[0]
    distances = _squared_distances(space, points, tried)
    nearest = distances.min(axis=1)
    for position in best:
        around = (distances[:, position] <= nearest + 1e-12) & (distances[:, position] < 1)
        if around.any():
            return points[int(np.where(around, nearest, -1).argmax())]
    return points[int(nearest.argmax())]


def one_change(
    space: HyperParameters, best: Values, names: Sequence[str], tried: Sequence[Values]
) -> list[Values]:
    """`best` with another value for one of `names`: the least tried values and names first."""

    def familiarity(change: tuple[str, object]) -> tuple[int, int]:
        name, value = change
        seen = [values.get(name) for values in tried]
        return seen.count(value), len(set(seen))

    choices = {hp.name: hp.values for hp in space.space if hp.name in names}
    changes = [
        (name, value) for name, values in choices.items() for value in values if value != best[name]
    ]
    return [{**best, name: value} for name, value in sorted(changes, key=familiarity)]
