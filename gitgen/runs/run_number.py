"""Raising the run number in a base's values, changing nothing else in its file."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from gitgen.core.errors import UsageError
from gitgen.core.paths import format_path, get_path, parse_path, set_path
from gitgen.core.values import differences, merge
from gitgen.picking.release import Release
from gitgen.runs.base_files import EditedBase, edited_bases, is_deployed
from gitgen.system import yaml_edit
from gitgen.system.tree import Files


@dataclass(frozen=True)
class NextRun:
    """A raised run number, the file that holds it, and the release with that file."""

    number: int
    files: Files
    release: Release
    followers: list[str]  # the paths of the values that git writes as aliases of it, and that rise with it


def raise_run_number(release: Release, *, may_add: bool) -> NextRun:
    """Find an edit that the engine deploys, that raises the number at runPath by one, and that changes nothing else.

    With `may_add`, values that lack the number get one. That makes Helm upgrade, which renames what holds the revision.
    """
    old = _current_number(release, may_add=may_add)
    new = str(int(old) + 1).zfill(len(old)) if isinstance(old, str) else old + 1
    key = str(parse_path(release.config.run_path)[-1])
    replaced = partial(yaml_edit.with_scalar_replaced, key=key, old=str(old), new=str(new))
    # Where no edit of it will do, as when it is the chart's own, a higher layer of values can override it.
    added = partial(_with_number_added, release, new)
    for edit in (replaced, added):
        if next_run := _best_of(edited_bases(release, edit), release, str(new)):
            return next_run
    raise UsageError(
        f"{release.config.manifest}: gitgen cannot find where to raise {release.config.run_path}. "
        "Between runs, write it as a plain number in the base's own values."
    )


def _current_number(release: Release, *, may_add: bool) -> int | str:
    """The run number as the values hold it, which may be as text."""
    values = merge(release.defaults, release.base.helm_values)
    number = get_path(values, parse_path(release.config.run_path))
    if number is None and may_add and release.engine.installs_with_helm:
        return 1
    if isinstance(number, float) and number.is_integer():  # as `08` is
        number = int(number)
    if isinstance(number, int | str) and str(number).isdecimal():
        return number
    raise UsageError(
        f'{release.config.manifest}: the values hold no whole number at "{release.config.run_path}". '
        "Set runPath in gitgen.yaml to a number that the chart puts in its Jobs' names. "
        "If it has none, add one between runs, or deploy each run yourself."
    )


def _best_of(candidates: Iterator[EditedBase], release: Release, new: str) -> NextRun | None:
    """The first edit that raises the number alone, or else the first that raises it with its aliases."""
    with_followers = None
    for edited in candidates:
        followers = _followers(release, edited.release, new)
        if followers is None or not is_deployed(release, edited.release):
            continue
        next_run = NextRun(int(new), edited.files, edited.release, followers)
        if not followers:
            return next_run
        with_followers = with_followers or next_run
    return with_followers


def _followers(before: Release, after: Release, new: str) -> list[str] | None:
    """The other values that an edit turns into the new number. None if it misses the number, or does anything else."""
    path = parse_path(before.config.run_path)
    number = get_path(after.base.helm_values, path)
    if str(number) != new:
        return None
    others = list(differences(set_path(before.base.helm_values, path, number), after.base.helm_values))
    if any(change.old is None or str(change.new) != new for change in others):
        return None
    return [format_path(change.path) for change in others]


def _with_number_added(release: Release, number: int | str, text: str) -> Iterator[str]:
    path = parse_path(release.config.run_path)
    if len(path) == 1:
        siblings = [str(sibling) for sibling in (release.spec.at[0], *release.base.start) if sibling]
        yield from yaml_edit.with_key_added(text, str(path[0]), number, beside=siblings)
    if release.engine.installs_with_helm and release.name in text:
        yield from yaml_edit.with_path_added(text, "spec", ("values", *path), number)
