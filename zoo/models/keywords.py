"""The models' own options, for editors and for `help`. A test ties them to the builders."""

from collections.abc import Mapping, Sequence
from typing import Annotated as Doc
from typing import Literal, TypedDict

from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences


class BudgetOption(TypedDict, total=False):
    budget: Doc[
        int | None, "the most parameters; for a network, by default the plain LSTM's count."
    ]


class SizeOptions(TypedDict, total=False):
    units: Doc[int | Sequence[int] | None, "a ranker's hidden width, or the features of rocket."]
    pooling: Doc[Literal["last", "mean", "both"], "which states of a recurrent layer are read."]


class NetworkOptions(TypedDict, total=False):
    scores: Doc[
        dict[str, float] | None, "each modality's score alone, which shares out the widths."
    ]
    k: Doc[float | None, "the power of the scores in the shares of xlstm; 0 makes them equal."]
    cross: Doc[
        Literal["A", "B", "N"], "whether xlstm crosses into its third layer, second or none."
    ]
    share: Doc[Literal["all", "wsl", "cut"], "whether shlstm's other streams share, shrink or go."]
    shared: Doc[Sequence[str] | None, "the modalities that share kernels; by default the two best."]
    skip: Doc[bool | Literal["auto"], "whether the head also reads each last value and mean."]
    dropout: Doc[float, "the share of each layer's inputs that is hidden in training."]
    gate: Doc[Literal["hard_sigmoid", "sigmoid"], "the LSTMs' gate; the first is the paper's."]
    layers: Doc[int, "the hidden layers of dnn."]
    steps: Doc[int, "how many of the last steps dnn, rf and svm see."]


class BaselineOptions(TypedDict, total=False):
    trees: Doc[int, "how many gbdt or rf grows."]
    shrinkage: Doc[float, "the learning rate of gbdt."]
    leaves: Doc[int, "the most in a tree of gbdt."]
    C: Doc[float, "the cost of an error to svm."]
    gamma: Doc[float, "the inverse width of the kernel of svm."]


class ScorerOptions(TypedDict, total=False):
    connectivity: Doc[float, "the share of a reservoir's connections that exist."]
    leaky: Doc[float, "the share of a reservoir's state that each step replaces."]
    spectral_radius: Doc[float, "the size of a reservoir's recurrent weights."]
    use_norm2: Doc[bool, "whether that size is their Frobenius norm, as in the paper."]
    input_scaling: Doc[float, "the size of a reservoir's input weights."]
    stddev: Doc[float, "the deviation of the frozen weights of elm."]
    readout_scale: Doc[float, "that of its readout at the start, times its units."]
    l2: Doc[float, "the penalty on a ranker's trained weights, in training by gradient."]


class ArchitectureOption(TypedDict, total=False):
    architecture: Doc[Literal["ws", "bin"], "whether a ranker scores one sample, or compares two."]


class FrontOptions(TypedDict, total=False):
    task: Doc[Literal["classification", "regression"] | None, "by default, what any labels pose."]
    front_end: Doc[Literal["none", "summaries", "convolution"] | None, "how the rates meet."]
    rates: Doc[Mapping[str, float] | None, "each modality's samples per second."]
    strides: Doc[Mapping[str, float] | None, "each modality's samples in one common step."]
    features: Doc[int, "how many window features the head reads, or the inputs of elm and mlp."]
    feature_units: Doc[int, "the width of the layer that reads the window features."]


class BuildOptions(
    FrontOptions,
    BudgetOption,
    SizeOptions,
    NetworkOptions,
    ScorerOptions,
    ArchitectureOption,
    total=False,
):
    modalities: Doc[Mapping[str, int] | None, "each modality's channels."]
    static: Doc[int | None, "how many static features there are."]
    classes: Doc[int | None, "how many classes there are."]
    data: Doc[Sequences | Pairs | None, "data to take the shapes from."]
    channels: Doc[int, "the inputs of esn and rnn at each step."]
    pad_value: Doc[float | None, "a value that is padding besides NaN, such as 0."]
