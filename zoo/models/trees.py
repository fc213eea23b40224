"""Decision trees as plain arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zoo.data import ragged
from zoo.kernels import baselines


class Tree(NamedTuple):
    """A row for each node; children come after their parent."""

    feature: np.ndarray  # -1 for a leaf
    left: np.ndarray
    right: np.ndarray
    nan_goes_left: np.ndarray
    threshold: np.ndarray
    values: np.ndarray  # (nodes, columns)
    first_column: int = 0


def join_trees(trees: Sequence[Tree]) -> dict[str, np.ndarray]:
    sizes = np.array([len(tree.feature) for tree in trees])
    *parts, columns = zip(*trees, strict=True)
    feature, left, right, nan_left, thresholds, values = map(np.concatenate, parts)
    roots = ragged.starts_of(sizes)
    children = np.c_[left, right, np.where(nan_left, left, right)] + roots.repeat(sizes)[:, None]
    splits = np.c_[feature, children].astype(np.int32)
    arrays = {"roots": roots, "splits": splits, "thresholds": thresholds, "values": values}
    return arrays | {"columns": np.array(columns)}


def sum_of_leaves(x: np.ndarray, arrays: dict[str, np.ndarray]) -> np.ndarray:
    roots, splits, thresholds, values, columns = (
        arrays[name] for name in ("roots", "splits", "thresholds", "values", "columns")
    )
    inner = np.flatnonzero(splits[:, 0] >= 0)
    children = splits[inner, 1:]
    sound = (  # the kernel follows these numbers unchecked, and they may come from a file
        len(splits) == len(thresholds) == len(values) > max(roots.max(), children.max(initial=0))
        and splits.shape[1] == 4
        and columns.shape == roots.shape
        and min(roots.min(), columns.min()) >= 0
        and splits[:, 0].max() < x.shape[1]
        and (children > inner[:, None]).all()
    )
    if not sound:
        raise ValueError("The model's trees are damaged.")
    blocks = np.array_split(x.astype(np.float32, copy=False), len(x) // 256 + 1)  # in the cache
    return np.vstack(
        [baselines.sum_of_leaves(b, roots, splits, thresholds, values, columns) for b in blocks]
    )
