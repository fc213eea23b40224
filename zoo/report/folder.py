"""Writing a report into a folder, without replacing anything that isn't an earlier report's."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from zoo.files import PathLike, write_csv, write_text

TITLE = "Model comparison"
TABLES = (
    *("table", "folds", "predictions", "intervals", "differences", "worth", "importance"),
    *("trials", "runs", "scores", "references"),
)


def _begins(file: Path, text: str, leeway: int = 0) -> bool:
    with file.open("rb") as opened:
        return text.encode() in opened.read(len(text) + leeway)


def report_files(directory: PathLike, tables: Iterable[str] = TABLES) -> list[Path]:
    folder = Path(directory).expanduser()
    return [folder / "index.html", *(folder / f"{name}.csv" for name in tables)]


def check_report_folder(directory: PathLike, tables: Iterable[str] = TABLES) -> None:
    """A table is ours if our page is beside it, and if it starts with the column "model"."""
    page, *others = report_files(directory, tables)
    our_page = page.is_file() and _begins(page, f"<title>{TITLE}</title><style>", leeway=200)
    for file in (page, *others):
        ours = our_page and file.is_file() and (file == page or _begins(file, "model,"))
        if file.exists() and not ours:
            raise FileExistsError(
                f"{file} is not part of an earlier report, and the report would replace it. "
                "Choose another folder."
            )


def write_report(directory: PathLike, page: str, frames: Mapping[str, pd.DataFrame]) -> Path:
    check_report_folder(directory, frames)
    index, *files = report_files(directory, frames)
    write_text(index, page)  # first, so that an interrupted report is still recognised
    for file, frame in zip(files, frames.values(), strict=True):
        write_csv(file, frame)
    return index
