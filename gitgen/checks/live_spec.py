"""The spec of a HelmRelease or Application as the cluster holds it, and how that differs from git's."""

import re
from collections.abc import Mapping
from typing import Any

from gitgen.core import digests
from gitgen.core.differences import Difference, Field, Origin, Side, fields_that_differ
from gitgen.core.paths import Path, dig, leaves, with_leaves
from gitgen.core.redaction import WITHHELD
from gitgen.manifests.kustomizations import without_hash
from gitgen.manifests.model import Document, ResolvedRelease
from gitgen.picking.release import Release

# A controller may write 10m back as 10m0s.
_TRAILING_ZERO_UNITS = re.compile(r"(?<=[hm])(0m)?0s$")
# Argo CD's `automated: {}` switches automatic syncs on.
_MEANINGFUL_WHEN_EMPTY = "automated"


def live_spec(resolved: ResolvedRelease, live: Document) -> Document:
    """The spec of a live release, with what a snapshot has hidden put back wherever git holds it."""
    guesses = [value for _, value in leaves(digests.with_blocks_as_text(resolved.applied_spec))]
    revealed = digests.reveal(live["spec"], dig(live, "metadata", "uid") or "", guesses)
    # The hash of what the engine has decrypted is not git's, and is no difference.
    names_in_git = {without_hash(name): name for name in resolved.unknown_hashes}

    def as_in_git(path: Path, value: Any) -> Any:
        if path[-1] == "name":
            return names_in_git.get(without_hash(str(value)), value)
        return value

    spec: Document = with_leaves(revealed, as_in_git)
    return spec


def has_hidden_setting(resolved: ResolvedRelease, live: Document) -> bool:
    """Whether a snapshot has hidden a setting of the live release, other than values, that git does not hold."""
    settings = leaves(live_spec(resolved, live))
    return any(value == WITHHELD and path[-1] not in digests.BLOCKS for path, value in settings)


def drift(release: Release, live: Document) -> list[str]:
    """Give a `path: git -> cluster` line for each field of the base that differs. Blocks of values are never shown."""
    if release.definition.is_generator:
        return []  # the base was read from this very object
    engine = release.engine
    in_git = _comparable(release.base.applied_spec, engine.spec_defaults)
    in_cluster = _comparable(live_spec(release.base, live), engine.spec_defaults)
    lines = []
    for field in fields_that_differ(in_git, in_cluster):
        if "${" in str(field.old):
            continue  # git does not show what fills it
        lines.append(_describe(field, engine.spec_states))
    return lines


def _comparable(spec: Document, defaults: Mapping[str, Any]) -> Document:
    return {"spec": _without_defaults(digests.with_blocks_as_text(spec), defaults)}


def _without_defaults(data: Any, defaults: Mapping[str, Any]) -> Any:
    """Drop what is empty, and what the API server or a controller fills in."""
    if isinstance(data, str):
        return _TRAILING_ZERO_UNITS.sub("", data)
    if isinstance(data, list):
        return [_without_defaults(item, defaults) for item in data]
    if not isinstance(data, dict):
        return data
    kept = {}
    for key, given in data.items():
        value = _without_defaults(given, defaults)
        says_something = value or key == _MEANINGFUL_WHEN_EMPTY
        if says_something and value != defaults.get(key):
            kept[key] = value
    return kept


def _describe(field: Field, states: frozenset[str]) -> str:
    if _touches_values(field):
        return f"{field.path} differs"
    is_a_state = isinstance(field.new, str) and field.new in states
    disclosed = field.with_live_side(Side.NEW, in_git=is_a_state)
    return Difference(field.path, disclosed.shown_old, disclosed.shown_new, Origin.UNEXPLAINED, ()).line


def _touches_values(field: Field) -> bool:
    """Whether the field is inside a block of values, or holds one."""
    paths = (path for path, _ in leaves([field.old, field.new], field.steps))
    return not all(map(digests.BLOCKS.isdisjoint, paths))
