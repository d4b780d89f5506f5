"""The record step: from a checked retry to its record, and to the Change that holds both."""

import json
import logging
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from gitgen.assess.assess import Assessment, absent_from_base
from gitgen.assess.plan import Plan
from gitgen.checks import what_ran
from gitgen.core.differences import Origin
from gitgen.core.failure_keys import recorded_key
from gitgen.core.failures import fails_again
from gitgen.core.judge import compact, stop_commands
from gitgen.core.model import Cause
from gitgen.core.naming import short_hash
from gitgen.core.policy import NO_MORE_MEMORY, Decision, Request
from gitgen.core.record_paths import RECORD_NAME, VALUES_NAME
from gitgen.core.records import Base, Retried, RetryRecord, stop_key
from gitgen.core.text import plural, some
from gitgen.core.values import changes
from gitgen.engines.protocol import Risk
from gitgen.ledger import record_files
from gitgen.retry.build import BuiltRetry
from gitgen.retry.change import Change
from gitgen.retry.check import CheckedRetry
from gitgen.retry.messages import Messages
from gitgen.system.tree import Files, blob_id, is_under
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)
FUTILE = "it failed in the same way before, so retrying alone is unlikely to help"


@dataclass(frozen=True)
class Part:
    """One release of a retry. Most retries have one."""

    record: RetryRecord
    files: Files


def _record_of(
    assessment: Assessment, planned: Plan, checked: CheckedRetry, request: Request, endings: Mapping[str, Retried]
) -> RetryRecord:
    built, rendered = checked.built, checked.built.spec.rendered
    release = assessment.release

    resized = {name for each in checked.proof.differences if each.path.endswith(".memory") for name in each.scenarios}

    def unused(owner: str | None) -> list[str]:
        return [
            f"changing {path} changes nothing in the render; check that path" for path in checked.unused.get(owner, ())
        ]

    def retried(decision: Decision) -> Retried:
        verdict, ending = decision.verdict, endings[decision.verdict.name]
        changed = decision.changes or request.chart or built.root != planned.last.root
        futile = [FUTILE] if fails_again(ending, verdict.earlier) and not changed else []
        notes = [*decision.notes, *ending.notes, *futile, *unused(verdict.name)]
        if verdict.outcome.cause is Cause.OOM and not decision.rule and what_ran.CHECK.claim in checked.proof.passed:
            # The plan can only guess from the values. The comparison knows.
            notes = [note for note in notes if note != NO_MORE_MEMORY]
            if verdict.name not in resized:
                notes.append(NO_MORE_MEMORY)
        return replace(
            ending,
            rule=decision.rule,
            together_with=decision.together_with,
            changes=decision.changes,
            notes=tuple(dict.fromkeys(notes)),
        )

    unchecked = (
        [] if rendered else ["made with --no-render: Helm did not check which jobs it starts, or what it shares"]
    )
    forced = request.force or bool(request.under_review and request.under_review.forced)
    # A scenario that last ran before a later retry changed the root gets that change too.
    oldest = min(decision.verdict.attempt for decision in planned.chosen)
    layout = release.layout(built.spec.name)
    blobs = {path: blob_id(data or b"") for path, data in built.files.items() if is_under(path, layout.folder)}
    patched = {
        posixpath.basename(path): blob
        for path, blob in blobs.items()
        if path == layout.patches or layout.is_generated(path)
    }
    values_blob = patched.pop(VALUES_NAME)
    return RetryRecord(
        **assessment.record_fields,
        name=built.spec.name,
        attempt=built.spec.attempt,
        base=Base(release.config.manifest, release.digest, assessment.sync.revision),
        deployed_as=built.identity,
        scenarios=tuple(map(retried, planned.chosen)),
        changes=changes(planned.last.roots.get(oldest, planned.last.root), built.root, "/"),
        differences=checked.proof.differences,
        not_checked=checked.proof.not_checked,
        chart=built.spec.chart,
        retry_values=release.config.retry_values or None,
        by_hand=request != Request(),
        overrides=tuple(map(stop_key, assessment.judgement.run.records.events)) if forced else None,
        rendered=rendered,
        checks=tuple(checked.proof.passed),
        notes=(*unchecked, *checked.proof.notes, *unused(None), *_warnings(assessment, built)),
        values_blob=values_blob,
        other_blobs=patched if release.spec.by_workload else None,
        workloads=checked.workloads,
        supporting=built.supporting,
        others=compact(decision.verdict for decision in planned.decisions if not decision.retry),
    )


