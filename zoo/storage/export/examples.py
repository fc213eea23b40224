"""Made-up inputs to check an export on.

The first four have gaps or padding. On the last four, badly conditioned maths shows: its results
are then rounding noise.
"""

import numpy as np
import pandas as pd

from zoo.data.intervals import UNITS
from zoo.data.parts import Parts
from zoo.data.samples import read_samples
from zoo.data.sequences import Sequences, samples_in
from zoo.data.tracks import Track
from zoo.storage.export.function import ExportedFunction

_COUNT, _AWKWARD = 12, 4


def awkward_signals(low: np.ndarray, high: np.ndarray, steps: int) -> np.ndarray:
    """A constant, a linear, a quantised and a tied signal, as (4, steps, channels).

    `low` and `high` hold a value for each channel.
    """
    time = np.arange(steps)
    shares = [
        np.zeros(steps),
        time / steps,
        np.random.default_rng(0).integers(0, 5, steps) / 4,
        time // 2 % 2,
    ]
    return low + np.array(shares)[..., None] * (high - low)


def _listed_beats(steps: int, unit: str) -> tuple[dict[str, np.ndarray], Sequences]:
    rng = np.random.default_rng(0)
    x = rng.integers(600, 1000, (_COUNT, 1)) + rng.integers(-20, 20, (_COUNT, steps)) * 3.0
    x[:, 7::23] *= 2  # missed beats
    x[0, 1:], x[1, steps // 2 + 1 :], x[2, steps // 3], x[3] = np.nan, np.nan, np.nan, np.nan
    # These lie exactly on the limits of cleaning and of pNN50.
    x[-_AWKWARD:] = awkward_signals(np.array([800]), np.array([1000]), steps)[..., 0].round()
    x /= UNITS[unit]
    return {"samples": x.astype(np.float32)}, read_samples(x, "rr", unit)


def examples(function: ExportedFunction, steps: int) -> tuple[dict[str, np.ndarray], Sequences]:
    """The export's inputs, and the same as the estimator's data."""
    if function.kind == "rr":
        return _listed_beats(steps, function.unit)
    rng, typical, schema = np.random.default_rng(0), function.fitted.typical, function.schema

    def draw(name: str, *shape: int) -> np.ndarray:
        values = typical[name].invert(rng.normal(size=(*shape, len(typical[name].centre))))
        gaps = 0.7 if name in schema.beats else 0.2
        return np.where(rng.random(values.shape) < gaps, np.nan, values).astype(np.float32)

    inputs, tracks, static = {}, {}, draw("static", _COUNT)
    for modality, name in function.names.items():
        length = 1 if function.kind == "features" else samples_in(steps, function.paces[modality])
        x = draw(modality, _COUNT, length)
        x[0], x[1, length // 2 :], x[2, : length // 3] = np.nan, np.nan, np.nan
        low, high = (typical[modality].invert(np.full(x.shape[2], z)) for z in (-1.0, 1.0))
        x[-_AWKWARD:] = awkward_signals(low, high, length)
        if schema.window and schema.window.whole:  # any padding comes before it
            length = min(length, schema.window.size(modality))
            x[:, :-length] = np.nan
        inputs[name] = x[:, 0] if function.kind == "features" else x
        tracks[modality] = Track.of(x[:, -length:].reshape(-1, x.shape[2]), np.full(_COUNT, length))
    if static.size:
        inputs["static"] = static
    frame = pd.DataFrame(static, columns=schema.static_names)
    parts = Parts(tracks, schema.channels, rates=schema.rates, static=frame, window=schema.window)
    return inputs, Sequences.assemble(parts).replace(beats=list(schema.beats))
