"""The sequences that a classifier is most confident about (the paper's Figure 2)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from zoo.data.limits import check_limit
from zoo.data.schema import Schema
from zoo.data.sequences import Sequences
from zoo.errors import check_choice, check_count
from zoo.estimators.classifier import Classifier
from zoo.transforms.scaling import Scaler

_NUDGE = 0.05  # standard deviations
_RIPPLES = 8
_PAPER_OBJECTIVE = {"objective_kg": -4.0}


def can_prefer(model: object) -> bool:
    """Only a classifier of sequences on one grid has a few steps that can be climbed."""
    return hasattr(model, "classes_") and model.fitted_.schema.rates is None  # type: ignore[attr-defined]


def _ripples(schema: Schema, scale: np.ndarray, steps: int) -> np.ndarray:
    """Opposite pairs of standardised noise, as large as a training sequence's own variation.

    A constant sequence has no spread or trend, so a model of window features never met one.
    """
    if not schema.ranges:
        return np.zeros((1, steps, len(scale)))
    spreads = np.concatenate([schema.ranges[name].spreads.mean(axis=0) for name in schema.channels])
    noise = np.random.default_rng(0).normal(size=(_RIPPLES // 2, steps, len(scale)))
    return np.concatenate([noise, -noise]) * np.nan_to_num(spreads / scale)


def preferred_inputs(
    classifier: Classifier,
    steps: int = 10,
    penalty: float | None = None,
    static: Mapping[str, float] | None = None,
    iterations: int = 12,
) -> pd.DataFrame:
    """Gradient ascent on `confidence(I) - penalty * |I|²` from the typical values, for each class.

    Returns a row for each class, step and channel, with `value` in the data's own units and
    `standardised` as the model sees it. Static features are typical unless given; an
    "objective_kg" is -4, as in the paper. A smaller `penalty` gives larger departures. The paper's
    is 5; None takes the one at which the confidence rises by about a quarter.

    Gradients are central differences of `predict_proba`, averaged over ordinary variation
    around the sequence, so any fitted `Classifier` will do.
    """
    check_count("steps", steps)
    if penalty is not None and not penalty > 0:
        raise ValueError(f"`penalty` must be positive; got {penalty}.")
    if not can_prefer(classifier):
        raise ValueError(
            "Preferred inputs need a fitted classifier of sequences without rates. For any model, "
            "explain its predictions on some data instead."
        )
    schema, typical = classifier.fitted_.schema, classifier.fitted_.typical
    parts = [typical[name] for name in schema.channels]
    centre = np.concatenate([p.centre for p in parts])
    scale = np.concatenate([p.scale for p in parts])
    scaler, width = Scaler(centre, scale, parts[0].robust), len(centre)
    check_limit("values", 20 * _RIPPLES * (steps * width) ** 2, "Use fewer `steps`.")
    features = dict(zip(schema.static_names, typical["static"].centre, strict=True))
    features |= {name: value for name, value in _PAPER_OBJECTIVE.items() if name in features}
    for name, value in (static or {}).items():
        check_choice("static feature", name, features)
        features[name] = value
    nudges = _NUDGE * np.eye(steps * width).reshape(-1, steps, width)
    ripples = _ripples(schema, scale, steps)
    count = 2 * len(ripples) * len(nudges)
    fixed = pd.DataFrame(features, range(count)) if features else None

    def gradient(z: np.ndarray, target: int) -> np.ndarray:
        around = (z + ripples)[:, None]
        values = scaler.invert(np.stack([around + nudges, around - nudges])).reshape(-1, width)
        batch = Sequences.from_flat(values, np.full(count, steps), schema.channels, fixed)
        up, down = np.split(classifier.fitted_.predict(batch)[:, target], 2)
        return (up - down).reshape(ripples.shape).mean(axis=0) / (2 * _NUDGE)

    channels = [(m, name) for m, names in schema.channels.items() for name in names]
    frames = []
    for target, label in enumerate(classifier.classes_.tolist()):
        z = np.zeros((steps, width))
        slope = gradient(z, target)
        # On a plane the top is at slope / (2 penalty): a gain of 1/4, if within 2 deviations.
        natural = max(2 * np.square(slope).sum(), abs(slope).max() / 4, 1e-9)
        strength = penalty or natural
        for iteration in range(iterations):
            slope = gradient(z, target) if iteration else slope
            z += (slope - 2 * strength * z) / (4 * max(strength, natural))
        frame = pd.DataFrame(channels * steps, columns=["modality", "channel"])
        frame.insert(0, "step", np.arange(1, steps + 1).repeat(width))
        frame.insert(0, "label", [label] * len(frame))
        frames.append(frame.assign(value=scaler.invert(z).ravel(), standardised=z.ravel()))
    return pd.concat(frames, ignore_index=True)
