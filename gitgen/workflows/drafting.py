"""From a plan to the files of a retry, proved safe."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gitgen.core import naming, scenarios
from gitgen.core.errors import Refused, Unavailable, UsageError
from gitgen.core.model import Identity
from gitgen.core.paths import format_path
from gitgen.core.policy import Request
from gitgen.core.values import Values, differences
from gitgen.delivery import charts, kustomizations, resources_list, safety
from gitgen.delivery.claims import Case, Claim, Proof
from gitgen.delivery.model import Draft, Finding
from gitgen.delivery.proof import SPARE_RETRIES, prove
from gitgen.delivery.release import Release
from gitgen.delivery.rendering import Renderer
from gitgen.ledger.record_files import RECORD_NAME
from gitgen.system.tree import Files
from gitgen.workflows.idle_changes import Idle, Trial
from gitgen.workflows.planning import Plan
from gitgen.workflows.survey import Survey
from gitgen.workflows.workspace import Workspace

log = logging.getLogger(__name__)


def refusal(what: str, findings: Sequence[Finding]) -> Refused:
    return Refused("\n".join([what, *(f"  {line}" for finding in findings for line in str(finding).splitlines())]))


def neighbours(workspace: Workspace, found: Survey, *, with_retries: bool) -> list[Release]:
    """The environment's other releases. One that is broken is no reason to hold this one up."""
    releases = []
    for target in found.target.siblings:
        try:
            release = workspace.release(target, found.commit)
            filed = workspace.archive(target.config.folder, found.commit).retries if with_retries else []
            has_retries = any(each.record.release == release.name and not each.removed for each in filed)
            releases.append(workspace.release(target, found.commit, for_real=True) if has_retries else release)
        except UsageError as error:
            log.warning("%s is left out of the checks: %s", target.config.manifest, error)
    return releases


@dataclass(frozen=True)
class Drafted:
    name: str
    attempt: int
    identity: Identity
    files: Files
    root: Values
    chart: str | None
    proof: Proof
    idle: Idle


