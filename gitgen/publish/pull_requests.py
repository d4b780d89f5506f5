"""gitgen's own pull requests for one release: finding, opening, updating and closing them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple

from gitgen.config.schema import Environment, ForgeConfig
from gitgen.core.errors import Unreachable
from gitgen.core.retry_names import RetryNames, branch_name, is_branch_of
from gitgen.core.text import markdown
from gitgen.forges.model import Forge, PullState, Rejected
from gitgen.publish.own_pulls import BodyMarker, Declines, OwnPull, without_marker
from gitgen.retry.change import Change

log = logging.getLogger(__name__)
_MOST_KEYS = 6000
_SPARE_CHARACTERS = 200
_CLOCK_MARGIN = timedelta(days=1)  # for a forge and a cluster whose clocks disagree


class Created(NamedTuple):
    """The pull request for a branch. It is not new if someone else had just opened it."""

    pull: OwnPull
    is_new: bool


class PullRequests:
    """The pull requests that gitgen has aimed at the branch `base`, for one release."""

    def __init__(self, forge: Forge, environment: Environment, names: RetryNames, base: str) -> None:
        self.release = names.release
        self.base = base
        self._forge = forge
        self._environment = environment
        self._names = names
        self._config = environment.config.forge or ForgeConfig()

    def branch_for(self, change_name: str, number: int) -> str:
        return branch_name(self._environment.name, change_name, number)

    def open(self) -> list[OwnPull]:
        """List those that are open, oldest first."""
        # One that is updated while the pages are read can be listed twice.
        requests = {request.number: request for request in self._forge.pull_requests(self.base, is_open=True)}
        pulls = [OwnPull(requests[number]) for number in sorted(requests)]
        return [pull for pull in pulls if self._is_ours(pull)]

    def open_retries(self) -> list[OwnPull]:
        return [pull for pull in self.open() if pull.is_retry]

    def declines(self, since: datetime | None) -> Declines:
        """List the retries that a person has closed, as far back as a time."""
        declined = []
        for request in self._forge.pull_requests(self.base, is_open=False):
            if since and request.updated <= since - _CLOCK_MARGIN:
                break
            pull = OwnPull(request)
            if request.state is PullState.CLOSED and self._is_ours(pull) and pull.is_retry and not pull.is_withdrawn:
                declined.append(pull)
        return Declines(tuple(declined))

    def create(self, branch: str, change: Change, commit: str) -> Created:
        """Open a pull request for a branch, or adopt the one that it already has."""
        try:
            request = self._forge.create(
                branch, self.base, change.subject, self._body(change), draft=self._config.draft
            )
        except Rejected as rejection:
            existing = self._oldest_on(branch) if rejection.status == self._forge.duplicate_status else None
            if existing is None:
                raise
            # It may be this call's own, whose answer was lost.
            self._apply_settings(existing, commit)
            return Created(existing, is_new=False)
        made = OwnPull(request)
        # A forge's own check for duplicates can lose a race.
        oldest = self._oldest_on(branch)
        if oldest and oldest.request.number < request.number:
            self.withdraw(made, f"{oldest.url} does the same.")
            return Created(oldest, is_new=False)
        self._apply_settings(made, commit)
        return Created(made, is_new=True)

    def update(self, pull: OwnPull, change: Change, commit: str) -> None:
        """Rewrite the title and the body. A draft stays a draft."""
        title = change.subject
        if pull.request.title.startswith(self._forge.draft_prefix):
            title = self._forge.draft_prefix + title
        self._forge.update(pull.request, title, self._body(change))
        # A new commit can cancel an auto-merge.
        self._ask_for_auto_merge(pull, commit)

    def withdraw(self, pull: OwnPull, why: str) -> None:
        """Close a pull request in a way that declines nothing."""
        marker = BodyMarker(self.release, withdrawn=True)
        self._forge.close(pull.request, f"{marker}\n\n{without_marker(pull.request.body)}")
        self._forge.comment(pull.request, f"gitgen closed this, since it is no longer needed. {markdown(why)}")
        log.info("Closed %s, which is no longer needed.", pull.url)

    def withdraw_retries(self, why: str, holding: set[str] | None) -> None:
        """Close the open retries, or those that may hold one of these failures."""
        for pull in self.open_retries():
            if holding is None or pull.may_hold(holding):
                self.withdraw(pull, why)

    def _is_ours(self, pull: OwnPull) -> bool:
        at_root = "/" not in self._environment.file
        if pull.request.from_fork or not is_branch_of(self._environment.name, pull.branch, at_root=at_root):
            return False
        if pull.marker:
            return pull.marker.release == self.release
        # Someone rewrote the body, so go by the branch.
        return self._names.is_retry_branch(pull.branch)

    def _oldest_on(self, branch: str) -> OwnPull | None:
        return next((pull for pull in self.open() if pull.branch == branch), None)

    def _body(self, change: Change) -> str:
        keys = "".join(change.failures) if len(change.failures) <= _MOST_KEYS else None
        marker = str(BodyMarker(self.release, change.plan_hash, keys, change.by_hand))
        room = self._forge.body_limit - len(marker) - _SPARE_CHARACTERS
        return f"{marker}\n\n{change.body(room)}"

    def _apply_settings(self, pull: OwnPull, commit: str) -> None:
        if self._config.labels:
            with _only_a_warning(pull, "labels"):
                self._forge.label(pull.request, self._config.labels)
        if self._config.reviewers:
            with _only_a_warning(pull, "reviewers"):
                self._forge.ask_review(pull.request, self._config.reviewers)
        self._ask_for_auto_merge(pull, commit)

    def _ask_for_auto_merge(self, pull: OwnPull, commit: str) -> None:
        if self._config.merges_by_itself:
            with _only_a_warning(pull, "autoMerge"):
                self._forge.auto_merge(pull.request, commit)


@contextmanager
def _only_a_warning(pull: OwnPull, setting: str) -> Iterator[None]:
    """Turn the forge's refusal of a setting into a warning, since the pull request is open all the same."""
    try:
        yield
    except Unreachable as error:
        log.warning("%s is open, but forge.%s could not be applied: %s", pull.url, setting, error)
