"""The gate: whether a run shows the build to be good."""

from collections.abc import Iterator

from gitgen.core.figures import Comparison
from gitgen.core.findings import Finding, FindingKind, NotChecked
from gitgen.core.model import UNDER_WAY, Frozen, Output, State, verdict_text
from gitgen.core.regressions import figures_not_checked, regressions
from gitgen.core.timeline import Scenario, Timeline


class Demands(Frozen, frozen=True):
    """What a person asks of a run, where that is more or less than the usual."""

    images: tuple[str, ...] = ()  # each must have been tested
    allowed: frozenset[FindingKind] = frozenset()
    strict: bool = False


USUAL = Demands()


class Gate(Output, frozen=True, kw_only=True):
    """What `gitgen gate` gives."""

    release: str
    environment: str
    run: str | None
    passed: bool
    images: tuple[str, ...] = ()
    quarantined: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()  # each is a reason for a no
    waived: tuple[Finding, ...] = ()  # those that `--allow` names
    not_checked: tuple[NotChecked, ...] = ()
    figures: tuple[Comparison, ...] = ()  # worst first


def gate_of(timeline: Timeline, demands: Demands = USUAL) -> Gate:
    """The answer for one run."""
    found = list(_findings(timeline))
    standing = [finding for finding in found if finding.kind not in demands.allowed]
    if not timeline.scenarios:
        standing.insert(0, Finding(None, FindingKind.UNFINISHED, "the run has no scenarios"))
    return Gate(
        release=timeline.subject.release,
        environment=timeline.subject.environment,
        run=timeline.run,
        passed=not standing,
        findings=tuple(standing),
        waived=tuple(finding for finding in found if finding.kind in demands.allowed),
        not_checked=tuple(figures_not_checked(timeline)),
        figures=tuple(timeline.figures.comparisons if timeline.figures else ()),
    )


def _findings(timeline: Timeline) -> Iterator[Finding]:
    for scenario in timeline.scenarios:
        yield from _of_verdict(scenario)
    yield from regressions(timeline)


def _of_verdict(scenario: Scenario) -> Iterator[Finding]:
    detail = verdict_text(scenario.state, scenario.cause)
    if scenario.state is State.CANCELLED:
        yield Finding(scenario.name, FindingKind.CANCELLED, detail)
    elif scenario.state is None or scenario.state in UNDER_WAY:
        yield Finding(scenario.name, FindingKind.UNFINISHED, detail)
    elif scenario.state is not State.PASSED:
        yield Finding(scenario.name, FindingKind.FAILED, detail)
