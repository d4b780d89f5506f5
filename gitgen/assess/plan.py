"""The plan step: which scenarios run again, and with what values.

It gives `retry` its scenarios, and the Timeline each scenario's next step.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from gitgen.assess.amounts import Amounts
from gitgen.assess.assessment import Assessment
from gitgen.assess.avoided_nodes import with_avoided_nodes
from gitgen.assess.priorities import without_preemption
from gitgen.assess.quarantines import compare_with_quarantines
from gitgen.core.decisions import Decision
from gitgen.core.durations import parse_duration
from gitgen.core.errors import UsageError
from gitgen.core.failure_keys import failure_keys
from gitgen.core.known_errors import Comparison, covered
from gitgen.core.model import State, tally, verdict_text
from gitgen.core.paths import Path, format_path, is_within
from gitgen.core.policy import Planner
from gitgen.core.request import Request
from gitgen.core.reviews import Reviews
from gitgen.core.rewrites import Rewriter
from gitgen.core.unticks import recorded_unticks
from gitgen.core.values import Values
from gitgen.core.verdicts import Judgement
from gitgen.picking.release import Release
from gitgen.workspace.last_values import LastValues, last_values
from gitgen.workspace.workspace import Workspace

_NO_OPTIONS = Request()
_NO_FORGE = Reviews()
_MOST_EXPLAINED = 10


@dataclass(frozen=True)
class Plan:
    """A decision about each scenario, and the values that the retry starts from."""

    decisions: list[Decision]
    last: LastValues
    root: Values  # the values of the retry, without the scenarios
    chart_was_given: bool
    reviews: Reviews  # what the forge knew when the plan was made
    root_path_of_rule: Path | None = None  # where `avoidNode` has changed the root

    @property
    def chosen(self) -> list[Decision]:
        """The decisions to retry."""
        return [decision for decision in self.decisions if decision.retry]

    @property
    def avoided_by_patch(self) -> dict[str, tuple[str, ...]]:
        """By scenario, the nodes that only a patch can have it avoid."""
        return {one.verdict.name: one.avoided_by_patch for one in self.chosen if one.avoided_by_patch}

    def nothing_summary(self, release: str) -> str:
        """The sentence that says that nothing was chosen."""
        states = tally(decision.verdict.outcome.state for decision in self.decisions)
        return f"Nothing to retry in {release}: {states}."

    def nothing_details(self) -> list[str]:
        """A line on each scenario that was not chosen, and that has neither passed nor runs."""
        healthy = (State.PASSED, State.RUNNING)
        notable = [decision for decision in self.decisions if decision.verdict.outcome.state not in healthy]
        lines = []
        for decision in notable[:_MOST_EXPLAINED]:
            outcome = decision.verdict.outcome
            lines.append(f"  {decision.verdict.name}: {verdict_text(outcome.state, outcome.cause, decision.reason)}")
        if len(notable) > _MOST_EXPLAINED:
            lines.append("  `gitgen status` lists the rest.")
        return lines

    def why_nothing(self, release: str) -> str:
        """The summary and the details as one text."""
        return "\n".join([self.nothing_summary(release), *self.nothing_details()])


def plan(
    workspace: Workspace,
    assessment: Assessment,
    request: Request = _NO_OPTIONS,
    reviews: Reviews = _NO_FORGE,
    *,
    render: bool = True,
) -> Plan:
    """Apply the release's policy, and a person's options, to the verdicts."""
    release = assessment.release
    judgement = assessment.judgement
    cluster = assessment.cluster
    policy = release.config.policy

    last = last_values(release, judgement.run.records.attempts).following(release, judgement.verdicts)
    root = root_values(release, last, request)
    needing_logs = [verdict for verdict in judgement.verdicts if verdict.outcome.pod and policy.needs_log(verdict)]
    script_timeout = parse_duration(policy.script_timeout).total_seconds()
    amounts = Amounts(release, judgement.verdicts, last, cluster)
    comparisons = compare_with_quarantines(assessment)
    planner = Planner(
        release=release.name,
        policy=policy,
        groups=release.spec.groups,
        judgement=judgement,
        now=assessment.observation.now,
        declined=_declined(judgement, reviews),
        quarantined=covered(comparisons),
        rewriter=Rewriter(
            entries=last.entries,
            name_key=release.spec.key,
            logs=cluster.logs(needing_logs),
            run_script=partial(workspace.scripts.ask, assessment.run, script_timeout),
            amount_of=amounts.of,
            excess_of=amounts.excess,
        ),
    )
    decisions = [_with_doubt(decision, comparisons) for decision in planner.plan(request)]
    decisions = without_preemption(release, judgement, cluster.priorities, root, decisions, request)
    decisions, root, root_path = with_avoided_nodes(release, root, decisions, render=render)
    decisions = _without_values_from_the_cluster(release, decisions)

    if assessment.other_cluster:
        decisions = _all_held(decisions, "this is another cluster")
    elif assessment.unknown_retry:
        behind = f"the cluster has {assessment.unknown_retry}, and this clone does not; pull first"
        decisions = _all_held(decisions, behind)
    return Plan(
        decisions, last, root, chart_was_given=request.chart is not None, reviews=reviews, root_path_of_rule=root_path
    )


def root_values(release: Release, last: LastValues, request: Request) -> Values:
    """The retry's values outside the scenarios, with each `--set /PATH` applied."""
    root = request.under_review.root if request.under_review else last.with_retry_values(release)
    scenarios_path = release.spec.at
    for setting in request.settings:
        if not setting.from_root:
            continue
        if is_within(setting.path, scenarios_path):
            raise UsageError(
                f"--set /{format_path(setting.path)} reaches into the scenarios; drop the slash and that prefix"
            )
        root = setting.apply(root, release.defaults)
    return root


def _declined(judgement: Judgement, reviews: Reviews) -> dict[str, str]:
    """By scenario, the pull request in which a person declined its present failure."""
    by_key = {**reviews.declined, **recorded_unticks(judgement)}
    if not by_key:
        return {}
    declined = {}
    for verdict in judgement.verdicts:
        for key in failure_keys(verdict, judgement.run.id):
            if key in by_key:
                declined[verdict.name] = by_key[key]
    return declined


def _with_doubt(decision: Decision, comparisons: Mapping[str, Comparison]) -> Decision:
    """Note why a scenario's quarantine does not cover its failure."""
    comparison = comparisons.get(decision.verdict.name)
    if comparison is None or comparison.doubt is None:
        return decision
    return replace(decision, notes=(*decision.notes, comparison.doubt))


def _without_values_from_the_cluster(release: Release, decisions: list[Decision]) -> list[Decision]:
    """Drop the changes of a generated release whose values git does not hold, since a change quotes its old value.

    No retry can be made of such a release, but a status or a notification can.
    """
    if not release.definition.is_generator or not any(decision.changes for decision in decisions):
        return decisions
    if not release.vetted.withheld:
        return decisions
    return [replace(decision, before=decision.entry) for decision in decisions]


def _all_held(decisions: list[Decision], why: str) -> list[Decision]:
    return [replace(decision, retry=False, held=why) if decision.retry else decision for decision in decisions]
