"""The fields in which a live workload differs from a render, without any value that git does not hold."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gitgen.checks.comparison.pairing import Differ
from gitgen.core import digests
from gitgen.core.differences import Field, Side
from gitgen.core.model import Identity
from gitgen.core.paths import dig, leaves
from gitgen.manifests import defaults
from gitgen.manifests.model import Document

RENDERED_REVISION = "1"  # what Helm tells a chart that is rendered and not installed
_LONE_ONE = re.compile(r"(?<![0-9])1(?![0-9])")
_NUMBER = re.compile(r"([0-9]+)")


@dataclass(frozen=True)
class Renaming:
    """From what is rendered for the retry to what the same values gave under the release that failed."""

    retry: Identity
    failed: Identity
    failed_revision: str | None

    def renamed(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        renamed = value.replace(self.retry.release_name, self.failed.release_name)
        return renamed.replace(self.retry.name, self.failed.name)

    def possible_forms(self, value: Any) -> Iterator[Any]:
        """Give what a rendered value may have been there: itself, renamed, or renamed and at that revision."""
        yield value
        if isinstance(value, str):
            renamed = self.renamed(value)
            yield renamed
            yield (self.failed_revision or RENDERED_REVISION).join(_LONE_ONE.split(renamed))

    def explains(self, field: Field) -> bool:
        """Whether the two values differ only by the release's name."""
        return isinstance(field.new, str) and self.renamed(field.new) == field.old


def live_fields(
    live: Document | None,
    rendered: Document | None,
    from_git: Sequence[Document | None],
    renaming: Renaming,
    differ: Differ,
) -> list[Field]:
    """Find the fields in which a live workload differs from a render, other than by a name or a default.

    `from_git` are git's own renders of the workload. A live value that one of them gives is no secret.
    """
    if live is None or rendered is None:
        return differ.fields(live, rendered)
    revealed = digests.reveal(live, dig(live, "metadata", "uid") or "", _guesses(from_git, renaming))
    fields = [
        field
        for field in differ.fields(revealed, rendered)
        if not renaming.explains(field) and not defaults.is_filled_in(revealed, rendered, field)
    ]
    if not fields:
        return []
    fields_in_git: list[Field] = []
    for render in from_git:
        if render:
            fields_in_git += differ.fields(render, rendered)
    return [field.with_live_side(Side.OLD, in_git=_git_holds_old(field, fields_in_git, renaming)) for field in fields]


def _guesses(from_git: Sequence[Document | None], renaming: Renaming) -> Iterator[Any]:
    """Give the values that a snapshot's digests may stand for."""
    for _, value in leaves(list(from_git)):
        yield from renaming.possible_forms(value)
    yield from defaults.USUAL_VALUES


def _git_holds_old(field: Field, fields_in_git: Sequence[Field], renaming: Renaming) -> bool:
    """Whether a render from git has the field's old value at the same path."""
    values = [rendered.old for rendered in fields_in_git if rendered.path == field.path]
    return field.old in values or field.old in map(renaming.renamed, values)


def differs_only_by_revision(field: Field, revision: str | None) -> bool:
    """Whether the old value is the new one with the revision in place of a 1. An unknown revision is any number."""
    old_parts = _NUMBER.split(str(field.old))
    new_parts = _NUMBER.split(str(field.new))
    if len(old_parts) != len(new_parts):
        return False
    for old, new in zip(old_parts, new_parts, strict=True):
        is_the_revision = new == RENDERED_REVISION and revision in (None, old)
        if old != new and not is_the_revision:
            return False
    return True
