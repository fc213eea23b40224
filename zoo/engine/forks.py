"""Refusing a network's work in a forked child, where it would wait for ever.

A fork copies a backend's thread pools without their threads, and nothing can start them again.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import keras

from zoo.engine.device import on_tensorflow

Reduced = tuple[Callable[..., object], tuple[object, ...]]  # as `__reduce__` gives it
_threads_lost = False


def _backend_started() -> bool:
    if keras.backend.backend() == "jax":
        return bool(sys.modules["jax._src.xla_bridge"]._backends)
    if on_tensorflow():
        context = sys.modules["tensorflow.python.eager.context"].context_safe()
        return context is not None and bool(context._initialized)
    return False


def _note_fork() -> None:
    global _threads_lost
    _threads_lost = _backend_started()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_note_fork)


def _refuse(*_: object, **__: object) -> NoReturn:
    raise RuntimeError(
        "A network can't run in this process: it is a fork of one that had already started "
        f"{keras.backend.backend()}, whose threads a fork doesn't copy. Start processes with "
        "multiprocessing.get_context('spawn') or with joblib, or fork before any network is built."
    )


def check_not_forked() -> None:
    if _threads_lost:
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
        # A task such as `model.predict` is looked up as part of being unpickled.
        return _refuse if callable(getattr(keras.Model, name, None)) else _refuse()

    def __reduce__(self) -> Reduced:
        return unpickle_model, (self.reduced,)


def unpickle_model(reduced: Reduced) -> keras.Model:
    restore, arguments = reduced
    return _Unopened(reduced) if _threads_lost else restore(*arguments)
