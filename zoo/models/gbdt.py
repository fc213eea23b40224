"""Gradient-boosted trees on window features."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from zoo.data.sequences import Sequences
from zoo.errors import check_count
from zoo.kernels.threads import openmp_thread_count
from zoo.models.baseline import Baseline, Examples, feature_table, two_sided
from zoo.models.registry import register
from zoo.models.trees import Tree, join_trees, sum_of_leaves


def _lightgbm() -> ModuleType:
    """Only fitting needs it."""
    try:
        import lightgbm
    except OSError as error:
        raise ImportError(
            "Fitting 'gbdt' needs LightGBM, which can't load without the system's OpenMP. Install "
            f"that with `apt install libgomp1`, or `brew install libomp` on macOS. ({error})"
        ) from error
    return lightgbm


def _lightgbm_tree(text: str, column: int) -> Tree:
    """From one tree of LightGBM's text format, in which leaf i is the child -i - 1."""
    fields = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)

    def numbers(name: str) -> np.ndarray:
        return np.array(fields[name].split(), float)

    threshold, leaves = numbers("threshold"), numbers("leaf_value")
    flags, inner = numbers("decision_type").astype(int), len(threshold)

    def with_leaves(values: np.ndarray) -> np.ndarray:
        return np.r_[values, np.full(len(leaves), -1)]

    def children(name: str) -> np.ndarray:
        child = numbers(name)
        return with_leaves(np.where(child < 0, inner - child - 1, child))

    # Where training met no NaN, one is read as 0.
    nan_left = np.where(flags >> 2 == 2, flags & 2 > 0, threshold >= 0)
    return Tree(
        feature=with_leaves(numbers("split_feature")),
        left=children("left_child"),
        right=children("right_child"),
        nan_goes_left=with_leaves(nan_left),
        threshold=with_leaves(threshold),
        values=np.r_[np.zeros(inner), leaves][:, None],
        first_column=column,
    )


@register(
    "gbdt",
    kind="baseline",
    summary="gradient boosting on window features",
    reads="features",
    defaults={"class_weight": None},
    space={"trees": [400, 100, 200, 800], "shrinkage": [0.04, 0.02, 0.1], "leaves": [12, 4, 8, 31]},
    usual=8,
    blended=True,
)
@dataclass
class Boosting(Baseline):
    """LightGBM with random thresholds."""

    trees: int = 400
    shrinkage: float = 0.04
    leaves: int = 12

    def __post_init__(self) -> None:
        check_count("trees", self.trees)
        check_count("leaves", self.leaves, 2)

    def fit(self, train: Examples, validation: Examples | None, seed: int) -> None:
        lightgbm, x, classes = _lightgbm(), feature_table(train.data), train.targets.shape[1]
        columns = classes if classes > 2 else 1
        least = int(np.clip(len(train) // (4 * max(2, classes)), 1, 20))  # rows in a leaf
        settings = {
            "objective": {1: "huber", 2: "binary"}.get(classes, "multiclass"),
            "num_class": columns,
            "learning_rate": self.shrinkage,
            "num_leaves": self.leaves,
            "min_data_in_leaf": max(least, len(x) // 500),
            "min_data_in_bin": 1,
            "feature_fraction": min(1.0, max(0.15, 8 / x.shape[1])),
            "lambda_l2": 1.0,
            "extra_trees": True,
            "max_bin": 63,
            "seed": seed,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": openmp_thread_count(x.size * 50),
            "verbose": -1,
        }
        data = lightgbm.Dataset(x, train.labels, weight=train.weights / train.weights.mean())
        text = lightgbm.train(settings, data, self.trees).model_to_string()
        parts = text.partition("end of trees")[0].split("\nTree=")[1:]
        self.arrays = {
            **join_trees([_lightgbm_tree(part, n % columns) for n, part in enumerate(parts)]),
            "offsets": np.zeros(columns),  # not 0 in some stored models
            "binary": np.array(classes == 2),
        }

    def outputs(self, data: Sequences) -> np.ndarray:
        scores = sum_of_leaves(feature_table(data), self.arrays) + self.arrays["offsets"]
        return two_sided(scores) if self.arrays["binary"] else scores
