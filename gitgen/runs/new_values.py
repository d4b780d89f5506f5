"""Writing the values of `start --set` into whichever of the base's files decides each."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from gitgen.core.errors import UsageError
from gitgen.core.paths import Path, format_path, get_path, leaves, parse_path, set_path
from gitgen.core.request import Setting
from gitgen.core.values import ValueChange, Values, changes, differences, merge, show
from gitgen.manifests.strvals import is_large_number
from gitgen.picking.release import Release
from gitgen.runs.base_files import EditedBase, edited_bases, is_deployed
from gitgen.system import yaml_edit
from gitgen.system.tree import is_under

_MOST_PLACES = 20  # tried in one file in one way, since each try reads the release again
_Way = Callable[[Release, Setting, Any, str], Iterator[str]]  # given a file's text, it offers edited texts


def with_settings(release: Release, settings: Sequence[Setting]) -> EditedBase:
    """The base with these values. Each path starts at the root of the values."""
    base = EditedBase({}, release)
    for setting in settings:
        _check_may_be_set(base.release, setting)
        value = value_of(base.release, setting)
        if not _holds(base.release, setting, value):
            edited = _with_value(base.release, setting, value)
            base = EditedBase({**base.files, **edited.files}, edited.release)
    return base


def changed_values(before: Release, after: Release) -> tuple[ValueChange, ...]:
    """How the values that the chart sees differ, as people may see that."""
    return changes(seen_by_chart(before), seen_by_chart(after), "/")


def seen_by_chart(release: Release) -> Values:
    return merge(release.defaults, release.base.helm_values)


def are_set(release: Release, settings: Sequence[Setting]) -> bool:
    """Whether the base has all these values already."""
    return all(_holds(release, setting, value_of(release, setting)) for setting in settings)


def value_of(release: Release, setting: Setting) -> Any:
    """What the setting means in this base. A number that Helm would print otherwise than it was typed is text."""
    values = seen_by_chart(release)
    value = get_path(setting.as_typed().apply(values), setting.path)
    if is_large_number(value) and not is_large_number(get_path(values, setting.path)):  # as a date is
        return setting.text
    return value


def _check_may_be_set(release: Release, setting: Setting) -> None:
    base = release.base
    path = setting.path
    if _overlap(path, parse_path(release.config.run_path)):
        raise _cannot(setting, "`start` raises that number itself", "Leave it out.")
    if setting.value is None:
        raise _cannot(setting, "it cannot remove a value", "Between runs, edit the base yourself.")
    if any(_overlap(path, unseen) for unseen in base.unseen_paths):
        problem = "a source that git does not hold in the clear decides that value"
        raise _cannot(setting, problem, "Change it there, or between runs move it into the base's plain values.")
    written = get_path(base.values, path)
    if any("${" in str(leaf) and leaf != get_path(base.helm_values, at) for at, leaf in leaves(written, path)):
        problem = f"the base has {show(written)} there, so a variable decides it"
        raise _cannot(setting, problem, "Change the variable, or between runs write a plain value in its place.")
    for length, step in enumerate(path):
        is_item = isinstance(step, int) or isinstance(get_path(seen_by_chart(release), path[:length]), list)
        if is_item and get_path(base.helm_values, path[: length + 1]) is None:
            problem = f"the base's own values have no {format_path(path[: length + 1])}, and lists do not merge"
            raise _cannot(setting, problem, f"Set the whole list, as in --set '{format_path(path[:length])}=[a, b]'.")


def _overlap(first: Path, second: Path) -> bool:
    """Whether the paths are the same, or one leads into the other."""
    return all(str(one) == str(other) for one, other in zip(first, second, strict=False))


def _with_value(release: Release, setting: Setting, value: Any) -> EditedBase:
    """The best edit that gives Helm this value. A kustomize base comes last, since other overlays may build it."""
    overlay = release.built.overlay.root
    has_shared_base = not is_under(release.config.manifest, overlay)
    in_shared_base = None
    for edited in _edits_that_set(release, setting, value):
        if not has_shared_base or all(is_under(file, overlay) for file in edited.files):
            return edited
        in_shared_base = in_shared_base or edited
    if in_shared_base:
        return in_shared_base
    if release.definition.is_generator:
        problem = "no values file in git decides that value, and gitgen does not edit what generates the release"
        raise _cannot(setting, problem, "Between runs, move it into a values file that the template names.")
    raise _cannot(
        setting,
        f"gitgen finds no edit that gives {release.name} this value and changes no other",
        "Set the keys of a map one by one. Otherwise, between runs, give it a plain place in the base's own values.",
    )


def _edits_that_set(release: Release, setting: Setting, value: Any) -> Iterator[EditedBase]:
    """The edits that the engine deploys, and that set just this value. The layer that has the old one is first."""
    ways: list[_Way] = [_adding]
    if get_path(release.base.helm_values, setting.path) is not None:
        ways = [_replacing, _respelling, _adding]
    for way in ways:
        edit = partial(_first_places, partial(way, release, setting, value))
        for edited in edited_bases(release, edit):
            if _changes_only(release, edited.release, setting, value) and is_deployed(release, edited.release):
                yield edited


def _first_places(way: Callable[[str], Iterator[str]], text: str) -> Iterator[str]:
    return islice(way(text), _MOST_PLACES)


def _replacing(_release: Release, setting: Setting, value: Any, text: str) -> Iterator[str]:
    """Edit values that are written as a tree."""
    return yaml_edit.with_value_set(text, setting.path, value)


def _respelling(release: Release, setting: Setting, value: Any, text: str) -> Iterator[str]:
    """Edit a scalar that stands alone: a parameter, a JSON patch's value, or the text for a `targetPath`."""
    old = get_path(release.base.helm_values, setting.path)
    if isinstance(old, dict | list) or isinstance(value, dict | list):
        return
    old_text = old if isinstance(old, str) else json.dumps(old)
    if old_text not in text:
        return
    new_text = value if isinstance(value, str) else setting.text
    # A parameter must stay text, so quotes come first where they are needed. The old scalar may have its own.
    spellings = dict.fromkeys([yaml_edit.inline(new_text), new_text, json.dumps(new_text)[1:-1], f"'{new_text}'"])
    for key in (str(setting.path[-1]), ""):  # a ConfigMap's key may be any
        for spelling in spellings:
            yield from yaml_edit.with_scalar_replaced(text, key, old_text, spelling)


