"""The Gaussian hidden Markov baseline: one model a class."""

from dataclasses import dataclass

import numpy as np

from zoo.data import ragged
from zoo.data.sequences import Sequences
from zoo.errors import check_count
from zoo.kernels.baselines import hmm_log_likelihood
from zoo.models.baseline import Baseline, Examples
from zoo.models.registry import register

_LEAST_VARIANCE = 0.01  # of standardised values; constant and copied channels would reach 0
_MOST_STEPS = 50_000  # a class; plenty for a few hundred parameters, and hmmlearn is slow
_ROUNDS = 20
_PARTS = ("start", "transitions", "means", "variances")


def fit_markov(data: Sequences, states: int, seed: int) -> tuple[np.ndarray, ...]:
    from hmmlearn.hmm import GaussianHMM
    from sklearn.cluster import kmeans_plusplus

    peaks: list[float] = []

    class Stable(GaussianHMM):
        """Likelihoods relative to each step's largest, so that the fast pass can't underflow."""

        def _compute_likelihood(self, X: np.ndarray) -> np.ndarray:  # hmmlearn's documented hook
            logs = self._compute_log_likelihood(X)
            peak = logs.max(axis=1, keepdims=True)
            peaks.append(peak.sum())
            return np.exp(logs - peak)

    order = np.random.default_rng(seed).permutation(np.flatnonzero(data.lengths))
    if not len(order):
        raise ValueError("A class has no measurements at all, so 'ghmm' can't model it.")
    data = data[order[ragged.starts_of(data.lengths[order]) < _MOST_STEPS]]
    x = data.values.astype(float)
    # The priors keep a state that is never visited from dividing by zero, and every variance
    # above the least, which `min_covar` does only at the start.
    priors = {"startprob_prior": 1.01, "transmat_prior": 1.01, "means_weight": 0.01}
    priors |= {"covars_prior": _LEAST_VARIANCE * max(1, len(x) / states), "covars_weight": 2}
    model = Stable(states, "diag", n_iter=1, init_params="", implementation="scaling", **priors)
    model.startprob_ = np.full(states, 1 / states)
    model.transmat_ = 0.5 * np.eye(states) + 0.5 / states
    pool = np.resize(x, (max(len(x), states), x.shape[1]))
    model.means_ = kmeans_plusplus(pool, states, random_state=seed)[0]
    model.covars_, previous = np.ones_like(model.means_), -np.inf
    for _ in range(_ROUNDS):  # one at a time, since hmmlearn's own likelihood lacks the peaks
        peaks.clear()
        total = model.fit(x, data.lengths).monitor_.history[-1] + sum(peaks)
        if abs(total - previous) < 1e-3 * len(x):
            break
        previous = total
    variances = np.maximum(model.covars_.diagonal(axis1=1, axis2=2), _LEAST_VARIANCE)
    return model.startprob_, model.transmat_, model.means_, variances


@register(
    "ghmm",
    kind="baseline",
    summary="a Gaussian hidden Markov model for each class",
    tasks=("classification",),
    defaults={"gaps": "none"},
    unused=("gaps", "class_weight", "sample_weight"),
    space={"states": [7, 3, 4, 5, 10, 14, 20, 28, 40]},
    usual=3,
)
@dataclass
class Markov(Baseline):
    """Scores a class by its log-likelihood per step. It has no use for static features."""

    states: int = 7

    def __post_init__(self) -> None:
        check_count("states", self.states)

    def fit(self, train: Examples, validation: Examples | None, seed: int) -> None:
        models = [
            fit_markov(train.data[member > 0], self.states, seed) for member in train.targets.T
        ]
        self.arrays = dict(zip(_PARTS, map(np.array, zip(*models, strict=True)), strict=True))

    def outputs(self, data: Sequences) -> np.ndarray:
        values, states, channels = data.values, self.states, data.shape[2]
        expected = [(states,), (states, states), (states, channels), (states, channels)]
        if [self.arrays[part].shape[1:] for part in _PARTS] != expected:
            raise ValueError("The model's Markov parameters are damaged.")
        models = zip(*(self.arrays[part] for part in _PARTS), strict=True)
        totals = [hmm_log_likelihood(values, data.lengths, *model) for model in models]
        return np.transpose(totals) / np.maximum(data.lengths, 1)[:, None]
