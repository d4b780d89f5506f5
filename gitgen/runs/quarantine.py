"""The Changes that set a scenario's error aside until a date, and that end that."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from msgspec.structs import replace

from gitgen.assess.assessment import Assessment
from gitgen.assess.quarantines import Failures, standing_files
from gitgen.core.errors import UsageError
from gitgen.core.known_errors import compare, final_record, is_same_error
from gitgen.core.model import verdict_text
from gitgen.core.naming import short_hash
from gitgen.core.quarantines import LIFT_REASON, Quarantine, by_scenario
from gitgen.core.record_paths import runs_folder
from gitgen.core.records import FinishRecord, Retried
from gitgen.core.text import one_line, some
from gitgen.core.verdicts import Verdict
from gitgen.ledger import record_files
from gitgen.retry.change import Change, NothingToDo
from gitgen.runs.run_commit import RunCommit, change_of
from gitgen.workspace.workspace import Workspace

_HEADING = "A known error, set aside to the end of that day in UTC. `gitgen quarantine --lift` removes this file."
_STILL_RUNS = "It still runs, and any other error is treated as usual."
_IS_LOOSE = (
    "With no message and no log that can be read, only a cause and an exit code tell the error, and a new one may "
    "hide behind it. Have the test write its error to /dev/termination-log, or let gitgen read its log."
)


@dataclass(frozen=True)
class Terms:
    """What a person says of a quarantine."""

    until: date
    reason: str
    author: str | None


def quarantine_change(
    workspace: Workspace, assessment: Assessment, scenarios: Collection[str], terms: Terms, *, named: Collection[str]
) -> Change | NothingToDo:
    """Set aside each scenario's newest error. One that has none in this run has its quarantines renewed.

    A scenario with neither is an error if it was `named`, and is passed over if a pattern chose it.
    """
    assessment.check_in_step()
    verdicts = [verdict for verdict in assessment.judgement.verdicts if verdict.name in scenarios]
    failures = Failures(assessment.cluster, assessment.judgement, verdicts)
    standing = standing_files(assessment)
    standing_of: dict[str, dict[str, Quarantine]] = defaultdict(dict)
    for path, quarantine in standing.items():
        standing_of[quarantine.scenario][path] = quarantine

    wanted: dict[str, Quarantine] = {}
    for verdict in verdicts:
        own = _quarantines_of(assessment, failures.newest_errors(verdict), standing_of[verdict.name], terms)
        if not own and verdict.name in named:
            raise _has_no_error(verdict)
        wanted.update(own)
    if not wanted:
        raise UsageError(f"none of these has an error of its own to set aside: {some(sorted(scenarios))}")

    changed = {path: one for path, one in wanted.items() if not _has_terms(standing.get(path), terms)}
    finish = _for_the_finished_run(assessment, verdicts, failures, list(wanted.values()))
    if not changed and not finish:
        release_name = assessment.release.name
        return NothingToDo(f"Nothing to quarantine in {release_name}: already set aside until {terms.until}.")
    commit = _commit(assessment, changed or wanted, finish, terms)
    return change_of(workspace, assessment, commit)


def lift_change(
    workspace: Workspace, assessment: Assessment, lifted: Mapping[str, Quarantine], reason: str
) -> Change | NothingToDo:
    """Remove these quarantines, which are given by path. A finished run keeps those that held for it."""
    release_name = assessment.release.name
    if not lifted:
        return NothingToDo(f"Nothing to lift in {release_name}: no such quarantine stands.")
    assessment.check_in_step()
    names = _scenarios_of(list(lifted.values()))
    lines = [f"{one.scenario}: {_error_of(one)}, set aside for: {one.reason}" for one in lifted.values()]
    commit = RunCommit(
        name=_change_name(assessment, "lift", lifted),
        records={},
        edits=dict.fromkeys(lifted),
        subject=f"Lift the quarantine of {some(names, 3)} in {release_name}",
        lines=[LIFT_REASON + reason, *lines] if reason else lines,
        scenarios=names,
    )
    return change_of(workspace, assessment, commit)


def _commit(
    assessment: Assessment, files: Mapping[str, Quarantine], finish: FinishRecord | None, terms: Terms
) -> RunCommit:
    release = assessment.release
    names = _scenarios_of(list(files.values()))
    lines = [f"{one.scenario}: {_error_of(one)}, {one.terms}" for one in files.values()]
    if finish:
        lines.append(f"This also holds for run {assessment.run}, which is finished")
    comments = (_HEADING, *release.layout(release.name).comments)
    return RunCommit(
        name=_change_name(assessment, "quarantine", files),
        records={"finish": finish} if finish else {},
        edits={path: record_files.encode(quarantine, *comments) for path, quarantine in files.items()},
        subject=f"Quarantine {some(names, 3)} in {release.name} until {terms.until}",
        lines=lines,
        scenarios=names,
        advice=tuple(_advice(files, standing_files(assessment))),
    )


def _advice(files: Mapping[str, Quarantine], standing: Mapping[str, Quarantine]) -> Iterator[str]:
    yield _STILL_RUNS
    if any(quarantine.is_loose for quarantine in files.values()):
        yield _IS_LOOSE
    # Someone who meant to renew a quarantine may not have seen that the error is a new one.
    with_a_new_error = {quarantine.scenario for path, quarantine in files.items() if path not in standing}
    if names := sorted(with_a_new_error & by_scenario(standing.values()).keys()):
        yield f"This is a further quarantine of {some(names)}, and renews no earlier one."


def _quarantines_of(
    assessment: Assessment, errors: Sequence[Retried], standing: Mapping[str, Quarantine], terms: Terms
) -> dict[str, Quarantine]:
    """By path, what one scenario is to have on these terms, given its errors and the quarantines that it has."""
    if not errors:
        return {path: _renewed(quarantine, terms) for path, quarantine in standing.items()}
    folder = runs_folder(assessment.store.folder, assessment.release.name)
    wanted: dict[str, Quarantine] = {}
    for error in errors:
        known = {path: one for path, one in standing.items() if is_same_error(one, error)}
        if error.signature and all(one.is_loose for one in known.values()):
            known = {}  # its log can be read now, so it gets a quarantine that outlasts this workload
        wanted.update({path: _renewed(one, terms) for path, one in known.items()})
        if not known:
            quarantine = _new(error, assessment.judgement.run.id, terms)
            wanted[f"{folder}/{quarantine.file_name}"] = quarantine
    return wanted


def _new(error: Retried, run: str, terms: Terms) -> Quarantine:
    assert error.cause is not None, "only a failure with a cause can be set aside"
    return Quarantine(
        scenario=error.name,
        until=terms.until,
        reason=terms.reason,
        author=terms.author,
        run=run,
        cause=error.cause,
        exit_code=error.exit_code,
        signature=error.signature,
        error=one_line(error.line or error.reason),
        workloads=(error.workload.uid,) if error.workload else (),
    )


def _renewed(quarantine: Quarantine, terms: Terms) -> Quarantine:
    return replace(quarantine, until=terms.until, reason=terms.reason, author=terms.author)


def _has_terms(quarantine: Quarantine | None, terms: Terms) -> bool:
    return quarantine is not None and (quarantine.until, quarantine.reason) == (terms.until, terms.reason)


def _for_the_finished_run(
    assessment: Assessment, verdicts: Sequence[Verdict], failures: Failures, quarantines: Sequence[Quarantine]
) -> FinishRecord | None:
    """The run's finish with these quarantines added, since a person often sees a failure only the morning after."""
    finish = final_record(assessment.judgement.run.records)
    if finish is None:
        return None
    held = {quarantine.scenario for quarantine in finish.quarantined}
    own = by_scenario(quarantines)
    added: list[Quarantine] = []
    for verdict in verdicts:
        if verdict.name not in held and not verdict.busy:
            added += compare(failures.of(verdict), own[verdict.name], now=None).covering
    return replace(finish, quarantined=(*finish.quarantined, *added)) if added else None


def _has_no_error(verdict: Verdict) -> UsageError:
    outcome = verdict.outcome
    return UsageError(
        f'"{verdict.name}" has no error of its own to set aside: it is {verdict_text(outcome.state, outcome.cause)}.',
        remedy="Quarantine it once it has failed by itself. To keep it from being retried, use `gitgen cancel`.",
    )


def _error_of(quarantine: Quarantine) -> str:
    if quarantine.is_loose:
        return quarantine.error
    return f"{quarantine.error} (signature {quarantine.signature})"


def _scenarios_of(quarantines: Sequence[Quarantine]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(quarantine.scenario for quarantine in quarantines))


def _change_name(assessment: Assessment, verb: str, paths: Collection[str]) -> str:
    """A name that other terms do not change, so that they update the same pull request until it is merged."""
    as_they_are = [(path, assessment.store.tree.blobs.get(path)) for path in sorted(paths)]
    return f"{assessment.release.name}-{verb}-{short_hash(repr(as_they_are), 6)}"
