"""The records that gitgen commits. They are stored formats, so a field may be added and never changed."""

from datetime import datetime

from msgspec import field

from gitgen.core.as_built import AsBuilt
from gitgen.core.differences import Difference
from gitgen.core.merges import MergedPullRequest
from gitgen.core.model import Cause, Frozen, Identity, Span, State, Times, Usage
from gitgen.core.naming import short_hash
from gitgen.core.pins import Pin
from gitgen.core.quarantines import Quarantine
from gitgen.core.values import ValueChange, Values
from gitgen.core.volumes import RetryVolumes, Volume

SCHEMA = 1
CHART_PATH = "chart"  # stands for --chart among the paths of changes
# Scenario names by verdict: "passed", "running", "failed/pod-gone".
Verdicts = dict[str, list[str]]


def verdict_key(state: State, cause: Cause | None) -> str:
    """A verdict as a key of `Verdicts`."""
    return f"{state}/{cause}" if cause else str(state)


class WorkloadRef(Frozen, frozen=True):
    """Which workload an attempt was."""

    kind: str
    name: str
    uid: str


class Retried(Frozen, frozen=True):
    """How one attempt at a scenario ended. In a retry's record, that is why the scenario is in it."""

    name: str
    attempt: int
    state: State
    cause: Cause | None = None
    reason: str = ""
    workload: WorkloadRef | None = None
    namespace: str | None = None  # the workload's, if that is not the release's
    exit_code: int | None = None
    container: str | None = None
    pod: str | None = None
    node: str | None = None
    image: str | None = None
    image_digest: str | None = None
    signature: str | None = None
    times: Times | None = None
    indexes: str | None = None  # how they fared, in words
    rule: str | None = None
    together_with: str | None = None
    despite_quarantine: bool = False  # its error had one, which had expired or was overridden
    changes: tuple[ValueChange, ...] = ()
    set_by_hand: tuple[str, ...] = ()  # the paths of the changes that --set made
    run_only: tuple[str, ...] = ()  # the paths of the changes that fit only this failure, and are never promoted
    avoided_by_patch: tuple[str, ...] = ()  # the nodes of `avoidNode`, where no value holds them
    notes: tuple[str, ...] = ()
    # The job's own text, which a record holds only with `logLines`.
    line: str | None = None  # the one that explains it best
    message: str | None = None
    excerpt: tuple[str, ...] = ()
    log: str | None = None


class Unchecked(Frozen, frozen=True):
    """A check that could not be made, and why not."""

    check: str
    reason: str

    def __str__(self) -> str:
        return f"{self.check} ({self.reason})"


class Held(Frozen, frozen=True):
    """Scenarios that have gone wrong and that a retry leaves out, for one reason."""

    reason: str
    scenarios: tuple[str, ...]
    declined_in: str | None = None  # the pull request that the reason names


class Declined(Frozen, frozen=True):
    """A failure whose box a reviewer unticked. No later retry takes it without --force."""

    name: str
    failure: str  # its key
    pull_request: str


class Base(Frozen, frozen=True):
    """The base as it was when a retry was planned."""

    manifest: str
    digest: str
    revision: str | None = None
    as_built: AsBuilt | None = None  # None where git alone gives the base that ran


class Record(Frozen, frozen=True, tag_field="type", kw_only=True):
    """What every record says of the run that it belongs to."""

    release: str
    environment: str
    run: str
    base_workloads: tuple[str, ...]
    cluster: str | None = None  # the UID of the namespace that the run was seen in
    # The last time that it knew a workload to have been made or ended. None in older records.
    last_activity: datetime | None = None
    # Scenarios whose verdict here is about an earlier attempt, since that one's workload was replaced.
    replaced: dict[str, int] | None = None
    replaced_at: dict[str, datetime] | None = None  # when each of those workloads was made, if it was still there
    # Attempts that a retry superseded before they had ended, and that have ended since.
    ended_since: tuple[Retried, ...] = ()
    # What the forge said of the run's earlier retries and cancels, where no record held that yet.
    pull_requests: tuple[MergedPullRequest, ...] = ()


