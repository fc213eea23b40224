"""What a fit leaves behind: everything that is needed to predict from raw values."""

from dataclasses import dataclass

import numpy as np

from zoo.data.schema import Schema
from zoo.data.sequences import Sequences
from zoo.models.baseline import Baseline
from zoo.options import Options
from zoo.tasks.base import Task
from zoo.tasks.calibration import Calibration
from zoo.training.network import Network
from zoo.transforms.preparation import Preparation, blocks_of
from zoo.transforms.scaling import Scaler


@dataclass(frozen=True)
class Member:
    """One model of an ensemble or blend."""

    model: str
    settings: Options  # as it was trained
    preparation: Preparation
    learner: Network | Baseline
    calibration: Calibration
    weight: float = 1.0


@dataclass(frozen=True)
class Fitted:
    task: Task
    schema: Schema
    members: list[Member]
    typical: dict[str, Scaler]  # of each modality's raw channels, and "static"
    calibration: Calibration | None = None  # of the members' mean
    threshold: float | None = None
    errors: np.ndarray | None = None  # evenly spaced quantiles of a new subject's absolute error
    validation_score: float | None = None
    scores: dict[str, float] | None = None
    source: str | None = None

    def _estimates(self, data: Sequences) -> np.ndarray:
        prepared: dict[int, Sequences] = {}
        each = []
        for member in self.members:
            if (key := id(member.preparation)) not in prepared:
                prepared = {key: member.preparation(data)}
            outputs = member.learner.outputs(prepared[key])
            each.append(self.task.estimates(member.calibration(outputs)))
        weights = np.array([member.weight for member in self.members])
        if self.calibration is None:  # one model, or an ensemble of equals
            return np.average(each, axis=0, weights=weights)
        mixed = self.task.combine(np.array(each), weights)
        return self.task.estimates(self.calibration(self.task.outputs_for(mixed)))

    def estimates(self, aligned: Sequences) -> np.ndarray:
        if len(aligned) <= 1:
            return self._estimates(aligned) if len(aligned) else np.empty((0, self.task.columns))
        blocks = blocks_of(aligned)
        return np.vstack(
            [self._estimates(aligned[rows] if blocks[1:] else aligned) for rows in blocks]
        )

    def predict(self, aligned: Sequences) -> np.ndarray:
        """Probabilities, or a column of numbers. The data must already follow the schema."""
        return self.task.predictions(self.estimates(aligned))
