"""Classes as targets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from zoo.data.limits import check_limit
from zoo.data.tables.cells import plain_level
from zoo.errors import suggest
from zoo.tasks import scores
from zoo.tasks.base import ClassWeight, Task, require_labels
from zoo.tasks.calibration import Calibration, calibrate
from zoo.tasks.dependence import effective_cases, effective_subjects

LEAST_PROBABILITY = 1e-8
_FEW_CLASSES = 20


def looks_measured(labels: np.ndarray) -> bool:
    """Numbers with so many values that some occur only once, or many with fractions."""
    values = pd.Series(labels).infer_objects()
    if values.dtype.kind not in "fiu":
        return False
    counts = values.value_counts()
    many = len(counts) > _FEW_CLASSES
    lone = counts.min() < 2
    fractions = (counts.index % 1 != 0).any()
    return int(many) + int(lone) + int(fractions) >= 2


@dataclass(frozen=True, eq=False)
class Classification(Task):
    classes: np.ndarray
    positive: int | None  # of two classes

    name = "classification"
    metrics = scores.CLASS_METRICS

    @classmethod
    def of(cls, labels: np.ndarray | None, positive: object = None) -> "Classification":
        """The positive class is `positive`, else 1 or True, else the rarer."""
        labels = require_labels(labels)
        counts = pd.Series(labels).value_counts()
        try:
            classes = np.sort(pd.unique(labels))
        except TypeError:
            kinds = sorted({type(label).__name__ for label in labels})
            raise ValueError(f"Labels must be of one type; got {kinds}.") from None
        names = classes.tolist()
        if len(names) < 2:
            raise ValueError(
                f"The labels hold only one class, {names[0]!r}; at least two are needed."
            )
        if looks_measured(labels):
            raise ValueError(
                f"These labels look continuous: {len(names):,} different numbers. Use "
                "zoo.Regressor, or task='regression'."
            )
        check_limit("classes", len(names), "Is the label an id?")
        chosen = cls(classes, None).find(np.array([1 if positive is None else positive], object))[0]
        if positive is not None and chosen < 0:
            raise ValueError(f"positive={positive!r} is not a label. {suggest(positive, names)}")
        if len(names) > 2:
            return cls(classes, None)
        if positive is None and 1 not in names:
            chosen = counts.loc[[classes[1]]].iloc[0] <= counts.loc[[classes[0]]].iloc[0]
        return cls(classes, int(chosen))

    @property
    def positive_class(self) -> object:
        return None if self.positive is None else self.classes.tolist()[self.positive]

    def find(self, labels: np.ndarray) -> np.ndarray:
        """Each label's class number, whatever its letter case or spelling; -1 if it has none."""
        codes, found = pd.factorize(labels)
        exact = {name: number for number, name in enumerate(self.classes.tolist())}
        plain = {plain_level(name): number for name, number in exact.items()}
        numbers = [exact.get(name, plain.get(plain_level(name), -1)) for name in found.tolist()]
        return np.array(numbers, np.intp)[codes]

    def codes(self, labels: np.ndarray | None) -> np.ndarray:
        codes = self.find(labels := require_labels(labels))
        if (codes < 0).any():
            label = labels[codes < 0][:1].tolist()[0]
            raise ValueError(
                f"The label {label!r} is none of the model's. {suggest(label, self.classes)}"
            )
        return codes

    @property
    def columns(self) -> int:
        return len(self.classes)

    @property
    def loss(self) -> str:
        return "binary_crossentropy" if self.columns == 2 else "categorical_crossentropy"

    def targets(self, labels: np.ndarray | None) -> np.ndarray:
        return np.eye(self.columns, dtype=np.float32)[self.codes(labels)]

    def strata(self, labels: np.ndarray | None) -> np.ndarray:
        return self.classes[self.codes(labels)]

    def weights(
        self, targets: np.ndarray, class_weight: ClassWeight, given: np.ndarray
    ) -> np.ndarray:
        factors = np.ones(self.columns)
        if isinstance(class_weight, dict):
            factors[self.codes(np.array(list(class_weight), object))] = list(class_weight.values())
        elif class_weight:
            factors = given.sum() / self.columns / np.maximum(given @ targets, 1e-9)
        return given * (targets @ factors)

    def head_targets(self, targets: np.ndarray) -> np.ndarray:
        return targets[:, 1:] if self.columns == 2 else targets

    def from_head(self, head: np.ndarray) -> np.ndarray:
        return self.outputs_for(np.hstack([1 - head, head]) if head.shape[1] == 1 else head)

    def calibrate(
        self,
        outputs: np.ndarray,
        targets: np.ndarray,
        priors: np.ndarray,
        subjects: np.ndarray | None = None,
    ) -> Calibration:
        labels = targets.argmax(axis=1)
        centred = outputs - outputs.mean(axis=1, keepdims=True)
        cases = None if subjects is None else effective_cases(centred, labels, subjects)
        return calibrate(outputs, labels, priors, cases)

    def estimates(self, outputs: np.ndarray) -> np.ndarray:
        odds = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def outputs_for(self, estimates: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(estimates, LEAST_PROBABILITY))

    def error(self, estimates: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
        safe = estimates + 1e-4
        return float(-(targets * np.log(safe)).sum() / len(targets)), -targets / safe / len(targets)

    def decide(self, predictions: np.ndarray, threshold: float | None) -> np.ndarray:
        if self.positive is None or threshold is None:
            return self.classes[predictions.argmax(axis=1)]
        chosen = predictions[:, self.positive] >= threshold
        return self.classes[np.where(chosen, self.positive, 1 - self.positive)]

    def threshold(
        self, labels: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None = None
    ) -> float | None:
        if self.positive is None:
            return None
        return scores.best_threshold(
            self.codes(labels) == self.positive, predictions[:, self.positive], weights
        )

    def score(self, labels: np.ndarray, predictions: np.ndarray) -> float:
        return scores.roc_auc(self.codes(labels), predictions)

    def scores(
        self,
        labels: np.ndarray,
        predictions: np.ndarray,
        decided: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        weights = np.ones((1, len(labels))) if weights is None else weights
        return scores.class_scores(
            self.codes(labels), predictions, self.codes(decided), self.positive, weights
        )

    def subjects_behind(
        self, labels: np.ndarray, decided: np.ndarray, subjects: np.ndarray
    ) -> dict[str, float]:
        """Recall on 10 positives rests on those 10, however many negatives there are."""
        true, said = self.codes(labels), self.codes(decided)
        columns = range(self.columns) if self.positive is None else [self.positive]

        def behind_mean(masks: list[np.ndarray]) -> float:
            """Of a mean over classes of a score on each one's rows, which may share subjects."""
            counts = [effective_subjects(subjects[mask]) for mask in masks if mask.any()]
            apart = len(counts) ** 2 / sum(1 / count for count in counts) if counts else 0.0
            return min(apart, float(np.count_nonzero(np.bincount(subjects[np.any(masks, 0)]))))

        positives = behind_mean([true == column for column in columns])
        negatives = behind_mean([true != column for column in columns])
        return (
            super().subjects_behind(labels, decided, subjects)
            | dict.fromkeys(("roc_auc", "auprc", "mcc"), min(positives, negatives))
            | {
                "precision": behind_mean([said == column for column in columns]),
                "recall": positives,
                "specificity": negatives,
                "f1": behind_mean([(true == column) | (said == column) for column in columns]),
            }
        )

    def frame(self, predictions: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(predictions, columns=[f"p_{name}" for name in self.classes])
