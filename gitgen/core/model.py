"""What gitgen knows about a cluster, free of Kubernetes' own shapes."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from functools import lru_cache

from msgspec import Struct

from gitgen.core.troubles import Trouble


class Frozen(Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """An immutable value, with camelCase keys wherever it is written down.

    It cannot come to hold itself, so the garbage collector is spared a large suite's many values.
    """


class Output(Struct, frozen=True, rename="camel", gc=False):
    """Output for programs: every field is always there."""


class State(StrEnum):
    """What has become of a scenario. The states are in the order that people want to read them."""

    FAILED = "failed"
    STUCK = "stuck"
    MISSING = "missing"
    CANCELLED = "cancelled"
    WAITING = "waiting"
    RUNNING = "running"
    PASSED = "passed"


class Cause(StrEnum):
    """Why a scenario has failed, or is stuck."""

    ERROR = "error"
    INIT = "init"
    OOM = "oom"
    STORAGE = "storage"
    DEADLINE = "deadline"
    DISRUPTED = "disrupted"
    POD_GONE = "pod-gone"
    IMAGE = "image"
    CONFIG = "config"
    QUOTA = "quota"
    UNSCHEDULABLE = "unschedulable"
    NOT_APPLIED = "not-applied"
    SANDBOX = "sandbox"
    QUEUE = "queue"
    SILENT = "silent"
    UNJUDGED = "unjudged"
    UNKNOWN = "unknown"


RETRIED_BY_DEFAULT = frozenset({Cause.ERROR, Cause.INIT, Cause.OOM, Cause.STORAGE, Cause.DEADLINE, Cause.DISRUPTED})
UNDER_WAY = frozenset({State.RUNNING, State.WAITING})
GONE_WRONG = frozenset({State.FAILED, State.STUCK, State.MISSING})
WORST_FIRST = (*State, None)  # None stands for a state that nothing shows
UNKNOWN = "unknown"  # the word for that
NO_NAMESPACE = "none"  # in the place of a UID
RETRY_OF_LABEL = "gitgen/retry-of"
RETRY_LABEL = "gitgen/retry"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
GROUP_LABEL = "kueue.x-k8s.io/pod-group-name"


def tally(states: Iterable[State | None]) -> str:
    """Count the states in words, such as "2 failed, 7 passed"."""
    counts = Counter(states)
    parts = [f"{counts[state]:,} {state or UNKNOWN}" for state in WORST_FIRST if counts[state]]
    return ", ".join(parts) or "no scenarios"


@lru_cache(maxsize=1024)
def verdict_text(state: State | None, cause: Cause | None, reason: str = "") -> str:
    """Describe a verdict, such as "failed (oom)", and then give its reason if that adds anything."""
    verdict = f"{state} ({cause})" if cause else str(state or UNKNOWN)
    added = beyond_state(state, reason)
    return f"{verdict}: {added}" if added else verdict


def beyond_state(state: State | None, reason: str) -> str:
    """What a reason adds to the state. It begins with the state where there was no more to say, as in "running; …"."""
    return re.sub(rf"^{state or UNKNOWN}($|[;,:] )", "", reason)


class Outcome(Frozen, frozen=True):
    """A state, with the reason for it and the container that shows it."""

    state: State
    reason: str
    cause: Cause | None = None
    exit_code: int | None = None
    container: str | None = None
    pod: str | None = None
    before_restart: bool = False  # the container's previous end shows it, and it has been started again since


class Times(Frozen, frozen=True):
    """When a workload reached each stage."""

    created: datetime | None = None
    admitted: datetime | None = None
    scheduled: datetime | None = None
    first_running: datetime | None = None
    all_running: datetime | None = None
    ended: datetime | None = None


class Place(Frozen, frozen=True):
    """The container that decided a verdict, and what it said as it ended."""

    pod: str
    node: str | None = None
    container: str | None = None
    image: str | None = None
    image_digest: str | None = None
    message: str | None = None  # as the job wrote it
    ended: datetime | None = None


class RunningTest(Frozen, frozen=True):
    """A test that runs, or the init step that runs before it."""

    pod: str
    container: str
    scheduled: datetime  # when its pod got a node
    started: datetime  # no earlier than that, whatever the node's clock says


class Indexes(Frozen, frozen=True):
    """What became of the indexes that an attempt was to run. Those in none of the three sets have no Job."""

    wanted: frozenset[int] = frozenset()
    passed: frozenset[int] = frozenset()
    failed: frozenset[int] = frozenset()
    unfinished: frozenset[int] = frozenset()  # at work, never started, or stopped when their Job gave up
    failed_on: frozenset[str] = frozenset()  # nodes

    @property
    def not_passed(self) -> list[int]:
        return sorted(self.wanted - self.passed)


Span = tuple[datetime, datetime | None]  # a start, and an end if there has been one


class Workload(Frozen, frozen=True):
    """A Job, a pod group or another top-level owner, already judged on its own."""

    kind: str
    name: str
    namespace: str
    uids: tuple[str, ...]
    labels: dict[str, str]
    marks: tuple[str, ...]
    outcome: Outcome
    times: Times
    created: datetime
    active: bool = False  # doing work, or sure to start
    lingering: bool = False  # over or stuck, yet holding pods or able to start
    leaving: bool = False  # being deleted, or remembered by `watch`
    inferred: bool = False  # gone, and known only from events
    holds_quota: bool = False  # over, while Kueue still counts it as admitted
    priority: int | None = None  # the lowest of its live pods
    stop_command: str = ""
    pods: tuple[str, ...] = ()
    workers: tuple[Span, ...] = ()
    figures: dict[str, float] | None = None
    images: tuple[str, ...] = ()  # of its own containers, with their digests where those are known
    place: Place | None = None
    running: tuple[RunningTest, ...] = ()
    indexes: Indexes | None = None
    full_kind: str | None = None  # with its group, if it is a custom kind
    scenario: str = ""  # set once it is known which attempt it belongs to


class Identity(Frozen, frozen=True):
    """How the cluster names one HelmRelease or Application."""

    engine: str  # only for the reader of a record
    name: str
    namespace: str
    release_name: str
    target_namespace: str


class Sync(Frozen, frozen=True):
    """What a HelmRelease or Application in the cluster says of itself."""

    applied: bool
    attempt: int | None = None
    revision: str | None = None
    chart_version: str | None = None
    chart_digest: str | None = None
    source_revisions: tuple[str, ...] = ()  # what was last synced of each source, where a release can have several
    applied_so_far: frozenset[str] | None = None  # by name, what a sync that runs or has failed has come to
    drifted: bool = False
    suspended: bool = False  # the engine has been told to leave it alone
    created: datetime | None = None
    deployed: datetime | None = None  # when the last install, upgrade or sync began
    upgraded: datetime | None = None  # when the oldest upgrade or later sync began that the engine remembers
    trouble: Trouble | None = None


class Usage(Frozen, frozen=True):
    """The sampled CPU (cores) and memory (bytes) of one pod."""

    namespace: str
    pod: str
    samples: int
    cpu_mean: float
    cpu_peak: float
    memory_mean: float
    memory_peak: float
    operator: str | None = None


class Observation(Frozen, frozen=True):
    """What one look at a namespace showed."""

    now: datetime
    workloads: tuple[Workload, ...]
    syncs: dict[str, Sync]
    cluster: str | None = None  # the namespace's UID, where that can be read
