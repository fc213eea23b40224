"""What a fitted model rests on, over a data set."""

import pandas as pd

from zoo.data.sequences import Sequences, as_sequences
from zoo.errors import check_count
from zoo.estimators.explanation import importance_of
from zoo.estimators.sequence_predictor import SequencePredictor

_EVALUATIONS = 200  # for each sequence; the mean over many steadies the rest


def importance(model: SequencePredictor, data: Sequences, sequences: int = 100) -> pd.DataFrame:
    """Each channel's mean absolute contribution, as `model.explain` defines it, largest first.

    It is taken over at most so many `sequences`, evenly spread through the data.
    """
    check_count("sequences", sequences)
    if not hasattr(model, "explain") or not hasattr(model, "fitted_"):
        raise ValueError("Importance needs a fitted classifier or regressor.")
    return importance_of(
        model.fitted_, model.fitted_.schema.align(as_sequences(data)), sequences, _EVALUATIONS
    )
