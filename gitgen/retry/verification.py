"""The last check of what is bound for the applied branch, which both `verify` and `--push` run."""

import logging
import posixpath
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec

from gitgen.checks import others_unchanged
from gitgen.checks.candidate import Candidate, Declared
from gitgen.checks.not_stopped import REDO
from gitgen.checks.proof import Proof, prove
from gitgen.checks.results import CheckResult
from gitgen.checks.trial_wording import about_a_trial
from gitgen.core.as_built import AsBuilt
from gitgen.core.copy_records import CopyRecord, side_of
from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.model import Output
from gitgen.core.record_paths import VALUES_NAME, side_records
from gitgen.core.records import RetryRecord, Unchecked
from gitgen.core.refusals import RefusalKind
from gitgen.engines.definition import define
from gitgen.ledger.record_store import StoredRetry
from gitgen.manifests import kustomize
from gitgen.manifests.documents import documents_in
from gitgen.manifests.model import Finding
from gitgen.picking.release import Release, load
from gitgen.retry import edited_claims, overtaken
from gitgen.retry.incoming import Incoming
from gitgen.retry.removal import removal
from gitgen.system.tree import Tree, is_under
from gitgen.workspace.releases import Others, Releases
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)
_NO_BRANCH = "there is no branch to compare with; give --against"


class Verification(Output, frozen=True):
    """What was found about one retry, or about one file that is no recorded retry's."""

    name: str
    environment: str
    checks: tuple[str, ...]  # the claims that hold
    findings: tuple[Finding, ...]
    not_checked: tuple[Unchecked, ...] = ()


def verify_incoming(
    workspace: Workspace, incoming: Incoming, *, render: bool, proved: Collection[str] = ()
) -> list[Verification]:
    """Verify each retry, trial, finish and start that a tree brings.

    `proved` names the retries that have just passed the proof on this very tree.
    """
    environment = incoming.target.environment.name
    verifier = _RetryVerifier(workspace.releases, incoming, render)
    verifications = []
    for stored in (*incoming.retries, *incoming.copies):
        name = stored.record.name
        proof = verifier.verify(stored, is_proved=name in proved)
        for note in proof.notes:
            log.warning("%s: %s", name, note)
        findings = _with_kinds(proof.findings)
        if isinstance(stored.record, CopyRecord):
            findings = tuple(map(about_a_trial, findings))
        verifications.append(Verification(name, environment, tuple(proof.passed), findings, proof.not_checked))
    for stored in incoming.finished_retries:
        if findings := _with_kinds(_name_is_taken(stored, incoming)):
            verifications.append(Verification(stored.record.name, environment, (), findings))
    for file in incoming.unrecorded_retries:
        finding = Finding("this retry has no retry.yaml, so gitgen would not know of it.", REDO, file)
        verifications.append(Verification(file, environment, (), _with_kinds([finding])))
    for path, stop in incoming.new_stops.items():
        assert incoming.applied, "only a branch to compare with makes a record new"
        found = overtaken.findings(path, stop, incoming.applied, workspace.releases, incoming.target)
        if findings := _with_kinds(found):
            verifications.append(Verification(path, environment, (), findings))
    return verifications


