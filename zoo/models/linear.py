"""Ridge regression on window features, for classes too."""

from dataclasses import dataclass

import numpy as np

from zoo.data.sequences import Sequences
from zoo.models.baseline import Examples, feature_table
from zoo.models.readout import LinearReadout
from zoo.models.registry import register


@register(
    "linear",
    kind="baseline",
    summary="a ridge readout of window features",
    reads="scaled features",
    space={"ridge": [None, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0]},
    usual=9,
    blended=True,
)
@dataclass
class Linear(LinearReadout):
    ridge: float | None = None

    reweightings, folds = 8, 3
    candidates = (0.3, 0.001, 0.003, 0.01, 0.03, 0.1, 1.0, 3.0, 10.0)

    def table(self, data: Sequences) -> np.ndarray:
        return feature_table(data)

    def fit(self, train: Examples, validation: Examples | None, seed: int) -> None:
        self.arrays = self.fit_readout(train, validation)
