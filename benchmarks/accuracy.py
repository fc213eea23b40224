"""Accuracy on the public sets, which must be in the folder that ZOO_DATA names."""

import os
from pathlib import Path

import numpy as np

CHANGES = [
    {},
    {"skip": False},
    {"mixup": False},
    {"small_start": False},
    {"pooling": "last"},
    {"gaps": "none"},
    {"gaps": "both"},
    {"scaling": "standard"},
    {"averaging": 0.0},
    {"modality_dropout": 0.15},
    {"ensemble": 3},
]


def _folder(name):
    return Path(os.environ["ZOO_DATA"], name)


def _row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _spread(values):
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}"


def choices():
    """Each default against its alternative, on 4 folds of PhysioNet set a and of sp_sw_har."""
    import zoo

    sets = (
        zoo.datasets.physionet2012(_folder("physionet2012"), "a"),
        zoo.datasets.sp_sw_har(_folder("sp_sw_har")),
    )
    for change in CHANGES:
        first, second = (
            zoo.compare(
                ["xlstm"], data, 4, k=0, n_jobs=2, verbose=False, **{"skip": True, **change}
            ).table.iloc[0]
            for data in sets
        )
        scores = first["roc_auc"], second["roc_auc"], second["accuracy"]
        _row(change or "base", *(f"{score:.4f}" for score in scores))


def _on_set_b(name, seed):
    import tuning
    import zoo
    from zoo.evaluation.scores import all_scores

    a, b = (zoo.datasets.physionet2012(_folder("physionet2012"), subset) for subset in "ab")
    if name == "xlstm, tuned":
        fitted = tuning.search(a, seed=seed, verbose=False).best
    else:
        fitted = zoo.Classifier(name, seed=seed, verbose=False).fit(a)
    scores = all_scores(b.labels, fitted.predict_proba(b), fitted.predict(b), 1)
    return scores["roc_auc"], scores["auprc"], scores["brier"], fitted.parameters_ or 0


def physionet():
    """Fit on PhysioNet set a and score set b, with seeds 0, 1 and 2."""
    from joblib import Parallel, delayed

    names = ["xlstm, tuned", "xlstm", "shlstm", "lstm", "dnn", "gbdt", "rf", "svm", "ghmm"]
    jobs = (delayed(_on_set_b)(name, seed) for name in names for seed in range(3))
    runs = Parallel(2, return_as="generator")(jobs)
    for name in names:
        *scores, parameters = np.transpose([next(runs) for _ in range(3)])
        _row(name, *map(_spread, scores), f"{parameters.max():,.0f}")


def activity():
    """Every classifier on sp_sw_har, with 5 folds by subject."""
    import zoo

    print(
        zoo.compare(None, zoo.datasets.sp_sw_har(_folder("sp_sw_har")), 5, n_jobs=2, verbose=False)
        .summary()
        .to_string()
    )


def rankers():
    """Pair accuracy on GUDB and the meditation data: 5 folds by subject; 5 seeds if frozen."""
    import zoo

    models = {
        "esn": "esn",
        "esn (paper)": zoo.Ranker("esn", protocol="paper"),
        "elm": "elm",
        "binary elm": zoo.Ranker("elm", architecture="bin"),
    }
    for pairs in (
        zoo.datasets.gudb(_folder("gudb")),
        zoo.datasets.meditation(_folder("physionet_meditation")),
    ):
        frozen = zoo.compare(models, pairs, 5, seeds=5, verbose=False)
        print(pairs, frozen, frozen.binary_flaws(), frozen.runs["rule"].value_counts(), sep="\n")
        print(zoo.compare(["mlp", "rnn"], pairs, 5, seeds=1, verbose=False), flush=True)
