"""Results go to standard output or a file, and the rest to standard error."""

import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from zoo.files import atomic_path, csv_text, write_csv
from zoo.report.folder import check_report_folder, report_files
from zoo.storage import archive, model_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def say(text: object) -> None:
    print(text, file=sys.stderr)


def emit(
    frame: pd.DataFrame, path: Path | None, plot: Callable[[], "Figure"] | None = None
) -> None:
    """As CSV, or if there is a `plot` and the path isn't a CSV's, as that figure."""
    if path is None:
        sys.stdout.write(csv_text(frame))
        return
    if plot is None or path.suffix.lower() == ".csv":
        write_csv(path, frame)
    else:
        with atomic_path(path) as temporary:
            plot().savefig(temporary, format=path.suffix[1:] or "png", dpi=150)
    say(f"Wrote {path}")


def check_outputs(arguments: Namespace) -> None:
    """A model replaces only a model, a table no model, and a report only a report."""
    given, command = vars(arguments), arguments.command
    for key in ("out", "save", "importance"):
        if (path := given.get(key)) is None or command == "export":
            continue
        if command in ("compare", "demo"):
            check_report_folder(path)
            for file in report_files(path):
                if file.exists() and any(map(file.samefile, arguments.inputs)):
                    raise ValueError(f"{file} is an input, and the report would replace it.")
        elif key == "save" or command in ("fit", "tune"):
            model_file.check_target(path)
        elif path.is_file() and archive.is_model_file(path):
            raise FileExistsError(f"{path} is a model file, so it is left as it is.")
