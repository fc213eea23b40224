"""What is trained on prepared sequences: a network, or a baseline."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from zoo.data.sequences import Sequences
from zoo.options import Options


class Learner(ABC):
    gives_probabilities = True  # otherwise it is calibrated even without a validation split
    history: Sequence[dict[str, float]] = ()  # a record for each epoch

    @property
    @abstractmethod
    def options(self) -> Options:
        """All of its builder's arguments."""

    @property
    def parameters(self) -> int:
        """What a budget counts."""
        return 0

    @abstractmethod
    def outputs(self, data: Sequences) -> np.ndarray:
        """(sequences, classes) scores, or (sequences, 1) scaled numbers."""
