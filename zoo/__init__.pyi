from . import datasets as datasets
from . import hrv as hrv
from . import layers as layers
from . import models as models
from . import report as report
from . import study as study
from .data.pairs import Pairs as Pairs
from .data.recording import Recording as Recording
from .data.sequences import Sequences as Sequences
from .data.windows import windows as windows
from .engine.model import Model as Model
from .estimators.choice import load as load
from .estimators.classifier import Classifier as Classifier
from .estimators.ranker import Ranker as Ranker
from .estimators.regressor import Regressor as Regressor
from .layers import losses as losses
from .layers import metrics as metrics
from .models.allocation import Plan as Plan
from .models.allocation import allocate as allocate
from .models.registry import build as build
from .models.registry import list_models as list_models
from .models.registry import register as register
from .models.spec import ModelSpec as ModelSpec
from .readers.tables import read_table as read_table
from .storage.export.description import describe_export as describe_export
from .study import compare as compare

__version__: str
