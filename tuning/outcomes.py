"""What a trial or a baseline leaves behind: its models and their held-out predictions."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo.storage import archive
from zoo.storage.folders import read_outcome
from zoo.storage.model_file import Content


@dataclass
class Outcome:
    """Each list has an entry for each split."""

    scores: list[float]
    curves: list[list[float]]  # validation losses by epoch
    estimates: list[np.ndarray]
    fits: list[Content]  # as a model file holds them


class Outcomes:
    """By label: "trial 3", or a baseline's name. Workers on this machine share the `folder`."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._held: dict[str, Outcome] = {}

    def _file(self, label: str) -> Path | None:
        return self.folder and self.folder / f"{label.replace(' ', '-')}.zip"

    def get(self, label: str) -> Outcome | None:
        file = self._file(label)
        if label not in self._held and file and file.exists():
            self._held[label] = Outcome(**read_outcome(file))
        return self._held.get(label)

    def add(self, label: str, outcome: Outcome) -> None:
        self._held[label] = outcome
        if file := self._file(label):
            archive.write(file, vars(outcome))
