"""An Application's past syncs, and which of their revisions belongs to which of its sources."""

from collections.abc import Sequence
from typing import Self

from msgspec import field
from msgspec.structs import replace

from gitgen.cluster.metadata import Part, Time


class SourceName(Part, frozen=True):
    """What tells one of an Application's sources from the others."""

    url: str = field(default="", name="repoURL")
    chart: str = ""
    path: str = ""


class PastSync(Part, frozen=True):
    """An item of `status.history`."""

    revision: str | None = None
    revisions: tuple[str, ...] = ()  # one for each of `sources`
    sources: tuple[SourceName, ...] = ()  # as they were then
    id: int = 0  # that of the first sync is 0
    deploy_started_at: Time | None = None

    def in_order_of(self, sources: Sequence[SourceName]) -> Self:
        """The sync with a revision for each of these sources, which is empty for one that it did not have.

        Sources can be moved, added or exchanged without a new sync, if they render the same. The result no longer
        names any, so it may go into a snapshot.
        """
        is_known = sources and self.sources and len(self.sources) == len(self.revisions)
        if not is_known or tuple(sources) == self.sources:
            return replace(self, sources=())
        revisions = tuple(self._revision_of(source) for source in sources)
        return replace(self, revisions=revisions, sources=())

    def _revision_of(self, source: SourceName) -> str:
        matches = {revision for then, revision in zip(self.sources, self.revisions, strict=True) if then == source}
        return matches.pop() if len(matches) == 1 else ""
