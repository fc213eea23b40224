"""The paper's support vector machine."""

from dataclasses import dataclass

import numpy as np

from zoo.data.sequences import Sequences
from zoo.errors import check_count
from zoo.models.baseline import LAST_STEPS, Baseline, Examples, last_steps, two_sided
from zoo.models.registry import register

_CACHE_MB = 900  # holds every kernel value of 15,000 rows; filled only as needed


@register(
    "svm",
    kind="baseline",
    summary="an RBF support vector machine on the last steps",
    space={
        "C": [2.0**power for power in (9, *range(-5, 16))],
        "gamma": [2.0**power for power in (-13, *range(-15, 6))],
        "steps": LAST_STEPS,
    },
    usual=1,
)
@dataclass
class SupportVectors(Baseline):
    """For more than two classes, one against the rest."""

    C: float = 2.0**9
    gamma: float = 2.0**-13
    steps: int = 10

    gives_probabilities = False

    def __post_init__(self) -> None:
        check_count("steps", self.steps)

    def fit(self, train: Examples, validation: Examples | None, seed: int) -> None:
        from sklearn.svm import SVC, SVR

        x, binary = last_steps(train.data, self.steps), train.targets.shape[1] == 2
        targets = train.targets.T[1:] if binary else train.targets.T
        duals, offsets = np.zeros((len(x), len(targets))), np.zeros(len(targets))
        for column, target in enumerate(targets):
            machine = (SVR if train.regresses else SVC)(
                C=self.C, gamma=self.gamma, cache_size=_CACHE_MB
            )
            machine.fit(x, target, train.weights)
            duals[machine.support_, column] = machine.dual_coef_[0]
            offsets[column] = machine.intercept_[0]
        used = np.union1d(np.flatnonzero(duals.any(axis=1)), [0])
        self.arrays = {"vectors": x[used], "duals": duals[used], "offsets": offsets}
        self.arrays["binary"] = np.array(binary)

    def outputs(self, data: Sequences) -> np.ndarray:
        from sklearn.metrics.pairwise import rbf_kernel

        x, vectors = last_steps(data, self.steps), self.arrays["vectors"].astype(float)
        blocks = [
            rbf_kernel(x[start : start + 512].astype(float), vectors, self.gamma)
            @ self.arrays["duals"]
            for start in range(0, len(x), 512)
        ]
        scores = np.vstack(blocks) + self.arrays["offsets"]
        return two_sided(scores) if self.arrays["binary"] else scores
