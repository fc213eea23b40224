"""Two sets of bedside recordings: the 2019 sepsis challenge, and BIDMC's pulse waves."""

import io
import re
from typing import cast

import numpy as np
import pandas as pd

from zoo.data.recording import Readings, Recording
from zoo.datasets.sources import locate
from zoo.files import PathLike
from zoo.keywords import suggests_keywords
from zoo.readers.archives import read_matching

SEPSIS_URL = "https://archive.physionet.org/users/shared/challenge-2019/training_setA.zip"
SEPSIS_CREDIT = (
    "PhysioNet/CinC Challenge 2019 (Reyna et al. 2019), doi:10.13026/v64v-d857, CC BY 4.0."
)
BIDMC_URL = "https://physionet.org/content/bidmc/get-zip/1.0.0/"
BIDMC_CREDIT = (
    "BIDMC PPG and Respiration Dataset (Pimentel, Johnson, Charlton and Clifton), "
    "doi:10.13026/C2208R, Open Data Commons Attribution License 1.0."
)
_VITALS = ["HR", "O2Sat", "Temp", "SBP", "MAP", "DBP", "Resp", "EtCO2"]
_STATIC = ["Age", "Gender", "Unit1", "Unit2", "HospAdmTime"]
_BIDMC_HZ = 125


@suggests_keywords
def physionet2019(folder: PathLike | None = None, *, download: bool = False) -> list[Recording]:
    """A recording for each patient in `folder`, by the hour since admission to the unit.

    The signals are "vitals", "labs", "ICULOS" (that hour) and "SepsisLabel", which turns 1 six
    hours before onset. A subject is the number in its file's name.
    `folder` holds the publisher's files, packed or not; `download=True` fetches any that it lacks.
    """
    root = locate(
        "physionet2019", folder, download, {"training_setA.zip": SEPSIS_URL}, SEPSIS_CREDIT
    )
    files = read_matching(root, "p[0-9]*.psv")
    header = next(iter(files.values())).partition(b"\n")[0]
    bodies = [content.partition(b"\n")[2].strip() + b"\n" for content in files.values()]
    table = pd.read_csv(io.BytesIO(b"".join([header, b"\n", *bodies])), sep="|", dtype=np.float32)
    table.index = pd.Index(table["ICULOS"].to_numpy(np.int64), name="hour")
    labs = table.columns.drop([*_VITALS, *_STATIC, "ICULOS", "SepsisLabel"])
    signals: dict[str, Readings] = {
        name: pd.DataFrame(table[columns].to_numpy(), table.index, columns)
        for name, columns in (("vitals", _VITALS), ("labs", labs))
    }
    signals |= {"ICULOS": table["ICULOS"], "SepsisLabel": table["SepsisLabel"].astype(int)}
    ends = np.cumsum([body.count(b"\n") for body in bodies])
    starts = np.r_[0, ends[:-1]]
    statics = table[_STATIC].take(starts).to_dict("records")
    return [
        Recording(
            {name: signal.iloc[start:end] for name, signal in signals.items()},
            int(path.stem[1:]),
            cast(dict[str, float], static),
            source=SEPSIS_CREDIT,
        )
        for path, start, end, static in zip(files, starts, ends, statics, strict=True)
    ]


@suggests_keywords
def bidmc(folder: PathLike | None = None, *, download: bool = False) -> list[Recording]:
    """53 recordings of 8 minutes from 46 people, by the second.

    The signals are "PLETH", "RESP" and "II" at 125 Hz, and "HR", "PULSE", "RR" (breaths a minute)
    and "SpO2" at 1 Hz.
    `folder` holds the publisher's files, packed or not; `download=True` fetches any that it lacks.
    """
    root = locate("bidmc", folder, download, {"bidmc.zip": BIDMC_URL}, BIDMC_CREDIT)
    files = {path.name: content for path, content in read_matching(root, "bidmc_[0-9]*_*").items()}
    recordings = []
    for record in sorted({name[:8] for name in files if name.endswith("_Signals.csv")}):
        waves, numbers = (
            pd.read_csv(
                io.BytesIO(files[f"{record}_{part}.csv"]), skipinitialspace=True, index_col=0
            )
            for part in ("Signals", "Numerics")
        )
        waves.index = np.arange(len(waves)) / _BIDMC_HZ  # the file's own times are rounded
        signals = {name: waves[name] for name in ("PLETH", "RESP", "II")}
        numbers = numbers.astype(float).rename(columns={"RESP": "RR"})
        signals |= {name: numbers[name] for name in numbers.columns}
        person = re.search(r"matched wdb ID: *(\w+)", files[f"{record}_Fix.txt"].decode())
        recordings.append(Recording(signals, person[1] if person else record, source=BIDMC_CREDIT))
    return recordings
