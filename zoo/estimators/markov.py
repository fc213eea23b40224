"""The Gaussian hidden Markov baseline: one model a class."""

from typing import Any

import numpy as np

from zoo.data import ragged
from zoo.data.sequences import Sequences
from zoo.errors import check_count
from zoo.estimators.classical import Baseline
from zoo.kernels.baselines import hmm_log_likelihood

_LEAST_VARIANCE = 0.01  # of standardised values; constant and copied channels would reach 0
_MOST_STEPS = 50_000  # a class; plenty for a few hundred parameters, and hmmlearn is slow
_ROUNDS = 20
_PARTS = ("start", "transitions", "means", "variances")


def _posteriors(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    """As hmmlearn's, without the call to `scipy.special.logsumexp` that is half of its time."""
    logs = forward + backward
    odds = np.exp(logs - logs.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_markov(data: Sequences, states: int, seed: int) -> tuple[np.ndarray, ...]:
    from hmmlearn.hmm import GaussianHMM
    from sklearn.cluster import kmeans_plusplus

    order = np.random.default_rng(seed).permutation(np.flatnonzero(data.lengths))
    if not len(order):
        raise ValueError("A class has no measurements at all, so 'ghmm' can't model it.")
    data = data[order[ragged.starts_of(data.lengths[order]) < _MOST_STEPS]]
    x = data.values.astype(float)
    # The priors keep a state that is never visited from dividing by zero.
    priors = {"startprob_prior": 1.01, "transmat_prior": 1.01, "means_weight": 0.01}
    model = GaussianHMM(states, "diag", n_iter=1, init_params="", **priors)
    model._compute_posteriors_log = _posteriors
    model.startprob_ = np.full(states, 1 / states)
    model.transmat_ = 0.5 * np.eye(states) + 0.5 / states
    pool = np.resize(x, (max(len(x), states), x.shape[1]))
    model.means_ = kmeans_plusplus(pool, states, random_state=seed)[0]
    variances, previous = np.ones_like(model.means_), -np.inf
    for _ in range(_ROUNDS):  # one at a time: hmmlearn applies `min_covar` only at the start
        model.covars_ = variances
        model.fit(x, data.lengths)
        variances = np.maximum(model.covars_.diagonal(axis1=1, axis2=2), _LEAST_VARIANCE)
        if abs(model.monitor_.history[-1] - previous) < 1e-3 * len(x):
            break
        previous = model.monitor_.history[-1]
    return model.startprob_, model.transmat_, model.means_, variances


class Markov(Baseline):
    """Scores a class by its log-likelihood per step. It has no use for static features."""

    def __init__(self, states: int = 7) -> None:
        check_count("states", states)
        super().__init__(states=states)

    def _fit(self, train: Any, weights: np.ndarray, seed: int) -> None:
        models = [
            fit_markov(train[train.labels == label], self.options["states"], seed)
            for label in range(train.labels.max() + 1)
        ]
        self.arrays = dict(zip(_PARTS, map(np.array, zip(*models, strict=True)), strict=True))

    def logits(self, data: Sequences) -> np.ndarray:
        states, channels = self.options["states"], data.values.shape[1]
        expected = [(states,), (states, states), (states, channels), (states, channels)]
        if [self.arrays[part].shape[1:] for part in _PARTS] != expected:
            raise ValueError("The model's Markov parameters are damaged.")
        models = zip(*(self.arrays[part] for part in _PARTS), strict=True)
        totals = [hmm_log_likelihood(data.values, data.lengths, *model) for model in models]
        return np.transpose(totals) / np.maximum(data.lengths, 1)[:, None]
