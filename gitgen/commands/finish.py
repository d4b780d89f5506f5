"""`gitgen finish`."""

import logging
from collections import Counter

from gitgen.assess.assess import Assessment, assess
from gitgen.assess.endings import to_publish
from gitgen.assess.reporting import attempt_metrics
from gitgen.core.errors import Refused
from gitgen.core.judge import compact
from gitgen.core.model import UNDER_WAY, State, tally
from gitgen.core.records import FinishRecord, SummaryRecord
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import plural
from gitgen.ledger import record_files
from gitgen.publish.publisher import Publisher
from gitgen.publish.races import again_after_a_lost_race
from gitgen.publish.result import Result, Via
from gitgen.retry.build import with_earlier_retries
from gitgen.retry.change import Change, NothingToDo
from gitgen.retry.removal import removal
from gitgen.runs import delete_hooks, run_records
from gitgen.runs.ended import check_retries_ended
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


def finish(scope: Scope, *, via: Via = Via.COMMIT, dry_run: bool = False) -> Result:
    """Commit the run's outcome and summary, and remove its ended retry releases."""
    workspace = Workspace(scope)

    return _pipeline(Publisher(workspace, workspace.one_target(), via, dry_run))


@again_after_a_lost_race
def _pipeline(publisher: Publisher) -> Result:
    assessment = assess(publisher.workspace, publisher.target, publisher.catch_up(), everything=True)
    result = publisher.publish(assessment, _change(publisher.workspace, assessment))
    if result.action == "pushed":
        publisher.close_retries("The run is finished.")
    return result


def _change(workspace: Workspace, assessment: Assessment) -> Change | NothingToDo:
    name, judgement = assessment.release.name, assessment.judgement
    deployed = [attempt for attempt in assessment.records.attempts if attempt.deployed]
    assessment.check_in_step()
    check_retries_ended(assessment, deployed)
    if assessment.run is None:
        return NothingToDo(f"Nothing to finish: {name} has no run in this cluster.")
    assessment.check_cluster_knows_it()
    if judgement.restarting:
        raise Refused(
            f"the next run of {name} is committed; finish it once it has run, which removes older retries too",
            RefusalKind.NOT_ENDED,
        )
    states = Counter(verdict.outcome.state for verdict in judgement.verdicts)
    going = sum(states[state] for state in UNDER_WAY)
    earlier = next((event for event in judgement.run.records.events if isinstance(event, FinishRecord)), None)
    if earlier and not deployed and (going or earlier.outcome != "unfinished"):
        return NothingToDo(f"Nothing to finish: run {assessment.run} of {name} is finished.")
    if going:
        log.warning(
            "%s of the base still under way; the record says so, and they will not be retried",
            plural(going, "scenario"),
        )
    outcome = "passed" if states.keys() <= {State.PASSED} else "unfinished" if going else "failed"
    record = FinishRecord(
        **assessment.record_fields,
        after_attempt=assessment.records.last_attempt,
        outcome=outcome,
        endings=tuple(to_publish(workspace, assessment, [v for v in judgement.verdicts if v.outcome.cause]).values()),
        verdicts=compact(judgement.verdicts),
    )
    stored = assessment.store.summaries(name, assessment.run).get(assessment.run)
    summary = SummaryRecord(
        name,
        record.environment,
        record.run,
        tuple(attempt_metrics.from_cluster(assessment, stored)),
        attempt_metrics.operators_of(assessment, stored),
    )
    lines = [f"Remove {attempt.record.name}, and keep its record" for attempt in deployed]
    with_retries = with_earlier_retries(workspace, assessment, rendered=False)
    for warning in delete_hooks.warnings(with_retries, deployed, going):
        log.warning("%s", warning)
        lines.append(warning)
    lines += [
        f"{v.name}: {v.outcome.state} ({v.outcome.reason})".replace("running (running)", "running")
        for v in judgement.verdicts
        if v.outcome.state is not State.PASSED
    ]
    subject = f"Finish run {assessment.run} of {name}: {tally(states.elements())}"
    written: dict[str, record_files.AnyRecord] = {"finish": record, "summary": summary}
    return run_records.change_of(
        workspace,
        assessment,
        f"{name}-finish-{assessment.run}",
        written,
        subject,
        lines,
        edits=removal(assessment.release, [attempt.record for attempt in deployed]),
    )
