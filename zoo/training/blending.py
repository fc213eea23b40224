"""Mixing fitted models, with weights learnt from their held-out predictions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from zoo.data.sequences import Sequences
from zoo.tasks.base import Task, require_labels
from zoo.tasks.calibration import Calibration
from zoo.tasks.dependence import independent_units
from zoo.training.fitted import Fitted
from zoo.training.fitting import errors_from

_LEAST_WEIGHT = 0.03


def _best_shares(task: Task, estimates: np.ndarray, targets: np.ndarray) -> np.ndarray:
    def error(shares: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = task.error(np.tensordot(shares, estimates, 1), targets)
        return value, np.tensordot(estimates, gradient, 2)

    count = len(estimates)
    whole = {"type": "eq", "fun": lambda shares: shares.sum() - 1, "jac": np.ones_like}
    best = minimize(
        error, np.full(count, 1 / count), jac=True, bounds=[(0, 1)] * count, constraints=whole
    )
    return np.clip(best.x, 0, 1)


def learn_weights(
    task: Task, estimates: Sequence[np.ndarray], held_out: Sequences, seed: int | None
) -> np.ndarray:
    """Shares that sum to 1, averaged over random halves of the subjects, which steadies them."""
    rng, stacked = np.random.default_rng(seed), np.array(estimates)
    targets, subjects = task.targets(held_out.labels), held_out.subject_numbers()
    subjects = subjects if subjects.max() >= 3 else np.arange(len(subjects))
    halves = [rng.permutation(subjects.max() + 1)[subjects] % 2 for _ in range(8)]
    each = [
        _best_shares(task, stacked[:, half == side], targets[half == side])
        for half in halves
        for side in (0, 1)
    ]
    shares = np.mean(each, axis=0)
    shares[shares < min(_LEAST_WEIGHT, shares.max())] = 0
    return shares / shares.sum()


def converted(fit: Fitted, task: Task) -> Fitted:
    """The same predictions, from estimates on the scale of `task` in place of the fit's own."""
    convert = task.conversion_from(fit.task)

    def then_converted(own: Calibration) -> Calibration:
        return replace(own, slope=convert.slope * own.slope, offsets=convert(own.offsets))

    members = [replace(one, calibration=then_converted(one.calibration)) for one in fit.members]
    return replace(fit, task=task, members=members)


def mix(
    parts: Sequence[Sequence[Fitted]],
    shares: np.ndarray,
    estimates: Sequence[np.ndarray],
    data: Sequences,
    held_out: np.ndarray,
) -> Fitted:
    """A part is one model's fits, such as one for each fold; its `estimates` are of `held_out`."""
    task, labels = parts[0][0].task, require_labels(data.labels)[held_out]
    members = [
        replace(member, weight=float(share) / len(fits) / len(fit.members))
        for fits, share in zip(parts, shares, strict=True)
        for fit in fits
        for member in fit.members
    ]
    outputs = task.outputs_for(task.combine(np.array(estimates), shares))
    targets = task.targets(labels)
    priors = task.targets(data.labels).mean(axis=0)
    calibration = task.calibrate(outputs, targets, priors, independent_units(data)[held_out])
    predictions = task.predictions(task.estimates(calibration(outputs)))
    return replace(
        parts[0][0],
        members=members,
        calibration=calibration,
        threshold=task.threshold(labels, predictions),
        errors=errors_from(data, held_out, predictions) if task.columns == 1 else None,
        validation_score=task.score(labels, predictions),
    )
