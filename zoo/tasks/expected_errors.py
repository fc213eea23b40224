"""The errors to expect on new subjects, from those on the few that were held out."""

import numpy as np

_DRAWS, _LEAST_KEPT = 100_000, 1999
_TOO_FEW_FOR_A_SHAPE = 5  # subjects, up to which their levels are taken to be normal


def expected_errors(errors: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Evenly spaced quantiles of the size of a new subject's error, from signed held-out ones.

    An error is its subject's level plus a scatter around that. Both are drawn from those that were
    seen, each subject counting once, and are stretched by how far off their variances may be, as
    Student's t stretches a normal. With many subjects this leaves the errors as they are.
    """
    rng, subjects = np.random.default_rng(0), np.unique(subjects, return_inverse=True)[1]
    sizes = np.bincount(subjects)
    count, levels = len(sizes), np.bincount(subjects, errors) / sizes
    scatter = errors - levels[subjects]
    rows = rng.choice(len(errors), _DRAWS, p=1 / sizes[subjects] / count)

    def stretch(freedom: float) -> np.ndarray:
        return np.sqrt(freedom / rng.chisquare(freedom, _DRAWS))

    smoothing = min(1, _TOO_FEW_FOR_A_SHAPE / count)
    normal = rng.normal(0, np.sqrt(np.square(levels).mean()), _DRAWS)
    new_levels = np.sqrt(1 - smoothing**2) * levels[subjects[rows]] + smoothing * normal
    scatter_freedom = _freedom_of_mean(np.bincount(subjects, np.square(scatter)) / sizes)
    drawn = new_levels * stretch(max(count - 1, 1)) + scatter[rows] * stretch(scatter_freedom)
    kept = np.clip(len(errors), _LEAST_KEPT, _DRAWS)
    return np.sort(abs(drawn))[np.arange(1, kept + 1) * _DRAWS // (kept + 1)]


def _freedom_of_mean(variances: np.ndarray) -> float:
    """Satterthwaite's degrees of freedom, which are few if the subjects' variances differ."""
    if len(variances) < 2 or not np.ptp(variances):
        return _DRAWS
    return float(2 * len(variances) * variances.mean() ** 2 / variances.var(ddof=1))
