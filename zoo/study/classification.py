"""The result of comparing classifiers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from zoo import report
from zoo.errors import check_choice
from zoo.estimators.classifier import Classifier
from zoo.evaluation.scores import METRICS, all_scores, best_threshold, decide, encode_labels
from zoo.evaluation.significance import paired_p
from zoo.files import PathLike
from zoo.models.allocation import Plan, plan_of
from zoo.report.html import Section
from zoo.study.preferred import preferred_inputs
from zoo.study.result import Result


def paper_variants(ks: Sequence[float] = (10, 20, 30), **options: Any) -> dict[str, Classifier]:
    """The models of the paper's Table 4, for `compare`; then see `result.variants()`."""
    crossed = {
        f"xlstm {c} k={k:g}": Classifier("xlstm", cross=c, k=k, **options)
        for c in "ABN"
        for k in ks
    }
    return crossed | {
        f"shlstm {s}": Classifier("shlstm", share=s, **options) for s in ("all", "wsl", "cut")
    }


class ClassificationResult(Result):
    """Also has `worth`, the ROC AUC lost when a modality is hidden from a fitted model.

    `predictions` has a column `p_<class>` for each class, and for two classes `probability`, the
    positive one's. `trials` holds the searches of nested tuning.
    """

    def __init__(
        self,
        data: Any,
        splits: list[Any],
        records: list[dict[str, Any]],
        estimators: dict[str, Any],
        positive: Any,
        protocol: str,
    ) -> None:
        self.classes, self._codes, self._positive = encode_labels(data.labels, positive)
        self.positive = None if self._positive is None else self.classes.tolist()[self._positive]
        self.protocol, self._estimators = protocol, estimators
        self.plans: dict[str, Plan] = {}
        rows, predictions, worth, trials = [], [], [], []
        for model in estimators:
            for fold, ((_, test), record) in enumerate(
                zip(splits, (r[model] for r in records), strict=True)
            ):
                key = {"model": model, "fold": fold}
                rows.append({**key, **record})
                if "error" in record:
                    continue
                p, predicted, labels = (
                    record["probabilities"],
                    record["predicted"],
                    self._codes[test],
                )
                if protocol == "paper" and self._positive is not None:
                    threshold = best_threshold(labels == self._positive, p[:, self._positive])
                    predicted = decide(p, self._positive, threshold)
                rows[-1] |= all_scores(labels, p, predicted, self._positive)
                predictions.append(self._rows(data, test, key, p, predicted))
                worth += [
                    {**key, "modality": m, "lost": lost} for m, lost in record["worth"].items()
                ]
                trials += [pd.DataFrame({**key, **record["trials"]})] if "trials" in record else []
                if record["xlstm"]:
                    self.plans.setdefault(model, plan_of(record["xlstm"]))
        super().__init__(data, rows, METRICS, len(splits))
        self.predictions = pd.concat(predictions, ignore_index=True)
        self.worth = pd.DataFrame(worth, columns=["model", "fold", "modality", "lost"])
        self.trials = pd.concat(trials, ignore_index=True) if trials else None

    def _rows(
        self, data: Any, test: np.ndarray, key: dict[str, Any], p: np.ndarray, predicted: np.ndarray
    ) -> pd.DataFrame:
        columns = {**key, "row": test, "id": data.ids[test]}
        columns |= {} if data.groups is None else {"group": data.groups[test]}
        columns |= {"label": data.labels[test], "predicted": self.classes[predicted]}
        columns |= {} if self._positive is None else {"probability": p[:, self._positive]}
        return pd.DataFrame(
            columns | {f"p_{name}": own for name, own in zip(self.classes, p.T, strict=True)}
        )

    def _one_against_rest(self, rows: pd.DataFrame) -> list[tuple[np.ndarray, np.ndarray]]:
        targets = range(len(self.classes)) if self._positive is None else [self._positive]
        return [
            (self._codes[rows["row"]] == c, rows[f"p_{self.classes[c]}"].to_numpy())
            for c in targets
        ]

    def roc_curves(self) -> pd.DataFrame:
        """Each model's ROC curve, averaged over folds (and classes)."""
        grid, curves = np.linspace(0, 1, 201), []
        for model, own in self.predictions.groupby("model", sort=False):
            each = [
                np.interp(grid, *roc_curve(*task)[:2])
                for _, rows in own.groupby("fold")
                for task in self._one_against_rest(rows)
            ]
            curve = {"fpr": np.r_[0, grid], "tpr": np.r_[0, np.mean(each, axis=0)]}
            curves.append(
                pd.DataFrame({"model": model, "roc_auc": self.table["roc_auc"][model], **curve})
            )
        return pd.concat(curves, ignore_index=True)

    def calibration(self, bins: int = 10) -> pd.DataFrame:
        """Observed frequency against predicted probability, in bins of equal count."""
        curves = []
        for model, own in self.predictions.groupby("model", sort=False):
            truth, probability = map(np.concatenate, zip(*self._one_against_rest(own), strict=True))
            observed, predicted = calibration_curve(
                truth, probability, n_bins=bins, strategy="quantile"
            )
            curves.append(
                pd.DataFrame({"model": model, "predicted": predicted, "observed": observed})
            )
        return pd.concat(curves, ignore_index=True)

    def errors_by(
        self, feature: str, model: str | None = None, bins: Any = 10, threshold: float = 0.5
    ) -> pd.DataFrame:
        """Counts of correct and missed sequences by size of a static feature (Figure 7)."""
        check_choice("static feature", feature, self.data.static_names)
        rows = self.predictions[self.predictions["model"] == self._model(model)]
        p = rows[[f"p_{name}" for name in self.classes]].to_numpy()
        labels = self._codes[rows["row"]]
        names = ["correct", *(f"missed {name}" for name in self.classes)]
        outcomes = np.where(decide(p, self._positive, threshold) == labels, 0, labels + 1)
        values = pd.Series(
            self.data.static[rows["row"], self.data.static_names.index(feature)], dtype=float
        )
        if np.ndim(bins) or values.nunique() > bins:
            values = pd.cut(values, bins, precision=1)
        else:
            values = values.round(4)
        counts = pd.crosstab(values, pd.Categorical.from_codes(outcomes, names), dropna=False)
        return counts.rename_axis(index=feature, columns=None)

    def variants(self) -> pd.DataFrame:
        """Table 4: mean ROC AUC by type and k, and the plain p of N against the best of A and B."""
        cells: dict[tuple[str, str], Any] = {}
        for label, estimator in self._estimators.items():
            own = estimator.get_params()
            if own.get("model") == "xlstm" and {"k", "cross"} <= set(own):
                cells[f"X-LSTM ({own['cross']})", f"k={own['k']:g}"] = label
            elif own.get("model") == "shlstm" and isinstance(own.get("share"), str):
                cells[f"SH-LSTM ({own['share'].upper()})", "ROC AUC"] = label
        scores, table = self.table["roc_auc"], pd.DataFrame()
        for (row, column), label in cells.items():
            table.loc[row, column] = scores[label]
        for column in table.columns:
            crossed = [cells[key] for c in "AB" if (key := (f"X-LSTM ({c})", column)) in cells]
            if crossed and (plain := cells.get(("X-LSTM (N)", column))):
                table.loc["p-value", column] = paired_p(
                    self.differences(scores[crossed].idxmax(), plain)
                )
        return table

    def plot_roc(self) -> Any:
        return report.plot_roc(self.roc_curves())

    def plot_calibration(self) -> Any:
        return report.plot_calibration(self.calibration())

    def plot_errors(self, feature: str, model: str | None = None, **binning: Any) -> Any:
        return report.plot_errors(self.errors_by(feature, model, **binning))

    def plot_worth(self) -> Any:
        return report.plot_worth(self.worth)

    def _frames(self) -> dict[str, pd.DataFrame]:
        extra = {"worth": self.worth, "trials": self.trials}
        return super()._frames() | {k: v for k, v in extra.items() if v is not None and len(v)}

    def _method(self) -> str:
        task = (
            "Scores are macro averages, one class against the rest."
            if self._positive is None
            else f"The positive class is {self.positive!r}."
        )
        if self.protocol == "paper":
            return (
                f"{task} As in the paper, folds ignore subjects and thresholds "
                "are chosen on the test fold; both flatter the scores."
            )
        folds = (
            "Each sequence counts as its own subject"
            if self.data.groups is None
            else "Folds keep each subject on one side"
        )
        return f"{task} {folds}, and everything is chosen on the training side."

    def save(self, directory: PathLike, *, search: Any = None, feature: str | None = None) -> Path:
        """Write index.html, which needs no other file, and the frames as CSV.

        `search`, a result of `tuning.search`, adds its trials and its best model's preferred
        inputs. Errors are broken down by the static `feature`, by default the one with most values.
        """
        sections = self._opening(self._method())
        if len(variants := self.variants()) > 1:
            sections.append(
                Section("Variants", "Mean ROC AUC by cross-connection, k and sharing.", variants)
            )
        note = "Mean ROC curves, and how often an outcome given each probability came true."
        sections.append(
            Section(
                "Discrimination and calibration", note, self.plot_roc(), self.plot_calibration()
            )
        )
        if len(self.worth):
            note = (
                "ROC AUC lost when a modality is hidden from a fitted "
                "model, with its deviation over folds."
            )
            sections.append(Section("What each modality is worth", note, self.plot_worth()))
        variety = pd.DataFrame(self.data.static, columns=self.data.static_names).nunique()
        feature = feature or (variety.idxmax() if variety.any() else None)
        if feature:
            note = f"Predictions of {self.best}" + (
                " at a threshold of 0.5." if self._positive is not None else "."
            )
            sections.append(Section(f"Errors by {feature}", note, self.plot_errors(feature)))
        for model, plan in list(self.plans.items())[:1]:
            figures = report.plot_architecture(plan), report.architecture_table(plan)
            note = "Its widths in the first fold, beside the paper's LSTM on the same inputs."
            sections.append(Section(f"Architecture of {model}", note, *figures))
        trials = self.trials if search is None else search.trials
        if trials is not None:
            note = (
                "Validation scores of the trials. They chose "
                "the model, so they are not test scores."
            )
            sections.append(Section("The search", note, report.plot_search(trials)))
        if search is not None:
            note = (
                "The sequences that most raise the tuned model's confidence in "
                "each class. They show what it responds to, not causes."
            )
            sections.append(
                Section(
                    "Preferred inputs", note, report.plot_preferred(preferred_inputs(search.best))
                )
            )
        note = repr(self.data).splitlines()[0].strip("<>").removeprefix("Sequences: ") + "."
        sections.append(Section("The data", note, report.plot_overview(self.data)))
        return self._write(directory, sections)
