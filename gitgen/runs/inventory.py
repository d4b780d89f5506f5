"""Which claims a retry has when it is to be removed: by a render, or else by what git shows without one."""

import logging
from dataclasses import dataclass, replace
from enum import Enum, auto

from gitgen.core.copy_records import side_of
from gitgen.core.errors import UsageError
from gitgen.core.model import Sync
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.records import RetryRecord
from gitgen.core.volumes import Fate, Volume
from gitgen.manifests import claims
from gitgen.manifests.model import ResolvedRelease
from gitgen.picking.release import Release
from gitgen.retry.volumes import Deployed, deployed_by, digest_of, may_have_claims

log = logging.getLogger(__name__)


class Unlisted(Enum):
    """What is known of the claims that a retry may have besides those that are listed."""

    NONE = auto()
    MARKED = auto()  # there may be some, and each would be kept
    UNSEEN = auto()  # there are some only if a value that gitgen cannot see makes them, and those would be lost
    UNKNOWN = auto()  # there may be some, and they would be lost


@dataclass(frozen=True, kw_only=True)
class Inventory:
    """The claims of one retry."""

    record: RetryRecord
    volumes: tuple[Volume, ...]
    unlisted: Unlisted
    retry: ResolvedRelease | None = None  # None if it cannot be rendered, and so is `deployed`
    deployed: Deployed | None = None

    def having(self, *fates: Fate) -> list[Volume]:
        return [volume for volume in self.volumes if volume.fate in fates]


def inventory_of(release: Release, record: RetryRecord, sync: Sync | None) -> Inventory:
    """Find a retry's claims. `sync` is what the cluster says of it."""
    retry = release.attempts.get(side_of(record))
    if retry is None:
        return _without_a_render(release, record, None)
    if release.engine.installs_with_helm and sync and sync.revision and sync.revision.isdecimal():
        retry = replace(retry, revision=int(sync.revision))
    try:
        deployed = deployed_by(release, retry, release.layout(record.name))
    except UsageError as error:
        log.debug("cannot render %s: %s", record.name, error)
        return _without_a_render(release, record, retry)
    volumes = (*deployed.volumes, *_no_longer_rendered(release, record, deployed))
    unlisted = _unseen(release, record, retry) if retry.unseen else Unlisted.NONE
    return Inventory(record=record, volumes=volumes, unlisted=unlisted, retry=retry, deployed=deployed)


def _is_as_recorded(release: Release, record: RetryRecord) -> bool:
    return record.volumes_digest == digest_of(release.built.tree, release.layout(record.name))


def _no_longer_rendered(release: Release, record: RetryRecord, deployed: Deployed) -> list[Volume]:
    """The claims that the retry was made with, and that a later change to its chart has dropped from the render."""
    if not _is_as_recorded(release, record):
        return []
    places = {volume.place for volume in deployed.volumes}
    return [volume for volume in record.volumes or () if volume.place not in places]


def _unseen(release: Release, record: RetryRecord, retry: ResolvedRelease) -> Unlisted:
    if not may_have_claims(release, retry.chart, retry.helm_values, fetch=True):
        return Unlisted.NONE
    if _marks_every_claim(release, record):
        return Unlisted.MARKED
    # Where the engine could have marked them, the retry is from before gitgen did.
    return Unlisted.UNKNOWN if release.engine.patches_renders else Unlisted.UNSEEN


def _marks_every_claim(release: Release, record: RetryRecord) -> bool:
    return release.engine.volumes.marks_every_claim(release.built.tree, release.layout(record.name))


def _without_a_render(release: Release, record: RetryRecord, retry: ResolvedRelease | None) -> Inventory:
    listed = record.volumes or ()
    is_marked = _marks_every_claim(release, record)
    if _is_as_recorded(release, record):
        unlisted = Unlisted.NONE
        if release.base.unseen:
            unlisted = Unlisted.MARKED if is_marked else Unlisted.UNSEEN
    elif not listed and _can_have_none(release, record, retry):
        unlisted = Unlisted.NONE
    else:
        unlisted = Unlisted.MARKED if is_marked else Unlisted.UNKNOWN
    return Inventory(record=record, volumes=listed, unlisted=unlisted)


def _can_have_none(release: Release, record: RetryRecord, retry: ResolvedRelease | None) -> bool:
    """Whether neither the retry's chart nor its own files could make a claim."""
    tree = release.built.tree
    layout = release.layout(record.name)
    own_files = [f"{layout.folder}/{VALUES_NAME}", *filter(layout.is_generated, tree.under(layout.folder))]
    if any(claims.are_mentioned(tree.read(path).decode(errors="replace")) for path in own_files if tree.has(path)):
        return False
    if record.volumes == () and record.volumes_digest is None:
        return True  # its chart was read when it was made
    chart = retry.chart if retry else replace(release.base.chart, revision=record.chart or release.base.chart.revision)
    return not may_have_claims(release, chart, release.base.helm_values, fetch=False)
