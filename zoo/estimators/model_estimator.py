"""An estimator of one registered model: its options, and fitting it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo.data import arrays
from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences
from zoo.errors import check_count
from zoo.estimators.predictor import Predictor
from zoo.keywords import lists_options, typed_options
from zoo.models import registry
from zoo.models.learner import Learner
from zoo.models.spec import ModelSpec
from zoo.options import Options
from zoo.tasks.base import Task
from zoo.training.fitted import Fitted
from zoo.training.recipe import Recipe, applicable, protocol_defaults, resolve
from zoo.training.settings import Run

if TYPE_CHECKING:
    import keras

Callbacks: TypeAlias = Sequence["keras.callbacks.Callback"] | None
Protocol = Literal["default", "paper"]
_NONE_IS_DEFAULT = ("epochs", "batch_size", "learning_rate")


class ModelEstimator(Predictor):
    ensemble = 1

    def __init__(
        self,
        model: str,
        options: Options,
        *,
        protocol: Protocol,
        seed: int | None,
        verbose: bool,
        warm_start: bool,
        callbacks: Callbacks,
    ) -> None:
        self.model = model
        self.options = options
        self.protocol = protocol
        self.seed = seed
        self.verbose = verbose
        self.warm_start = warm_start
        self.callbacks = callbacks

    @property
    def spec(self) -> ModelSpec:
        return registry.get_spec(self.model)

    def given_options(self) -> Options:
        """Without those whose None asks for the default."""
        own = self.spec.option_names if self.spec.built_in and self.spec.kind != "ranker" else []
        return {
            name: value
            for name, value in self.options.items()
            if value is not None or name not in (*_NONE_IS_DEFAULT, *own)
        }

    def applicable_options(self) -> Options:
        """Every option and setting that this model has, with its value."""
        values = protocol_defaults(self.spec, self.protocol) | self.given_options()
        return applicable(self.spec, self.task_name, values)

    def takes(self, option: str) -> bool:
        """For an option that a user gave for several models."""
        return option in (
            *self._named_params(),
            *self.applicable_options(),
            *self.spec.option_names,
        )

    def recipe(self) -> Recipe:
        check_count("ensemble", self.ensemble)
        given, others = self.given_options(), list(self._named_params())
        recipe = resolve(self.spec, self.task_name, self.protocol, given, others)
        return replace(recipe, ensemble=self.ensemble)

    def get_params(self, deep: bool = True) -> Options:
        """Every option of the model, whether it was given or not."""
        try:
            return self.applicable_options() | self.given_params()
        except ValueError:  # `fit` will explain the unknown model or protocol
            return self.given_params()

    def without_intervals(self) -> Self:
        """For a fit that is only scored or blended, and so needs no errors of its own."""
        return self

    def task_for(self, data: Sequences | Pairs) -> Task:
        raise NotImplementedError

    def _resolved(self) -> Options:
        recipe, named = self.recipe(), self._named_params()
        values = applicable(self.spec, self.task_name, vars(recipe.settings) | recipe.options)
        extra = recipe.options if self.spec.open_ended else {}
        incidental = ("verbose", "callbacks", "warm_start", "device")
        return {k: v for k, v in (named | values | extra).items() if k not in incidental}

    def _run(self, recipe: Recipe, callbacks: Callbacks) -> Run:
        given = [*(self.callbacks or ()), *(callbacks or ())]
        if not recipe.descends and (given or self.warm_start):
            name = "callbacks" if given else "warm_start"
            raise ValueError(
                f"`{name}` would do nothing for {self.model!r} here, so it is refused."
            )
        return Run(self.seed, self.verbose, given)

    def _start(self) -> Fitted | None:
        """The fit to go on from."""
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return None
        if (fitted_as := self.fitted_.members[0].model) != self.model:
            raise ValueError(f"`warm_start` can't turn {fitted_as!r} into {self.model!r}.")
        return self.fitted_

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

    @property
    def _learner(self) -> Learner:
        return self._fitted.members[0].learner

    @property
    def model_(self) -> "keras.Model | Learner":
        return getattr(self._learner, "model", self._learner)

    @property
    def build_options_(self) -> Options:
        return self._learner.options

    @property
    def history_(self) -> pd.DataFrame:
        return pd.DataFrame(list(self._learner.history))


EstimatorClass = TypeVar("EstimatorClass", bound=type[ModelEstimator])


def _option_attribute(name: str) -> property:
    def read(estimator: ModelEstimator) -> object:
        if name not in (params := estimator.get_params()):
            raise AttributeError(f"{estimator.model!r} has no option {name!r}.")
        return params[name]

    def write(estimator: ModelEstimator, value: object) -> None:
        estimator.options = estimator.options | {name: value}

    return property(read, write)


def public_estimator(kind: EstimatorClass) -> EstimatorClass:
    """Its options are in its signature and its help, and are attributes as in scikit-learn."""
    for name in typed_options(kind):
        setattr(kind, name, _option_attribute(name))
    kind.stored_as = kind
    return lists_options(kind)
