"""Any sequence classifier as a scikit-learn estimator that takes raw values."""

from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from zoo.data.sequences import Sequences, as_sequences
from zoo.errors import check_count
from zoo.estimators.base import StoredEstimator
from zoo.estimators.classical import Boosting, Forest, SupportVectors
from zoo.estimators.markov import Markov
from zoo.estimators.network import Network
from zoo.estimators.preprocessing import Preprocessor
from zoo.estimators.settings import MODEL_DEFAULTS, Settings, split_options
from zoo.evaluation.calibration import Calibration, calibrate
from zoo.evaluation.folds import holdout
from zoo.evaluation.scores import best_threshold, decide, encode_labels, roc_auc
from zoo.models import registry
from zoo.models.counting import HEAD_WIDTHS, default_budget
from zoo.models.shapes import resolve_shapes

BASELINES: dict[str, Any] = {"svm": SupportVectors, "rf": Forest, "ghmm": Markov, "gbdt": Boosting}
_RECURRENT = ("lstm", "xlstm", "shlstm")
_SHORTCUTS = ("epochs", "batch_size", "learning_rate")
# A modality's score only has to rank it, so its LSTM is smaller and sees a sample of large data.
_PROBE_SAVING, _PROBE_SEQUENCES = 45_000, 4_000
_PLENTY = 10_000  # sequences, past which a baseline isn't fitted again for its validation rows


