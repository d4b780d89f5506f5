"""Helm renders the chosen scenarios, and no others."""

from collections.abc import Iterator, Sequence

from gitgen.checks import values_used
from gitgen.checks.candidate import Candidate
from gitgen.checks.check import Check
from gitgen.checks.results import Mend, Mendable, NotChecked, Note, Remark
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import plural, some
from gitgen.manifests import objects
from gitgen.manifests.model import Finding
from gitgen.manifests.renders import RenderFailed
from gitgen.picking.protocol import NO_SCENARIO

_KINDS_WITH_STATE = ("Deployment", "StatefulSet", "DaemonSet", "PersistentVolumeClaim")


def owners(candidate: Candidate) -> dict[str, str] | None:
    """The scenario of each of the retry's workloads, for the record. None where a label tells the cluster that."""
    if candidate.after.spec.naming_label:
        return None
    scenario_by_workload = {}
    for scenario, workloads in candidate.by_scenario.items():
        for workload in workloads:
            scenario_by_workload[objects.workload_name(workload)] = scenario
    return scenario_by_workload


def _examine(candidate: Candidate) -> Iterator[Remark]:
    retry = candidate.retry
    try:
        by_scenario = candidate.by_scenario
    except RenderFailed as error:
        yield Mendable(_render_failed(error, retry.unseen, candidate.values_file), Mend.ANOTHER_NAME)
        return
    scenarios = frozenset(by_scenario) - {NO_SCENARIO}
    helpers = [objects.title(workload) for workload in by_scenario.get(NO_SCENARIO, ())]
    if not candidate.after.spec.naming_label:
        # Only a label can show that a workload is no scenario's, so without one it counts as one more.
        scenarios |= frozenset(helpers)
    if scenarios != candidate.declared.scenarios:
        yield _other_scenarios(candidate, scenarios)
        return
    if candidate.declared.workloads not in (None, owners(candidate)):
        yield Finding(
            "its workloads no longer have the names that its record gives them.",
            "Close this, and run `gitgen retry` again with --only or --skip.",
            candidate.values_file,
        )
    yield from _ignored(candidate)
    if helpers:
        yield Note(f"the retry also runs {some(helpers)}, of no scenario")
    if copies := _copies_with_state(candidate):
        yield Note(f"the retry has its own {some(copies, 8)}, and does not use the base's")
    if retry.unseen:
        raise NotChecked(f"the render could not see the values in {', '.join(retry.unseen)}")


def _ignored(candidate: Candidate) -> Iterator[Remark]:
    """Name the retry's ignored workloads. One that its name no longer matches would be judged, and never pass."""
    base = candidate.after.built_base
    if not base.spec.ignore:
        return
    ignored = base.ignored_among(candidate.rendered.objects)
    if ignored:
        yield Note(f"the retry also runs {some(list(map(objects.title, ignored)))}, which gitgen ignores")
    if base.spec.naming_label:  # without one, such a workload counts as one more scenario
        as_in_the_base = base.render(base.named(candidate.retry, base.resolved.identity)).objects
        if len(base.ignored_among(as_in_the_base)) > len(ignored):
            yield Finding(
                "scenarios.ignore matches a workload by its name in the base, and not by its name in the retry.",
                "In gitgen.yaml, write `*` in the place of the release's name.",
                candidate.values_file,
            )


def _render_failed(error: RenderFailed, unseen: Sequence[str], file: str) -> Finding:
    remedy = "Mend it for the retry alone, with --set, --chart, retryValues or a shorter retryName."
    if unseen:
        remedy += f" If it needs {some(list(unseen))}, which gitgen cannot read, use --no-render."
    return Finding(str(error), remedy, file)


def _other_scenarios(candidate: Candidate, scenarios: frozenset[str]) -> Finding:
    label = candidate.after.spec.naming_label
    picking = candidate.after.picking
    how = f', going by the label "{label}"' if label else ""
    return Finding(
        f"Helm does not render exactly the chosen scenarios{how}: {candidate.declared.mismatch(scenarios)}.",
        picking.mismatch_remedy,
        picking.file_that_picks(candidate.layout),
    )


def _copies_with_state(candidate: Candidate) -> list[str]:
    """The titles of the retry's objects that are not judged, and that may hold state or run something."""
    release = candidate.after
    titles = []
    for item in candidate.rendered.objects:
        if objects.kind_of(item) in release.config.known_kinds:
            continue
        may_be_a_workload = objects.is_custom(item) and not release.spec.naming_label
        if item["kind"] in _KINDS_WITH_STATE or may_be_a_workload:
            titles.append(objects.title(item))
    return titles


def _claim(candidate: Candidate) -> str:
    return f"Helm renders exactly {plural(len(candidate.declared.scenarios), 'scenario')}"


CHECK = Check(_claim, _examine, RefusalKind.WRONG_SCENARIOS, after=values_used.CHECK)
