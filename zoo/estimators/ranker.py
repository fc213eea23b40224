"""Learn one score that orders all samples from pairs within subjects."""

from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from zoo.data.pairs import Pairs
from zoo.data.samples import Samples
from zoo.errors import check_choice, check_count
from zoo.estimators.base import StoredEstimator
from zoo.estimators.preprocessing import Scaler
from zoo.estimators.ranker_training import Scorer, fit_by_gradient, fit_closed_form, side_by_side
from zoo.estimators.sample_inputs import SampleInputs, Windows
from zoo.estimators.weights import named_weights, restore_weights
from zoo.evaluation.folds import holdout
from zoo.evaluation.scores import pair_accuracy
from zoo.models import registry
from zoo.models.ranking import ranker_weights


@dataclass(frozen=True)
class RankerSettings:
    training: str = "closed_form"
    ridge: float | None = None
    validation: float = 0.25
    scaling: str = "robust"
    clean: bool = True
    window: int | None = None
    epochs: int = 300
    batch_size: int = 150
    learning_rate: float = 3e-3
    momentum: float | None = None  # None means Adam

    def __post_init__(self) -> None:
        check_choice("training", self.training, ("closed_form", "gradient"))
        check_choice("scaling", self.scaling, ("robust", "standard"))
        check_count("epochs", self.epochs)
        check_count("batch_size", self.batch_size)
        if self.ridge is not None and not self.ridge >= 0:
            raise ValueError(f"`ridge` can't be negative; got {self.ridge}.")


_PAPER = {"scaling": "standard", "clean": False, "training": "gradient"}
# Settings and options that differ from RankerSettings and from `zoo.build`.
PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "default": {
        "elm": {"units": 1000, "stddev": 0.25},
        "esn": {"pooling": "mean", "use_norm2": False, "spectral_radius": 0.9, "leaky": 1.0},
        "mlp": {"training": "gradient"},
        "rnn": {"training": "gradient", "pooling": "mean"},
    },
    "paper": {
        "elm": {**_PAPER, "learning_rate": 1e-4, "momentum": 0.6},
        "esn": {**_PAPER, "training": "closed_form", "ridge": 0.1},
        "mlp": {**_PAPER, "learning_rate": 0.01, "momentum": 0.3},
        "rnn": {**_PAPER, "learning_rate": 1e-3, "momentum": 0.6},
    },
}


def as_pairs(pairs: Any) -> Pairs:
    if not isinstance(pairs, Pairs):
        raise TypeError(f"Expected zoo.Pairs; got {type(pairs).__name__}.")
    return pairs


