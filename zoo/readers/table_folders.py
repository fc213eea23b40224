"""A folder or pattern of tables: its files, whose each is, and their rows."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from zoo.data.tables import table_file
from zoo.data.tables.table_file import explaining, fold, parse_text, read_cells, text_of_file
from zoo.files import SUBJECT, PathLike, matching

_SUFFIXES = {".csv", ".tsv", ".psv", ".txt", ".xlsx", ".xlsm", ".parquet", ".pq"}
_DATE = re.compile(r"(?<!\d)(19|20)\d\d-?[01]\d-?[0-3]\d|\d\d?[-.]\d\d?[-.](19|20)\d\d")
Holdings = dict[Path, frozenset[str]]  # the chosen columns that each file has


def table_files(path: PathLike) -> list[Path]:
    """The tables in a folder, or the files that match a pattern."""
    path = Path(path).expanduser()
    if path.is_dir():
        files = [f for f in path.rglob("*") if _SUFFIXES & {s.lower() for s in f.suffixes[-2:]}]
    else:
        files = matching(path)
    files = [file for file in files if file.is_file() and not file.name.startswith((".", "~$"))]
    files = [file for file in files if file.stat().st_size]  # apps leave empty ones beside the data
    if not files:
        raise FileNotFoundError(f"There is no file {path}, and no table in it or matching it.")
    return sorted(files)


def read_many(
    paths: Sequence[Path],
    wanted: Sequence[str],
    encoding: str | None,
    sheet: str | None,
    names: Sequence[str] | None,
) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """Tables, and for each row its position in `paths`.

    Text files that begin with the same header are parsed as one, since there may be thousands.
    """
    alike: dict[str, dict[int, str]] = {}
    folded = set(map(fold, wanted))
    for number, path in enumerate(paths):
        if (
            paths[1:]
            and not names
            and path.suffix.lower() not in (*table_file.PARQUET, *table_file.WORKBOOKS)
        ):
            with explaining(path, encoding):
                header, _, body = text_of_file(path, encoding or "utf-8-sig").partition("\n")
            known = (
                header in alike or len(folded & set(map(fold, re.split(r'[,;\t|"]', header)))) > 1
            )
            if known and '"' not in body:  # without quotes, a line is a row
                alike.setdefault(header, {})[number] = body.rstrip("\n") + "\n"
                continue
        frame = read_cells(path, wanted, encoding, sheet, names)
        yield frame, np.full(len(frame), number)
    for header, bodies in alike.items():
        first, sizes = paths[next(iter(bodies))], [body.count("\n") for body in bodies.values()]
        with explaining(first, encoding):
            frame = parse_text("".join([header, "\n", *bodies.values()]), wanted, first)
        rows = np.concatenate([np.arange(2, size + 2) for size in sizes])
        yield frame.set_axis(rows), np.repeat(list(bodies), sizes)


def stem_of(file: Path) -> str:
    return re.sub(r"\.(gz|bz2|xz)$", "", file.name).rpartition(".")[0] or file.name


def _captured(pattern: str, file: Path) -> str:
    """What `{subject}` stands for in this file's path."""
    wildcards = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]", SUBJECT: "(?P=subject)"}
    pieces = re.split(r"(\*\*/|\*|\?|\[[^]]+\]|\{subject\})", Path(pattern).expanduser().as_posix())
    expression = "".join(
        wildcards.get(piece, piece.replace("[!", "[^")) if index % 2 else re.escape(piece)
        for index, piece in enumerate(pieces)
    )
    match = re.fullmatch(
        expression.replace("(?P=subject)", "(?P<subject>[^/]+)", 1), file.as_posix()
    )
    if match is None:
        raise ValueError(f"{file} doesn't have the same name for each {SUBJECT} of {pattern}.")
    return match["subject"]


def _are_sensors(owners: dict[Path, str], holdings: Holdings) -> bool:
    """Whether no two files of one owner hold the same column."""
    held = defaultdict[str, list[str]](list)
    for file, owner in owners.items():
        held[owner] += holdings[file]
    return all(len(names) == len(set(names)) for names in held.values())


def _folders(files: Sequence[Path], root: Path) -> dict[Path, str]:
    names = {folder: folder.relative_to(root).as_posix() for folder in {f.parent for f in files}}
    return {file: names[file.parent] for file in files}


def _name_visits(names: set[str]) -> bool:
    """Whether names are like A_mon, A_tue, B_mon: a part that repeats, then a visit or a date."""
    words = [re.split(r"[-_ .()]+", name) for name in names]
    for size in range(1, max(map(len, words))):
        heads, rests = {tuple(w[:size]) for w in words}, ["-".join(w[size:]) for w in words]
        visits = len(set(rests)) < len(rests) or all(map(_DATE.search, rests))
        if 1 < len(heads) < len(names) and visits:
            return True
    return False


def _subjects(files: Sequence[Path], holdings: Holdings, root: Path) -> dict[Path, str] | None:
    """By the file's name or its folder's. None if one person's files could get two names."""
    by_name = {file: stem_of(file) for file in files}
    folders = _folders(files, root)
    names_repeat = len(set(by_name.values())) < len(files)
    kinds = set(holdings.values())
    several_sensors = len(kinds) > 1 and sum(map(len, kinds)) == len(frozenset().union(*kinds))
    if not (names_repeat or several_sensors):
        # Folders of sites or sets are few and full. Those of people are many, or hold dates.
        count = len(set(folders.values()))
        of_people = len(files) <= 2 * count**2 or all(
            file.parent.name in name or _DATE.search(name) for file, name in by_name.items()
        )
        unclear = (1 < count < len(files) and of_people) or _name_visits(set(by_name.values()))
        return None if unclear else by_name
    if several_sensors and names_repeat and _are_sensors(by_name, holdings):
        return by_name
    alone = root.resolve().name
    by_folder = {file: alone if name == "." else name for file, name in folders.items()}
    tops = {folder.partition("/")[0] for folder in folders.values()}
    one_level = len(tops) == len(set(folders.values())) and not _name_visits(tops)
    return by_folder if one_level and _are_sensors(by_folder, holdings) else None


def owners_of(path: PathLike, holdings: Holdings) -> tuple[dict[Path, str], dict[Path, str]]:
    """Each file's recording, and its subject. A recording may have a file for each sensor."""
    files = list(holdings)
    root = Path(os.path.commonpath([f.absolute() for f in {file.parent for file in files}]))
    root = root if files[0].is_absolute() else Path(os.path.relpath(root))
    if SUBJECT not in str(path):
        subjects = _subjects(files, holdings, root)
        if subjects is None:
            shown = ", ".join(file.relative_to(root).as_posix() for file in files[:3])
            raise ValueError(
                f"It isn't clear which of the files {shown}, ... are one person's. Say where the "
                f"subject's name stands, as in '{root}/{SUBJECT}/*.csv', '{root}/*/{SUBJECT}.csv' "
                f"or '{root}/{SUBJECT}_*.csv'; or '{root}/**/{SUBJECT}.csv' if each is another's."
            )
        return subjects, subjects
    subjects = {file: _captured(str(path), file) for file in files}
    places = _folders(files, root)
    by_folder = {
        file: place if subjects[file] in place else f"{subjects[file]}/{place}"
        for file, place in places.items()
    }
    by_file = {file: f"{places[file]}/{stem_of(file)}".removeprefix("./") for file in files}
    recordings = (owners for owners in (subjects, by_folder) if _are_sensors(owners, holdings))
    return next(recordings, by_file), subjects
