"""`gitgen verify`."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.past import Shown
from gitgen.core.records import Attempt, CancelRecord
from gitgen.delivery import release as releases
from gitgen.delivery import safety
from gitgen.delivery.claims import Case, Claim
from gitgen.delivery.manifests import documents_in
from gitgen.delivery.model import Finding
from gitgen.delivery.proof import prove
from gitgen.delivery.rendering import Renderer
from gitgen.ledger.archive import Archive
from gitgen.system.tree import Tree, is_under
from gitgen.workflows.finish import removal
from gitgen.workflows.workspace import Scope, Target, Workspace

log = logging.getLogger(__name__)
_REDO = "Close this, and run `gitgen retry` again."


class Verification(Shown, frozen=True):
    name: str
    environment: str
    checks: tuple[str, ...]
    findings: tuple[Finding, ...]


class _Verifier:
    def __init__(
        self, workspace: Workspace, target: Target, tree: Tree, against: str | None, renderer: Renderer
    ) -> None:
        self.workspace, self.target, self.tree, self.against, self.renderer = workspace, target, tree, against, renderer
        repo = workspace.repo
        # A shallow clone may hold no common ancestor.
        self.fork = against and repo.tree(repo.ask("merge-base", against, "HEAD") or against)

    def _load(self, tree: Tree, attempt: Attempt | None, target: Target | None = None) -> releases.Release:
        """Git does not hold a base that an ApplicationSet makes, so the retry stands in for it."""
        config = (target or self.target).config
        checkout = self.workspace.checkout(self.target.environment, tree)
        definition = releases.define(checkout, config)
        file = attempt and definition.engine.layout(config.folder, attempt.record.name).manifest
        generated = releases.is_generator(definition.document)
        stand_in = documents_in(self.tree, file)[0] if generated and file else None
        return replace(releases.load(checkout, config, lambda *_: stand_in, for_real=True), known=not generated)

    def _touched(self, folder: str) -> bool:
        def files(tree: Tree) -> dict[str, str]:
            return {
                path: blob for path, blob in tree.blobs.items() if is_under(path, folder) or path == f"{folder}.yaml"
            }

        return not self.fork or files(self.fork) != files(self.tree)

    def run(self) -> Iterator[Verification]:
        config, repo = self.target.config, self.workspace.repo
        definition = releases.define(self.workspace.checkout(self.target.environment, self.tree), config)
        filings = Archive(repo, repo.head(), self.tree, config.folder).retries
        ours = [
            f
            for f in filings
            if f.record.release == definition.name
            or ("${" in definition.name and f.record.base.manifest == config.manifest)
        ]
        live = [
            f
            for f in ours
            if self.tree.has(definition.engine.layout(config.folder, f.record.name).manifest)
            or self.tree.has(f"{f.folder}/values.yaml")
        ]
        for filed in live:
            # Without a branch to compare with, older runs are left out: their base has rightly changed since.
            if self._touched(filed.folder) if self.fork else filed.record.run == live[-1].record.run:
                attempt = Attempt(
                    filed.record, filed.folder, frozenset(r.name for r in filed.record.scenarios), deployed=True
                )
                yield self._verify(attempt, recorded=not filed.removed and self.tree.has(f"{filed.folder}/retry.yaml"))
        for document in releases.unrecorded(self.tree, config.folder, definition, {f.record.name for f in ours}):
            finding = Finding("this retry has no retry.yaml, so gitgen would not know of it.", _REDO, document)
            yield Verification(document, self.target.environment.name, (), (finding,))

    def _verify(self, attempt: Attempt, *, recorded: bool) -> Verification:
        record, checks = attempt.record, []
        findings = [] if recorded else [Finding("its record was removed.", "Restore retry.yaml.", attempt.folder)]
        try:
            after = self._load(self.tree, attempt)
            gone = {**removal(after, [attempt]), **dict.fromkeys(self.tree.under(attempt.folder))}
            # A stand-in for the base still needs the retry's values.
            gone = {path: data for path, data in gone.items() if after.known or not is_under(path, attempt.folder)}
            before = self._load(self.tree.changed(gone), attempt)
            claim = Claim(record.name, record.attempt, record.deployed_as, attempt.scenarios)
            proof = prove(
                Case(before, after, self._others, claim, None, self._distant),
                self.renderer,
            )
            bases = [after, *([self._load(self.workspace.repo.tree(self.against), attempt)] if self.against else [])]
            changed = Finding(
                f'"{record.release}" has changed in git since {record.name} was planned.', _REDO, record.base.manifest
            )
            proof.check(
                "the base is as it was when the record was made",
                [changed] if any(b.digest != record.base.digest for b in bases) else [],
            )
            proof.check("none of it was cancelled or finished meanwhile", self._overruled(attempt))
            if self.tree.blobs.get(f"{attempt.folder}/values.yaml") != record.values_blob:
                proof.checks.append("values.yaml was edited, and the checks read the edited file")
            if self.fork:
                proof.check(
                    "no retry that was merged before is edited",
                    [
                        f
                        for f in safety.altered(self._load(self.fork, attempt), after)
                        if f.file != record.base.manifest
                    ],
                )
            for note in (
                *proof.notes,
                *([] if after.known else ["an ApplicationSet makes the base, so it was not rendered"]),
            ):
                log.warning("%s: %s", record.name, note)
            findings, checks = [*findings, *proof.findings], proof.checks
        except Unavailable:
            raise
        except UsageError as error:
            findings.append(
                Finding(str(error), "Mend that, or close this and run `gitgen retry` again.", attempt.folder)
            )
        return Verification(record.name, self.target.environment.name, tuple(checks), tuple(findings))

    def _overruled(self, attempt: Attempt) -> Iterator[Finding]:
        """A retry that was open when a person stopped its scenarios. One made with --force is meant."""
        repo, record = self.workspace.repo, attempt.record
        trees = [self.tree, *([repo.tree(self.against)] if self.against else [])]
        events = {
            path: e
            for tree in trees
            for path, e in Archive(repo, repo.head(), tree, self.target.config.folder).events.items()
        }
        for path, event in events.items():
            same_run = event.release == record.release and not set(event.base_workloads).isdisjoint(
                record.base_workloads
            )
            covers = not isinstance(event, CancelRecord) or not attempt.scenarios.isdisjoint(event.scenarios)
            if same_run and covers and event.after_attempt < record.attempt and not record.by_hand:
                yield Finding(f"this has stopped what {record.name} would run.", _REDO, path)

    @cached_property
    def _distant(self) -> list[releases.Release]:
        return self.workspace.distant(self.target, self.tree)

    @cached_property
    def _others(self) -> list[releases.Release]:
        found = []
        for target in self.target.siblings:
            try:
                found.append(self._load(self.tree, None, target))
            except UsageError as error:
                log.warning("%s is left out of the checks: %s", target.config.manifest, error)
        return found


def _against(workspace: Workspace, given: str | None) -> str | None:
    branch = os.environ.get("GITHUB_BASE_REF") or os.environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
    commit = workspace.repo.commit_of(given or f"origin/{branch}") if given or branch else None
    if given and commit is None:
        raise UsageError(f'--against "{given}" is no commit in this clone; fetch it')
    if branch and commit is None:
        log.warning(
            "origin/%s is not in this clone, so the newest run's retries are checked; fetch the full history", branch
        )
    return commit


def verify(scope: Scope, *, against: str | None = None) -> list[Verification]:
    """Prove the retries in the working tree again: those that differ from `against`, or else the newest run's."""
    workspace = Workspace(scope)
    targets, tree, commit = (
        workspace.targets(reads_cluster=False),
        workspace.repo.working_tree(),
        _against(workspace, against),
    )
    with Renderer() as renderer:
        return [each for target in targets for each in _Verifier(workspace, target, tree, commit, renderer).run()]
