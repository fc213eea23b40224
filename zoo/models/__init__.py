"""The registry, and one model a file. Importing a model's file registers it.

A builder imports Keras itself, so that a model can be listed and planned without it.
"""

from zoo.models import (  # noqa: F401
    dnn,
    elm,
    esn,
    gbdt,
    ghmm,
    linear,
    lstm,
    mlp,
    rf,
    rnn,
    rocket,
    shlstm,
    svm,
    xlstm,
)
