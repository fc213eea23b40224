"""What the results of classifiers and of regressors share."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from zoo import report
from zoo.data.sequences import Sequences
from zoo.errors import check_choice
from zoo.estimators.sequence_estimator import SequenceEstimator
from zoo.files import PathLike
from zoo.keywords import suggests_keywords
from zoo.models.allocation import Plan
from zoo.models.registry import get_spec
from zoo.report.html import Section
from zoo.study.design import Design
from zoo.study.fold_work import Record
from zoo.study.preferred import can_prefer, preferred_inputs
from zoo.study.references import RULE
from zoo.study.result import Result, Scores
from zoo.tasks.base import Task, require_labels
from zoo.tasks.evening import take_turns
from zoo.tasks.scores import METRIC_NAMES


class Search(Protocol):
    best: SequenceEstimator
    trials: pd.DataFrame


class HeldOut(NamedTuple):
    """One model's results for rows of the data."""

    rows: np.ndarray
    predictions: np.ndarray
    decided: np.ndarray
    levels: np.ndarray  # of the regressor that predicted each row, where folds take turns; else 0


class _Outcome(NamedTuple):
    model: str
    fold: int
    record: Record

    @property
    def key(self) -> dict[str, object]:
        return {"model": self.model, "fold": self.fold}


def _first_plans(outcomes: list[_Outcome]) -> dict[str, Plan]:
    plans: dict[str, Plan] = {}
    for model, _, record in outcomes:
        options = record["plan"]
        if options and model not in plans and (plan := get_spec(options["model"]).plan):
            plans[model] = plan(options)
    return plans


def _worth(outcomes: list[_Outcome]) -> pd.DataFrame:
    rows = [
        (model, fold, modality, lost)
        for model, fold, record in outcomes
        for modality, lost in record["worth"].items()
    ]
    return pd.DataFrame(rows, columns=["model", "fold", "modality", "lost"])


def _stacked(outcomes: list[_Outcome], name: str, columns: list[str]) -> pd.DataFrame:
    """The tables that records hold under `name`. If none does, an empty one with `columns`."""
    frames = [
        pd.DataFrame(outcome.key | outcome.record[name])
        for outcome in outcomes
        if any((outcome.record.get(name) or {}).values())
    ]
    if not frames:
        return pd.DataFrame(columns=["model", "fold", *columns])
    return pd.concat(frames, ignore_index=True)


