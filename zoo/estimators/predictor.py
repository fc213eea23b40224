"""What anything with a `Fitted` can do, however it came by it."""

import warnings
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences
from zoo.estimators.base import OptionsEstimator
from zoo.files import PathLike
from zoo.options import Options
from zoo.storage import model_file
from zoo.training.fitted import Fitted

_SHARED_ROWS = 0.1  # a slice through a subject's sequences is no leak worth a warning


class Predictor(OptionsEstimator):
    task_name: ClassVar[str]
    stored_as: ClassVar[type["Predictor"]]  # itself, also for a user's subclass
    fitted_: Fitted
    _seen_: tuple[str, np.ndarray, np.ndarray]  # the training data's origin, rows and subjects

    def __sklearn_is_fitted__(self) -> bool:
        return "fitted_" in vars(self)

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call `fit` first.")
        return self.fitted_

    @property
    def parameters_(self) -> int | None:
        return sum(member.learner.parameters for member in self._fitted.members) or None

    @property
    def source_(self) -> str | None:
        return self._fitted.source

    @property
    def columns_(self) -> Options | None:
        """The keywords to read a new table with, if the model was fitted on one."""
        return self._fitted.schema.columns

    def _remember(self, data: Sequences | Pairs) -> None:
        self._seen_ = data.origin, data.rows, pd.unique(_subjects(data))

    def _warn_of_shared_subjects(self, data: Sequences | Pairs) -> None:
        """Another part of the training data, but of the same subjects, is how `cv=5` leaks."""
        origin, rows, subjects = vars(self).get("_seen_", (None, None, None))
        if origin != data.origin or len(data) < 2 or np.isin(data.rows[:50], rows).any():
            return
        shared = pd.Series(_subjects(data)).isin(subjects)
        if shared.mean() > _SHARED_ROWS and pd.unique(_subjects(data)[shared]).size > 1:
            warnings.warn(
                f"{shared.mean():.0%} of these rows are of subjects that the model was fitted on, "
                "so a score on them overstates how it does on new people. Split by subject: "
                "zoo.compare does, and so does scikit-learn's GroupKFold with groups=data.groups.",
                stacklevel=4,
            )

    def save(self, path: PathLike) -> None:
        """Write one file that holds everything needed to predict from raw values."""
        params = self._named_params(self.stored_as) | self.options
        params.pop("callbacks", None)
        model_file.write(path, self.stored_as.__name__, params, self._fitted)

    def export(
        self,
        path: PathLike,
        format: Literal["savedmodel", "onnx", "litert"] | None = None,
        steps: int | None = None,
    ) -> float:
        """Write a SavedModel (no suffix), ONNX (.onnx) or LiteRT (.tflite) that takes raw values.

        It is first run in its own runtime; the largest difference from this estimator, at most
        1e-4, is returned. `format` overrides the suffix. `steps` fixes the padded length, which
        LiteRT always needs.
        """
        fitted = self._fitted
        if fitted.calibration or not all(member.learner.parameters for member in fitted.members):
            raise ValueError("Only Keras models can be exported, and no blend; use `save`.")
        from zoo.storage.export.writing import export  # needs TensorFlow on any backend

        return export(fitted, path, format, steps)


def _subjects(data: Sequences | Pairs) -> np.ndarray:
    if data.groups is not None:
        return data.groups
    return data.ids if isinstance(data, Sequences) else data.rows
