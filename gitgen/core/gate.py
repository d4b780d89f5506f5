"""The gate: whether a run shows the build to be good."""

from collections.abc import Iterator

from msgspec.structs import replace

from gitgen.core.figures import Comparison
from gitgen.core.findings import Finding, FindingKind, NotChecked
from gitgen.core.images import Image
from gitgen.core.model import Frozen, Output, State
from gitgen.core.quarantines import ListedQuarantine, listed
from gitgen.core.regressions import figures_not_checked, regressions
from gitgen.core.retried_passes import findings_on_passes, passes_not_checked
from gitgen.core.tested_images import images_not_checked, other_images, tested_images
from gitgen.core.timeline import Timeline
from gitgen.core.verdict_findings import finding_on_verdict, why_it_is_another_run, why_nothing_was_seen


class Demands(Frozen, frozen=True):
    """What a person asks of a run, where that is more or less than the usual."""

    images: tuple[Image, ...] = ()  # each must have been tested
    allowed: frozenset[FindingKind] = frozenset()
    strict: bool = False


USUAL = Demands()


class Gate(Output, frozen=True, kw_only=True):
    """What `gitgen gate` gives."""

    release: str
    environment: str
    run: str | None  # None if nothing shows the run that was asked about
    passed: bool
    images: tuple[str, ...] = ()  # those that were tested, each with its digest if that is known
    quarantined: tuple[ListedQuarantine, ...] = ()  # failures that are set aside, and so are no findings
    findings: tuple[Finding, ...] = ()  # each is a reason for a no
    waived: tuple[Finding, ...] = ()  # those that `--allow` names
    not_checked: tuple[NotChecked, ...] = ()
    figures: tuple[Comparison, ...] = ()  # worst first


def gate_of(timeline: Timeline, demands: Demands = USUAL) -> Gate:
    """The answer for one run. Where there is no evidence about that run it is a no, which nothing waives."""
    no = Gate(release=timeline.subject.release, environment=timeline.subject.environment, run=None, passed=False)
    if reason := why_it_is_another_run(timeline):
        return replace(no, findings=(Finding(None, FindingKind.UNFINISHED, reason),))

    found = sorted(_findings(timeline, demands), key=_worst_first)
    standing = [finding for finding in found if finding.kind not in demands.allowed]
    if reason := why_nothing_was_seen(timeline):
        standing.insert(0, Finding(None, FindingKind.UNFINISHED, reason))
    return replace(
        no,
        run=timeline.run,
        passed=not standing,
        images=tuple(map(str, tested_images(timeline))),
        quarantined=tuple(listed(one.quarantine) for one in timeline.every_scenario if one.quarantine),
        findings=tuple(standing),
        waived=tuple(finding for finding in found if finding.kind in demands.allowed),
        not_checked=tuple(_not_checked(timeline)),
        figures=tuple(timeline.figures.comparisons if timeline.figures else ()),
    )


def _findings(timeline: Timeline, demands: Demands) -> Iterator[Finding]:
    if timeline.run is None:
        return
    # Taking a scenario out of the values does not undo what it has shown of the build.
    dropped = {scenario.name for scenario in timeline.dropped}
    for scenario in timeline.every_scenario:
        if scenario.state is not State.PASSED and scenario.quarantine is None:
            yield finding_on_verdict(scenario, is_over=timeline.is_finished or scenario.name in dropped)
    yield from findings_on_passes(timeline, strict=demands.strict)
    yield from regressions(timeline)
    yield from other_images(timeline, demands.images)


def _not_checked(timeline: Timeline) -> Iterator[NotChecked]:
    if timeline.may_have_a_start_under_review:
        yield NotChecked(None, "whether the next run waits in a pull request, since the forge could not be asked")
    yield from images_not_checked(timeline)
    yield from passes_not_checked(timeline)
    yield from figures_not_checked(timeline)


def _worst_first(finding: Finding) -> tuple[int, str]:
    return list(FindingKind).index(finding.kind), finding.scenario or ""
