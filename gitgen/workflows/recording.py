"""From a proved draft to its record, and to the commit that is proposed."""

import json
import logging
from collections.abc import Iterator

from gitgen.core.judge import compact, stop_commands
from gitgen.core.model import Cause
from gitgen.core.naming import short_hash
from gitgen.core.policy import Decision, Request
from gitgen.core.records import Base, Retried, RetryRecord, WorkloadRef
from gitgen.core.text import plural, printable, redact, some
from gitgen.core.values import changes
from gitgen.delivery.argo.hazards import NARROW
from gitgen.delivery.model import VALUES_NAME
from gitgen.ledger import record_files
from gitgen.system.tree import blob_id
from gitgen.workflows.desk import recorded_key
from gitgen.workflows.drafting import Drafted
from gitgen.workflows.planning import Plan
from gitgen.workflows.proposal import Proposal
from gitgen.workflows.survey import Survey, absent_from_base
from gitgen.workflows.wording import Wording
from gitgen.workflows.workspace import Workspace

log = logging.getLogger(__name__)


def record_of(found: Survey, planned: Plan, drafted: Drafted, request: Request, *, rendered: bool) -> RetryRecord:
    release, lines = found.release, found.release.config.policy.log_lines

    def idle(owner: str | None) -> list[str]:
        return [
            f"changing {path} changes nothing in the render; check that path" for path in drafted.idle.get(owner, ())
        ]

    def retried(decision: Decision) -> Retried:
        verdict = decision.verdict
        outcome, workload, text = verdict.outcome, verdict.workload, planned.logs.get(verdict.name)
        tail = printable(redact(text)).splitlines()[-lines:] if text and lines else []
        return Retried(
            verdict.name,
            verdict.attempt,
            outcome.state,
            outcome.cause,
            outcome.reason,
            WorkloadRef(workload.kind, workload.name, workload.uids[0]) if workload else None,
            outcome.exit_code,
            outcome.container,
            workload.times if workload else None,
            decision.rule,
            decision.together_with,
            changes(planned.carried.entries[verdict.name], decision.entry),
            (*decision.notes, *idle(verdict.name)),
            "".join(f"{line[:500].rstrip()}\n" for line in tail) or None,
        )

    unchecked = (
        [] if rendered else ["made with --no-render: Helm did not check which jobs it starts, or what it shares"]
    )
    values = drafted.files[f"{release.layout(drafted.name).folder}/{VALUES_NAME}"]
    return RetryRecord(
        **found.heading,
        name=drafted.name,
        attempt=drafted.attempt,
        base=Base(release.config.manifest, release.digest, found.sync.revision),
        deployed_as=drafted.identity,
        scenarios=tuple(map(retried, planned.chosen)),
        changes=changes(planned.carried.root, drafted.root, "/"),
        chart=drafted.chart,
        retry_values=release.config.retry_values or None,
        by_hand=request != Request(),
        rendered=rendered,
        checks=tuple(drafted.proof.checks),
        notes=(*unchecked, *drafted.proof.notes, *idle(None), *_surprises(found, drafted)),
        values_blob=blob_id(values or b""),
        others=compact(decision.verdict for decision in planned.decisions if not decision.retry),
    )


def _surprises(found: Survey, drafted: Drafted) -> Iterator[str]:
    release, deployed = found.release, found.sync.chart_version
    version = (
        str(release.chart_at_hand.metadata.get("version"))
        if release.chart_at_hand and release.engine.name == "flux"
        else None
    )
    if deployed and version and deployed.partition("+")[0] != version.partition("+")[0] and not drafted.chart:
        yield f"the base runs chart {deployed}, and the retry gets {version}, which git holds; --chart chooses another"
    yield from revived(found)


def revived(found: Survey) -> Iterator[str]:
    release = found.release
    exposed = release.engine.revives(release.site, release.base) or release.engine.cautions(release.site, release.base)
    if exposed and (gone := absent_from_base(release, found.judgement)):
        yield (
            f"this commit can make Argo CD sync {release.name}, which would bring back its missing jobs: "
            f"{some(gone)}. {NARROW}"
        )


def proposal_of(workspace: Workspace, found: Survey, planned: Plan, drafted: Drafted, record: RetryRecord) -> Proposal:
    layout, verdicts = found.release.layout(record.name), [decision.verdict for decision in planned.chosen]
    for note in record.notes:
        log.warning("%s", note)
    for note in dict.fromkeys(note for retried in record.scenarios for note in retried.notes):
        log.warning("%s: %s", some([retried.name for retried in record.scenarios if note in retried.notes]), note)
    failures = tuple(recorded_key(retried, record.run) for retried in record.scenarios)
    blobs = {path: blob_id(data or b"") for path, data in drafted.files.items()}
    essence = short_hash(json.dumps([failures, blobs, record.base.digest], sort_keys=True), 12)
    about = f"Why {record.name} exists. gitgen reads this file, so keep it."
    files = {
        **drafted.files,
        f"{layout.folder}/{record_files.RECORD_NAME}": record_files.encode(record, about, *layout.comments),
    }
    left = stop_commands(verdicts)
    advice = (
        (f"This supersedes {plural(len(left), 'workload')} that may still run. To stop:", *(f"  {c}" for c in left))
        if left
        else ()
    )
    for attempt in found.story.attempts:
        if any(v.attempt == attempt.record.attempt and v.outcome.cause is Cause.NOT_APPLIED for v in verdicts):
            advice += (
                f"{attempt.record.name} may yet be applied, and would run them too. Revert its commit to stop it.",
            )
    wording = Wording(workspace, found, planned, record)
    names = tuple(verdict.name for verdict in verdicts)
    return Proposal(
        record.name, files, wording.commit(essence), wording.body, essence, names, failures, record.by_hand, advice
    )
