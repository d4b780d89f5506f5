"""The names of a release's retries, from what git holds."""

from collections.abc import Callable, Sequence
from functools import cache

from gitgen.core.retry_names import RetryNames
from gitgen.picking.release import Release


def retry_names(release: Release, others: Callable[[], Sequence[Release]], revision: str | None = None) -> RetryNames:
    """The names of this release's retries.

    `others` gives the rest of its environment. It is called at most once, and only if a name has to be cut.
    """
    others_once = cache(others)
    return RetryNames(
        template=release.config.retry_name,
        release=release.name,
        base=release.base.identity,
        revision=revision,
        prefix=release.built.overlay.prefix,
        suffix=release.built.overlay.suffix,
        other_releases=lambda: [other.name for other in others_once()],
        other_helm_releases=lambda: [other.base.identity.release_name for other in others_once()],
    )
