"""A fitted classifier as TensorFlow operations, from raw values to calibrated probabilities."""

import re
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from zoo.data.sequences import Sequences
from zoo.layers.steps import between_first_and_last

NAN = float("nan")


def standardise(x: Any, scaler: Any) -> Any:
    """As `Scaler`, with 0 for NaN."""
    centre, factor = scaler.centre.astype(np.float32), (1 / scaler.scale).astype(np.float32)
    z = (tf.where(tf.math.is_nan(x), centre, x) - centre) * factor
    if not scaler.robust:
        return z
    beyond = tf.nn.relu(tf.abs(z) - scaler.knee)
    return tf.clip_by_value(z, -scaler.knee, scaler.knee) + tf.sign(z) * tf.math.log(1 + beyond)


def _fill_gaps(x: Any, preprocessor: Any) -> Any:
    observed = tf.transpose(1 - tf.cast(tf.math.is_nan(x), tf.float32), (1, 0, 2))
    z = tf.transpose(standardise(x, preprocessor.scaler), (1, 0, 2))

    def step(state: Any, now: Any) -> Any:
        (value, recency), (new, seen) = state, now
        carried = (1 - seen) * value * float(preprocessor.carry)
        return new + carried, seen + (1 - seen) * recency / (1 + recency)

    values, recency = tf.scan(step, (z, observed), (tf.zeros_like(z[0]),) * 2)
    channel, kind = preprocessor.columns.T
    chosen = (kind * x.shape[-1] + channel).astype(np.int32)
    return tf.transpose(
        tf.gather(tf.concat([values, observed, recency], -1), chosen, axis=2), (1, 0, 2)
    )


class ClassifierGraph:
    output = "probabilities"

    def __init__(self, classifier: Any) -> None:
        self.classifier, self.schema = classifier, classifier.preprocessor_.schema
        self.models = [learner.model for learner, _ in classifier.members_]
        self.usual_steps = self.schema.longest
        self.names: dict[str, str] = {}  # the formats allow only plain names
        for modality in self.schema.channels:
            name = re.sub(r"^(?![a-z])", "x", re.sub(r"[^a-z0-9]", "_", modality.lower()))
            taken = {"static", self.output, *self.names.values()}
            self.names[modality] = name + "_" * next(
                n for n in range(99) if name + "_" * n not in taken
            )

    def shapes(self, steps: int | None) -> dict[str, tuple[int | None, ...]]:
        shapes: dict[str, Any] = {
            self.names[m]: (steps, len(c)) for m, c in self.schema.channels.items()
        }
        return shapes | (
            {"static": (len(self.schema.static_names),)} if self.schema.static_names else {}
        )

    def __call__(self, inputs: dict[str, Any]) -> Any:
        preprocessor = self.classifier.preprocessor_
        x = tf.concat([inputs[name] for name in self.names.values()], -1)
        real = between_first_and_last(tf.reduce_any(~tf.math.is_nan(x), -1))
        filled = tf.where(real[..., None], _fill_gaps(x, preprocessor), NAN)
        widths = [len(own) for own in preprocessor.channels.values()]
        prepared = dict(zip(self.names, tf.split(filled, widths, 2), strict=True))
        if "static" in inputs:
            prepared["static"] = standardise(inputs["static"], preprocessor.static_scaler)
        each = []
        for learner, calibration in self.classifier.members_:
            p = learner.model(prepared, training=False)
            logits = tf.math.log(
                tf.maximum(tf.concat([1 - p, p], 1) if p.shape[1] == 1 else p, 1e-8)
            )
            each.append(
                tf.nn.softmax(calibration.slope * logits + calibration.offsets.astype(np.float32))
            )
        return tf.add_n(each) / len(each)

    def examples(self, count: int, steps: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Made-up inputs with gaps and padding, and what the classifier says of them."""
        rng, preprocessor = np.random.default_rng(0), self.classifier.preprocessor_

        def draw(scaler: Any, *shape: int) -> np.ndarray:
            values = scaler.invert(rng.normal(size=(*shape, len(scaler.centre)))).astype(np.float32)
            return np.where(rng.random(values.shape) < 0.2, np.nan, values)

        x, static = draw(preprocessor.scaler, count, steps), draw(preprocessor.static_scaler, count)
        x[0], x[1, steps // 2 :], x[2, : steps // 3] = np.nan, np.nan, np.nan
        frame = pd.DataFrame(static, columns=self.schema.static_names)
        data = Sequences.from_flat(
            x.reshape(count * steps, -1), np.full(count, steps), self.schema.channels, frame
        )
        inputs = {self.names[name]: x[..., span] for name, span in data.spans().items()}
        return inputs | ({"static": static} if static.size else {}), self.classifier.predict_proba(
            data
        )
