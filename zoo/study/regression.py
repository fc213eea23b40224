"""The result of comparing regressors."""

import numpy as np
from matplotlib.figure import Figure

from zoo import report
from zoo.report.html import Section
from zoo.study.design import Design
from zoo.study.fold_work import Record
from zoo.study.sequence_result import SequenceResult


class RegressionResult(SequenceResult):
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
