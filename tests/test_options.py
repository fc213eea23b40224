"""Every option of a model can be found: in a signature, with a type and a description."""

import inspect
import re
from typing import Any

import pytest
from sklearn.base import clone

import tuning
import zoo
from tests.helpers import toy
from zoo.estimators.blend import BlendedClassifier
from zoo.estimators.choice import BY_TASK
from zoo.models import registry
from zoo.options import parameters_of
from zoo.training.settings import Settings

BUILT_IN = [spec for spec in registry.specs() if spec.built_in]
CALLS = [*BY_TASK.values(), zoo.compare, tuning.search, tuning.Tuned, zoo.build, zoo.allocate]
CALLS += [zoo.windows, zoo.Recording, zoo.Sequences, zoo.Pairs, zoo.read_table]


def named(call):
    parameters = inspect.signature(call).parameters.values()
    return {each.name: each for each in parameters if each.kind != each.VAR_KEYWORD}


@pytest.mark.parametrize("task", BY_TASK)
def test_an_estimators_signature_has_its_models_options_and_no_others(task):
    kind, every = BY_TASK[task], set()
    for spec in (spec for spec in BUILT_IN if task in spec.tasks):
        every |= set(kind(spec.name).get_params())
    assert every == set(named(kind))
    assert every - {"model", "warm_start", "callbacks"} <= set(named(zoo.compare))
    assert every - {"warm_start", "callbacks"} <= set(named(tuning.search))


def test_build_has_every_builders_options():
    for spec in (spec for spec in BUILT_IN if spec.kind != "baseline"):
        assert set(spec.option_names) <= set(named(zoo.build))


def test_a_settings_type_is_the_one_that_is_checked():
    shown = named(zoo.compare)
    for name, setting in parameters_of(Settings).items():
        assert shown[name].annotation in (setting.annotation, setting.annotation | None), name


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.__name__)
def test_options_have_a_type_a_description_and_an_example(call):
    text = inspect.getdoc(call)
    assert ">>> " in text
    for name, parameter in named(call).items():
        assert parameter.annotation not in (parameter.empty, Any), name
        if parameter.default is not parameter.empty:
            assert re.search(rf"`{name}\b|\b{name}[:,]", text), name


def test_a_misspelt_option_is_named(breathing):
    data = toy()
    for call, meant in [
        (lambda: zoo.Classifier("lstm", epoch=2).fit(data), "epochs"),
        (lambda: zoo.Classifier("gbdt", sed=2).fit(data), "seed"),
        (lambda: zoo.Regressor("linear", rigde=2).fit(data), "ridge"),
        (lambda: zoo.Ranker("esn", leak=0.5).fit(breathing), "leaky"),
        (lambda: zoo.compare(["gbdt"], data, tres=2), "trees"),
        (lambda: zoo.compare(["gbdt"], data, fold=2), "folds"),
        (lambda: tuning.search(data, model="gbdt", max_trial=2), "max_trials"),
        (lambda: zoo.build("xlstm", clases=2), "classes"),
        (lambda: zoo.allocate(budjet=2), "budget"),
        (lambda: zoo.windows([], "30s", strid="1s"), "stride"),
        (lambda: zoo.Recording({}, beat=[]), "beats"),
        (lambda: zoo.Sequences({}, label=[]), "labels"),
        (lambda: zoo.Pairs([], [], group=[]), "groups"),
        (lambda: zoo.hrv.features([], units="s"), "unit"),
    ]:
        with pytest.raises((TypeError, ValueError), match=f"Did you mean '{meant}'"):
            call()


def test_options_are_attributes():
    classifier = zoo.Classifier("gbdt")
    assert classifier.trees == 400
    assert not hasattr(classifier, "epochs")
    classifier.trees = 3
    assert clone(classifier).fit(toy()).build_options_["trees"] == 3


def test_a_blend_has_no_one_models_attributes():
    blend = BlendedClassifier(
        {"a": {"model": "gbdt"}, "b": {"model": "linear"}}, {"a": 0.5, "b": 0.5}
    )
    assert isinstance(blend.fit(toy()), zoo.Classifier)
    assert not any(hasattr(blend, name) for name in ("model_", "history_", "spec"))
    with pytest.raises(ValueError, match="no option 'trees'"):
        blend.set_params(trees=3).fit(toy())
