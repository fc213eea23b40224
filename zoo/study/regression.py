"""The result of comparing regressors."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from zoo import report
from zoo.report.html import Section
from zoo.study.design import Design
from zoo.study.fold_work import Record
from zoo.study.result import Scores
from zoo.study.sequence_result import HeldOut, SequenceResult

_ROUNDING = 1e-6  # of float32 predictions, relative to their size


class RegressionResult(SequenceResult):
    """`predictions` has `fold_level`, which the correlation takes off each prediction.

    A fold that holds out high values trains on low ones, so pooled noise would correlate
    negatively. The level is the mean of what the fold's model predicts for all the data.
    """

    def _rows(self, key: dict[str, object], held_out: HeldOut) -> pd.DataFrame:
        return super()._rows(key, held_out).assign(fold_level=held_out.levels)

    def _scores(self, held_out: HeldOut, weights: np.ndarray | None) -> Scores:
        centred = held_out.predictions - held_out.levels[:, None]
        if np.ptp(centred) <= _ROUNDING * abs(held_out.levels).max():
            centred = np.zeros_like(centred)
        level_free = super()._scores(held_out._replace(predictions=centred), weights)
        return super()._scores(held_out, weights) | {"correlation": level_free["correlation"]}

    def _decided(self, record: Record, test: np.ndarray, design: Design) -> np.ndarray:
        return self.task.decide(record["predictions"], None)

    def _task_sentence(self) -> str:
        return "Errors are in the labels' own unit."

    def plot_predicted(self) -> Figure:
        return report.plot_predicted(self.predictions)

    def plot_bland_altman(self) -> Figure:
        return report.plot_bland_altman(self.predictions)

    def _sections(self, feature: str | None) -> list[Section]:
        limits = "Lines mark the mean difference, and 1.96 standard deviations on either side."
        sections = [
            Section("Predicted against true", "Held-out predictions.", self.plot_predicted()),
            Section("Bland-Altman", limits, self.plot_bland_altman()),
        ]
        if feature:
            scores = self.scores_by(feature)
            shown = scores[scores["model"] == self.best].drop(columns="model").set_index(feature)
            sections.append(Section(f"Scores by {feature}", f"Of {self.best}.", shown))
        return sections
