"""Raising the run number in a base's values, changing nothing else in its file."""

from collections.abc import Iterator
from dataclasses import dataclass

from gitgen.core.errors import UsageError
from gitgen.core.paths import get_path, parse_path, set_path
from gitgen.core.values import merge
from gitgen.picking.release import Release
from gitgen.runs.base_files import EditedBase, edited_bases
from gitgen.system import yaml_edit
from gitgen.system.tree import Files


@dataclass(frozen=True)
class NextRun:
    """A raised run number, the file that holds it, and the release with that file."""

    number: int
    files: Files
    release: Release


def raise_run_number(release: Release, *, may_add: bool) -> NextRun:
    """Find the edit that raises the number at runPath by one, and leaves every other value of the base as it is.

    With `may_add`, values that lack the number get one. That makes Helm upgrade, which renames what holds the revision.
    """
    old = _current_number(release, may_add=may_add)
    number = int(old) + 1
    new = str(number) if isinstance(old, str) else number
    wanted_values = set_path(release.base.helm_values, parse_path(release.config.run_path), new)
    for edited in _candidates(release, str(old), number):
        if edited.release.base.helm_values == wanted_values:
            return NextRun(number, edited.files, edited.release)
    raise UsageError(
        f"{release.config.manifest}: gitgen cannot find where to raise {release.config.run_path}; "
        "write it in the base's values between runs"
    )


def _current_number(release: Release, *, may_add: bool) -> int | str:
    """The run number as the values hold it, which may be as text."""
    values = merge(release.defaults, release.base.helm_values)
    number = get_path(values, parse_path(release.config.run_path))
    if number is None and may_add and release.engine.installs_with_helm:
        return 1
    if isinstance(number, int | str) and str(number).isdecimal():
        return number
    raise UsageError(
        f'{release.config.manifest}: the values hold no whole number at "{release.config.run_path}". '
        "Set runPath in gitgen.yaml to a number that the chart puts in its Jobs' names. "
        "If it has none, add one between runs, or deploy each run yourself."
    )


def _candidates(release: Release, old: str, number: int) -> Iterator[EditedBase]:
    """The base with each edit that might do it. Only reading the base again shows which one does."""
    path = parse_path(release.config.run_path)
    key = str(path[-1])
    yield from edited_bases(release, lambda text: yaml_edit.with_scalar_replaced(text, key, old, str(number)))
    if len(path) == 1:
        # It has the chart's default so far, or nothing, so write it beside the base's other values.
        yield from edited_bases(release, lambda text: _with_number_added(release, text, key, number))


def _with_number_added(release: Release, text: str, key: str, number: int) -> Iterator[str]:
    siblings = [str(sibling) for sibling in (release.spec.at[0], *release.base.start) if sibling]
    yield from yaml_edit.with_key_added(text, key, number, beside=siblings)
    if release.engine.installs_with_helm and release.name in text:
        yield from yaml_edit.with_first_key(text, "spec", {"values": {key: number}})
