"""The plan step: which scenarios run again, and with what values."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from gitgen.assess.amounts import Amounts
from gitgen.assess.assess import Assessment
from gitgen.assess.priorities import without_preemption
from gitgen.core.durations import parse_duration
from gitgen.core.errors import UsageError
from gitgen.core.judge import Verdict
from gitgen.core.model import State, tally
from gitgen.core.paths import format_path
from gitgen.core.policy import Decision, Planner, Request
from gitgen.core.values import Values
from gitgen.engines.release import Release
from gitgen.manifests.rendering import Renderer
from gitgen.workspace.last_values import LastValues, last_values
from gitgen.workspace.workspace import Workspace

_PLAIN = Request()
Declined = Callable[[Verdict], str | None]


@dataclass(frozen=True)
class Plan:
    decisions: list[Decision]
    last: LastValues
    root: Values  # the values of the retry, without the scenarios
    chart_was_given: bool

    @property
    def chosen(self) -> list[Decision]:
        return [decision for decision in self.decisions if decision.retry]

    def why_nothing(self, release: str) -> str:
        states = tally(decision.verdict.outcome.state for decision in self.decisions)
        notable = [d for d in self.decisions if d.verdict.outcome.state not in (State.PASSED, State.RUNNING)]
        lines = [f"  {decision.verdict.name}: {decision.reason}" for decision in notable[:10]]
        more = ["  `gitgen status` lists the rest."] if len(notable) > 10 else []
        return "\n".join([f"Nothing to retry in {release}: {states}.", *lines, *more])


def _root(release: Release, last: LastValues, request: Request) -> Values:
    root, at = last.with_retry_values(release), release.spec.at
    root = request.under_review.root if request.under_review else root
    for setting in (setting for setting in request.settings if setting.from_root):
        if setting.path[: len(at)] == at:
            raise UsageError(
                f"--set /{format_path(setting.path)} reaches into the scenarios; drop the slash and that prefix"
            )
        root = setting.apply(root, release.defaults)
    return root


def plan(
    workspace: Workspace, assessment: Assessment, request: Request = _PLAIN, declined: Declined | None = None
) -> Plan:
    release, policy = assessment.release, assessment.release.config.policy
    start = last_values(release, assessment.judgement.run.records.attempts).following(
        release, assessment.judgement.verdicts
    )
    wanted = [v for v in assessment.judgement.verdicts if v.outcome.pod and policy.needs_log(v)]
    logs = workspace.logs.of(workspace.clusters.source(assessment.target.environment), release.namespace, wanted)
    root, timeout = _root(release, start, request), parse_duration(policy.script_timeout).total_seconds()
    with Renderer() as renderer:
        planner = Planner(
            release=release.name,
            policy=policy,
            spec=release.spec,
            judgement=assessment.judgement,
            entries=start.entries,
            now=assessment.seen.now,
            request=request,
            declined=declined or (lambda _: None),
            logs=logs,
            run_script=partial(workspace.scripts.ask, assessment.run, timeout),
            amount_of=Amounts(workspace, assessment, start, renderer).of,
        )
        decisions = without_preemption(workspace, assessment, root, planner.plan(), request)
    if release.definition.is_generator and any(each.changes for each in decisions) and release.vetted.withheld:
        # A change quotes the value that it starts from. No retry can be made, but a notification can.
        decisions = [replace(decision, before=decision.entry) for decision in decisions]
    if assessment.unknown_retry or assessment.other_cluster:
        behind = f"the cluster has {assessment.unknown_retry}, and this clone does not; pull first"
        held = "this is another cluster" if assessment.other_cluster else behind
        decisions = [
            replace(decision, retry=False, held=held) if decision.retry else decision for decision in decisions
        ]
    return Plan(decisions, start, root, request.chart is not None)
