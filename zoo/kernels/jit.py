"""The one way in which this package compiles a function."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

if numba.config.DISABLE_JIT:
    raise ImportError("crossmodal-zoo's kernels can't run with NUMBA_DISABLE_JIT set. Unset it.")

_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the GIL, and cache the result where a folder is writable."""
    # Numba names cache files after this, and would not notice a change in a callee's file.
    function.__qualname__ += f"_{_SOURCES:08x}"
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # neither the install nor the home folder is writable
        return compiled
    return compiled
