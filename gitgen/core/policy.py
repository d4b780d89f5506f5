"""From verdicts to decisions: which scenarios run again, and with what values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum, auto

from msgspec.structs import replace

from gitgen.core.decisions import Decision
from gitgen.core.durations import parse_duration
from gitgen.core.errors import Refused, UsageError
from gitgen.core.model import RETRIED_BY_DEFAULT, Cause, State
from gitgen.core.quarantines import Quarantine
from gitgen.core.refusals import RefusalKind
from gitgen.core.request import Request, Setting
from gitgen.core.rewrites import Rewriter, check_keeps_its_name
from gitgen.core.rules import Policy, Rule, listed
from gitgen.core.verdicts import Judgement, Verdict

LOG_UNREAD = "its log could not be read"
NO_MORE_MEMORY = "it ran out of memory and gets no more; raise it with --set, or with a grow rule (docs/rules.md)"


class _Obstacle(Enum):
    """Why one scenario of a `together` group keeps the others from running again."""

    UNDER_WAY = auto()
    CANCELLED = auto()
    DECLINED = auto()
    HELD = auto()


@dataclass(frozen=True, kw_only=True)
class Planner:
    """Decides about every scenario of one release."""

    release: str
    policy: Policy
    groups: Sequence[set[str]]  # of scenarios that run together
    judgement: Judgement
    now: datetime
    declined: Mapping[str, str]  # by scenario, the pull request in which a person declined its failure
    quarantined: Mapping[str, Quarantine] = field(default_factory=dict)  # by scenario, what sets its failure aside
    rewriter: Rewriter

    def plan(self, request: Request) -> list[Decision]:
        """One decision for each verdict, in the same order."""
        decisions = {verdict.name: self._decide_or_keep(verdict, request) for verdict in self.judgement.verdicts}

        for group in self.groups:
            members = [decision for name, decision in decisions.items() if name in group]
            for decision in self._together(members, request):
                decisions[decision.verdict.name] = decision

        for setting in request.settings:
            _check_has_effect(setting, decisions)

        return [self._with_settings(decision, request) for decision in decisions.values()]

    def _decide_or_keep(self, verdict: Verdict, request: Request) -> Decision:
        """Decide about a scenario. One that the open pull request holds stays in, as if it were named again."""
        name = verdict.name
        if name in request.matched and not self._pattern_may_name(verdict, force=request.force):
            request = replace(request, only=frozenset(), force=False)
        review = request.under_review
        if review and request.only_takes_out and name not in review.entries:
            decision = self._decide(verdict, Request())
            return Decision(verdict=verdict, held="it is left for a later retry") if decision.retry else decision
        if review is None or name not in review.entries or name in request.skip:
            return self._decide(verdict, request)
        if name in self.quarantined and review.predates_quarantine_of(name):
            return self._decide(verdict, request)
        force = name in review.forced or (request.force and name in request.only)
        try:
            return self._decide(verdict, Request(only=frozenset([name]), force=force))
        except Refused:  # it has been stopped, or has passed, since
            return self._decide(verdict, request)

    def _pattern_may_name(self, verdict: Verdict, *, force: bool) -> bool:
        """Whether a pattern in --only counts as naming the scenario. If not, it is decided as with no options.

        Nobody sees what a pattern catches, so it never reruns what is healthy, may still run or may have been stopped.
        """
        has_plainly_failed = verdict.outcome.state is State.FAILED and verdict.outcome.cause in RETRIED_BY_DEFAULT
        if not has_plainly_failed or verdict.busy or verdict.name in self.quarantined:
            return False
        _, rule = self._rule_for(verdict)
        return force or self._barrier(verdict, rule) is None

    def _decide(self, verdict: Verdict, request: Request) -> Decision:
        """Decide about one scenario, as if no other ran together with it."""
        name = verdict.name
        was_named = name in request.only
        if passed_over := self._passed_over(verdict, request):
            return passed_over

        rule_name, rule = self._rule_for(verdict)
        barrier = self._barrier(verdict, rule)
        if was_named:
            if barrier and not request.force:
                remedy = f"To run it all the same: {self._force_command(name)}"
                raise Refused(f'"{name}" is not retried: {barrier}.', RefusalKind.NEEDS_FORCE, remedy=remedy)
        elif barrier:
            return self._held_at_barrier(verdict, barrier, rule_name)
        elif held := self._held_unless_named(verdict, rule, rule_name):
            return held

        decision = self.rewriter.rewrite(verdict, rule, rule_name, was_named=was_named)
        if decision.retry and self._lacks_log(verdict):
            return replace(decision, notes=(*decision.notes, LOG_UNREAD))
        return decision

    def _passed_over(self, verdict: Verdict, request: Request) -> Decision | None:
        """The decision on a scenario that no rule is asked about, or None if it may be retried."""
        name = verdict.name
        was_named = name in request.only
        if name in self.quarantined and not was_named:
            quarantine = self.quarantined[name]
            held = f"quarantined {quarantine.terms}"
            return Decision(verdict=verdict, held=held, quarantine=quarantine, settled=True)
        if verdict.outcome.state is State.WAITING or (verdict.outcome.cause is None and not was_named):
            return Decision(verdict=verdict, settled=self.judgement.finished)
        if name in request.skip:
            return Decision(verdict=verdict, held="left out by --skip")
        if request.only and not was_named:
            return Decision(verdict=verdict, held="not in --only")
        if self.judgement.restarting and not was_named:
            return Decision(verdict=verdict)  # the next run is overdue, and no retry can mend that
        return None

    def _rule_for(self, verdict: Verdict) -> tuple[str | None, Rule]:
        """The rule that a failure meets, with its name. Without one, an empty rule gives the defaults."""
        met = None
        if verdict.outcome.cause:
            met = self.policy.rule_for(verdict, self.rewriter.logs.get(verdict.name))
        return met or (None, Rule())

    def _lacks_log(self, verdict: Verdict) -> bool:
        """Whether a rule wanted a log that could not be read."""
        if verdict.name in self.rewriter.logs or not verdict.outcome.pod:
            return False
        return self.policy.needs_log(verdict)

    def _force_command(self, name: str) -> str:
        return f"gitgen retry {self.release} --only {name} --force"

    def _barrier(self, verdict: Verdict, rule: Rule) -> str | None:
        """Say what stands in the way that only --force gets past, if anything does."""
        state = verdict.outcome.state
        if state is State.PASSED:
            return "it has passed"
        if state in (State.CANCELLED, State.RUNNING):
            return f"it is {state}"
        if verdict.outcome.cause is Cause.UNJUDGED:
            return "it may still run"
        if verdict.busy:
            return f"{verdict.busy[0].kind} {verdict.busy[0].name} still runs"
        if self.judgement.restarting:
            return "its run is over, and the next may yet begin"
        if self.judgement.finished:
            return "the run is finished"
        if verdict.name in self.declined:
            return f"declined in {self.declined[verdict.name]}"
        return self._spent_budget(verdict, rule)

    def _spent_budget(self, verdict: Verdict, rule: Rule) -> str | None:
        """Say that the scenario has had all its retries, if it has. Disruptions have a budget of their own."""
        is_disruption = verdict.outcome.cause is Cause.DISRUPTED
        own_retries = [retried for retried in verdict.earlier if not retried.together_with]
        disruptions = sum(retried.cause is Cause.DISRUPTED for retried in own_retries)
        used = disruptions if is_disruption else len(own_retries) - disruptions

        setting = "maxRetries"
        if rule.max_retries is not None:
            budget = rule.max_retries
        elif is_disruption:
            setting = "maxDisruptions"
            budget = self.policy.max_disruptions
        else:
            budget = self.policy.max_retries

        if used < budget:
            return None
        return f"out of budget, with {used} of {budget} retries used ({setting})"

    def _held_at_barrier(self, verdict: Verdict, barrier: str, rule_name: str | None) -> Decision:
        declined_in = self.declined.get(verdict.name)
        waits_for_a_sibling = bool(verdict.busy) and verdict.outcome.state is State.FAILED
        return Decision(
            verdict=verdict,
            held=f"{barrier} ({self._force_command(verdict.name)} overrides)",
            rule=rule_name,
            declined_in=declined_in,
            settled=self.judgement.finished or waits_for_a_sibling or declined_in is not None,
        )

    def _held_unless_named(self, verdict: Verdict, rule: Rule, rule_name: str | None) -> Decision | None:
        """The decision to hold a failure for a reason that --only gets past, or None if there is none."""
        name = verdict.name
        cause = verdict.outcome.cause
        if rule.retry is False:
            held = f"{rule_name} says not to retry (--only {name} overrides)"
            return Decision(verdict=verdict, held=held, rule=rule_name)

        rule_asks_for_it = rule.retry and cause in listed(rule.when.cause)
        if cause not in RETRIED_BY_DEFAULT and not rule_asks_for_it:
            return Decision(verdict=verdict, held=f"{_doubt_about(verdict)} (--only {name} retries it)", rule=rule_name)

        ended = verdict.workload.times.ended if verdict.workload else None
        if rule.backoff and ended:
            until = ended + parse_duration(rule.backoff)
            if until > self.now:
                held = f"{rule_name} backs off until {until.astimezone(UTC):%F %T} UTC"
                return Decision(verdict=verdict, held=held, rule=rule_name, not_before=until)
        return None

    def _together(self, group: list[Decision], request: Request) -> list[Decision]:
        """The decisions that change because a group runs again whole or not at all."""
        retried = [decision for decision in group if decision.retry]
        if not retried:
            return []
        partners = [decision for decision in group if not decision.retry]
        if request.only:
            # --only leaves a failed partner out by name alone, so ask what it would get by itself.
            partners = [self._decide(partner.verdict, Request()) for partner in partners]

        for partner in partners:
            if obstacle := _obstacle(partner, request):
                return [_held_for(decision, partner.verdict, obstacle) for decision in retried]

        lead = retried[0].verdict.name
        return [partner if partner.retry else self._brought_along(partner.verdict, lead) for partner in partners]

    def _brought_along(self, verdict: Verdict, lead: str) -> Decision:
        entry = self.rewriter.entries[verdict.name]
        return Decision(verdict=verdict, retry=True, entry=entry, before=entry, together_with=lead)

    def _with_settings(self, decision: Decision, request: Request) -> Decision:
        """Apply --set and --set-for to a scenario that is retried."""
        if not decision.retry:
            return decision
        name = decision.verdict.name
        under_review = request.under_review.entries if request.under_review else {}
        entry = under_review.get(name, decision.entry)

        # With --only, a plain --set is not for what was in the pull request already.
        is_only_kept = name in under_review and bool(request.only) and name not in request.only
        for setting in request.settings:
            if setting.is_for(name) and (setting.scenario or not is_only_kept):
                entry = setting.apply(entry)
        check_keeps_its_name(self.rewriter.name_key, decision.entry, entry)

        notes = decision.notes
        is_changed = entry != decision.entry or any(setting.from_root for setting in request.settings)
        if decision.verdict.outcome.cause is Cause.OOM and not (decision.rule or is_changed):
            notes += (NO_MORE_MEMORY,)
        return replace(decision, entry=entry, without_settings=decision.entry, notes=notes)


def _check_has_effect(setting: Setting, decisions: Mapping[str, Decision]) -> None:
    """Raise an error for a --set-for that stands for some of these scenarios, and for none that is retried."""
    targets = [decision for name, decision in decisions.items() if setting.scenario and setting.is_for(name)]
    if targets and not any(target.retry for target in targets):
        first = targets[0]
        raise UsageError(f'--set-for names "{first.verdict.name}", which is not retried: {first.reason}')


def _doubt_about(verdict: Verdict) -> str:
    """Why a scenario that is stuck, or whose pod is gone, is not retried unless it is named."""
    if verdict.outcome.state is not State.STUCK:
        return "someone may have stopped it"
    if verdict.trouble and verdict.trouble.is_failure:
        return "it starts if that is mended"
    return "it may yet start"


def _obstacle(partner: Decision, request: Request) -> _Obstacle | None:
    """What keeps a partner from running again with its group. One that has passed may, as may a quarantined one."""
    verdict = partner.verdict
    is_done = (verdict.outcome.state is State.PASSED or partner.quarantine) and not verdict.cancelled
    if (is_done or partner.retry) and not verdict.busy and verdict.name not in request.skip:
        return None
    if verdict.under_way:
        return _Obstacle.UNDER_WAY
    if verdict.cancelled:
        return _Obstacle.CANCELLED
    if partner.declined_in:
        return _Obstacle.DECLINED
    return _Obstacle.HELD


def _held_for(decision: Decision, partner: Verdict, obstacle: _Obstacle) -> Decision:
    """Hold a scenario because of a partner in its group."""
    words = {
        _Obstacle.UNDER_WAY: "still running",
        _Obstacle.CANCELLED: "cancelled",
        _Obstacle.DECLINED: "declined",
        _Obstacle.HELD: f"held ({partner.outcome.state})",
    }
    held = f"it runs together with {partner.name}, which is {words[obstacle]}"
    return replace(decision, retry=False, held=held, settled=obstacle is _Obstacle.UNDER_WAY)
