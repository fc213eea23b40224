"""Aligned working memory that is reused, since touching fresh pages costs as much as the maths."""

import threading

import numpy as np

_ALIGNMENT = 16  # floats in a cache line
_MOST_KEPT = 128_000_000  # floats
_spare: list[np.ndarray] = []
_lock = threading.Lock()


def take(size: int) -> np.ndarray:
    """At least `size` uninitialised floats."""
    with _lock:
        for index, buffer in enumerate(_spare):
            if len(buffer) >= size:
                return _spare.pop(index)
    size += size // 8  # the next ragged batch may be a little larger
    raw = np.empty(size + _ALIGNMENT, np.float32)
    skip = -(raw.ctypes.data // 4) % _ALIGNMENT
    return raw[skip : skip + size]


def give_back(buffer: np.ndarray) -> None:
    with _lock:
        _spare.append(buffer)
        _spare.sort(key=len)
        while len(_spare) > 64 or sum(map(len, _spare)) > _MOST_KEPT:
            _spare.pop(0)
