import argparse
from functools import partial

from benchmarks import (
    accuracy,
    ingredients,
    ranking,
    recordings,
    recurrent,
    scaling,
    searches,
    starting,
)

SPEED = [recurrent.steps, recurrent.shapes, recurrent.ragged, searches.search, searches.memory]
SPEED += [ranking.esn, ranking.elm, ranking.hrv]
ON_REQUEST = [searches.study, scaling.scaling, recordings.recordings, recordings.results]
ON_REQUEST += [
    starting.starting,
    recordings.cutting,
    accuracy.accuracy,
    ingredients.ingredients,
    ingredients.stopping,
    ingredients.rankers,
]

if __name__ == "__main__":
    parts = {part.__name__: part for part in SPEED + ON_REQUEST}
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Runs the zoo and its peers in turn. Without names: every part up to hrv.",
        epilog="\n".join(f"{name:12}{part.__doc__}" for name, part in parts.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART")
    add = parser.add_argument_group("accuracy").add_argument
    add("--task", nargs="+", choices=accuracy.TASKS, default=accuracy.TASKS)
    add("--only", nargs="+", choices=accuracy.CONTENDERS, default=list(accuracy.CONTENDERS))
    add("--seconds", type=float, help="for each search; default: 180, or 600 for sepsis")
    arguments = parser.parse_args()
    chosen = arguments.parts or [part.__name__ for part in SPEED]
    if unknown := set(chosen) - set(parts):
        parser.error(f"unknown parts: {sorted(unknown)}")
    parts["accuracy"] = partial(
        accuracy.accuracy, arguments.task, arguments.only, arguments.seconds
    )
    for name in chosen:
        parts[name]()
