"""What a fit leaves behind: everything that is needed to predict from raw values."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from zoo.data.schema import Schema
from zoo.data.sequences import Sequences
from zoo.models.learner import Learner
from zoo.options import Options
from zoo.tasks.base import Task
from zoo.tasks.calibration import Calibration
from zoo.transforms.pieces import mean_of_pieces
from zoo.transforms.preparation import Preparation, blocks_of
from zoo.transforms.scaling import Scaler

AnyLearner = TypeVar("AnyLearner", bound=Learner)


@dataclass(frozen=True)
class Member:
    """One model of an ensemble or blend."""

    model: str
    settings: Options  # as it was trained
    preparation: Preparation
    learner: Learner
    calibration: Calibration
    weight: float = 1.0

    def learner_as(self, kind: type[AnyLearner]) -> AnyLearner:
        if not isinstance(self.learner, kind):
            raise ValueError(f"This needs a {kind.__name__}, which {self.model!r} is not.")
        return self.learner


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
        data, each = data.renumbered(), []
        preparation, prepared = None, data
        for member in self.members:
            if member.preparation is not preparation:
                preparation, prepared = member.preparation, member.preparation(data)
            outputs = member.learner.outputs(prepared) if len(prepared) else np.zeros((0, 1))
            outputs = mean_of_pieces(outputs, prepared.rows, len(data))
            each.append(self.task.estimates(member.calibration(outputs)))
        weights = np.array([member.weight for member in self.members])
        if self.calibration is None:  # one model, or an ensemble of equals
            return np.average(each, axis=0, weights=weights)
        mixed = self.task.combine(np.array(each), weights)
        return self.task.estimates(self.calibration(self.task.outputs_for(mixed)))

    def estimates(self, aligned: Sequences) -> np.ndarray:
        if len(aligned) <= 1:
            return self._estimates(aligned) if len(aligned) else np.empty((0, self.task.columns))
        if len(blocks := blocks_of(aligned)) == 1:
            return self._estimates(aligned)
        return np.vstack([self._estimates(aligned[rows]) for rows in blocks])

    def predict(self, aligned: Sequences) -> np.ndarray:
        """Probabilities, or a column of numbers. The data must already follow the schema."""
        return self.task.predictions(self.estimates(aligned))
