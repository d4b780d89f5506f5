"""What gitgen could not do, as every view gives it."""

from datetime import datetime

from gitgen.core.errors import ErrorCategory
from gitgen.core.failures_to_act import Act, FailureToAct
from gitgen.core.model import Output
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.core.timeline import Timeline
from gitgen.views.wording import moment

_ACTS = {
    Act.READ: "look at the release",
    Act.FETCH: "fetch",
    Act.RELOAD: "take up the changed gitgen.yaml",
    Act.RETRY: "retry",
    Act.DESCRIBE: "describe a pull request",
    Act.COMMENT: "comment on a merged pull request",
}
_MEANWHILE = {
    Act.FETCH: "It goes on from the commit that it has.",
    Act.RELOAD: "It goes on with the last good one.",
}
_REMEDIES = {
    ErrorCategory.PUSH_REJECTED: "Check its access, and use --pr if the branch is protected.",
    ErrorCategory.NO_REMOTE: "Check the remote, and its credentials for git.",
    ErrorCategory.FORGE_REJECTED: "Check that its token is valid, and may write pull requests.",
}


class FailureToActStatus(Output, frozen=True, kw_only=True):
    """One thing that `watch` wanted to do, and could not."""

    act: Act
    category: ErrorCategory
    refusals: tuple[RefusalKind, ...]
    scenarios: tuple[str, ...]
    since: datetime
    summary: str
    remedy: str

    @property
    def sentence(self) -> str:
        return f"Since {moment(self.since)}, {self.summary}. {self.remedy}"


def failures_to_act_of(timeline: Timeline) -> tuple[FailureToActStatus, ...]:
    return tuple(_status(failure, timeline.subject.release) for failure in timeline.failures_to_act)


def could_not(failure: FailureToAct) -> str:
    """What was not done, without the scenarios."""
    return f"`watch` could not {_ACTS[failure.act]}"


def remedy_for(failure: FailureToAct, release: str) -> str:
    if failure.holds_scenarios:
        return f"`gitgen retry {release} --dry-run` or the log of `watch` says what to mend."
    sentences = [_MEANWHILE.get(failure.act), _REMEDIES.get(failure.category), "The log of `watch` has the error."]
    return " ".join(filter(None, sentences))


def _status(failure: FailureToAct, release: str) -> FailureToActStatus:
    what = f"{could_not(failure)} {some(failure.scenarios, 3)}".rstrip()
    return FailureToActStatus(
        act=failure.act,
        category=failure.category,
        refusals=failure.refusals,
        scenarios=failure.scenarios,
        since=failure.since,
        summary=f"{what}: {failure.reason}",
        remedy=remedy_for(failure, release),
    )
