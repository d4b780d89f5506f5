"""Which scenario a workload in the cluster belongs to."""

import re

from gitgen.core.judge import ScenarioOf
from gitgen.core.model import Workload
from gitgen.core.records import ReleaseRecords
from gitgen.engines.release import Release
from gitgen.manifests import charts


def scenario_of(release: Release, records: ReleaseRecords) -> ScenarioOf:
    if label := release.spec.naming_label:
        return lambda _, workload: workload.labels.get(label)
    owners = {0: release.owners, **{each.record.attempt: each.record.workloads or {} for each in records.attempts}}
    chart = charts.get(release.built.checkout, release.base.chart)
    revised = release.engine.installs_with_helm and ".Release.Revision" in chart.templates

    def find(attempt: int, workload: Workload) -> str:
        names = [workload.name, *(_at_revision_one(workload.name) if revised else ())]
        # One that no render explains still belongs to the release, and `start` must not stop it.
        return next(filter(None, map(owners[attempt].get, names)), f"{workload.kind}/{workload.name}")

    return find


def _at_revision_one(name: str) -> list[str]:
    """A render is always of revision 1, so only the number that is the revision can lead to a rendered name."""
    return [f"{name[: number.start()]}1{name[number.end() :]}" for number in re.finditer(r"[0-9]+", name)]
