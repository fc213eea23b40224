"""Predicting from sequences and over recordings, with one model or with a blend."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from zoo import report
from zoo.data.cutting.clocks import Clock
from zoo.data.cutting.timeline import StepLike, time_kind
from zoo.data.cutting.window import Window
from zoo.data.pairs import Pairs
from zoo.data.recording import Recording
from zoo.data.sequences import Sequences, as_sequences
from zoo.data.windows import (
    LabelsLike,
    Recordings,
    as_recordings,
    cut_recordings,
    windows_over,
    with_stride,
)
from zoo.estimators.explanation import Explanation, explain
from zoo.estimators.predictor import Predictor
from zoo.storage.export.inputs import export_inputs
from zoo.tasks.base import Task, require_labels
from zoo.tasks.choice import make_task

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class SequencePredictor(Predictor):
    def task_for(self, data: Sequences | Pairs) -> Task:
        return make_task(self.task_name, data.labels, getattr(self, "positive", None))

    @property
    def scores_(self) -> dict[str, float] | None:
        return self._fitted.scores

    @property
    def validation_score_(self) -> float | None:
        return self._fitted.validation_score

    def _aligned(self, X: Sequences, allow_shift: bool = True) -> Sequences:
        data = self._fitted.schema.align(as_sequences(X))
        if not allow_shift:
            self.fitted_.schema.check_ranges(data)
        return data

    def _predictions(self, aligned: Sequences) -> np.ndarray:
        self._warn_of_shared_subjects(aligned)
        return self.fitted_.predict(aligned)

    def predict(self, X: Sequences, *, allow_shift: bool = False) -> np.ndarray:
        """A label for each sequence.

        Data that as a whole lacks a usual channel, or lies far from the training data, is refused
        unless `allow_shift` says that the change is real.
        """
        return self.decide(self._predictions(self._aligned(X, allow_shift)))

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """The labels that `predict` gives for these probabilities."""
        return self._fitted.task.decide(predictions, self.fitted_.threshold)

    def _metric(
        self, name: str, X: Sequences, y: object, weights: ArrayLike | None, allow_shift: bool
    ) -> float:
        data = as_sequences(X, y)
        predictions = self._predictions(self._aligned(data, allow_shift))
        rows = None if weights is None else np.asarray(weights, float)[None]
        labels, decided = require_labels(data.labels), self.decide(predictions)
        return float(self.fitted_.task.scores(labels, predictions, decided, rows)[name][0])

    def predict_frame(self, X: Sequences, *, allow_shift: bool = False) -> pd.DataFrame:
        """`prediction` and a classifier's probabilities; for windows, after `end` and `coverage`.

        A window below the model's `min_coverage` predicts NaN.
        """
        data, aligned = as_sequences(X), self._aligned(X, allow_shift)
        predictions = self._predictions(aligned)
        frame = self.fitted_.task.frame(predictions)
        frame.insert(0, "prediction", self.decide(predictions))
        if data.window is None or data.coverage is None:
            return frame
        coverage = self.fitted_.schema.coverage(aligned)
        covered = data.window.covers(coverage, [t.counts for t in data.tracks.values()])
        if not covered.all():  # as objects, whole-number classes don't turn into floats beside NaN
            kinds = {"prediction": object} if self.fitted_.task.columns > 1 else {}
            frame = frame.astype(kinds).where(pd.Series(covered), axis="index")
        return pd.concat(
            [pd.DataFrame({"end": data.ends, "coverage": coverage}), frame], axis="columns"
        )

    def _window(self, recording: Recording, stride: StepLike | None) -> Window:
        window = self._fitted.schema.window or self._window_of_sequences(recording)
        return with_stride(window, stride, recording)

    def _window_of_sequences(self, recording: Recording) -> Window:
        """As long as the longest that the model was fitted on."""
        schema = self.fitted_.schema
        if (rates := schema.rates) is None:
            raise ValueError(
                "This model wasn't fitted on windows or with `rates`, so it can't cut a recording."
            )
        clocks = {
            name: Clock(regular=True, step=1 / rate, filled=1.0) for name, rate in rates.items()
        }
        steady = [name for name in rates if name not in schema.beats]
        for name, beats in schema.beats.items():
            clocks[name] = Clock(regular=False, step=1.0, beat=beats.unit)
        length = schema.longest / max(rates.values())
        timed = bool(recording.time_unit) or time_kind(pd.Index([recording.start])) != "numbers"
        return Window(
            length=length,
            stride=length,
            clock=timed,
            rates=rates,
            clocks=clocks,
            steady=steady,
            beats=list(schema.beats),
        )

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
    ) -> "Figure":
        """The signals, any labels and `predict_over`'s predictions, on one time axis."""
        predictions = self.predict_over(recording, stride, allow_shift=allow_shift)
        signals, positive = list(self.fitted_.schema.channels), getattr(self, "positive_", None)
        return report.plot_over(recording, predictions, labels, signals, positive)

    def explain(
        self, X: Sequences, target: object = None, *, allow_shift: bool = False
    ) -> Explanation:
        """How much each modality, channel and stretch of time adds to each prediction.

        `target` is the class to explain: by default the positive one, or else the predicted one.
        """
        return explain(self.fitted_, self._aligned(X, allow_shift), target)

    def export_inputs(
        self, X: Sequences, steps: int | None = None, *, allow_shift: bool = False
    ) -> dict[str, np.ndarray]:
        """The raw arrays that an export takes, with the fitted names, order and levels.

        `steps` pads them to the length of an export that has a fixed one.
        """
        return export_inputs(self._fitted.schema, self._aligned(X, allow_shift), steps)