class RetryRecord(Record, frozen=True, tag="retry", kw_only=True):
    """Says why a retry exists, and what was proven about it."""

    name: str
    attempt: int
    base: Base
    deployed_as: Identity
    scenarios: tuple[Retried, ...]
    changes: tuple[ValueChange, ...] = ()
    chart: str | None = None  # from --chart
    pin: Pin | None = None  # None in the records of releases that pinned only some retries
    retry_values: Values | None = None
    by_hand: bool = False
    # The paths of the `changes` that a person's options made. None if there were no options, or the record is older.
    set_by_hand: tuple[str, ...] | None = None
    overrides: tuple[str, ...] | None = None  # with --force, the keys of the stops that it was meant to get past
    rendered: bool
    workloads: dict[str, str] | None = None  # the scenario of each, by name, where no label says it
    helpers: tuple[str, ...] = ()  # the names of its workloads that belong to no scenario
    supporting: tuple[str, ...] = ()  # entries that make no workload, kept because the scenarios need them
    other_blobs: dict[str, str] | None = None  # by file name, those that hold a retry by workload
    volumes: tuple[Volume, ...] | None = None  # its claims; None if it was not rendered, or git shows it has none
    volumes_digest: str | None = None  # of its files, where an edit of them could change its claims
    differences: tuple[Difference, ...] = ()
    checks: tuple[str, ...] = ()  # those that passed
    not_checked: tuple[Unchecked, ...] = ()
    notes: tuple[str, ...] = ()
    declined: tuple[Declined, ...] = ()
    held: tuple[Held, ...] = ()
    values_blob: str
    manifest_blobs: tuple[str, ...] = ()  # of its manifest, and any kustomization. Older records have none.
    others: Verdicts


class CancelRecord(Record, frozen=True, tag="cancel", kw_only=True):
    """Says that some scenarios are not to be retried in this run."""

    after_attempt: int
    scenarios: tuple[str, ...]
    reason: str
    verdicts: Verdicts
    for_next_run: bool = False  # made after `start`, before the run that it asked for existed
    sequence: int = 0  # orders the cancels that follow one attempt, where `last_activity` does not

    @property
    def label(self) -> str:
        """A name that differs between a run's cancels, and is the same whoever makes the same one."""
        content = repr((self.run, self.after_attempt, self.scenarios))
        if self.for_next_run:
            content += "next"
        return f"cancel-{short_hash(content, 6)}"

    @property
    def name(self) -> str:
        """The name of its change, which is the last part of its branch."""
        return f"{self.release}-{self.label}"


class RetryCost(Frozen, frozen=True):
    """How long a retry's workloads ran, and how long those had run that it left alone."""

    attempt: int
    seconds: dict[str, float]  # by scenario, where that is known
    saved_seconds: float | None = None


class FinishRecord(Record, frozen=True, tag="finish", kw_only=True):
    """Says that the run is over, and how it ended."""

    after_attempt: int
    outcome: str
    verdicts: Verdicts
    endings: tuple[Retried, ...] = ()  # of the last attempts that failed or were stuck
    volumes: tuple[RetryVolumes, ...] = ()  # for each retry that had claims
    costs: tuple[RetryCost, ...] = ()
    edited_by: dict[str, tuple[str, ...]] | None = None  # by retry, since a shallow clone no longer shows an edit
    quarantined: tuple[Quarantine, ...] = ()  # those that covered a failure of this run


class StartRecord(Record, frozen=True, tag="start", kw_only=True):
    """Says that `run` is over, since a commit asks for the next one."""

    after_attempt: int
    number: int
    verdicts: Verdicts
    quarantined: tuple[Quarantine, ...] = ()  # those that covered a failure of the run that is over
    changes: tuple[ValueChange, ...] = ()  # from --set, for the next run


class AttemptMetrics(Frozen, frozen=True):
    """One workload of one attempt at a scenario, as the metrics need it."""

    scenario: str
    attempt: int
    state: State | None
    cause: Cause | None = None
    times: Times = Times()
    workers: tuple[Span, ...] | None = None
    figures: dict[str, float] | None = None
    cpu_peak: float | None = None
    memory_peak: float | None = None
    decides: bool = False  # its state is the scenario's verdict
    images: tuple[str, ...] = ()  # empty where they are not known


class SummaryRecord(Frozen, frozen=True, tag_field="type", tag="summary"):
    """The times and figures of a finished run, which would vanish with its workloads."""

    release: str
    environment: str
    run: str
    attempts: tuple[AttemptMetrics, ...] = field(name="tries")
    operators: tuple[Usage, ...] = ()


RunRecord = CancelRecord | FinishRecord | StartRecord


def stop_key(record: RunRecord) -> str:
    """The short key by which a forced retry names a cancel, a finish or a start that it overrides."""
    names = record.scenarios if isinstance(record, CancelRecord) else ()
    return short_hash(repr((type(record).__name__, record.run, record.after_attempt, names)), 8)


def is_for_next_run(record: Record) -> bool:
    """Whether the record is a cancel that is filed under one run and meant for the next."""
    return isinstance(record, CancelRecord) and record.for_next_run
