"""Adding or removing one entry of a kustomization's `resources`, leaving every other byte as it was."""

import posixpath
import re
from contextlib import suppress
from itertools import takewhile
from typing import Any

from gitgen.core.errors import Refused, UsageError
from gitgen.core.refusals import RefusalKind
from gitgen.core.sides import copy_named
from gitgen.manifests.documents import items, without
from gitgen.manifests.model import Document
from gitgen.system import yaml_edit
from gitgen.system.files import decode, encode_like
from gitgen.system.scalars import needs_quotes
from gitgen.system.yaml_read import load_map

_KEY = "resources"


def add(original: bytes, entry: str, file: str) -> bytes:
    """The file with the entry in its list.

    A trial goes at the top and all else at the end, so that git can merge the pull requests of a trial and a retry.
    """
    text = decode(original, file)
    before = load_map(text, file)
    if _index_of(entry, before) is not None:
        return original
    trials_at_the_top = list(takewhile(_is_a_copy, items(before, _KEY)))
    position = len(trials_at_the_top) if _is_a_copy(entry) else None
    edited = yaml_edit.with_item_added(text, _KEY, _written(entry), position)
    after = _reread(edited, file)
    if not _differ_by(entry, longer=after, shorter=before):
        raise _unsafe(file)
    return encode_like(edited, original)


def remove(original: bytes, entry: str, file: str) -> bytes:
    """The file without the entry in its list. An empty list is written `[]`, as kustomize rejects a lone null."""
    text = decode(original, file)
    before = load_map(text, file)
    index = _index_of(entry, before)
    if index is None:
        return original
    edited = yaml_edit.with_item_removed(text, _KEY, index)
    after = _reread(edited, file)
    if not _differ_by(entry, longer=before, shorter=after):
        raise _unsafe(file)
    return encode_like(edited, original)


def _is_a_copy(entry: object) -> bool:
    return copy_named(posixpath.normpath(str(entry)).removesuffix(".yaml")) is not None


def _index_of(entry: str, kustomization: Document) -> int | None:
    paths = [posixpath.normpath(str(item)) for item in items(kustomization, _KEY)]
    wanted = posixpath.normpath(entry)
    return paths.index(wanted) if wanted in paths else None


def _written(entry: str) -> str:
    is_plain = re.sub(r"[-./]", "", entry).isalnum() and not needs_quotes(entry)
    return entry if is_plain else f'"{entry}"'


def _reread(edited: str, file: str) -> Document:
    with suppress(UsageError):
        return load_map(edited, file)
    raise _unsafe(file)


def _differ_by(entry: str, *, longer: Document, shorter: Document) -> bool:
    """Whether two kustomizations are the same, but for this entry of the longer one's list."""
    index = _index_of(entry, longer)
    if index is None:
        return False
    others: list[Any] = list(items(longer, _KEY))
    del others[index]
    return others == (shorter.get(_KEY) or []) and without(longer, _KEY) == without(shorter, _KEY)


def _unsafe(file: str) -> Refused:
    return Refused(
        f"{file}: gitgen cannot edit this `resources` list safely; write it as a plain list", RefusalKind.CANNOT_WRITE
    )
