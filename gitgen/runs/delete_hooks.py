"""The chart's hooks that removing a retry sets off."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitgen.core.copy_records import side_of
from gitgen.core.errors import UsageError
from gitgen.core.records import RetryRecord
from gitgen.core.text import plural, some
from gitgen.manifests import objects
from gitgen.manifests.model import ResolvedRelease
from gitgen.picking.release import Release


def warnings(release: Release, records: Sequence[RetryRecord], under_way_count: int) -> Iterator[str]:
    """Say what removing each retry sets off, or that gitgen cannot tell. Refuse where that could disturb a scenario."""
    beside = f", beside {plural(under_way_count, 'scenario')} still under way" if under_way_count else ""
    for record in records:
        name = record.name
        retry = release.attempts.get(side_of(record))
        if retry and not retry.runs_delete_hooks:
            continue
        hooks = of_retry(release, retry) if retry else None
        if retry is None or hooks is None:
            yield f"{name} could not be rendered, so gitgen cannot tell which delete hooks its removal sets off"
            continue
        release.picking.check_removal(name, hooks, under_way_count)
        if hooks:
            yield f"Removing {name} sets off the chart's delete hooks{beside}: {some(hooks, 20)}"
        if retry.unseen:
            yield f"Removing {name} also sets off any delete hook that depends on {', '.join(retry.unseen)}"


def of_retry(release: Release, retry: ResolvedRelease) -> list[str] | None:
    """The kinds and names of a retry's delete hooks, or None if it cannot be rendered."""
    # Flux applies no post-renderer to a hook, and a release installed without hooks still holds them.
    flags = tuple(flag for flag in retry.helm_flags if flag != "--no-hooks")
    with_hooks = replace(retry, post_renderers=(), helm_flags=flags)
    try:
        rendered = release.render(with_hooks, outline=True).objects
    except UsageError:
        return None
    return [objects.title(item) for item in rendered if release.engine.runs_on_removal(item)]
