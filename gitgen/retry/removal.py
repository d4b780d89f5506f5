"""Taking retries out of the build."""

from collections.abc import Iterable

from gitgen.core.records import RetryRecord
from gitgen.engines.release import Release
from gitgen.manifests import resources_list
from gitgen.system.tree import Files


def removal(release: Release, records: Iterable[RetryRecord]) -> Files:
    """The edits that take retries out of the build and leave their records and any file that a person added."""
    tree, place = release.built.tree, release.built.overlay
    edits: dict[str, bytes | None] = {}
    for record in records:
        layout = release.layout(record.name)
        own = [layout.manifest, *(p for p in tree.under(layout.folder) if layout.is_generated(p))]
        edits |= {**dict.fromkeys(own), **release.engine.records_only(layout.folder)}
        if place.parent:
            edits[place.parent] = resources_list.remove(
                edits.get(place.parent) or tree.read(place.parent), place.entry(layout.entry), place.parent
            )
    return edits
