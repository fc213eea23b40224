"""The PhysioNet/Computing in Cardiology Challenge 2012: the first 48 hours of ICU stays."""

import io

import numpy as np
import pandas as pd

from zoo.data.sequences import Sequences
from zoo.datasets.sources import locate
from zoo.errors import check_choice
from zoo.files import PathLike
from zoo.keywords import suggests_keywords
from zoo.readers.archives import read_matching

URL = "https://www.physionet.org/files/challenge-2012/1.0.0"
CREDIT = (
    "PhysioNet/CinC Challenge 2012 (Silva et al. 2012; Goldberger et al. 2000), "
    "Open Data Commons Attribution License 1.0."
)
MODALITIES = {
    "circulation": ["HR", "SysABP", "DiasABP", "MAP", "NISysABP", "NIDiasABP", "NIMAP"],
    "respiration": ["RespRate", "FiO2", "MechVent", "SaO2", "PaO2", "PaCO2", "pH"],
    "bedside": ["GCS", "Temp", "Urine", "Weight"],
    "labs": [
        *("Albumin", "ALP", "ALT", "AST", "Bilirubin", "BUN", "Cholesterol", "Creatinine"),
        *("Glucose", "HCO3", "HCT", "K", "Lactate", "Mg", "Na", "Platelets"),
        *("TroponinI", "TroponinT", "WBC"),
    ],
}
_UNITS = {1: "coronary", 2: "cardiac surgery", 3: "medical", 4: "surgical"}
_HOURS = 48


@suggests_keywords
def physionet2012(
    folder: PathLike | None = None, subset: str = "a", *, download: bool = False
) -> Sequences:
    """Hourly means of 37 variables in four modalities. The label is death in hospital.

    `subset` is "a", "b" or "c". `folder` holds the publisher's `set-a` (a folder or an archive) and
    `Outcomes-a.txt`; `download=True` fetches them. Static features are age, gender, height and
    type of ICU. Negative values mean unknown.
    """
    check_choice("subset", subset, ("a", "b", "c"))
    names = (f"set-{subset}.tar.gz", f"Outcomes-{subset}.txt")
    urls = {name: f"{URL}/{name}" for name in names}
    root = locate("physionet2012", folder, download, urls, CREDIT)
    files = read_matching(root, f"set-{subset}/[0-9]*.txt", f"set-{subset}*")
    ids = np.array([int(path.stem) for path in files])
    bodies = [text.partition(b"\n")[2].strip() + b"\n" for text in files.values()]
    rows = pd.read_csv(
        io.BytesIO(b"".join(bodies).replace(b":", b",")),
        names=["hour", "minute", "name", "value"],
        dtype={"name": "category"},
        skip_blank_lines=False,
    )
    rows["stay"] = np.repeat(np.arange(len(ids)), [body.count(b"\n") for body in bodies])
    rows = rows[rows["value"] >= 0]

    variables = pd.Index([name for own in MODALITIES.values() for name in own])
    channel = variables.get_indexer(pd.Index(rows["name"]))
    step = rows["stay"] * _HOURS + rows["hour"].clip(upper=_HOURS - 1).astype(int)
    cell = (step * len(variables) + channel)[channel >= 0]
    size = len(ids) * _HOURS * len(variables)
    counts = np.bincount(cell, minlength=size)
    means = np.bincount(cell, rows["value"][channel >= 0], size) / np.where(counts, counts, np.nan)

    static = pd.DataFrame(index=range(len(ids)))
    for name in ("Age", "Gender", "Height", "ICUType"):
        static[name] = rows[rows["name"] == name].groupby("stay")["value"].first()
    static["ICUType"] = static["ICUType"].map(_UNITS)
    outcomes = pd.read_csv(io.BytesIO(next(iter(read_matching(root, names[1]).values()))))
    labels = outcomes.set_index("RecordID")["In-hospital_death"].reindex(ids)
    values, lengths = means.reshape(-1, len(variables)), np.full(len(ids), _HOURS)
    data = Sequences.from_flat(values, lengths, MODALITIES, static, labels, ids=ids)
    return data.replace(source=CREDIT)
