"""The proof that a retry is safe. `retry` runs it before a commit, and `verify` after a reviewer's edits."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gitgen.core import scenarios
from gitgen.core.errors import UsageError
from gitgen.core.model import Identity, Observation
from gitgen.core.naming import LABEL_LIMIT
from gitgen.core.paths import dig, format_path, get_path
from gitgen.core.text import plural, some
from gitgen.core.values import differences
from gitgen.delivery import charts, collisions, objects, safety
from gitgen.delivery.manifests import items, name_of
from gitgen.delivery.model import VALUES_NAME, Deployment, Document, Finding, Layout
from gitgen.delivery.release import Release
from gitgen.delivery.rendering import Renderer, RenderFailed
from gitgen.system.yaml_read import load_map

log = logging.getLogger(__name__)
HELM_RELEASE_LIMIT = 2**20
SPARE_RETRIES = 'If a patch targets every release, spare retries with `labelSelector: "!gitgen/retry"` in its target.'


@dataclass(frozen=True)
class Claim:
    """What a retry's record says that it is."""

    name: str
    attempt: int
    identity: Identity
    scenarios: frozenset[str]


@dataclass
class Proof:
    findings: list[Finding] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    name_may_help: bool = False  # a shorter release name could mend the findings
    retry: Deployment | None = None

    def check(self, passed: str, findings: Iterator[Finding] | Sequence[Finding]) -> bool:
        found = list(findings)
        self.findings += found
        self.checks += [] if found else [passed]
        return not found


def misplaced(release: Release, layout: Layout) -> Iterator[Finding]:
    """Why a retry written there would not be applied, or would be applied too widely."""
    site = release.site
    place = site.overlay
    yield from release.engine.pickup(site, layout)
    if sharers := place.users or tuple(a.file for a in place.appliers if len(place.appliers) > 1):
        yield Finding(
            f"{place.folder or '.'} is used by {some(sharers)}, so a retry there would run for each of them.",
            "Set `overlay` in gitgen.yaml to a folder that only this cluster builds.",
            release.config.manifest,
        )
    if place.applier and place.applier.pinned:
        problem = (
            f"{place.root or '.'} is applied from the fixed revision {place.applier.pinned}, "
            "which will never hold the retry."
        )
        yield Finding(problem, "Have it follow a branch, or set `overlay` to a folder that does.", place.applier.file)


