import argparse

from benchmarks import accuracy, ranking, recurrent, scaling, searches

SPEED = [recurrent.steps, recurrent.shapes, recurrent.ragged, searches.search, searches.memory]
SPEED += [ranking.esn, ranking.elm, ranking.hrv]
ON_REQUEST = [
    searches.study,
    scaling.scaling,
    accuracy.choices,
    accuracy.physionet,
    accuracy.activity,
    accuracy.rankers,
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
    chosen = parser.parse_args().parts or [part.__name__ for part in SPEED]
    if unknown := set(chosen) - set(parts):
        parser.error(f"unknown parts: {sorted(unknown)}")
    for name in chosen:
        parts[name]()
