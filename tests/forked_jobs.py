"""Runs jobs in forked children, and prints how each ended. It needs a process of its own."""

import json
import multiprocessing
import pickle
import sys
from pathlib import Path

import keras

import zoo
from tests.helpers import quick, toy
from zoo.kernels import threads

PATIENCE = 60  # seconds
JOBS = {}  # a child inherits these, so only a name has to be pickled
outcomes = {}


def run_job(name):
    JOBS[name]()


def in_a_pool(name, function, *arguments):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            pool.apply_async(function, arguments).get(PATIENCE)
            outcomes[name] = "result"
        except Exception as error:
            outcomes[name] = repr(error)


def inherited(**jobs):
    JOBS.update(jobs)
    for name in jobs:
        in_a_pool(name, run_job, name)


@zoo.register
def plain(modalities, static, classes):
    inputs = {name: keras.Input((None, width), name=name) for name, width in modalities.items()}
    inputs["static"] = keras.Input((static,), name="static")
    return keras.Model(inputs, keras.layers.Dense(1, "sigmoid")(inputs["static"]))


def boost():
    quick("gbdt", trees=3).fit(data).predict(data)


if __name__ == "__main__":
    folder, data, pairs = Path(sys.argv[1]), toy(), zoo.datasets.simulate_breathing(4, 3)
    threads._WORTH_A_THREAD = 1  # so that even these few rows start OpenMP's threads
    boost()
    inherited(early_network=lambda: quick(epochs=1).fit(data).predict(data))

    network, own = quick(epochs=1).fit(data), quick("plain", epochs=1).fit(data)
    frozen, trained = (quick(name, zoo.Ranker, units=4).fit(pairs) for name in ("elm", "mlp"))
    built, inputs = network.model_, network.model_inputs(data)
    built.compile("adam", "binary_crossentropy")
    network.save(folder / "network.zoo")
    inherited(
        boosting=boost,
        frozen_ranker=lambda: frozen.predict(pairs),
        save=lambda: network.save(folder / "again.zoo"),
        passed_on=lambda: pickle.dumps(pickle.loads(pickle.dumps(network))),
        predict=lambda: network.predict(data),
        own_predict=lambda: own.predict(data),
        fit=lambda: quick().fit(data),
        load=lambda: zoo.load(folder / "network.zoo"),
        explain=lambda: network.explain(data[:1]),
        export=lambda: network.export(folder / "export"),
        rank=lambda: trained.predict(pairs),
        build=lambda: zoo.build("lstm"),
        keras_call=lambda: built(inputs),
        keras_predict=lambda: built.predict(inputs, verbose=0),
        keras_fit=lambda: built.fit(inputs, data.labels, verbose=0),
        keras_evaluate=lambda: built.evaluate(inputs, data.labels, verbose=0),
    )
    in_a_pool("sent_network", network.predict, data)
    in_a_pool("sent_own", own.predict, data)
    in_a_pool("sent_ranker", trained.predict, pairs)
    in_a_pool("sent_keras", built.predict, inputs)
    network.predict(data)  # the parent is unharmed
    print(json.dumps(outcomes))
