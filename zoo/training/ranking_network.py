"""A ranking model, fitted in closed form or by gradient to prepared pieces of samples."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import keras
import numpy as np

from zoo.data import ragged
from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences
from zoo.data.tracks import Track
from zoo.engine.device import compiles_each_shape, placed_on
from zoo.engine.tensors import TENSORS
from zoo.forks import check_not_forked
from zoo.kernels.random_features import EVERY_STEP, LAST, MEAN, RandomFeatures
from zoo.layers.reservoir import ELM, ESN
from zoo.training import pair_ridge
from zoo.training.network import Network
from zoo.training.settings import Run, Settings
from zoo.training.trainer import Schedule, TrainingBatch, train
from zoo.transforms.base import Batch
from zoo.transforms.operations import Tensor
from zoo.transforms.pieces import mean_of_pieces

_BLOCK_STEPS = 60_000
_PATIENCE_BATCHES, _PATIENCE_EPOCHS = 200, 5


def scorer_inputs(prepared: Sequences) -> Track:
    """All channels side by side; or each piece's features, as a single step."""
    if prepared.features is not None:
        return _single_steps(prepared.features)
    if len(prepared.tracks) == 1:
        return next(iter(prepared.tracks.values()))
    return Track.of(prepared.values, prepared.lengths)


def _single_steps(*tables: np.ndarray) -> Track:
    rows = np.hstack(np.broadcast_arrays(*tables))
    return Track.of(rows, np.ones(len(rows), np.intp))


class Prepared(NamedTuple):
    """The scorer's inputs for every piece in order, and how many pieces each sample has."""

    pieces: Track
    counts: np.ndarray

    @classmethod
    def of(cls, prepared: Sequences, samples: int) -> "Prepared":
        return cls(scorer_inputs(prepared), np.bincount(prepared.rows, minlength=samples))

    def only(self, samples: np.ndarray) -> "Prepared":
        return Prepared(self.pieces[ragged.rows_of(self.counts, samples)], self.counts[samples])

    def mean(self, per_piece: np.ndarray) -> np.ndarray:
        return mean_of_pieces(per_piece, ragged.owners(self.counts), len(self.counts))

    def table(self) -> np.ndarray:
        """Each sample's features."""
        return self.mean(self.pieces.flat())


