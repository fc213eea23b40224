"""The two ways of fitting a ranking model to prepared windows."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from tqdm import tqdm

from zoo.data import ragged
from zoo.data.samples import Samples
from zoo.estimators import ridge
from zoo.estimators.sample_inputs import Windows
from zoo.evaluation.scores import pair_accuracy
from zoo.kernels.random_features import EVERY_STEP, LAST, MEAN, RandomFeatures
from zoo.layers.losses import PreferenceLoss

_BLOCK_STEPS = 60_000
_PATIENCE_BATCHES, _PATIENCE_EPOCHS = 200, 5


class Scorer:
    """Runs a ranking model's scorer: frozen layers on their kernel, the others through Keras."""

    def __init__(self, model: Any) -> None:
        self.keras = model.scorer
        self.binary = model.output_shape[-1] == 2
        self.readout = self.keras.get_layer("readout").kernel
        self.pooled = any(layer.name == "pool" for layer in self.keras.layers)
        self.frozen: Any = None
        if model.name in ("elm", "esn"):
            hidden = self.keras.get_layer("hidden")
            kernel, *recurrent, bias = hidden.get_weights()
            self.frozen = RandomFeatures(
                kernel, bias, *recurrent, *([hidden.leaky] if recurrent else [])
            )

    def states(self, inputs: Samples) -> np.ndarray:
        return self.frozen(inputs.values, inputs.lengths, MEAN if self.pooled else LAST)

    def _read_out(self, states: np.ndarray) -> np.ndarray:
        return np.einsum("ij,j->i", states, self.readout.numpy()[:, 0])  # the same for any batch

    def __call__(self, inputs: Samples) -> np.ndarray:
        scores = np.empty(len(inputs))
        steps = (
            _BLOCK_STEPS if inputs.kind == "sequences" else ridge.block_rows(self.readout.shape[0])
        )
        for batch in ragged.batches_by_length(inputs.lengths, steps):
            if self.frozen:
                scores[batch] = self._read_out(self.states(inputs[batch]))
            else:
                scores[batch] = self.keras.predict_on_batch(inputs[batch].to_array())[:, 0]
        return scores

    def trace(self, inputs: Samples) -> np.ndarray:
        """After each step, the score that its window would get if it ended there."""
        steps = self._read_out(self.frozen(inputs.values, inputs.lengths, EVERY_STEP)).astype(float)
        if not self.pooled:
            return steps
        windows = np.split(steps, np.cumsum(inputs.lengths)[:-1])
        return np.concatenate([own.cumsum() / np.arange(1, len(own) + 1) for own in windows])

    def margins(self, windows: Windows, index: np.ndarray) -> np.ndarray:
        """(pairs, presentations), positive where the first sample wins."""
        if not self.binary:
            used, local = np.unique(index, return_inverse=True)
            own = windows.of(used)
            scores = own.mean(self(own.inputs))[local.reshape(-1, 2)]
            return scores[:, :1] - scores[:, 1:]
        first, second = windows.mean(windows.inputs.values)[index.T]
        return np.c_[self(side_by_side(first, second)), -self(side_by_side(second, first))]


def side_by_side(first: np.ndarray, second: np.ndarray) -> Samples:
    return Samples(
        "features", np.hstack(np.broadcast_arrays(first, second)), np.ones(len(first), np.intp)
    )


def fit_closed_form(
    scorer: Scorer, windows: Windows, pairs: Any, held_out: np.ndarray, strength: float | None
) -> float:
    """Set the readout, and return its ridge."""
    units, components = scorer.frozen.units, pairs.components()

    def encode(recordings: np.ndarray) -> np.ndarray:
        own = windows.of(recordings)
        return own.mean(scorer.states(own.inputs))

    def blocks(numbers: np.ndarray) -> Iterator[ridge.Block]:
        if scorer.binary:
            table, size = windows.mean(windows.inputs.values), ridge.block_rows(units)
            for start in range(0, len(numbers), size):
                own = numbers[start : start + size]
                first, second = table[pairs.index[own].T]
                yield own, scorer.states(side_by_side(first, second)), None
                yield own, -scorer.states(side_by_side(second, first)), None
            return
        each = ridge.recording_blocks(pairs.index[numbers], components[numbers], encode, units)
        yield from ((numbers[own], states, local) for own, states, local in each)

    sides = blocks(np.flatnonzero(~held_out)), blocks(np.flatnonzero(held_out))
    readout, strength = ridge.fit_readout(units, *sides, pairs.subject_numbers(), strength)
    scorer.readout.assign(readout[:, None].astype(np.float32))
    return strength


def fit_by_gradient(
    model: Any,
    windows: Windows,
    index: np.ndarray,
    held_out: np.ndarray,
    settings: Any,
    seed: int,
    verbose: bool,
) -> None:
    """Stop early on held-out accuracy. A long recording lends a random window to each batch."""
    rng, scorer = np.random.default_rng(seed), Scorer(model)
    if settings.momentum is None:
        model.compile(keras.optimizers.Adam(settings.learning_rate), PreferenceLoss())
    else:
        model.compile(
            keras.optimizers.SGD(settings.learning_rate, settings.momentum), PreferenceLoss()
        )
    train, checked = index[~held_out], index[held_out] if held_out.any() else index
    batches, starts = -(-len(train) // settings.batch_size), ragged.starts_of(windows.counts)
    best, best_epoch, kept = -np.inf, 0, model.get_weights()
    for epoch in tqdm(
        range(settings.epochs), model.name, leave=False, disable=not verbose, unit="epoch"
    ):
        for batch in np.array_split(rng.permutation(train), batches):
            chosen = starts[batch] + rng.integers(windows.counts[batch])
            sides = (windows.inputs[own].to_array() for own in chosen.T)
            model.train_on_batch(
                dict(zip(("preferred", "other"), sides, strict=True)),
                np.ones(len(batch), np.float32),
            )
        accuracy = pair_accuracy(scorer.margins(windows, checked))
        if not np.isfinite(accuracy):
            raise FloatingPointError("The scores are not finite; try a lower `learning_rate`.")
        if accuracy >= best:
            kept = model.get_weights()
        if accuracy > best:
            best, best_epoch = accuracy, epoch
        elif epoch - best_epoch >= max(_PATIENCE_EPOCHS, _PATIENCE_BATCHES // batches):
            break
    model.set_weights(kept)
