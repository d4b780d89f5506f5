"""Helm renders the chosen scenarios, and no others."""

from collections.abc import Iterator

from gitgen.checks import values_used
from gitgen.checks.candidate import Candidate
from gitgen.checks.check import Check, NameFinding, NotChecked, Note
from gitgen.core.paths import dig
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import plural, some
from gitgen.manifests import objects, patches
from gitgen.manifests.documents import items, name_of
from gitgen.manifests.model import Document, Finding, ResolvedRelease
from gitgen.manifests.rendering import RenderFailed

_WITH_STATE = ("Deployment", "StatefulSet", "DaemonSet", "PersistentVolumeClaim")


def owners(candidate: Candidate) -> dict[str, str] | None:
    """For the record, where the cluster could not otherwise tell whose a workload is."""
    if candidate.after.spec.naming_label:
        return None
    return {objects.workload_name(item): name for name, items in candidate.by_scenario.items() for item in items}


def _examine(candidate: Candidate) -> Iterator[Finding | Note]:
    retry, spec, file = candidate.retry, candidate.after.spec, candidate.values_file
    try:
        found = candidate.by_scenario
    except RenderFailed as error:
        unseen = f" If it needs {some(retry.unseen)}, which gitgen cannot read, use --no-render." * bool(retry.unseen)
        remedy = f"Mend it for the retry alone, with --set, --chart, retryValues or a shorter retryName.{unseen}"
        yield NameFinding(str(error), remedy, file)
        return
    helpers = [objects.title(item) for item in found.get("", ())]
    names = {*found.keys() - {""}, *([] if spec.naming_label else helpers)}
    if names != candidate.declared.scenarios:
        how = f', going by the label "{spec.label}"' if spec.naming_label else ""
        yield Finding(
            f"Helm does not render exactly the chosen scenarios{how}: {candidate.declared.mismatch(names)}.",
            "Make its patches and `scenarios` in retry.yaml agree, or close this and run `gitgen retry` again."
            if spec.by_workload
            else f"The chart must take its workloads from {spec.path} alone. Check `scenarios` and `kinds` in "
            "gitgen.yaml, or set scenarios.by to `workload`.",
            candidate.layout.patches if spec.by_workload else file,
        )
        return
    if candidate.declared.workloads not in (None, owners(candidate)):
        remedy = "Close this, and run `gitgen retry` again with --only or --skip."
        yield Finding("its workloads no longer have the names that its record gives them.", remedy, file)
    if helpers:
        yield Note(f"the retry also runs {some(helpers)}, of no scenario")
    unjudged = (item for item in candidate.rendered.objects if item["kind"] not in candidate.after.config.known_kinds)
    own = (i for i in unjudged if i["kind"] in _WITH_STATE or (objects.is_custom(i) and not spec.naming_label))
    if copies := list(map(objects.title, own)):
        yield Note(f"the retry has its own {some(copies, 8)}, and does not use the base's")
    yield from map(Note, _unmatched_patches(retry, candidate.rendered.objects))
    if retry.unseen:
        raise NotChecked(f"the render could not see the values in {', '.join(retry.unseen)}")


def _unmatched_patches(retry: ResolvedRelease, mine: list[Document]) -> Iterator[str]:
    names = {name_of(item) for item in mine}
    for step in retry.post_renderers:
        for patch in items(step, "kustomize", "patches"):
            target = str(dig(patch, "target", "name") or "")
            if target.replace("-", "").isalnum() and target not in names and not patches.is_ours(patch):
                yield f'a postRenderers patch targets "{target}" by name, so it does not apply to the retry'


def _claim(candidate: Candidate) -> str:
    return f"Helm renders exactly {plural(len(candidate.declared.scenarios), 'scenario')}"


CHECK = Check(_claim, _examine, RefusalKind.WRONG_SCENARIOS, after=values_used.CHECK)
