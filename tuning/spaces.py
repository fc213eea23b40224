"""What `search` varies: the model's own space, and how its inputs are made."""

import ast
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from keras_tuner import HyperParameters
from sklearn.base import clone

from tuning.hypermodel import declare_widths, useful_k
from zoo import Pairs, Ranker, Sequences
from zoo.estimators.choice import Estimator
from zoo.models.allocation import CROSS_TYPES
from zoo.models.spec import Space
from zoo.options import Options
from zoo.training.choices import is_dense
from zoo.training.ranking import fits_budget, input_width, prepare_pairs

Choices: TypeAlias = (
    HyperParameters | Callable[[HyperParameters], object] | Mapping[str, Sequence[object]] | None
)
# KerasTuner's choices, files and messages hold only numbers or text, and one kind in each choice.
_LITERAL = "literal:"
_SHAPING = ("front_end", "front_steps", "features", "gaps", "budget", "pooling", "skip", "relative")
# The first value of each is the default's, and each lead is tried before the search narrows.
_DENSE: dict[str, list[object]] = {
    "front_end": ["summaries", "convolution"],
    "normalise": [False, True],
    "features": ["auto", False],
    "front_steps": [None, 8, 32],
}
_DENSE_LEADS: list[Options] = [
    {"front_end": "convolution", "normalise": True, "features": False},
    {"normalise": True},
]
_SPARSE: dict[str, list[object]] = {"features": ["auto", False]}
_SPARSE_LEADS: list[Options] = [{"features": False}]
_REGULARISING: dict[str, list[object]] = {"dropout": [0.2, 0.0, 0.4], "mixup": [True, False]}
_ANY_NETWORK: Space = {"learning_rate": [2e-3, 5e-4, 1e-3, 4e-3], "dropout": [0.2, 0.0, 0.1, 0.4]}


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, list | np.ndarray):
        return list(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def _encoded(name: str, given: Sequence[object]) -> list[Any]:
    if isinstance(given, str) or not hasattr(given, "__len__") or not len(given):
        raise ValueError(f"`hyperparameters` needs a list of values for {name!r}; got {given!r}.")
    values: list[Any] = list(map(_plain, given))
    kinds = set(map(type, values))
    if kinds == {int, float}:
        return list(map(float, values))
    if len(kinds) == 1 and kinds <= {int, float, str}:
        return values
    for value in values:
        try:
            ast.literal_eval(repr(value))
        except (ValueError, SyntaxError):
            raise ValueError(
                f"The choices of {name!r} must be plain values; got {value!r}."
            ) from None
    return [_LITERAL + repr(value) for value in values]


def _decoded(value: object) -> object:
    spelled = isinstance(value, str) and value.startswith(_LITERAL)
    return ast.literal_eval(str(value).removeprefix(_LITERAL)) if spelled else value


def as_hyperparameters(given: Choices) -> HyperParameters:
    """From a `HyperParameters`, a function that fills one, or {name: [values]}."""
    if isinstance(given, HyperParameters):
        return given.copy()
    hp = HyperParameters()
    if callable(given):
        given(hp)
        return hp
    for name, choices in (given or {}).items():
        values = _encoded(name, choices)
        hp.Choice(name, sorted(set(values)), default=values[0])
    return hp


def as_options(values: Mapping[str, object]) -> Options:
    """A trial's values as an estimator's options."""
    return {name: _decoded(value) for name, value in values.items()}


def _trial_values(options: Options, space: Space) -> dict[str, object]:
    """The reverse of `as_options`. What `options` leaves out has its first choice."""
    return {
        name: _encoded(name, choices)[choices.index(options.get(name, choices[0]))]
        for name, choices in space.items()
    }


def check_conflicts(extra: HyperParameters, fixed: Options) -> None:
    for hp in extra.space:
        if fixed.get(hp.name) is None:
            continue
        if hp.name != "budget":
            raise ValueError(f"`{hp.name}` is both fixed and among the `hyperparameters`.")
        sizes = [hp.max_value] if hasattr(hp, "max_value") else list(map(_decoded, hp.values))
        if any(size is None or size > fixed["budget"] for size in sizes):
            raise ValueError(
                f"`hyperparameters` has a budget of {sizes}, over budget={fixed['budget']}."
            )


class EstimatorSpace:
    """An estimator's hyperparameters, in the form that `BudgetOracle` needs."""

    def __init__(
        self, estimator: Estimator, data: Sequences | Pairs, extra: HyperParameters
    ) -> None:
        self.estimator = estimator
        self.data = data
        self.hp = extra.copy()
        self.spec = estimator.spec
        self._widths: dict[str, int] = {}  # of a ranker's inputs
        self._built: dict[str, Options | None] = {}
        self._architectures: dict[tuple[str, float, str], Hashable] = {}
        fixed = estimator.given_options()
        if self.spec.plan:
            scores = fixed.get("scores") or {"": 1.0}
            ks = [float(fixed["k"])] if "k" in fixed else useful_k(scores)
            declare_widths(self.hp, ks, [fixed["cross"]] if "cross" in fixed else CROSS_TYPES)
        ranges = self._model_choices()
        inputs, leads = self._input_choices()
        if not (ranges or inputs or self.hp.space):
            ranges = _ANY_NETWORK
        taken = {*fixed, *(hp.name for hp in self.hp.space)}
        free = {
            name: values
            for name, values in {**inputs, **ranges}.items()
            if name not in taken and estimator.takes(name)
        }
        self.hp.merge(as_hyperparameters(free))
        led = {name: free[name] for name in inputs if name in free}
        self.leads = [_trial_values(lead, led) for lead in ({}, *leads)]

    def _model_choices(self) -> Space:
        space, protocol = self.spec.space, self.estimator.protocol
        if callable(space):
            space = space(cast(Sequences, self.data), protocol)
        return {**space, **self.spec.paper_space} if protocol == "paper" else space

    def _input_choices(self) -> tuple[Space, list[Options]]:
        if (
            isinstance(self.data, Pairs)
            or self.estimator.protocol != "default"
            or not self.spec.takes("shapes")
        ):
            return {}, []
        defaults = self.estimator.applicable_options()
        choices, leads = (_DENSE, _DENSE_LEADS) if is_dense(self.data) else (_SPARSE, _SPARSE_LEADS)
        regularising = {
            n: list(dict.fromkeys([defaults[n], *values])) for n, values in _REGULARISING.items()
        }
        return choices | regularising, leads

    def _built_with(self, shaping: Options) -> Options | None:
        """A network's options once its inputs are prepared; None if it can't be built."""
        estimator = clone(self.estimator).set_params(**shaping)
        try:
            if not self.spec.plan:
                estimator.check(self.data)
            return dict(estimator.model_options(self.data))
        except ValueError:
            return None

    def _architecture(self, shaping: Options, k: float, cross: str) -> Hashable:
        if (key := repr(shaping)) not in self._built:
            self._built[key] = self._built_with(shaping)
        if (built := self._built[key]) is None:
            return None
        if not self.spec.plan:
            return key
        if (key, k, cross) not in self._architectures:
            try:
                architecture = self.spec.plan(built | {"k": k, "cross": cross}).architecture
            except ValueError:
                architecture = None
            self._architectures[key, k, cross] = architecture
        return self._architectures[key, k, cross]

    def identify(self, values: Mapping[str, object]) -> Hashable:
        """Equal for values that train the same thing, and None for those over the budget."""
        options = as_options(values)
        if isinstance(self.estimator, Ranker) and isinstance(self.data, Pairs):
            recipe = clone(self.estimator).set_params(**options).recipe()
            if recipe.options.get("budget"):
                if (key := repr([options.get(name) for name in _SHAPING])) not in self._widths:
                    self._widths[key] = input_width(prepare_pairs(recipe, self.data)[1])
                if not fits_budget(recipe, self._widths[key]):
                    return None
        elif self.spec.takes("shapes"):
            k, cross = (options.pop("k"), options.pop("cross")) if self.spec.plan else (0, "")
            architecture = self._architecture(
                {n: options[n] for n in _SHAPING if n in options}, k, cross
            )
            return None if architecture is None else (architecture, repr(sorted(options.items())))
        return repr(sorted(options.items()))

    def describe(self) -> dict[str, object]:
        return {}  # `search` has already compared all settings with the directory's
