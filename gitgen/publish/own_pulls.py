"""A pull request of gitgen's, and the marker in its body that says which commit was described."""

import re
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import msgspec

from gitgen.core.boxes import unticked_in
from gitgen.core.failure_keys import keys_in
from gitgen.core.model import Frozen
from gitgen.core.retry_names import change_name
from gitgen.core.sides import copy_named
from gitgen.forges.model import PullRequest, PullState
from gitgen.publish.branches import Branch

_MARKER = re.compile(r"<!-- gitgen (\{.*?\}) -->")


class BodyMarker(Frozen, frozen=True):
    """A comment in the body, which a reader does not see."""

    release: str
    plan_hash: str = msgspec.field(name="essence", default="")
    failures: str | None = None  # keys, end to end; None if there are too many
    declined: str = ""  # likewise, of the failures that were unticked and are out of the branch
    by_hand: bool = False
    withdrawn: bool = False  # closed by gitgen, so nothing was declined
    head: str = ""  # the commit that is described; earlier releases name none
    unproven: bool = False  # someone's edit could not be proven
    lacks_settings: bool = False  # its labels, reviewers and auto-merge are yet to be asked for
    auto_merges: bool = False  # the forge has agreed to merge that commit by itself

    def __str__(self) -> str:
        return f"<!-- gitgen {msgspec.json.encode(self).decode()} -->"


@dataclass(frozen=True, kw_only=True)
class Description:
    """What a pull request is to say of one commit of its branch."""

    title: str
    marker: BodyMarker
    body: Callable[[int], str]  # within a number of characters
    failure_keys: Set[str]  # of the failures on the branch
    may_merge_by_itself: bool  # gitgen asks for that only of its own commits


def with_marker(body: str, marker: BodyMarker) -> str:
    return _MARKER.sub(lambda _: str(marker), body, count=1)


def without_marker(body: str) -> str:
    return _MARKER.sub("", body).strip()


@dataclass(frozen=True)
class OwnPull:
    """A pull request on one of gitgen's branches."""

    request: PullRequest

    @property
    def url(self) -> str:
        return self.request.url

    @property
    def branch(self) -> str:
        return self.request.branch

    @property
    def name(self) -> str:
        """The name of the change that it was opened for."""
        return change_name(self.branch)

    @cached_property
    def marker(self) -> BodyMarker | None:
        """Its marker, or None if someone has rewritten the body."""
        match = _MARKER.search(self.request.body)
        if match is None:
            return None
        try:
            return msgspec.json.decode(match[1], type=BodyMarker)
        except msgspec.DecodeError:
            return None

    @cached_property
    def failure_keys(self) -> frozenset[str] | None:
        """The keys of the failures that it retries, or None if those are not known."""
        if self.marker is None or self.marker.failures is None:
            return None
        return keys_in(self.marker.failures)

    @cached_property
    def unticked(self) -> frozenset[str]:
        """The keys of the failures whose boxes were unticked while the branch held them."""
        return unticked_in(self.request.body)

    @property
    def taken_out(self) -> frozenset[str]:
        """The keys of those that were unticked earlier, and that gitgen has taken out."""
        return keys_in(self.marker.declined if self.marker else "")

    @property
    def is_retry(self) -> bool:
        """Whether it holds a retry. A trial, a cancel, a finish or a start lists no failures."""
        if self.failure_keys is None:
            return copy_named(self.name) is None
        return bool(self.failure_keys)

    @property
    def is_withdrawn(self) -> bool:
        return self.marker is not None and self.marker.withdrawn

    @property
    def lacks_settings(self) -> bool:
        return self.marker is not None and self.marker.lacks_settings

    @property
    def is_unproven(self) -> bool:
        return self.marker is not None and self.marker.unproven

    @property
    def auto_merges(self) -> bool:
        return self.marker is not None and self.marker.auto_merges

    def describes(self, branch: Branch) -> bool:
        """Whether its description was made from the branch as it is now."""
        if self.marker is None:
            return False
        if self.marker.head:
            return self.marker.head == branch.head
        return self.marker.plan_hash == branch.plan_hash and not branch.commits_by_others

    def may_hold(self, keys: set[str]) -> bool:
        """Whether it retries one of these failures, or its own are not known."""
        return self.failure_keys is None or not self.failure_keys.isdisjoint(keys)


@dataclass(frozen=True)
class Declines:
    """The retries that a person closed without merging them, and the boxes that they unticked in any."""

    pulls: tuple[OwnPull, ...]
    unticked: Mapping[str, str]  # by failure key, the URL of the first pull request in which it was
    too_late: Mapping[str, str]  # likewise, where that was merged while its description still listed it

    @staticmethod
    def among(retries: Iterable[OwnPull]) -> "Declines":
        closed = []
        unticked: dict[str, str] = {}
        too_late: dict[str, str] = {}
        for pull in sorted(retries, key=lambda pull: pull.request.number, reverse=True):
            unticked.update(dict.fromkeys(pull.unticked | pull.taken_out, pull.url))
            if pull.request.state is PullState.MERGED:
                too_late.update(dict.fromkeys(pull.unticked, pull.url))
            elif pull.request.state is PullState.CLOSED and not pull.is_withdrawn:
                closed.append(pull)
        return Declines(tuple(closed), unticked, too_late)

    def of(self, keys: set[str], ended: datetime | None) -> str | None:
        """The URL of the one that declined a failure, given the failure's keys and when it ended."""
        if unticked_keys := keys & self.unticked.keys():
            return self.unticked[min(unticked_keys)]
        for pull in self.pulls:
            if pull.failure_keys is not None:
                is_declined = pull.may_hold(keys)
            else:
                # Without its list, a pull request counts against whatever had failed when it was closed.
                is_declined = ended is None or ended <= (pull.request.closed or pull.request.updated)
            if is_declined:
                return pull.url
        return None
