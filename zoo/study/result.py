"""What every kind of study reports: the table, intervals, the conclusion and the files."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.datasets.sources import is_simulated
from zoo.errors import check_choice, check_level
from zoo.files import PathLike
from zoo.keywords import suggests_keywords
from zoo.report import html, latex
from zoo.report.folder import TITLE, write_report
from zoo.study import references
from zoo.study.conclusion import conclusion_of
from zoo.study.design import Design
from zoo.study.fold_work import Record
from zoo.tasks import resampling
from zoo.tasks.evening import take_turns
from zoo.tasks.resampling import Resampled
from zoo.tasks.scores import LOWER_IS_BETTER, METRIC_NAMES
from zoo.tasks.significance import holm, p_above_zero, paired_p

_TIME_BLOCKS = 20  # stand in for subjects where only one is scored
_FIXED_BY_CHANCE = ("roc_auc", "pair_accuracy", "recall", "specificity", "mcc")  # for any subjects
Scores = dict[str, np.ndarray]


def _interval_text(estimate: float, low: float, high: float) -> str:
    if np.isnan(estimate):
        return ""
    return f"{estimate:.3f} [{low:.3f}, {high:.3f}]" if low < high else f"{estimate:.3f}"


class Result(ABC):
    """Attributes: `table` (a row a model), `folds` (a row a model and fold), and `predictions`.

    `table` ends with the `references`, the simple predictions that a model has to beat. For models,
    `p_corrected` tests the first metric against the best model's by resampling subjects, with
    Holm's adjustment over all pairs, and `p_plain` is the paper's paired t-test over folds.
    `p_references` tests whether a model beats every reference, also by resampling subjects.
    """

    predictions: pd.DataFrame

    def __init__(self, design: Design, rows: list[Record], metrics: tuple[str, ...]) -> None:
        self.design = design
        self.data = design.data
        self.metrics = metrics
        self.fold_count = len(design.splits)
        columns = ["model", "fold", *metrics, "parameters", "fit_seconds", "error"]
        self.folds = pd.DataFrame(rows, columns=columns).astype({"parameters": float})
        by_model, first = self.folds.groupby("model", sort=False), metrics[0]
        failed = by_model["error"].count()
        self.models = list(design.settings)
        self.references = [name for name in failed.index if name not in self.models]
        self._sign = -1 if first in LOWER_IS_BETTER else 1
        finished = self.folds["error"].isna()
        self.pooled = (
            design.split_name == "subjects"
            or self.fold_count < 2
            or bool(self.folds[first][finished].isna().any())
        )
        self.table = table = pd.DataFrame(index=failed.index)
        for metric in metrics:
            if self.pooled:
                table[metric] = [self._estimates[model][metric][0] for model in table.index]
            else:
                table[metric] = by_model[metric].mean()
            table[f"{metric}_sd"] = by_model[metric].std()
        # A model that missed hard folds must not win by it.
        fewest = failed[self.models] == failed[self.models].min()
        self.best = str((self._sign * table[first][self.models][fewest]).fillna(-np.inf).idxmax())
        self._add_p_values()
        table["parameters"] = by_model["parameters"].mean().round()
        table["fit_seconds"], table["failed_folds"] = by_model["fit_seconds"].mean(), failed

    @abstractmethod
    def _weighted_scores(self, model: str, weights: np.ndarray) -> Scores:
        """Every metric of the pooled predictions, for (samples, rows of the data) weights."""

    @abstractmethod
    def _subjects_behind(self, model: str) -> dict[str, float]:
        """How many of the `_units` each metric rests on."""

    @property
    def _scored_rows(self) -> np.ndarray:
        return np.unique(np.concatenate([test for _, test in self.design.splits]))

    @cached_property
    def _units(self) -> np.ndarray:
        """For each row of the data, the subject that is resampled."""
        scored, units = self._scored_rows, np.zeros(len(self.data), int)
        units[scored] = pd.factorize(self.data.subject_numbers()[scored])[0]
        if not units.any():
            units[scored] = np.arange(len(scored)) * min(_TIME_BLOCKS, len(scored)) // len(scored)
        return units

    @cached_property
    def _estimates(self) -> dict[str, Scores]:
        return {
            model: self._weighted_scores(model, np.ones((1, len(self.data))))
            for model in self.folds["model"].unique()
        }

    @cached_property
    def _resampled(self) -> dict[str, dict[str, Resampled]]:
        """By model and metric."""
        blocks = [
            {model: self._weighted_scores(model, weights) for model in self._estimates}
            for weights in resampling.resampled_weights(self._units, self.design.seed)
        ]
        return {
            model: {
                metric: Resampled(
                    metric,
                    float(scores[metric][0]),
                    np.concatenate([block[model][metric] for block in blocks]),
                    subjects,
                )
                for metric, subjects in self._subjects_behind(model).items()
            }
            for model, scores in self._estimates.items()
        }

    def fold_scores(self) -> pd.DataFrame:
        """The first metric, as (folds, models)."""
        return self.folds.pivot(index="fold", columns="model", values=self.metrics[0])

    def _fold_gaps(self, first: str, second: str) -> np.ndarray:
        """None where scores are pooled."""
        if self.pooled:
            return np.zeros(0)
        scores = self.fold_scores()
        return (scores[first] - scores[second]).dropna().to_numpy()

    def _gain(self, first: str, second: str) -> Resampled:
        """In the first metric, and positive if `first` is better."""
        ours, theirs = (self._resampled[model][self.metrics[0]] for model in (first, second))
        return theirs - ours if self._sign < 0 else ours - theirs

    def _p_better(self, first: str, second: str) -> float:
        fold_gains = self._sign * self._fold_gaps(first, second)
        return p_above_zero(self._gain(first, second), fold_gains, self.fold_count > 1)

    @cached_property
    def _inflations(self) -> dict[str, float]:
        """Of each row's variances. Only what learns from the other folds' subjects has any."""
        learners = [*self.models, references.RULE] if take_turns(self.design.splits) else []
        return dict.fromkeys(self._resampled, 1.0) | {
            model: resampling.inflation_near_chance(self._gain(model, self.references[0]))
            for model in learners
        }

    def _p_different(self, first: str, second: str) -> float:
        return 2 * min(self._p_better(first, second), self._p_better(second, first))

    def _add_p_values(self) -> None:
        table, models, others = self.table, self.models, [m for m in self.models if m != self.best]
        # The best was chosen by these same scores, so any pair could have been the one tested.
        pairs = list(combinations(models, 2))
        each = np.array([self._p_different(*pair) for pair in pairs])
        with_best = [self.best in pair for pair in pairs]
        over_folds = [paired_p(self._fold_gaps(self.best, other)) for other in others]
        table["p_plain"] = pd.Series(each[with_best] if self.pooled else over_folds, others, float)
        table["p_corrected"] = pd.Series(holm(each)[with_best], others, float)
        raw = pd.DataFrame(
            {r: [self._p_better(m, r) for m in models] for r in self.references}, models
        )
        self._p_by_reference = raw.apply(lambda p_values: holm(p_values.to_numpy()))
        table["p_references"] = self._p_by_reference.max(axis="columns", skipna=False)

    @suggests_keywords
    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Each score of the pooled held-out predictions, with an interval from resampling subjects.

        With the chance `level`, it holds what these fitted models score on new subjects like these.
        It doesn't cover how much another training set or seed would change the models.
        """
        check_level(level)
        rows = []
        for model, metric in product(self._resampled, self.metrics):
            score = self._resampled[model][metric]
            low, high = resampling.interval(score, level, self._inflations[model])
            if model == references.CHANCE and metric in _FIXED_BY_CHANCE:
                low = high = score.estimate
            limits = {"estimate": score.estimate, "low": low, "high": high}
            rows.append({"model": model, "metric": metric} | limits)
        return pd.DataFrame(rows)

    @suggests_keywords
    def differences(self, level: float = 0.95) -> pd.DataFrame:
        """As `intervals` at `level`, for `model` less `other` on the same subjects; unadjusted."""
        check_level(level)
        rows = []
        for (model, other), metric in product(combinations(self._resampled, 2), self.metrics):
            first, second = self._resampled[model][metric], self._resampled[other][metric]
            inflation = max(self._inflations[model], self._inflations[other])
            low, high = resampling.difference_interval(first, second, level, inflation)
            limits = {"estimate": first.estimate - second.estimate, "low": low, "high": high}
            rows.append({"model": model, "other": other, "metric": metric} | limits)
        return pd.DataFrame(rows)

    def _groups_by(self, feature: str, bins: int | Sequence[float]) -> pd.Series:
        check_choice("feature", feature, ["subject"])
        return pd.Series(
            self.data.subject_numbers() if self.data.groups is None else self.data.groups
        )

    @suggests_keywords
    def scores_by(self, feature: str = "subject", bins: int | Sequence[float] = 4) -> pd.DataFrame:
        """Each model's scores for each subject, or each level or range of a static `feature`.

        `bins` is the number of ranges, which hold equally many rows, or their edges.
        """
        codes, levels = pd.factorize(
            self._groups_by(feature, bins), sort=True, use_na_sentinel=False
        )
        scored, frames = self._scored_rows, []
        members = list(pd.Series(scored).groupby(codes[scored]))
        for model, (_, rows) in product(self._estimates, members):
            about = {"model": model, feature: levels[codes[rows.iloc[0]]], "rows": len(rows)}
            scores = self._scores_of_rows(model, rows.to_numpy())
            frames.append(about | {name: float(value[0]) for name, value in scores.items()})
        return pd.DataFrame(frames)

    def _scores_of_rows(self, model: str, rows: np.ndarray) -> Scores:
        return self._weighted_scores(
            model, np.isin(np.arange(len(self.data)), rows)[None].astype(float)
        )

    def _model(self, model: str | None) -> str:
        check_choice("model", model or self.best, self.models)
        return model or self.best

    @property
    def conclusion(self) -> str:
        rules = self._rules()
        named = {references.RULE: f"the {references.RULE} ({rules.index[0]})"} if len(rules) else {}
        where = "on the test set"
        if self.fold_count > 1:
            where = "pooled" if self.pooled else f"over {self.fold_count} folds"
        text = conclusion_of(
            self.table, self.metrics[0], self.best, self._p_by_reference, named, where
        )
        return f"On simulated data: {text}" if is_simulated(self.data.source) else text

    @abstractmethod
    def _rules(self) -> pd.Series:
        """How many folds chose each single feature, the commonest first."""

    @property
    def methods(self) -> str:
        """A paragraph for a paper, from this study's own settings."""
        chosen = ", ".join(f"{rule} in {count}" for rule, count in self._rules().items())
        scores = "of the pooled predictions" if self.pooled else "means over folds"
        test = "Models were compared by a paired t-test with a bootstrap error from whole subjects"
        if self.fold_count > 1:
            test += ", whose variance was doubled because folds share training rows"
        if not self.pooled:
            test += " and increased by any further variance between folds"
        return (
            f"{self.design.paragraph()} References: {', '.join(self.references)}; the single "
            f"feature was {chosen} of the folds. Scores are {scores}. {test}, with Holm's "
            "adjustment over all pairs. Intervals use the same bootstrap: Clopper and Pearson's "
            "at the effective sample size for bounded scores, and Student's t for the others."
        )

    def _score_text(self, mean: float, sd: float, failed_folds: float) -> str:
        if np.isnan(mean):
            return "failed" if failed_folds else ""
        return f"{mean:.3f}" if self.pooled else f"{mean:.3f} ± {sd:.3f}"

    def summary(self) -> pd.DataFrame:
        """The table as text, each score with its standard deviation over folds unless pooled."""
        table, shown = self.table, pd.DataFrame(index=self.table.index)
        for metric in self.metrics:
            cells = table[[metric, f"{metric}_sd", "failed_folds"]].to_numpy()
            shown[METRIC_NAMES[metric]] = [
                self._score_text(mean, sd, failed) for mean, sd, failed in cells
            ]
        formats = {
            "p_plain": ("p", ".2g"),
            "p_corrected": ("p corrected", ".2g"),
            "p_references": ("p references", ".2g"),
            "parameters": ("Parameters", ",.0f"),
            "fit_seconds": ("Fit (s)", ".1f"),
        }
        for column, (title, style) in formats.items():
            shown[title] = [
                "" if np.isnan(value) else format(value, style) for value in table[column]
            ]
        return shown

    def _with_intervals(self, metrics: Sequence[str], level: float) -> pd.DataFrame:
        for metric in metrics:
            check_choice("metric", metric, self.metrics)
        rows = self.intervals(level)
        rows["text"] = [
            _interval_text(estimate, low, high)
            for estimate, low, high in rows[["estimate", "low", "high"]].to_numpy()
        ]
        cells = rows.pivot(index="model", columns="metric", values="text")
        return (
            cells.loc[self.table.index, list(metrics)]
            .rename(columns=METRIC_NAMES)
            .rename_axis(columns=None)
        )

    @suggests_keywords
    def to_latex(self, metrics: Sequence[str] | None = None, level: float = 0.95) -> str:
        """A booktabs table of `metrics`, by default the first three, with intervals at `level`."""
        caption = (
            f"Scores of the pooled held-out predictions, with {level:.0%} "
            "intervals from resampling subjects."
        )
        if is_simulated(self.data.source):
            caption += " Simulated data."
        return latex.table(
            self._with_intervals(metrics or self.metrics[:3], level), caption, len(self.models)
        )

    def _frames(self) -> dict[str, pd.DataFrame]:
        return {
            "table": self.table.reset_index(),
            "folds": self.folds,
            "predictions": self.predictions,
            "intervals": self.intervals(),
            "differences": self.differences(),
        }

    def _opening(self, task: str) -> list[html.Section]:
        scores = (
            "Scores are of the pooled predictions."
            if self.pooled
            else "Scores are means ± standard deviations over folds."
        )
        plain = "the same, unadjusted" if self.pooled else "a plain t-test over the folds"
        note = (
            f"{task} {scores} The last {len(self.references)} rows are references. p corrected "
            f"tests against {self.best} by resampling subjects, and allows for overlapping "
            f"training sets and several comparisons; p is {plain}. p references tests whether a "
            "model beats every reference."
        )
        coverage = (
            "Scores of the pooled predictions, with 95% intervals from resampling subjects. They "
            "say how these fitted models would do on new subjects, not how another training "
            "would differ."
        )
        sections = [html.Section("Scores", note, self.summary())]
        sections.append(
            html.Section("Intervals", coverage, self._with_intervals(self.metrics, 0.95))
        )
        if (failed := self.folds["error"].notna()).any():
            errors = self.folds.loc[failed, ["model", "fold", "error"]].set_index("model")
            sections.append(
                html.Section("Failures", "These fits are left out of the means.", errors)
            )
        return sections

    def _write(self, directory: PathLike, sections: list[html.Section]) -> Path:
        page = html.page(
            TITLE,
            self.conclusion,
            self.data.source,
            [*sections, html.Section("Methods", self.methods)],
        )
        return write_report(directory, page, self._frames())

    def __repr__(self) -> str:
        shown = self.summary().drop(
            columns=["Precision", "Recall", "Specificity", "p"], errors="ignore"
        )
        return f"{self.conclusion}\n\n{shown.to_string()}"

    def _repr_html_(self) -> str:
        return html.paragraph(self.conclusion) + html.table(self.summary())
