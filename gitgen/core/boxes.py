"""The boxes in a pull request's description, which are the only part of its text that gitgen takes orders from.

A box is a list item that starts with a hidden mark, and the mark holds the keys of the box's failures. No text from
a job or from the values can hold a mark, since the views escape the start of a comment.
"""

import re
from collections.abc import Collection, Iterable

from gitgen.core.failure_keys import KEY_LENGTH, keys_in

_KEY = f"[A-Za-z0-9+/]{{{KEY_LENGTH}}}"
_KEYS = f"(?P<keys>(?:{_KEY})+)"
_BOX = re.compile(rf"^(?P<bullet> *[-*+] +)\[(?P<tick>[ xX])\] +<!-- gitgen-box {_KEYS} -->", re.MULTILINE)
_REMEMBERED = re.compile(rf"^<!-- gitgen-unticked {_KEYS} -->", re.MULTILINE)


def ticked_box(keys: Iterable[str]) -> str:
    """What follows the bullet of a list item, to make it a box for these failures."""
    return f"[x] <!-- gitgen-box {''.join(keys)} -->"


def unticked_in(description: str) -> frozenset[str]:
    """The keys of the failures that a person has unticked, now or before gitgen last wrote the description."""
    keys: set[str] = set()
    for box in _BOX.finditer(description):
        if box["tick"] == " ":
            keys |= keys_in(box["keys"])
    for remembered in _REMEMBERED.finditer(description):
        keys |= keys_in(remembered["keys"])
    return frozenset(keys)


def remembering(unticked: Collection[str]) -> str:
    """The hidden line by which a description keeps an untick that has yet to take effect, even if its box is gone."""
    if not unticked:
        return ""
    return f"<!-- gitgen-unticked {''.join(sorted(unticked))} -->\n"


def with_unticks(description: str, unticked: frozenset[str]) -> str:
    """The description with each box unticked that has only these failures."""

    def as_it_was_left(box: re.Match[str]) -> str:
        if keys_in(box["keys"]) <= unticked:
            return f"{box['bullet']}[ ] <!-- gitgen-box {box['keys']} -->"
        return box[0]

    return _BOX.sub(as_it_was_left, description)
