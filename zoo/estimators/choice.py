"""The estimator that suits some data, or a file."""

from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences
from zoo.estimators.blend import BlendedClassifier, BlendedRegressor
from zoo.estimators.classifier import Classifier
from zoo.estimators.ranker import Ranker
from zoo.estimators.regressor import Regressor
from zoo.files import PathLike
from zoo.storage import model_file
from zoo.tasks.choice import task_name

Estimator = Classifier | Regressor | Ranker
BY_TASK: dict[str, type[Estimator]] = {
    kind.task_name: kind for kind in (Classifier, Regressor, Ranker)
}
_STORED = {kind.__name__: kind for kind in (*BY_TASK.values(), BlendedClassifier, BlendedRegressor)}


def estimator_kind(data: Sequences | Pairs, task: str | None = None) -> type[Estimator]:
    return Ranker if isinstance(data, Pairs) else BY_TASK[task_name(data.labels, task)]


def load(path: PathLike) -> Estimator:
    """The estimator that `save` wrote. No code from the file is run.

    Example:
        >>> import zoo
        >>> zoo.Classifier("linear").fit(zoo.datasets.simulate_weight_goals(60)).save("model.zoo")
        >>> zoo.load("model.zoo")
        Classifier('linear')
    """
    kind, params, fitted = model_file.read(path)
    if kind not in _STORED:
        raise ValueError(f"{path} is damaged: it holds a {kind!r}.")
    estimator: Estimator = _STORED[kind](**params)
    estimator.fitted_ = fitted
    return estimator
