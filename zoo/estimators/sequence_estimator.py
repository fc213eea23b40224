"""What Classifier and Regressor share."""

from dataclasses import replace
from typing import Any, Self

import keras
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from zoo.data.cutting.clocks import Clock
from zoo.data.cutting.timeline import StepLike, time_kind
from zoo.data.cutting.window import Window
from zoo.data.pairs import Pairs
from zoo.data.recording import Recording
from zoo.data.sequences import Sequences, as_sequences, samples_in
from zoo.data.windows import (
    LabelsLike,
    Recordings,
    as_recordings,
    cut_recordings,
    windows_over,
    with_stride,
)
from zoo.estimators.base import Callbacks, ModelEstimator, without_none
from zoo.estimators.explanation import Explanation, explain
from zoo.files import PathLike
from zoo.models.baseline import Baseline
from zoo.models.registry import build
from zoo.options import Options
from zoo.report.time_plots import plot_over
from zoo.storage import model_file
from zoo.storage.export.graphs import SequenceGraph, input_names
from zoo.tasks.base import Task, require_labels
from zoo.tasks.choice import make_task
from zoo.training import fitting, unimodal
from zoo.training.fitted import Fitted
from zoo.training.network import Network
from zoo.training.settings import Settings
from zoo.training.trainer import Run
from zoo.training.weights import blueprint

_SHORTCUTS = ("epochs", "batch_size", "learning_rate")
_CHECKED_SEQUENCES = 500


