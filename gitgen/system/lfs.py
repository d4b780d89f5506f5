"""The pointers that git holds in the place of the files in Git LFS."""

import hashlib
import re

_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize \d+\n")


def id_in(data: bytes) -> str | None:
    """The ID of the file that this points to, or None if it is no pointer."""
    match = _POINTER.fullmatch(data)
    return match[1].decode() if match else None


def id_of(content: bytes) -> str:
    """The ID that a pointer to this content holds."""
    return hashlib.sha256(content).hexdigest()
