"""A preparation gives the same on arrays, with its Numba twins, as on tensors in an export."""

import keras
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import toy, two_rates
from zoo.engine.tensors import TENSORS
from zoo.transforms.base import batch_from_tensors
from zoo.transforms.operations import ARRAYS
from zoo.transforms.preparation import Inputs, Preparation


@given(st.integers(0, 999), st.integers(2, 300))
def test_spectra_on_tensors_equal_scipys(seed, length):
    x = np.random.default_rng(seed).normal(size=(2, 3, length)).astype("f")
    power = ARRAYS.power_spectrum(x, 2 * length)
    found = TENSORS.power_spectrum(keras.ops.convert_to_tensor(x), 2 * length)
    np.testing.assert_allclose(found, power, atol=1e-5 * power.max())
    echo = TENSORS.autocorrelation(keras.ops.convert_to_tensor(power), length)
    np.testing.assert_allclose(
        echo[0, 0], np.correlate(*[x[0, 0]] * 2, "full")[length - 1 :], atol=1e-3
    )


@settings(max_examples=10)
@given(
    st.integers(0, 999),
    st.booleans(),
    st.sampled_from(["robust", "standard"]),
    st.sampled_from(["forward", "mean"]),
)
def test_arrays_and_tensors_are_prepared_alike(seed, dense, scaling, fill):
    data = two_rates(12, seed) if dense else toy(12, seed=seed, gaps=0.5)
    front_end, strides = ("summaries", {"acc": 8, "hr": 1}) if dense else ("none", {})
    inputs = Inputs("steps", scaling, fill, "both", front_end, strides, False, "all")
    preparation, prepared = Preparation.fit(data, inputs)
    raw = {name: keras.ops.convert_to_tensor(x) for name, x in data.inputs().items()}
    batch = preparation.apply(batch_from_tensors(raw, data.paces, TENSORS), TENSORS)
    np.testing.assert_allclose(batch.features, prepared.features, atol=1e-4)
    for name, signal in batch.signals.items():
        np.testing.assert_allclose(np.swapaxes(signal, 1, 2), prepared.inputs()[name], atol=1e-4)
