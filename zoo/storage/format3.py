"""Format 3, frozen: its migration to format 4, and that of the folders which held its files."""

from zoo.options import Options
from zoo.storage import format1

# Formats 2 and 3 marked what came from format 1 with a protocol of its own.
_PROTOCOLS = {"default of 0.1": "default", "paper of 0.1": "paper"}


def _params(old: Options) -> Options:
    if "model" not in old:  # a blend
        return old | {"parts": {label: _params(part) for label, part in old["parts"].items()}}
    if old.get("protocol") in _PROTOCOLS:
        return format1.with_old_defaults(old | {"protocol": _PROTOCOLS[old["protocol"]]})
    return old


def migrate_model(content: Options) -> Options:
    return content | {"params": _params(content["params"])}


def _estimator_identity(old: Options) -> Options:
    if "class" in old:  # not one of ours
        return old
    if "model" not in old:  # a blend
        return old | {"parts": [_estimator_identity(part) for part in old["parts"]]}
    return old | {"protocol": _PROTOCOLS.get(old["protocol"], old["protocol"])}


def migrate_identity(old: Options, kind: str) -> Options:
    """From a folder's format 2 to its format 3."""
    if kind == "search":
        return _estimator_identity(old)
    models = {label: _estimator_identity(own) for label, own in old["models"].items()}
    return old | {"models": models}
