"""Checks the arguments, loads the library quietly, and turns a user's mistake into one line."""

import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType

from zoo_cli.arguments import make_parser
from zoo_cli.checks import check_and_complete


def _load_commands() -> ModuleType:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Otherwise TensorFlow announces it, whatever the log level. Our networks gain nothing from it.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    return importlib.import_module("zoo_cli.commands")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    try:
        check_and_complete(arguments)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(
                f"zoo: warning: {message}", file=sys.stderr
            )
            _load_commands().run(arguments)
    except KeyboardInterrupt:
        print("zoo: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, TypeError, OSError, ImportError, FloatingPointError, RuntimeError) as error:
        if os.environ.get("ZOO_TRACEBACK"):
            raise
        print(f"zoo: error: {' '.join(str(error).split())}", file=sys.stderr)
        return 2
    return 0
