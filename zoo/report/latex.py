"""A table for a paper. It needs the booktabs package."""

import pandas as pd

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "²": r"$^2$",
    "\n": " ",
}


def escape(text: object) -> str:
    return str(text).translate(str.maketrans(_ESCAPES))


def table(cells: pd.DataFrame, caption: str, rule_before: int) -> str:
    """`rule_before` is the row that a line sets apart from those above."""

    def row(first: object, others: pd.Index | pd.Series) -> str:
        # The braces keep a name that starts with [ or * from being read as part of the line break.
        guard = "{}" if str(first).startswith(("[", "*")) else ""
        return " & ".join([guard + escape(first), *map(escape, others)]) + r" \\"

    body = [row(name, values) for name, values in cells.iterrows()]
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{escape(caption)}}}"]
    lines += [
        rf"\begin{{tabular}}{{l{'r' * cells.shape[1]}}}",
        r"\toprule",
        row("Model", cells.columns),
    ]
    lines += [r"\midrule", *body[:rule_before], r"\midrule", *body[rule_before:], r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", r"\end{table}", ""])
