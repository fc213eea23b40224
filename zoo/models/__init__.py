"""The registry, one builder a file, and allocation. Importing a builder registers it."""

from zoo.models import dnn, elm, esn, lstm, mlp, rnn, shlstm, xlstm

__all__ = ["dnn", "elm", "esn", "lstm", "mlp", "rnn", "shlstm", "xlstm"]