class SequenceEstimator(ModelEstimator[Settings]):
    settings_kind = Settings
    stored_as: type["SequenceEstimator"]
    fitted_: Fitted

    def __init__(
        self,
        model: str = "xlstm",
        *,
        protocol: str = "default",
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        ensemble: int = 1,
        seed: int | None = 0,
        verbose: bool = True,
        warm_start: bool = False,
        callbacks: Callbacks = None,
        **options: Any,
    ) -> None:
        self.model = model
        self.protocol = protocol
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.ensemble = ensemble
        self.seed = seed
        self.verbose = verbose
        self.warm_start = warm_start
        self.callbacks = callbacks
        self.options = options

    def given_options(self) -> Options:
        # For a model's own option, None means the default, as it does for the shortcuts.
        defaults = (
            {n for n in self.spec.option_names if self.options.get(n, 0) is None}
            if self.spec.built_in
            else set()
        )
        options = {name: value for name, value in self.options.items() if name not in defaults}
        return without_none({name: getattr(self, name) for name in _SHORTCUTS}) | options

    def task_for(self, data: Sequences) -> Task:
        return make_task(self.task_name, data.labels, getattr(self, "positive", None))

    def _trial_run(self, data: Sequences) -> fitting.Training:
        sample = data[:: len(data) // _CHECKED_SEQUENCES + 1]
        return fitting.prepare(self.recipe(), sample, self.task_for(data), self.seed)

    def model_options(self, data: Sequences) -> Options:
        """About what the builder gets for `data`: its shapes once prepared, and a budget."""
        return self._trial_run(data).options

    def check(self, data: Sequences | Pairs) -> None:
        recipe = self.recipe()
        if recipe.spec.kind == "baseline":
            recipe.spec.builder(**recipe.options)
        else:
            fitting.check_buildable(self._trial_run(as_sequences(data)))

    def identity(self, data: Sequences | Pairs) -> Options:
        if self.spec.built_in or self.spec.kind == "baseline":
            return self._resolved()
        model = build(self.model, seed=0, **self.model_options(as_sequences(data)))
        return self._resolved() | {"builder": blueprint(model)}

    def score_key(self) -> str:
        """Equal for estimators whose `unimodal_scores` are the same."""
        return repr((self.recipe().settings, self.protocol, self.seed, self.spec.takes("shapes")))

    def needs_scores(self, data: Sequences) -> bool:
        """Whether `fit` would first measure each modality on its own."""
        return unimodal.needs_scores(self.recipe(), data)

    def unimodal_scores(self, data: Sequences) -> dict[str, float]:
        """How well each modality predicts on its own, from 0.5 (chance) to 1."""
        return unimodal.unimodal_scores(
            self.recipe(), data, self.task_for(data), Run(self.seed, self.verbose)
        )

    def fit(
        self,
        X: Sequences,
        y: object = None,
        groups: object = None,
        sample_weight: ArrayLike | None = None,
        callbacks: Callbacks = None,
    ) -> Self:
        """Fit to `Sequences`. Labels and groups default to the data's own."""
        recipe, data = self.recipe(), as_sequences(X, y, groups)
        run = self._run(callbacks, recipe.spec.kind == "network")
        weights = self._weights(sample_weight, data)
        start = self.fitted_ if self.warm_start and self.__sklearn_is_fitted__() else None
        if start and start.members[0].model != self.model:
            raise ValueError(
                f"`warm_start` can't turn {start.members[0].model!r} into {self.model!r}."
            )
        task, data = (
            (start.task, start.schema.align(data)) if start else (self.task_for(data), data)
        )
        training = fitting.prepare(
            recipe, data, task, self.seed, weights, start.members[0] if start else None
        )
        if not start and self.needs_scores(data):
            fitting.check_buildable(training)
            scores = {"scores": self.unimodal_scores(data)}
            recipe = replace(recipe, options=recipe.options | scores)
            training = replace(training, recipe=recipe, options=training.options | scores)
        self.fitted_ = fitting.fit_prepared(training, data, run, start)
        self._remember(data)
        return self

    @property
    def _learner(self) -> Network | Baseline:
        self._check_fitted()
        return self.fitted_.members[0].learner

    @property
    def model_(self) -> keras.Model | Baseline:
        return self._learner.model if isinstance(self._learner, Network) else self._learner

    @property
    def build_options_(self) -> Options:
        learner = self._learner
        values = learner.options if isinstance(learner, Network) else vars(learner)
        return {name: value for name, value in values.items() if name != "arrays"}

    @property
    def history_(self) -> pd.DataFrame:
        return pd.DataFrame(getattr(self._learner, "history", None))

    @property
    def parameters_(self) -> int | None:
        self._check_fitted()
        return (
            sum(getattr(member.learner, "parameters", 0) for member in self.fitted_.members) or None
        )

    @property
    def scores_(self) -> dict[str, float] | None:
        return self.fitted_.scores

    @property
    def validation_score_(self) -> float | None:
        return self.fitted_.validation_score

    @property
    def source_(self) -> str | None:
        return self.fitted_.source

    @property
    def columns_(self) -> dict[str, Any] | None:
        """`read_table`'s keywords for new data, if the model was fitted on a table."""
        return self.fitted_.schema.columns

    def _aligned(self, X: Sequences, allow_shift: bool = True) -> Sequences:
        self._check_fitted()
        data = self.fitted_.schema.align(as_sequences(X))
        if not allow_shift:
            self.fitted_.schema.check_ranges(data)
        return data

    def _predictions(self, X: Sequences, allow_shift: bool) -> np.ndarray:
        data = self._aligned(X, allow_shift)
        self._warn_of_shared_subjects(data)
        return self.fitted_.predict(data)

    def predict(self, X: Sequences, *, allow_shift: bool = False) -> np.ndarray:
        """A label for each sequence.

        Data that as a whole lacks a usual channel, or lies far from the training data, is refused
        unless `allow_shift` says that the change is real.
        """
        return self.decide(self._predictions(X, allow_shift))

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """The labels that `predict` gives for these probabilities."""
        return self.fitted_.task.decide(predictions, self.fitted_.threshold)

    def _metric(
        self, name: str, X: Sequences, y: object, weights: ArrayLike | None, allow_shift: bool
    ) -> float:
        data = as_sequences(X, y)
        predictions = self._predictions(data, allow_shift)
        rows = None if weights is None else np.asarray(weights, float)[None]
        labels, decided = require_labels(data.labels), self.decide(predictions)
        return float(self.fitted_.task.scores(labels, predictions, decided, rows)[name][0])

    def predict_frame(self, X: Sequences, *, allow_shift: bool = False) -> pd.DataFrame:
        """`prediction` and a classifier's probabilities; for windows, after `end` and `coverage`.

        A window below the model's `min_coverage` predicts NaN.
        """
        data, predictions = as_sequences(X), self._predictions(X, allow_shift)
        frame = self.fitted_.task.frame(predictions)
        frame.insert(0, "prediction", self.decide(predictions))
        if data.window is None or data.coverage is None:
            return frame
        covered = data.window.covers(data.coverage, [t.counts for t in data.tracks.values()])
        if not covered.all():  # as objects, whole-number classes don't turn into floats beside NaN
            kinds = {"prediction": object} if self.fitted_.task.columns > 1 else {}
            frame = frame.astype(kinds).where(pd.Series(covered), axis="index")
        return pd.concat(
            [pd.DataFrame({"end": data.ends, "coverage": data.coverage}), frame], axis="columns"
        )

    def _window(self, recording: Recording, stride: StepLike | None) -> Window:
        self._check_fitted()
        window, rates = self.fitted_.schema.window, self.fitted_.schema.rates
        if window is None:
            if rates is None:
                raise ValueError(
                    "This model wasn't fitted on windows or with `rates`, so it can't cut a "
                    "recording."
                )
            length = self.fitted_.schema.longest / max(rates.values())
            clock = bool(recording.time_unit) or time_kind(pd.Index([recording.start])) != "numbers"
            clocks = {name: Clock(True, 1 / rate, filled=1.0) for name, rate in rates.items()}
            window = Window(length, length, clock, rates, clocks, steady=list(rates))
        return with_stride(window, stride, recording)

    def label_rule(self, window: Window) -> str:
        """How a labelling signal is read for this model. Classes are never averaged."""
        if window.label_at in ("end", "most") or window.closed or window.horizon:
            return window.label_at or "end"
        return "most" if self.fitted_.task.columns > 1 else "mean"

    def windows(
        self, recordings: Recordings, labels: LabelsLike = None, stride: StepLike | None = None
    ) -> Sequences:
        """New recordings, cut with this model's window and rates. See `zoo.windows`."""
        found = as_recordings(recordings)
        window = self._window(found[0], stride)
        if isinstance(labels, str) and any(labels in recording.signals for recording in found):
            window = replace(window, label_at=self.label_rule(window))
        return cut_recordings(found, window, labels, list(window.rates))

    def predict_over(
        self, recording: Recording, stride: StepLike | None = None, *, allow_shift: bool = False
    ) -> pd.DataFrame:
        """A row for each window of a recording, as `predict_frame` gives it."""
        if not isinstance(recording, Recording):
            raise TypeError(f"Expected one zoo.Recording; got {type(recording).__name__}.")
        blocks = windows_over(recording, self._window(recording, stride))
        frames = [self.predict_frame(block, allow_shift=allow_shift) for block in blocks]
        if frames:
            return pd.concat(frames, ignore_index=True)
        others = self.fitted_.task.frame(np.empty((0, self.fitted_.task.columns)))
        return pd.DataFrame(columns=["end", "coverage", "prediction", *others])

    def plot_over(
        self,
        recording: Recording,
        stride: StepLike | None = None,
        labels: pd.DataFrame | str | None = None,
        *,
        allow_shift: bool = False,
    ) -> Figure:
        """The signals, any labels and `predict_over`'s predictions, on one time axis."""
        predictions = self.predict_over(recording, stride, allow_shift=allow_shift)
        signals, positive = list(self.fitted_.schema.channels), getattr(self, "positive_", None)
        return plot_over(recording, predictions, labels, signals, positive)

    def explain(
        self, X: Sequences, target: object = None, *, allow_shift: bool = False
    ) -> Explanation:
        """How much each modality, channel and stretch of time adds to each prediction.

        `target` is the class to explain: by default the positive one, or else the predicted one.
        """
        return explain(self.fitted_, self._aligned(X, allow_shift), target)

    def model_inputs(self, X: Sequences) -> dict[str, np.ndarray]:
        """The scaled and filled arrays that `model_` takes."""
        prepared = self.fitted_.members[0].preparation.in_blocks(self._aligned(X))
        return prepared.inputs() if prepared.tracks else prepared.flat_inputs()

    def export_inputs(
        self, X: Sequences, steps: int | None = None, *, allow_shift: bool = False
    ) -> dict[str, np.ndarray]:
        """The raw arrays that an export takes, with the fitted names, order and levels.

        `steps` pads them to the length of an export that has a fixed one.
        """
        data = self._aligned(X, allow_shift)
        if steps is not None and data.shape[1] > steps:
            raise ValueError(f"A sequence has {data.shape[1]} steps, more than steps={steps}.")
        names, window = input_names(list(data.channels)), self.fitted_.schema.window
        inputs = data.inputs(steps)
        if window and window.whole:  # it ends at the last step, so padding goes before it
            steps = steps or max(data.shape[1], self.fitted_.schema.most_steps)
            inputs |= {
                name: data.tracks[name].padded(samples_in(steps, pace), at_start=True)
                for name, pace in data.paces.items()
            }
        return {names.get(name, name): values for name, values in inputs.items()}

    def save(self, path: PathLike) -> None:
        """Write one file that holds everything needed to predict from raw values."""
        self._check_fitted()
        model_file.write(
            path, self.stored_as.__name__, self._stored_params(self.stored_as), self.fitted_
        )

    def export(self, path: PathLike, format: str | None = None, steps: int | None = None) -> float:
        """Write a SavedModel (no suffix), ONNX (.onnx) or LiteRT (.tflite) that takes raw values.

        It is first run in its own runtime; the largest difference from this estimator, at most
        1e-4, is returned. `steps` fixes the padded length, which LiteRT always needs.
        """
        from zoo.storage.export.writing import export  # needs TensorFlow on any backend

        self._check_fitted()
        return export(SequenceGraph(self.fitted_), path, format, steps)
