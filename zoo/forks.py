"""Refusing a network's work in a forked child, where it would wait for ever.

A fork copies a backend's thread pools without their threads, and nothing can start them again.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

Reduced = tuple[Callable[..., object], tuple[object, ...]]  # as `__reduce__` gives it

_IMPORTED_IN = os.getpid()
_lost_backend: str | None = None


def _started_backend() -> str | None:
    """Found without importing one. A backend that Keras doesn't use can't hold a network up."""
    keras, jax = sys.modules.get("keras"), sys.modules.get("jax._src.xla_bridge")
    if keras and keras.backend.backend() == "jax":
        return "jax" if jax and jax._backends else None
    tensorflow = sys.modules.get("tensorflow.python.eager.context")
    context = tensorflow.context_safe() if tensorflow else None
    return "tensorflow" if context is not None and context._initialized else None


def _note_fork() -> None:
    global _lost_backend
    _lost_backend = _started_backend()


def is_forked() -> bool:
    return os.getpid() != _IMPORTED_IN


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_note_fork)


def _refuse(*_: object, **__: object) -> NoReturn:
    raise RuntimeError(
        "A network can't run in this process: it is a fork of one that had already started "
        f"{_lost_backend}, whose threads a fork doesn't copy. Start processes with "
        "multiprocessing.get_context('spawn') or with joblib, or fork before any network is built."
    )


def check_not_forked() -> None:
    if _lost_backend:
        _refuse()


@dataclass(frozen=True)
class _Unopened:
    """A pickled model in a forked child. It fails when it is used, and can be sent on.

    Failing sooner, while a task is being unpickled, would leave a `multiprocessing.Pool` waiting.
    """

    reduced: Reduced

    def __call__(self, *_: object, **__: object) -> NoReturn:
        _refuse()

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("_"):
            raise AttributeError(name)
        import keras

        # A task such as `model.predict` is looked up as part of being unpickled.
        return _refuse if callable(getattr(keras.Model, name, None)) else _refuse()

    def __reduce__(self) -> Reduced:
        return unpickle_model, (self.reduced,)


def unpickle_model(reduced: Reduced) -> object:
    restore, arguments = reduced
    return _Unopened(reduced) if _lost_backend else restore(*arguments)