@dataclass(frozen=True)
class Drafter:
    workspace: Workspace
    found: Survey
    planned: Plan
    request: Request
    renderer: Renderer | None

    @property
    def attempt(self) -> int:
        return self.found.story.last_attempt + 1

    @cached_property
    def builds(self) -> bool:
        return bool(self.renderer or kustomizations.tool())

    @cached_property
    def before(self) -> Release:
        """Earlier retries show only in a real build."""
        earlier = self.builds and any(attempt.deployed for attempt in self.found.story.attempts)
        return self.workspace.release(self.found.target, self.found.commit, for_real=earlier)

    @cached_property
    def distant(self) -> list[Release]:
        return self.workspace.distant(self.found.target, self.found.commit)

    @cached_property
    def entries(self) -> dict[str, Any]:
        return {decision.verdict.name: decision.entry for decision in self.planned.chosen}

    @cached_property
    def root(self) -> Values:
        root = self.planned.carried.with_retry_values(self.found.release)
        for setting in (setting for setting in self.request.settings if setting.from_root):
            if setting.path[: len(self.before.spec.at)] == self.before.spec.at:
                raise UsageError(
                    f"--set /{format_path(setting.path)} reaches into the scenarios; drop the slash and that prefix"
                )
            root = setting.apply(root, self.found.release.defaults)
        return root

    @cached_property
    def chart(self) -> str | None:
        """As asked, or else as the last retry has it, which a reviewer may have edited."""
        source, newest, wanted = self.before.base.chart, self.planned.carried.newest, self.request.chart
        if wanted is None and newest:
            last = safety.deployments(self.before).get(newest.record.attempt)
            wanted = last.chart.revision if last else newest.record.chart
            wanted = None if wanted == source.revision else wanted
        if wanted is None or source.kind != "git":
            return wanted
        try:
            return self.workspace.revision(source.url, wanted)[0]
        except Unavailable as error:
            raise UsageError(f"--chart: {error}") from None

    def _values(self, root: Values, entries: dict[str, Any]) -> Values:
        release = self.found.release
        defaults = release.defaults
        if self.chart and isinstance(release.collection, dict) and self.renderer:
            defaults = charts.get(release.site.checkout, replace(release.base.chart, revision=self.chart)).defaults
        return scenarios.with_scenarios(release.spec, root, entries, release.collection, defaults)

    def draft(self) -> Drafted:
        release, revision = self.found.release, self.found.sync.revision
        template, place = release.config.retry_name, release.site.overlay
        others = neighbours(self.workspace, self.found, with_retries=self.builds)
        room = place.name_limit
        name = naming.retry_name(template, release.name, self.attempt, revision, room, [other.name for other in others])
        rivals = [other.base.identity.release_name for other in others]
        candidates = naming.release_names(template, release.base.identity.release_name, self.attempt, revision, rivals)
        if not name or not candidates:
            raise UsageError("retryName gives names that are too long for Kubernetes; shorten it in gitgen.yaml")
        layout = release.layout(name)
        if release.site.tree.under(layout.folder) or release.site.tree.has(layout.manifest):
            raise Refused(f"{layout.entry} exists, and gitgen has no record of it; rename it, or change retryName")
        first = None
        for release_name in candidates:
            drafted = self._try(name, release_name, others)
            first = first or drafted
            if not drafted.proof.findings:
                return replace(drafted, idle=self._idle(drafted))
            if not drafted.proof.name_may_help:
                break
        assert first is not None
        running = sum(bool(verdict.busy) for verdict in self.found.judgement.verdicts)
        beside = f" beside the {running} running in {release.name}" if running else ""
        raise refusal(f"{name} would not be safe{beside}.", first.proof.findings)

    def _try(self, name: str, release_name: str, others: list[Release]) -> Drafted:
        release, before = self.found.release, self.before
        site, entries = release.site, self.entries
        rewritten = tuple(
            path for path, _, _ in differences(scenarios.without_scenarios(release.spec, release.base.start), self.root)
        )
        values = self._values(self.root, entries)
        draft = Draft(
            name,
            release_name,
            release.name,
            self.attempt,
            values,
            self.chart,
            self.found.sync.chart_version,
            bool(self.renderer),
            rewritten,
        )
        identity, made = release.engine.retry_files(site, release.base, draft)
        files = dict(made)
        if parent := site.overlay.parent:
            files[parent] = resources_list.add(
                site.tree.read(parent), site.overlay.entry(release.layout(name).entry), parent
            )
        try:
            # The record is written last, since it lists the checks. Its place is all that matters to them.
            record = f"{release.layout(name).folder}/{RECORD_NAME}"
            after = release.after({**files, record: b"{}"}, for_real=self.builds)
        except kustomizations.BuildFailed as error:
            # If it fails without the retry as well, this says so instead.
            self.workspace.release(self.found.target, self.found.commit, for_real=True)
            raise refusal(
                f"{name} would break the build.",
                [Finding(str(error), SPARE_RETRIES, parent or release.config.manifest)],
            ) from None
        if self.builds and before.digest != after.digest:
            before = self.workspace.release(self.found.target, self.found.commit, for_real=True)
        claim = Claim(name, self.attempt, identity, frozenset(entries))
        proof = prove(
            Case(before, after, others, claim, self.found.seen, self.distant),
            self.renderer,
            built=self.builds or not (parent or site.overlay.always_kustomize),
        )
        return Drafted(name, self.attempt, identity, files, self.root, self.chart, proof, {})

    def _idle(self, drafted: Drafted) -> Idle:
        if not self.renderer or not drafted.proof.retry:
            return {}
        trial = Trial(self.renderer, self.before, drafted.proof.retry, self._values)
        return trial.idle_changes(self.planned.carried, self.root, self.entries)
