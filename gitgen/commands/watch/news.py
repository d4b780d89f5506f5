"""What `watch` has to tell people about one release."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

from gitgen.commands.watch.looking import Look
from gitgen.core.baselines import with_figures
from gitgen.core.failures_to_act import FailureToAct
from gitgen.core.notices import Notice, NoticeEvent
from gitgen.core.schedule import Timing
from gitgen.core.timeline import Timeline
from gitgen.publish.notifier import Notifier, of_result
from gitgen.publish.result import Action, Result
from gitgen.publish.upstream import Upstream
from gitgen.system.process import notify_urls
from gitgen.views import notices


class News:
    """Gathers the news of each round, and hands it to the notifier if there is anyone to notify."""

    def __init__(self, upstream: Upstream, timing: Timing) -> None:
        self.last_retry: Result | None = None
        self._environment = upstream.target.environment
        self._notices: list[Notice] = []  # of the last whole look, without the failures to act
        self._notifier = None
        if notify_urls():
            memory = upstream.repo.common_dir / "gitgen-notified"
            self._notifier = Notifier(memory, self._environment.config.notify.events, timing)

    def renew(self, look: Look) -> None:
        """Begin again with the scenarios that need a person, a start under review, and the last retry."""
        self._notices = list(notices.needing_a_person(look.timeline))
        if look.pending_start and look.pending_start.pull_request:
            self._notices.append(notices.of_a_start_under_review(look.pending_start.pull_request))
        retry = self.last_retry
        if retry is None or not retry.name or not look.planned.chosen:
            return
        if retry.pull_request or retry.action is Action.PUSHED:
            self._notices.append(of_result(retry))

    def add_mass_failure(self, look: Look) -> None:
        self._notices.append(notices.of_mass_failure(look.timeline))

    def add_the_end(self, look: Look) -> None:
        self._notices.append(notices.of_the_end(with_figures(look.timeline, look.earlier_runs)))

    def tell(self, release: str, failures: Sequence[FailureToAct]) -> None:
        """Hand on what holds now. The notifier sends it once it has settled."""
        if self._notifier:
            current = [*notices.of_failures_to_act(failures, release), *self._notices]
            self._notifier.update(f"{release} in {self._environment.name}", current, time.monotonic())

    def send_last(self, release: str, timeline: Timeline | None, early_end: notices.EarlyEnd | None) -> None:
        """Send all that waits, and say so if the watch ends before the run has."""
        if self._notifier is None:
            return
        has_ended = any(notice.event is NoticeEvent.FINISHED for notice in self._notices)
        if early_end and not has_ended:
            self._notifier.send_last([notices.of_an_early_end(early_end, timeline, release, datetime.now(UTC))])
        else:
            self._notifier.send_last()
