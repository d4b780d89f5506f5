"""What became of a commit, as text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from gitgen.core.records import Unchecked
from gitgen.publish.result import Action, Result
from gitgen.views import wording
from gitgen.views.trailers import without_trailers


def result_text(result: Result) -> str:
    """What was done, the commit's message, its diff after a dry run, and any advice."""
    if result.action is Action.NOTHING:
        return result.message
    lines = [_headline(result)]
    if result.action is not Action.UNCHANGED:
        lines += [f"  {line}".rstrip() for line in without_trailers(result.message).splitlines()]
        if result.pin:
            lines.append(wording.pin(result.pin))
        lines += _not_checked(result.not_checked)
    if result.diff:
        lines += ["", result.diff]
    return "\n".join([*lines, *result.advice])


def _not_checked(checks: Iterable[Unchecked]) -> Iterator[str]:
    """A line for each check that was not made. A reason that several have is given once."""
    by_reason = defaultdict(list)
    for unchecked in checks:
        by_reason[unchecked.reason].append(unchecked)
    for reason, sharing in by_reason.items():
        if len(sharing) == 1:
            yield f"Not checked: {sharing[0]}"
        else:
            yield f"Not checked ({reason}):"
            yield from (f"  {unchecked.check}" for unchecked in sharing)


def _headline(result: Result) -> str:
    commit = (result.commit or "")[:7]
    headlines = {
        Action.DRY_RUN: "Would commit:",
        Action.COMMITTED: f"Committed {commit}. Push it to have it applied.",
        Action.PUSHED: f"Pushed {commit}.",
        Action.OPENED: f"Opened {result.pull_request}",
        Action.UPDATED: f"Updated {result.pull_request}",
        Action.UNCHANGED: f"Already open: {result.pull_request}",
    }
    return headlines[result.action]
