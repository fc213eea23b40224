"""Training steps, prediction and ragged epochs, on random numbers."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks import recurrent_peers as peers
from benchmarks.harness import in_new_process, race

PAPER = {"weight": 1, "sleep": 8, "steps": 1}
CONTENDERS = ["zoo", "keras", "keras-xla", "torch"]
STATIC = 4


def _wiring(name, options):
    import zoo

    return peers.wiring_of(zoo.build(name, **options))


def _runner(contender, name, options, wiring, masked=False):
    modalities = options.get("modalities", PAPER)
    if contender.startswith("zoo"):
        import zoo

        return peers.KerasRunner(zoo.build(name, **options))
    if contender.startswith("torch"):
        return peers.TorchRunner(modalities, STATIC, wiring)
    model = peers.stock_keras_model(modalities, STATIC, wiring, masked)
    return peers.KerasRunner(model, jit_compile="xla" in contender)


def _batch(modalities, size, steps):
    rng = np.random.default_rng(0)
    x = {m: rng.standard_normal((size, steps, c), np.float32) for m, c in modalities.items()}
    x["static"] = rng.standard_normal((size, STATIC), np.float32)
    return x, (np.arange(size) % 2).astype(np.float32)


def _fitted(name, options, steps):
    """An estimator of the peers' architecture, and a function that makes data for it."""
    import zoo

    def sequences(size):
        x, y = _batch(PAPER, size, steps)
        return zoo.Sequences({m: x[m] for m in PAPER}, x["static"], y)

    table_2 = {"scores": zoo.models.shapes.PAPER_SCORES, "k": 30} if name == "xlstm" else {}
    model = zoo.Classifier(name, epochs=1, features=False, verbose=False, **table_2, **options)
    return model.fit(sequences(64)), sequences


def _estimator_jobs(name, options, steps, sizes):
    fitted, sequences = _fitted(name, options, steps)
    return {f"predict {n}": partial(fitted.predict_proba, sequences(n)) for n in sizes}


def _onnx_jobs(name, options, steps):
    import onnxruntime

    fitted, sequences = _fitted(name, options, steps)
    with tempfile.TemporaryDirectory() as folder:
        fitted.export(path := Path(folder, "model.onnx"))
        session = onnxruntime.InferenceSession(path)
    return {"predict 1": partial(session.run, None, fitted.export_inputs(sequences(1)))}


def _step_jobs(contender, name, options, wiring, steps, train_sizes, predict_sizes):
    if contender == "zoo-onnx":
        return _onnx_jobs(name, options, steps)
    if contender == "zoo-estimator":
        return _estimator_jobs(name, options, steps, predict_sizes)
    __import__({"zoo": "zoo", "torch": "torch"}.get(contender, "keras"))  # imports aren't timed
    batch = partial(_batch, options.get("modalities", PAPER), steps=steps)
    runner = cache(partial(_runner, contender, name, options, wiring))

    def train(x, y):
        runner().train(x, y)

    jobs = {}
    if contender in ("zoo", "keras") and not options:
        jobs["first step, with building"] = partial(train, *batch(train_sizes[0]))
    for size in train_sizes:
        jobs[f"step of {size}"] = partial(train, *batch(size))
    for size in predict_sizes:
        jobs[f"predict {size}"] = partial(lambda x, _: runner().predict(x), *batch(size))
    return jobs


def _race_steps(title, name, options, steps=50, train=(64, 1024), predict=(), extra=()):
    wiring = in_new_process(_wiring, name, options)
    race(title, _step_jobs, [*CONTENDERS, *extra], name, options, wiring, steps, train, predict)


def steps():
    """The paper's three models on 50 steps."""
    _race_steps("X-LSTM", "xlstm", {}, predict=(1, 1024), extra=["zoo-estimator", "zoo-onnx"])
    _race_steps("LSTM", "lstm", {}, predict=(1, 1024))
    _race_steps("SH-LSTM", "shlstm", {})


def shapes():
    """X-LSTMs of shapes that the kernel was not tuned on."""
    two = {"modalities": {"a": 6, "b": 6}, "static": STATIC}
    six = {"modalities": dict(zip("abcdef", (1, 2, 3, 5, 8, 13), strict=True)), "static": STATIC}
    _race_steps("2 modalities", "xlstm", two, train=(333,))
    _race_steps("6 modalities", "xlstm", six, train=(37,))
    _race_steps("budget 10,500", "xlstm", {"budget": 10_500}, train=(257,))
    _race_steps("budget 1,000,000", "xlstm", {"budget": 1_000_000}, train=(129,))
    _race_steps("500 steps", "xlstm", {}, steps=500, train=(75,))


def _epoch_jobs(contender, wiring, count=18_036, size=1024):
    rng = np.random.default_rng(0)
    lengths = np.minimum(10 + rng.lognormal(np.log(15), 1.1, count), 365).astype(int)
    order = np.argsort(lengths) if "bucketed" in contender else np.arange(count)
    batches = []
    for start in range(0, count, size):
        own = lengths[order[start : start + size]]
        steps = own.max() if "bucketed" in contender else lengths.max()
        if "xla" in contender:  # it compiles for every shape
            steps = min(size for size in (16, 32, 64, 128, 365) if size >= steps)
        x, y = _batch(PAPER, len(own), steps)
        mask = np.arange(x["weight"].shape[1]) < own[:, None]
        if contender == "zoo":
            for name in PAPER:
                x[name][~mask] = np.nan
        batches.append((x if contender == "zoo" else {**x, "mask": mask}, y))
    runner = _runner(contender, "xlstm", {}, wiring, masked=True)
    for batch in {x["weight"].shape: (x, y) for x, y in batches}.values():
        runner.train(*batch)  # every shape is traced before the clock starts
    return {"epoch": lambda: [runner.train(*batch) for batch in batches]}


def ragged():
    """An epoch of 18,036 sequences of 10 to 365 steps. The zoo's batches are randomly mixed."""
    wiring = in_new_process(_wiring, "xlstm", {})
    for style, rounds in (("bucketed", 3), ("padded", 1)):
        contenders = ["zoo", *(f"{peer}-{style}" for peer in CONTENDERS[1:])]
        race(
            f"X-LSTM, ragged, peers {style}",
            _epoch_jobs,
            contenders,
            wiring,
            rounds=rounds,
            warm_up=False,
            alone=style == "padded",
        )
