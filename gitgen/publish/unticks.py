"""Taking the scenarios whose boxes are unticked out of an open pull request, and nothing else."""

import logging
from dataclasses import dataclass

from msgspec.structs import replace

from gitgen.assess.assessment import Assessment
from gitgen.core.errors import Refused, UsageError
from gitgen.core.failure_keys import recorded_key
from gitgen.core.record_paths import RECORD_NAME, VALUES_NAME
from gitgen.core.records import RetryRecord
from gitgen.core.refusals import RefusalKind
from gitgen.core.request import Request, UnderReview
from gitgen.core.scenarios import without_scenarios
from gitgen.core.text import some
from gitgen.ledger.record_files import decode_record
from gitgen.ledger.remotes import keeps_moving
from gitgen.publish.branches import Branch
from gitgen.publish.edited_files import edit_would_be_lost, over_the_edits
from gitgen.publish.open_pulls import reason_to_keep
from gitgen.publish.own_pulls import OwnPull
from gitgen.publish.review_branch import ReviewBranches
from gitgen.publish.under_review import retry_under_review
from gitgen.retry.change import Change, NothingToDo, Replan
from gitgen.system.yaml_read import load_map

log = logging.getLogger(__name__)


def take_out_unticked(branches: ReviewBranches, replan: Replan) -> list[OwnPull]:
    """Build each open retry that has an unticked box again without it. Return those that were changed or closed."""
    changed = []
    for pull in branches.open.retries:
        branch = branches.open.branches.get(pull.branch)
        if branch and pull.unticked & branch.failure_keys and _TakingOut(branches, pull, branch).succeeds(replan):
            changed.append(pull)
    return changed


@dataclass(frozen=True)
class _TakingOut:
    branches: ReviewBranches
    pull: OwnPull
    branch: Branch

    @property
    def _assessment(self) -> Assessment:
        return self.branches.assessment

    @property
    def _is_kept(self) -> bool:
        return reason_to_keep(self.branch, self._assessment.judgement) is not None

    def succeeds(self, replan: Replan) -> bool:
        """Take them out. A branch with nothing to lose may fail at that, since the next plan takes its place."""
        in_retry = {recorded_key(one, part.run): one.name for part in self.branch.retries for one in part.scenarios}
        names = [name for key, name in in_retry.items() if key in self.pull.unticked]
        try:
            self._publish(replan(self._request_without(names)) if len(names) < len(in_retry) else None)
        except (Refused, UsageError) as error:
            if not self._is_kept:
                log.debug("%s", error)
                return False
            raise Refused(
                f"{self.pull.url} still holds what was unticked ({some(names)}): {error.problem}",
                RefusalKind.CANNOT_WRITE,
                remedy="Do not merge it as it is. Mend that, or tick the box again, or close the pull request.",
            ) from None
        log.info("Took %s out of %s, as its reviewer asked.", some(names), self.pull.url)
        return True

    def _request_without(self, names: list[str]) -> Request:
        review = self._under_review()
        entries = {name: entry for name, entry in review.entries.items() if name not in names}
        # What a person put there, or what only its record still shows to have failed, is not judged again.
        forced = frozenset(entries) if self._is_kept else review.forced
        records = tuple(map(self._as_it_is_now, self.branch.retries))
        review = replace(review, entries=entries, forced=forced, records=records, is_edited=self._is_edited)
        return Request(under_review=review, only_takes_out=True)

    def _under_review(self) -> UnderReview:
        review = retry_under_review(self.branch, self._assessment)
        if review is None:
            raise Refused("its base or its run has changed since it was made.", RefusalKind.OUT_OF_DATE)
        if unknown := sorted(review.entries.keys() - self._assessment.release.entries.keys()):
            raise Refused(f"it holds {some(unknown)}, which the base does not.", RefusalKind.OUT_OF_DATE)
        return review

    def _folder_of(self, part: RetryRecord) -> str:
        return self._assessment.release.layout(part.name).folder

    def _as_it_is_now(self, part: RetryRecord) -> RetryRecord:
        """A record with any edit that a person has made to it."""
        path = f"{self._folder_of(part)}/{RECORD_NAME}"
        edited = decode_record(self.branch.tree.read(path), path) if self.branch.tree.has(path) else None
        return edited if isinstance(edited, RetryRecord) else part

    @property
    def _is_edited(self) -> bool:
        for part in self.branch.retries:
            written = {VALUES_NAME: part.values_blob, **(part.other_blobs or {})}
            if any(self.branch.tree.blobs.get(f"{self._folder_of(part)}/{name}") != written[name] for name in written):
                return True
        return False

    def _publish(self, change: Change | NothingToDo | None) -> None:
        if not isinstance(change, Change):
            self._close()
        elif self.branch.commits_by_others:
            self._check_keeps_the_values(change)
            folders = {self._folder_of(part) for part in self.branch.retries}
            self.branches.add_commit(self.branch, over_the_edits(self.branch, change.files, folders), change.message)
        else:
            self.branches.replace(self.pull, change)

    def _close(self) -> None:
        """Close a pull request that has nothing left. Its branch stays, with any commit of a person's."""
        open_pulls = self.branches.open
        if open_pulls.remote.fetch(self.branch.name) != self.branch.head:
            raise keeps_moving(self.branch.name)
        why = "Nothing is left to run without what was unticked, which stays declined."
        open_pulls.pull_requests.withdraw(self.pull, why, self.branch.head)

    def _check_keeps_the_values(self, change: Change) -> None:
        """Refuse unless the new values are the edited ones, less some entries."""
        release = self._assessment.release
        if list(change.proved) != [part.name for part in self.branch.retries]:
            raise Refused("it would be split into other parts.", RefusalKind.OUT_OF_DATE)
        for part in self.branch.retries:
            path = f"{self._folder_of(part)}/{VALUES_NAME}"
            old = load_map(self.branch.tree.text(path), path)
            new = load_map((change.files[path] or b"").decode(), path)
            old_entries = release.picking.entries_in_values(old, path, ())
            new_entries = release.picking.entries_in_values(new, path, ())
            keeps_entries = all(old_entries.get(name) == entry for name, entry in new_entries.items())
            if not keeps_entries or without_scenarios(release.spec, old) != without_scenarios(release.spec, new):
                raise edit_would_be_lost(path)
