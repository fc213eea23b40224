"""Gradient-boosted trees on window features."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from zoo.data.sequences import Sequences
from zoo.engine.boosters import trees_of
from zoo.errors import check_count
from zoo.kernels.threads import openmp_thread_count
from zoo.models.baseline import Baseline, Examples, feature_table, two_sided
from zoo.models.registry import register
from zoo.models.trees import Tree, join_trees, sum_of_leaves

_BINS = 255


def _lightgbm_loads() -> bool:
    try:
        import lightgbm  # noqa: F401
    except OSError:  # it needs the system's OpenMP, which a bare machine lacks
        return False
    return True


def _lightgbm_tree(text: str, column: int) -> Tree:
    """From one tree of LightGBM's text format, in which leaf i is the child -i - 1."""
    fields = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
    names = (
        "split_feature",
        "threshold",
        "decision_type",
        "left_child",
        "right_child",
        "leaf_value",
    )
    feature, threshold, kind, left, right, leaves = (
        np.array(fields[n].split(), float) for n in names
    )
    flags, inner = kind.astype(int), len(feature)
    # Where training met no NaN, one is read as 0.
    nan_left = np.where(flags >> 2 == 2, flags & 2 > 0, threshold >= 0)
    left, right = (np.where(child < 0, inner - child - 1, child) for child in (left, right))
    nodes = (
        np.r_[part, np.full(len(leaves), -1)]
        for part in (feature, left, right, nan_left, threshold)
    )
    return Tree(*nodes, np.r_[np.zeros(inner), leaves][:, None], column)  # type: ignore[call-arg]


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
    """LightGBM with random thresholds. Where it can't load, "auto" is scikit-learn's booster."""

    trees: int = 400
    shrinkage: float = 0.04
    leaves: int = 12
    library: Literal["auto", "lightgbm", "scikit-learn"] = "auto"

    def __post_init__(self) -> None:
        check_count("trees", self.trees)
        check_count("leaves", self.leaves, 2)

    def fit(self, train: Examples, validation: Examples | None, seed: int) -> None:
        if self.library == "auto":
            self.library = "lightgbm" if _lightgbm_loads() else "scikit-learn"
        classes = max(2, train.targets.shape[1])
        least = int(np.clip(len(train) // (4 * classes), 1, 20))  # rows in a leaf
        fit = self._with_lightgbm if self.library == "lightgbm" else self._with_scikit_learn
        trees, offsets = fit(feature_table(train.data), train, least, seed)
        self.arrays = {
            **join_trees(trees),
            "offsets": offsets,
            "binary": np.array(train.targets.shape[1] == 2),
        }

    def _with_lightgbm(
        self, x: np.ndarray, train: Examples, least: int, seed: int
    ) -> tuple[list[Tree], np.ndarray]:
        import lightgbm

        classes = train.targets.shape[1]
        columns = classes if classes > 2 else 1
        settings = {
            "objective": "huber" if train.regresses else "binary" if classes == 2 else "multiclass",
            "num_class": columns,
            "learning_rate": self.shrinkage,
            "num_leaves": self.leaves,
            "min_data_in_leaf": max(least, len(x) // 500),
            "min_data_in_bin": 1,
            "feature_fraction": min(1.0, max(0.15, 8 / x.shape[1])),
            "lambda_l2": 1.0,
            "extra_trees": True,
            "max_bin": 63,
            **{"seed": seed, "deterministic": True, "force_col_wise": True},
            **{"num_threads": openmp_thread_count(x.size * 50), "verbose": -1},
        }
        data = lightgbm.Dataset(x, train.labels, weight=train.weights / train.weights.mean())
        text = lightgbm.train(settings, data, self.trees).model_to_string()
        parts = text.partition("end of trees")[0].split("\nTree=")[1:]
        return [_lightgbm_tree(part, n % columns) for n, part in enumerate(parts)], np.zeros(
            columns
        )

    def _with_scikit_learn(
        self, x: np.ndarray, train: Examples, least: int, seed: int
    ) -> tuple[list[Tree], np.ndarray]:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        x[:, np.isnan(x).all(axis=0)] = 0
        # scikit-learn's own binning takes ten times the fit when rows have weights.
        for column in x.T:
            seen = ~np.isnan(column)
            levels = np.quantile(column[seen], np.linspace(0, 1, _BINS), method="nearest")
            if len(np.unique(column[seen])) > _BINS:
                column[seen] = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, column[seen])]
        booster = (
            HistGradientBoostingRegressor if train.regresses else HistGradientBoostingClassifier
        )(
            learning_rate=self.shrinkage,
            max_iter=self.trees,
            max_leaf_nodes=self.leaves,
            min_samples_leaf=least,
            max_features=0.3,
            early_stopping=False,
            random_state=seed,
        )
        with threadpool_limits(openmp_thread_count(x.size * 50), "openmp"):
            rounds, offsets = trees_of(booster.fit(x, train.labels, train.weights))
        trees = [
            Tree(
                np.where(nodes["is_leaf"], -1, nodes["feature_idx"]),
                nodes["left"],
                nodes["right"],
                nodes["missing_go_to_left"],
                nodes["num_threshold"],
                nodes["value"][:, None],
                column,
            )
            for round_ in rounds
            for column, nodes in enumerate(round_)
        ]
        return trees, offsets

    def outputs(self, data: Sequences) -> np.ndarray:
        scores = sum_of_leaves(feature_table(data), self.arrays) + self.arrays["offsets"]
        return two_sided(scores) if self.arrays["binary"] else scores
