"""gitgen's own pull requests for one release: finding, opening, updating and closing them."""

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
from gitgen.core.failure_keys import KEY_LENGTH, failure_keys
from gitgen.core.judge import Judgement
from gitgen.core.model import Frozen, State
from gitgen.core.reviews import OpenRetry, Reviews
from gitgen.core.text import markdown
from gitgen.forges.model import Forge, PullRequest, Rejected
from gitgen.retry.change import Change

log = logging.getLogger(__name__)
_MARKER = re.compile(r"<!-- gitgen (\{.*?\}) -->")
_MOST_KEYS = 6000


class BodyMarker(Frozen, frozen=True):
    """A comment in the body, which is all the state that a pull request needs."""

    release: str
    plan_hash: str = msgspec.field(name="essence", default="")
    failures: str | None = None  # keys, end to end; None if there are too many
    by_hand: bool = False
    withdrawn: bool = False  # closed by gitgen, so nothing was declined

    @property
    def keys(self) -> set[str] | None:
        return None if self.failures is None else set(re.findall("." * KEY_LENGTH, self.failures))

    def __str__(self) -> str:
        return f"<!-- gitgen {msgspec.json.encode(self).decode()} -->"


def marker_of(pull: PullRequest) -> BodyMarker | None:
    match = _MARKER.search(pull.body)
    try:
        return msgspec.json.decode(match[1], type=BodyMarker) if match else None
    except msgspec.DecodeError:
        return None


def change_name(pull: PullRequest) -> str:
    return pull.branch.rpartition("/")[2].partition("_")[0]


class PullRequests:
    def __init__(self, forge: Forge, environment: Environment, release: str, retry_name: str, base: str) -> None:
        self.forge, self.release, self.retry_name, self.base = forge, release, retry_name, base
        self.config = environment.config.forge or ForgeConfig()
        self.prefix = f"gitgen/{re.sub(r'[^A-Za-z0-9_-]+', '-', environment.name).strip('-') or 'env'}/"
        # At the root, the environment is named after the clone's folder, which differs between clones.
        self._folder = re.escape(self.prefix) if "/" in environment.file else "gitgen/[^/]+/"

    def _is_ours(self, pull: PullRequest) -> bool:
        if pull.from_fork or not re.match(self._folder, pull.branch):
            return False
        if marker := marker_of(pull):
            return marker.release == self.release
        # Someone rewrote the body, so go by the branch.
        name = change_name(pull)
        numbers = re.findall("[0-9]{1,9}", name)
        return any(
            name == naming.retry_name(self.retry_name, self.release, int(n), revision, naming.LABEL_LIMIT)
            for n in numbers
            for revision in numbers
        )

    @staticmethod
    def retries(pulls: list[PullRequest]) -> list[tuple[PullRequest, set[str] | None]]:
        """The retries among them, each with its failures' keys where those are known."""
        keyed = ((pull, marker.keys if (marker := marker_of(pull)) else None) for pull in pulls)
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
            return self.retries([pull for pull in ours if not ((marker := marker_of(pull)) and marker.withdrawn)])

        def declined(keys: set[str], ended: datetime | None) -> str | None:
            for pull, listed in closed():
                # Without its list, a pull request counts against whatever had failed when it was closed.
                if keys & listed if listed is not None else not ended or ended <= (pull.closed or pull.updated):
                    return pull.url
            return None

        return declined

    def reviews(self, judgement: Judgement) -> Reviews:
        """The open retries, and the failures of this run that a person has declined."""
        failed = [v for v in judgement.verdicts if v.outcome.cause or v.outcome.state is State.MISSING]
        if judgement.finished or not failed:
            return Reviews()
        keys = {verdict.name: failure_keys(verdict, judgement.run.id) for verdict in failed}
        waiting = []
        for pull, listed in self.retries(self.open()):
            scenarios = tuple(name for name in keys if listed is None or keys[name] & listed)
            waiting.append(OpenRetry(pull.url, scenarios))
        began = min((workload.created for workload in judgement.workloads.get(0, ())), default=None)
        declining = self.declined(began)
        declined: dict[str, str] = {}
        for verdict in failed:
            ended = verdict.workload.times.ended if verdict.workload else None
            if url := declining(keys[verdict.name], ended):
                declined.update(dict.fromkeys(keys[verdict.name], url))
        return Reviews(tuple(waiting), declined)

    def body(self, change: Change) -> str:
        keys = "".join(change.failures) if len(change.failures) <= _MOST_KEYS else None
        marker = str(BodyMarker(self.release, change.plan_hash, keys, change.by_hand))
        return f"{marker}\n\n{change.body(self.forge.body_limit - len(marker) - 200)}"

    def create(self, branch: str, change: Change, commit: str) -> tuple[PullRequest, bool]:
        """The pull request, and whether this call made it."""
        try:
            made = self.forge.create(branch, self.base, change.subject, self.body(change), draft=self.config.draft)
        except Rejected as rejection:
            existing = (
                [pull for pull in self.open() if pull.branch == branch]
                if rejection.status == self.forge.duplicate_status
                else []
            )
            if not existing:
                raise
            # It may be this call's own, whose answer was lost.
            self._apply_settings(existing[0], commit)
            return existing[0], False
        # A forge's own check for duplicates can lose a race.
        first = next((pull for pull in self.open() if pull.branch == branch), made)
        if first.number < made.number:
            self.withdraw(made, f"{first.url} does the same.")
            return first, False
        self._apply_settings(made, commit)
        return made, True

    def _apply_settings(self, pull: PullRequest, commit: str, *, new: bool = True) -> None:
        config = self.config
        extras: list[tuple[object, str, Callable[[], None]]] = [
            (new and config.labels, "labels", lambda: self.forge.label(pull, config.labels)),
            (new and config.reviewers, "reviewers", lambda: self.forge.ask_review(pull, config.reviewers)),
            # A new commit can cancel it.
            (config.auto_merge and not config.draft, "autoMerge", lambda: self.forge.auto_merge(pull, commit)),
        ]
        for _, name, add in (extra for extra in extras if extra[0]):
            try:
                add()
            except Unreachable as error:
                log.warning("%s is open, but forge.%s could not be applied: %s", pull.url, name, error)

    def update(self, pull: PullRequest, change: Change, commit: str) -> None:
        draft = self.forge.draft_prefix if pull.title.startswith(self.forge.draft_prefix) else ""
        self.forge.update(pull, draft + change.subject, self.body(change))
        self._apply_settings(pull, commit, new=False)

    def withdraw(self, pull: PullRequest, why: str) -> None:
        self.forge.close(pull, f"{BodyMarker(self.release, withdrawn=True)}\n\n{_MARKER.sub('', pull.body).strip()}")
        self.forge.comment(pull, f"gitgen closed this, since it is no longer needed. {markdown(why)}")
        log.info("Closed %s, which is no longer needed.", pull.url)
