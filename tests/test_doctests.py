"""The examples in the source's docstrings print what they show."""

import doctest
import importlib

import pytest

from tests.helpers import ROOT
from zoo.models import registry

MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("zoo", "tuning")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_specs", dict(registry._specs))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    # Without the module's own names, an example must import what a user would have to.
    result = doctest.testmod(
        importlib.import_module(name), globs={}, verbose=False, optionflags=flags
    )
    assert result.attempted > 0
    assert result.failed == 0
