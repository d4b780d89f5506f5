"""The chart's hooks that removing a retry sets off."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitgen.core.errors import Refused, UsageError
from gitgen.core.records import Attempt
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import plural, some
from gitgen.engines.release import Release
from gitgen.manifests import objects
from gitgen.manifests.model import ResolvedRelease
from gitgen.manifests.rendering import Renderer


def warnings(release: Release, attempts: Sequence[Attempt], running: int) -> Iterator[str]:
    """What removing each retry sets off, or that gitgen cannot tell. `running` counts the scenarios still at work."""
    beside = f", beside {plural(running, 'scenario')} still under way" if running else ""
    with Renderer() as renderer:
        for attempt in attempts:
            name = attempt.record.name
            retry = release.attempts.get(attempt.record.attempt)
            if retry and not retry.runs_delete_hooks:
                continue
            hooks = _delete_hooks(release, retry, renderer) if retry else None
            if hooks is None:
                yield f"{name} could not be rendered, so gitgen cannot tell which delete hooks its removal sets off"
                continue
            if hooks and running and release.spec.by_workload:
                raise Refused(
                    f"removing {name} would run {some(hooks)}{beside}, though a retry by workload should run no hook.\n"
                    "  Finish once they have ended.",
                    RefusalKind.NOT_ENDED,
                )
            if hooks:
                yield f"Removing {name} sets off the chart's delete hooks{beside}: {some(hooks, 20)}"
            if retry and retry.unseen:
                yield f"Removing {name} also sets off any delete hook that depends on {', '.join(retry.unseen)}"


def _delete_hooks(release: Release, retry: ResolvedRelease, renderer: Renderer) -> list[str] | None:
    """Their kinds and names, or None if the retry cannot be rendered."""
    # Flux applies no post-renderer to a hook, and a release installed without hooks still holds them.
    flags = tuple(flag for flag in retry.helm_flags if flag != "--no-hooks")
    with_hooks = replace(retry, post_renderers=(), helm_flags=flags)
    try:
        rendered = renderer.start(release.built.checkout, with_hooks).result().objects
    except UsageError:
        return None
    return [objects.title(item) for item in rendered if release.engine.runs_on_removal(item)]
