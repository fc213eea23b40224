"""One self-contained page. All text goes through `escape`."""

import base64
from collections.abc import Sequence
from html import escape

import pandas as pd
from matplotlib.figure import Figure

from zoo.report.canvas import png

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1b1f23; background: white;
       max-width: 84rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin: 2.2rem 0 0; font-size: 1.2rem }
p { max-width: 52rem; color: #444 }
.lead { font-size: 1.2rem; color: inherit; border-left: 4px solid #0072b2; padding-left: 1rem }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: .8rem; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .5rem; border-bottom: 1px solid #ddd; text-align: right }
tbody th { text-align: left; white-space: nowrap }
img { max-width: 100% }
"""


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def table(frame: pd.DataFrame) -> str:
    def shown(value: object) -> str:
        if pd.isna(value) is True:
            return ""
        if isinstance(value, float):
            return format(value, ".4g" if value % 1 else ".0f")
        return str(value)

    with pd.option_context("display.max_colwidth", None):
        markup = frame.astype(object).map(shown).to_html(escape=True, border=0, index_names=False)
    return f'<div class="scroll">{markup}</div>'


class Section:
    """A heading, a sentence on how to read it, and frames or figures."""

    def __init__(self, title: str, note: str, *items: pd.DataFrame | Figure) -> None:
        self.title, self.note, self.items = title, note, items

    def _item(self, item: pd.DataFrame | Figure) -> str:
        if isinstance(item, pd.DataFrame):
            return table(item)
        encoded = base64.b64encode(png(item)).decode()
        return f'<img alt="{escape(self.title)}" src="data:image/png;base64,{encoded}">'

    def __str__(self) -> str:
        return "\n".join(
            [f"<h2>{escape(self.title)}</h2>", paragraph(self.note), *map(self._item, self.items)]
        )


def page(title: str, lead: str, source: str | None, sections: Sequence[Section]) -> str:
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(title)}</title><style>{_STYLE}</style></head><body>",
            f'<h1>{escape(title)}</h1><p class="lead">{escape(lead)}</p>',
            paragraph(source) if source else "",
            *map(str, sections),
            "</body></html>\n",
        ]
    )
