"""Whole jobs: a search, many small trials, and a study of the paper's size."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import recurrent_peers as peers
from benchmarks.harness import in_new_process, peak_megabytes

EPOCHS, TRIALS, BATCH = 3, 12, 128
SCORES = {"circulation": 0.76, "respiration": 0.78, "bedside": 0.83, "labs": 0.77}


def _our_search(folder):
    import tuning
    import zoo

    data = zoo.datasets.physionet2012(Path(os.environ["ZOO_DATA"], "physionet2012"), "a")
    options = {"epochs": EPOCHS, "batch_size": BATCH, "patience": None, "verbose": False}
    options |= {"pooling": "last", "skip": False, "features": False}  # as the stock layers have
    options |= {"dropout": 0.2, "mixup": True, "validation": 0.2, "stop_early": False}
    found = tuning.search(data, folder / "zoo", max_trials=TRIALS, scores=SCORES, **options)
    np.savez(folder / "data.npz", labels=data.labels, **found.best.model_inputs(data))
    return found.best.build_options_, found.trials[["k", "cross"]].to_dict("records")


def _wirings(options, trials):
    import zoo

    return [peers.wiring_of(zoo.build("xlstm", **{**options, **trial})) for trial in trials]


def _stock_search(folder, options, wirings):
    """The same architectures, rows and epochs, from inputs that are already prepared."""
    import keras_tuner

    x = dict(np.load(folder / "data.npz"))
    y, x["mask"] = x.pop("labels"), ~np.isnan(x["labs"][..., 0])
    x = {name: np.nan_to_num(values) for name, values in x.items()}

    def build(hp):
        wiring = wirings[hp.Int("architecture", 0, len(wirings) - 1)]
        model = peers.stock_keras_model(options["modalities"], options["static"], wiring, True)
        return peers.KerasRunner(model).model

    tuner = keras_tuner.GridSearch(build, "val_loss", directory=folder, project_name="stock")
    fitting = {"epochs": EPOCHS, "batch_size": BATCH, "verbose": 0}
    trained = {name: values[:3520] for name, values in x.items()}  # 2,720 rows and 800 to score
    tuner.search(trained, y[:3520], validation_split=800 / 3520, **fitting)
    refitted = {name: values[:3400] for name, values in x.items()}
    build(tuner.get_best_hyperparameters()[0]).fit(refitted, y[:3400], **fitting)


def _timed(function, *arguments):
    start = time.perf_counter()
    result = in_new_process(function, *arguments)
    return time.perf_counter() - start, result


def search():
    """Twelve trials and a refit on PhysioNet set a, as whole processes. Needs ZOO_DATA."""
    with tempfile.TemporaryDirectory() as name:
        ours, (options, trials) = _timed(_our_search, Path(name))
        wirings = in_new_process(_wirings, options, trials)
        theirs, _ = _timed(_stock_search, Path(name), options, wirings)
    times = f"zoo {ours:.0f} s, keras {theirs:.0f} s"
    print(f"| search of {len(trials)} trials | {times} | **{theirs / ours:.1f}x** |", flush=True)


def _many_trials():
    import tuning
    import zoo
    from tuning.trials import Job

    peaks, evaluate = [], Job.evaluate
    Job.evaluate = lambda *given: peaks.append(peak_megabytes()) or evaluate(*given)
    scores = {"weight": 0.8, "sleep": 0.85, "steps": 0.7}
    data = zoo.datasets.simulate_weight_goals(100)
    more = {"pooling": ["both", "last"]}  # k and the type alone give fewer than 100 architectures
    options = {"scores": scores, "epochs": 1, "validation": 0.2, "verbose": False}
    tuning.search(data, max_trials=100, hyperparameters=more, **options)
    return peaks[10], peak_megabytes(), len(peaks)


def memory():
    """Peak memory over 100 small trials."""
    tenth, last, count = in_new_process(_many_trials)
    peaks = f"{tenth:.0f} MB after 10, {last:.0f} MB after {count}"
    print(f"| memory over trials | {peaks} | {last / tenth - 1:+.0%} |", flush=True)


def _paper_study():
    import zoo

    models = ["svm", "rf", "ghmm", "dnn", "lstm", "shlstm", "xlstm"]
    data = zoo.datasets.simulate_weight_goals(18_036)
    result = zoo.compare(models, data, 10, epochs=20, batch_size=1024, patience=None)
    return (
        time.process_time(),
        peak_megabytes(),
        result.table["fit_seconds"].round().to_dict(),
        result.table["failed_folds"].sum(),
    )


def study():
    """Ten folds of 18,036 simulated sequences: the paper's seven models, 20 epochs."""
    seconds, (processor, peak, fits, failed) = _timed(_paper_study)
    print(
        f"| study | {seconds / 60:.1f} min ({processor / 60:.1f} of processor "
        f"time), {peak:.0f} MB, {failed} failed; s a fit: {fits} | |",
        flush=True,
    )
