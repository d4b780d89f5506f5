"""gitgen's own pull requests for one release: finding, opening, updating and closing them."""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from gitgen.config.schema import Environment, ForgeConfig
from gitgen.core.boxes import remembering, unticked_in, with_unticks
from gitgen.core.errors import Unreachable
from gitgen.core.failure_keys import keys_in
from gitgen.core.retry_names import RetryNames, branch_name, is_branch_of
from gitgen.core.text import markdown
from gitgen.forges.model import Forge, PullRequest, PullState, Rejected
from gitgen.publish.own_pulls import BodyMarker, Declines, Description, OwnPull, with_marker, without_marker

log = logging.getLogger(__name__)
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
        self.forge = forge
        self._environment = environment
        self._names = names
        self._config = environment.config.forge or ForgeConfig()

    def branch_for(self, change_name: str, number: int) -> str:
        return branch_name(self._environment.name, change_name, number)

    def open(self) -> list[OwnPull]:
        """List those that are open, oldest first."""
        # One that is updated while the pages are read can be listed twice.
        requests = {request.number: request for request in self.forge.pull_requests(self.base, is_open=True)}
        pulls = [OwnPull(requests[number]) for number in sorted(requests)]
        return [pull for pull in pulls if self._is_ours(pull)]

    def open_retries(self) -> list[OwnPull]:
        return [pull for pull in self.open() if pull.is_retry]

    def declines(self, since: datetime | None, open_pulls: Sequence[OwnPull]) -> Declines:
        """Find what people have declined in the open retries, and in the others as far back as a time."""
        closed = [pull for pull in self._closed(since) if self._is_ours(pull) and pull.is_retry]
        return Declines.among([*open_pulls, *closed])

    def closed_on(self, branch: str, since: datetime) -> list[OwnPull]:
        """List those of a branch that were closed or merged, as far back as a time."""
        return [pull for pull in self._closed(since) if pull.branch == branch and not pull.request.from_fork]

    def merged(self, names: Collection[str], since: datetime | None) -> dict[str, PullRequest]:
        """Find the merged ones of the changes with these names, as far back as a time."""
        found: dict[str, PullRequest] = {}
        earliest = since - _CLOCK_MARGIN if since else None
        for request in self.forge.merged(self.base):
            if earliest and request.updated <= earliest:
                break
            pull = OwnPull(request)
            is_older = earliest and request.merged and request.merged <= earliest
            if pull.name in names and self._is_ours(pull) and not is_older:
                found.setdefault(pull.name, request)
            if len(found) == len(names):
                break
        return found

    def create(self, branch: str, description: Description) -> Created:
        """Open a pull request for a branch, or adopt the one that it already has."""
        config = self._config
        has_settings = bool(config.labels or config.reviewers or config.merges_by_itself)
        # The marker owns up to that, so that another caller goes on if this one dies.
        body = self._body(description, replace(description.marker, lacks_settings=has_settings))
        try:
            request = self.forge.create(branch, self.base, description.title, body, draft=config.draft)
        except Rejected as rejection:
            existing = self._oldest_on(branch) if rejection.status == self.forge.duplicate_status else None
            if existing is None:
                raise
            return Created(existing, is_new=False)
        made = OwnPull(request)
        # A forge's own check for duplicates can lose a race.
        oldest = self._oldest_on(branch)
        if oldest and oldest.request.number < request.number:
            self.withdraw(made, f"{oldest.url} does the same.")
            return Created(oldest, is_new=False)
        return Created(self._with_settings(made, description), is_new=True)

    def describe(self, pull: OwnPull, description: Description) -> OwnPull | None:
        """Rewrite the title and the body. None if the pull request is no longer open."""
        marker = replace(description.marker, lacks_settings=pull.lacks_settings, auto_merges=pull.auto_merges)
        written = self._write(pull, description, marker)
        # A new commit can cancel an auto-merge.
        return self._with_settings(written, description) if written else None

    def may_auto_merge(self, pull: OwnPull) -> bool:
        """Whether gitgen may have set an auto-merge on it. An earlier release, or a caller that died, did not say."""
        if pull.marker and pull.marker.head and not pull.lacks_settings:
            return pull.auto_merges
        return self._config.merges_by_itself

    def stop_auto_merge(self, pull: OwnPull) -> OwnPull:
        """Call off its auto-merge, and have its marker say so. If the forge will not, the next call tries again."""
        try:
            self.forge.cancel_auto_merge(pull.request)
        except Unreachable as error:
            log.warning("%s may still merge by itself, and should not; turn that off on its page: %s", pull.url, error)
            return pull
        log.info("%s no longer merges by itself.", pull.url)
        current = OwnPull(self.forge.pull_request(pull.request.number))
        if not (current.marker and current.auto_merges):
            return pull
        body = with_marker(current.request.body, replace(current.marker, auto_merges=False))
        self.forge.update(pull.request, pull.request.title, body)
        return OwnPull(replace(pull.request, body=body))

    def withdraw(self, pull: OwnPull, why: str, head: str | None = None) -> None:
        """Close a pull request in a way that declines nothing more. With a `head`, only that commit is given up."""
        current = OwnPull(self.forge.pull_request(pull.request.number))
        if current.request.state is not PullState.OPEN:
            return
        marker = BodyMarker(self.release, withdrawn=True, head=head or "", declined="".join(sorted(current.taken_out)))
        self.forge.close(pull.request, f"{marker}\n\n{without_marker(current.request.body)}")
        self.forge.comment(pull.request, f"gitgen closed this, since it is no longer needed. {markdown(why)}")
        log.info("Closed %s, which is no longer needed.", pull.url)

    def is_own_branch(self, branch: str) -> bool:
        """Whether gitgen would make such a branch for this environment."""
        return is_branch_of(self._environment.name, branch, at_root="/" not in self._environment.file)

    def _closed(self, since: datetime | None) -> Iterator[OwnPull]:
        for request in self.forge.pull_requests(self.base, is_open=False):
            if since and request.updated <= since - _CLOCK_MARGIN:
                break
            yield OwnPull(request)

    def _is_ours(self, pull: OwnPull) -> bool:
        if pull.request.from_fork or not self.is_own_branch(pull.branch):
            return False
        if pull.marker:
            return pull.marker.release == self.release
        # Someone rewrote the body, so go by the branch.
        return self._names.is_retry_branch(pull.branch) or self._names.own_copy_named(pull.name) is not None

    def _oldest_on(self, branch: str) -> OwnPull | None:
        return next((pull for pull in self.open() if pull.branch == branch), None)

    def _write(self, pull: OwnPull, description: Description, marker: BodyMarker) -> OwnPull | None:
        """Write a description under a marker, unless that is there already. A draft stays a draft."""
        current = OwnPull(self.forge.pull_request(pull.request.number))
        # The marker of one that is closed says what was declined, or that nothing was.
        if current.request.state is not PullState.OPEN:
            return None
        marker = _with_unticks_of(current, description, marker)
        if current.marker == marker:
            return OwnPull(replace(pull.request, body=current.request.body))
        title = description.title
        if pull.request.title.startswith(self.forge.draft_prefix):
            title = self.forge.draft_prefix + title
        body = self._body(description, marker, current.unticked & description.failure_keys)
        self.forge.update(pull.request, title, body)
        return OwnPull(replace(pull.request, title=title, body=body))

    def _body(self, description: Description, marker: BodyMarker, unticked: frozenset[str] = frozenset()) -> str:
        """The whole text. What is `unticked`, and still on the branch, stays so."""
        room = self.forge.body_limit - len(str(marker)) - len(remembering(unticked)) - _SPARE_CHARACTERS
        text = with_unticks(description.body(room), unticked)
        return f"{marker}\n{remembering(unticked - unticked_in(text))}\n{text}"

    def _with_settings(self, pull: OwnPull, description: Description) -> OwnPull:
        """Ask for the labels and reviewers that it lacks, and for auto-merge. Its marker keeps what came of that."""
        if pull.lacks_settings and self._config.labels:
            with _only_a_warning(pull, "labels"):
                self.forge.label(pull.request, self._config.labels)
        if pull.lacks_settings and self._config.reviewers:
            with _only_a_warning(pull, "reviewers"):
                self.forge.ask_review(pull.request, self._config.reviewers)
        marker = description.marker
        if not description.may_merge_by_itself or pull.unticked & description.failure_keys:
            marker = replace(marker, auto_merges=pull.auto_merges)  # true only while it cannot be called off
        elif self._config.merges_by_itself:
            with _only_a_warning(pull, "autoMerge"):
                self.forge.auto_merge(pull.request, marker.head)
                marker = replace(marker, auto_merges=True)
        if _with_unticks_of(pull, description, marker) == pull.marker:
            return pull
        # The forge may have merged it at once.
        merged = OwnPull(replace(pull.request, body=self._body(description, marker)))
        return self._write(pull, description, marker) or merged


def _with_unticks_of(pull: OwnPull, description: Description, marker: BodyMarker) -> BodyMarker:
    """The marker, with all that was ever unticked and is off the branch. Only --force puts such a failure back."""
    declined = (keys_in(marker.declined) | pull.taken_out | pull.unticked) - description.failure_keys
    return replace(marker, declined="".join(sorted(declined)))


@contextmanager
def _only_a_warning(pull: OwnPull, setting: str) -> Iterator[None]:
    """Turn the forge's refusal of a setting into a warning, since the pull request is open all the same."""
    try:
        yield
    except Unreachable as error:
        log.warning("%s is open, but forge.%s could not be applied: %s", pull.url, setting, error)
