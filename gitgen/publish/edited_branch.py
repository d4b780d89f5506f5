"""Proving again a branch that someone else has committed to, as `verify` would."""

import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from gitgen.assess.edits import read_edit
from gitgen.core.edits import Edit
from gitgen.core.errors import Refused, Unavailable, UsageError
from gitgen.core.rechecks import Recheck, as_edited
from gitgen.core.records import RetryRecord, Unchecked
from gitgen.ledger import authorship
from gitgen.ledger.record_store import StoredRetry
from gitgen.publish.branches import Branch
from gitgen.retry.incoming import Incoming
from gitgen.retry.verification import Verification, verify_incoming
from gitgen.system.tree import is_under
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)
_NOT_RENDERED = "--no-render was given"
_ONLY_A_RETRY = "gitgen proves only a retry or a trial again, and `gitgen verify` says what any merge does to jobs"
_EVERY_CHECK = "every check"


@dataclass(frozen=True)
class EditedBranch:
    """What a merge would run now, and what is known of that."""

    retries: Sequence[RetryRecord]  # as gitgen would have recorded them
    recheck: Recheck
    may_be_proven_later: bool = False


def prove_again(workspace: Workspace, target: Target, branch: Branch, *, render: bool) -> EditedBranch:
    """Read people's edits from the branch, and run the proof on its head. An edit that is broken is no error."""
    recheck = Recheck(people=_people(branch), other_files=_paths_changed_by_others(branch))
    edits: dict[str, Edit] = {}
    verifications: list[Verification] = []
    try:
        incoming = Incoming(workspace, target, branch.tree, branch.tip, head=branch.head)
        brought = [*incoming.retries, *incoming.copies]
        edits = _edits(workspace, incoming, branch.retries)
        recheck = replace(recheck, edits=tuple(edits.values()), other_files=_outside(brought, incoming, recheck))
        verifications = verify_incoming(workspace, incoming, render=render)
    except Unavailable as error:
        recheck = replace(recheck, unproven=error.problem)
    except (UsageError, Refused) as error:
        recheck = replace(recheck, problems=(error.problem,))
    else:
        recheck = _with_results(recheck, verifications, branch.retries, render=render)
    if recheck.problems:
        log.warning("the proof fails since %s was edited: %s", branch.name, recheck.problems[0])

    by_name = {verification.name: verification for verification in verifications}
    retries = [_as_it_is_now(part, edits.get(part.name), by_name.get(part.name)) for part in branch.retries]
    return EditedBranch(retries, recheck, may_be_proven_later=recheck.unproven not in (None, _ONLY_A_RETRY))


def _people(branch: Branch) -> tuple[str, ...]:
    """Who else has committed, oldest first. A commit of gitgen's keeps its author when it is amended or rebased."""
    people = []
    for commit in reversed(branch.commits_by_others):
        layout = "--format=%cn" if authorship.is_gitgens(branch.repo, commit) else "--format=%an"
        people.append(branch.repo.recall("show", "--no-patch", layout, commit))
    return tuple(dict.fromkeys(people))


def _paths_changed_by_others(branch: Branch) -> tuple[str, ...]:
    theirs = [commit for commit in branch.commits_by_others if not authorship.is_gitgens(branch.repo, commit)]
    return tuple(sorted({path for commit in theirs for path in branch.repo.paths_changed_by(commit)}))


def _edits(workspace: Workspace, incoming: Incoming, written: Sequence[RetryRecord]) -> dict[str, Edit]:
    """By the name of the retry. They are measured from the records that gitgen wrote, which may be edited too."""
    by_name = {record.name: record for record in written}
    edits = {}
    for at_head in incoming.retries:
        stored = dataclasses.replace(at_head, record=by_name.get(at_head.record.name, at_head.record))
        if edit := read_edit(workspace.releases, incoming.target.environment, incoming.records, stored):
            edits[stored.record.name] = edit
    return edits


def _outside(brought: Sequence[StoredRetry], incoming: Incoming, recheck: Recheck) -> tuple[str, ...]:
    """The changed files that are no part of a retry."""
    outside = recheck.other_files
    for stored in brought:
        manifest = incoming.manifest_of(stored.record)
        outside = tuple(path for path in outside if path != manifest and not is_under(path, stored.folder))
    return outside


def _with_results(
    recheck: Recheck, verifications: Sequence[Verification], written: Sequence[RetryRecord], *, render: bool
) -> Recheck:
    verified = {verification.name for verification in verifications}
    problems = [f"the branch no longer holds {part.name}." for part in written if part.name not in verified]
    for verification in verifications:
        problems += [f"{finding.place}: {finding.problem} {finding.remedy}" for finding in verification.findings]
    if problems:
        return replace(recheck, problems=tuple(problems))
    if not verifications:
        return replace(recheck, unproven=_ONLY_A_RETRY)
    if not render:
        return replace(recheck, unproven=_NOT_RENDERED)
    return replace(recheck, checks_not_made=sum(len(verification.not_checked) for verification in verifications))


def _as_it_is_now(record: RetryRecord, edit: Edit | None, verification: Verification | None) -> RetryRecord:
    """The record with the edited values, and with only the checks that were made of them."""
    if edit and edit.result.by_scenario:
        record = as_edited(record, edit)
    if verification is None:
        return replace(record, checks=(), not_checked=(Unchecked(_EVERY_CHECK, "the branch has changed since"),))
    if edit is None and not verification.findings:
        return record  # its files are as gitgen proved them, with the cluster at hand
    return replace(record, checks=verification.checks, not_checked=verification.not_checked)
