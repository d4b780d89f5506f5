"""A pull request's title and description, which are only ever made from its branch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from gitgen.assess.assessment import Assessment
from gitgen.assess.recorded_runs import subject_of
from gitgen.assess.release_records import records_of
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.unticks import unticks_in
from gitgen.publish.branches import NOTE, Branch
from gitgen.publish.edited_branch import EditedBranch, prove_again
from gitgen.publish.own_pulls import BodyMarker, Description
from gitgen.publish.signed_commits import SignedCommits
from gitgen.retry.messages import proposed_retry, retry_messages
from gitgen.views.commit_description import commit_description
from gitgen.views.edit_notice import edit_notice
from gitgen.views.trial_messages import TrialMessages
from gitgen.workspace.releases import RUNS_SHOWN
from gitgen.workspace.workspace import Workspace

_MOST_KEYS = 6000


@dataclass(frozen=True)
class _Text:
    """What a branch says of itself."""

    title: str
    body: Callable[[int], str]  # within a number of characters
    failures: str | None  # as the marker holds them


@dataclass(frozen=True)
class Descriptions:
    """Describes the branches of one release."""

    workspace: Workspace
    assessment: Assessment  # gives the applied branch, and none of the words
    signed: SignedCommits
    render: bool

    def of(self, branch: Branch) -> Description:
        """Say what merging a branch would do."""
        edited = None
        if branch.commits_by_others:
            edited = prove_again(self.workspace, self.assessment.target, branch, render=self.render)
        text = self._text_of(branch, edited)
        warning = self.signed.warning_for_the_merge
        top = edit_notice(edited.recheck) if edited else ""
        top += f"> **Warning:** {warning}\n\n" if warning else ""
        marker = BodyMarker(
            release=self.assessment.release.name,
            plan_hash=branch.plan_hash,
            failures=text.failures,
            declined="".join(sorted(unticks_in(branch.retries))),
            by_hand=branch.by_hand,
            head=branch.head,
            unproven=edited is not None and edited.may_be_proven_later,
        )
        return Description(
            title=text.title,
            marker=marker,
            body=lambda room: top + text.body(room - len(top.encode())),
            failure_keys=branch.failure_keys,
            may_merge_by_itself=edited is None,
        )

    def _text_of(self, branch: Branch, edited: EditedBranch | None) -> _Text:
        if branch.retries:
            return self._of_retry(branch, edited)
        if branch.copies:
            return _Text(branch.subject, TrialMessages(branch.copies).body, failures="")
        return _of_commit(branch)

    def _of_retry(self, branch: Branch, edited: EditedBranch | None) -> _Text:
        repo = self.workspace.repo
        target = self.assessment.target
        release = self.assessment.release
        subject = subject_of(repo, target, release.name, release.namespace)
        retry = proposed_retry(subject, self._past, edited.retries if edited else branch.retries)
        messages = retry_messages(repo.root, target.environment, retry)
        # An edit can change what the subject counts.
        title = messages.commit(branch.plan_hash).partition("\n")[0] if edited else branch.subject
        keys = sorted(branch.failure_keys)
        return _Text(title, messages.body, "".join(keys) if len(keys) <= _MOST_KEYS else None)

    @cached_property
    def _past(self) -> ReleaseRecords:
        """The applied branch's records, as far back as a retry reads them, whichever command asks."""
        assessment = self.assessment
        store = self.workspace.releases.records(assessment.target.config.folder, assessment.commit, RUNS_SHOWN)
        return assessment.records if store is assessment.store else records_of(store, assessment.release)


def _of_commit(branch: Branch) -> _Text:
    """Describe a branch that has no retry's record, such as a cancel's, from its commit."""
    may_be_a_retry = bool(branch.trailers("Retry")) or not branch.plan_hash
    notes = branch.trailers(NOTE)
    return _Text(
        title=branch.subject,
        body=lambda room: commit_description(branch.message, notes, room),
        failures=None if may_be_a_retry else "",
    )