def _adding(release: Release, setting: Setting, value: Any, text: str) -> Iterator[str]:
    """Add it to a layer of values that lacks it, or else give the release a layer of its own."""
    top_keys = [str(key) for key in (setting.path[0], *release.base.helm_values)]
    yield from yaml_edit.with_value_set(text, setting.path, value, beside=top_keys)
    if release.name in text:
        own_layer = ("spec", "values") if release.engine.installs_with_helm else ("helm", "valuesObject")
        yield from yaml_edit.with_value_set(text, (*own_layer, *setting.path), value, beside=own_layer[:1])


def _holds(release: Release, setting: Setting, value: Any) -> bool:
    """Whether Helm is given the value. What it gets as from `--set` has the type that Helm itself picks."""
    actual = get_path(release.base.helm_values, setting.path)
    if setting.path in release.base.set_paths and show(actual) == setting.text:
        return True
    return actual is not None and not any(differences(actual, value))


def _changes_only(before: Release, after: Release, setting: Setting, value: Any) -> bool:
    """Whether an edit sets the value, and changes no other but those that git writes as its aliases."""
    if not _holds(after, setting, value):
        return False
    intended = set_path(before.base.helm_values, setting.path, get_path(after.base.helm_values, setting.path))
    own_steps = [(change.old, change.new) for change in differences(before.base.helm_values, intended)]
    return all((other.old, other.new) in own_steps for other in differences(intended, after.base.helm_values))


def _cannot(setting: Setting, problem: str, remedy: str) -> UsageError:
    return UsageError(f"--set {format_path(setting.path)}: {problem}.", remedy=remedy)
