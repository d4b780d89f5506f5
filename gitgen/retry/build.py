"""The build step: from a plan to the files of a retry."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import msgspec

from gitgen.assess.assess import Assessment
from gitgen.assess.plan import Plan
from gitgen.checks import copyable
from gitgen.core import naming, scenarios
from gitgen.core.errors import Refused, Unavailable, UsageError
from gitgen.core.model import Identity
from gitgen.core.policy import Request
from gitgen.core.refusals import RefusalKind
from gitgen.core.values import Values, differences
from gitgen.engines.release import Release
from gitgen.manifests import charts, kustomizations, resources_list
from gitgen.manifests.model import RetrySpec
from gitgen.manifests.refusal import refusal
from gitgen.manifests.rendering import Renderer, RenderFailed
from gitgen.picking.picker import Picked, Picker
from gitgen.system.tree import Files
from gitgen.workspace.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class BuiltRetry:
    spec: RetrySpec
    identity: Identity
    files: Files
    root: Values  # its values, without the scenarios
    entries: dict[str, Any]
    supporting: tuple[str, ...]
    left_out: tuple[str, ...]
    assemble: Callable[[Values, Values], Values]  # a values file, from a root and entries


def build(
    workspace: Workspace, assessment: Assessment, planned: Plan, request: Request, renderer: Renderer | None
) -> Iterator[BuiltRetry]:
    """The retry under each Helm release name that it could have, best first. Each is built when it is asked for."""
    if renderer is None and not assessment.release.spec.naming_label:
        raise UsageError(f"only a render tells the workloads of {assessment.release.name} apart; drop --no-render")
    if findings := list(copyable.findings(assessment.release)):
        raise refusal(f"the values of {assessment.release.name} cannot be copied into a retry.", findings)
    return _Builder(workspace, assessment, planned, request, renderer).each()


def with_earlier_retries(workspace: Workspace, assessment: Assessment, *, rendered: bool) -> Release:
    """The release as it stands. Earlier retries show only in a real build."""
    if assessment.has_uncommitted_parts:
        return assessment.release
    earlier = (rendered or bool(kustomizations.tool())) and any(a.deployed for a in assessment.records.attempts)
    return workspace.releases.get(assessment.target, assessment.commit, run_kustomize=earlier)


@dataclass(frozen=True)
class _Builder:
    workspace: Workspace
    assessment: Assessment
    planned: Plan
    request: Request
    renderer: Renderer | None

    @property
    def rendered(self) -> bool:
        return self.renderer is not None

    @property
    def release(self) -> Release:
        return self.assessment.release

    @cached_property
    def chart(self) -> str | None:
        """As asked, or else as the last retry has it, which a reviewer may have edited."""
        source, newest, wanted = self.release.base.chart, self.planned.last.newest, self.request.chart
        wanted = wanted or (self.request.under_review.chart if self.request.under_review else None)
        if wanted is None and newest:
            before = with_earlier_retries(self.workspace, self.assessment, rendered=self.rendered)
            last = before.attempts.get(newest.record.attempt)
            wanted = last.chart.revision if last and not self.release.spec.by_workload else newest.record.chart
            wanted = None if wanted == source.revision else wanted
        if wanted is None or source.kind != "git":
            return wanted
        try:
            return self.workspace.releases.revisions.get(source.url, wanted)[0]
        except Unavailable as error:
            raise UsageError(f"--chart: {error}") from None

    @cached_property
    def _others(self) -> list[Release]:
        return self.workspace.releases.other_releases(self.assessment.target, self.assessment.commit)

    def _assemble(self, supporting: tuple[str, ...], root: Values, entries: dict[str, Any]) -> Values:
        release, defaults = self.release, self.release.defaults
        entries = {**entries, **{name: release.entries[name] for name in supporting}}
        if self.chart and isinstance(release.collection, dict) and self.rendered:
            defaults = charts.get(release.built.checkout, replace(release.base.chart, revision=self.chart)).defaults
        return scenarios.with_scenarios(release.spec, root, entries, release.collection, defaults)

    def _names(self, attempt: int) -> tuple[str, list[str]]:
        """The retry's own name, and the Helm release names to try."""
        release, assessment = self.release, self.assessment
        template, revision = release.config.retry_name, assessment.sync.revision
        others = self._others
        room = release.built.overlay.name_limit
        name = naming.retry_name(template, release.name, attempt, revision, room, [other.name for other in others])
        taken = [other.base.identity.release_name for other in others]
        release_names = naming.release_names(template, release.base.identity.release_name, attempt, revision, taken)
        if not name or not release_names:
            raise UsageError("retryName gives names that are too long for Kubernetes; shorten it in gitgen.yaml")
        return name, release_names

    def _picked(self, name: str, release_name: str, attempt: int, entries: dict[str, Any]) -> Picked:
        release, judged = self.release, {verdict.name for verdict in self.assessment.judgement.verdicts}
        if self.renderer is None:
            return Picked()
        built_name = release.built.overlay.built_name(name)
        return Picker(
            release=release,
            renderer=self.renderer,
            identity=msgspec.structs.replace(release.base.identity, name=built_name, release_name=release_name),
            attempt=attempt,
            root=self.planned.root,
            entries=entries,
            idle=frozenset(release.entries.keys() - judged),
            chart=self.chart,
        ).pick()

    def each(self) -> Iterator[BuiltRetry]:
        release, attempt = self.release, self.assessment.records.last_attempt + 1
        tree, overlay = release.built.tree, release.built.overlay
        name, release_names = self._names(attempt)
        layout = release.layout(name)
        if tree.under(layout.folder) or tree.has(layout.manifest):
            raise Refused(
                f"{layout.entry} exists, and gitgen has no record of it; "
                "change retryName, or rename it if nothing runs from it",
                RefusalKind.CANNOT_WRITE,
            )
        entries = {decision.verdict.name: decision.entry for decision in self.planned.chosen}
        base_root = scenarios.without_scenarios(release.spec, release.base.start)
        for release_name in release_names:
            try:
                picked = self._picked(name, release_name, attempt, entries)
            except RenderFailed:  # a chart may limit the length of a release's name
                if release_name == release_names[-1]:
                    raise
                continue
            assemble = partial(self._assemble, picked.supporting)
            spec = RetrySpec(
                name=name,
                release_name=release_name,
                retry_of=release.name,
                attempt=attempt,
                values=assemble(self.planned.root, entries),
                patches=picked.patches,
                manifests=picked.manifests,
                without_hooks=picked.without_hooks,
                has_unseen_values=bool(release.unseen_in_namespace(self._others)),
                chart=self.chart,
                deployed_version=self.assessment.sync.chart_version,
                deployed_digest=self.assessment.sync.chart_digest,
                rendered=self.rendered,
                rewritten=tuple(path for path, _, _ in differences(base_root, self.planned.root)),
            )
            identity, made = release.engine.retry_files(release.built, release.base, spec)
            if findings := list(copyable.ciphertext_in(release, made)):
                raise refusal(f"{name} would hold ciphertext.", findings)
            files = dict(made)
            if parent := overlay.parent:
                files[parent] = resources_list.add(tree.read(parent), overlay.entry(layout.entry), parent)
            yield BuiltRetry(
                spec=spec,
                identity=identity,
                files=files,
                root=self.planned.root,
                entries=entries,
                supporting=picked.supporting,
                left_out=picked.left_out,
                assemble=assemble,
            )
