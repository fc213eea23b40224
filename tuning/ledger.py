"""What each trial leaves behind: its models and their held-out predictions."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from zoo.options import Options
from zoo.storage import archive
from zoo.storage.folders import read_outcome
from zoo.storage.model_file import Content


@dataclass
class Outcome:
    """Each list has an entry for each split that was run."""

    options: Options
    scores: list[float] = field(default_factory=list)
    curves: list[list[float]] = field(default_factory=list)  # validation losses by epoch
    estimates: list[np.ndarray] = field(default_factory=list)
    fits: list[Content] = field(default_factory=list)  # as a model file holds them
    parameters: float = 0.0
    stopped: bool = False

    @property
    def score(self) -> float:
        return float(np.mean(self.scores))


class Ledger:
    """Outcomes by their options. Workers on this machine share the `folder`."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.outcomes: dict[str, Outcome] = {}

    @staticmethod
    def _key(options: Options) -> str:
        return hashlib.sha256(repr(sorted(options.items())).encode()).hexdigest()[:16]

    def refresh(self) -> None:
        for file in sorted(self.folder.glob("[0-9a-f]*.zip")) if self.folder else ():
            if file.stem not in self.outcomes:
                self.outcomes[file.stem] = Outcome(**read_outcome(file))

    def get(self, options: Options) -> Outcome | None:
        self.refresh()
        return self.outcomes.get(self._key(options))

    def add(self, outcome: Outcome) -> None:
        self.outcomes[key := self._key(outcome.options)] = outcome
        if self.folder:
            archive.write(self.folder / f"{key}.zip", vars(outcome))

    def leader(self, model: str) -> Outcome | None:
        """The best trial of this model that ran to its end."""
        self.refresh()
        whole = [
            o
            for _, o in sorted(self.outcomes.items())
            if not o.stopped and o.options["model"] == model
        ]
        return max(whole, key=lambda outcome: outcome.score, default=None)
