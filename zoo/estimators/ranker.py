"""Learn one score that orders all samples from pairs within subjects."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo.data.pairs import Pairs
from zoo.data.samples import Arrays, Samples
from zoo.data.sequences import Sequences
from zoo.engine.model import RankingModel
from zoo.estimators.base import Callbacks, ModelEstimator
from zoo.files import PathLike
from zoo.models.registry import build
from zoo.models.spec import PREFERENCE
from zoo.options import Options
from zoo.storage import model_file
from zoo.storage.export.graphs import RankerGraph
from zoo.tasks.scores import pair_accuracy
from zoo.training.fitted_ranker import FittedRanker, fit_ranker, prepare_pairs
from zoo.training.settings import RankerSettings
from zoo.training.weights import blueprint
from zoo.transforms.sample_inputs import AnySamples, SampleInputs


def as_pairs(pairs: object) -> Pairs:
    if not isinstance(pairs, Pairs):
        raise TypeError(f"Expected zoo.Pairs; got {type(pairs).__name__}.")
    return pairs


class Ranker(ModelEstimator[RankerSettings]):
    """Fits a ranking model, such as "esn" or "elm", to `Pairs` of raw samples.

    Args:
        architecture: "ws" scores one sample. "bin" (elm, mlp) compares two, so it can score a
            sample only against a stored pivot.
        protocol: "default", or "paper" for the authors' final settings.
        warm_start, callbacks: as for `Classifier`, where training is by gradient.
        **options: the model's options and training settings, listed in docs/ranking.md.

    Attributes:
        model_: the Keras model of pairs. `model_.scorer` scores one prepared window.
        ridge_: the strength used by a closed-form fit.
        parameters_: all weights, frozen ones too.

    Scores compare only within one fitted ranker.
    """

    task_name = PREFERENCE
    settings_kind = RankerSettings
    fitted_: FittedRanker

    def __init__(
        self,
        model: str = "esn",
        *,
        architecture: str = "ws",
        protocol: str = "default",
        seed: int | None = 0,
        verbose: bool = True,
        warm_start: bool = False,
        callbacks: Callbacks = None,
        **options: Any,
    ) -> None:
        self.model = model
        self.architecture = architecture
        self.protocol = protocol
        self.seed = seed
        self.verbose = verbose
        self.warm_start = warm_start
        self.callbacks = callbacks
        self.options = options

    def given_options(self) -> Options:
        chosen = self.spec.takes("architecture") or self.architecture != "ws"
        return self.options | ({"architecture": self.architecture} if chosen else {})

    def check(self, data: Sequences | Pairs) -> None:
        self.recipe()

    def identity(self, data: Sequences | Pairs) -> Options:
        if self.spec.built_in:
            return self._resolved()
        return self._resolved() | {
            "builder": blueprint(build(self.model, seed=0, **self.recipe().options).scorer)
        }

    def input_width(self, pairs: Pairs) -> int:
        """The channels or features that the model would read from these pairs."""
        return int(prepare_pairs(self.recipe(), pairs[:1])[1].inputs.values.shape[1])

    def fit(
        self,
        X: Pairs,
        y: object = None,
        groups: object = None,
        sample_weight: ArrayLike | None = None,
        callbacks: Callbacks = None,
    ) -> Self:
        """`y` and `groups` are ignored: pairs carry their own order and subjects."""
        pairs, recipe = as_pairs(X), self.recipe()
        descends = recipe.settings.training == "gradient"
        if sample_weight is not None and not descends:
            raise ValueError("`sample_weight` needs training='gradient'.")
        start = self.fitted_ if self.warm_start and self.__sklearn_is_fitted__() else None
        run, weights = self._run(callbacks, descends), self._weights(sample_weight, pairs)
        self.fitted_ = fit_ranker(recipe, pairs, run, weights, "units" not in self.options, start)
        self._remember(pairs)
        return self

    @property
    def model_(self) -> RankingModel:
        return self.fitted_.model

    @property
    def inputs_(self) -> SampleInputs:
        self._check_fitted()
        return self.fitted_.inputs

    @property
    def ridge_(self) -> float | None:
        return self.fitted_.ridge

    @property
    def columns_(self) -> dict[str, Any] | None:
        return self.fitted_.columns

    @property
    def history_(self) -> pd.DataFrame:
        return pd.DataFrame(self.fitted_.history)

    @property
    def parameters_(self) -> int:
        return int(self.model_.count_params())

    def _read(self, given: AnySamples | Pairs, times: Arrays | None, allow_shift: bool) -> Samples:
        samples = self.inputs_.read(given.recordings if isinstance(given, Pairs) else given, times)
        subjects = np.arange(len(samples))
        if isinstance(given, Pairs):
            subjects[given.index] = given.subject_numbers()[:, None]
            self._warn_of_shared_subjects(given)
        if not allow_shift:
            self.inputs_.check_ranges(samples, subjects)
        return samples

    def score_samples(
        self,
        samples: AnySamples | Pairs,
        pivot: ArrayLike | Samples | None = None,
        *,
        times: Arrays | None = None,
        allow_shift: bool = False,
    ) -> np.ndarray:
        """One number a sample, higher for the preferred, or NaN for an empty one.

        Samples are of the kind and unit that were fitted; for `Pairs`, its `recordings` are scored.
        A long one gets the mean over its windows. `pivot` is a sample to replace a binary ranker's
        stored one, and `times` are as for `zoo.hrv.features`.
        """
        other = pivot if pivot is None or isinstance(pivot, Samples) else self.inputs_.read([pivot])
        return self.fitted_.scores(self._read(samples, times, allow_shift), other)

    def margins(self, pairs: Pairs, *, allow_shift: bool = False) -> np.ndarray:
        """(pairs, 1), or for a binary ranker a column for each order of presentation."""
        self._read(as_pairs(pairs), None, allow_shift)
        return self.fitted_.margins(pairs)

    def decision_function(self, X: Pairs, *, allow_shift: bool = False) -> np.ndarray:
        """By how much each pair's first sample wins."""
        return self.margins(X, allow_shift=allow_shift).mean(axis=1)

    def predict(self, X: Pairs, *, allow_shift: bool = False) -> np.ndarray:
        """1 where the first sample wins, -1 where the second does, and 0 for a tie."""
        return np.sign(self.decision_function(X, allow_shift=allow_shift)).astype(int)

    def score(self, X: Pairs, y: object = None, *, allow_shift: bool = False) -> float:
        """The share of pairs in the right order; a tie counts half."""
        return pair_accuracy(self.margins(X, allow_shift=allow_shift))

    def trace(self, sample: ArrayLike) -> np.ndarray:
        """A reservoir's score after each beat or step of one sample; NaN at beats left out.

        It starts afresh with each window. It is not causal for RR, which is standardised by window.
        """
        if not (self.inputs_.recurrent and self.fitted_.scorer.frozen):
            raise ValueError("Only a frozen reservoir, such as 'esn', gives a score beat by beat.")
        samples = self.inputs_.read([sample])
        kept = self.inputs_.cleaned(samples).measured | (samples.kind != "rr")
        trace = np.full(len(kept), np.nan)
        trace[kept] = self.fitted_.scorer.trace(self.inputs_(samples).inputs)
        return trace

    def save(self, path: PathLike) -> None:
        """Write one file that holds everything needed to score raw samples."""
        self._check_fitted()
        model_file.write(path, Ranker.__name__, self._stored_params(Ranker), self.fitted_)

    def export(self, path: PathLike, format: str | None = None, steps: int | None = None) -> float:
        """As `Classifier.export`."""
        from zoo.storage.export.writing import export  # needs TensorFlow on any backend

        self._check_fitted()
        return export(RankerGraph(self.fitted_), path, format, steps)