@dataclass(frozen=True)
class Prover:
    """`before` and `after` are the release without and with the retry."""

    before: Release
    after: Release
    others: Sequence[Release]
    claim: Claim
    seen: Observation | None
    distant: Sequence[Release]  # in other environments

    @property
    def layout(self) -> Layout:
        return self.after.layout(self.claim.name)

    @property
    def values_file(self) -> str:
        return f"{self.layout.folder}/{VALUES_NAME}"

    def prove(self, renderer: Renderer | None, *, built: bool = True) -> Proof:
        """Without a renderer, or without `built`, it proves what it can without Helm or kustomize."""
        proof = Proof()
        everyone = [self.before, *self.others, *self.distant]
        calm = [
            *safety.disturbances(self.before, everyone, self.seen.syncs if self.seen else {}),
            *safety.altered(self.before, self.after),
        ]
        calm += safety.unsteady(self.before, renderer) if renderer and not calm else []
        proof.check("the base and earlier retries are unchanged", calm)
        if not built:
            proof.findings += misplaced(self.after, self.layout)
            return proof
        document = self.after.retries().get(self.claim.attempt)
        if (
            not proof.check(
                "the engine will apply it", list(misplaced(self.after, self.layout)) or self._absent(document)
            )
            or not document
        ):
            return proof
        retry = proof.retry = self.after.engine.read(self.after.site, document, self.layout.manifest)
        if proof.check("its built manifest uses its values file", self._manifest(retry)) and renderer:
            self._render(retry, renderer, proof)
        if retry.unseen:
            proof.notes.append(f"the checks could not see the values in {', '.join(retry.unseen)}")
        return proof

    def _absent(self, document: Document | None) -> list[Finding]:
        place = self.after.site.overlay
        problem = f"building {place.root or '.'} does not give {self.claim.name} with its gitgen labels."
        remedy = f"List {place.entry(self.layout.entry)} under `resources`, and keep the labels. {SPARE_RETRIES}"
        return [] if document else [Finding(problem, remedy, place.parent or self.layout.manifest)]

    def _manifest(self, retry: Deployment) -> Iterator[Finding]:
        release, site = self.after, self.after.site
        file, name = self.layout.manifest, self.claim.name
        blamed = site.overlay.parent or file
        if retry.identity != self.claim.identity:
            got = retry.identity
            problem = (
                f"once built, {name} is {got.namespace}/{got.name} with the release name {got.release_name} in "
                f"{got.target_namespace}, unlike its record."
            )
            yield Finding(problem, f"Keep its names as gitgen wrote them. {SPARE_RETRIES}", blamed)
        if retry.paused:
            yield Finding(
                f"once built, {name} has {retry.paused}, so it would never start.",
                f"Undo that. {SPARE_RETRIES}",
                blamed,
            )
        if len(retry.identity.name) > LABEL_LIMIT:
            yield Finding(f"{retry.identity.name} is too long for a label.", "Shorten retryName in gitgen.yaml.", file)
        written = load_map(site.tree.text(self.values_file), self.values_file)
        # Lower layers and Argo CD's variables add keys, but nothing may change what the file says.
        overridden = [
            path
            for path, old, _ in differences(retry.resolve(written), retry.resolved)
            if old is not None or path[: len(release.spec.at)] == release.spec.at or self._inline(retry)
        ]
        if overridden:
            problem = f"once built, {name} does not use {format_path(overridden[0][:3])} from {self.values_file}."
            if overridden[0][: len(release.spec.at)] == release.spec.at:
                problem += " It could rerun scenarios that did not fail."
            yield Finding(
                problem,
                f"Remove what overrides that file from the manifest, or make the copies equal. {SPARE_RETRIES}",
                blamed,
            )
            return
        collection = scenarios.collection_of(release.spec, retry.values, release.defaults)
        held = (
            release.entries_in(collection, self.values_file).keys()
            if get_path(retry.values, release.spec.at)
            else set()
        )
        if held != self.claim.scenarios:
            remedy = (
                f"Make {release.spec.path} there and `scenarios` in retry.yaml agree, "
                "or close this and run `gitgen retry` again."
            )
            yield Finding(
                f"its scenarios differ from its record: {self._mismatch(set(held))}.", remedy, self.values_file
            )
        for hazard in (*release.engine.disturbances(site, retry, None), *release.engine.hazards(site, retry)):
            yield Finding(hazard.problem, f"Take that setting off the retry. {SPARE_RETRIES}", hazard.file, hazard.line)
        source = self.layout.folder + "/source.yaml"
        if site.tree.has(source) and retry.chart.revision is None:
            problem = "the overlay moves this source to another namespace, so the retry would not find its chart."
            yield Finding(problem, "Keep the chart's source in the namespace of the HelmRelease.", source)

    @staticmethod
    def _inline(retry: Deployment) -> bool:
        spec = retry.manifest.get("spec")
        helm = dig(spec, "sources", 0, "helm") or dig(spec, "source", "helm")
        return bool(dig(helm, "values")) and not dig(helm, "parameters")

    def _mismatch(self, found: set[str]) -> str:
        extra, lacking = sorted(found - self.claim.scenarios), sorted(self.claim.scenarios - found)
        return "; ".join(
            f"{what} {some(names)}" for what, names in (("it also has", extra), ("it lacks", lacking)) if names
        )

    def _render(self, retry: Deployment, renderer: Renderer, proof: Proof) -> None:
        checkout, release, file = self.after.site.checkout, self.after, self.values_file
        try:
            rendered = renderer.start(checkout, retry, whole=True).result()
        except RenderFailed as error:
            unseen = f" If it needs {some(retry.unseen)}, which gitgen cannot read, use --no-render." * bool(
                retry.unseen
            )
            proof.findings.append(Finding(str(error), f"Mend the values or the chart.{unseen}", file))
            proof.name_may_help = True
            return
        mine, namespace, label = rendered.objects, retry.identity.target_namespace, release.spec.label
        workloads = objects.workloads(mine, release.config.known_kinds)
        found = {name for item in workloads if (name := objects.scenario_of(item, label)) is not None}
        problem = (
            f'Helm does not render exactly the chosen scenarios, going by the label "{label}": {self._mismatch(found)}.'
        )
        remedy = (
            f"The chart must take its workloads from {release.spec.path} alone. "
            "Check `scenarios` and `kinds` in gitgen.yaml."
        )
        exact = f"Helm renders exactly {plural(len(found), 'scenario')}"
        if not proof.check(exact, [Finding(problem, remedy, file)] if found != self.claim.scenarios else []):
            return
        if helpers := [objects.title(item) for item in workloads if objects.scenario_of(item, label) is None]:
            proof.notes.append(f"the retry also runs {some(helpers)}, of no scenario")
        proof.notes += self._unmatched_patches(retry, mine)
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
        neighbours = list(self._neighbours(renderer, namespace, proof))
        apart = proof.check("it shares no object with another release", self._shared(retry, mine, neighbours))
        proof.check("its selectors catch no other release's pods", self._reaching(mine, namespace, neighbours))
        proof.name_may_help = bool(invalid) or not apart

    @staticmethod
    def _unmatched_patches(retry: Deployment, mine: list[Document]) -> Iterator[str]:
        names = {name_of(item) for item in mine}
        for step in retry.post_renderers:
            for patch in items(step, "kustomize", "patches"):
                target = str(dig(patch, "target", "name") or "")
                if target.replace("-", "").isalnum() and target not in names:
                    yield f'a postRenderers patch targets "{target}" by name, so it does not apply to the retry'

    def _neighbours(self, renderer: Renderer, namespace: str, proof: Proof) -> Iterator[collisions.Neighbour]:
        started = [
            (release, deployment, renderer.start(release.site.checkout, deployment))
            for release in (self.before, *self.others)
            for deployment in safety.deployments(release).values()
            if deployment.identity.target_namespace == namespace
        ]
        for release, deployment, render in started:
            try:
                yield collisions.Neighbour(deployment.identity.release_name, namespace, render.result().objects)
            except UsageError as error:
                if release is self.before:
                    raise
                log.warning("%s", error)
                proof.notes.append(f"{deployment.identity.name} could not be rendered, so it was not compared")

    def _shared(
        self, retry: Deployment, mine: list[Document], neighbours: list[collisions.Neighbour]
    ) -> Iterator[Finding]:
        namespace, name = retry.identity.target_namespace, retry.identity.release_name
        where = charts.get(self.after.site.checkout, retry.chart).where or self.layout.manifest
        remedy = (
            "Put the release's name in its name in the chart, "
            "or switch it off for retries with retryValues in gitgen.yaml."
        )
        taken = False
        for other in neighbours:
            if other.name == name:
                yield Finding(
                    f"the release name {name} is taken.", "Change retryName in gitgen.yaml.", self.layout.manifest
                )
            if both := sorted(set(collisions.shared(mine, namespace, other))):
                taken = True
                problem = (
                    f'{self.claim.name} and "{other.name}" would both own {some(both)}. The retry would take it over, '
                    "and removing the retry would delete it."
                )
                yield Finding(problem, remedy, where)
        live: Mapping[tuple[str, str], object] = {(w.kind, w.name): w for w in self.seen.workloads} if self.seen else {}
        if not taken and (
            clashes := [objects.title(item) for item in mine if (item.get("kind"), name_of(item)) in live]
        ):
            yield Finding(f"{some(clashes)} is in the cluster already.", remedy, where)

    def _reaching(
        self, mine: list[Document], namespace: str, neighbours: list[collisions.Neighbour]
    ) -> Iterator[Finding]:
        for other in neighbours:
            if selectors := sorted(set(collisions.reaching(mine, namespace, other))):
                yield Finding(
                    f"the selector of {some(selectors)} in {self.claim.name} would also catch the pods of "
                    f'"{other.name}".',
                    "Add a label with the release's name to that selector, "
                    "or switch it off for retries with retryValues.",
                    self.values_file,
                )
