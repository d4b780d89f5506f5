"""Judging the copies of a release's trials, each as if it were the only retry of a run of its own."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from gitgen.assess.landings import Landings
from gitgen.assess.later_waves import with_later_waves
from gitgen.assess.lost_indexes import with_lost_indexes
from gitgen.assess.reading import ClusterReading
from gitgen.assess.scenario_names import sort_workloads
from gitgen.assess.troubles import with_troubles
from gitgen.assess.unjudged import with_unjudged
from gitgen.core.copy_records import CopyRecord
from gitgen.core.durations import parse_duration
from gitgen.core.judge import judge
from gitgen.core.model import Cause, Observation, Workload
from gitgen.core.release_records import Attempt, ReleaseRecords
from gitgen.core.runs import Run
from gitgen.core.verdicts import Verdict
from gitgen.ledger.record_store import RecordStore, StoredRetry
from gitgen.ledger.trial_store import stored_copies
from gitgen.picking.release import Release

_ONLY_RETRY = 1


@dataclass(frozen=True)
class LiveCopy:
    """A copy that git holds, with what the cluster shows of it."""

    record: CopyRecord
    edited: bool
    verdicts: Sequence[Verdict]
    may_run: bool  # a workload of it is active, or may yet be made


@dataclass(frozen=True, kw_only=True)
class CopyJudge:
    """Judges the copies of one release. It is apart from the run's judgement, so a trial changes no verdict."""

    release: Release
    store: RecordStore
    observation: Observation
    cluster: ClusterReading
    landings: Landings
    unjudged: Mapping[str, str]  # by scenario, why gitgen cannot see its workloads
    with_retries: Callable[[], Release]

    def all(self) -> tuple[LiveCopy, ...]:
        """Every copy that git holds, in the order of their numbers."""
        stored_here = stored_copies(self.store.tree, self.store.folder)
        own = [stored for stored in stored_here if stored.record.release == self.release.name]
        if not own:
            return ()
        by_mark = _by_mark(self.observation.workloads)
        return tuple(self._judged(stored, by_mark) for stored in own)

    def _judged(self, stored: StoredRetry, by_mark: dict[str, list[Workload]]) -> LiveCopy:
        record = stored.record
        assert isinstance(record, CopyRecord), "`stored_copies` gives no other"
        release = self.release
        marked = {one.uids: one for mark in release.engine.marks(record.deployed_as) for one in by_mark[mark]}
        own = [workload for workload in marked.values() if not release.spec.ignores(workload.name)]

        run = self._run_of(stored)
        workloads = sort_workloads(release, run.records, own)
        run = self.landings.added_to(run, workloads, self.observation.syncs)
        names = [scenario.name for scenario in record.scenarios]
        stuck_after = parse_duration(release.config.policy.stuck_after)
        judgement = judge(names, run, workloads, self.observation, stuck_after)
        judgement = with_later_waves(judgement, release, self.observation, self.with_retries)
        judgement = with_troubles(judgement, self.cluster, release, self.observation)
        judgement = with_lost_indexes(judgement)
        verdicts = with_unjudged(judgement, self.unjudged).verdicts

        may_run = any(workload.active for workload in own) or any(map(_may_run, verdicts))
        return LiveCopy(record, stored.edited, verdicts, may_run)

    def _run_of(self, stored: StoredRetry) -> Run:
        record = replace(stored.record, attempt=_ONLY_RETRY)
        scenarios = frozenset(scenario.name for scenario in record.scenarios)
        is_deployed = self.store.tree.has(self.release.layout(record.name).manifest)
        return Run(record.run, (), ReleaseRecords((Attempt(record, stored.folder, scenarios, is_deployed),)))


def _may_run(verdict: Verdict) -> bool:
    return verdict.under_way or verdict.outcome.cause is Cause.UNJUDGED


def _by_mark(workloads: Iterable[Workload]) -> dict[str, list[Workload]]:
    by_mark = defaultdict(list)
    for workload in workloads:
        for mark in workload.marks:
            by_mark[mark].append(workload)
    return by_mark
