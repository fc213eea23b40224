"""Fits one of aeon's models to the arrays in a file, and replaces them with its answers."""

import os
import resource
import sys
import time

import numpy as np
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

DEEP_EPOCHS = 10  # aeon's default is 2,000


def minirocket(x, y, test):
    from aeon.transformations.collection.convolution_based import MiniRocket

    regresses = y.dtype.kind == "f"
    readout = (RidgeCV if regresses else RidgeClassifierCV)(alphas=np.logspace(-3, 5, 12))
    kernels = MiniRocket(n_jobs=os.cpu_count(), random_state=0)
    model = make_pipeline(kernels, StandardScaler(with_mean=False), readout).fit(x, y)
    scores = model.predict(test) if regresses else model.decision_function(test)
    return (
        scores.reshape(len(test), -1) if regresses or scores.ndim == 2 else np.c_[-scores, scores]
    )


def fcn(x, y, test):
    from aeon.classification.deep_learning import FCNClassifier

    return FCNClassifier(n_epochs=DEEP_EPOCHS, random_state=0).fit(x, y).predict_proba(test)


if __name__ == "__main__":
    name, file = sys.argv[1:]
    os.chdir(os.path.dirname(file))  # aeon writes checkpoints here
    with np.load(file) as given:
        x, y, test = given["x"], given["y"], given["test"]
    centre, scale = x.mean(axis=(0, 2), keepdims=True), x.std(axis=(0, 2), keepdims=True)
    x, test = (x - centre) / scale, (test - centre) / scale
    if name == "minirocket":
        minirocket(x[:: len(x) // 20], y[:: len(x) // 20], test[:2])  # compiling isn't timed
    start = time.perf_counter()
    scores = {"minirocket": minirocket, "fcn": fcn}[name](x, y, test)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    np.savez(file, scores=scores, seconds=time.perf_counter() - start, megabytes=peak)
