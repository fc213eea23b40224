"""Seeds for a model's layers that don't depend on global state, which other threads may draw on."""

import random

import keras


class Seeds:
    def __init__(self, seed: int | None) -> None:
        # Without a seed, follow `keras.utils.set_random_seed`.
        self._source = random.Random(random.getrandbits(32) if seed is None else int(seed))

    def __call__(self) -> int:
        return self._source.randrange(2**30)

    def glorot(self) -> keras.Initializer:
        return keras.initializers.GlorotUniform(self())

    def he(self) -> keras.Initializer:
        return keras.initializers.HeNormal(self())
