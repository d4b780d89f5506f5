"""What a command asks of whatever publishes its change."""

from collections.abc import Callable, Collection
from typing import Protocol

from gitgen.assess.assessment import Assessment
from gitgen.core.request import Request
from gitgen.core.reviews import Reviews
from gitgen.core.verdicts import Judgement
from gitgen.publish.result import Result
from gitgen.retry.change import Change, NothingToDo, Replan


class Publisher(Protocol):
    """Chooses the commit to plan on, and gets one release's change into git.

    A command hands its steps to `run`. They begin with `catch_up`, and end with `publish`.
    """

    def run(self, steps: Callable[[], Result]) -> Result:
        """Run a command's steps under the clone's lock, and from their start again if someone else pushed first."""

    def catch_up(self, *, retrying: bool = False, cancelling: Collection[str] = ()) -> str:
        """Return the commit to plan on. A retry says so, and a cancel names its scenarios."""

    def mend(self, assessment: Assessment) -> None:
        """Bring the release's pull requests up to date with their branches, if this way makes any."""

    def take_out_unticked(self, assessment: Assessment, replan: Replan) -> None:
        """Take the scenarios that a reviewer has unticked out of the open pull requests, if this way makes any."""

    def reviews(self, judgement: Judgement) -> Reviews:
        """Ask the forge about the release's retries. A forge that cannot be reached is an error."""

    def with_open_retry(self, assessment: Assessment, request: Request) -> Request:
        """Add to a request what the open pull request holds, if the request is to amend that."""

    def publish(self, assessment: Assessment, change: Change | NothingToDo, request: Request | None = None) -> Result:
        """Publish the change. A retry has a `request`, and closes the pull requests that it makes needless."""

    def close_retries(self, why: str, holding: set[str] | None = None) -> None:
        """Close the open retries, or those that hold one of these failure keys, since a person has overruled them."""


class Way(Publisher, Protocol):
    """A publisher that writes. A dry run and `watch` need to know a little more of it."""

    reaches_remote: bool
    opens_pull_requests: bool

    def look(self, *, retrying: bool) -> str:
        """Return the commit to plan on, and leave the user's branch and files as they are."""

    def obstacle(self, assessment: Assessment, request: Request | None) -> Result | None:
        """The result that would be given in place of publishing a change, if something stands in its way."""
