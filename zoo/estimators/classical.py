"""The baselines that aren't Keras graphs.

Their libraries only fit them. Each then predicts from plain arrays, which is all that is saved, so
a model file outlives the libraries' internals.
"""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from zoo.data import ragged
from zoo.data.sequences import Sequences
from zoo.errors import check_count
from zoo.estimators.settings import Settings
from zoo.kernels import baselines, features
from zoo.kernels.threads import thread_count

_BINS = 255
_SVM_CACHE_MB = 900  # holds every kernel value of 15,000 rows; filled only as needed


class Baseline:
    """Subclasses fill `arrays` in `_fit`, and return (sequences, classes) scores from `logits`."""

    refits = True  # after calibration, since it has no early stopping to hold rows back for
    parameters = None
    history = None
    arrays: dict[str, np.ndarray]

    def __init__(self, **options: Any) -> None:
        self.options = options

    @property
    def model(self) -> "Baseline":
        return self

    def fit(self, train: Any, _: Any, settings: Settings, seed: int, verbose: bool) -> None:
        self._fit(train, compute_sample_weight(settings.class_weight, train.labels), seed)

    def _fit(self, train: Any, weights: np.ndarray, seed: int) -> None:
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        return {"options": self.options, "arrays": self.arrays}

    @classmethod
    def from_state(cls, name: str, state: dict[str, Any]) -> "Baseline":
        baseline = cls(**state["options"])
        baseline.arrays = state["arrays"]
        return baseline


def last_steps(data: Sequences, steps: int) -> np.ndarray:
    """The last steps, with zeros before a shorter sequence, and the static features."""
    kept = np.minimum(data.lengths, steps)
    flat = np.zeros((len(data), steps, data.values.shape[1]), np.float32)
    rows = ragged.ranges(np.cumsum(data.lengths) - kept, kept)
    flat[np.arange(steps) >= steps - kept[:, None]] = data.values[rows]
    return np.hstack([flat.reshape(len(data), -1), data.static])


def _two_sided(scores: np.ndarray) -> np.ndarray:
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores


class SupportVectors(Baseline):
    """An RBF machine on the last steps; for more classes, one against the rest."""

    def __init__(self, C: float = 2.0**9, gamma: float = 2.0**-13, steps: int = 10) -> None:
        check_count("steps", steps)
        super().__init__(C=C, gamma=gamma, steps=steps)

    def _fit(self, train: Any, weights: np.ndarray, seed: int) -> None:
        from sklearn.svm import SVC

        x, classes = last_steps(train, self.options["steps"]), train.labels.max() + 1
        targets = range(classes) if classes > 2 else [1]
        duals, offsets = np.zeros((len(x), len(targets))), np.zeros(len(targets))
        for column, target in enumerate(targets):
            machine = SVC(
                C=self.options["C"], gamma=self.options["gamma"], cache_size=_SVM_CACHE_MB
            )
            machine.fit(x, train.labels == target, weights)
            duals[machine.support_, column] = machine.dual_coef_[0]
            offsets[column] = machine.intercept_[0]
        used = duals.any(axis=1)
        self.arrays = {"vectors": x[used], "duals": duals[used], "offsets": offsets}

    def logits(self, data: Sequences) -> np.ndarray:
        from sklearn.metrics.pairwise import rbf_kernel

        x, vectors = last_steps(data, self.options["steps"]), self.arrays["vectors"].astype(float)
        blocks = [
            rbf_kernel(x[start : start + 512].astype(float), vectors, self.options["gamma"])
            @ self.arrays["duals"]
            for start in range(0, len(x), 512)
        ]
        return _two_sided(np.vstack(blocks) + self.arrays["offsets"])


def _join_trees(trees: list[tuple[np.ndarray, ...]]) -> dict[str, np.ndarray]:
    """From (feature, left, right, NaN goes left, threshold, values) for each tree."""
    sizes = np.array([len(tree[0]) for tree in trees])
    feature, left, right, nan_left, thresholds, values = map(
        np.concatenate, zip(*trees, strict=True)
    )
    roots = ragged.starts_of(sizes)
    children = np.c_[left, right, np.where(nan_left, left, right)] + roots.repeat(sizes)[:, None]
    splits = np.c_[feature, children].astype(np.int32)
    return {"roots": roots, "splits": splits, "thresholds": thresholds, "values": values}


