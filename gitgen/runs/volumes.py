"""What `finish` does with the PersistentVolumeClaims of the retries that it removes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gitgen.assess.assessment import Assessment
from gitgen.checks.neighbours import render_neighbours
from gitgen.core.copy_records import side_of
from gitgen.core.errors import Refused, UsageError
from gitgen.core.records import RetryRecord
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.core.volumes import Fate, RetryVolumes, Volume, delete_by_name, delete_command, names_of
from gitgen.engines.volumes import CannotEmpty
from gitgen.manifests import claims
from gitgen.manifests.collisions import RenderedRelease
from gitgen.picking.release import Release
from gitgen.runs.emptying import Emptied, empty
from gitgen.runs.inventory import Inventory, Unlisted, inventory_of
from gitgen.workspace.workspace import Workspace

_TO_GO_ON = (
    "Copy what you need from its volumes, or set persistentVolumeReclaimPolicy to Retain on their PersistentVolumes. "
    "Then run `finish` with --delete-volumes, which deletes the claims of all the retries."
)


@dataclass(frozen=True, kw_only=True)
class Disposal:
    """What becomes of one retry's claims."""

    inventory: Inventory
    kept: Sequence[Volume] = ()
    deleted: Sequence[Volume] = ()
    commands: Sequence[str] = ()  # those that delete what is kept
    obstacle: str | None = None  # why any are kept in spite of --delete-volumes
    emptied: Emptied | None = None

    @property
    def keeps_unlisted(self) -> bool:
        return self.inventory.unlisted is Unlisted.MARKED

    @property
    def to_record(self) -> RetryVolumes | None:
        """Its entry in the run's record. None for a retry that has no claims."""
        deleted = [*self.deleted, *self.inventory.having(Fate.EPHEMERAL)]
        if not (self.kept or deleted or self.commands):
            return None
        return RetryVolumes(
            retry=self.inventory.record.name,
            kept=names_of(self.kept),
            deleted=names_of(deleted),
            delete_with=tuple(self.commands),
            emptied=self.emptied is not None,
        )


