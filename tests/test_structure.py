"""The rules of docs/architecture.md."""

import ast
import graphlib
import re
from collections import Counter

from tests.helpers import ROOT
from zoo.models import registry

SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("zoo", "tuning", "zoo_cli")
    for path in (ROOT / package).rglob("*.py")
}
TREES = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in SOURCES.items()}


def imports(module):
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole in SOURCES else node.module


def folder(module):
    return module.removeprefix("zoo.").partition(".")[0]


def test_imports_point_down_the_documented_layout():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    order = re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE)
    folders = {path.parent.name for path in (ROOT / "zoo").glob("*/__init__.py")}
    assert set(order) == folders | {"tuning", "zoo_cli"}
    for module in SOURCES:
        if folder(module) in order:
            rank, used = order.index(folder(module)), set(map(folder, imports(module)))
            assert not used & set(order[:rank]), module
            assert rank < order.index("transforms") or not used & {"keras", "tensorflow"}, module


def test_no_import_cycle():
    graph = {module: set(imports(module)) & set(SOURCES) - {module} for module in SOURCES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(SOURCES)


def test_only_a_models_own_file_tests_its_name():
    names = {spec.name for spec in registry.specs() if spec.built_in}
    for module, tree in TREES.items():
        tested = {
            part.value
            for node in ast.walk(tree)
            if isinstance(node, ast.Compare)
            for part in ast.walk(node)
            if isinstance(part, ast.Constant)
        }
        allowed = module == "zoo.storage.format1"
        assert allowed or tested & names <= {module.removeprefix("zoo.models.")}, module


def test_a_class_name_means_one_thing():
    classes = [
        node for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef)
    ]
    counts = Counter(node.name for node in classes)
    assert [name for name, count in counts.items() if count > 1] == []


def test_only_storage_knows_of_old_formats():
    for module in SOURCES:
        old = {name for name in imports(module) if re.search(r"\.(format\d|old_\w+)$", name)}
        assert not old or folder(module) == "storage", module