def _sum_of_leaves(x: np.ndarray, arrays: dict[str, np.ndarray]) -> np.ndarray:
    roots, splits, thresholds, values = (
        arrays[k] for k in ("roots", "splits", "thresholds", "values")
    )
    inner = np.flatnonzero(splits[:, 0] >= 0)
    children = splits[inner, 1:]
    sound = (  # the kernel follows these numbers unchecked, and they may come from a file
        len(splits) == len(thresholds) == len(values) > max(roots.max(), children.max(initial=0))
        and splits.shape[1] == 4
        and roots.min() >= 0
        and splits[:, 0].max() < x.shape[1]
        and (children > inner[:, None]).all()
    )
    if not sound:
        raise ValueError("The model's trees are damaged.")
    return baselines.sum_of_leaves(x.astype(float), roots, splits, thresholds, values)


class Forest(Baseline):
    """A random forest on the last steps."""

    def __init__(self, trees: int = 50, steps: int = 10) -> None:
        check_count("trees", trees)
        check_count("steps", steps)
        super().__init__(trees=trees, steps=steps)

    def _fit(self, train: Any, weights: np.ndarray, seed: int) -> None:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            self.options["trees"], n_jobs=thread_count(), random_state=seed
        )
        forest.fit(last_steps(train, self.options["steps"]), train.labels, weights)
        self.arrays = _join_trees(
            [
                (
                    t.feature,
                    t.children_left,
                    t.children_right,
                    t.missing_go_to_left,
                    t.threshold,
                    t.value[:, 0],
                )
                for t in (estimator.tree_ for estimator in forest.estimators_)
            ]
        )

    def logits(self, data: Sequences) -> np.ndarray:
        return np.log(_sum_of_leaves(last_steps(data, self.options["steps"]), self.arrays) + 0.5)


class Boosting(Baseline):
    """Histogram gradient boosting on each channel's mean, min, max, sd, first, last and count."""

    def __init__(self, trees: int = 200, shrinkage: float = 0.05, leaves: int = 15) -> None:
        check_count("trees", trees)
        super().__init__(trees=trees, shrinkage=shrinkage, leaves=leaves)

    @staticmethod
    def features(data: Sequences) -> np.ndarray:
        summaries = features.summarise(data.values, data.lengths)
        return np.hstack([summaries.reshape(len(data), -1), data.static])

    def booster(self, rows: int, seed: int) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier

        return HistGradientBoostingClassifier(
            learning_rate=self.options["shrinkage"],
            max_iter=self.options["trees"],
            max_leaf_nodes=self.options["leaves"],
            min_samples_leaf=int(np.clip(rows // 8, 1, 20)),  # 20 would leave a small set unsplit
            max_features=0.3,
            early_stopping=False,
            random_state=seed,
        )

    def _fit(self, train: Any, weights: np.ndarray, seed: int) -> None:
        x = self.features(train)
        x[:, np.isnan(x).all(axis=0)] = 0
        # scikit-learn's own binning takes ten times the fit when rows have weights.
        for column in x.T:
            seen = ~np.isnan(column)
            levels = np.quantile(column[seen], np.linspace(0, 1, _BINS), method="nearest")
            if len(np.unique(column[seen])) > _BINS:
                column[seen] = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, column[seen])]
        booster = self.booster(len(x), seed).fit(x, train.labels, weights)
        trees = []
        for round_ in booster._predictors:  # scikit-learn has no public view of these trees
            for column, nodes in enumerate(predictor.nodes for predictor in round_):
                feature = np.where(nodes["is_leaf"], -1, nodes["feature_idx"])
                fields = (
                    nodes[k] for k in ("left", "right", "missing_go_to_left", "num_threshold")
                )
                trees.append(
                    (feature, *fields, np.outer(nodes["value"], np.eye(len(round_))[column]))
                )
        self.arrays = {**_join_trees(trees), "offsets": booster._baseline_prediction.ravel()}

    def logits(self, data: Sequences) -> np.ndarray:
        return _two_sided(_sum_of_leaves(self.features(data), self.arrays) + self.arrays["offsets"])
