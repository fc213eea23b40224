"""A study's conclusion in words. It says first whether any model beats the references."""

from collections.abc import Iterable, Mapping

import pandas as pd

from zoo.study.references import CHANCE, LAST_VALUE, MEAN, RUNNING_MEAN
from zoo.tasks.scores import METRIC_NAMES

_LEVEL = 0.05
_SPOKEN = {
    CHANCE: "chance",
    MEAN: "chance (always predicting the mean)",
    LAST_VALUE: "the subject's own last value",
    RUNNING_MEAN: "the subject's own running mean",
}


def _joined(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def _against_references(
    scores: pd.Series, p_values: pd.DataFrame, spoken: Mapping[str, str], metric: str
) -> str:
    wins = p_values < _LEVEL
    if (winners := wins.all(axis="columns")).any():
        verb = "beats" if winners.sum() == 1 else "beat"
        return (
            f"{_joined(wins.index[winners])} {verb} every reference: "
            f"{_joined(spoken[r] for r in wins.columns)}."
        )
    plain = wins.columns[0]
    if not wins[plain].any():
        others = [f"{spoken[r]} ({scores[r]:.3f})" for r in wins.columns[1:] if not wins[r].any()]
        rest = f", nor {' or '.join(others)}" if others else ""
        return f"No model beats {spoken[plain]}, whose {metric} is {scores[plain]:.3f}{rest}."
    unbeaten = wins.columns[~wins.any()]
    listed = " or ".join(f"{spoken[r]}, whose {metric} is {scores[r]:.3f}," for r in unbeaten)
    better = wins.index[wins[plain]]
    return (
        f"No model beats {listed or 'all of the references,'} though {_joined(better)} "
        f"{'beats' if len(better) == 1 else 'beat'} chance."
    )


def conclusion_of(
    table: pd.DataFrame,
    metric: str,
    best: str,
    p_values: pd.DataFrame,
    named: Mapping[str, str],
    where: str,
) -> str:
    """`p_values` is (models, references), and `named` says more about a reference."""
    name = METRIC_NAMES[metric].replace("Pair", "pair")
    spoken = {r: named.get(r) or _SPOKEN.get(r, f"the {r}") for r in p_values.columns}
    text = _against_references(table[metric], p_values, spoken, name)
    score, tested = f"{table[metric][best]:.3f} {where}", table["p_corrected"].dropna()
    if not (p_values.iloc[:, 0] < _LEVEL).any():
        text += f" The {name} of {best} is {score}, which these subjects can't tell from chance."
        if len(p_values) > 1:
            text += " So the models' order means nothing."
    elif tested.empty:
        text += f" The {name} of {best} is {score}."
    else:
        beaten, level = (
            ", ".join(tested.index[side]) for side in (tested < _LEVEL, tested >= _LEVEL)
        )
        clauses = [f"is significantly better than {beaten}"] if beaten else []
        if level:
            clauses.append(f"can't be told apart from {level}")
        text += (
            f" Among the models, {best} has the best {name}, {score}; it {', but '.join(clauses)}."
        )
    text += " Tests are corrected, at 5%."
    for model, count in table["failed_folds"].items():
        if count:
            text += f" {model} failed in {count} of the folds."
    return text