class Ranker(StoredEstimator):
    """Fits "esn", "elm", "mlp" or "rnn" to `Pairs` of raw samples.

    Args:
        architecture: "ws" scores one sample. "bin" (elm, mlp) compares two, so it can score a
            sample only against a stored pivot.
        protocol: "default", or "paper" for the authors' final settings.
        **options: the model's options and training settings, listed in docs/ranking.md.

    Attributes:
        model_: the Keras model of pairs. `model_.scorer` scores one prepared window.
        ridge_: the strength used by a closed-form fit.
        parameters_: all weights, frozen ones too.

    Scores compare only within one fitted ranker.
    """

    def __init__(
        self,
        model: str = "esn",
        *,
        architecture: str = "ws",
        protocol: str = "default",
        seed: int | None = 0,
        verbose: bool = True,
        **options: Any,
    ) -> None:
        self.model = model
        self.architecture = architecture
        self.protocol = protocol
        self.seed = seed
        self.verbose = verbose
        self.options = options

    def _resolve(self) -> tuple[RankerSettings, dict[str, Any]]:
        check_choice("ranker", self.model, registry.RANKERS)
        check_choice("protocol", self.protocol, PRESETS)
        options = {**PRESETS[self.protocol][self.model], **self.options}
        names = [field.name for field in fields(RankerSettings) if field.name in options]
        settings = RankerSettings(**{name: options.pop(name) for name in names})
        registry.check_options(self.model, registry.get_builder(self.model), options)
        if settings.training == "closed_form" and self.model in ("mlp", "rnn"):
            raise ValueError(f"{self.model!r} trains every layer, so it has no closed form.")
        return settings, options

    @staticmethod
    def takes(model: str, option: str) -> bool:
        """Whether `Ranker(model)` has such a parameter."""
        return option in asdict(RankerSettings()) or registry.accepts(model, option)

    def check(self, data: Pairs) -> None:
        """Raise now what `fit` would raise for unknown parameters."""
        self._resolve()

    def _prepare(self, pairs: Pairs) -> tuple[SampleInputs, Windows]:
        own, recurrent = self._resolve()[0], self.model in ("esn", "rnn")
        robust = own.scaling == "robust"
        return SampleInputs.fit(
            pairs.recordings, pairs.unit, recurrent, own.clean, own.window, robust
        )

    def input_width(self, pairs: Pairs) -> int:
        """The channels or features that the model would read from these pairs."""
        return int(self._prepare(pairs[:1])[1].inputs.values.shape[1])

    def fit(self, X: Pairs, y: Any = None, groups: Any = None) -> Self:
        """`y` and `groups` are ignored: pairs carry their own order and subjects."""
        pairs, (settings, options) = as_pairs(X), self._resolve()
        inputs, windows = self._prepare(pairs)
        width = windows.inputs.values.shape[1]
        budget, preset_units = (
            options.get("budget"),
            "units" in options.keys() - self.options.keys(),
        )
        if (
            budget
            and preset_units
            and ranker_weights(self.model, width, options["units"], self.architecture) > budget
        ):
            del options["units"]  # so that the builder narrows it
        seed = int(np.random.default_rng(self.seed).integers(2**31))
        options |= {"channels" if inputs.recurrent else "features": width}
        options |= {"architecture": self.architecture, "seed": seed}
        model = registry.build(self.model, **options)

        held_out, subjects = np.zeros(len(pairs), bool), pairs.subject_numbers()
        if settings.validation and len(pairs) > 1:  # a lone subject can only hold out pairs
            by = subjects if subjects.any() else None
            held_out[holdout(pairs.labels, by, settings.validation, seed)[1]] = True
        ridge = None
        if settings.training == "closed_form":
            ridge = fit_closed_form(Scorer(model), windows, pairs, held_out, settings.ridge)
        else:
            fit_by_gradient(model, windows, pairs.index, held_out, settings, seed, self.verbose)
        self.inputs_, self.build_options_, self.ridge_, self.pivot_ = inputs, options, ridge, None
        if self.architecture == "bin":  # the most ordinary training sample
            table = windows.mean(windows.inputs.values)
            self.pivot_ = table[np.square(table - np.median(table, axis=0)).sum(axis=1).argmin()]
        self.columns_ = pairs.columns
        self.model_, self._scorer = model, Scorer(model)
        return self

    @property
    def parameters_(self) -> int:
        return int(self.model_.count_params())

    def _windows(self, samples: Any) -> Windows:
        check_is_fitted(self, "model_")
        return self.inputs_(samples.recordings if isinstance(samples, Pairs) else samples)

    def score_samples(self, samples: Any, pivot: Any = None) -> np.ndarray:
        """One number a sample, higher for the preferred; for a long one, the mean over windows.

        Samples are of the kind and unit that were fitted; for `Pairs`, its `recordings` are scored.
        `pivot` is a sample to replace a binary ranker's stored one.
        """
        windows = self._windows(samples)
        inputs = windows.inputs
        if self.pivot_ is not None:
            other = (
                None
                if pivot is None
                else self._windows(pivot if isinstance(pivot, Samples) else [pivot])
            )
            inputs = side_by_side(
                inputs.values, self.pivot_ if other is None else other.mean(other.inputs.values)
            )
        return windows.mean(self._scorer(inputs))

    def margins(self, pairs: Pairs) -> np.ndarray:
        """(pairs, 1), or for a binary ranker a column for each order of presentation."""
        windows = self._windows(as_pairs(pairs))
        return self._scorer.margins(windows, pairs.index)

    def decision_function(self, X: Pairs) -> np.ndarray:
        """By how much each pair's first sample wins."""
        return self.margins(X).mean(axis=1)

    def predict(self, X: Pairs) -> np.ndarray:
        """1 where the first sample wins, -1 where the second does, and 0 for a tie."""
        return np.sign(self.decision_function(X)).astype(int)

    def score(self, X: Pairs, y: Any = None) -> float:
        """The share of pairs in the right order; a tie counts half."""
        return pair_accuracy(self.margins(X))

    def trace(self, sample: Any) -> np.ndarray:
        """An ESN's score after each beat or step of one sample; NaN at beats that were removed.

        It starts afresh with each window. It is not causal for RR, which is standardised by window.
        """
        if self.model != "esn":
            raise ValueError("Only an 'esn' ranker gives a score beat by beat.")
        inputs = self._windows([sample]).inputs
        kept = self.inputs_.kept_rows(self.inputs_.read([sample]))
        trace = np.full(len(kept), np.nan)
        trace[kept] = self._scorer.trace(inputs)
        return trace

    def _state(self) -> dict[str, Any]:
        return {
            "inputs": asdict(self.inputs_),
            "options": self.build_options_,
            "ridge": self.ridge_,
            "pivot": self.pivot_,
            "columns": self.columns_,
            "weights": named_weights(self.model, self.model_.scorer),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.inputs_ = SampleInputs(
            **{**state["inputs"], "scaler": Scaler(**state["inputs"]["scaler"])}
        )
        self.build_options_, self.ridge_, self.pivot_ = (
            state["options"],
            state["ridge"],
            state["pivot"],
        )
        self.columns_ = state["columns"]
        self.model_ = registry.build(self.model, **self.build_options_)
        restore_weights(self.model, self.model_.scorer, state["weights"])
        self._scorer = Scorer(self.model_)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_scorer"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "model_" in state:
            self._scorer = Scorer(self.model_)
