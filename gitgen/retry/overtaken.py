"""Whether the applied branch has overtaken a finish or a start since that was made."""

from collections.abc import Iterator

from gitgen.core.errors import UsageError
from gitgen.core.paths import get_path, parse_path
from gitgen.core.records import CancelRecord, RunRecord, StartRecord
from gitgen.ledger.record_store import RecordStore
from gitgen.manifests.model import Finding
from gitgen.workspace.environments import Target
from gitgen.workspace.releases import Releases

_MAKE_IT_AGAIN = "Drop it, and make it again."


def findings(path: str, stop: RunRecord, applied: RecordStore, releases: Releases, target: Target) -> Iterator[Finding]:
    """Find what the branch has that the record at this path did not know of."""
    if isinstance(stop, CancelRecord):
        return
    for stored in applied.retries:
        retry = stored.record
        if not stored.removed and retry.release == stop.release and retry.attempt > stop.after_attempt:
            yield Finding(f"this was made before {retry.name}, which may still run.", _MAKE_IT_AGAIN, path)
    # Git merges two equal edits without a conflict, and the record would then await a run that never comes.
    if isinstance(stop, StartRecord) and _has_its_number(stop, applied, releases, target):
        problem = f'the branch has started run {stop.number} of "{stop.release}" already, so this would start nothing.'
        yield Finding(problem, _MAKE_IT_AGAIN, path)


def _has_its_number(start: StartRecord, applied: RecordStore, releases: Releases, target: Target) -> bool:
    """Whether the branch has the run number that a start asks for."""
    try:
        values = releases.from_git_alone(target, applied.commit).base.helm_values
    except UsageError:
        # Git does not hold a base that a generator makes, so only the records can tell.
        starts = [event for event in applied.events.values() if isinstance(event, StartRecord)]
        return any(other.release == start.release and other.number == start.number for other in starts)
    number = str(get_path(values, parse_path(target.config.run_path)))
    return number.isdecimal() and int(number) == start.number
