"""`gitgen finish`."""

import logging
from collections import Counter

from gitgen.core.errors import Refused
from gitgen.core.judge import compact
from gitgen.core.model import UNDER_WAY, State, tally
from gitgen.core.records import Attempt, FinishRecord, SummaryRecord
from gitgen.core.text import plural, some
from gitgen.delivery import resources_list
from gitgen.delivery.release import Release
from gitgen.ledger import record_files
from gitgen.system.tree import Files
from gitgen.workflows import run_records, tries
from gitgen.workflows.proposal import Proposal, Result, Via
from gitgen.workflows.publishing import Publisher
from gitgen.workflows.survey import Survey, survey
from gitgen.workflows.workspace import Scope, Workspace

log = logging.getLogger(__name__)


def removal(release: Release, attempts: list[Attempt]) -> Files:
    """The edits that take retries out of the build and leave their records."""
    tree, place = release.site.tree, release.site.overlay
    edits: dict[str, bytes | None] = {}
    for attempt in attempts:
        layout = release.layout(attempt.record.name)
        doomed = (
            path
            for path in (layout.manifest, *tree.under(layout.folder))
            if not path.endswith(f"/{record_files.RECORD_NAME}")
        )
        edits |= {**dict.fromkeys(doomed), **release.engine.records_only(layout.folder)}
        if place.parent:
            edits[place.parent] = resources_list.remove(
                edits.get(place.parent) or tree.read(place.parent), place.entry(layout.entry), place.parent
            )
    return edits


def _check_ended(found: Survey, deployed: list[Attempt]) -> None:
    numbers = {attempt.record.attempt for attempt in deployed}
    busy = [
        workload.name for number in numbers for workload in found.judgement.workloads.get(number, ()) if workload.active
    ]
    busy += [
        v.name
        for v in found.judgement.verdicts
        if v.attempt in numbers and v.outcome.state in UNDER_WAY and not v.workloads and not found.judgement.restarting
    ]
    if busy:
        raise Refused(
            f"a retry of {found.release.name} still runs or is yet to start, and removing it would stop it: "
            f"{some(busy)}.\n"
            "  Wait for it, or suspend it. For one that will never start, `gitgen cancel` its scenarios."
        )


def finish(scope: Scope, *, via: Via = Via.COMMIT, dry_run: bool = False) -> Result:
    """Commit the run's outcome and summary, and remove its ended retry releases."""
    workspace = Workspace(scope)
    target = workspace.one_target()

    def propose(commit: str) -> tuple[Survey, Proposal | str]:
        found = survey(workspace, target, commit, everything=True)
        name, judgement = found.release.name, found.judgement
        deployed = [attempt for attempt in found.story.attempts if attempt.deployed]
        _check_ended(found, deployed)
        if found.run is None:
            return found, f"Nothing to finish: {name} has no run in this cluster."
        if judgement.restarting:
            raise Refused(
                f"the next run of {name} is committed; finish it once it has run, which removes older retries too"
            )
        states = Counter(verdict.outcome.state for verdict in judgement.verdicts)
        going = sum(states[state] for state in UNDER_WAY)
        earlier = next((event for event in judgement.run.story.events if isinstance(event, FinishRecord)), None)
        if earlier and not deployed and (going or earlier.outcome != "unfinished"):
            return found, f"Nothing to finish: run {found.run} of {name} is finished."
        if going:
            log.warning(
                "%s of the base still under way; the record says so, and they will not be retried",
                plural(going, "scenario"),
            )
        outcome = "passed" if states.keys() <= {State.PASSED} else "unfinished" if going else "failed"
        record = FinishRecord(
            **found.heading,
            after_attempt=found.story.last_attempt,
            outcome=outcome,
            verdicts=compact(judgement.verdicts),
        )
        stored = workspace.archive(target.config.folder, commit).summaries(name, found.run).get(found.run)
        summary = SummaryRecord(
            name,
            record.environment,
            record.run,
            tuple(tries.from_cluster(found, stored)),
            tries.operators_of(found, stored),
        )
        lines = [f"Remove {attempt.record.name}, and keep its record" for attempt in deployed]
        lines += [
            f"{v.name}: {v.outcome.state} ({v.outcome.reason})".replace("running (running)", "running")
            for v in judgement.verdicts
            if v.outcome.state is not State.PASSED
        ]
        subject = f"Finish run {found.run} of {name}: {tally(states.elements())}"
        records: dict[str, record_files.AnyRecord] = {"finish": record, "summary": summary}
        return found, run_records.propose(
            workspace,
            found,
            f"{name}-finish-{found.run}",
            records,
            subject,
            lines,
            edits=removal(found.release, deployed),
        )

    publisher = Publisher(workspace, target, via, dry_run)
    result = publisher.publish(propose)
    if result.action == "pushed":
        publisher.close_retries("The run is finished.")
    return result
