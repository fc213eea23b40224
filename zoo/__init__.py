"""Cross-modal LSTMs, fair baselines and heartbeat rankers on Keras 3."""

from zoo import datasets, layers, models, report, study
from zoo.data import hrv
from zoo.data.pairs import Pairs
from zoo.data.recording import Recording
from zoo.data.sequences import Sequences
from zoo.data.windows import windows
from zoo.engine.model import Model
from zoo.estimators.choice import load
from zoo.estimators.classifier import Classifier
from zoo.estimators.ranker import Ranker
from zoo.estimators.regressor import Regressor
from zoo.layers import losses, metrics
from zoo.models.allocation import Plan, allocate
from zoo.models.registry import build, list_models, register
from zoo.models.spec import ModelSpec
from zoo.readers.tables import read_table
from zoo.storage.export.description import describe_export
from zoo.study import compare

__version__ = "0.2.0"
__all__ = [
    "Classifier",
    "Model",
    "ModelSpec",
    "Pairs",
    "Plan",
    "Ranker",
    "Recording",
    "Regressor",
    "Sequences",
    "allocate",
    "build",
    "compare",
    "datasets",
    "describe_export",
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
    "windows",
]
