"""gitgen's own pull requests for one release, and the manners that go with them."""

import base64
import hashlib
import logging
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from itertools import takewhile

import msgspec

from gitgen.config.schema import Environment, ForgeConfig
from gitgen.core import naming
from gitgen.core.errors import Unreachable
from gitgen.core.judge import Verdict
from gitgen.core.model import Frozen
from gitgen.core.records import Retried
from gitgen.core.text import markdown
from gitgen.forges.model import Forge, PullRequest, Rejected
from gitgen.workflows.proposal import Proposal

log = logging.getLogger(__name__)
_MARK = re.compile(r"<!-- gitgen (\{.*?\}) -->")
_KEY_LENGTH, _MOST_KEYS = 6, 6000


class Mark(Frozen, frozen=True):
    """A comment in the body, which is all the state that a pull request needs."""

    release: str
    essence: str = ""
    failures: str | None = None  # keys, end to end; None if there are too many
    by_hand: bool = False
    withdrawn: bool = False  # closed by gitgen, so nothing was declined

    @property
    def keys(self) -> set[str] | None:
        return None if self.failures is None else set(re.findall("." * _KEY_LENGTH, self.failures))

    def __str__(self) -> str:
        return f"<!-- gitgen {msgspec.json.encode(self).decode()} -->"


def mark_of(pull: PullRequest) -> Mark | None:
    match = _MARK.search(pull.body)
    try:
        return msgspec.json.decode(match[1], type=Mark) if match else None
    except msgspec.DecodeError:
        return None


def proposal_name(pull: PullRequest) -> str:
    return pull.branch.rpartition("/")[2].partition("_")[0]


def _key(scenario: str, which: str) -> str:
    return base64.b64encode(hashlib.sha256(f"{scenario} {which}".encode()).digest()).decode()[:_KEY_LENGTH]


def recorded_key(retried: Retried, run: str) -> str:
    return _key(retried.name, retried.workload.uid if retried.workload else f"{run} {retried.attempt}")


def failure_keys(verdict: Verdict, run: str) -> set[str]:
    """Any of a scenario's workloads may have been the one that a pull request named."""
    uids = [uid for workload in verdict.workloads for uid in workload.uids]
    return {_key(verdict.name, which) for which in uids or [f"{run} {verdict.attempt}"]}


class Desk:
    def __init__(self, forge: Forge, environment: Environment, release: str, retry_name: str, base: str) -> None:
        self.forge, self.release, self.retry_name, self.base = forge, release, retry_name, base
        self.config = environment.config.forge or ForgeConfig()
        self.prefix = f"gitgen/{re.sub(r'[^A-Za-z0-9_-]+', '-', environment.name).strip('-') or 'env'}/"
        # At the root, the environment is named after the clone's folder, which differs between clones.
        self._folder = re.escape(self.prefix) if "/" in environment.file else "gitgen/[^/]+/"

    def _is_ours(self, pull: PullRequest) -> bool:
        if pull.from_fork or not re.match(self._folder, pull.branch):
            return False
        if mark := mark_of(pull):
            return mark.release == self.release
        # Someone rewrote the body, so go by the branch.
        name = proposal_name(pull)
        numbers = re.findall("[0-9]{1,9}", name)
        return any(
            name == naming.retry_name(self.retry_name, self.release, int(n), revision, naming.LABEL_LIMIT)
            for n in numbers
            for revision in numbers
        )

    @staticmethod
    def retries(pulls: list[PullRequest]) -> list[tuple[PullRequest, set[str] | None]]:
        """The retries among them, each with its failures' keys where those are known."""
        keyed = ((pull, mark.keys if (mark := mark_of(pull)) else None) for pull in pulls)
        return [(pull, keys) for pull, keys in keyed if keys != set()]

    def open(self) -> list[PullRequest]:
        pulls = filter(self._is_ours, self.forge.pull_requests(self.base, is_open=True))
        return sorted({pull.number: pull for pull in pulls}.values(), key=lambda pull: pull.number)

    def declined(self, began: datetime | None) -> Callable[[set[str], datetime | None], str | None]:
        """From a failure's keys and time to the pull request that a person closed on it. The forge is asked once."""

        @cache
        def closed() -> list[tuple[PullRequest, set[str] | None]]:
            # The margin is for clocks that disagree.
            recent = takewhile(
                lambda p: not began or p.updated > began - timedelta(days=1),
                self.forge.pull_requests(self.base, is_open=False),
            )
            ours = (pull for pull in recent if pull.state == "closed" and self._is_ours(pull))
            return self.retries([pull for pull in ours if not ((mark := mark_of(pull)) and mark.withdrawn)])

        def declined(keys: set[str], ended: datetime | None) -> str | None:
            for pull, listed in closed():
                # Without its list, a pull request counts against whatever had failed when it was closed.
                if keys & listed if listed is not None else not ended or ended <= (pull.closed or pull.updated):
                    return pull.url
            return None

        return declined

    def body(self, proposal: Proposal) -> str:
        keys = "".join(proposal.failures) if len(proposal.failures) <= _MOST_KEYS else None
        mark = str(Mark(self.release, proposal.essence, keys, proposal.by_hand))
        return f"{mark}\n\n{proposal.body(self.forge.body_limit - len(mark) - 200)}"

    def create(self, branch: str, proposal: Proposal) -> tuple[PullRequest, bool]:
        """The pull request, and whether this call made it."""
        try:
            made = self.forge.create(branch, self.base, proposal.subject, self.body(proposal), draft=self.config.draft)
        except Rejected as rejection:
            existing = (
                [pull for pull in self.open() if pull.branch == branch]
                if rejection.status == self.forge.duplicate_status
                else []
            )
            if not existing:
                raise
            # It may be this call's own, whose answer was lost.
            self._dress(existing[0])
            return existing[0], False
        # A forge's own check for duplicates can lose a race.
        first = next((pull for pull in self.open() if pull.branch == branch), made)
        if first.number < made.number:
            self.withdraw(made, f"{first.url} does the same.")
            return first, False
        self._dress(made)
        return made, True

    def _dress(self, pull: PullRequest, *, new: bool = True) -> None:
        config = self.config
        extras: list[tuple[object, str, Callable[[], None]]] = [
            (new and config.labels, "labels", lambda: self.forge.label(pull, config.labels)),
            (new and config.reviewers, "reviewers", lambda: self.forge.ask_review(pull, config.reviewers)),
            # A new commit can cancel it.
            (config.auto_merge and not config.draft, "autoMerge", lambda: self.forge.auto_merge(pull)),
        ]
        for _, name, add in (extra for extra in extras if extra[0]):
            try:
                add()
            except Unreachable as error:
                log.warning("%s is open, but forge.%s could not be applied: %s", pull.url, name, error)

    def update(self, pull: PullRequest, proposal: Proposal) -> None:
        draft = self.forge.draft_prefix if pull.title.startswith(self.forge.draft_prefix) else ""
        self.forge.update(pull, draft + proposal.subject, self.body(proposal))
        self._dress(pull, new=False)

    def withdraw(self, pull: PullRequest, why: str) -> None:
        self.forge.close(pull, f"{Mark(self.release, withdrawn=True)}\n\n{_MARK.sub('', pull.body).strip()}")
        self.forge.comment(pull, f"gitgen closed this, since it is no longer needed. {markdown(why)}")
        log.info("Closed %s, which is no longer needed.", pull.url)
