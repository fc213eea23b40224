"""Opening a saved estimator."""

from zoo.estimators import model_file
from zoo.estimators.classifier import Classifier
from zoo.estimators.ranker import Ranker
from zoo.files import PathLike


def load(path: PathLike) -> Classifier | Ranker:
    """The estimator that `save` wrote. No code from the file is run."""
    state = model_file.read(path)
    try:
        kind = {"Classifier": Classifier, "Ranker": Ranker}[state["estimator"]]
        estimator: Classifier | Ranker = kind(**state["params"])
        estimator._restore(state)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is damaged ({error!r}).") from None
    return estimator
