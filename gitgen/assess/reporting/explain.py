"""The evidence for scenarios, attempt by attempt: from the cluster where it still has it, and else from git."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from gitgen.assess.assess import Assessment
from gitgen.assess.plan import Plan
from gitgen.config.schema import Environment
from gitgen.core.excerpt import DEFAULT_LINES
from gitgen.core.explanations import AttemptEvidence, Explained, Explanation, next_step
from gitgen.core.failures import fails_again, grouped
from gitgen.core.history import PastRetry
from gitgen.core.judge import Verdict
from gitgen.core.links import links_of
from gitgen.core.model import UNDER_WAY, State
from gitgen.core.records import FinishRecord, ReleaseRecords, Retried

Endings = dict[str, dict[int, Retried]]  # by scenario and attempt
ReadEndings = Callable[[Assessment, Sequence[Verdict]], dict[str, Retried]]  # with as much text as the reader may see
_ORDER = {state: index for index, state in enumerate([*State, None])}


@dataclass(frozen=True, kw_only=True)
class Context:
    environment: Environment
    release: str
    namespace: str
    retries: Sequence[PastRetry]  # of the run
    now: datetime | None = None

    def attempts(self, names: Iterable[str], endings: Endings) -> dict[str, tuple[AttemptEvidence, ...]]:
        ran = {(each.name, past.attempt): (past, each) for past in self.retries for each in past.scenarios}
        numbers = {name: {*endings.get(name, ())} for name in names}
        for name, number in ran:
            numbers.get(name, set()).add(number)

        def evidence(name: str, number: int) -> AttemptEvidence:
            ending = endings.get(name, {}).get(number)
            found = self._evidence(ending) if ending else AttemptEvidence(attempt=number, state=None)
            if (name, number) not in ran:
                return found
            past, each = ran[name, number]
            return replace(found, changes=(*each.changes, *past.changes), pull_request=past.pull_request)

        return {name: tuple(evidence(name, number) for number in sorted(each)) for name, each in numbers.items()}

    def _evidence(self, ending: Retried) -> AttemptEvidence:
        same = ("attempt", "state", "cause", "reason", "pod", "node", "container", "image", "image_digest")
        return AttemptEvidence(
            **{field: getattr(ending, field) for field in (*same, "exit_code", "message", "signature")},
            workload=ending.workload.name if ending.workload else None,
            excerpt=ending.excerpt or tuple((ending.log or "").splitlines()[-DEFAULT_LINES:]),
            links=links_of(self.environment.config.links, self.release, self.namespace, ending, self.now),
        )


def _recorded(records: ReleaseRecords) -> Endings:
    found: Endings = defaultdict(dict)
    for _, ending in records.endings():
        found[ending.name][ending.attempt] = ending
    return found


def _combined(recorded: Retried | None, live: Retried) -> Retried:
    """Git may hold what has gone from the cluster, and the cluster holds the text that git may not."""
    if recorded is None or (recorded.workload and live.workload and recorded.workload.uid != live.workload.uid):
        return live
    text = {field: getattr(live, field) or getattr(recorded, field) for field in ("line", "message", "excerpt")}
    facts = {
        field: getattr(recorded, field) or getattr(live, field)
        for field in ("pod", "node", "image", "image_digest", "signature")
    }
    return replace(recorded, **text, **facts)


def from_cluster(
    assessment: Assessment,
    planned: Plan,
    retries: Sequence[PastRetry],
    names: Collection[str],
    read_endings: ReadEndings,
) -> Explained:
    release, judgement = assessment.release, assessment.judgement
    decisions = sorted(
        (d for d in planned.decisions if d.verdict.name in names), key=lambda d: _ORDER[d.verdict.outcome.state]
    )
    verdicts = {decision.verdict.name: decision.verdict for decision in decisions}
    endings = _recorded(judgement.run.records)
    for number in (0, *(attempt.record.attempt for attempt in judgement.run.records.attempts)):
        here = sorted(judgement.workloads.get(number, ()), key=lambda workload: workload.outcome.cause is not None)
        found = {w.scenario: Verdict(w.scenario, number, w.outcome, w) for w in here if w.scenario in verdicts}
        for name, verdict in verdicts.items():
            if verdict.attempt == number:
                # A cancel changes the verdict, and leaves what the job said as it ended.
                own = verdict.workload and verdict.workload.outcome.cause and not verdict.outcome.cause
                found[name] = (
                    replace(verdict, outcome=verdict.workload.outcome) if own and verdict.workload else verdict
                )
        for name, live in read_endings(assessment, list(found.values())).items():
            endings[name][number] = _combined(endings[name].get(number), live)
    context = Context(
        environment=assessment.target.environment,
        release=release.name,
        namespace=release.namespace,
        retries=retries,
        now=assessment.seen.now,
    )
    attempts, newest = context.attempts(verdicts, endings), {n: endings[n][v.attempt] for n, v in verdicts.items()}
    scenarios = tuple(
        Explanation(
            name=(name := decision.verdict.name),
            release=release.name,
            environment=context.environment.name,
            state=decision.verdict.outcome.state,
            cause=decision.verdict.outcome.cause,
            reason=decision.verdict.outcome.reason,
            next=next_step(
                decision,
                release.name,
                again=fails_again(newest[name], decision.verdict.earlier),
                finished=judgement.finished,
            ),
            needs_person=decision.needs_person,
            attempts=attempts[name],
        )
        for decision in decisions
    )
    failing = (newest[name] for name, verdict in verdicts.items() if verdict.outcome.cause)
    return Explained(scenarios, tuple(grouped(failing, judgement.run.id, assessment.records.endings())))


def from_records(
    context: Context, run: str, runs: Mapping[str, ReleaseRecords], names: Collection[str] | None
) -> Explained:
    """Without `names`, the scenarios that git does not show to have passed."""
    records = runs[run]
    endings, last = _recorded(records), records.verdicts()
    finished = any(isinstance(event, FinishRecord) for event in records.events)
    wanted = [n for n, (_, state, _) in last.items() if (state is not State.PASSED if names is None else n in names)]
    for name in wanted:
        number, state, cause = last[name]
        if state is not None and state not in UNDER_WAY:
            endings[name].setdefault(number, Retried(name, number, state, cause))
    attempts, scenarios = context.attempts(wanted, endings), []
    for name in wanted:
        number, state, cause = last[name]
        state, ending = None if state in UNDER_WAY else state, endings[name].get(number)
        later = f"The run is finished. `gitgen start {context.release}` begins the next."
        scenarios.append(
            Explanation(
                name=name,
                release=context.release,
                environment=context.environment.name,
                state=state,
                cause=cause,
                reason=(ending and ending.reason) or ("as recorded" if state else "no record says how it ended"),
                next=later if finished else "Git alone cannot tell. Ask the cluster, with `gitgen status`.",
                needs_person=False,
                attempts=attempts[name],
            )
        )
    failing = (endings[name][last[name][0]] for name in wanted if last[name][2] and last[name][0] in endings[name])
    recorded = [pair for each in runs.values() for pair in each.endings()]
    return Explained(
        tuple(sorted(scenarios, key=lambda each: _ORDER[each.state])), tuple(grouped(failing, run, recorded))
    )
