"""What `watch` wants to do for one release, and cannot."""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

from msgspec.structs import replace

from gitgen.core.errors import GitgenError
from gitgen.core.failures_to_act import Act, FailureToAct, failure_to, still_standing

log = logging.getLogger(__name__)


class Failures:
    """Keeps the failures of each act until it is tried again."""

    def __init__(self, before_a_restart: Sequence[FailureToAct]) -> None:
        self._by_act: dict[Act, list[FailureToAct]] = {}
        self._before_a_restart = before_a_restart

    @property
    def current(self) -> list[FailureToAct]:
        return [failure for failures in self._by_act.values() for failure in failures]

    def note(self, act: Act, failures: Sequence[FailureToAct]) -> None:
        """Say how an act has ended. A failure that goes on keeps the time at which it began."""
        earlier = self._by_act.get(act, self._before_a_restart)
        self._by_act[act] = [_continuing(failure, earlier) for failure in failures]

    def note_error(self, act: Act, error: GitgenError | None) -> None:
        """Say with which error an act has ended, if any."""
        self.note(act, [failure_to(act, error, datetime.now(UTC))] if error else [])

    def keep_to(self, to_retry: Collection[str]) -> None:
        """Forget the failure to retry any other scenario than these."""
        self._by_act = {act: still_standing(failures, to_retry) for act, failures in self._by_act.items()}

    @contextmanager
    def needing(self, act: Act, scenarios: Collection[str] = ()) -> Iterator[None]:
        """Note an error as the failure of this act, and pass it on."""
        try:
            yield
        except GitgenError as error:
            self.note(act, [failure_to(act, error, datetime.now(UTC), scenarios)])
            raise

    @contextmanager
    def trying(self, act: Act) -> Iterator[None]:
        """Note how an act ends that the round can do without. Its error is only a warning."""
        try:
            with self.needing(act):
                yield
        except GitgenError as error:
            log.warning("%s", error)
        else:
            self.note(act, [])


def _continuing(failure: FailureToAct, earlier: Sequence[FailureToAct]) -> FailureToAct:
    for old in earlier:
        if old.has_the_cause_of(failure):
            return replace(failure, since=old.since)
    return failure
