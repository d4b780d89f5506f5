"""Choosing how a release's scenarios are picked: by values wherever a trial proves that, or else by workload."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import msgspec

from gitgen.config.schema import PRESETS
from gitgen.core.errors import Refused, UsageError
from gitgen.core.scenarios import ScenarioSpec
from gitgen.core.text import plural
from gitgen.core.values import Values, merge
from gitgen.discovery.trial import try_a_retry
from gitgen.engines.release import Release
from gitgen.manifests import charts, discovery, objects
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Document, Finding
from gitgen.manifests.rendering import Renderer

log = logging.getLogger(__name__)
BY_WORKLOAD = ScenarioSpec(by="workload")
_RUN_KEY = re.compile(r"run|iteration|generation|build|revision|nonce", re.IGNORECASE)


@dataclass(frozen=True)
class Choice:
    release: Release  # with the chosen way in its configuration
    workloads: list[Document]
    findings: list[Finding]  # of the trial, if no way passed it

    def __str__(self) -> str:
        spec = self.release.spec
        count = plural(len(set(self.release.owners.values()) - {""}), "scenario")
        how = f'The label "{spec.label}" names' if spec.naming_label else "Helm's render shows"
        by_values = f"by values, from the entries of `{spec.path}`. {how} each workload's entry"
        way = "by workload" if spec.by_workload else by_values
        proof = "A trial retry was refused" if self.findings else "A trial retry renders only what was chosen"
        return f"{self.release.name}: {count}, picked {way}. {proof}."


def _configured(release: Release, **fields: object) -> Release:
    config = msgspec.structs.replace(release.config, **fields)
    built = replace(release.built, config=config)
    base = release.engine.read(built, release.base.manifest, config.manifest)
    return Release(replace(release.definition, config=config), built, base)


def choose(release: Release, renderer: Renderer) -> Choice | None:
    """None if it renders no workload that gitgen could judge."""
    checkout, chart = release.built.checkout, charts.get(release.built.checkout, release.base.chart)
    workloads = objects.workloads(renderer.start(checkout, release.base, whole=True).result().objects, PRESETS)
    if not workloads:
        return None
    values = merge(chart.defaults, release.base.helm_values)
    release = _configured(release, run_path=_run_path(release, renderer, values, workloads))
    options = []
    for each in _by_values(release, values, workloads, chart):
        options.append(Choice(each, workloads, try_a_retry(each, renderer)))
        if not options[-1].findings:
            return options[-1]
    try:
        each = _configured(release, scenarios=BY_WORKLOAD)
        if each.entries:
            last = Choice(each, workloads, try_a_retry(each, renderer))
            return last if not (last.findings and options) else options[0]
        if any(item["kind"] != "Pod" for item in workloads):
            log.warning("passing over %s: its Jobs are hooks, which no release keeps", release.config.manifest)
    except (UsageError, Refused):
        if not options:
            raise
    return options[0] if options else None


def _by_values(release: Release, values: Values, workloads: list[Document], chart: charts.Chart) -> Iterator[Release]:
    labelled = discovery.infer(values, workloads, chart.expands)
    if labelled:
        expand = True if chart.expands and release.local_chart is None else None
        labelled = msgspec.structs.replace(discovery.with_switch(labelled, values), expand=expand)
        if labelled.label == ScenarioSpec().label:  # which is the chart's own word for what is retried as one
            yield _configured(release, scenarios=labelled)
            return
    specs = [*filter(None, [labelled]), *discovery.unlabelled(values, workloads)]
    fitting = [each for spec in specs if _fits(each := _configured(release, scenarios=spec))]
    for each in fitting:
        # In a sweep over two lists, an entry of one would bring healthy workloads along.
        several = max(Counter(each.owners.values()).values()) > 1
        if not (several and any(other.spec.path != each.spec.path for other in fitting)):
            yield each


def _fits(release: Release) -> bool:
    try:
        owners = set(release.owners.values())
    except (UsageError, Refused) as error:
        log.debug("%s does not hold the scenarios: %s", release.spec.path, error)
        return False
    # A lone entry may match a label by chance, as a list that holds the chart's name does.
    lone = bool(release.spec.label) and len(release.owners) == 1 and isinstance(release.entries.get(min(owners)), dict)
    return "" not in owners and (len(owners) > 1 or lone)


def _run_path(release: Release, renderer: Renderer, values: Values, workloads: list[Document]) -> str:
    """A number in the values that renames every workload, so that `start` can raise it."""
    if release.config.run_path not in values:
        for key in (key for key, value in values.items() if _RUN_KEY.search(key) and str(value).isdecimal()):
            raised = {**release.base.helm_values, key: type(values[key])(int(values[key]) + 1)}
            try:
                rendered = renderer.start(release.built.checkout, replace(release.base, helm_values=raised)).result()
            except UsageError:
                continue
            if set(map(name_of, workloads)).isdisjoint(map(name_of, objects.workloads(rendered.objects, PRESETS))):
                return key
    return release.config.run_path
