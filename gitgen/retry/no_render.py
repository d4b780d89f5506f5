"""Telling the user about --no-render when a tool or a chart cannot be had."""

from collections.abc import Iterator
from contextlib import contextmanager

from gitgen.core.errors import Unavailable


@contextmanager
def suggesting_no_render(remedy: str, *, render: bool) -> Iterator[None]:
    """Add the remedy to any Unavailable that is raised inside, unless --no-render was given already."""
    try:
        yield
    except Unavailable as error:
        if not render:
            raise
        remedies = filter(None, [error.remedy, remedy])
        raise Unavailable(error.problem, remedy="\n  ".join(remedies)) from None
