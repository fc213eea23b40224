"""The paper's random forest."""

from dataclasses import dataclass

import numpy as np

from zoo.data.sequences import Sequences
from zoo.errors import check_count
from zoo.kernels.threads import thread_count
from zoo.models.baseline import LAST_STEPS, Baseline, Examples, last_steps
from zoo.models.registry import register
from zoo.models.trees import Tree, join_trees, sum_of_leaves


@register(
    "rf",
    kind="baseline",
    summary="a random forest on the last steps",
    space={"trees": [50, *range(10, 101, 10)], "steps": LAST_STEPS},
    usual=2,
)
@dataclass
class Forest(Baseline):
    trees: int = 50
    steps: int = 10

    def __post_init__(self) -> None:
        check_count("trees", self.trees)
        check_count("steps", self.steps)

    def fit(self, train: Examples, validation: Examples | None, seed: int) -> None:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        common = {"n_estimators": self.trees, "n_jobs": thread_count(), "random_state": seed}
        if train.regresses:
            forest = RandomForestRegressor(max_features=0.33, min_samples_leaf=3, **common)
        else:
            forest = RandomForestClassifier(**common)
        forest.fit(last_steps(train.data, self.steps), train.labels, train.weights)
        self.arrays = join_trees(
            [
                Tree(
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

    def outputs(self, data: Sequences) -> np.ndarray:
        totals = sum_of_leaves(last_steps(data, self.steps), self.arrays)
        return totals / self.trees if totals.shape[1] == 1 else np.log(totals + 0.5)
