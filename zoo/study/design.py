"""How a study was laid out, and that in words."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version

import numpy as np

from zoo.data.display import span_text
from zoo.data.pairs import Pairs
from zoo.data.sequences import Sequences
from zoo.options import Options
from zoo.tasks.folds import Split

_LIBRARIES = ("crossmodal-zoo", "keras", "tensorflow", "scikit-learn", "numpy")


@dataclass(frozen=True)
class Design:
    data: Sequences | Pairs
    splits: list[Split]
    split_name: str  # "folds", "subjects", "time", "test", or a splitter's
    protocol: str
    seed: int | None
    settings: dict[str, Options]  # each model's
    evened: bool  # whether training rows were left out, to give all folds the same class shares

    @cached_property
    def shares_subjects(self) -> bool:
        subjects = self.data.subject_numbers()
        return any(np.isin(subjects[test], subjects[train]).any() for train, test in self.splits)

    def _data_sentence(self) -> str:
        data, subjects = self.data, self.data.subject_numbers().max() + 1
        noun = "pairs" if isinstance(data, Pairs) else "sequences"
        if isinstance(data, Sequences) and (window := data.window):
            noun = f"windows of {span_text(window.length, window.clock)}"
            if window.horizon:
                noun += f", ending {span_text(window.horizon, window.clock)} before their labels,"
        people = "each counted as one subject's"
        if subjects < len(data):
            people = f"from {subjects:,} subjects" if subjects > 1 else "from 1 subject"
        return f"The data were {len(data):,} {noun} {people}."

    def _split_sentence(self) -> str:
        count = len(self.splits)
        if self.protocol == "paper":
            return (
                f"As in the paper, the {count} folds ignored subjects and thresholds were chosen "
                "on the test fold; both flatter the scores."
            )
        how = {
            "folds": f"by {count}-fold cross-validation",
            "subjects": f"by leaving out each of the {count} subjects in turn",
            "time": f"on {count} folds forward in time within subjects, with a gap of one window",
            "test": f"on a fixed test set of {len(self.splits[0][1]):,}",
        }.get(self.split_name, f"on the {count} splits of {self.split_name}")
        sides = (
            "subjects occur on both sides, so the scores hold for these people and not for new ones"
            if self.shares_subjects
            else "no subject occurs on both sides"
        )
        text = (
            f"Models were scored {how}; {sides}. Scaling, early stopping, tuning, calibration and "
            "thresholds used the training side only."
        )
        if self.evened:
            text += (
                " Training rows were left out at random until all folds had the same class shares, "
                "because differing priors bias pooled scores."
            )
        return text

    def paragraph(self) -> str:
        models = "; ".join(
            f"{label} ({', '.join(f'{k}={v}' for k, v in settings.items()) or 'defaults'})"
            for label, settings in self.settings.items()
        )
        versions = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
        return (
            f"{self._data_sentence()} {self._split_sentence()} The models, with the settings that "
            f"were given: {models}. The seed was {self.seed}. Software: {versions}."
        )
