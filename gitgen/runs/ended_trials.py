"""What `finish` does with trials: it keeps the result of each that has ended, and removes its copies."""

import logging
from dataclasses import replace

from gitgen.assess.assessment import Assessment
from gitgen.assess.endings import JobText
from gitgen.assess.trials import live_trials
from gitgen.core.errors import Refused
from gitgen.core.record_paths import COPY_RECORD_NAME
from gitgen.core.text import some
from gitgen.core.trials import Trial, TrialRecord
from gitgen.ledger.trial_store import names_ever_had, read_results, result_files
from gitgen.picking.release import Release
from gitgen.retry.change import NothingToDo
from gitgen.runs import emptying
from gitgen.runs.removals import Remover
from gitgen.runs.run_commit import RunCommit
from gitgen.system.tree import Files
from gitgen.views.trials import result_lines

log = logging.getLogger(__name__)


def with_ended_trials(of_the_run: RunCommit | NothingToDo, remover: Remover) -> RunCommit | NothingToDo:
    """Add the ended trials to what finishes the run. If that is nothing, they get a commit of their own."""
    assessment = remover.assessment
    trials = live_trials(assessment.copies, assessment.cluster.endings, JobText.PUBLISHED)
    for trial in trials:
        if not trial.has_ended:
            log.info("%s has not ended, so it stays. A later `finish` removes it.", trial.name)
    ended = [trial for trial in trials if trial.has_ended]
    if not ended:
        return of_the_run
    assessment.check_cluster_knows_it()

    commit = of_the_run if isinstance(of_the_run, RunCommit) else RunCommit(name="", records={}, subject="", lines=[])
    removed = []
    for trial in ended:
        try:
            commit = _with_trial(commit, trial, remover)
            removed.append(trial.name)
        except Refused as refusal:  # a trial does not hold up the run's record
            log.warning("%s stays, since %s", trial.name, refusal)
    if isinstance(of_the_run, RunCommit):
        return commit
    if not removed:
        return of_the_run
    return replace(commit, name=f"{removed[0]}-finish", subject=f"Finish {some(removed)}")


def _with_trial(commit: RunCommit, trial: Trial, remover: Remover) -> RunCommit:
    assessment = remover.assessment
    release = assessment.release
    records = [copy.record for copy in assessment.copies if copy.record.trial.number == trial.number]
    removal = remover.of(records)
    edits = dict(removal.edits(release, commit.edits))
    for record in records:
        edits |= _without_folder(release, record.name, edits)
    result = TrialRecord(
        release=release.name,
        environment=assessment.target.environment.name,
        run=assessment.judgement.run.id,
        trial=trial,
        volumes=removal.volumes,
    )
    lines = [f"Remove {trial.name}, and keep its result", *result_lines(trial), *removal.staying.values()]
    return replace(
        commit,
        records={**commit.records, f"try{trial.number}": result},
        lines=[*commit.lines, *lines, *removal.lines],
        edits=edits,
    )


def _without_folder(release: Release, name: str, edits: Files) -> Files:
    """Remove a copy's record too, since its trial's result takes its place. A folder that holds more stays harmless."""
    folder = release.layout(name).folder
    own = [f"{folder}/{COPY_RECORD_NAME}", *release.engine.records_only(folder)]
    left = set(release.built.tree.changed(edits).under(folder)).difference(own)
    return dict.fromkeys(own[:1] if left else own)


def spent_copies(assessment: Assessment) -> list[str]:
    """The copies that an earlier run's finish emptied. A later run shows that the engine has applied that commit."""
    release = assessment.release
    emptied = emptying.left_emptied(release, sorted(names_ever_had(assessment.store)))
    if not emptied:
        return []
    files = [file for file in result_files(assessment.store, release.name) if not assessment.is_this_run(file.run)]
    earlier = {copy.name for result in read_results(assessment.store, files) for copy in result.trial.copies}
    return [name for name in emptied if name in earlier]
