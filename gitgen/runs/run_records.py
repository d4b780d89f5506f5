"""What `cancel`, `finish` and `start` share: a commit with a record in `<release>-runs/`."""

import logging
from collections.abc import Mapping, Sequence

from gitgen.assess.assess import Assessment
from gitgen.assess.specs import live_releases
from gitgen.checks import copyable, live_release, others_unchanged
from gitgen.core.naming import short_hash
from gitgen.core.record_paths import runs_folder
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import inert, markdown, one_line
from gitgen.ledger import record_files
from gitgen.manifests.refusal import refusal
from gitgen.retry.change import Change
from gitgen.retry.messages import with_trailers
from gitgen.retry.record import revived
from gitgen.system.tree import Files
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)
MOST_LINES = 100


def change_of(
    workspace: Workspace,
    assessment: Assessment,
    name: str,
    records: Mapping[str, record_files.AnyRecord],
    subject: str,
    lines: Sequence[str],
    *,
    edits: Files | None = None,
    restarts_base: bool = False,
    scenarios: tuple[str, ...] = (),
    advice: tuple[str, ...] = (),
) -> Change:
    """Like a retry, such a commit is refused if it would restart any job."""
    release = assessment.release
    folder = runs_folder(release.config.folder, release.name)
    comments = ("A record that gitgen reads, so keep it.", *release.layout(name).comments)
    files: dict[str, bytes | None] = {
        f"{folder}/{assessment.judgement.run.id}-{ending}.yaml": record_files.encode(record, *comments)
        for ending, record in records.items()
    }
    tree = release.built.tree
    files |= {
        **{path: data for path, data in release.engine.records_only(folder).items() if not tree.has(path)},
        **(edits or {}),
    }
    files = {path: data for path, data in files.items() if data != (tree.read(path) if tree.has(path) else None)}
    if encrypted := list(copyable.ciphertext_in(release, files)):
        raise refusal("an edit would break the checksum that SOPS keeps of a file.", encrypted)
    others, syncs = workspace.releases.others(assessment.target, assessment.commit), assessment.seen.syncs
    spared = [*others.same_environment, *others.other_environments, *([] if restarts_base else [release])]
    findings = list(others_unchanged.restarted_by_any_commit(release, spared, syncs))
    if not restarts_base:
        findings += live_release.restarted_in_the_cluster(release, live_releases(workspace, assessment), syncs)
    findings += [
        finding for each in spared for finding in others_unchanged.altered(each, each.after(files, run_kustomize=False))
    ]
    if findings:
        raise refusal("this commit would restart jobs.", findings, RefusalKind.RESTARTS)
    if not restarts_base:
        for warning in revived(assessment):
            log.warning("%s", warning)
    shown = [*lines[:MOST_LINES], *([f"and {len(lines) - MOST_LINES} more"] if len(lines) > MOST_LINES else [])]
    plan_hash = short_hash(repr([subject, lines, sorted((edits or {}).items())]), 12)
    message = with_trailers(
        "\n".join([inert(one_line(subject)), "", *(f"- {inert(one_line(line))}" for line in shown)]),
        assessment,
        plan_hash,
    )
    body = "\n".join(
        [*(f"- {markdown(line)}" for line in shown), "", *(markdown(line) + "\n" for line in advice[:MOST_LINES])]
    )
    return Change(
        name=name,
        files=files,
        message=message,
        body=lambda limit: body[: limit // 4],
        plan_hash=plan_hash,
        scenarios=scenarios,
        advice=advice,
    )
