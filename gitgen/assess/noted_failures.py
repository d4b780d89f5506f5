"""What `watch` could not do, noted in the clone's .git folder for the commands that only look."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from gitgen.core.errors import UsageError
from gitgen.core.failures_to_act import FailureToAct
from gitgen.core.held_by_failures import with_failures_to_act
from gitgen.core.model import Frozen
from gitgen.core.naming import short_hash
from gitgen.core.timeline import Timeline
from gitgen.ledger.repository import Repository
from gitgen.system.files import write_atomically
from gitgen.workspace.environments import Target


class _Note(Frozen, frozen=True):
    commit: str  # the one that `watch` last looked at
    run: str | None
    failures: tuple[FailureToAct, ...]


class NotedFailures:
    """The note on one release. No other clone has it, so its lack shows nothing."""

    def __init__(self, repo: Repository, target: Target) -> None:
        self._repo = repo
        name = short_hash(f"{target.environment.name} {target.config.manifest} {target.config.folder}", 16)
        self._file = repo.common_dir / f"gitgen-failed-{name}.json"

    def write(self, commit: str, run: str | None, failures: Sequence[FailureToAct]) -> None:
        if not failures:
            self.forget()
            return
        with suppress(UsageError):  # a full disk may be the very failure, and people are told in other ways
            write_atomically(self._file, msgspec.json.encode(_Note(commit, run, tuple(failures))))

    def forget(self) -> None:
        with suppress(OSError):
            self._file.unlink(missing_ok=True)

    def failures(self) -> tuple[FailureToAct, ...]:
        """All that was noted last, whether or not it still stands."""
        note = self._read()
        return note.failures if note else ()

    def added_to(self, timeline: Timeline) -> Timeline:
        """The Timeline of HEAD with the noted failures, unless a later commit or run may have removed their cause."""
        note = self._read()
        if note is None or note.run != timeline.run or not self._repo.is_ancestor("HEAD", note.commit):
            return timeline
        return with_failures_to_act(timeline, note.failures)

    def _read(self) -> _Note | None:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=_Note)
        except (OSError, msgspec.DecodeError):
            return None
