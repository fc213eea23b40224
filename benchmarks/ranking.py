"""Rankers and HRV features against ReservoirPy, hpelm, scikit-elm and NeuroKit2."""

import warnings

import numpy as np

from benchmarks.harness import race

PAIRS = 54_000


def _recordings(count, mean=800):
    rng = np.random.default_rng(mean)
    return [rng.normal(mean, 40, length).round() for length in rng.integers(40, 61, count)]


def _esn_jobs(contender):
    sides = _recordings(PAIRS, 820), _recordings(PAIRS, 800)
    if contender == "zoo":
        import zoo

        def ours():
            pairs = zoo.Pairs(*sides, groups=np.arange(PAIRS) // 20)
            return zoo.Ranker("esn", units=300).fit(pairs).score(pairs)

        return {"first fit and score": ours}
    from reservoirpy.nodes import Reservoir, Ridge

    def theirs():
        reservoir = Reservoir(300, lr=0.1, sr=0.95, rc_connectivity=0.1, input_dim=2, seed=0)

        def last_state(rr):
            state = reservoir.run(np.c_[(rr - rr.mean()) / rr.std(), (rr - 810) / 40])[-1].copy()
            reservoir.reset()
            return state

        rows = np.array([last_state(a) - last_state(b) for a, b in zip(*sides, strict=True)])
        targets = np.repeat([[1.0], [-1.0]], PAIRS, axis=0)
        readout = Ridge(0.1, fit_bias=False).fit(np.r_[rows, -rows], targets)
        return (readout.run(rows) > 0).mean()  # reusing the states, which zoo's `score` can't

    return {"first fit and score": theirs}


def _elm_jobs(contender, units):
    first, second = np.random.default_rng(0).normal(size=(2, PAIRS, 10))
    first += 0.2
    if contender == "zoo":
        import zoo

        pairs = zoo.Pairs(first, second, np.arange(PAIRS) // 20, kind="features")
        return {"fit": lambda: zoo.Ranker("elm", units=units).fit(pairs)}
    # The peers have no pairwise loss, so they regress ±1 on the same recordings, with one ridge.
    x, y = np.r_[first, second], np.repeat([[1.0], [-1.0]], PAIRS, axis=0)
    if contender == "scikit-elm":
        from skelm import ELMRegressor

        return {"fit": lambda: ELMRegressor(n_neurons=units, batch_size=4000).fit(x, y)}
    import hpelm

    def theirs():
        model = hpelm.ELM(10, 1, batch=4000, precision="single", norm=10.0, tprint=1e9)
        model.add_neurons(units, "tanh")
        model.train(x, y, "r")

    return {"fit": theirs}


def _hrv_jobs(contender):
    windows = _recordings(10_000)
    if contender == "zoo":
        import zoo

        zoo.hrv.features(windows[:1])  # loads the kernel
        return {"first 10,000 windows": lambda: zoo.hrv.features(windows)}
    import neurokit2

    def theirs():
        warnings.simplefilter("ignore")
        for rr in windows:
            peaks = np.r_[0, rr.cumsum()].astype(int)
            neurokit2.hrv_time(peaks), neurokit2.hrv_frequency(peaks)

    return {"first 10,000 windows": theirs}


def esn():
    """Fit and score 54,000 pairs of 40 to 60 beats with 300 units."""
    race("ESN", _esn_jobs, ["zoo", "reservoirpy"])


def elm():
    """Fit 54,000 pairs of ten features."""
    race("ELM, 2,500 units", _elm_jobs, ["zoo", "hpelm", "scikit-elm"], 2500, rounds=1)
    race("ELM, 10,000 units", _elm_jobs, ["zoo"], 10_000, rounds=1, warm_up=False)


def hrv():
    """The features of 10,000 windows."""
    race("HRV", _hrv_jobs, ["zoo", "neurokit2"])
