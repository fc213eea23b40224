"""Each option of the readers, data sets and results is described, and a typo in one is named."""

import inspect
import re
from dataclasses import fields

import pytest

import zoo
from tests.helpers import COLUMNS, stays
from zoo.data.tables.frames import TableOptions, WindowOptions
from zoo.data.tables.measurements import Layout
from zoo.study.classification import ClassificationResult


def options_of(function):
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.default is not each.empty]


PUBLIC = [
    *(getattr(zoo.datasets, name) for name in zoo.datasets.__all__),
    *(getattr(zoo.report, name) for name in zoo.report.__all__),
    *(method for name, method in inspect.getmembers(ClassificationResult) if name[0] != "_"),
]
WITH_OPTIONS = [each for each in PUBLIC if inspect.isfunction(each) and options_of(each)]


@pytest.mark.parametrize("function", WITH_OPTIONS, ids=lambda function: function.__qualname__)
def test_options_are_described_and_suggested(function):
    for name in options_of(function):
        assert re.search(rf"`{name}\b|\b{name}:", function.__doc__), name
        with pytest.raises(TypeError, match=f"Did you mean '{name}'"):
            function(**{name + name[-1]: None})


def test_a_tables_keywords_are_typed_and_described():
    layout = {field.name for field in fields(Layout) if field.init}
    assert TableOptions.__annotations__.keys() == layout | WindowOptions.__annotations__.keys()
    entries = re.findall(r"^ {4}(\w[\w, ]*):", inspect.getdoc(zoo.read_table), re.MULTILINE)
    described = {name for entry in entries for name in entry.split(", ")}
    assert described >= {*TableOptions.__annotations__, *options_of(zoo.read_table)}


def test_a_tables_misspelt_keyword_is_named_before_any_file_is_read():
    for typo, meant in [("modalites", "modalities"), ("encodng", "encoding")]:
        with pytest.raises(ValueError, match=f"Did you mean '{meant}'"):
            zoo.read_table("absent.csv", **{typo: None})
    with pytest.raises(ValueError, match="Did you mean 'window'"):
        zoo.Sequences.from_frame(stays(), **COLUMNS, windw="2D")
