"""Intervals from resampling whole subjects, whose rows are not independent of each other."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import stats

from zoo.tasks.scores import LOWER_IS_BETTER

_RESAMPLES, _BLOCK_WEIGHTS = 400, 12_000_000
_UNBOUNDED = ("mae", "rmse", "r2")
_FROM_MINUS_ONE = ("mcc", "correlation")  # the other bounded metrics run from 0 to 1
_NEAR_AND_FAR = (3, 6)  # standard errors above chance
_ROUNDING = 1e-6


def resampled_weights(subjects: np.ndarray, seed: int | None) -> Iterator[np.ndarray]:
    """Blocks of (resamples, rows): how often each row's subject was drawn."""
    rng, count = np.random.default_rng(seed or 0), int(subjects.max()) + 1
    size = max(2, _BLOCK_WEIGHTS // len(subjects))
    for start in range(0, _RESAMPLES, size):
        draws = rng.integers(count, size=(min(size, max(2, _RESAMPLES - start)), count))
        counts = np.array([np.bincount(draw, minlength=count) for draw in draws], np.float32)
        yield np.ascontiguousarray(counts.T)[subjects].T


@dataclass(frozen=True)
class Resampled:
    """A score, or a difference of two, with its value in each resample."""

    metric: str
    estimate: float
    samples: np.ndarray
    subjects: float  # that it rests on

    def __sub__(self, other: "Resampled") -> "Resampled":
        return Resampled(
            self.metric,
            self.estimate - other.estimate,
            self.samples - other.samples,
            min(self.subjects, other.subjects),
        )

    @property
    def _known(self) -> np.ndarray:
        return self.samples[~np.isnan(self.samples)]

    @property
    def freedom(self) -> float:
        return max(self.subjects - 1, 1)

    @property
    def error(self) -> float:
        """The bootstrap's spread is too small by a factor that matters for few subjects."""
        if len(self._known) < 2:
            return np.nan
        return float(self._known.std() * np.sqrt(1 + 1 / self.freedom))

    @property
    def blindness(self) -> float:
        """The share of resamples that pile up at one end, from 0 to 1.

        Resampling can't show a kind of subject that the data lacks. This is 1 for a perfect score,
        about a third if one subject spoils it, and soon nothing as more of them do.
        """
        if len(known := self._known) < 2:
            return 1.0
        near = _ROUNDING * (abs(known).max() if self.metric in _UNBOUNDED else 1)
        pile = max(np.sum(known <= known.min() + near), np.sum(known >= known.max() - near))
        return float((pile - 1) / (len(known) - 1))

    @property
    def span(self) -> float:
        """How far subjects unlike those seen could move it: its range, or else to its opposite."""
        if self.metric in _UNBOUNDED:
            return 2 * abs(self.estimate)
        return 2.0 if self.metric in _FROM_MINUS_ONE else 1.0


def _student(score: Resampled, level: float) -> float:
    return float(stats.t.ppf((1 + level) / 2, score.freedom))


def _bounded_interval(score: Resampled, level: float, inflation: float) -> tuple[float, float]:
    """Clopper and Pearson's, for as many independent trials as would give the same error.

    That is Korn and Graubard's method. Where resampling is blind, each subject is one trial.
    """
    if not score.subjects:
        return 1 - score.span, 1.0
    share = float(np.clip(1 - (1 - score.estimate) / score.span, 0, 1))
    trials, tail = score.subjects, (1 - level) / 2
    if (blind := score.blindness) < 1 and 0 < share < 1:
        error = score.error / score.span * _student(score, level) / stats.norm.isf(tail)
        seen = max(share * (1 - share) / error**2, score.subjects) / inflation
        trials = 1 / (blind / score.subjects + (1 - blind) / seen)
    right, wrong = trials * share, trials * (1 - share)
    low = stats.beta.ppf(tail, right, wrong + 1) if right else 0.0
    high = stats.beta.isf(tail, right + 1, wrong) if wrong else 1.0
    return float(1 - score.span * (1 - low)), float(1 - score.span * (1 - high))


def _logarithmic_interval(score: Resampled, level: float) -> tuple[float, float]:
    """Student's t for the logarithm of the distance from a perfect score.

    Losses are skewed: a small sample mostly lacks the worst subjects, and then its spread is too
    small as well. So their upper limit allows for one more bad subject.
    """
    perfect = 0.0 if score.metric in LOWER_IS_BETTER else 1.0
    if not (distance := score.estimate - perfect):
        return perfect, perfect
    closer = farther = _student(score, level) * score.error / abs(distance)
    if score.metric in LOWER_IS_BETTER:
        farther = np.hypot(closer, stats.norm.ppf((1 + level) / 2) / score.subjects)
    with np.errstate(over="ignore"):
        low, high = sorted(perfect + distance * np.exp([-closer, farther]))
    return float(low), float(high)


def inflation_near_chance(gain: Resampled) -> float:
    """A factor for the variance of a cross-validated model's scores, from its gain over chance.

    A model that has learnt only noise scores well on a subject if it happens to resemble others of
    its class, and then scores well on those too. Each coincidence counts twice, which doubles the
    variance. That matters less as the signal takes over.
    """
    if not gain.error > 0:
        return 1.0
    return float(np.interp(gain.estimate / gain.error, _NEAR_AND_FAR, [2, 1]))


def interval(score: Resampled, level: float, inflation: float = 1.0) -> tuple[float, float]:
    """`inflation` multiplies the variance of a bounded score."""
    if np.isnan(score.estimate) or np.isnan(score.error):
        return np.nan, np.nan
    if score.metric in _UNBOUNDED:
        return _logarithmic_interval(score, level)
    low, high = _bounded_interval(score, level, inflation)
    if score.metric in LOWER_IS_BETTER:
        high = min(1.0, max(high, _logarithmic_interval(score, level)[1]))
    return min(low, score.estimate), max(high, score.estimate)


def difference_interval(
    first: Resampled, second: Resampled, level: float, inflation: float = 1.0
) -> tuple[float, float]:
    """Student's t; where resampling is blind, it allows for subjects of a kind that wasn't seen."""
    gap = first - second
    unseen_share = 1 - ((1 - level) / 2) ** (1 / max(gap.subjects, 1))
    limit, inflation = (np.inf, 1.0) if gap.metric in _UNBOUNDED else (gap.span, inflation)
    seen = _student(gap, level) * gap.error * np.sqrt(inflation)
    reach = np.hypot(seen, np.sqrt(gap.blindness) * unseen_share * gap.span)
    low, high = np.clip([gap.estimate - reach, gap.estimate + reach], -limit, limit)
    return float(low), float(high)