class SequenceResult(Result):
    """Also has `worth`, the score lost when a modality is hidden from a fitted model; `importance`,
    each channel's mean absolute contribution; and `trials`, the searches of nested tuning.

    `reference_predictions` is to the references what `predictions` is to the models.
    """

    data: Sequences

    def __init__(
        self, design: Design, data: Sequences, task: Task, records: list[dict[str, Record]]
    ) -> None:
        self.task, self.data, self._labels = task, data, require_labels(data.labels)
        self._chosen = pd.Series([fold[RULE]["rule"] for fold in records]).value_counts()
        outcomes = [
            _Outcome(model, fold, stored[model])
            for model in records[0]
            for fold, stored in enumerate(records)
        ]
        finished = [outcome for outcome in outcomes if "error" not in outcome.record]
        held_out = {model: self._by_fold(model, finished, design) for model in records[0]}
        self._held_out = {
            model: HeldOut(*map(np.concatenate, zip(*folds.values(), strict=True)))
            for model, folds in held_out.items()
            if folds
        }
        every = pd.concat(
            [self._rows(one.key, held_out[one.model][one.fold]) for one in finished],
            ignore_index=True,
        )
        is_model = every["model"].isin(design.settings)
        self.predictions = every[is_model]
        self.reference_predictions = every[~is_model].reset_index(drop=True)
        self.plans = _first_plans(finished)
        self.worth = _worth(finished)
        self.importance = _stacked(finished, "importance", ["modality", "channel", "importance"])
        trials = _stacked(finished, "trials", [])
        self.trials = trials if len(trials) else None
        rows = [self._fold_row(one, held_out[one.model].get(one.fold)) for one in outcomes]
        super().__init__(design, rows, task.metrics)

    def _by_fold(self, model: str, finished: list[_Outcome], design: Design) -> dict[int, HeldOut]:
        records = {one.fold: one.record for one in finished if one.model == model}
        # Classifiers have no levels, nor have folds that were stored by release 0.2.
        levelled = all("level" in r for r in records.values()) and take_turns(design.splits)
        found = {}
        for fold, record in records.items():
            _, test = design.splits[fold]
            decided = self._decided(record, test, design)
            levels = np.full(len(test), record["level"] if levelled else 0.0)
            found[fold] = HeldOut(test, record["predictions"], decided, levels)
        return found

    def _fold_row(self, outcome: _Outcome, held_out: HeldOut | None) -> Record:
        scores = {} if held_out is None else self._scores(held_out, None)
        return outcome.key | outcome.record | {name: value[0] for name, value in scores.items()}

    @abstractmethod
    def _decided(self, record: Record, test: np.ndarray, design: Design) -> np.ndarray: ...

    @abstractmethod
    def _task_sentence(self) -> str: ...

    @abstractmethod
    def _sections(self, feature: str | None) -> list[Section]: ...

    def _rows(self, key: dict[str, object], held_out: HeldOut) -> pd.DataFrame:
        data, test = self.data, held_out.rows
        columns = {**key, "row": test, "id": data.ids[test]}
        columns |= {
            name: values[test]
            for name, values in (
                ("group", data.groups),
                ("recording", data.recordings),
                ("end", data.ends),
            )
            if values is not None
        }
        frame = pd.DataFrame(columns | {"label": self._labels[test], "predicted": held_out.decided})
        return frame.join(self.task.frame(held_out.predictions))

    def _scores(self, held_out: HeldOut, weights: np.ndarray | None) -> Scores:
        labels = self._labels[held_out.rows]
        return self.task.scores(labels, held_out.predictions, held_out.decided, weights)

    def _no_scores(self, count: int) -> Scores:
        return dict.fromkeys(self.task.metrics, np.full(count, np.nan))

    def _weighted_scores(self, model: str, weights: np.ndarray) -> Scores:
        if (held_out := self._held_out.get(model)) is None:
            return self._no_scores(len(weights))
        return self._scores(held_out, weights.T[held_out.rows].T)

    def _scores_of_rows(self, model: str, rows: np.ndarray) -> Scores:
        if (held_out := self._held_out.get(model)) is None:
            return self._no_scores(1)
        if not (chosen := np.isin(held_out.rows, rows, kind="table")).any():
            return self._no_scores(1)
        return self._scores(HeldOut(*(part[chosen] for part in held_out)), None)

    def _subjects_behind(self, model: str) -> dict[str, float]:
        if (held_out := self._held_out.get(model)) is None:
            return dict.fromkeys(self.metrics, 0.0)
        rows = held_out.rows
        return self.task.subjects_behind(self._labels[rows], held_out.decided, self._units[rows])

    def _rules(self) -> pd.Series:
        return self._chosen

    def _groups_by(self, feature: str, bins: int | Sequence[float]) -> pd.Series:
        data = self.data
        levels = {
            name: found
            for name, found in data.categories.items()
            if set(found) <= set(data.static_names)
        }
        check_choice("feature", feature, ["subject", *levels, *data.static_names])
        static = pd.DataFrame(data.static, columns=data.static_names, dtype=float)
        if feature in levels:
            shown = static[levels[feature]].fillna(0)
            names = shown.idxmax(axis="columns").str[len(feature) + 1 :]
            return names.where(shown.any(axis="columns"))
        if feature not in static:
            return super()._groups_by(feature, bins)
        if not isinstance(bins, int):
            return pd.cut(static[feature], bins)
        if static[feature].nunique() <= bins:
            return static[feature]
        return pd.qcut(static[feature], bins, duplicates="drop")

    def plot_worth(self) -> Figure:
        return report.plot_worth(self.worth, METRIC_NAMES[self.metrics[0]])

    @suggests_keywords
    def plot_importance(self, model: str | None = None) -> Figure:
        """Of this `model`, by default the best."""
        return report.plot_importance(
            self.importance[self.importance["model"] == self._model(model)]
        )

    def _frames(self) -> dict[str, pd.DataFrame]:
        extra = {
            "worth": self.worth,
            "importance": self.importance,
            "trials": self.trials,
            "references": self.reference_predictions,
        }
        return super()._frames() | {k: v for k, v in extra.items() if v is not None and len(v)}

    def _explanations(self) -> list[Section]:
        sections, explained = [], self.importance["model"].unique().tolist()
        if len(self.worth):
            note = (
                "How much worse the first score is when a modality is hidden from a fitted "
                "model, with its deviation over folds."
            )
            sections.append(Section("What each modality is worth", note, self.plot_worth()))
        if explained:
            model = self.best if self.best in explained else explained[0]
            note = (
                f"How far each channel moves a held-out prediction of {model} from that "
                "for typical values, on average."
            )
            sections.append(Section("Channel importance", note, self.plot_importance(model)))
        if self.plans:
            model, plan = next(iter(self.plans.items()))
            note = "Its widths in the first fold, beside the paper's LSTM on the same inputs."
            figure, table = report.plot_architecture(plan), report.architecture_table(plan)
            sections.append(Section(f"Architecture of {model}", note, figure, table))
        return sections

    @suggests_keywords
    def save(
        self, directory: PathLike, *, search: Search | None = None, feature: str | None = None
    ) -> Path:
        """Write index.html, which needs no other file, and the frames as CSV, into `directory`.

        `search`, a result of `tuning.search`, adds its trials and its best model's preferred
        inputs. Scores are broken down by the static `feature`, by default the one with most values.
        """
        variety = pd.DataFrame(self.data.static, columns=self.data.static_names).nunique()
        if not feature and variety.any():
            feature = str(variety.idxmax())
        sections = [
            *self._opening(self._task_sentence()),
            *self._sections(feature),
            *self._explanations(),
        ]
        if (trials := self.trials if search is None else search.trials) is not None:
            note = (
                "Validation scores of the trials. They chose the model, so "
                "they are not test scores."
            )
            sections.append(Section("The search", note, report.plot_search(trials)))
        if search is not None and can_prefer(search.best):
            note = (
                "The sequences that most raise the tuned model's confidence in each class. They "
                "show what it responds to, not causes."
            )
            figure = report.plot_preferred(preferred_inputs(search.best))
            sections.append(Section("Preferred inputs", note, figure))
        sections.append(
            Section("The data", f"{self.data.describe()}.", report.plot_overview(self.data))
        )
        return self._write(directory, sections)
