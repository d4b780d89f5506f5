"""Choosing how a release's scenarios are picked: by values wherever a sample retry proves that, or else by workload."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from gitgen.config.kinds import PRESETS
from gitgen.core.errors import Refused, UsageError
from gitgen.core.scenarios import ScenarioSpec
from gitgen.core.text import plural
from gitgen.core.values import Values, merge
from gitgen.discovery.run_path import find_run_path
from gitgen.discovery.sample_retry import check_sample_retry
from gitgen.manifests import discovery, objects
from gitgen.manifests.chart import Chart
from gitgen.manifests.model import Document, Finding
from gitgen.picking import unknown_kinds
from gitgen.picking.protocol import NO_SCENARIO
from gitgen.picking.release import Release
from gitgen.workspace.retry_names import retry_names

log = logging.getLogger(__name__)
BY_WORKLOAD = ScenarioSpec(by="workload")


@dataclass(frozen=True)
class Choice:
    """A way to pick a release's scenarios, and how a sample retry fared with it."""

    release: Release  # with that way in its configuration
    workloads: list[Document]  # the base's
    findings: list[Finding]  # what refused the sample retry

    @property
    def summary(self) -> str:
        release = self.release
        count = plural(len(set(release.owners.values()) - {NO_SCENARIO}), "scenario")
        outcome = "was refused" if self.findings else "renders only what was chosen"
        return f"{release.name}: {count}, picked {release.picking.description}. A sample retry {outcome}."


def choose(release: Release) -> Choice | None:
    """Choose the first way whose sample retry passes, or else the first that was tried.

    None if the release renders no workload that gitgen could judge.
    """
    chart = release.built.checkout.chart(release.base.chart)
    workloads = objects.workloads(release.render(release.base).objects, PRESETS)
    if not workloads:
        if unknown := unknown_kinds.possible_tests(release.built_base):
            remedy = "If that is a test, write gitgen.yaml yourself, and describe its kind: see docs/workloads.md."
            log.warning("passing over %s: %s. %s", release.config.manifest, unknown_kinds.describe(unknown), remedy)
        return None
    values = merge(chart.defaults, release.base.helm_values)
    release = release.with_config(replace(release.config, run_path=find_run_path(release, values, workloads)))
    first_refused = None
    for by_values in _ways_by_values(release, values, workloads, chart):
        choice = _sampled(by_values, workloads)
        if not choice.findings:
            return choice
        first_refused = first_refused or choice
    try:
        by_workload = _choice_by_workload(release, workloads)
    except (UsageError, Refused):
        if first_refused is None:
            raise
        return first_refused
    if by_workload and not by_workload.findings:
        return by_workload
    return first_refused or by_workload


def _sampled(release: Release, workloads: list[Document]) -> Choice:
    names = retry_names(release, others=list)  # no environment holds it yet
    return Choice(release, workloads, check_sample_retry(release, names))


def _picked_by(spec: ScenarioSpec, release: Release) -> Release:
    return release.with_config(replace(release.config, scenarios=spec))


def _choice_by_workload(release: Release, workloads: list[Document]) -> Choice | None:
    """Try picking by workload. None if every workload is a hook."""
    release = _picked_by(BY_WORKLOAD, release)
    if release.entries:
        return _sampled(release, workloads)
    if any(workload["kind"] != "Pod" for workload in workloads):
        log.warning("passing over %s: its Jobs are hooks, which no release keeps", release.config.manifest)
    return None


def _ways_by_values(release: Release, values: Values, workloads: list[Document], chart: Chart) -> Iterator[Release]:
    """Give the release with each collection of its values that could hold the scenarios, the likeliest first."""
    labelled = _labelled_spec(release, values, workloads, chart)
    if labelled and labelled.label == ScenarioSpec().label:
        # That label is the chart's own word for what is retried as one.
        yield _picked_by(labelled, release)
        return
    specs = discovery.unlabelled(values, workloads)
    if labelled:
        specs.insert(0, labelled)
    ways = (_picked_by(spec, release) for spec in specs)
    fitting = [way for way in ways if _fits(way)]
    several_collections_fit = len({way.spec.path for way in fitting}) > 1
    for way in fitting:
        # In a sweep over two lists, an entry of one would bring healthy workloads along.
        if not (several_collections_fit and _has_entry_with_several_workloads(way)):
            yield way


def _labelled_spec(release: Release, values: Values, workloads: list[Document], chart: Chart) -> ScenarioSpec | None:
    """The collection whose entries a label of the workloads names, if there is one."""
    spec = discovery.infer(values, workloads, chart.expands)
    if spec is None:
        return None
    # A chart in the repository says for itself whether it expands.
    expand = True if chart.expands and release.local_chart is None else None
    return replace(discovery.with_switch(spec, values), expand=expand)


def _has_entry_with_several_workloads(release: Release) -> bool:
    workload_counts = Counter(release.owners.values())
    return max(workload_counts.values()) > 1


def _fits(release: Release) -> bool:
    """Whether every workload comes from an entry of the configured collection, and not by chance."""
    try:
        scenarios = set(release.owners.values())
    except (UsageError, Refused) as error:
        log.debug("%s does not hold the scenarios: %s", release.spec.path, error)
        return False
    if NO_SCENARIO in scenarios:
        return False
    if len(scenarios) > 1:
        return True
    if not release.spec.label or len(release.owners) != 1:
        return False
    # A lone entry may match a label by chance, as a list that holds the chart's name does.
    (scenario,) = scenarios
    return isinstance(release.entries.get(scenario), dict)
