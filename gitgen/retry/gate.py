"""The one gate before the applied branch, which both `verify` and `--push` run."""

import logging
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import msgspec

from gitgen.checks import not_stopped, others_unchanged
from gitgen.checks.candidate import Candidate, Declared
from gitgen.checks.check import CheckResult
from gitgen.checks.not_stopped import REDO
from gitgen.checks.proof import Proof, prove
from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.model import Output
from gitgen.core.record_paths import RECORD_NAME, VALUES_NAME, runs_folder
from gitgen.core.records import CancelRecord, RetryRecord, RunRecord, Unchecked
from gitgen.core.refusals import RefusalKind
from gitgen.engines import release as releases
from gitgen.engines.definition import Definition, define
from gitgen.ledger.record_store import RecordStore, StoredRetry
from gitgen.manifests import kustomizations
from gitgen.manifests.documents import documents_in
from gitgen.manifests.model import Finding, Layout
from gitgen.manifests.rendering import Renderer
from gitgen.retry.removal import removal
from gitgen.system.tree import Tree, is_under
from gitgen.workspace.environments import Target
from gitgen.workspace.releases import Others
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)
_NO_BRANCH = "there is no branch to compare with; give --against"


class Verification(Output, frozen=True):
    name: str
    environment: str
    checks: tuple[str, ...]
    findings: tuple[Finding, ...]
    not_checked: tuple[Unchecked, ...] = ()