def _with_kinds(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Give every finding a kind. Those that are no check's are about what has happened since the commit was made."""
    return tuple(msgspec.structs.replace(finding, kind=finding.kind or RefusalKind.OUT_OF_DATE) for finding in findings)


def _name_is_taken(stored: StoredRetry, incoming: Incoming) -> Iterator[Finding]:
    """Find another retry of this name on the branch. Even a removed one has its history, and may have a release."""
    if incoming.applied is None:
        return
    for merged in incoming.retries_in(incoming.applied):
        if _is_another_of_that_number(merged.record, stored.record):
            yield Finding(f"another retry has already had the name {merged.record.name}.", REDO, stored.folder)


@dataclass(frozen=True)
class _RetryVerifier:
    """Proves a committed retry again, and checks what may have happened to it or around it since it was made."""

    releases: Releases
    incoming: Incoming
    render: bool

    def verify(self, stored: StoredRetry, *, is_proved: bool) -> Proof:
        results = []
        if stored.removed or not any(map(self.incoming.tree.has, side_records(stored.folder))):
            finding = Finding("its record was removed.", "Restore retry.yaml.", stored.folder)
            results.append(CheckResult("it has its record", (finding,)))
        try:
            if not is_proved:
                results += self._prove_again(stored)
        except Unavailable:
            raise
        except UsageError as error:
            finding = Finding(str(error), "Mend that, or close this and run `gitgen retry` again.", stored.folder)
            results.append(CheckResult("it can be read", (finding,)))
        if isinstance(stored.record, CopyRecord):  # a trial belongs to no run, so no stop forbids it
            results.append(self._number_is_its_own(stored.record, stored.folder))
        else:
            results.append(self._not_stopped(stored))
        return Proof(tuple(results))

    def _prove_again(self, stored: StoredRetry) -> list[CheckResult]:
        after = self._load(self.incoming.tree, stored.record)
        candidate = self._candidate(stored, after)
        results = [*prove(candidate).results, self._base_unchanged(stored.record, after)]
        if stored.record.volumes_digest:  # only a chart that can make claims has one
            results.append(edited_claims.check(candidate))
        if candidate.declared.values_edited:
            results += map(CheckResult, after.picking.claims_about_edited_values)
        results.append(self._merged_retries_unedited(stored, after))
        return results

    @cached_property
    def _can_build(self) -> bool:
        return self.render or bool(kustomize.tool())

    @cached_property
    def _others(self) -> Others:
        return self.releases.others(self.incoming.target, self.incoming.tree, with_retries=self._can_build)

    def _load(self, tree: Tree, record: RetryRecord) -> Release:
        """Load the release from a tree. Git does not hold a base that a generator makes, so the retry stands in."""
        target = self.incoming.target
        checkout = self.releases.checkout(target.environment, tree)
        is_generated = define(checkout, target.config).is_generator
        stand_in = None
        if is_generated:
            stand_in = documents_in(self.incoming.tree, self.incoming.manifest_of(record))[0]
            checkout = replace(checkout, tree=self._with_files_of(record, tree))
        release = load(checkout, target.config, lambda *_: stand_in, run_kustomize=self._can_build)
        return replace(release, known=not is_generated).with_build(record.base.as_built or AsBuilt())

    def _with_files_of(self, record: RetryRecord, tree: Tree) -> Tree:
        """The tree with those files of the retry's folder that it lacks, since a stand-in reads them."""
        incoming = self.incoming.tree
        folder = posixpath.join(self.incoming.target.config.folder, record.name)
        return tree.with_files_of(incoming, frozenset(incoming.under(folder)).difference(tree.blobs))

    def _candidate(self, stored: StoredRetry, after: Release) -> Candidate:
        record = stored.record
        overlay = after.built.overlay
        needs_kustomize = overlay.parent or overlay.always_kustomize
        values_blob = self.incoming.tree.blobs.get(f"{stored.folder}/{VALUES_NAME}")
        declared = Declared(
            name=record.name,
            attempt=side_of(record),
            identity=record.deployed_as,
            scenarios=frozenset(scenario.name for scenario in record.scenarios),
            supporting=frozenset(record.supporting),
            workloads=record.workloads,
            values_edited=values_blob != record.values_blob,
            is_pinned=record.pin is not None and record.pin.holds,
        )
        return Candidate(
            declared=declared,
            before=self._load(self._tree_without(stored, after), record),
            after=after,
            others=self._others,
            chart=after.picking.chart_of(record, None),
            observation=None,
            render=self.render,
            is_built=self._can_build or not needs_kustomize,
        )

    def _tree_without(self, stored: StoredRetry, release: Release) -> Tree:
        """The incoming tree as it would be without the retry."""
        tree = self.incoming.tree
        changes = {**removal(release, [stored.record]), **dict.fromkeys(tree.under(stored.folder))}
        if not release.known:
            # A stand-in for the base still needs the retry's values.
            changes = {path: data for path, data in changes.items() if not is_under(path, stored.folder)}
        return tree.changed(changes)

    def _base_unchanged(self, record: RetryRecord, after: Release) -> CheckResult:
        """Check that the base is the one that the retry was planned from, both in the tree and on the branch."""
        claim = "the base is as it was when the record was made"
        bases = [after]
        if self.incoming.applied:
            bases.append(self._load(self.incoming.applied.tree, record))
        if all(base.digest == record.base.digest for base in bases):
            return CheckResult(claim)
        problem = f'"{record.release}" has changed in git since {record.name} was planned.'
        return CheckResult(claim, (Finding(problem, REDO, record.base.manifest),))

    def _merged_retries_unedited(self, stored: StoredRetry, after: Release) -> CheckResult:
        claim = "no retry that was merged before is edited"
        incoming = self.incoming
        if incoming.fork is None or incoming.applied is None:
            return CheckResult(claim, unchecked=_NO_BRANCH)
        record = stored.record
        altered = others_unchanged.altered(self._load(incoming.fork, record), after)
        findings = [finding for finding in altered if finding.file != record.base.manifest]
        return CheckResult(claim, (*findings, *_name_is_taken(stored, incoming)))

    def _number_is_its_own(self, record: CopyRecord, folder: str) -> CheckResult:
        claim = "no finished trial has had its number"
        if self.incoming.is_finished_trial(record.trial.number):
            problem = f"another trial has already had the name {record.trial.name}."
            return CheckResult(claim, (Finding(problem, REDO, folder),))
        return CheckResult(claim, unchecked=None if self.incoming.applied else _NO_BRANCH)

    def _not_stopped(self, stored: StoredRetry) -> CheckResult:
        findings = tuple(self.incoming.stops_of(stored))
        unchecked = None if self.incoming.applied else _NO_BRANCH
        return CheckResult("none of it was cancelled or finished meanwhile", findings, unchecked=unchecked)


def _is_another_of_that_number(merged: RetryRecord, retry: RetryRecord) -> bool:
    is_the_same = merged.values_blob == retry.values_blob and merged.run == retry.run
    return merged.attempt == retry.attempt and not is_the_same
