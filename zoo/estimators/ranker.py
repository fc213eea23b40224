"""Learn one score that orders all samples from pairs within subjects."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Self, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo.data import listed_beats
from zoo.data.intervals import UNITS, Arrays
from zoo.data.pairs import Pairs
from zoo.data.samples import Samples, kind_of, read_like
from zoo.data.sequences import Sequences
from zoo.estimators.keywords import RankerOptions
from zoo.estimators.model_estimator import Callbacks, ModelEstimator, Protocol, public_estimator
from zoo.models.registry import build
from zoo.options import Options
from zoo.storage.export.inputs import export_inputs
from zoo.tasks.preference import Preference
from zoo.training import ranking
from zoo.transforms.beat_lists import UsableBeats

if TYPE_CHECKING:
    from zoo.training.ranking_network import RankingNetwork


def as_pairs(pairs: object) -> Pairs:
    if not isinstance(pairs, Pairs):
        raise TypeError(f"Expected zoo.Pairs; got {type(pairs).__name__}.")
    return pairs


@public_estimator
class Ranker(ModelEstimator):
    """Fits a ranking model to `Pairs` of raw samples. Scores compare only within one fitted ranker.

    Args:
        model: "esn" or "rnn", which read steps, or "elm" or "mlp", which read features.
        architecture: "ws" scores one sample. "bin" (elm, mlp) compares two, so it can score a
            sample only against a stored pivot.
        protocol: "default", or "paper" for the authors' final settings.
        seed: of the weights, the split and the batches; None draws one.
        verbose: whether to show progress.
        warm_start, callbacks: as for `Classifier`, where training is by gradient.
        **options: each has a default for the model and protocol, which `get_params()` shows. One
            that would do nothing is refused. A model of your own may have more than these.

    Attributes:
        model_: the Keras model of pairs. `model_.scorer` scores one prepared window.
        ridge_: the strength used by a closed-form fit.
        parameters_: all weights, frozen ones too.

    Example:
        >>> import zoo
        >>> pairs = zoo.datasets.simulate_breathing(subjects=8)
        >>> ranker = zoo.Ranker("elm", units=50).fit(pairs)
        >>> ranker.score_samples([[820, 860, 900, 850] * 12]).shape
        (1,)
    """

    task_name = Preference.name

    def __init__(
        self,
        model: str = "esn",
        *,
        architecture: Literal["ws", "bin"] = "ws",
        protocol: Protocol = "default",
        seed: int | None = 0,
        verbose: bool = True,
        warm_start: bool = False,
        callbacks: Callbacks = None,
        **options: Unpack[RankerOptions],
    ) -> None:
        super().__init__(
            model,
            dict(options),
            protocol=protocol,
            seed=seed,
            verbose=verbose,
            warm_start=warm_start,
            callbacks=callbacks,
        )
        self.architecture = architecture

    def given_options(self) -> Options:
        chosen = self.spec.takes("architecture") or self.architecture != "ws"
        return super().given_options() | ({"architecture": self.architecture} if chosen else {})

    def task_for(self, data: Sequences | Pairs) -> Preference:
        return Preference()

    def check(self, data: Sequences | Pairs) -> None:
        ranking.check_settings(self.recipe(), as_pairs(data))

    def identity(self, data: Sequences | Pairs) -> Options:
        if self.spec.built_in:
            return self._resolved()
        from zoo.training.weights import blueprint

        model = build(self.model, seed=0, **self.recipe().options)
        return self._resolved() | {"builder": blueprint(model.scorer)}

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
        if sample_weight is not None and not recipe.descends:
            raise ValueError("`sample_weight` needs training='gradient'.")
        run, weights = self._run(recipe, callbacks), self._weights(sample_weight, pairs)
        if start := self._start():
            pairs = pairs.with_recordings(self._aligned(pairs.recordings))
        self.fitted_ = ranking.fit_pairs(recipe, pairs, weights, run, start)
        self._remember(pairs)
        return self

    @property
    def _network(self) -> "RankingNetwork":
        from zoo.training.ranking_network import RankingNetwork

        return self._fitted.members[0].learner_as(RankingNetwork)

    @property
    def ridge_(self) -> float | None:
        return self._network.ridge

    @property
    def pivot_(self) -> np.ndarray | None:
        """The prepared sample that a binary ranker compares the others with."""
        return self._network.pivot

    def _aligned(
        self, given: Samples | Pairs, times: Arrays | None = None, allow_shift: bool = True
    ) -> Sequences:
        schema, subjects = self._fitted.schema, None
        if isinstance(given, Pairs):
            self._warn_of_shared_subjects(given)
            given = given.by_subject()
        if isinstance(given, Sequences):
            subjects = given.subject_numbers()
        samples = read_like(schema, given, times)
        if not allow_shift:
            schema.check_ranges(samples.replace(groups=subjects))
        return samples.renumbered()

    def _one(self, sample: ArrayLike | Sequences) -> Sequences:
        is_table = isinstance(sample, pd.DataFrame) and "features" in self._fitted.schema.channels
        aligned = self._aligned(sample if is_table or isinstance(sample, Sequences) else [sample])  # type: ignore[arg-type]
        if len(aligned) != 1:
            raise ValueError(f"Expected one sample; got {len(aligned)}.")
        return aligned

    def _prepared(self, aligned: Sequences) -> Sequences:
        return self.fitted_.members[0].preparation.in_blocks(aligned)

    def score_samples(
        self,
        samples: Samples | Pairs,
        pivot: ArrayLike | Sequences | None = None,
        *,
        times: Arrays | None = None,
        allow_shift: bool = False,
    ) -> np.ndarray:
        """One number a sample, higher for the preferred, or NaN for an empty one.

        Samples are of the kind and unit that were fitted; for `Pairs`, its `recordings` are scored.
        A long one gets the mean over its windows. `pivot` is a sample to replace a binary ranker's
        stored one, and `times` are as for `zoo.hrv.features`.
        """
        fitted, aligned = self._fitted, self._aligned(samples, times, allow_shift)
        if pivot is not None:
            if not self._network.binary:
                raise ValueError("Only a ranker with architecture='bin' has a `pivot`.")
            network = self._network.against(self._prepared(self._one(pivot)))
            fitted = replace(fitted, members=[replace(fitted.members[0], learner=network)])
        return fitted.predict(aligned)[:, 0]

    def margins(self, pairs: Pairs, *, allow_shift: bool = False) -> np.ndarray:
        """(pairs, 1), or for a binary ranker a column for each order of presentation."""
        prepared = self._prepared(self._aligned(as_pairs(pairs), allow_shift=allow_shift))
        return self._network.margins_of(prepared, pairs)

    def decision_function(self, X: Pairs, *, allow_shift: bool = False) -> np.ndarray:
        """By how much each pair's first sample wins."""
        return self.margins(X, allow_shift=allow_shift).mean(axis=1)

    def predict(self, X: Pairs, *, allow_shift: bool = False) -> np.ndarray:
        """1 where the first sample wins, -1 where the second does, and 0 for a tie."""
        return self._fitted.task.decide(self.margins(X, allow_shift=allow_shift), None)

    def score(self, X: Pairs, y: object = None, *, allow_shift: bool = False) -> float:
        """The share of pairs in the right order; a tie counts half."""
        margins = self.margins(X, allow_shift=allow_shift)
        return self.fitted_.task.score(X.labels, margins)

    def trace(self, sample: ArrayLike | Sequences) -> np.ndarray:
        """A reservoir's score after each beat or step of one sample; NaN at beats left out.

        It starts afresh with each window. It is not causal for RR, which is standardised by window.
        """
        if not (self._network.spec.reads == "steps" and self._network.frozen):
            raise ValueError("Only a frozen reservoir, such as 'esn', gives a score beat by beat.")
        aligned = self._one(sample)
        prepared = self._prepared(aligned)
        scores = self._network.trace(prepared) if len(prepared) else np.zeros(0)
        first, *_ = self.fitted_.members[0].preparation.transforms
        if not isinstance(first, UsableBeats):
            return scores
        trace = np.full(aligned.shape[1], np.nan)
        trace[~np.isnan(listed_beats.intervals_of(first.kept(aligned)))] = scores
        return trace

    def export_inputs(
        self, samples: Samples | Pairs, steps: int | None = None, *, allow_shift: bool = False
    ) -> dict[str, np.ndarray]:
        """The raw arrays that an export takes. `steps` pads them to a fixed length."""
        schema, aligned = self._fitted.schema, self._aligned(samples, allow_shift=allow_shift)
        if (kind := kind_of(schema.channels)) == "sequences":
            return export_inputs(schema, aligned, steps)
        (x,) = export_inputs(schema, aligned, steps).values()
        if kind == "features":
            return {"samples": x[:, 0]}
        return {"samples": (x[..., 0] / UNITS[schema.unit]).astype(np.float32)}
