"""`gitgen quarantine`: set a known error aside until a date, or end that."""

from collections.abc import Iterable
from datetime import date, datetime

from gitgen.assess.assess import assess
from gitgen.assess.assessment import Assessment
from gitgen.assess.named_scenarios import pick_scenarios
from gitgen.assess.quarantines import standing_files
from gitgen.core.durations import parse_duration
from gitgen.core.errors import UsageError
from gitgen.core.patterns import is_signature, matching, pick
from gitgen.core.quarantines import Quarantine, day_of
from gitgen.core.text import printable, redact, some
from gitgen.ledger.authorship import next_author
from gitgen.publish.registry import publisher_for
from gitgen.publish.result import Action, Result, Via
from gitgen.runs.cancel import failures_of
from gitgen.runs.quarantine import Terms, lift_change, quarantine_change
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace


def quarantine(
    scope: Scope,
    scenarios: Iterable[str],
    reason: str = "",
    *,
    duration: str | None = None,
    until: date | str | None = None,
    lift: bool = False,
    via: Via = Via.COMMIT,
    dry_run: bool = False,
) -> Result:
    """Commit "this error is known", for a `duration` such as "14d" or `until` a date. With `lift`, end that."""
    reason = redact(printable(reason)).strip()
    words = frozenset(scenarios)
    if not words:
        raise UsageError("name a scenario; `gitgen status` lists them")
    if (duration is not None) + (until is not None) + lift != 1:
        raise UsageError("give one of --for, --until and --lift, as in --for 14d")
    if not reason and not lift:
        raise UsageError("give a --reason, for whoever reads the history")
    workspace = Workspace(scope)
    target = workspace.one_target()
    publisher = publisher_for(workspace, target, via, dry_run=dry_run)

    def set_aside() -> Result:
        assessment = assess(workspace, target, publisher.catch_up(cancelling=words))
        terms = Terms(_last_day(duration, until, assessment.observation.now), reason, next_author(workspace.repo))
        names = pick_scenarios(workspace, assessment, words)
        change = quarantine_change(workspace, assessment, names, terms, named=words)
        result = publisher.publish(assessment, change)
        if result.action is Action.PUSHED:
            # What an earlier call committed is pushed with no scenarios.
            committed = {one.scenario for one in standing_files(assessment).values()}
            pushed = result.scenarios or sorted(names & committed)
            why = f"{some(pushed)} was quarantined; the next retry leaves that out."
            publisher.close_retries(why, failures_of(assessment.judgement, pushed))
        return result

    def end() -> Result:
        assessment = assess(workspace, target, publisher.catch_up())
        return publisher.publish(assessment, lift_change(workspace, assessment, _to_lift(assessment, words), reason))

    return publisher.run(end if lift else set_aside)


def _last_day(duration: str | None, until: date | str | None, now: datetime) -> date:
    """The last day on which the quarantine holds. A duration lasts to the end of the day in which it ends."""
    if duration is not None:
        length = parse_duration(duration)
        if not length or length > datetime.max.replace(tzinfo=now.tzinfo) - now:
            raise UsageError(f"--for {duration} gives no day on which to end; write it like 14d")
        return day_of(now + length)
    try:
        day = date.fromisoformat(str(until).strip())
    except ValueError:
        raise UsageError(f'--until "{until}" is not a date; write it like {day_of(now)}') from None
    if day < day_of(now):
        raise UsageError(f"--until {day} has passed, since it is {day_of(now)} in UTC; give a later date")
    return day


def _to_lift(assessment: Assessment, words: frozenset[str]) -> dict[str, Quarantine]:
    """The quarantines that the words stand for, by path. A signature picks one of a scenario's several."""
    standing = standing_files(assessment)
    # A quarantine outlasts its scenario.
    known = dict.fromkeys([*assessment.release.entries, *(one.scenario for one in standing.values())])
    signatures = [word for word in words if is_signature(word)]
    names = pick(words.difference(signatures), known, assessment.release.name)
    return {
        path: one
        for path, one in standing.items()
        if one.scenario in names or matching(signatures, {one.scenario: one.signature})
    }
