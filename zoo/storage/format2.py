"""Format 2, frozen: its migration to format 3."""

from collections.abc import Callable
from typing import Any

Record = dict[str, Any]

# By the name of the record that each one changes.
_MIGRATIONS: dict[str, Callable[[Record], Record]] = {}


def migrate(content: Any) -> Any:
    """Any content of a model file or a trial, with the records in it migrated."""
    if isinstance(content, list):
        return [migrate(item) for item in content]
    if not isinstance(content, dict):
        return content
    content = {key: migrate(item) for key, item in content.items()}
    name = content.get("record")
    return _MIGRATIONS[name](content) if isinstance(name, str) and name in _MIGRATIONS else content
