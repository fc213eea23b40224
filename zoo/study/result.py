"""What both kinds of study report: the table, the conclusion and the files."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zoo.errors import check_choice
from zoo.evaluation.significance import holm, paired_p
from zoo.files import PathLike, write_csv, write_text
from zoo.report import html

METRIC_NAMES = {
    "roc_auc": "ROC AUC",
    "auprc": "AUPRC",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "mcc": "MCC",
    "brier": "Brier",
    "pair_accuracy": "Pair accuracy",
}


class Result:
    """Attributes: `table` (a row a model), `folds` (a row a model and fold), and `predictions`.

    In `table`, `p_plain` is a paired t-test of the first metric against the best model's, and
    `p_corrected` is Nadeau and Bengio's test with Holm's adjustment.
    """

    predictions: pd.DataFrame

    def __init__(
        self, data: Any, rows: list[dict[str, Any]], metrics: tuple[str, ...], fold_count: int
    ) -> None:
        self.data, self.metrics, self.fold_count = data, metrics, fold_count
        columns = ["model", "fold", *metrics, "parameters", "fit_seconds", "error"]
        self.folds = pd.DataFrame(rows, columns=columns).astype({"parameters": float})
        by_model = self.folds.groupby("model", sort=False)
        table = pd.DataFrame()
        for metric in metrics:
            table[metric], table[f"{metric}_sd"] = by_model[metric].mean(), by_model[metric].std()
        failed = by_model["error"].count()
        # A model that missed hard folds must not win by it.
        self.best = str(table[metrics[0]][failed == failed.min()].idxmax())
        gaps = [self.differences(self.best, model) for model in table.index]
        others = table.index != self.best
        table["p_plain"] = np.where(others, [paired_p(gap) for gap in gaps], np.nan)
        corrected = [paired_p(gap, 1 / (fold_count - 1)) for gap in gaps]
        table["p_corrected"] = holm(np.where(others, corrected, np.nan))
        table["parameters"] = by_model["parameters"].mean().round()
        table["fit_seconds"], table["failed_folds"] = by_model["fit_seconds"].mean(), failed
        self.table = table

    def differences(self, first: str, second: str) -> np.ndarray:
        """The first metric's difference in each fold that both models finished."""
        scores = self.folds.pivot(index="fold", columns="model", values=self.metrics[0])
        return (scores[first] - scores[second]).dropna().to_numpy()

    def _model(self, model: str | None) -> str:
        check_choice("model", model or self.best, self.table.index)
        return model or self.best

    @property
    def conclusion(self) -> str:
        table, metric = self.table, self.metrics[0]
        name = METRIC_NAMES[metric].replace("Pair", "pair")
        score = f"{table[metric][self.best]:.3f} over {self.fold_count} folds"
        tested = table["p_corrected"].dropna()
        if tested.empty:
            text = f"{self.best} scored a mean {name} of {score}"
        else:
            text = f"{self.best} had the best mean {name}, {score}"
            beaten, level = (
                ", ".join(tested.index[own]) for own in (tested < 0.05, tested >= 0.05)
            )
            clauses = [f"was significantly better than {beaten}"] if beaten else []
            clauses += [f"can't be told apart from {level}"] if level else []
            text += f"; it {', but '.join(clauses)} (corrected test at 5%)"
        failures = table["failed_folds"][table["failed_folds"] > 0]
        text += "." + "".join(f" {m} failed in {n} of the folds." for m, n in failures.items())
        return f"On simulated data, {text}" if "Simulated" in (self.data.source or "") else text

    def summary(self) -> pd.DataFrame:
        """The table as text, each score with its standard deviation over folds."""
        table, shown = self.table, pd.DataFrame(index=self.table.index)
        for metric in self.metrics:
            pairs = zip(table[metric], table[f"{metric}_sd"], strict=True)
            shown[METRIC_NAMES[metric]] = [
                "failed" if np.isnan(m) else f"{m:.3f} ± {sd:.3f}" for m, sd in pairs
            ]
        formats = {"p_plain": ("p", ".2g"), "p_corrected": ("p corrected", ".2g")}
        formats |= {"parameters": ("Parameters", ",.0f"), "fit_seconds": ("Fit (s)", ".1f")}
        for column, (title, style) in formats.items():
            shown[title] = [
                "" if np.isnan(value) else format(value, style) for value in table[column]
            ]
        return shown

    def _frames(self) -> dict[str, pd.DataFrame]:
        return {
            "table": self.table.reset_index(),
            "folds": self.folds,
            "predictions": self.predictions,
        }

    def _opening(self, method: str) -> list[html.Section]:
        note = (
            f"{method} Scores are means ± standard deviations over folds. p is a paired t-test "
            f"against {self.best}; the corrected one allows for overlapping training sets and "
            "several comparisons."
        )
        sections = [html.Section("Scores", note, self.summary())]
        if (failed := self.folds["error"].notna()).any():
            errors = self.folds.loc[failed, ["model", "fold", "error"]].set_index("model")
            sections.append(
                html.Section("Failures", "These fits are left out of the means.", errors)
            )
        return sections

    def _write(self, directory: PathLike, sections: list[html.Section]) -> Path:
        folder = Path(directory).expanduser()
        page = html.page("Model comparison", self.conclusion, self.data.source, sections)
        for name, frame in self._frames().items():
            write_csv(folder / f"{name}.csv", frame)
        write_text(folder / "index.html", page)
        return folder / "index.html"

    def __repr__(self) -> str:
        shown = self.summary()
        shown = shown.drop(columns=["Accuracy", "Precision", "Recall"], errors="ignore")
        return f"{self.conclusion}\n\n{shown.to_string()}"

    def _repr_html_(self) -> str:
        return html.paragraph(self.conclusion) + html.table(self.summary())
