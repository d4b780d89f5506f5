"""The Assessment: one release as git holds it and as the cluster shows it, with its verdicts."""

import logging
from dataclasses import dataclass
from typing import Any

from gitgen.assess.builds import Builds
from gitgen.assess.copies import LiveCopy
from gitgen.assess.reading import ClusterReading
from gitgen.core.attempts import ended_since_recorded
from gitgen.core.errors import BehindCluster, Refused
from gitgen.core.merges import MergedPullRequest
from gitgen.core.model import NO_NAMESPACE, Observation, Sync
from gitgen.core.refusals import RefusalKind
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.remade import last_created
from gitgen.core.runs import NO_RUN
from gitgen.core.text import some
from gitgen.core.verdicts import Judgement, last_activity
from gitgen.ledger.record_store import RecordStore
from gitgen.picking.release import Release
from gitgen.workspace.environments import Target

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """What `assess` gives. A command hands its parts on, and not the whole."""

    # From git
    target: Target
    commit: str
    release: Release  # with the chart that the engine built, where the workloads' names show that to be another
    store: RecordStore
    records: ReleaseRecords  # of every run that was read

    # From the cluster
    cluster: ClusterReading
    observation: Observation
    unread_namespaces: tuple[str, ...]  # those that the render names, and that could not be read

    # From both
    builds: Builds
    judgement: Judgement
    copies: tuple[LiveCopy, ...] = ()  # of its trials, which no verdict rests on
    unknown_retry: str | None  # one that the cluster has and this commit does not
    trusted: bool  # a person has said that this is the right cluster

    # From the forge, for a command that makes a record
    merged_pull_requests: tuple[MergedPullRequest, ...] = ()

    @property
    def run(self) -> str | None:
        """The run's id, or None if neither git nor the cluster shows a run."""
        return None if self.judgement.run.id == NO_RUN else self.judgement.run.id

    def is_this_run(self, run_id: str) -> bool:
        """Whether the run goes by this id, or once did."""
        return self.records.name_of(run_id) == self.judgement.run.id

    @property
    def sync(self) -> Sync:
        """What the engine says of the base."""
        return self.observation.syncs.get(self.release.base.identity.name, Sync(applied=False))

    @property
    def record_fields(self) -> dict[str, Any]:
        """The fields that every record starts with."""
        judgement = self.judgement
        cluster = self.observation.cluster
        made_again = [verdict for verdict in judgement.verdicts if verdict.replaced]
        replaced = {verdict.name: verdict.attempt for verdict in made_again}
        replaced_at = {verdict.name: last_created(verdict.workloads) for verdict in made_again if verdict.workloads}
        return {
            "release": self.release.name,
            "environment": self.target.environment.name,
            "run": judgement.run.id,
            "base_workloads": judgement.run.uids,
            "cluster": None if cluster == NO_NAMESPACE else cluster,
            "last_activity": last_activity(judgement),
            "replaced": replaced or None,
            "replaced_at": replaced_at or None,
            "ended_since": ended_since_recorded(judgement),
            "pull_requests": self.merged_pull_requests,
        }

    @property
    def other_cluster(self) -> str | None:
        """A sentence that says so, if the records were made on another cluster."""
        recorded = self.records.cluster
        actual = self.observation.cluster
        if self.trusted or recorded is None or actual is None or recorded == actual:
            return None
        here = "has no such namespace" if actual == NO_NAMESPACE else f"has {actual}"
        return (
            f"this is not the cluster that {self.release.name} was last seen on: its namespace "
            f"{self.release.namespace} had the UID {recorded}, and this one {here}"
        )

    @property
    def unread(self) -> str | None:
        """A sentence that says so, if the release has workloads where gitgen could not look."""
        if not self.unread_namespaces:
            return None
        return (
            f"{self.release.name} has workloads in the namespace {some(self.unread_namespaces)}, "
            "which gitgen may not read or the dump does not hold, so they may still run"
        )

    def warn_of_doubts(self) -> None:
        """Warn of another cluster and of unread namespaces. A command that refuses for those says so only then."""
        if self.other_cluster:
            log.warning("%s", self.other_cluster)
        self.warn_of_unread()

    def warn_of_unread(self) -> None:
        """Warn if a workload may still run in a namespace that could not be read."""
        if self.unread:
            log.warning("%s", self.unread)

    def check_every_namespace_was_read(self) -> None:
        """Refuse if a workload may still run in a namespace that could not be read."""
        if self.unread and not self.trusted:
            raise Refused(
                f"{self.unread}.",
                RefusalKind.NO_SIGN,
                remedy="Let gitgen list Jobs and pods there. If you know that they have ended, add --trust-cluster.",
            )

    @property
    def is_unseen(self) -> bool:
        """Whether the cluster shows no sign of the release."""
        is_the_recorded_one = self.observation.cluster is not None and self.observation.cluster == self.records.cluster
        return not (self.trusted or is_the_recorded_one or self.judgement.workloads or self.sync.applied)

    def check_cluster_knows_it(self) -> None:
        """Refuse if the cluster shows no sign of the release. Seeing nothing is no evidence that anything has ended."""
        if not self.is_unseen:
            return
        raise Refused(
            f"this cluster shows no sign of {self.release.name}, so gitgen cannot tell that its jobs have ended.",
            RefusalKind.NO_SIGN,
            remedy="Check the context. If it is right, and the Jobs have expired, add --trust-cluster.",
        )

    def check_in_step(self) -> None:
        """Refuse if this is another cluster than the records', or if it has a retry that this clone lacks.

        A command that gets past this goes on without the namespaces that it could not read, so it warns of them.
        """
        if self.other_cluster:
            raise Refused(
                f"{self.other_cluster}.",
                RefusalKind.ANOTHER_CLUSTER,
                remedy="Check the context. If the cluster or the namespace was made again, add --trust-cluster.",
            )
        if self.unknown_retry:
            raise BehindCluster(
                f"the cluster has {self.unknown_retry}, and this clone has no record of it.",
                RefusalKind.BEHIND,
                remedy="Run `git pull`. If it is left over from history that was rewritten, "
                "delete it from the cluster once its jobs have ended.",
            )
        self.warn_of_unread()
