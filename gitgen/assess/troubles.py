"""Why something is missing or not applied, in the words of the engine's objects from the source to the release."""

from functools import cache

from msgspec.structs import replace

from gitgen.assess.reading import ClusterReading
from gitgen.cluster.engine import EngineObject, Unread
from gitgen.cluster.whole_objects import ObjectName
from gitgen.core.model import Observation, State, Sync
from gitgen.core.troubles import Trouble, TroubleKind, first_cause
from gitgen.core.verdicts import Judgement, Verdict
from gitgen.manifests.documents import name_of, namespace_of
from gitgen.picking.release import Release

_ALWAYS_SHOWN = (TroubleKind.STALLED, TroubleKind.FAILED, TroubleKind.OUT_OF_SYNC)
_GRANT_ACCESS = "It may be the cause. Let gitgen list it, as docs/security.md says."


def appliers_in_git(release: Release) -> list[ObjectName]:
    """The Kustomization or parent Application that applies a release's overlay, if git holds it."""
    applier = release.built.overlay.applier
    if applier is None:
        return []
    namespace = namespace_of(applier.document) or release.engine.home_namespace
    return [ObjectName(str(applier.document.get("kind")), namespace, name_of(applier.document))]


class Chains:
    """Follows a base and its retries back to their sources. An object is read only when it is asked about."""

    def __init__(self, cluster: ClusterReading, release: Release) -> None:
        self._read = cache(cluster.engine_object)
        self._release = release
        self._base = release.base.identity

    def troubles(self, name: str) -> list[Trouble]:
        """What is not ready on the way to the HelmRelease or Application of this name, from the source down."""
        own_name = self._object_name(name)
        applier = self.applier(name)
        names = [*self._with_sources(applier), *self._with_sources(own_name)]
        return list(filter(None, map(self._trouble_of, dict.fromkeys(names))))

    def applier(self, name: str) -> ObjectName | None:
        """What applies a release: the one that has marked it, or else the one in git, or else the base's."""
        if marked_by := self._marked_by(name):
            return marked_by
        for in_git in appliers_in_git(self._release):
            if self._read(in_git) not in (Unread.ABSENT, Unread.NOT_IN_DUMP):
                return in_git
        return self._marked_by(self._base.name)

    def _marked_by(self, name: str) -> ObjectName | None:
        release = self._read(self._object_name(name))
        return release.applier if isinstance(release, EngineObject) else None

    def _object_name(self, name: str) -> ObjectName:
        return ObjectName(self._release.engine.kind, self._base.namespace, name)

    def _with_sources(self, name: ObjectName | None) -> list[ObjectName]:
        """An object, after the one that it reads, and so on."""
        names: list[ObjectName] = []
        while name and name not in names:
            names.insert(0, name)
            item = self._read(name)
            name = item.source if isinstance(item, EngineObject) else None
        return names

    def _trouble_of(self, name: ObjectName) -> Trouble | None:
        item = self._read(name)
        if item is Unread.FORBIDDEN:
            return Trouble(kind=TroubleKind.FORBIDDEN, subject=name.title, remedy=_GRANT_ACCESS)
        return item.trouble(name) if isinstance(item, EngineObject) else None


def with_troubles(
    judgement: Judgement, cluster: ClusterReading, release: Release, observation: Observation
) -> Judgement:
    """The judgement, with the engine's reason for all that is lacking. If nothing is, no further object is read."""
    chains = Chains(cluster, release)
    names = {retry.record.attempt: retry.record.deployed_as.name for retry in judgement.run.records.attempts}
    names[0] = release.base.identity.name
    # By scenario, the attempt that should have made its workload.
    owed_by = {
        verdict.name: 0 if judgement.restarting else verdict.attempt
        for verdict in judgement.verdicts
        if _is_lacking(verdict, judgement)
    }

    troubles: list[Trouble] = []
    causes = {}
    for attempt, name in sorted(names.items()):
        if attempt in owed_by.values():
            chain = _still_true(chains.troubles(name), judgement)
            causes[attempt] = first_cause(chain)
            troubles += chain
        else:
            troubles += _of_a_whole_release(observation.syncs.get(name))

    verdicts = [
        _explained(verdict, causes.get(owed_by[verdict.name])) if verdict.name in owed_by else verdict
        for verdict in judgement.verdicts
    ]
    return replace(judgement, verdicts=tuple(verdicts), troubles=tuple(dict.fromkeys(troubles)))


def _still_true(chain: list[Trouble], judgement: Judgement) -> list[Trouble]:
    """Leave out what the engine gave up on before the next run was committed."""
    if not judgement.restarting:
        return chain
    return [trouble for trouble in chain if not trouble.is_outdated_by(judgement.run.start_made)]


def _of_a_whole_release(sync: Sync | None) -> list[Trouble]:
    """The trouble of a release that lacks nothing. It has no remedy, since trying again could only restart jobs."""
    if sync and sync.trouble and sync.trouble.kind in _ALWAYS_SHOWN:
        return [replace(sync.trouble, remedy="")]
    return []


def _is_lacking(verdict: Verdict, judgement: Judgement) -> bool:
    """Whether the engine should have made a workload for the scenario, and the cluster has none."""
    if judgement.restarting:
        return True
    is_open = verdict.outcome.state in (State.MISSING, State.WAITING, State.STUCK)
    return is_open and verdict.workload is None and not judgement.finished


def _explained(verdict: Verdict, trouble: Trouble | None) -> Verdict:
    if trouble is None:
        return verdict
    outcome = replace(verdict.outcome, reason=f"{verdict.outcome.reason}; {trouble.summary}")
    return replace(verdict, outcome=outcome, trouble=trouble)
