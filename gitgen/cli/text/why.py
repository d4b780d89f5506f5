"""The evidence that `why` has gathered, as text."""

from collections.abc import Sequence

from gitgen.cli.text.strays import stray_lines
from gitgen.cli.text.troubles import trouble_lines, without_messages
from gitgen.core.failure_groups import FailureGroup, count_of
from gitgen.core.model import UNDER_WAY, tally
from gitgen.core.text import some
from gitgen.views.troubles import TroubleStatus
from gitgen.views.why import AttemptEvidence, Explained, Explanation
from gitgen.views.wording import copies, verdict, verdict_and_reason

FOLD_ABOVE = 10  # with more scenarios than this, one is shown for each error


def why_text(explained: Explained, *, list_all: bool) -> str:
    """The errors, and then each scenario's attempts and next step."""
    shown = list(explained.scenarios) if list_all else _worth_showing(explained)
    lines = _errors(explained.groups) + [f"{shared}." for shared in explained.shared_nodes]
    for scenario in shown:
        lines += ["", _heading(scenario, explained.troubles)]
        if scenario.cancel:
            lines.append(f"  cancelled {scenario.cancel}")
        for attempt in scenario.attempts:
            lines += _attempt(attempt)
        lines.append(f"  next: {scenario.next}")

    shown_names = {scenario.name for scenario in shown}
    left_out = [scenario.state for scenario in explained.scenarios if scenario.name not in shown_names]
    if left_out:
        lines += ["", f"Not shown: {tally(left_out)}. Name a scenario, or add --all."]
    text = "\n".join(lines).strip("\n") or "Nothing to explain: gitgen knows of no failure."
    text = "\n".join([text, *_trials(explained, list_all=list_all)])
    return "\n".join([text, "", *trouble_lines(explained.troubles), *stray_lines(explained.strays)]).strip("\n")


def _trials(explained: Explained, *, list_all: bool) -> list[str]:
    """Each error that a trial has met, and the trials that are offered."""
    lines = []
    for failure in explained.trial_failures:
        variant = f" with {failure.setting}" if failure.setting else ""
        how = f"{copies(failure.count)} {verdict_and_reason(failure.first)}"
        lines += ["", f"{failure.scenario} in {failure.trial}{variant}: {how}", *_fields(failure.first)]
    offers = explained.trial_offers if list_all else explained.trial_offers[:FOLD_ABOVE]
    if offers:
        lines += ["", *map(str, offers)]
    if left_out := len(explained.trial_offers) - len(offers):
        lines.append(f"--all offers a trial for {left_out:,} more.")
    return lines


def _worth_showing(explained: Explained) -> list[Explanation]:
    """The scenarios that have ended or were retried. Of many, only the first with each error."""
    eventful = [
        scenario for scenario in explained.scenarios if scenario.state not in UNDER_WAY or len(scenario.attempts) > 1
    ]
    if len(eventful) <= FOLD_ABOVE:
        return eventful
    repeats: set[str] = set()
    for group in explained.groups:
        repeats.update(group.scenarios[1:])
    return [scenario for scenario in eventful if scenario.name not in repeats][:FOLD_ABOVE]


def _errors(groups: Sequence[FailureGroup]) -> list[str]:
    if not groups:
        return []
    lines = [f"{count_of(groups)}."]
    for group in groups:
        about = f"{group.signature}, {group.seen}" if group.signature else group.seen
        lines.append(f"{len(group.scenarios):>5}  {group.summary}  [{about}]")
        lines.append(f"       {some(group.scenarios)}")
    return lines


def _heading(scenario: Explanation, troubles: Sequence[TroubleStatus]) -> str:
    """The scenario's verdict, with its reason unless the line of an attempt gives that."""
    whole = without_messages(verdict_and_reason(scenario), troubles)
    is_said_below = whole in map(verdict_and_reason, scenario.attempts[-1:])
    return f"{scenario.name}: {verdict(scenario) if is_said_below else whole}"


def _attempt(attempt: AttemptEvidence) -> list[str]:
    return [f"  attempt {attempt.attempt}: {verdict_and_reason(attempt)}", *_fields(attempt)]


def _fields(attempt: AttemptEvidence) -> list[str]:
    image = " ".join(filter(None, (attempt.image, attempt.image_digest)))
    message = tuple((attempt.message or "").splitlines())
    # Under FallbackToLogsOnError the message is the end of the log, and once is enough.
    excerpt = () if attempt.excerpt == message else attempt.excerpt
    lines = [
        *_field("changed", *map(str, attempt.caused)),
        *_field("indexes", attempt.indexes),
        *_field("message", *message),
        *_field("log", *excerpt),
        *_field("pod", _place(attempt)),
        *_field("image", image),
        *_field("signature", attempt.signature),
        *_field("review", attempt.pull_request),
    ]
    for title, url in attempt.links.items():
        lines += _field(title, url)
    return lines


def _place(attempt: AttemptEvidence) -> str | None:
    if not attempt.pod:
        return None
    parts = [attempt.pod]
    if attempt.container:
        parts.append(f"container {attempt.container}")
    if attempt.node:
        parts.append(f"on {attempt.node}")
    return ", ".join(parts)


def _field(name: str, *values: str | None) -> list[str]:
    """A line for each value that is not empty, the first with the field's name before it."""
    lines: list[str] = []
    for value in filter(None, values):
        label = "" if lines else f"{name}:"
        lines.append(f"    {label:<10} {value}")
    return lines
