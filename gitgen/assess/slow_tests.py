"""Noting a test that has run three times as long as it ever took to pass."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from gitgen.core.durations import format_duration
from gitgen.core.model import Frozen, State
from gitgen.core.records import AttemptMetrics
from gitgen.core.verdicts import Judgement
from gitgen.ledger.record_store import RecordStore
from gitgen.manifests.render_cache import content_key, load_saved, save
from gitgen.picking.base import is_large
from gitgen.workspace.releases import RUNS_SHOWN

_TIMES_AS_LONG = 3
# A large suite's summaries are slow to read. Past this many attempts, a scenario with no pass is taken to have none.
_MOST_ATTEMPTS_SEARCHED = 5000


class _Passes(Frozen, frozen=True):
    """How long the passes of one run took."""

    attempts: int  # of any outcome
    longest: dict[str, float]  # by scenario, in seconds from when it got a node


def with_slow_tests(judgement: Judgement, store: RecordStore, release: str, now: datetime) -> Judgement:
    """The judgement, with a note on each such scenario."""
    ran_for = {}
    for verdict in judgement.verdicts:
        tests = [test for workload in verdict.workloads for test in workload.running]
        if tests and verdict.outcome.state is State.RUNNING:
            ran_for[verdict.name] = (now - min(test.scheduled for test in tests)).total_seconds()
    longest = _longest_passes_of_the_slow(ran_for, _newest_runs(store, release)) if ran_for else {}

    verdicts = []
    for verdict in judgement.verdicts:
        if verdict.name in longest:
            note = f"it has run three times as long as it ever took to pass ({format_duration(longest[verdict.name])})"
            verdict = replace(verdict, notes=(*verdict.notes, f"{note}, and may hang"))
        verdicts.append(verdict)
    return replace(judgement, verdicts=tuple(verdicts))


def _longest_passes_of_the_slow(ran_for: Mapping[str, float], runs: Iterable[_Passes]) -> dict[str, float]:
    """By scenario, the seconds of its longest pass, if it has run three times as long. It reads few of the runs."""
    suspects = set(ran_for)
    longest: dict[str, float] = {}
    searched = 0
    for run in runs:
        for name in suspects & run.longest.keys():
            longest[name] = max(run.longest[name], longest.get(name, 0))
            if ran_for[name] < _TIMES_AS_LONG * longest[name]:
                suspects.remove(name)
        searched += run.attempts
        if searched >= _MOST_ATTEMPTS_SEARCHED:
            suspects.intersection_update(longest)
        if not suspects:
            break
    return {name: took for name, took in longest.items() if name in suspects}


def _newest_runs(store: RecordStore, release: str) -> Iterator[_Passes]:
    """The passes of each finished run, newest first. Those of a large run are saved in the clone, between commands."""
    for place, path in enumerate(reversed(store.summary_paths(release)[-RUNS_SHOWN:])):
        file = store.repo.common_dir / "gitgen" / "passes" / content_key(store.folder, release, place)
        blob = content_key(store.tree.blobs[path])
        passes = load_saved(file, blob, _Passes)
        if passes is None:
            summary = store.summary_at(path)
            passes = _passes_among(summary.attempts if summary else ())
            if is_large(passes.longest):
                save(file, blob, passes)
        yield passes


def _passes_among(attempts: Sequence[AttemptMetrics]) -> _Passes:
    longest: dict[str, float] = {}
    for attempt in attempts:
        times = attempt.times
        began = times.scheduled or times.admitted or times.created
        if attempt.state is State.PASSED and began and times.ended:
            took = (times.ended - began).total_seconds()
            longest[attempt.scenario] = max(took, longest.get(attempt.scenario, 1))
    return _Passes(len(attempts), longest)
