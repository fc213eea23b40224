import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import matthews_corrcoef

import zoo
from zoo.layers.batch_norm import BatchNorm
from zoo.models.counting import default_budget
from zoo.models.registry import trainable_parameters
from zoo.models.shapes import resolve_shapes

shapes = st.fixed_dictionaries(
    {
        "modalities": st.lists(st.integers(1, 30), min_size=1, max_size=5).map(
            lambda own: dict(zip("abcde", own, strict=False))
        ),
        "static": st.integers(0, 9),
        "classes": st.integers(2, 6),
    }
)


def test_the_papers_counts_and_table_2():
    assert trainable_parameters(zoo.build("lstm")) == 76_377
    assert trainable_parameters(zoo.build("xlstm")) == 74_777
    plan = zoo.allocate()
    assert plan.widths == {"weight": (15, 29, 57), "sleep": (12, 24, 48), "steps": (2, 3, 5)}
    assert list(plan.cross_widths.values()) == [9, 14, 6, 11, 1, 1]
    for cross, count in [("A", 76_721), ("N", 68_581)]:
        other = zoo.allocate(cross=cross, budget=count)
        assert (other.widths, other.parameters) == (plan.widths, count)
    assert trainable_parameters(zoo.build("dnn")) == 72_001


@given(
    shapes,
    st.integers(16_000, 300_000),
    st.sampled_from([0, 3, 30, 1e5]),
    st.sampled_from("ABN"),
    st.sampled_from(["last", "both"]),
)
@settings(max_examples=15)
def test_a_plan_counts_the_built_model(shape, budget, k, cross, pooling):
    scores = {name: 0.6 + 0.07 * index for index, name in enumerate(shape["modalities"])}
    options = {
        **shape,
        "scores": scores,
        "k": k,
        "cross": cross,
        "budget": budget,
        "pooling": pooling,
    }
    assert (
        trainable_parameters(zoo.build("xlstm", **options))
        == zoo.allocate(**options).parameters
        <= budget
    )


@given(shapes, st.sampled_from(["all", "wsl", "cut"]))
@settings(max_examples=15)
def test_shared_models_fill_the_default_budget(shape, share):
    used = trainable_parameters(zoo.build("shlstm", share=share, **shape))
    assert 0.9 <= used / default_budget(resolve_shapes(**shape)) <= 1


def test_summaries_name_the_streams():
    assert {"weight_lstm1", "weight_to_sleep"} <= {
        layer.name for layer in zoo.build("xlstm").layers
    }
    cut = zoo.build(
        "shlstm",
        share="cut",
        modalities=dict.fromkeys("abc", 1),
        scores={"a": 0.6, "b": 0.9, "c": 0.7},
    )
    assert "b_c_shared1" in [layer.name for layer in cut.layers]


def test_time_advances_over_a_gap_and_zeros_can_be_padding():
    shape = {"modalities": {"a": 2}, "seed": 0}
    model, x = zoo.build("lstm", **shape), np.random.default_rng(0).normal(size=(1, 5, 2))
    gap, zero = x.copy(), x.copy()
    gap[0, 2], zero[0, 2] = np.nan, 0

    def predict(own, values):
        return own.predict_on_batch({"a": values}).item()

    assert predict(model, gap) == predict(model, zero) != predict(model, np.delete(x, 2, 1))
    zero_padded = zoo.build("lstm", pad_value=0, **shape)
    assert predict(zero_padded, np.pad(zero, [(0, 0), (2, 3), (0, 0)])) == predict(model, zero)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("xlsmt", {}, "Did you mean 'xlstm'"),
        ("svm", {}, "Classifier"),
        ("xlstm", {"budget": 500}, "too small.*narrowest"),
        ("xlstm", {"modalities": {"a": 1, "b": 1}, "k": 3}, "scores"),
        ("xlstm", {"scores": {"weight": 0.7}}, "must name the modalities"),
        ("xlstm", {"cross": "C"}, "cross"),
        ("lstm", {"droput": 0.1}, "Did you mean 'dropout'"),
        ("lstm", {"modalities": {"static": 1}}, "static"),
        ("lstm", {"classes": 1}, "classes"),
        ("shlstm", {"shared": ["weight", "slep"]}, "Did you mean 'sleep'"),
        ("esn", {"architecture": "bin"}, "architecture"),
        ("esn", {"units": 300, "budget": 1000}, "budget"),
    ],
)
def test_bad_arguments_name_the_cause(name, options, message):
    with pytest.raises(ValueError, match=message):
        zoo.build(name, **options)


def test_batch_norm_is_right_after_one_batch():
    layer, x = BatchNorm(), np.random.default_rng(0).normal(5, 0.1, (64, 3))
    np.testing.assert_allclose(layer(x, training=True), layer(x), atol=1e-4)


@given(st.integers(2, 4), st.integers(0, 99))
def test_matthews_correlation_matches_scikit_learn(classes, seed):
    rng = np.random.default_rng(seed)
    labels, weights = rng.integers(classes, size=30), rng.random(30)
    p = rng.dirichlet(np.ones(classes), 30)
    metric = keras.metrics.deserialize(
        keras.metrics.serialize(zoo.metrics.MatthewsCorrelation(classes))
    )
    for part in np.split(np.arange(30), 2):
        metric.update_state(labels[part], p[part, 1:] if classes == 2 else p[part], weights[part])
    expected = matthews_corrcoef(labels, p.argmax(axis=1), sample_weight=weights)
    assert float(metric.result()) == pytest.approx(expected, abs=1e-5)
