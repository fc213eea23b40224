"""What Classifier and Ranker share: open-ended options, saving and export."""

import os
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from zoo.estimators import model_file


class OptionsEstimator(BaseEstimator):
    """Treats `**options` as parameters, so that `clone` and `GridSearchCV` see them."""

    options: dict[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {**super().get_params(deep=False), **self.options}

    def set_params(self, **params: Any) -> Self:
        named = self._get_param_names()
        self.options = {**self.options, **{k: v for k, v in params.items() if k not in named}}
        self.__dict__.update({k: v for k, v in params.items() if k in named})
        return self

    def check(self, data: Any) -> None:
        raise NotImplementedError

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        defaults = type(self)().get_params()
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if name != "model" and (name not in defaults or repr(value) != repr(defaults[name]))
        ]
        return f"{type(self).__name__}({', '.join([repr(vars(self)['model']), *changed])})"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self)}  # scikit-learn's diagram can't show open-ended options


class StoredEstimator(OptionsEstimator):
    def _state(self) -> dict[str, Any]:
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file that holds everything needed to predict from raw values."""
        check_is_fitted(self)
        content = {"estimator": type(self).__name__, "params": self.get_params(), **self._state()}
        model_file.write(path, content)

    def export(
        self, path: str | os.PathLike[str], format: str | None = None, steps: int | None = None
    ) -> float:
        """Write a SavedModel (no suffix), ONNX (.onnx) or LiteRT (.tflite) that takes raw values.

        It is first run in its own runtime; the largest difference from this estimator, at most
        1e-4, is returned. `steps` fixes the padded length, which LiteRT always needs.
        """
        from zoo.estimators.export.writing import export  # needs TensorFlow on any backend

        check_is_fitted(self)
        return export(self, path, format, steps)