@dataclass(frozen=True)
class Disposer:
    """Decides about the claims of a release's retries. `release` is built with those retries."""

    workspace: Workspace
    assessment: Assessment
    release: Release

    def dispose(self, record: RetryRecord, *, delete: bool) -> Disposal:
        """Keep a retry's claims, or delete them. Refuse if one would be lost that nobody asked to have deleted."""
        sync = self.assessment.observation.syncs.get(record.deployed_as.name)
        whole = inventory_of(self.release, record, sync)
        shared = self._shared(whole)
        self._check_takes_no_shared_claim(record, shared)
        inventory = replace(whole, volumes=tuple(volume for volume in whole.volumes if volume not in shared))
        if not delete:
            self._check_none_goes_by_its_label(inventory)
        disposal = self._delete(inventory, shared) if delete else _keep(inventory)
        return replace(disposal, commands=self._commands(disposal))

    def _shared(self, inventory: Inventory) -> list[Volume]:
        """Those of its claims that the base or another configured release has too."""
        if not inventory.volumes:
            return []
        places = set()
        for other in self._other_releases:
            if other.name == inventory.record.deployed_as.release_name:  # a trial's copy is among them
                continue
            places |= {(key.namespace, key.name) for key in other.keys if key.kind == claims.KIND}
            places |= {volume.place for volume in claims.made_by_kubernetes(other.rendered, other.namespace)}
        return [volume for volume in inventory.volumes if volume.place in places]

    @cached_property
    def _other_releases(self) -> Sequence[RenderedRelease]:
        """The releases in the namespace that stay. There are none to see without Helm."""
        assessment = self.assessment
        others = self.workspace.releases.others(assessment.target, assessment.commit)
        try:
            rendered = render_neighbours(assessment.release, others, assessment.release.namespace).rendered
        except UsageError:
            return []
        going = {attempt.record.deployed_as.release_name for attempt in assessment.records.attempts}
        return [other for other in rendered if other.name not in going]

    def _check_takes_no_shared_claim(self, record: RetryRecord, shared: Sequence[Volume]) -> None:
        """Helm deletes what a release once installed, whoever has it now. Argo CD deletes only what it still holds."""
        at_risk = [volume for volume in shared if volume.fate is Fate.UNMARKED]
        if at_risk and self.release.engine.installs_with_helm:
            identity = record.deployed_as
            raise Refused(
                f"removing {record.name} would delete the claim {some(names_of(at_risk))}, which another release has.",
                RefusalKind.SHARED_OBJECT,
                remedy=f"Run `flux suspend helmrelease {identity.name} -n {identity.namespace}`, so that Flux "
                "uninstalls nothing. Then revert the retry's commit, and delete its Jobs yourself.",
            )

    def _check_none_goes_by_its_label(self, inventory: Inventory) -> None:
        """A StatefulSet copies its selector to its claims, so an engine that tracks by label takes them for its own."""
        labelled = [volume for volume in inventory.volumes if volume.labelled]
        if not labelled:
            return
        marks = {mark for workload in self.assessment.observation.workloads for mark in workload.marks}
        if self.release.engine.volumes.may_track_by_label(marks):
            raise Refused(
                f"removing {inventory.record.name} could delete its claim {some(names_of(labelled), 20)}: "
                f"{self.release.engine.title} seems to track objects by a label that it has.",
                RefusalKind.VOLUMES,
                remedy=f"{_TO_GO_ON} Between runs, give the StatefulSet's volumeClaimTemplates the annotation "
                f"{claims.HELM_POLICY}: {claims.KEEP}.",
            )

    def _delete(self, inventory: Inventory, shared: Sequence[Volume]) -> Disposal:
        lasting = inventory.having(Fate.MARKED, Fate.UNMARKED, Fate.APART)
        if not lasting:
            return Disposal(inventory=inventory)
        if self._is_suspended(inventory.record):
            return Disposal(inventory=inventory, kept=lasting, obstacle="it is suspended")

        applier = self.release.built.overlay.applier
        is_pruned = applier is None or self.release.engine.volumes.prunes(applier)
        deleted = inventory.having(Fate.UNMARKED) if is_pruned else []
        emptied = None
        obstacle = f"no commit can have {self.release.engine.title} delete such a claim"
        if deleted != inventory.having(Fate.MARKED, Fate.UNMARKED):
            try:
                emptied = self._empty(inventory, shared)
                deleted = emptied.deleted
            except CannotEmpty as error:
                obstacle = error.reason
        kept = [volume for volume in lasting if volume not in deleted]
        return Disposal(inventory=inventory, kept=kept, deleted=deleted, obstacle=obstacle, emptied=emptied)

    def _empty(self, inventory: Inventory, shared: Sequence[Volume]) -> Emptied:
        if shared:
            raise CannotEmpty(f"another release has its claim {some(names_of(shared))} too")
        if inventory.deployed and not self._other_releases:
            raise CannotEmpty("the base could not be rendered, and may have them too")
        return empty(self.release, inventory)

    def _is_suspended(self, record: RetryRecord) -> bool:
        in_git = self.release.retries().get(side_of(record))
        in_cluster = self.assessment.cluster.live_releases().get(record.deployed_as.name)
        return any(self.release.engine.volumes.is_suspended(manifest) for manifest in (in_git, in_cluster) if manifest)

    def _commands(self, disposal: Disposal) -> list[str]:
        context = self.assessment.target.environment.config.context
        identity = disposal.inventory.record.deployed_as
        commands = delete_by_name(disposal.kept, context)
        has_unnamed = disposal.keeps_unlisted or not all(volume.is_named for volume in disposal.kept)
        selector = self.release.engine.volumes.selector(identity)
        if has_unnamed and selector:
            commands.append(delete_command(identity.target_namespace, context, "-l", selector))
        return commands


def _keep(inventory: Inventory) -> Disposal:
    record = inventory.record
    if unmarked := inventory.having(Fate.UNMARKED):
        raise Refused(
            f"removing {record.name} would delete its claim {some(names_of(unmarked), 20)}: "
            f"{_why_unmarked(record, unmarked)}.",
            RefusalKind.VOLUMES,
            remedy=_TO_GO_ON,
        )
    if inventory.unlisted is Unlisted.UNKNOWN:
        raise _cannot_tell(inventory)
    return Disposal(inventory=inventory, kept=inventory.having(Fate.MARKED, Fate.APART))


def _why_unmarked(record: RetryRecord, unmarked: Sequence[Volume]) -> str:
    if not record.rendered:
        return "the retry was made with --no-render, and has no mark that keeps it"
    if record.volumes is None:
        return "the retry was made before gitgen marked claims to be kept, or before its chart had any"
    if any(volume in record.volumes for volume in unmarked):
        return "gitgen could not mark it to be kept"
    return "since the retry was made, the claim was added or the mark that keeps it was taken off"


def _cannot_tell(inventory: Inventory) -> Refused:
    name = inventory.record.name
    if inventory.retry:
        cause = f"gitgen cannot see {some(inventory.retry.unseen)}"
        remedy = _TO_GO_ON
    else:
        cause = "it could not be rendered"
        remedy = f"Run this where Helm and kustomize can render it. Or go on without: {_TO_GO_ON}"
    return Refused(
        f"removing {name} would delete any claim that it has, and gitgen cannot tell whether it has one: {cause}.",
        RefusalKind.VOLUMES,
        remedy=remedy,
    )
