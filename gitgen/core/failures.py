"""What explains a failure: the job's own words, and a signature that is the same for the same error."""

from collections.abc import Sequence

from msgspec.structs import replace

from gitgen.core import excerpt
from gitgen.core.model import Cause, Outcome, Place, Workload
from gitgen.core.records import Retried, WorkloadRef
from gitgen.core.signature import signature
from gitgen.core.text import as_on_a_terminal, redact

# For any other cause, Kubernetes' reason is the explanation, and the log only shows what was going on.
TOLD_BY_THE_JOB = (Cause.ERROR, Cause.INIT)
BY_CHANCE = (Cause.DISRUPTED, Cause.POD_GONE)
_LONGEST_MESSAGE = 1000


def message_of(workload: Workload | None) -> str | None:
    """The termination message of the container that decided, redacted."""
    if workload is None or workload.place is None or not workload.place.message:
        return None
    return redact(as_on_a_terminal(workload.place.message)).strip() or None


def explains(message: str | None) -> bool:
    """Whether a termination message says what went wrong. A JSON object may be only a job's figures."""
    return bool(message) and not str(message).startswith("{")


def shortened(text: str, lines: int) -> str:
    """A job's text, cut to its best lines. Under `FallbackToLogsOnError`, even a message is the end of the log."""
    most = max(lines, 1)
    if len(text.splitlines()) <= most:
        return text
    return "\n".join(line.text for line in sorted(excerpt.ranked(text, most)))


def ending_of(
    name: str, attempt: int, outcome: Outcome, workload: Workload | None, log: str | None, lines: int
) -> Retried:
    """Gather the evidence of one attempt, with the best `lines` of its log. All of the job's text is redacted here."""
    place = workload.place if workload and workload.place else Place(outcome.pod or "")
    message = message_of(workload)
    best_lines = excerpt.ranked(redact(log), max(lines, 1)) if log else []

    telling_line = None
    if outcome.cause in TOLD_BY_THE_JOB:
        telling_line = _telling_line(message, best_lines)
        error = telling_line
    else:
        error = outcome.reason if outcome.cause else None

    own_names = (name, workload.name if workload else None, place.pod, place.node)
    ending = Retried(
        name=name,
        attempt=attempt,
        state=outcome.state,
        cause=outcome.cause,
        reason=outcome.reason,
        workload=WorkloadRef(workload.kind, workload.name, workload.uids[0]) if workload else None,
        exit_code=outcome.exit_code,
        container=outcome.container or place.container,
        pod=place.pod or None,
        node=place.node,
        image=place.image,
        image_digest=place.image_digest,
        signature=signature(error, *filter(None, own_names)) if error else None,
        times=workload.times if workload else None,
        line=telling_line,
        message=shortened(message, lines)[-_LONGEST_MESSAGE:] if message else None,
        excerpt=tuple(text for _, text in sorted(best_lines[:lines])),
    )
    return replace(ending, signature=signature_of(ending))


def _telling_line(message: str | None, best_lines: Sequence[excerpt.Line]) -> str | None:
    """The best line of a message that explains, or else of the log."""
    candidates = excerpt.ranked(message, 1) if message and explains(message) else best_lines
    return candidates[0].text if candidates else None


def signature_of(ending: Retried) -> str | None:
    """The signature by which to compare an ending, which may be from an older record, with others.

    That of a missing image is made from the image, since the kubelet words one such failure in several ways.
    """
    if ending.cause is Cause.IMAGE and ending.image:
        return signature(f"cannot pull {ending.image}")
    return ending.signature


def without_text(ending: Retried) -> Retried:
    """The evidence without anything that the job wrote."""
    return replace(ending, line=None, message=None, excerpt=(), log=None)


def fails_again(ending: Retried, earlier: Sequence[Retried]) -> bool:
    """Whether the attempt before this one failed with the same error, and not by chance."""
    before = [retried for retried in earlier if retried.attempt < ending.attempt]
    if not before or ending.signature is None or ending.cause in BY_CHANCE:
        return False
    previous = max(before, key=lambda retried: retried.attempt)
    return signature_of(previous) == signature_of(ending)
