"""Cross-modal LSTMs, fair baselines and heartbeat rankers on Keras 3."""

from zoo import datasets, layers, models, report, study
from zoo.data import hrv
from zoo.data.frames import read_table
from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences
from zoo.estimators.classifier import Classifier
from zoo.estimators.loading import load
from zoo.estimators.ranker import Ranker
from zoo.layers import losses, metrics
from zoo.models.allocation import Plan, allocate
from zoo.models.model import Model
from zoo.models.registry import build, list_models, register
from zoo.study import compare

__version__ = "0.1.0"
__all__ = [
    "Classifier",
    "Model",
    "Pairs",
    "Plan",
    "Ranker",
    "Sequences",
    "allocate",
    "build",
    "compare",
    "datasets",
    "hrv",
    "layers",
    "list_models",
    "load",
    "losses",
    "metrics",
    "models",
    "read_table",
    "register",
    "report",
    "study",
]
