"""Digests in the place of live values that a snapshot may not hold. They tell whether git has the same."""

import json
from collections.abc import Collection, Iterable
from typing import Any

from gitgen.core.disclosure import is_listed
from gitgen.core.naming import short_hash
from gitgen.core.paths import Path, leaves, with_leaves
from gitgen.core.redaction import WITHHELD
from gitgen.core.text import redact

_PREFIX = "digest:"
# In a HelmRelease or an Application, these hold values, of which not even the keys are fields of the object.
BLOCKS = frozenset({"values", "valuesObject", "patch"})


def _is_digest(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_PREFIX)


def _digest(value: Any, salt: str) -> str:
    """The digest of a value. That of a number differs from that of the same digits as text."""
    if _is_digest(value):
        return str(value)
    text = value if isinstance(value, str) else f"number {_as_stored(value)}"
    return _PREFIX + short_hash(f"{salt} {text}", 16)


def _as_stored(data: Any) -> Any:
    """The data as the API server would give it back."""
    if isinstance(data, dict):
        return {key: _as_stored(value) for key, value in data.items() if value is not None}
    if isinstance(data, list):
        return [_as_stored(item) for item in data]
    if isinstance(data, float) and data.is_integer():
        return int(data)
    return data


def with_blocks_as_text(data: Any) -> Any:
    """A HelmRelease or an Application in which each block of values is one text, and so gets one digest."""
    if isinstance(data, list):
        return [with_blocks_as_text(item) for item in data]
    if not isinstance(data, dict):
        return data
    result = {}
    for key, value in data.items():
        if key in BLOCKS and value and not isinstance(value, str):
            result[key] = json.dumps(_as_stored(value), sort_keys=True)
        else:
            result[key] = with_blocks_as_text(value)
    return result


def hide(manifest: Any, salt: str, states: Collection[str] = ()) -> Any:
    """A live manifest with a digest for each value that is neither on the list nor one of the `states`."""

    def hidden(path: Path, value: Any) -> Any:
        if value == "" or value in states:
            return value
        if not is_listed(path, value):
            return _digest(value, salt)
        looks_secret = isinstance(value, str) and redact(value) != value
        return _digest(value, salt) if looks_secret else value

    return with_leaves(manifest, hidden)


def reveal(data: Any, salt: str, guesses: Iterable[Any]) -> Any:
    """Put back each value that is among the guesses, and mark the rest as withheld."""
    if not any(_is_digest(value) for _, value in leaves(data)):
        return data
    distinct = {value for value in guesses if not isinstance(value, bool | None)}
    guesses_by_digest = {_digest(value, salt): value for value in distinct}

    def revealed(_: Path, value: Any) -> Any:
        return guesses_by_digest.get(value, WITHHELD) if _is_digest(value) else value

    return with_leaves(data, revealed)
