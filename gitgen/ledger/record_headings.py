"""Reading only the start of a retry's record, which says whose retry it is."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import msgspec
import yaml

from gitgen.core.model import Frozen, Identity

_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Heading(Frozen, frozen=True):
    """The fields of a retry's record that come before its scenarios."""

    release: str
    run: str
    attempt: int
    deployed_as: Identity


def read_heading(data: bytes) -> Heading | None:
    """Parse a record up to its first list, so that its size does not matter.

    None means that the heading is not there, and that only the whole file can tell what it is.
    """
    events = takewhile(_is_before_any_list, yaml.parse(data, _Parser))
    try:
        for event in events:
            if isinstance(event, yaml.MappingStartEvent):
                return msgspec.convert(_read_map(events), Heading, strict=False)
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError):
        return None
    return None


def _is_before_any_list(event: yaml.Event) -> bool:
    return not isinstance(event, yaml.SequenceStartEvent)


def _read_map(events: Iterator[yaml.Event]) -> dict[str, Any]:
    """Read the map that has just begun, until it ends or the events do."""
    fields: dict[str, Any] = {}
    for key in events:
        if not isinstance(key, yaml.ScalarEvent):
            break
        value = next(events, None)
        if isinstance(value, yaml.ScalarEvent):
            fields[key.value] = value.value
        elif isinstance(value, yaml.MappingStartEvent):
            fields[key.value] = _read_map(events)
    return fields
