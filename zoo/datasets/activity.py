"""Phone and watch motion during timed up-and-go tests (Matey-Sanz et al.)."""

import io

import numpy as np
import pandas as pd

from zoo.data.sequences import Sequences
from zoo.datasets.sources import locate
from zoo.files import PathLike
from zoo.keywords import suggests_keywords
from zoo.readers.archives import read_matching

URL = "https://github.com/GeoTecINIT/sp-sw-har-dataset/archive/1408d85.zip"
CREDIT = "Matey-Sanz, Casteleyn and Granell (2023), doi:10.1016/j.dib.2023.109809, CC BY 4.0."
_AXES = ["x_acc", "y_acc", "z_acc", "x_gyro", "y_gyro", "z_gyro"]
_STEP_MS, _WINDOW = 40, 25


@suggests_keywords
def sp_sw_har(folder: PathLike | None = None, *, download: bool = False) -> Sequences:
    """One-second windows that don't overlap, as means over 40 ms; five activities, 23 subjects.

    The two devices are aligned by timestamp. A window's label is the phone's commonest.
    `folder` holds the publisher's files, packed or not; `download=True` fetches any that it lacks.
    """
    root = locate("sp_sw_har", folder, download, {"sp-sw-har.zip": URL}, CREDIT)
    files = {p.stem: text for p, text in read_matching(root, "s[0-9]*_s[pw].csv").items()}
    values, labels, ids = [], [], []
    for run in sorted({name[:-3] for name in files}):
        phone, watch = (pd.read_csv(io.BytesIO(files[f"{run}_{d}"])) for d in ("sp", "sw"))
        start = max(phone["timestamp"].min(), watch["timestamp"].min())
        end = min(phone["timestamp"].max(), watch["timestamp"].max())
        windows = (end - start) // (_STEP_MS * _WINDOW)
        steps = [(device["timestamp"] - start) // _STEP_MS for device in (phone, watch)]
        means = [
            device[_AXES].groupby(step).mean().reindex(range(windows * _WINDOW))
            for device, step in zip((phone, watch), steps, strict=True)
        ]
        votes = phone.groupby([steps[0] // _WINDOW, "label"]).size().unstack(fill_value=0)
        winners = votes.idxmax(axis="columns").reindex(range(windows)).dropna()
        values.append(np.hstack(means).reshape(windows, _WINDOW, 2 * len(_AXES))[winners.index])
        labels += winners.tolist()
        ids += [f"{run}_{window}" for window in winners.index]
    flat = np.concatenate(values).reshape(-1, 2 * len(_AXES))
    channels, subjects = {"phone": _AXES, "watch": _AXES}, [name.split("_")[0] for name in ids]
    data = Sequences.from_flat(
        flat, np.full(len(ids), _WINDOW), channels, labels=labels, groups=subjects, ids=ids
    )
    return data.replace(source=CREDIT)
