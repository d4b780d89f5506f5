"""Taking retries out of the build."""

from collections.abc import Iterable

from gitgen.core.records import RetryRecord
from gitgen.manifests import resources_list
from gitgen.picking.release import Release
from gitgen.system.tree import Files


def removal(release: Release, records: Iterable[RetryRecord], earlier: Files | None = None) -> Files:
    """The edits that take retries out of the build and leave their records and any file that a person added.

    They are made on top of any `earlier` edits, and include those.
    """
    tree = release.built.tree
    overlay = release.built.overlay
    edits: dict[str, bytes | None] = dict(earlier or {})
    for record in records:
        layout = release.layout(record.name)
        edits[layout.manifest] = None
        for path in tree.under(layout.folder):
            if layout.is_generated(path):
                edits[path] = None
        edits.update(release.engine.records_only(layout.folder))
        if overlay.parent:
            listing = edits.get(overlay.parent) or tree.read(overlay.parent)
            edits[overlay.parent] = resources_list.remove(listing, overlay.entry(layout.entry), overlay.parent)
    return edits
