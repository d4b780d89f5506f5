"""The steps from a plan to one side release, which retries and trials share: build, check and record."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from gitgen.assess.assessment import Assessment
from gitgen.assess.plan import Plan
from gitgen.checks.imitation import Imitation
from gitgen.core.records import RetryRecord
from gitgen.core.request import Request
from gitgen.retry.build import build
from gitgen.retry.changed_config_maps import changed_config_maps
from gitgen.retry.chart import chart_revision
from gitgen.retry.check import CheckedRetry, check
from gitgen.retry.draft import Draft
from gitgen.retry.evidence import Evidence, read_evidence
from gitgen.retry.no_render import suggesting_no_render
from gitgen.retry.record import record_of
from gitgen.workspace.releases import Releases


class Made(NamedTuple):
    """A side release that has passed its checks, and its record."""

    checked: CheckedRetry
    record: RetryRecord


@dataclass(frozen=True, kw_only=True)
class Steps:
    """All that stays the same for the side releases of one commit."""

    empty_draft: Draft
    assessment: Assessment
    evidence: Evidence
    chart: str | None  # a revision, if it is not the base's
    render_warning: str | None

    def make(self, draft: Draft, planned: Plan, request: Request) -> Made:
        """Build, check and record the draft's next side release."""
        assessment = self.assessment
        scenarios = [verdict.name for verdict in assessment.judgement.verdicts]
        options = build(draft, planned, chart=self.chart, scenarios=scenarios, sync=assessment.sync)
        checked = check(draft, options, planned, self.evidence)
        record = record_of(
            draft,
            checked,
            planned,
            request,
            endings=self.evidence.endings.result(),
            judgement=assessment.judgement,
            sync=assessment.sync,
            render_warning=self.render_warning,
            run_fields=assessment.record_fields,
        )
        in_config_maps = changed_config_maps(draft, [decision.verdict for decision in planned.chosen])
        return Made(checked, replace(record, differences=(*in_config_maps, *record.differences)))


@contextmanager
def steps_for(
    releases: Releases, assessment: Assessment, planned: Plan, request: Request, imitation: Imitation, *, render: bool
) -> Iterator[Steps]:
    """Make ready to run the plan's scenarios. Within the block, an error that --no-render gets past says so."""
    release = assessment.release
    assessment.check_cluster_knows_it()
    evidence = read_evidence(assessment, planned, imitation.of_the_render, render=render)
    draft = Draft(
        releases=releases,
        target=assessment.target,
        commit=assessment.commit,
        committed=release,
        committed_records=assessment.records,
        render=render,
    )
    with suggesting_no_render("--no-render goes on without that check, and says so in the record.", render=render):
        if render:
            release.start_render(release.deployed, outline=True)  # the checks need it, and it takes the longest
        chosen = [decision.verdict.name for decision in planned.chosen]
        chart = chart_revision(draft, request, planned.last.newest, chosen)
        yield Steps(
            empty_draft=draft, assessment=assessment, evidence=evidence, chart=chart, render_warning=imitation.warning
        )
