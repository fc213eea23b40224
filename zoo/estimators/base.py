"""What all estimators share: options as parameters, and their resolution into a recipe."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, Self

import keras
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from zoo.data import arrays
from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences
from zoo.errors import check_choice, check_count
from zoo.models import registry
from zoo.models.spec import ModelSpec
from zoo.options import Options, parameters_of
from zoo.training.recipe import (
    PROTOCOLS,
    AnySettings,
    Recipe,
    applicable,
    protocol_defaults,
    resolve,
)
from zoo.training.trainer import Run

Callbacks = Sequence[keras.callbacks.Callback] | None
_SHARED_ROWS = 0.1  # a slice through a subject's sequences is no leak worth a warning


class OptionsEstimator(BaseEstimator):
    """Treats `**options` as parameters, so that `clone` and `GridSearchCV` see them."""

    model: str
    options: Options

    def _named_params(self) -> Options:
        parameters = list(parameters_of(type(self).__init__).values())[1:]
        return {
            p.name: getattr(self, p.name)
            for p in parameters
            if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        }

    def given_params(self) -> Options:
        """The parameters without those that are only defaults."""
        return {**self._named_params(), **self.options}

    def get_params(self, deep: bool = True) -> Options:
        return self.given_params()

    def set_params(self, **params: Any) -> Self:
        named = [name for name in params if name in vars(self) and not name.endswith("_")]
        self.options = {**self.options, **{k: v for k, v in params.items() if k not in named}}
        self.__dict__.update({name: params[name] for name in named})
        return self

    def __sklearn_clone__(self) -> Self:
        twin = copy.copy(self)
        twin.__dict__ = {k: v for k, v in vars(self).items() if not k.endswith("_")}
        twin.options = dict(self.options)
        return twin

    def check(self, data: Sequences | Pairs) -> None:
        """Raise now what `fit` would raise for bad parameters."""
        raise NotImplementedError

    def identity(self, data: Sequences | Pairs) -> Options:
        """Everything that decides a fit. Stored work is resumed only if this is the same."""
        raise NotImplementedError

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        defaults = {name: p.default for name, p in parameters_of(type(self).__init__).items()}
        changed = [
            f"{name}={value!r}"
            for name, value in self.given_params().items()
            if name != "model" and (name not in defaults or repr(value) != repr(defaults[name]))
        ]
        return f"{type(self).__name__}({', '.join([repr(self.model), *changed])})"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": repr(self)}  # scikit-learn's diagram can't show open-ended options


class ModelEstimator(OptionsEstimator, Generic[AnySettings]):
    """An estimator of one registered model."""

    task_name: ClassVar[str]
    settings_kind: type[AnySettings]
    protocol: str
    seed: int | None
    verbose: bool
    callbacks: Callbacks
    warm_start: bool
    _seen_: tuple[str, np.ndarray, np.ndarray]  # the training data's origin, rows and subjects

    @property
    def spec(self) -> ModelSpec:
        return registry.get_spec(self.model)

    def _defaults(self) -> Options:
        check_choice("protocol", self.protocol, PROTOCOLS)
        return protocol_defaults(self.spec, self.protocol)

    def given_options(self) -> Options:
        return dict(self.options)

    def applicable_options(self) -> Options:
        """Every option and setting that this model has, with its value."""
        return applicable(self.spec, self.task_name, self._defaults() | self.given_options())

    def takes(self, option: str) -> bool:
        named = option in self._named_params() and option not in self._defaults()
        return named or option in self.applicable_options() or option in self.spec.option_names

    def recipe(self) -> Recipe[AnySettings]:
        given = self.given_options()
        defaults = self._defaults()
        ensemble = getattr(self, "ensemble", 1)
        check_count("ensemble", ensemble)
        return resolve(self.settings_kind, self.spec, self.task_name, defaults, given, ensemble)

    def get_params(self, deep: bool = True) -> Options:
        """Every option of the model, whether it was given or not."""
        try:
            return {**self.applicable_options(), **self.given_params()}
        except ValueError:  # `fit` will explain the unknown model or protocol
            return self.given_params()

    def _resolved(self) -> Options:
        recipe: Recipe[AnySettings] = self.recipe()
        named = self._named_params()
        ignored = ("verbose", "callbacks", "warm_start", *vars(recipe.settings))
        values = applicable(self.spec, self.task_name, {**vars(recipe.settings), **recipe.options})
        values.pop("device", None)
        extra = {name: value for name, value in recipe.options.items() if self.spec.open_ended}
        return {k: v for k, v in named.items() if k not in ignored} | values | extra

    def _run(self, callbacks: Callbacks, descends: bool) -> Run:
        given = [*(self.callbacks or ()), *(callbacks or ())]
        if not descends and (given or self.warm_start):
            name = "callbacks" if given else "warm_start"
            raise ValueError(
                f"`{name}` would do nothing for {self.model!r} here, so it is refused."
            )
        return Run(self.seed, self.verbose, given)

    def _weights(self, sample_weight: ArrayLike | None, data: Sequences | Pairs) -> np.ndarray:
        if sample_weight is None:
            return np.ones(len(data))
        if "sample_weight" in self.spec.unused:
            raise ValueError(
                f"`sample_weight` would do nothing for {self.model!r}, so it is refused."
            )
        ids = data.ids if isinstance(data, Sequences) and data.has_ids else None
        weights = arrays.per_sequence(
            arrays.by_id(sample_weight, ids, "sample_weight"), "sample_weight", len(data)
        )
        if not ((weights := weights.astype(float)) >= 0).all() or not 0 < weights.sum() < np.inf:
            raise ValueError("`sample_weight` must be finite, not negative, and not all 0.")
        return weights

    def __sklearn_is_fitted__(self) -> bool:
        return "fitted_" in vars(self)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call `fit` first.")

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

    def _stored_params(self, kind: type) -> Options:
        """What `kind`, of which this may be a subclass, is made from again."""
        named = [name for name in parameters_of(kind.__init__) if name in vars(self)]  # type: ignore[misc]
        return {
            name: vars(self)[name] for name in named if name not in ("callbacks", "options")
        } | self.options


def _subjects(data: Sequences | Pairs) -> np.ndarray:
    if data.groups is not None:
        return data.groups
    return data.ids if isinstance(data, Sequences) else data.rows


def without_none(values: Mapping[str, object]) -> Options:
    return {name: value for name, value in values.items() if value is not None}
