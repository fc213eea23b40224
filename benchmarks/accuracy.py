"""Accuracy on the real tasks, for the zoo and its peers on the same splits."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import in_new_process, peak_megabytes

RESULTS = Path("benchmark-results")
DENSE = ["stress", "activity", "few", "transitions", "pulse"]
BEAT_TASKS = ["apnea_minutes", "fibrillation"]  # scored by kappa, so on decisions
TASKS = ["icu", "sepsis", *DENSE, *BEAT_TASKS]
SEARCH_SECONDS = {"usual": 180, "sepsis": 600}
MODELS = ["xlstm", "lstm", "shlstm", "gbdt", "linear", "rocket"]
# The tasks that each contender can do in reasonable time.
CONTENDERS = {
    **dict.fromkeys(["lightgbm", *MODELS, "search"], TASKS),
    **{"minirocket": DENSE, "rocket": DENSE + BEAT_TASKS, "fcn": ["activity", "few"]},
}


def _fit_and_predict(task, contender, train, test, seconds):
    """{row of the table: predictions}."""
    import tuning
    import zoo
    from benchmarks import accuracy_peers

    regresses = task == "pulse"
    if contender == "lightgbm":
        return {contender: accuracy_peers.lightgbm(train, test, regresses)}
    if contender == "search":
        found = tuning.search(train, seconds=seconds, verbose=False)
        print(found, found.blend, sep="\n", flush=True)
        models = {"found.best": found.best, "found.blend": found.blend}
    elif regresses:
        models = {contender: zoo.Regressor(contender, intervals=False, verbose=False).fit(train)}
    else:
        models = {contender: zoo.Classifier(contender, verbose=False).fit(train)}
    if task in BEAT_TASKS:
        return {name: m.predict(test)[:, None] == m.classes_ for name, m in models.items()}
    return {
        name: model.predict(test)[:, None] if regresses else model.predict_proba(test)
        for name, model in models.items()
    }


def _run(task, contender, seconds):
    """Each split's predictions go to a file of their own, so that a run resumes."""
    from benchmarks import accuracy_peers, tasks
    from zoo.storage import archive

    for number, (train, test) in enumerate(tasks.SEQUENCE_TASKS[task]()):
        if (file := RESULTS / task / f"{contender}-{number}.zip").exists():
            continue
        if contender in ("minirocket", "fcn"):
            scores, spent, peak = accuracy_peers.aeon(contender, train, test, task == "pulse")
            predictions = {contender: scores}
        else:
            start = time.perf_counter()
            predictions = _fit_and_predict(task, contender, train, test, seconds)
            spent, peak = time.perf_counter() - start, peak_megabytes()
        facts = {"labels": test.labels, "seconds": spent, "megabytes": peak}
        archive.write(file, {"predictions": predictions, **facts})
    (RESULTS / task / f"{contender}.done").touch()


def _table():
    from benchmarks import tasks
    from zoo.storage import archive

    rows = []
    for done in RESULTS.glob("*/*.done"):
        task = done.parent.name
        splits = [archive.read(file)[0] for file in done.parent.glob(f"{done.stem}-*.zip")]
        labels = np.concatenate([split["labels"] for split in splits])
        seconds = sum(split["seconds"] for split in splits)
        peak = max(split["megabytes"] for split in splits)
        for name in splits[0]["predictions"]:
            pooled = np.vstack([split["predictions"][name] for split in splits])
            rows.append((name, task, tasks.score(task, labels, pooled), seconds, peak))
    frame = pd.DataFrame(rows, columns=["model", "task", "score", "seconds", "megabytes"])
    for column, digits in (("score", 3), ("seconds", 1), ("megabytes", 0)):
        table = frame.pivot(index="model", columns="task", values=column)
        print(column, table.reindex(columns=TASKS).round(digits).to_string(na_rep=""), sep="\n")


def accuracy(tasks=TASKS, contenders=tuple(CONTENDERS), seconds=None):
    """Every task of sequences, with scores, seconds and memory. It resumes. Needs ZOO_DATA."""
    for task in tasks:
        limit = seconds or SEARCH_SECONDS.get(task, SEARCH_SECONDS["usual"])
        for contender in contenders:
            if (
                task in CONTENDERS[contender]
                and not (RESULTS / task / f"{contender}.done").exists()
            ):
                in_new_process(_run, task, contender, limit)
    in_new_process(_table)
