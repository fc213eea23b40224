"""What all estimators share: their options are scikit-learn's parameters."""

import copy
from typing import Self

from sklearn.base import BaseEstimator

from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences
from zoo.options import Options, parameters_of


class OptionsEstimator(BaseEstimator):
    """Treats `**options` as parameters, so that `clone` and `GridSearchCV` see them."""

    model: str
    options: Options

    def _named_params(self, kind: type | None = None) -> Options:
        """Those that the constructor, by default this class's, stores under their own names."""
        names = parameters_of(kind or type(self))
        return {
            name: vars(self)[name] for name in names if name in vars(self) and name != "options"
        }

    def given_params(self) -> Options:
        """The parameters without those that are only defaults."""
        return self._named_params() | self.options

    def get_params(self, deep: bool = True) -> Options:
        return self.given_params()

    def set_params(self, **params: object) -> Self:
        named = [name for name in params if name in vars(self) and not name.endswith("_")]
        self.options = self.options | {k: v for k, v in params.items() if k not in named}
        for name in named:
            setattr(self, name, params[name])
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
        defaults = {name: repr(p.default) for name, p in parameters_of(type(self)).items()}
        changed = [
            f"{name}={value!r}"
            for name, value in self.given_params().items()
            if name != "model" and repr(value) != defaults.get(name)
        ]
        return f"{type(self).__name__}({', '.join([repr(self.model), *changed])})"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": repr(self)}  # scikit-learn's diagram can't show open-ended options
