"""The names and the arrays of an export's inputs."""

import re

import numpy as np

from zoo.data.schema import Schema
from zoo.data.sequences import Sequences, samples_in


def input_names(modalities: list[str]) -> dict[str, str]:
    """The formats allow only plain names."""
    names: dict[str, str] = {}
    for modality in modalities:
        name = re.sub(r"^(?![a-z])", "x", re.sub(r"[^a-z0-9]", "_", modality.lower()))
        while name in ("static", "probabilities", "prediction", *names.values()):
            name += "_"
        names[modality] = name
    return names


def export_inputs(schema: Schema, aligned: Sequences, steps: int | None) -> dict[str, np.ndarray]:
    if steps is not None and aligned.shape[1] > steps:
        raise ValueError(f"A sequence has {aligned.shape[1]} steps, more than steps={steps}.")
    at_start = bool(schema.window and schema.window.whole)  # it ends at the last step
    steps = steps or max(aligned.shape[1], schema.most_steps if at_start else 1)
    names = input_names(list(aligned.channels))
    signals = {
        names[name]: aligned.tracks[name].padded(samples_in(steps, pace), at_start)
        for name, pace in aligned.paces.items()
    }
    return signals | aligned.flat_inputs()
