"""What `cancel`, `finish` and `start` share: a commit with a record in `<release>-runs/`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gitgen.assess.assessment import Assessment
from gitgen.checks import copyable, live_release, others_unchanged, synced_jobs
from gitgen.core.naming import short_hash
from gitgen.core.record_paths import runs_folder
from gitgen.core.records import Unchecked
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import inert, one_line
from gitgen.ledger import record_files
from gitgen.manifests.refusal import refusal
from gitgen.picking.release import Release
from gitgen.retry.change import Change
from gitgen.retry.revival import revival_warnings
from gitgen.system.tree import Files, Tree
from gitgen.views.trailers import with_trailers
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)
MOST_LINES = 100


@dataclass(frozen=True, kw_only=True)
class RunCommit:
    """What such a commit is to say and to hold."""

    name: str  # the last part of its branch
    records: Mapping[str, record_files.AnyRecord]  # by the part of the file's name that follows the run's id
    subject: str
    lines: Sequence[str]  # listed below the subject
    edits: Files = field(default_factory=dict)  # beside the records
    restarts_base: bool = False  # on purpose
    scenarios: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()
    not_checked: tuple[Unchecked, ...] = ()

    @property
    def plan_hash(self) -> str:
        return short_hash(repr([self.subject, list(self.lines), sorted(self.edits.items())]), 12)

    @property
    def message(self) -> str:
        """The commit message, without its trailers."""
        listed = [f"- {inert(one_line(line))}" for line in self._first_lines]
        return "\n".join([inert(one_line(self.subject)), "", *listed])

    @property
    def notes(self) -> tuple[str, ...]:
        """What its pull request says below the message."""
        return (*(f"Not checked: {unchecked}" for unchecked in self.not_checked), *self.advice)[:MOST_LINES]

    @property
    def _first_lines(self) -> Sequence[str]:
        if len(self.lines) <= MOST_LINES:
            return self.lines
        return [*self.lines[:MOST_LINES], f"and {len(self.lines) - MOST_LINES} more"]


def change_of(workspace: Workspace, assessment: Assessment, commit: RunCommit) -> Change:
    """Make the commit's files and messages. Like a retry, it is refused if it would restart any job."""
    release = assessment.release
    files = _files(release, assessment.judgement.run.id, commit)
    encrypted = list(copyable.ciphertext_in(release, files))
    if encrypted:
        raise refusal("an edit would break the checksum that SOPS keeps of a file.", encrypted)
    _check_restarts_nothing(workspace, assessment, files, restarts_base=commit.restarts_base)
    if not commit.restarts_base:
        for warning in revival_warnings(release, assessment.judgement):
            log.warning("%s", warning)
    return Change(
        name=commit.name,
        files=files,
        message=with_trailers(
            commit.message,
            release.name,
            assessment.target.environment.name,
            assessment.judgement.run.id,
            commit.plan_hash,
        ),
        notes=commit.notes,
        plan_hash=commit.plan_hash,
        scenarios=commit.scenarios,
        advice=commit.advice,
        not_checked=commit.not_checked,
    )


def _files(release: Release, run: str, commit: RunCommit) -> Files:
    """The records and the edits, without any that would leave a file as it is."""
    tree = release.built.tree
    folder = runs_folder(release.config.folder, release.name)
    comments = ("A record that gitgen reads, so keep it.", *release.layout(commit.name).comments)
    files: dict[str, bytes | None] = {}
    for name, record in commit.records.items():
        files[f"{folder}/{run}-{name}.yaml"] = record_files.encode(record, *comments)
    for path, content in release.engine.records_only(folder).items():
        if not tree.has(path):
            files[path] = content
    files.update(commit.edits)
    return {path: content for path, content in files.items() if content != _content(tree, path)}


def _content(tree: Tree, path: str) -> bytes | None:
    return tree.read(path) if tree.has(path) else None


def _check_restarts_nothing(workspace: Workspace, assessment: Assessment, files: Files, *, restarts_base: bool) -> None:
    """Refuse if the files, or the mere fact of a commit, would restart a release that is to be left alone."""
    release = assessment.release
    syncs = assessment.observation.syncs
    others = workspace.releases.others(assessment.target, assessment.commit)
    spared = [*others.same_environment, *others.other_environments]
    if not restarts_base:
        spared.append(release)

    findings = list(others_unchanged.restarted_by_any_commit(release, spared, syncs))
    live = {} if restarts_base else assessment.cluster.live_releases()
    findings += live_release.restarted_in_the_cluster(release, live, syncs)
    reached = others_unchanged.on_its_branch(release, spared)
    synced = synced_jobs.examine(release, reached, syncs, live, render=True)
    findings += synced.findings
    for before in spared:
        findings += others_unchanged.altered(before, before.after(files, run_kustomize=False))
    if findings:
        raise refusal("this commit would restart jobs.", findings, RefusalKind.RESTARTS)
    if synced.unrendered:
        log.warning("not checked: %s", synced.doubt)
