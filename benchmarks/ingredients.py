"""What each default gains, and the rankers on their three sets. Needs ZOO_DATA."""

import time

import numpy as np

CHANGES = [
    {},
    {"features": False},
    {"front_end": "convolution"},
    {"normalise": True},
    {"dropout": 0.0},
    {"mixup": False},
    {"averaging": 0.0},
    {"small_start": False},
]


def _development_sets():
    from benchmarks import tasks

    return {
        "icu": tasks.icu()[0][0],
        "stress": tasks.stress_windows(),
        "activity": tasks.activity()[0][0],
        "pulse": tasks.pulse_windows(),
    }


def ingredients():
    """The default LSTM with one change at a time, on 4 folds that hold no official test set."""
    import zoo

    sets = _development_sets()
    print(f"| Change | {' | '.join(sets)} |")
    for change in CHANGES:
        cells = []
        for name, data in sets.items():
            if name == "icu" and {"front_end", "normalise"} & set(change):
                cells.append("")
                continue
            table = zoo.compare(["lstm"], data, 4, verbose=False, **change).table
            metric = {"activity": "accuracy", "pulse": "mae"}.get(name, "roc_auc")
            cells.append(f"{table[metric]['lstm']:.3f}")
        print(f"| {change or 'none'} | {' | '.join(cells)} |", flush=True)


def stopping():
    """Twelve trials with and without early stopping, on the first split of Pulse."""
    import tuning
    from benchmarks import tasks

    train, _ = tasks.pulse()[0]
    for stop_early in (True, False):
        start = time.perf_counter()
        trials = tuning.search(train, stop_early=stop_early, verbose=False).trials
        best, seconds = trials["score"][~trials["stopped"]].max(), time.perf_counter() - start
        print(f"| stop_early={stop_early} | {seconds:.0f} s | best trial {best:.3f} |", flush=True)


def rankers():
    """Pair accuracy on Apnea's official split, and on 5 folds of GUDB and the meditation data."""
    import zoo
    from benchmarks import tasks
    from zoo.estimators.rule import FeatureRule

    models = {
        "esn": zoo.Ranker("esn"),
        "esn (paper)": zoo.Ranker("esn", protocol="paper"),
        "elm": zoo.Ranker("elm"),
        "binary elm": zoo.Ranker("elm", architecture="bin"),
        "mlp": zoo.Ranker("mlp", verbose=False),
    }
    ((train, test),) = tasks.apnea()
    rule = FeatureRule().fit(train)
    print(f"apnea, {rule.rule_}: {rule.score(test):.3f}")
    for name, model in models.items():
        scores = [model.set_params(seed=seed).fit(train).score(test) for seed in range(3)]
        print(f"apnea, {name}: {np.mean(scores):.3f}", flush=True)
    for pairs in (
        zoo.datasets.gudb(tasks.folder("gudb")),
        zoo.datasets.meditation(tasks.folder("physionet_meditation")),
    ):
        result = zoo.compare(models | {"rnn": "rnn"}, pairs, 5, seeds=3, verbose=False)
        print(pairs, result, sep="\n", flush=True)