class Classifier(ClassifierMixin, StoredEstimator):
    """Scales, fills gaps, trains with early stopping, and calibrates.

    Args:
        model: a name from `zoo.list_models()`, or "svm", "rf", "ghmm" or "gbdt".
        protocol: "default", or "paper" for the paper's training.
        epochs, batch_size, learning_rate: None takes the protocol's.
        positive: the positive class of two; by default 1 or True, else the rarer.
        ensemble: how many models to average, each with its own seed and validation split.
        **options: the model's options (`k`, `cross`, `budget`, ...) and further settings, all
            listed in docs/fitting.md.

    Attributes:
        classes_, positive_, threshold_: the last two are None for more than two classes.
        model_: the (first) Keras model. It takes `model_inputs(data)`.
        parameters_: trainable parameters, summed over an ensemble.
        scores_: the unimodal scores that shaped the model, if any did.
        validation_score_: ROC AUC on the rows that chose the epoch, so not a test score.
    """

    def __init__(
        self,
        model: str = "xlstm",
        *,
        protocol: str = "default",
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        positive: Any = None,
        ensemble: int = 1,
        seed: int | None = 0,
        verbose: bool = True,
        **options: Any,
    ) -> None:
        self.model = model
        self.protocol = protocol
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.positive = positive
        self.ensemble = ensemble
        self.seed = seed
        self.verbose = verbose
        self.options = options

    def _resolve(self) -> tuple[Settings, dict[str, Any]]:
        """Check the parameters; return the settings and the model's own options."""
        given = {
            name: getattr(self, name) for name in _SHORTCUTS if getattr(self, name) is not None
        }
        settings, options = split_options(self.protocol, {**given, **self.options})
        check_count("ensemble", self.ensemble)
        if self.model in registry.RANKERS:
            raise ValueError(f"{self.model!r} ranks pairs; use zoo.Ranker({self.model!r}).")
        function = BASELINES.get(self.model) or registry.get_builder(self.model)
        registry.check_options(self.model, function, options)
        if "pad_value" in options:
            raise ValueError("Give `pad_value` to zoo.Sequences, which removes the padding.")
        return replace(settings, gaps="none") if self.model == "ghmm" else settings, options

    @staticmethod
    def takes(model: str, option: str) -> bool:
        """Whether `Classifier(model)` has such a parameter."""
        general = option in asdict(Settings()) or option in Classifier._get_param_names()
        return general or registry.accepts(BASELINES.get(model, model), option)

    def check(self, data: Sequences) -> None:
        """Raise now what `fit` would raise for bad parameters or too small a budget."""
        options = self._resolve()[1]
        if self.model in BASELINES:
            BASELINES[self.model](**options)
        elif registry.is_built_in(self.model):
            registry.build(self.model, **self.model_options(data))

    def score_key(self) -> str:
        """Equal for estimators whose `unimodal_scores` are the same."""
        return repr((self._resolve()[0], self.protocol, self.seed))

    def needs_scores(self, data: Sequences) -> bool:
        """Whether `fit` would first measure each modality on its own."""
        options, modalities = self._resolve()[1], len(data.channels)
        if self.model in BASELINES or options.get("scores") is not None or modalities == 1:
            return False
        if self.model == "shlstm":
            undecided = options.get("share", "wsl") in ("wsl", "cut") and not options.get("shared")
            return undecided and modalities > 2
        return registry.accepts(self.model, "scores") and options.get("k") != 0

    def unimodal_scores(self, data: Sequences) -> dict[str, float]:
        """The validation ROC AUC of a plain LSTM on each modality, with the static features."""
        settings, _ = self._resolve()
        settings = replace(settings, validation=settings.validation or Settings.validation)
        if len(data) > 1.25 * _PROBE_SEQUENCES:
            data = data[
                holdout(data.labels, data.groups, _PROBE_SEQUENCES / len(data), self.seed)[1]
            ]
        scores = {}
        for name in data.channels:
            alone = data.select([name])
            budget = default_budget(resolve_shapes(data=alone)) - _PROBE_SAVING
            common: dict[str, Any] = {
                "protocol": self.protocol,
                "seed": self.seed,
                "verbose": self.verbose,
            }
            probe = Classifier("lstm", budget=budget, **common, **asdict(settings)).fit(alone)
            scores[name] = max(probe.validation_score_ or 0.0, 0.5)  # less than chance is noise
        return scores

    def model_options(self, data: Sequences) -> dict[str, Any]:
        """What a Keras model's builder gets for `data`: shapes with added channels, and a budget.

        The default budget is the count of `zoo.build("lstm", data=data)`, for every model.
        """
        settings, options = self._resolve()
        return self._complete(options, data, Preprocessor.fit(data, settings))

    def _complete(
        self, options: dict[str, Any], data: Sequences, preprocessor: Preprocessor
    ) -> dict[str, Any]:
        shapes = resolve_shapes(data=data)
        defaults = MODEL_DEFAULTS[self.protocol] if self.model in _RECURRENT else {}
        defaults = {**defaults, "budget": default_budget(shapes)}
        if defaults.get("skip"):  # only for sparse data, and within a third of the budget
            cost = 2 * len(preprocessor.columns) * HEAD_WIDTHS[0]
            affordable = 3 * cost <= (options.get("budget") or defaults["budget"])
            defaults["skip"] = affordable and bool(
                2 * np.isnan(data.values).sum() > data.values.size
            )
        if registry.accepts(self.model, "scores"):
            defaults["scores"] = dict.fromkeys(data.channels, 1.0)
        return {
            **{k: v for k, v in defaults.items() if registry.accepts(self.model, k)},
            **{k: v for k, v in options.items() if v is not None},
            **asdict(shapes),
            "modalities": {name: len(own) for name, own in preprocessor.channels.items()},
        }

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Fit to `Sequences`. Labels and groups default to the data's own."""
        settings, options = self._resolve()
        data = as_sequences(X, y, groups)
        classes, codes, positive = encode_labels(data.labels, self.positive)
        seeds = np.random.default_rng(self.seed).integers(2**31, size=self.ensemble).tolist()
        splits = [
            holdout(data.labels, data.groups, settings.validation, seed)
            if settings.validation
            else None
            for seed in seeds
        ]
        preprocessor = Preprocessor.fit(data, settings)
        scores = options.get("scores")
        if self.model not in BASELINES:
            options = self._complete(options, data, preprocessor)
            if self.needs_scores(data):
                if registry.is_built_in(self.model):  # bad options fail before the slow part
                    registry.build(self.model, **options)
                scores = options["scores"] = self.unimodal_scores(data)
        prepared = self._prepare(preprocessor, data.replace(labels=codes))
        fitted = [
            self._fit_member(prepared, split, settings, options, seed)
            for split, seed in zip(splits, seeds, strict=True)
        ]
        members, checked_labels, checked = zip(*fitted, strict=True)
        labels, probabilities = np.concatenate(checked_labels), np.vstack(checked)
        self.classes_, self.preprocessor_, self.members_ = classes, preprocessor, list(members)
        self.scores_, self.source_ = scores, data.source
        self.validation_score_ = roc_auc(labels, probabilities) if settings.validation else None
        self.positive_ = self.threshold_ = None
        if positive is not None:
            self.positive_ = classes.tolist()[positive]
            self.threshold_ = best_threshold(labels == positive, probabilities[:, positive])
        return self

    def _prepare(self, preprocessor: Preprocessor, data: Sequences) -> Sequences:
        return data if self.model == "gbdt" else preprocessor(data)  # trees take NaN and any scale

    def _fit_member(
        self, data: Any, split: Any, settings: Settings, options: dict[str, Any], seed: int
    ) -> tuple[Any, np.ndarray, np.ndarray]:
        """(learner, calibration), then the labels and probabilities of its validation rows."""
        if self.model in BASELINES:
            learner = BASELINES[self.model](**options)
        else:
            learner = Network(self.model, seed=seed, **options)
        train, validation = (data[split[0]], data[split[1]]) if split else (data, None)
        learner.fit(train, validation, settings, seed, self.verbose)
        checked = data if validation is None else validation
        logits, priors = learner.logits(checked), np.bincount(data.labels) / len(data)
        calibration = Calibration(1.0, np.zeros(len(priors)))
        if (settings.calibrate and split) or self.model == "svm":
            calibration = calibrate(logits, checked.labels, priors)
        if learner.refits and split and len(data) < _PLENTY:
            learner.fit(data, None, settings, seed, self.verbose)
        return (learner, calibration), checked.labels, calibration(logits)

    @property
    def model_(self) -> Any:
        return self.members_[0][0].model

    @property
    def build_options_(self) -> dict[str, Any]:
        return dict(self.members_[0][0].options)

    @property
    def history_(self) -> pd.DataFrame:
        return pd.DataFrame(self.members_[0][0].history)

    @property
    def parameters_(self) -> int | None:
        each = self.members_[0][0].parameters
        return each and each * len(self.members_)

    @property
    def columns_(self) -> dict[str, Any] | None:
        """`read_table`'s keywords for new data, if the model was fitted on a table."""
        return self.preprocessor_.schema.columns

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "members_")

    def _prepared(self, X: Any) -> Sequences:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._prepare(self.preprocessor_, self.preprocessor_.schema.align(as_sequences(X)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """(sequences, classes), in the order of `classes_`."""
        data = self._prepared(X)
        if not len(data):
            return np.empty((0, len(self.classes_)))
        each = [calibration(learner.logits(data)) for learner, calibration in self.members_]
        return np.sum(each, axis=0) / len(each)

    def model_inputs(self, X: Any) -> dict[str, np.ndarray]:
        """The scaled and filled arrays that `model_` takes."""
        return self._prepared(X).inputs()

    def predict(self, X: Any) -> np.ndarray:
        """Labels: the positive class from `threshold_` upwards, or else the likeliest class."""
        return self.decide(self.predict_proba(X))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The labels that `predict` gives for these probabilities."""
        positive = None if self.threshold_ is None else self.classes_.tolist().index(self.positive_)
        return self.classes_[decide(probabilities, positive, self.threshold_)]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy, as for every scikit-learn classifier."""
        return float(super().score(X, as_sequences(X, y).labels, sample_weight))

    def _state(self) -> dict[str, Any]:
        fitted = ("classes_", "positive_", "threshold_", "scores_", "source_", "validation_score_")
        return {
            "fitted": {name: getattr(self, name) for name in fitted},
            "preprocessor": asdict(self.preprocessor_),
            "members": [[learner.state(), asdict(own)] for learner, own in self.members_],
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.__dict__.update({k: v for k, v in state["fitted"].items() if k.endswith("_")})
        self.preprocessor_ = Preprocessor.from_state(state["preprocessor"])
        kind = BASELINES.get(self.model, Network)
        self.members_ = [
            (kind.from_state(self.model, learner), Calibration(**calibration))
            for learner, calibration in state["members"]
        ]
