"""What `gitgen why` and the report say of a scenario."""

from gitgen.core.failures import FailureGroup
from gitgen.core.model import Cause, Output, State
from gitgen.core.policy import Decision
from gitgen.core.values import ValueChange


class AttemptEvidence(Output, frozen=True, kw_only=True):
    attempt: int
    state: State | None
    cause: Cause | None = None
    reason: str = ""
    workload: str | None = None
    pod: str | None = None
    node: str | None = None
    container: str | None = None
    image: str | None = None
    image_digest: str | None = None
    exit_code: int | None = None
    message: str | None = None
    excerpt: tuple[str, ...] = ()
    signature: str | None = None
    changes: tuple[ValueChange, ...] = ()  # what this attempt ran with that the one before did not
    pull_request: str | None = None
    links: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)


class Explanation(Output, frozen=True, kw_only=True):
    name: str
    release: str
    environment: str
    state: State | None  # None where git alone cannot tell
    cause: Cause | None
    reason: str
    next: str
    needs_person: bool
    attempts: tuple[AttemptEvidence, ...]


class Explained(Output, frozen=True):
    scenarios: tuple[Explanation, ...]
    groups: tuple[FailureGroup, ...]


def next_step(decision: Decision, release: str, *, again: bool, finished: bool) -> str:
    verdict, retry = decision.verdict, f"gitgen retry {release}"
    name, state = verdict.name, verdict.outcome.state
    futile = "It failed in the same way before, so retrying alone is unlikely to help. " * again
    if state is State.PASSED:
        return "Nothing: it has passed."
    if state in (State.RUNNING, State.WAITING):
        return "Wait for it."
    if finished:
        return f"{futile}The run is finished. `gitgen start {release}` begins the next."
    if decision.retry and again and not decision.changes:
        return f"{futile}Change it, with `{retry} --set-for {name}:PATH=VALUE` or `--chart`."
    if decision.retry:
        changed = f", with {', '.join(map(str, decision.changes))}" * bool(decision.changes)
        return f"{futile}`{retry}` runs it again{changed}."
    if state is State.STUCK:
        changed = f"`{retry} --only {name} --set PATH=VALUE`"
        return f"Mend what holds it up in the cluster, and it may yet start. To change a value, run {changed}."
    if state is State.CANCELLED:
        return f"Nothing: someone stopped it. `{retry} --only {name} --force` runs it all the same."
    return f"{futile}It is held: {decision.held}." if decision.held else f"`{retry} --only {name}` runs it again."
