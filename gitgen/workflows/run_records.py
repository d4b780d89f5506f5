"""What `cancel`, `finish` and `start` share: a commit with a record in `<release>-runs/`."""

import logging
from collections.abc import Mapping, Sequence

from gitgen.core.naming import short_hash
from gitgen.core.text import inert, markdown, one_line
from gitgen.delivery import safety
from gitgen.delivery.release import Release
from gitgen.ledger import record_files
from gitgen.system.tree import Files
from gitgen.workflows.drafting import neighbours, refusal
from gitgen.workflows.proposal import Proposal
from gitgen.workflows.recording import revived
from gitgen.workflows.survey import Survey
from gitgen.workflows.wording import with_trailers
from gitgen.workflows.workspace import Workspace

log = logging.getLogger(__name__)
MOST_LINES = 100


def propose(
    workspace: Workspace,
    found: Survey,
    name: str,
    records: Mapping[str, record_files.AnyRecord],
    subject: str,
    lines: Sequence[str],
    *,
    edits: Files | None = None,
    restarts_base: bool = False,
    scenarios: tuple[str, ...] = (),
    advice: tuple[str, ...] = (),
) -> Proposal:
    """Like a retry, such a commit is refused if it would restart any job."""
    release = found.release
    found.check_not_behind()
    folder = record_files.runs_folder(release.config.folder, release.name)
    comments = ("A record that gitgen reads, so keep it.", *release.layout(name).comments)
    files: dict[str, bytes | None] = {
        f"{folder}/{found.judgement.run.id}-{ending}.yaml": record_files.encode(record, *comments)
        for ending, record in records.items()
    }
    tree = release.site.tree
    files |= {
        **{path: data for path, data in release.engine.records_only(folder).items() if not tree.has(path)},
        **(edits or {}),
    }
    files = {path: data for path, data in files.items() if data != (tree.read(path) if tree.has(path) else None)}
    spared: list[Release] = [*neighbours(workspace, found, with_retries=False), *([] if restarts_base else [release])]
    findings = list(
        safety.disturbances(release, [*spared, *workspace.distant(found.target, found.commit)], found.seen.syncs)
    )
    findings += [finding for each in spared for finding in safety.altered(each, each.after(files, for_real=False))]
    if findings:
        raise refusal("this commit would restart jobs.", findings)
    for warning in () if restarts_base else revived(found):
        log.warning("%s", warning)
    shown = [*lines[:MOST_LINES], *([f"and {len(lines) - MOST_LINES} more"] if len(lines) > MOST_LINES else [])]
    essence = short_hash(repr([subject, lines, sorted((edits or {}).items())]), 12)
    message = with_trailers(
        "\n".join([inert(one_line(subject)), "", *(f"- {inert(one_line(line))}" for line in shown)]), found, essence
    )
    body = "\n".join(
        [*(f"- {markdown(line)}" for line in shown), "", *(markdown(line) + "\n" for line in advice[:MOST_LINES])]
    )
    return Proposal(name, files, message, lambda limit: body[: limit // 4], essence, scenarios, advice=advice)
