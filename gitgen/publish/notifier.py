"""Telling people what `watch` has found: gathered, and each piece of news once."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from gitgen.assess.assess import Assessment
from gitgen.assess.endings import to_publish
from gitgen.assess.plan import Plan
from gitgen.core import notices
from gitgen.core.explanations import next_step
from gitgen.core.failures import count_of, fails_again, grouped
from gitgen.core.model import tally
from gitgen.core.naming import short_hash
from gitgen.core.notices import Notice
from gitgen.core.schedule import Timing
from gitgen.core.text import plural, some
from gitgen.publish.result import Result
from gitgen.system import delivery
from gitgen.system.process import NOTIFY_VARIABLE, notify_urls
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def needing_a_person(
    workspace: Workspace, assessment: Assessment, planned: Plan, *, too_many: bool
) -> Iterator[Notice]:
    name, run = assessment.release.name, assessment.judgement.run.id
    # Before the base is deployed, every scenario is missing.
    held = [decision for decision in planned.decisions if decision.needs_person and assessment.run]
    endings = to_publish(workspace, assessment, [d.verdict for d in (*held, *(planned.chosen if too_many else ()))])
    for decision in held:
        verdict, ending = decision.verdict, endings[decision.verdict.name]
        step = next_step(decision, name, again=fails_again(ending, verdict.earlier), finished=False)
        key = f"{run} {verdict.name} {verdict.attempt} {verdict.outcome.state}"
        reason = f"{verdict.outcome.state}, {ending.line or verdict.outcome.reason}"
        yield Notice("needs-person", key, "a person is needed", step, verdict.name, reason)
    if too_many:
        groups = grouped((endings[d.verdict.name] for d in planned.chosen), run, assessment.records.endings())
        reason = f"{count_of(groups)}; most often {groups[0].summary}" if groups else ""
        step = f"`gitgen why {name}` shows why, and `gitgen retry {name}` goes ahead all the same."
        key = f"{run} mass {assessment.records.last_attempt}"
        yield Notice("needs-person", key, "too many failed at once to retry unattended", step, reason=reason)


def of_result(result: Result, *, auto_merges: bool) -> Notice:
    reason = f"{result.name} runs {some(result.scenarios)} again"
    if result.pull_request and not auto_merges:
        step = f"Merge or close {result.pull_request}"
        return Notice("review", result.pull_request, "a pull request waits for review", step, reason=reason)
    return Notice(
        "retried", f"{result.run} {result.name}", f"{plural(len(result.scenarios), 'scenario')} retried", reason=reason
    )


def of_the_end(assessment: Assessment) -> Notice:
    name, verdicts = assessment.release.name, assessment.judgement.verdicts
    step = f"`gitgen finish {name}` records it." * (not assessment.judgement.finished)
    step += f" `gitgen why {name}` shows what failed." * any(verdict.outcome.cause for verdict in verdicts)
    key = f"{assessment.run} ended {assessment.records.last_attempt}"
    return Notice("finished", key, "the run has ended", step, reason=tally(v.outcome.state for v in verdicts))


class Notifier:
    """For one release. What it has sent is kept beside the clone's git files, so a restart repeats nothing."""

    def __init__(self, memory: Path, events: Sequence[str], timing: Timing) -> None:
        self._memory, self._events, self._timing = memory, events, timing
        self._sent = set(memory.read_text("ascii", "replace").split()) if memory.is_file() else set()
        self._waiting: dict[str, tuple[Notice, float]] = {}
        self._subject, self._not_before = "", 0.0

    def _mark(self, url: str, notice: Notice) -> str:
        return short_hash(f"{url} {self._subject} {notice.key}", 16)

    def _is_unsent(self, notice: Notice) -> bool:
        return any(self._mark(url, notice) not in self._sent for url in notify_urls())

    def update(self, subject: str, current: Sequence[Notice], now: float) -> None:
        """What no longer holds is dropped unsent. That a retry was made holds for good."""
        self._subject = subject
        made = [notice for notice, _ in self._waiting.values() if notice.event == "retried"]
        self._waiting = {
            notice.key: (notice, self._waiting.get(notice.key, (notice, now))[1])
            for notice in (*made, *current)
            if notice.event in self._events and self._is_unsent(notice)
        }
        if now >= self._not_before and notices.is_due(
            [at for _, at in self._waiting.values()], now, self._timing.settle
        ):
            self.send()
            self._not_before = now + max(self._timing.interval, self._timing.settle)

    def send(self) -> None:
        for number, url in enumerate(notify_urls(), 1):
            unsent = {mark: n for n, _ in self._waiting.values() if (mark := self._mark(url, n)) not in self._sent}
            if not unsent:
                continue
            if not delivery.deliver(url, *notices.message(self._subject, list(unsent.values()))):
                log.warning("a notification could not be delivered to URL %d of %s", number, NOTIFY_VARIABLE)
                continue
            self._sent |= unsent.keys()
            with suppress(OSError), self._memory.open("a", encoding="ascii") as file:
                file.write("".join(f"{mark}\n" for mark in unsent))
