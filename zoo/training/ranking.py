"""The two ways of fitting a ranking model to prepared windows."""

from collections.abc import Iterator

import keras
import numpy as np

from zoo.data import ragged
from zoo.data.pairs import Pairs
from zoo.data.samples import Samples
from zoo.engine.device import compiles_each_shape
from zoo.engine.model import RankingModel
from zoo.kernels.random_features import EVERY_STEP, LAST, MEAN, RandomFeatures
from zoo.layers.losses import PreferenceLoss
from zoo.layers.reservoir import ELM, ESN
from zoo.tasks.scores import pair_accuracy
from zoo.training import pair_ridge
from zoo.training.settings import RankerSettings
from zoo.training.trainer import Batch, History, Run, Schedule, train
from zoo.transforms.sample_inputs import Windows

_BLOCK_STEPS = 60_000
_PATIENCE_BATCHES, _PATIENCE_EPOCHS = 200, 5


def _frozen_layer(scorer: keras.Model) -> RandomFeatures | None:
    """The kernel for a scorer in which only the readout is trained."""
    layers = [layer for layer in scorer.layers if layer.weights and layer.name != "readout"]
    if len(layers) != 1 or not isinstance(hidden := layers[0], ELM | ESN):
        return None
    if isinstance(hidden, ELM):
        return RandomFeatures(*hidden.get_weights())
    kernel, recurrent, bias = hidden.get_weights()
    return RandomFeatures(kernel, bias, recurrent, hidden.leaky)


class Scorer:
    """Runs a ranking model's scorer: frozen layers on their kernel, the others through Keras."""

    def __init__(self, model: RankingModel) -> None:
        self.keras = model.scorer
        self.binary = model.output_shape[-1] == 2
        self.readout = self.keras.get_layer("readout").kernel
        self.pooled = any(layer.name == "pool" for layer in self.keras.layers)
        self.frozen = _frozen_layer(self.keras)

    def states(self, inputs: Samples, mode: int | None = None) -> np.ndarray:
        if self.frozen is None:
            raise ValueError("This ranker trains every layer, so it has no closed form or trace.")
        return self.frozen(inputs.values, inputs.lengths, mode or (MEAN if self.pooled else LAST))

    def _read_out(self, states: np.ndarray) -> np.ndarray:
        return np.einsum("ij,j->i", states, self.readout.numpy()[:, 0])  # the same for any batch

    def __call__(self, inputs: Samples) -> np.ndarray:
        scores, units = np.empty(len(inputs)), self.readout.shape[0]
        steps = _BLOCK_STEPS if inputs.kind == "sequences" else pair_ridge.block_rows(units)
        for batch in ragged.batches_by_length(inputs.lengths, steps):
            if self.frozen:
                scores[batch] = self._read_out(self.states(inputs[batch]))
            else:
                scores[batch] = self.keras.predict_on_batch(inputs[batch].to_array())[:, 0]
        return scores

    def trace(self, inputs: Samples) -> np.ndarray:
        """After each step, the score that its window would get if it ended there."""
        steps = self._read_out(self.states(inputs, EVERY_STEP)).astype(float)
        if not self.pooled:
            return steps
        windows = np.split(steps, np.cumsum(inputs.lengths)[:-1])
        return np.concatenate([part.cumsum() / np.arange(1, len(part) + 1) for part in windows])

    def margins(self, windows: Windows, index: np.ndarray) -> np.ndarray:
        """(pairs, presentations), positive where the first sample wins; 0 if either is empty."""
        if self.binary:
            first, second = windows.mean(windows.inputs.values)[index.T]
            margins = np.c_[self(side_by_side(first, second)), -self(side_by_side(second, first))]
        else:
            used, local = np.unique(index, return_inverse=True)
            chosen = windows.of(used)
            scores = chosen.mean(self(chosen.inputs))[local.reshape(-1, 2)]
            margins = scores[:, :1] - scores[:, 1:]
        return np.where(windows.empty[index].any(axis=1, keepdims=True), 0, margins)


def side_by_side(first: np.ndarray, second: np.ndarray) -> Samples:
    return Samples(
        "features", np.hstack(np.broadcast_arrays(first, second)), np.ones(len(first), np.intp)
    )


def fit_closed_form(
    scorer: Scorer, windows: Windows, pairs: Pairs, held_out: np.ndarray, strength: float | None
) -> float:
    """Set the readout, and return its ridge."""
    units, components = scorer.readout.shape[0], pairs.components()

    def encode(recordings: np.ndarray) -> np.ndarray:
        chosen = windows.of(recordings)
        return chosen.mean(scorer.states(chosen.inputs))

    def blocks(numbers: np.ndarray) -> Iterator[pair_ridge.Block]:
        if scorer.binary:
            table, size = windows.mean(windows.inputs.values), pair_ridge.block_rows(units)
            for start in range(0, len(numbers), size):
                part = numbers[start : start + size]
                first, second = table[pairs.index[part].T]
                yield part, scorer.states(side_by_side(first, second)), None
                yield part, -scorer.states(side_by_side(second, first)), None
            return
        each = pair_ridge.recording_blocks(pairs.index[numbers], components[numbers], encode, units)
        yield from ((numbers[part], states, local) for part, states, local in each)

    sides = blocks(np.flatnonzero(~held_out)), blocks(np.flatnonzero(held_out))
    readout, strength = pair_ridge.fit_readout(units, *sides, pairs.subject_numbers(), strength)
    scorer.readout.assign(readout[:, None].astype(np.float32))
    return strength


def fit_by_gradient(
    model: RankingModel,
    windows: Windows,
    index: np.ndarray,
    weights: np.ndarray,
    held_out: np.ndarray,
    settings: RankerSettings,
    run: Run,
) -> History:
    """Stop early on held-out accuracy. A long recording lends a random window to each batch."""
    rng, scorer, rate = np.random.default_rng(run.seed), Scorer(model), settings.learning_rate
    adam = settings.momentum is None
    model.compile(
        keras.optimizers.Adam(rate) if adam else keras.optimizers.SGD(rate, settings.momentum),
        PreferenceLoss(),
    )
    trained, checked = np.flatnonzero(~held_out), index[held_out] if held_out.any() else index
    count, starts = -(-len(trained) // settings.batch_size), ragged.starts_of(windows.counts)
    steps = int(windows.inputs.lengths.max()) if compiles_each_shape(model) else None

    def batches() -> Iterator[Batch]:
        for rows in np.array_split(rng.permutation(trained), count):
            chosen = starts[index[rows]] + rng.integers(windows.counts[index[rows]])
            preferred, other = (windows.inputs[side].to_array(steps) for side in chosen.T)
            yield (
                {"preferred": preferred, "other": other},
                np.ones(len(rows), np.float32),
                weights[rows],
            )

    def validate() -> dict[str, float]:
        accuracy = pair_accuracy(scorer.margins(windows, checked))
        return {"val_loss": 1 - accuracy, "val_pair_accuracy": accuracy}

    patience = max(_PATIENCE_EPOCHS, _PATIENCE_BATCHES // count)
    return train(model, batches, validate, Schedule(settings.epochs, patience), run)
