"""The estimators' options, for editors and for `help`. A test ties them to `Settings`."""

from typing import Annotated as Doc
from typing import Literal, TypedDict

from zoo.models.keywords import (
    ArchitectureOption,
    BaselineOptions,
    BudgetOption,
    NetworkOptions,
    ScorerOptions,
    SizeOptions,
)


class _Common(SizeOptions, total=False):
    epochs: Doc[int | None, "the most passes over the data."]
    batch_size: Doc[int | None, "rows in a training step."]
    learning_rate: Doc[float | None, "the optimiser's step size."]
    device: Doc[Literal["auto", "cpu", "gpu"], 'where a network runs; "auto" prefers the CPU.']
    ridge: Doc[
        float | None, "the penalty of a closed-form readout; None lets held-out rows choose."
    ]
    scaling: Doc[Literal["robust", "standard"], "by the median with compressed tails, or the mean."]
    fill: Doc[Literal["forward", "mean"], "whether a gap gets the last value or the typical one."]
    gaps: Doc[Literal["none", "observed", "recency", "both"], "added channels that mark the gaps."]
    features: Doc[
        bool | Literal["auto", "summaries"], "window features: all, none or the plainest."
    ]
    front_end: Doc[Literal["auto", "none", "summaries", "convolution"], "how dense signals shrink."]
    front_steps: Doc[int | None, "the common steps that they shrink to."]
    normalise: Doc[bool, "whether each window is standardised on its own."]


class _Validation(TypedDict, total=False):
    validation: Doc[float, "the share of subjects held out, to stop, calibrate and choose on."]


class _Sequences(NetworkOptions, BaselineOptions, total=False):
    patience: Doc[int | None, "epochs without a gain that end training; None never does."]
    averaging: Doc[float, "the memory of a moving average of the weights over epochs."]
    mixup: Doc[bool, "whether each training row is blended with up to half of another."]
    small_start: Doc[bool, "whether a network's kernels start smaller than usual."]
    modality_dropout: Doc[float, "the chance that a modality is hidden from a training row."]


class _Classes(TypedDict, total=False):
    class_weight: Doc[Literal["balanced"] | dict[object, float] | None, "each class's in the loss."]
    calibrate: Doc[bool, "whether probabilities are calibrated on the held-out subjects."]
    states: Doc[int, "the hidden states of each class in ghmm."]


class _Numbers(TypedDict, total=False):
    intervals: Doc[bool, "whether more folds are fitted to steady `predict_interval`."]


class _Pairs(ScorerOptions, total=False):
    training: Doc[Literal["closed_form", "gradient"], "how a ranker is fitted."]
    momentum: Doc[float | None, "that of SGD, for a ranker; None means Adam."]
    clean: Doc[bool, "whether a ranker leaves out missed and ectopic beats."]
    relative: Doc[bool, "whether it also reads each interval as a share of the mean."]
    window: Doc[int | None, "the beats or steps beyond which a sample is scored in pieces."]


class ClassifierOptions(_Common, _Validation, BudgetOption, _Sequences, _Classes):
    pass


class RegressorOptions(_Common, _Validation, BudgetOption, _Sequences, _Numbers):
    pass


class RankerOptions(_Common, _Validation, BudgetOption, _Pairs):
    pass


class _AnyModel(_Common, _Sequences, _Classes, _Numbers, _Pairs, ArchitectureOption, total=False):
    ensemble: Doc[int, "how many models to average."]


class StudyOptions(_AnyModel, _Validation, BudgetOption):
    pass


class SearchOptions(_AnyModel, total=False):
    protocol: Doc[Literal["default", "paper"], "whose defaults the models are trained with."]
    positive: Doc[object, "the positive class of two."]
