"""Intervals from resampling whole subjects, whose rows are not independent of each other."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import special, stats

_RESAMPLES, _BLOCK_WEIGHTS = 400, 12_000_000
Curve = Callable[[np.ndarray], np.ndarray]


def _from_unit_range(low: float) -> tuple[Curve, Curve]:
    return (
        lambda x: special.logit(np.clip((x - low) / (1 - low), 1e-6, 1 - 1e-6)),
        lambda z: low + (1 - low) * special.expit(z),
    )


# The scale on which a metric's errors are nearly symmetric, and the way back.
_LOG: tuple[Curve, Curve] = (lambda x: np.log(np.maximum(x, 1e-300)), np.exp)
_SCALES: dict[str | None, tuple[Curve, Curve]] = {
    None: (np.asarray, np.asarray),
    "mae": _LOG,
    "rmse": _LOG,
    "r2": (lambda x: -_LOG[0](1 - x), lambda z: 1 - np.exp(-z)),
    "mcc": _from_unit_range(-1),
    "correlation": _from_unit_range(-1),
}


def resampled_weights(subjects: np.ndarray, seed: int | None) -> Iterator[np.ndarray]:
    """Blocks of (resamples, rows): how often each row's subject was drawn."""
    rng, count = np.random.default_rng(seed or 0), int(subjects.max()) + 1
    size = max(2, _BLOCK_WEIGHTS // len(subjects))
    for start in range(0, _RESAMPLES, size):
        draws = rng.integers(count, size=(min(size, max(2, _RESAMPLES - start)), count))
        counts = np.array([np.bincount(draw, minlength=count) for draw in draws], np.float32)
        yield np.ascontiguousarray(counts.T)[subjects].T


def standard_error(samples: np.ndarray, subjects: int) -> float:
    """The bootstrap's spread is too small by a factor that matters for few subjects."""
    samples = samples[~np.isnan(samples)]
    return (
        float(samples.std() * np.sqrt(subjects / (subjects - 1)))
        if len(samples) > 1 < subjects
        else np.nan
    )


def interval(
    estimate: float, samples: np.ndarray, subjects: int, level: float, metric: str | None
) -> tuple[float, float]:
    """Student's t around the estimate. `metric` is None for a difference."""
    forward, back = _SCALES.get(metric) or _from_unit_range(0)
    error = standard_error(samples, subjects)
    if not error > 0:
        return (estimate, estimate) if error == 0 else (np.nan, np.nan)
    # The slope at the estimate carries the error over, so a resample at a limit can't blow it up.
    centre, below, above = forward(estimate + np.array([0, -0.01, 0.01]) * error)
    reach = stats.t.ppf((1 + level) / 2, subjects - 1) * (above - below) / 0.02
    low, high = back(centre + np.array([-reach, reach]))
    return float(min(low, estimate)), float(max(high, estimate))
