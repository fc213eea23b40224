"""The result of comparing classifiers."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from zoo import report
from zoo.errors import check_choice
from zoo.estimators.classifier import Classifier
from zoo.estimators.keywords import ClassifierOptions
from zoo.keywords import suggests_keywords
from zoo.models.registry import specs
from zoo.report.html import Section
from zoo.study.design import Design
from zoo.study.fold_work import Record
from zoo.study.sequence_result import HeldOut, SequenceResult
from zoo.tasks.classification import Classification
from zoo.tasks.scores import best_threshold
from zoo.tasks.significance import paired_p


def paper_variants(
    ks: Sequence[float] = (10, 20, 30), **options: Unpack[ClassifierOptions]
) -> dict[str, Classifier]:
    """The models of the paper's Table 4, for `compare`; then see `result.variants()`.

    There is an X-LSTM of each type for each of `ks`. Every `zoo.Classifier` gets the `options`.
    """
    crossed = {
        f"xlstm {c} k={k:g}": Classifier("xlstm", **options).set_params(cross=c, k=k)
        for c in "ABN"
        for k in ks
    }
    return crossed | {
        f"shlstm {s}": Classifier("shlstm", **options).set_params(share=s)
        for s in ("all", "wsl", "cut")
    }


class ClassificationResult(SequenceResult):
    """`predictions` has `p_<class>` for each class, and `probability` for the positive of two."""

    task: Classification

    @property
    def classes(self) -> np.ndarray:
        return self.task.classes

    @property
    def positive(self) -> object:
        return self.task.positive_class

    def _decided(self, record: Record, test: np.ndarray, design: Design) -> np.ndarray:
        if design.protocol != "paper":
            return self.classes[record["predicted"]]
        positive, threshold = self.task.positive, None
        if positive is not None:
            is_positive = self.task.codes(self._labels[test]) == positive
            threshold = best_threshold(is_positive, record["predictions"][:, positive], by="f1")
        return self.task.decide(record["predictions"], threshold)

    def _rows(self, key: dict[str, object], held_out: HeldOut) -> pd.DataFrame:
        frame, predictions = super()._rows(key, held_out), held_out.predictions
        if self.task.positive is not None:
            frame.insert(frame.shape[1] - 2, "probability", predictions[:, self.task.positive])
        return frame

    def _one_against_rest(self, rows: pd.DataFrame) -> list[tuple[np.ndarray, np.ndarray]]:
        targets = range(len(self.classes)) if self.task.positive is None else [self.task.positive]
        codes = self.task.codes(rows["label"].to_numpy())
        return [(codes == c, rows[f"p_{self.classes[c]}"].to_numpy()) for c in targets]

    def roc_curves(self) -> pd.DataFrame:
        """Each model's ROC curve, averaged over classes, and over folds unless they are pooled."""
        grid, curves = np.linspace(0, 1, 201), []
        apart = "model" if self.pooled else "fold"
        for model, predictions in self.predictions.groupby("model", sort=False):
            each = [
                np.interp(grid, *roc_curve(truth, probability)[:2])
                for _, rows in predictions.groupby(apart)
                for truth, probability in self._one_against_rest(rows)
                if 0 < truth.sum() < len(truth)
            ]
            curve = {"fpr": np.r_[0, grid], "tpr": np.r_[0, np.mean(each or [grid], axis=0)]}
            curves.append(
                pd.DataFrame({"model": model, "roc_auc": self.table["roc_auc"][model], **curve})
            )
        return pd.concat(curves, ignore_index=True)

    @suggests_keywords
    def calibration(self, bins: int = 10) -> pd.DataFrame:
        """Observed frequency against predicted probability, in `bins` of equal count."""
        curves = []
        for model, rows in self.predictions.groupby("model", sort=False):
            truth, probability = map(
                np.concatenate, zip(*self._one_against_rest(rows), strict=True)
            )
            observed, predicted = calibration_curve(
                truth, probability.clip(0, 1), n_bins=bins, strategy="quantile"
            )
            curves.append(
                pd.DataFrame({"model": model, "predicted": predicted, "observed": observed})
            )
        return pd.concat(curves, ignore_index=True)

    @suggests_keywords
    def errors_by(
        self,
        feature: str,
        model: str | None = None,
        bins: int | Sequence[float] = 10,
        threshold: float = 0.5,
    ) -> pd.DataFrame:
        """Counts of correct and missed sequences by size of a static `feature` (Figure 7).

        `model` is by default the best, and says the positive class from `threshold` up. `bins` is
        the number of equally wide ranges, or their edges.
        """
        check_choice("static feature", feature, self.data.static_names)
        held_out = self._held_out[self._model(model)]
        rows, predictions = held_out.rows, held_out.predictions
        labels = self.task.codes(self._labels[rows])
        said = self.task.codes(self.task.decide(predictions, threshold))
        names = ["correct", *(f"missed {name}" for name in self.classes)]
        values = pd.Series(
            self.data.static[rows, self.data.static_names.index(feature)], dtype=float
        )
        few = isinstance(bins, int) and values.nunique() <= bins
        values = values.round(4) if few else pd.cut(values, bins, precision=1)
        outcomes = pd.Categorical.from_codes(
            np.where(said == labels, 0, labels + 1), pd.Index(names)
        )
        return pd.crosstab(values, outcomes, dropna=False).rename_axis(index=feature, columns=None)

    def variants(self) -> pd.DataFrame:
        """Table 4: mean ROC AUC by type and k, and the plain p of N against the best of A and B."""
        places = {spec.name: spec.variant for spec in specs() if spec.variant}
        cells = {
            cell: label
            for label, given in self.design.settings.items()
            if given.get("model") in places and (cell := places[given["model"]](given))
        }
        scores, table, folds = self.table["roc_auc"], pd.DataFrame(), self.fold_scores()
        for (row, column), label in cells.items():
            table.loc[row, column] = scores[label]
        for column in table.columns:
            crossed = [cells[key] for c in "AB" if (key := (f"X-LSTM ({c})", column)) in cells]
            if crossed and (plain := cells.get(("X-LSTM (N)", column))):
                gaps = folds[scores[crossed].idxmax()] - folds[plain]
                table.loc["p-value", column] = paired_p(gaps.dropna().to_numpy())
        return table

    def plot_roc(self) -> Figure:
        return report.plot_roc(self.roc_curves())

    def plot_calibration(self) -> Figure:
        return report.plot_calibration(self.calibration())

    @suggests_keywords
    def plot_errors(
        self,
        feature: str,
        model: str | None = None,
        bins: int | Sequence[float] = 10,
        threshold: float = 0.5,
    ) -> Figure:
        """What `errors_by` gives for this `feature`, `model`, `bins` and `threshold`."""
        return report.plot_errors(self.errors_by(feature, model, bins, threshold))

    def _task_sentence(self) -> str:
        if self.task.positive is None:
            return "Scores are macro averages, one class against the rest."
        return f"The positive class is {self.positive!r}."

    def _sections(self, feature: str | None) -> list[Section]:
        note = "Mean ROC curves, and how often an outcome given each probability came true."
        sections = [
            Section(
                "Discrimination and calibration", note, self.plot_roc(), self.plot_calibration()
            )
        ]
        if len(variants := self.variants()) > 1:
            sections.insert(
                0, Section("Variants", "Mean ROC AUC by cross-connection, k and sharing.", variants)
            )
        if feature:
            note = f"Predictions of {self.best}" + (
                " at a threshold of 0.5." if self.task.positive is not None else "."
            )
            sections.append(Section(f"Errors by {feature}", note, self.plot_errors(feature)))
        return sections
