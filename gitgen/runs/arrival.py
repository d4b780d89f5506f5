"""The proof that a value of `start --set` reaches what the chart renders."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from gitgen.core.errors import UsageError
from gitgen.core.paths import Path, format_path, get_path, leaves, restore_path, set_path
from gitgen.core.values import Values
from gitgen.manifests import objects
from gitgen.manifests.helm import RenderFailed
from gitgen.manifests.model import Document
from gitgen.picking.release import Release
from gitgen.runs.new_values import seen_by_chart


@dataclass(frozen=True)
class Arrival:
    """What two renders show of one value."""

    doubt: str | None = None  # why they show nothing
    unreached: tuple[str, ...] = ()  # the scenarios that it leaves as they were, if it changes only workloads


def check_arrival(before: Release, after: Release, path: Path) -> Arrival:
    """Raise unless the render of `after` depends on the value. `before` is the base without the settings."""
    values = after.deployed.helm_values
    rendered = after.render(after.deployed).objects
    # The old value may be the same one, as when it is the chart's own.
    others = [restore_path(values, before.base.helm_values, path), set_path(values, path, _unlike(values, path))]
    for other in others:
        try:
            changed = _lacking(rendered, among=_render(after, other))
        except RenderFailed:  # a chart that rejects another value reads this one
            return Arrival()
        if changed is None:
            continue
        random = _lacking(rendered, among=after.render(after.deployed, again=True).objects) or []
        if any(item not in random for item in changed) or not changed:
            return Arrival(unreached=() if random else _unreached(after, changed))
        return Arrival(doubt="the chart renders other text each time")
    if after.base.unseen:
        return Arrival(doubt="the render, which lacks the values that git does not hold, makes no use of it")
    problem = f"--set {format_path(path)} changes nothing that {after.name} renders, so the run would not test it."
    raise UsageError(problem, remedy=_hint(before, path))


def _render(release: Release, values: Values) -> list[Document]:
    return release.render(replace(release.deployed, helm_values=values)).objects


def _lacking(rendered: list[Document], *, among: list[Document]) -> list[Document] | None:
    """The rendered objects that the other render lacks, or has otherwise. None if the two are the same."""
    if rendered == among:
        return None
    others = {objects.key(item, ""): item for item in among}
    return [item for item in rendered if others.get(objects.key(item, "")) != item]


def _unlike(values: Values, path: Path) -> Any:
    """Another value of the same type."""
    value = get_path(values, path)
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    return f"{value}0" if isinstance(value, str) else None


def _unreached(release: Release, changed: list[Document]) -> tuple[str, ...]:
    reached = {release.owners.get(objects.workload_name(item)) for item in changed}
    if not reached or None in reached:  # another object, such as a ConfigMap, may reach any scenario
        return ()
    return tuple(name for name in dict.fromkeys(release.owners.values()) if name not in reached)


def _hint(release: Release, path: Path) -> str:
    values = seen_by_chart(release)
    if get_path(values, path) is not None:
        return "The values have that path, so look at how the chart uses it."
    known = [at for at, _ in leaves(values)]
    ending_alike = [format_path(at) for at in known if at[-len(path) :] == path]
    nearest = ending_alike or get_close_matches(format_path(path), list(map(format_path, known)), 1)
    hint = "The path starts at the root of the values."
    return f'{hint} Did you mean "{nearest[0]}"?' if nearest else hint