class RankingNetwork(Network):
    """Its outputs are scores. Frozen layers run on their kernel, and the others through Keras."""

    ridge: float | None = None
    pivot: np.ndarray | None = None  # what a binary ranker compares a sample with
    _kernel: RandomFeatures | None = None

    @property
    def stored_model(self) -> keras.Model:
        return self.model.scorer

    @property
    def parameters(self) -> int:
        return int(self.model.count_params())

    @property
    def binary(self) -> bool:
        return bool(self.model.output_shape[-1] == 2)

    @property
    def _readout(self) -> keras.Variable:
        return self.model.scorer.get_layer("readout").kernel

    @property
    def _pooled(self) -> bool:
        return any(layer.name == "pool" for layer in self.model.scorer.layers)

    @property
    def frozen(self) -> RandomFeatures | None:
        """The kernel, if only the readout is trained."""
        layers = [own for own in self.model.scorer.layers if own.weights and own.name != "readout"]
        if self._kernel is None and len(layers) == 1 and isinstance(layers[0], ELM):
            self._kernel = RandomFeatures(*layers[0].get_weights())
        elif self._kernel is None and len(layers) == 1 and isinstance(layers[0], ESN):
            kernel, recurrent, bias = layers[0].get_weights()
            self._kernel = RandomFeatures(kernel, bias, recurrent, layers[0].leaky)
        return self._kernel

    def _states(self, inputs: Track, every_step: bool = False) -> np.ndarray:
        if (frozen := self.frozen) is None:
            raise ValueError("This ranker trains every layer, so it has no closed form or trace.")
        pooling = MEAN if self._pooled else LAST
        return frozen(inputs.flat(), inputs.lengths, EVERY_STEP if every_step else pooling)

    def _read_out(self, states: np.ndarray) -> np.ndarray:
        return np.einsum("ij,j->i", states, self._readout.numpy()[:, 0])  # the same for any batch

    def _array(self, inputs: Track, steps: int | None = None) -> np.ndarray:
        return inputs.padded(steps) if self.spec.reads == "steps" else inputs.flat()

    def _scores(self, inputs: Track) -> np.ndarray:
        scores, most = np.empty((len(inputs.lengths), 1)), _BLOCK_STEPS
        if self.spec.reads != "steps":
            most = pair_ridge.block_rows(self._readout.shape[0])
        with placed_on(self.device):
            for rows in ragged.batches_by_length(inputs.lengths, most):
                if self.frozen:
                    scores[rows, 0] = self._read_out(self._states(inputs[rows]))
                else:
                    check_not_forked()
                    scores[rows] = self.model.scorer.predict_on_batch(self._array(inputs[rows]))
        return scores

    def outputs(self, data: Sequences) -> np.ndarray:
        inputs = scorer_inputs(data)
        return self._scores(
            inputs if self.pivot is None else _single_steps(inputs.flat(), self.pivot)
        )

    def head_on_tensors(self, batch: Batch) -> Tensor:
        x = batch.features
        if x is None:
            x = TENSORS.swapaxes(TENSORS.concatenate(list(batch.signals.values()), 1), 1, 2)
            x = x if self.spec.reads == "steps" else x[:, 0]
        if self.pivot is not None:
            x = TENSORS.concatenate([x, 0 * x + self.pivot], 1)
        return self.model.scorer(x, training=False)

    def trace(self, data: Sequences) -> np.ndarray:
        """After each step, the score that its piece would get if it ended there."""
        inputs = scorer_inputs(data)
        steps = self._read_out(self._states(inputs, every_step=True)).astype(float)
        if not self._pooled:
            return steps
        pieces = np.split(steps, np.cumsum(inputs.lengths)[:-1])
        return np.concatenate([part.cumsum() / np.arange(1, len(part) + 1) for part in pieces])

    def against(self, pivot: Sequences) -> Self:
        """The same binary ranker with another prepared sample for its pivot."""
        if not len(pivot):
            raise ValueError("The pivot is empty.")
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), pivot=scorer_inputs(pivot).flat().mean(axis=0))
        return twin

    def margins_of(self, prepared: Sequences, pairs: Pairs) -> np.ndarray:
        if not len(prepared):
            return np.zeros((len(pairs), self.model.output_shape[-1]))
        return self._margins(Prepared.of(prepared, len(pairs.recordings)), pairs.index)

    def _margins(self, samples: Prepared, index: np.ndarray) -> np.ndarray:
        """(pairs, presentations), positive where the first sample wins; 0 if either is empty."""
        if self.binary:
            first, second = np.nan_to_num(samples.table())[index.T]
            forward, backward = _single_steps(first, second), _single_steps(second, first)
            margins = np.hstack([self._scores(forward), -self._scores(backward)])
        else:
            used, local = np.unique(index, return_inverse=True)
            chosen = samples.only(used)
            first, second = chosen.mean(self._scores(chosen.pieces))[local.reshape(-1, 2).T]
            margins = first - second
        return np.where(samples.counts[index].all(axis=1, keepdims=True), margins, 0)

    def fit_closed_form(
        self, samples: Prepared, pairs: Pairs, held_out: np.ndarray, ridge: float | None
    ) -> None:
        units, components = self._readout.shape[0], pairs.components()

        def encode(recordings: np.ndarray) -> np.ndarray:
            chosen = samples.only(recordings)
            return chosen.mean(self._states(chosen.pieces))

        def blocks(numbers: np.ndarray) -> Iterator[pair_ridge.Block]:
            if self.binary:
                table, size = samples.table(), pair_ridge.block_rows(units)
                for start in range(0, len(numbers), size):
                    part = numbers[start : start + size]
                    first, second = table[pairs.index[part].T]
                    yield part, self._states(_single_steps(first, second)), None
                    yield part, -self._states(_single_steps(second, first)), None
                return
            index = pairs.index[numbers]
            each = pair_ridge.recording_blocks(index, components[numbers], encode, units)
            yield from ((numbers[part], states, local) for part, states, local in each)

        trained, checked = blocks(np.flatnonzero(~held_out)), blocks(np.flatnonzero(held_out))
        subjects = pairs.subject_numbers()
        readout, self.ridge = pair_ridge.fit_readout(units, trained, checked, subjects, ridge)
        self._readout.assign(readout[:, None].astype(np.float32))

    def fit_by_gradient(
        self,
        samples: Prepared,
        pairs: Pairs,
        held_out: np.ndarray,
        weights: np.ndarray,
        settings: Settings,
        run: Run,
    ) -> None:
        """Stop early on held-out accuracy. A long recording lends a random piece to each batch."""
        rng, index, trained = (
            np.random.default_rng(run.seed),
            pairs.index,
            np.flatnonzero(~held_out),
        )
        checked, starts = (
            index[held_out] if held_out.any() else index,
            ragged.starts_of(samples.counts),
        )
        count, targets = (
            -(-len(trained) // (settings.batch_size or 150)),
            self.task.targets(pairs.labels),
        )

        def batches() -> Iterator[TrainingBatch]:
            steps = int(samples.pieces.lengths.max()) if compiles_each_shape(self.model) else None
            for rows in np.array_split(rng.permutation(trained), count):
                chosen = starts[index[rows]] + rng.integers(samples.counts[index[rows]])
                preferred, other = (self._array(samples.pieces[side], steps) for side in chosen.T)
                yield {"preferred": preferred, "other": other}, targets[rows, 0], weights[rows]

        def validate() -> dict[str, float]:
            accuracy = self.task.score(pairs.labels, self._margins(samples, checked))
            return {"val_loss": 1 - accuracy, "val_pair_accuracy": accuracy}

        schedule = Schedule(settings.epochs, max(_PATIENCE_EPOCHS, _PATIENCE_BATCHES // count))
        with placed_on(self.device):
            if settings.momentum is None:
                optimizer = keras.optimizers.Adam(settings.learning_rate)
            else:
                optimizer = keras.optimizers.SGD(settings.learning_rate, settings.momentum)
            self.model.compile(optimizer, keras.losses.get(self.task.loss))
            self.history = [*self.history, *train(self.model, batches, validate, schedule, run)]
