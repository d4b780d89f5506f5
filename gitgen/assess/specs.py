"""The whole specs of the workloads that failed, and of the live releases. Only these few are ever fetched."""

from collections.abc import Iterable

from gitgen.assess.assess import Assessment
from gitgen.cluster.source import Wanted
from gitgen.core.judge import Verdict
from gitgen.core.paths import children
from gitgen.manifests.model import Document
from gitgen.workspace.workspace import Workspace


def _wanted(verdict: Verdict, namespace: str, label: str | None, with_failed_pod: bool) -> list[Wanted]:
    found = []
    for workload in verdict.workloads:
        selector = (label, workload.labels[label]) if label and label in workload.labels else None
        if workload.kind == "PodGroup":
            found += [Wanted("Pod", namespace, pod, label=selector) for pod in workload.pods]
        else:
            found.append(Wanted(workload.kind, namespace, workload.name, workload.uids[0], selector))
    pod = verdict.outcome.pod
    return found + ([Wanted("Pod", namespace, pod)] if with_failed_pod and pod else [])


def failed_specs(
    workspace: Workspace, assessment: Assessment, verdicts: Iterable[Verdict], *, with_failed_pods: bool = False
) -> dict[str, list[Document]]:
    """By scenario. One that has gone, or that an older snapshot holds only in part, is left out."""
    release, source = assessment.release, workspace.clusters.source(assessment.target.environment)
    wanted = {v.name: _wanted(v, release.namespace, release.spec.naming_label, with_failed_pods) for v in verdicts}
    found = source.specs(assessment.query, [each for items in wanted.values() for each in items])
    whole = {key: spec for key, spec in found.items() if _names_an_image(spec)}
    return {
        name: specs for name, items in wanted.items() if (specs := [whole[each] for each in items if each in whole])
    }


def _names_an_image(tree: object) -> bool:
    return any(key == "image" or _names_an_image(child) for key, child in children(tree))


def live_releases(workspace: Workspace, assessment: Assessment) -> dict[str, Document]:
    """By name, the base's HelmRelease or Application and those of its retries, where they can be read."""
    query = assessment.query
    wanted = [Wanted(query.engine.kind, query.base.namespace, name) for name in assessment.seen.syncs]
    found = workspace.clusters.source(assessment.target.environment).specs(query, wanted)
    return {each.name: spec for each, spec in found.items() if spec["spec"]}
