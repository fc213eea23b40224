"""The result of comparing rankers."""

from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import kendalltau

from zoo import report
from zoo.data.pairs import Pairs
from zoo.files import PathLike
from zoo.report.html import Section
from zoo.study.design import Design
from zoo.study.fold_work import Record
from zoo.study.references import CHANCE, RULE
from zoo.study.result import Result, Scores
from zoo.tasks.dependence import effective_subjects
from zoo.tasks.preference import correctness


class RankingResult(Result):
    """A fold's score is the mean over seeds. Besides the usual frames:

    `scores` holds each held-out recording's score, standardised within its fitted ranker; `runs` a
    row for each fit, with the rule's choice and a binary model's flaws.
    """

    data: Pairs

    def __init__(self, design: Design, data: Pairs, records: list[dict[str, Record]]) -> None:
        rows, runs, predictions, scores = [], [], [], []
        for model, (fold, (_, test)) in product(records[0], enumerate(design.splits)):
            record, key, held_out = records[fold][model], {"model": model, "fold": fold}, data[test]
            if model == RULE and not fold:
                rows += [
                    {"model": CHANCE, "fold": n, "pair_accuracy": 0.5} for n in range(len(records))
                ]
            if "error" in record:
                rows.append({**key, **record})
                continue
            for seed, run in enumerate(record["runs"]):
                where, margins = {**key, "seed": seed}, run["margins"]
                runs.append({**where, "pair_accuracy": correctness(margins).mean(), **run})
                pairs = {"pair": test} | ({} if data.groups is None else {"group": held_out.groups})
                outcome = {
                    "margin": margins.mean(axis=1),
                    "correct": correctness(margins),
                }
                predictions.append(pd.DataFrame({**where, **pairs, **outcome}))
                standard = (run["scores"] - np.nanmean(run["scores"])) / (
                    np.nanstd(run["scores"]) or 1
                )
                frame = pd.DataFrame(
                    {**where, "recording": np.unique(data.index[test]), "score": standard}
                )
                scores.append(frame.join(self._about(held_out)))
            mean = pd.DataFrame(runs[-len(record["runs"]) :])[
                ["pair_accuracy", "fit_seconds"]
            ].mean()
            rows.append({**key, **mean, "parameters": runs[-1]["parameters"]})
        self.runs = pd.DataFrame(runs).drop(
            columns=["margins", "scores", "trials"], errors="ignore"
        )
        self.predictions = pd.concat(predictions, ignore_index=True)
        self.scores = pd.concat(scores, ignore_index=True)
        super().__init__(design, rows, ("pair_accuracy",))

    def _weighted_scores(self, model: str, weights: np.ndarray) -> Scores:
        if model == CHANCE:
            return {"pair_accuracy": np.full(len(weights), 0.5)}
        rows = self.predictions[self.predictions["model"] == model]
        correct, count = (
            np.bincount(rows["pair"], x, len(self.data)) for x in (rows["correct"], None)
        )
        with np.errstate(invalid="ignore"):
            return {"pair_accuracy": weights @ correct / (weights @ count)}

    def _subjects_behind(self, model: str) -> dict[str, float]:
        scored = np.unique(self.predictions["pair"])
        return {"pair_accuracy": effective_subjects(self._units[scored])}

    def _rules(self) -> pd.Series:
        return self.runs["rule"].value_counts()

    @staticmethod
    def _about(pairs: Pairs) -> pd.DataFrame:
        if pairs.about is not None:
            return pairs.about[["subject", "condition"]]
        sides = [np.bincount(side, minlength=len(pairs.recordings)) for side in pairs.index.T]
        return pd.DataFrame({"condition": np.where(sides[0] >= sides[1], "preferred", "other")})

    def agreement(self) -> pd.DataFrame:
        """Mean Kendall tau between models' orderings in a fold; on the diagonal, between seeds."""
        taus: dict[tuple[str, str], list[float]] = {}
        for _, fold in self.scores.groupby("fold"):
            orderings = [
                (str(model), run["score"].to_numpy())
                for (model, _), run in fold.groupby(["model", "seed"])
            ]
            for (first, a), (second, b) in combinations(orderings, 2):
                taus.setdefault((first, second), []).append(
                    kendalltau(a, b, nan_policy="omit").statistic
                )
        matrix = pd.DataFrame(
            np.nan, self.table.index.drop(CHANCE), list(self.table.index.drop(CHANCE))
        )
        for (first, second), values in taus.items():
            matrix.loc[first, second] = matrix.loc[second, first] = pd.Series(values).mean()
        return matrix

    def binary_flaws(self) -> pd.DataFrame:
        """For binary models: Kendall tau between two pivots' orderings; cyclic triples' share."""
        flaws = self.runs.reindex(columns=["model", "pivot_kendall", "cyclic_triples"])
        return flaws.groupby("model", sort=False).mean().dropna(how="all")

    def plot_accuracy(self) -> Figure:
        return report.plot_fold_scores(self.folds, "pair_accuracy")

    def plot_agreement(self) -> Figure:
        return report.plot_agreement(self.agreement())

    def plot_conditions(self) -> Figure:
        return report.plot_conditions(self.scores[self.scores["seed"] == 0].dropna(subset="score"))

    def _frames(self) -> dict[str, pd.DataFrame]:
        return super()._frames() | {"runs": self.runs, "scores": self.scores}

    def save(self, directory: PathLike) -> Path:
        """Write index.html, which needs no other file, and the frames as CSV."""
        sections = self._opening("A tie counts half.")
        sections += [
            Section(
                "Pair accuracy by fold",
                "A dot is a fold; the bar is the mean.",
                self.plot_accuracy(),
            ),
            Section(
                "Agreement between orderings",
                "Kendall's tau over held-out recordings, across subjects. "
                "The diagonal compares a model's seeds.",
                self.plot_agreement(),
            ),
            Section(
                "Scores by condition",
                "Held-out scores, standardised within each fitted ranker.",
                self.plot_conditions(),
            ),
        ]
        if len(flaws := self.binary_flaws()):
            note = (
                "A binary model ranks only against a pivot: this is Kendall's tau between its "
                "orderings for the stored pivot and for the top-scoring recording, and the share "
                "of triples that it orders in a circle."
            )
            sections.append(Section("Binary models", note, flaws))
        return self._write(directory, sections)