def _warnings(assessment: Assessment, built: BuiltRetry) -> Iterator[str]:
    release, deployed = assessment.release, assessment.sync.chart_version
    version = (
        str(release.local_chart.metadata.get("version"))
        if release.local_chart and release.engine.installs_with_helm
        else None
    )
    if deployed and version and deployed.partition("+")[0] != version.partition("+")[0] and not built.spec.chart:
        yield f"the base runs chart {deployed}, and the retry gets {version}, which git holds; --chart chooses another"
    if built.left_out:
        yield f"the retry leaves out {some(built.left_out)}, which its workloads do not name and gitgen cannot judge"
    yield from revived(assessment)


def revived(assessment: Assessment) -> Iterator[str]:
    release = assessment.release
    gone = absent_from_base(assessment.judgement)
    if gone and (exposed := release.risks(Risk.REVIVES_ON_COMMIT, Risk.MAY_REVIVE)):
        yield (
            f"this commit can make {release.engine.title} sync {release.name}, "
            f"which would bring back its missing jobs: {some(gone)}. {exposed[0].remedy}"
        )


def _moves(before: list[str], after: list[str]) -> str:
    groups = {
        "Added": [name for name in after if name not in before],
        "Kept": [name for name in after if name in before],
        "Took out": [name for name in before if name not in after],
    }
    return " ".join(f"{verb} {some(names, 10)}." for verb, names in groups.items() if names)


def part_of(
    assessment: Assessment, planned: Plan, checked: CheckedRetry, request: Request, endings: Mapping[str, Retried]
) -> Part:
    record = _record_of(assessment, planned, checked, request, endings)
    layout, about = (
        assessment.release.layout(record.name),
        f"Why {record.name} exists. gitgen reads this file, so keep it.",
    )
    encoded = record_files.encode(record, about, *layout.comments)
    return Part(record, {**checked.built.files, f"{layout.folder}/{RECORD_NAME}": encoded})


def _as_one(records: Sequence[RetryRecord]) -> RetryRecord:
    """For the messages, which speak of all the parts at once."""

    def joined(field: str) -> tuple[Any, ...]:
        return tuple({repr(item): item for record in records for item in getattr(record, field)}.values())

    fields = {field: joined(field) for field in ("scenarios", "differences", "checks", "not_checked", "notes")}
    return replace(records[0], name=" and ".join(record.name for record in records), **fields)


def _advice(assessment: Assessment, planned: Plan, request: Request) -> Iterator[str]:
    verdicts = [decision.verdict for decision in planned.chosen]
    if left := stop_commands(verdicts):
        yield f"This supersedes {plural(len(left), 'workload')} that may still run. To stop:"
        yield from (f"  {command}" for command in left)
    for attempt in assessment.records.attempts:
        if any(v.attempt == attempt.record.attempt and v.outcome.cause is Cause.NOT_APPLIED for v in verdicts):
            yield f"{attempt.record.name} may yet be applied, and would run them too. Revert its commit to stop it."
    if request.under_review:
        yield _moves(list(request.under_review.entries), [verdict.name for verdict in verdicts])


def record(
    workspace: Workspace, assessment: Assessment, planned: Plan, parts: Sequence[Part], request: Request
) -> Change:
    record = _as_one([part.record for part in parts])
    for each in (each for each in record.differences if each.source is Origin.UNEXPLAINED):
        log.warning("%s will not run what failed: %s", record.name, each.describe(len(record.scenarios)))
    for note in record.notes:
        log.warning("%s", note)
    for note in dict.fromkeys(note for retried in record.scenarios for note in retried.notes):
        log.warning("%s: %s", some([retried.name for retried in record.scenarios if note in retried.notes]), note)
    failures = tuple(recorded_key(retried, record.run) for retried in record.scenarios)
    files = {path: data for part in parts for path, data in part.files.items()}
    blobs = {p: blob_id(data or b"") for p, data in files.items() if not p.endswith(f"/{RECORD_NAME}")}
    plan_hash = short_hash(json.dumps([failures, blobs, record.base.digest], sort_keys=True), 12)
    messages = Messages(workspace, assessment, planned, record)
    return Change(
        name=parts[0].record.name,
        files=files,
        message=messages.commit(plan_hash),
        body=messages.body,
        plan_hash=plan_hash,
        scenarios=tuple(retried.name for retried in record.scenarios),
        failures=failures,
        by_hand=record.by_hand,
        advice=tuple(_advice(assessment, planned, request)),
        differences=record.differences,
        checks=record.checks,
        not_checked=record.not_checked,
        proved=tuple(part.record.name for part in parts),
    )
