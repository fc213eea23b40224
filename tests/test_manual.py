"""The manual's Python samples and the notebooks run, its commands parse, and its links work."""

import re
import shlex
from urllib.parse import unquote, urlsplit

import nbclient
import nbformat
import pytest

from tests.helpers import ROOT, stays
from zoo.models import registry
from zoo_cli.arguments import make_parser

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
SAMPLE = re.compile(r"```python\n(.*?)```(?:\s*```text\n(.*?)```)?", re.DOTALL)
TOKEN = re.compile(r"(?P<decimal>-?\d+\.\d*(?:e[-+]\d+)?)|\w+|\.{3}|\S")
# Another CPU or thread count rounds in another order, which can move a trained model's outputs
# across the rounding of a second decimal.
TOLERANCE = {"abs": 0.015, "rel": 0.002}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def tokens(text):
    return [float(found[0]) if found["decimal"] else found[0] for found in TOKEN.finditer(text)]


def is_as_shown(printed, shown):
    """Words and whole numbers are exact, and spacing is free. A final ... stands for the rest."""
    found, expected = tokens(printed), tokens(shown)
    if len(expected) > 1 and expected[-1] == "...":
        expected.pop()
        found = found[: len(expected)]
    return found == [x if isinstance(x, str) else pytest.approx(x, **TOLERANCE) for x in expected]


@pytest.mark.parametrize(
    ("shown", "passes"),
    [
        ("gbdt wins\n5 folds: [0.71  0.3 ]", True),
        ("gbdt wins 5 folds: ...", True),
        ("lstm wins 5 folds: [0.7 0.3]", False),
        ("gbdt wins 4 folds: [0.7 0.3]", False),
        ("gbdt wins 5 folds: [0.72 0.3]", False),
        ("gbdt wins 5 folds: [-0.7 0.3]", False),
        ("gbdt wins 5 folds:", False),
        ("...", False),
        ("", False),
    ],
)
def test_stale_output_is_told_from_rounding(shown, passes):
    assert is_as_shown("gbdt wins 5 folds: [0.7 0.3]", shown) == passes


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.stem)
def test_python_samples_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_specs", dict(registry._specs))
    stays().to_csv("stays.csv", index=False)
    printed, stale = [], []
    # Only a sample's own prints count, and not another library's progress.
    names = {
        "__name__": "sample",
        "print": lambda *items: printed.append(" ".join(map(str, items))),
    }
    for code, shown in SAMPLE.findall(page.read_text(encoding="utf-8")):
        printed.clear()
        exec(compile(code, str(page), "exec"), names)
        if not is_as_shown(text := "\n".join(printed), shown):
            stale.append(f"{page.name} shows:\n{shown or 'no text block'}\nbut prints:\n{text}")
    assert not stale, "\n\n".join(stale)


def test_commands_parse():
    lines = "".join(block for page in PAGES for block in blocks(page, "sh")).replace("\\\n", "")
    commands = [line for line in lines.splitlines() if line.startswith("zoo ")]
    assert len(commands) > 10
    for line in commands:
        assert make_parser().parse_args(shlex.split(line, comments=True)[1:]).command in line


def prose(path):
    """A page's or notebook's Markdown, without its blocks of code."""
    if path.suffix == ".ipynb":
        cells = nbformat.read(path, 4).cells
        text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    else:
        text = path.read_text(encoding="utf-8")
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def anchors(path):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text.strip().lower()).replace(" ", "-") for text in headings}


def dead_links(path):
    """Of those that lead into the repository."""
    dead = []
    for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`]*`", "", prose(path))):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = path.parent / unquote(url.path) if url.path else path
        if not target.exists() or (url.fragment and url.fragment not in anchors(target)):
            dead.append(link)
    return dead


def test_dead_links_are_found(tmp_path):
    (tmp_path / "b.md").write_text("## The `fit` call\n```sh\n# comment\n```\n")
    alive, dead = ["#top", "b.md", "b.md#the-fit-call"], ["#gone", "c.md", "b.md#comment"]
    (tmp_path / "a.md").write_text("# Top\n" + " ".join(f"[x]({link})" for link in alive + dead))
    assert dead_links(tmp_path / "a.md") == dead


@pytest.mark.parametrize("path", [*PAGES, ROOT / "CHANGELOG.md", *NOTEBOOKS], ids=lambda p: p.stem)
def test_links_lead_somewhere(path):
    assert dead_links(path) == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_run_and_are_stored_with_their_plots(path, tmp_path):
    def plots(notebook):
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        return sum("image/png" in output.get("data", {}) for output in outputs)

    notebook = nbformat.read(path, 4)
    stored = plots(notebook)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    assert plots(notebook) == stored > 0
