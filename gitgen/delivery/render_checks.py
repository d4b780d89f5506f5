"""The part of the proof that needs Helm: what a retry would create, and whom that would touch."""

import logging
from collections.abc import Iterator, Mapping

from gitgen.core.errors import UsageError
from gitgen.core.paths import dig
from gitgen.core.text import plural, some
from gitgen.delivery import charts, collisions, objects, safety
from gitgen.delivery.claims import Case, Proof
from gitgen.delivery.manifests import items, name_of
from gitgen.delivery.model import Deployment, Document, Finding
from gitgen.delivery.rendering import Renderer, RenderFailed

log = logging.getLogger(__name__)
HELM_RELEASE_LIMIT = 2**20


def check_render(case: Case, retry: Deployment, renderer: Renderer, proof: Proof) -> None:
    checkout, release, file = case.after.site.checkout, case.after, case.values_file
    try:
        rendered = renderer.start(checkout, retry, whole=True).result()
    except RenderFailed as error:
        unseen = f" If it needs {some(retry.unseen)}, which gitgen cannot read, use --no-render." * bool(retry.unseen)
        proof.findings.append(Finding(str(error), f"Mend the values or the chart.{unseen}", file))
        proof.name_may_help = True
        return
    mine, namespace, label = rendered.objects, retry.identity.target_namespace, release.spec.label
    workloads = objects.workloads(mine, release.config.known_kinds)
    found = {name for item in workloads if (name := objects.scenario_of(item, label)) is not None}
    problem = (
        f'Helm does not render exactly the chosen scenarios, going by the label "{label}": {case.mismatch(found)}.'
    )
    remedy = (
        f"The chart must take its workloads from {release.spec.path} alone. "
        "Check `scenarios` and `kinds` in gitgen.yaml."
    )
    exact = f"Helm renders exactly {plural(len(found), 'scenario')}"
    if not proof.check(exact, [Finding(problem, remedy, file)] if found != case.claim.scenarios else []):
        return
    if helpers := [objects.title(item) for item in workloads if objects.scenario_of(item, label) is None]:
        proof.notes.append(f"the retry also runs {some(helpers)}, of no scenario")
    proof.notes += _unmatched_patches(retry, mine)
    invalid = [problem for item in mine for problem in objects.invalid_names(item)]
    remedy = "Shorten the scenario's name, or retryName in gitgen.yaml."
    limits = [Finding(f"{problem}.", remedy, file) for problem in invalid[:3]]
    over = [problem for item in workloads for problem in objects.invalid_resources(item)]
    limits += [
        Finding(f"{problem}.", "Write amounts like 512Mi or 4Gi, and keep each request within its limit.", file)
        for problem in over[:3]
    ]
    if release.engine.name == "flux" and rendered.stored_size > HELM_RELEASE_LIMIT:
        problem = f"the release would take about {rendered.stored_size:,} bytes, and Helm can store 1 MiB."
        limits.append(Finding(problem, "Retry in several parts, with --only or --skip.", file))
    proof.check("names, labels and sizes fit Kubernetes' limits", limits)
    neighbours = list(_neighbours(case, renderer, namespace, proof))
    apart = proof.check("it shares no object with another release", _shared(case, retry, mine, neighbours))
    proof.check("its selectors catch no other release's pods", _reaching(case, mine, namespace, neighbours))
    proof.name_may_help = bool(invalid) or not apart


def _unmatched_patches(retry: Deployment, mine: list[Document]) -> Iterator[str]:
    names = {name_of(item) for item in mine}
    for step in retry.post_renderers:
        for patch in items(step, "kustomize", "patches"):
            target = str(dig(patch, "target", "name") or "")
            if target.replace("-", "").isalnum() and target not in names:
                yield f'a postRenderers patch targets "{target}" by name, so it does not apply to the retry'


def _neighbours(case: Case, renderer: Renderer, namespace: str, proof: Proof) -> Iterator[collisions.Neighbour]:
    started = [
        (release, deployment, renderer.start(release.site.checkout, deployment))
        for release in (case.before, *case.others)
        for deployment in safety.deployments(release).values()
        if deployment.identity.target_namespace == namespace
    ]
    for release, deployment, render in started:
        try:
            yield collisions.Neighbour(deployment.identity.release_name, namespace, render.result().objects)
        except UsageError as error:
            if release is case.before:
                raise
            log.warning("%s", error)
            proof.notes.append(f"{deployment.identity.name} could not be rendered, so it was not compared")


def _shared(
    case: Case, retry: Deployment, mine: list[Document], neighbours: list[collisions.Neighbour]
) -> Iterator[Finding]:
    namespace, name = retry.identity.target_namespace, retry.identity.release_name
    where = charts.get(case.after.site.checkout, retry.chart).where or case.layout.manifest
    remedy = (
        "Put the release's name in its name in the chart, or switch it off for retries with retryValues in gitgen.yaml."
    )
    taken = False
    for other in neighbours:
        if other.name == name:
            yield Finding(
                f"the release name {name} is taken.", "Change retryName in gitgen.yaml.", case.layout.manifest
            )
        if both := sorted(set(collisions.shared(mine, namespace, other))):
            taken = True
            problem = (
                f'{case.claim.name} and "{other.name}" would both own {some(both)}. The retry would take it over, '
                "and removing the retry would delete it."
            )
            yield Finding(problem, remedy, where)
    live: Mapping[tuple[str, str], object] = {(w.kind, w.name): w for w in case.seen.workloads} if case.seen else {}
    if not taken and (clashes := [objects.title(item) for item in mine if (item.get("kind"), name_of(item)) in live]):
        yield Finding(f"{some(clashes)} is in the cluster already.", remedy, where)


def _reaching(
    case: Case, mine: list[Document], namespace: str, neighbours: list[collisions.Neighbour]
) -> Iterator[Finding]:
    for other in neighbours:
        if selectors := sorted(set(collisions.reaching(mine, namespace, other))):
            yield Finding(
                f'the selector of {some(selectors)} in {case.claim.name} would also catch the pods of "{other.name}".',
                "Add a label with the release's name to that selector, or switch it off for retries with retryValues.",
                case.values_file,
            )
