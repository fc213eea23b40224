"""The manual's Python samples and the notebooks run, and its commands parse."""

import re
import shlex

import nbclient
import nbformat
import pytest

from tests.helpers import ROOT, stays
from zoo.models import registry
from zoo_cli.arguments import make_parser

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.stem)
def test_python_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_specs", dict(registry._specs))
    stays().to_csv("stays.csv", index=False)
    names = {"__name__": "sample"}
    exec(compile("\n".join(blocks(page, "python")), str(page), "exec"), names)
    assert "zoo" in names


def test_commands_parse_and_links_lead_somewhere():
    commands = 0
    for page in PAGES:
        for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
            if line.startswith("zoo "):
                commands += bool(make_parser().parse_args(shlex.split(line, comments=True)[1:]))
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    assert commands > 10


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_run_and_are_stored_with_their_plots(path, tmp_path):
    def plots(notebook):
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        return sum("image/png" in output.get("data", {}) for output in outputs)

    notebook = nbformat.read(path, 4)
    stored = plots(notebook)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    assert plots(notebook) == stored > 0