def _with_kinds(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Those that are no check's are about what has happened since the commit was made."""
    return tuple(msgspec.structs.replace(finding, kind=finding.kind or RefusalKind.OUT_OF_DATE) for finding in findings)


class Gate:
    """For one release: what `tree` would bring to the branch whose newest commit is `against`."""

    def __init__(
        self, workspace: Workspace, target: Target, tree: Tree, against: str | None, renderer: Renderer | None
    ) -> None:
        self.workspace, self.target, self.tree, self.against, self.renderer = workspace, target, tree, against, renderer
        repo, folder = workspace.repo, target.config.folder
        # A shallow clone may hold no common ancestor.
        self.fork = repo.tree(repo.merge_base(against, "HEAD") or against) if against else None
        self.incoming = RecordStore(repo, repo.head(), tree, folder)
        self.applied = RecordStore(repo, against, repo.tree(against), folder) if against else None
        self.can_build = bool(renderer or kustomizations.tool())

    @cached_property
    def definition(self) -> Definition:
        return define(self.workspace.releases.checkout(self.target.environment, self.tree), self.target.config)

    @cached_property
    def _others(self) -> Others:
        return self.workspace.releases.others(self.target, self.tree, with_retries=self.can_build)

    def _is_ours(self, record: RetryRecord) -> bool:
        name = self.definition.name
        return record.release == name or ("${" in name and record.base.manifest == self.target.config.manifest)

    def _layout(self, record: RetryRecord) -> Layout:
        return self.definition.engine.layout(self.tree, self.target.config.folder, record.name)

    @cached_property
    def retries(self) -> list[StoredRetry]:
        """Those that it adds or edits. Without a branch to compare with, the newest run's."""
        live = [
            stored
            for stored in self.incoming.retries
            if self._is_ours(stored.record)
            and (self.tree.has(self._layout(stored.record).manifest) or self.tree.has(f"{stored.folder}/{VALUES_NAME}"))
        ]
        # An older run's base has rightly changed since.
        return [s for s in live if (self._differs(s, self.fork) if self.fork else s.record.run == live[-1].record.run)]

    def _differs(self, stored: StoredRetry, fork: Tree) -> bool:
        manifest = self._layout(stored.record).manifest
        paths = {manifest, *self.tree.under(stored.folder), *fork.under(stored.folder)}
        # A person's notes beside a retry change nothing that runs.
        return any(self.tree.blobs.get(p) != fork.blobs.get(p) for p in paths if not p.endswith((".md", ".txt")))

    @cached_property
    def new_stops(self) -> dict[str, RunRecord]:
        """The cancels, finishes and starts that it adds, by path."""
        known = self.applied.events if self.applied else self.incoming.events
        folder = runs_folder(self.target.config.folder, self.definition.name)
        return {p: stop for p, stop in self.incoming.events.items() if p not in known and is_under(p, folder)}

    def run(self, proved: Collection[str] = ()) -> Iterator[Verification]:
        """`proved` names the retries that have just passed the proof on this very tree."""
        environment, config = self.target.environment.name, self.target.config
        for stored in self.retries:
            yield self._verify(stored, with_proof=stored.record.name not in proved)
        recorded = {stored.record.name for stored in self.incoming.retries if self._is_ours(stored.record)}
        for file in releases.unrecorded(self.tree, config.folder, self.definition, recorded):
            if not self.fork or self.fork.blobs.get(file) != self.tree.blobs.get(file):
                finding = Finding("this retry has no retry.yaml, so gitgen would not know of it.", REDO, file)
                yield Verification(file, environment, (), _with_kinds([finding]))
        for path, stop in self.new_stops.items():
            if findings := tuple(self._overtaken(path, stop)):
                yield Verification(path, environment, (), _with_kinds(findings))

    def _overtaken(self, path: str, stop: RunRecord) -> Iterator[Finding]:
        """A finish or a start that was made before a retry which has since landed."""
        if self.applied is None or isinstance(stop, CancelRecord):
            return
        for record in (stored.record for stored in self.applied.retries if not stored.removed):
            if record.release == stop.release and record.attempt > stop.after_attempt:
                yield Finding(
                    f"this was made before {record.name}, which may still run.", "Drop it, and make it again.", path
                )

    def _load(self, tree: Tree, record: RetryRecord) -> releases.Release:
        """Git does not hold a base that a generator makes, so the retry stands in for it."""
        checkout, config = self.workspace.releases.checkout(self.target.environment, tree), self.target.config
        generated = define(checkout, config).is_generator
        stand_in = documents_in(self.tree, self._layout(record).manifest)[0] if generated else None
        release = releases.load(checkout, config, lambda *_: stand_in, run_kustomize=self.can_build)
        return replace(release, known=not generated)

    def _verify(self, stored: StoredRetry, *, with_proof: bool) -> Verification:
        record, results = stored.record, []
        if stored.removed or not self.tree.has(f"{stored.folder}/{RECORD_NAME}"):
            results.append(
                CheckResult(
                    "it has its record", (Finding("its record was removed.", "Restore retry.yaml.", stored.folder),)
                )
            )
        try:
            results += self._proof(stored) if with_proof else []
        except Unavailable:
            raise
        except UsageError as error:
            finding = Finding(str(error), "Mend that, or close this and run `gitgen retry` again.", stored.folder)
            results.append(CheckResult("it can be read", (finding,)))
        stopped = tuple(self.stops_of(stored))
        results.append(
            CheckResult(
                "none of it was cancelled or finished meanwhile",
                stopped,
                unchecked=None if self.against else _NO_BRANCH,
            )
        )
        proof = Proof(tuple(results))
        for note in proof.notes:
            log.warning("%s: %s", record.name, note)
        return Verification(
            record.name,
            self.target.environment.name,
            tuple(proof.passed),
            _with_kinds(proof.findings),
            proof.not_checked,
        )

    def stops_of(self, stored: StoredRetry) -> Iterator[Finding]:
        stops = {**(self.applied.events if self.applied else {}), **self.incoming.events}
        # What a revert takes back no longer stops anything.
        stops = {p: s for p, s in stops.items() if p in self.incoming.events or not (self.fork and self.fork.has(p))}
        is_new = self.fork is not None and not self.fork.has(f"{stored.folder}/{RECORD_NAME}")
        earlier = [each.record for each in self.incoming.retries if each is not stored and self._is_ours(each.record)]
        return not_stopped.findings(stored.record, stops, earlier, is_new=is_new)

    def _proof(self, stored: StoredRetry) -> list[CheckResult]:
        record, after = stored.record, self._load(self.tree, stored.record)
        names = frozenset(retried.name for retried in record.scenarios)
        gone = {**removal(after, [record]), **dict.fromkeys(self.tree.under(stored.folder))}
        # A stand-in for the base still needs the retry's values.
        gone = {path: data for path, data in gone.items() if after.known or not is_under(path, stored.folder)}
        overlay = after.built.overlay
        edited = self.tree.blobs.get(f"{stored.folder}/{VALUES_NAME}") != record.values_blob
        candidate = Candidate(
            declared=Declared(
                record.name,
                record.attempt,
                record.deployed_as,
                names,
                frozenset(record.supporting),
                record.workloads,
                values_edited=edited,
            ),
            before=self._load(self.tree.changed(gone), record),
            after=after,
            others=self._others,
            seen=None,
            renderer=self.renderer,
            is_built=self.can_build or not (overlay.parent or overlay.always_kustomize),
        )
        results = list(prove(candidate).results)
        bases = [after, *([self._load(self.applied.tree, record)] if self.applied else [])]
        changed = Finding(
            f'"{record.release}" has changed in git since {record.name} was planned.', REDO, record.base.manifest
        )
        moved = any(base.digest != record.base.digest for base in bases)
        results.append(CheckResult("the base is as it was when the record was made", (changed,) if moved else ()))
        if edited and not after.spec.by_workload:
            results.append(CheckResult("values.yaml was edited, and the checks read the edited file"))
        claim = "no retry that was merged before is edited"
        return [
            *results,
            CheckResult(claim, tuple(self._edits(stored, after)), unchecked=None if self.fork else _NO_BRANCH),
        ]

    def _edits(self, stored: StoredRetry, after: releases.Release) -> Iterator[Finding]:
        if self.fork is None or self.applied is None:
            return
        record = stored.record
        altered = others_unchanged.altered(self._load(self.fork, record), after)
        yield from (finding for finding in altered if finding.file != record.base.manifest)
        # Even if that one has been removed since, the cluster may still hold its release.
        for other in (each.record for each in self.applied.retries if self._is_ours(each.record)):
            if other.attempt == record.attempt and other.values_blob + other.run != record.values_blob + record.run:
                yield Finding(f"another retry has already had the name {other.name}.", REDO, stored.folder)
