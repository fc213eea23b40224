"""What every kind of study reports: the table, intervals, the conclusion and the files."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from zoo.datasets.sources import is_simulated
from zoo.errors import check_choice
from zoo.files import PathLike
from zoo.report import html, latex
from zoo.report.folder import TITLE, write_report
from zoo.study import references
from zoo.study.conclusion import conclusion_of
from zoo.study.design import Design
from zoo.study.fold_work import Record
from zoo.tasks import resampling
from zoo.tasks.scores import LOWER_IS_BETTER, METRIC_NAMES
from zoo.tasks.significance import against_best, holm, paired_p

_TIME_BLOCKS = 20  # stand in for subjects where only one is scored
Scores = dict[str, np.ndarray]


class Result(ABC):
    """Attributes: `table` (a row a model), `folds` (a row a model and fold), and `predictions`.

    `table` ends with the `references`, the simple predictions that a model has to beat. For models,
    `p_plain` is a paired t-test of the first metric against the best model's, and `p_corrected` is
    Nadeau and Bengio's test, with Holm's adjustment over all pairs. `p_references` tests whether a
    model beats every reference, by resampling subjects.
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
            pooled = (
                [self._estimates[model][metric][0] for model in table.index]
                if self.pooled
                else None
            )
            table[metric], table[f"{metric}_sd"] = (
                pooled or by_model[metric].mean(),
                by_model[metric].std(),
            )
        # A model that missed hard folds must not win by it.
        fewest = failed[self.models] == failed[self.models].min()
        self.best = str((self._sign * table[first][self.models][fewest]).fillna(-np.inf).idxmax())
        self._add_p_values()
        table["parameters"] = by_model["parameters"].mean().round()
        table["fit_seconds"], table["failed_folds"] = by_model["fit_seconds"].mean(), failed

    @abstractmethod
    def _weighted_scores(self, model: str, weights: np.ndarray) -> Scores:
        """Every metric of the pooled predictions, for (samples, rows of the data) weights."""

    @cached_property
    def _units(self) -> tuple[np.ndarray, int]:
        """For each row of the data, the subject that is resampled; and how many are scored."""
        scored = np.unique(np.concatenate([test for _, test in self.design.splits]))
        units = np.zeros(len(self.data), int)
        units[scored] = pd.factorize(self.data.subject_numbers()[scored])[0]
        if not units.any():
            units[scored] = np.arange(len(scored)) * min(_TIME_BLOCKS, len(scored)) // len(scored)
        return units, int(units.max()) + 1

    @cached_property
    def _estimates(self) -> dict[str, Scores]:
        return {
            model: self._weighted_scores(model, np.ones((1, len(self.data))))
            for model in self.folds["model"].unique()
        }

    @cached_property
    def _resamples(self) -> dict[str, Scores]:
        blocks = [
            {model: self._weighted_scores(model, weights) for model in self._estimates}
            for weights in resampling.resampled_weights(self._units[0], self.design.seed)
        ]
        return {
            model: {
                metric: np.concatenate([block[model][metric] for block in blocks])
                for metric in self.metrics
            }
            for model in self._estimates
        }

    def _gap(self, first: str, second: str, metric: str) -> tuple[float, np.ndarray]:
        estimate, samples = (
            scores[first][metric] - scores[second][metric]
            for scores in (self._estimates, self._resamples)
        )
        return float(estimate[0]), samples

    def _p_better(self, first: str, second: str) -> float:
        """One-sided. The folds' models share training rows, which can double the variance."""
        (gain, samples), count = self._gap(first, second, self.metrics[0]), self._units[1]
        error = resampling.standard_error(samples, count) * np.sqrt(1 + (self.fold_count > 1))
        return float(stats.t.sf(self._sign * gain / max(error, 1e-12), count - 1))

    def fold_scores(self) -> pd.DataFrame:
        """The first metric, as (folds, models)."""
        return self.folds.pivot(index="fold", columns="model", values=self.metrics[0])

    def _add_p_values(self) -> None:
        table, models, others = self.table, self.models, [m for m in self.models if m != self.best]
        if self.pooled:
            pairs = list(combinations(models, 2))
            plain = np.array([2 * min(p := self._p_better(*pair), 1 - p) for pair in pairs])
            mine = [self.best in pair for pair in pairs]
            table["p_plain"] = pd.Series(plain[mine], others, float)
            table["p_corrected"] = pd.Series(holm(plain)[mine], others, float)
        else:
            scores = self.fold_scores()[models]
            table["p_plain"] = pd.Series(
                {m: paired_p((scores[self.best] - scores[m]).dropna().to_numpy()) for m in others},
                dtype=float,
            )
            corrected = against_best(
                scores.to_numpy(), models.index(self.best), self.design.test_to_train
            )
            table["p_corrected"] = pd.Series(corrected, models)
        raw = pd.DataFrame(
            {r: [self._p_better(m, r) for m in models] for r in self.references}, models
        )
        self._p_by_reference = raw.apply(lambda p_values: holm(p_values.to_numpy()))
        table["p_references"] = self._p_by_reference.max(axis="columns", skipna=False)

    def _interval_rows(
        self, estimate: float, samples: np.ndarray, level: float, scale: str | None
    ) -> dict[str, float]:
        if not 0 < level < 1:
            raise ValueError(f"`level` must be between 0 and 1; got {level}.")
        low, high = resampling.interval(estimate, samples, self._units[1], level, scale)
        return {"estimate": estimate, "low": low, "high": high}

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Each score of the pooled held-out predictions, with an interval from resampling subjects.

        It is an interval for what these fitted models score on new subjects like these. It doesn't
        cover how much another training set or seed would change the models.
        """
        return pd.DataFrame(
            {"model": model, "metric": metric}
            | self._interval_rows(
                float(scores[metric][0]), self._resamples[model][metric], level, metric
            )
            for model, scores in self._estimates.items()
            for metric in self.metrics
        )

    def differences(self, level: float = 0.95) -> pd.DataFrame:
        """As `intervals`, for `model` less `other` on the same subjects; not adjusted."""
        return pd.DataFrame(
            {"model": first, "other": second, "metric": metric}
            | self._interval_rows(*self._gap(first, second, metric), level, None)
            for first, second in combinations(self._estimates, 2)
            for metric in self.metrics
        )

    def _groups_by(self, feature: str, bins: int | Sequence[float]) -> pd.Series:
        check_choice("feature", feature, ["subject"])
        return pd.Series(
            self.data.subject_numbers() if self.data.groups is None else self.data.groups
        )

    def scores_by(self, feature: str = "subject", bins: int | Sequence[float] = 4) -> pd.DataFrame:
        """Each model's scores for each subject, or each level or range of a static feature."""
        codes, levels = pd.factorize(
            self._groups_by(feature, bins), sort=True, use_na_sentinel=False
        )
        scored = np.zeros(len(self.data), bool)
        scored[np.concatenate([test for _, test in self.design.splits])] = True
        members, frames = pd.Series(np.flatnonzero(scored)).groupby(codes[scored]), []
        for model in self._estimates:
            for code, rows in members:
                scores = {
                    name: float(value[0])
                    for name, value in self._scores_of_rows(model, rows.to_numpy()).items()
                }
                frames.append({"model": model, feature: levels[code], "rows": len(rows), **scores})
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
        where = (
            "pooled"
            if self.pooled and self.fold_count > 1
            else f"over {self.fold_count} folds"
            if self.fold_count > 1
            else "on the test set"
        )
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
        test = (
            "Scores are of the pooled predictions, and models were compared by resampling subjects"
            if self.pooled
            else (
                "Scores are means over folds, and models were compared by Nadeau "
                "and Bengio's corrected t-test"
            )
        )
        return (
            f"{self.design.paragraph()} References: {', '.join(self.references)}; the single "
            f"feature was {chosen} of the folds. {test}, with Holm's adjustment over all pairs. "
            "Intervals are Student's t with a bootstrap error, from resampling whole subjects."
        )

    def summary(self) -> pd.DataFrame:
        """The table as text, each score with its standard deviation over folds unless pooled."""
        table, shown = self.table, pd.DataFrame(index=self.table.index)
        for metric in self.metrics:
            shown[METRIC_NAMES[metric]] = [
                ("failed" if failed else "")
                if np.isnan(mean)
                else f"{mean:.3f}" + f" ± {sd:.3f}" * (not self.pooled)
                for mean, sd, failed in table[[metric, f"{metric}_sd", "failed_folds"]].to_numpy()
            ]
        formats = {
            "p_plain": ("p", ".2g"),
            "p_corrected": ("p corrected", ".2g"),
            "p_references": ("p references", ".2g"),
        }
        formats |= {"parameters": ("Parameters", ",.0f"), "fit_seconds": ("Fit (s)", ".1f")}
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
            ""
            if np.isnan(estimate)
            else f"{estimate:.3f}" + f" [{low:.3f}, {high:.3f}]" * bool(low < high)
            for estimate, low, high in rows[["estimate", "low", "high"]].to_numpy()
        ]
        cells = rows.pivot(index="model", columns="metric", values="text")
        return (
            cells.loc[self.table.index, list(metrics)]
            .rename(columns=METRIC_NAMES)
            .rename_axis(columns=None)
        )

    def to_latex(self, metrics: Sequence[str] | None = None, level: float = 0.95) -> str:
        """A booktabs table of scores with their intervals; by default the first three metrics."""
        caption = (
            f"Scores of the pooled held-out predictions, with {level:.0%} "
            "intervals from resampling subjects."
        )
        caption += " Simulated data." * is_simulated(self.data.source)
        return latex.table(
            self._with_intervals(metrics or self.metrics[:3], level), caption, len(self.models)
        )

    def _frames(self) -> dict[str, pd.DataFrame]:
        frames = {
            "table": self.table.reset_index(),
            "folds": self.folds,
            "predictions": self.predictions,
        }
        return frames | {"intervals": self.intervals(), "differences": self.differences()}

    def _opening(self, task: str) -> list[html.Section]:
        scores = (
            "Scores are of the pooled predictions."
            if self.pooled
            else "Scores are means ± standard deviations over folds."
        )
        note = (
            f"{task} {scores} The last {len(self.references)} rows are references. p is a paired "
            f"test against {self.best}; the corrected one allows for overlapping training sets "
            "and several comparisons. p references tests whether a model beats every reference."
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
