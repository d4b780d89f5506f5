"""The HelmRelease or Application in the cluster is the one that git builds, and no patch has made it unsafe.

Git cannot show a patch that another repository applies. The cluster can.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from gitgen.checks.candidate import Candidate
from gitgen.checks.check import Check
from gitgen.checks.live_spec import drift, has_hidden_setting, live_spec
from gitgen.checks.results import NotChecked, Note, Remark
from gitgen.core.model import Sync
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.engines.protocol import Risk
from gitgen.manifests.model import Document, Finding, ResolvedRelease
from gitgen.picking.release import Release

_ELSEWHERE = "Git does not show this, so look for a patch in another repository, or for an edit in the cluster."


def live_risks(
    release: Release, resolved: ResolvedRelease, live: Document, sync: Sync | None, *wanted: Risk
) -> list[Finding]:
    """Find the risky settings that the live object has, and the one built from git does not."""
    manifest = {**resolved.manifest, "spec": live_spec(resolved, live)}
    as_live = replace(resolved, manifest=manifest, paused=None)
    in_git = {finding.problem for finding in release.risks(*wanted, of=resolved, sync=sync)}
    return [
        Finding(f"in the cluster, {finding.problem}", f"{_ELSEWHERE} {finding.remedy}", resolved.file)
        for finding in release.risks(*wanted, of=as_live, sync=sync)
        if finding.problem not in in_git
    ]


def restarted_in_the_cluster(
    release: Release, live: Mapping[str, Document], syncs: Mapping[str, Sync]
) -> Iterator[Finding]:
    """Find the live settings by which any commit would restart the base or one of its retries."""
    for resolved in release.attempts.values():
        name = resolved.identity.name
        if name in live:
            yield from live_risks(release, resolved, live[name], syncs.get(name), Risk.RESTARTS_ON_COMMIT)


def _rerun_in_the_cluster(release: Release, live: Mapping[str, Document]) -> Iterator[Finding | Note]:
    """Find the live settings that run jobs again.

    What patched an earlier retry will patch this one, so that is a finding. What patched the base only may.
    """
    for attempt, resolved in release.attempts.items():
        document = live.get(resolved.identity.name)
        if not document:
            continue
        for risk in live_risks(release, resolved, document, None, Risk.RERUNS):
            if attempt == 0:
                yield Note(f"{risk.problem} Whatever set that may set it on the retry too")
            else:
                yield risk


def _with_hidden_settings(release: Release, live: Mapping[str, Document]) -> list[str]:
    """Name the live releases of which a snapshot does not show every setting."""
    names = []
    for resolved in release.attempts.values():
        name = resolved.identity.name
        if name in live and has_hidden_setting(resolved, live[name]):
            names.append(name)
    return names


def _examine(candidate: Candidate) -> Iterator[Remark]:
    observation = candidate.need_cluster()
    release = candidate.before
    live = candidate.live_releases
    yield from restarted_in_the_cluster(release, live, observation.syncs)
    yield from _rerun_in_the_cluster(release, live)
    base_name = release.base.identity.name
    if base_name not in live:
        raise NotChecked(f"the {release.engine.kind} {base_name} cannot be read from the cluster")
    if lines := drift(release, live[base_name]):
        yield Note(f"the live {release.engine.kind} differs from the one that git builds: {some(lines, 5)}")
    if names := _with_hidden_settings(release, live):
        raise NotChecked(f"a snapshot does not show those settings of {some(names)} that git does not hold")


CHECK = Check("the live release was compared with git, and no commit restarts it", _examine, RefusalKind.LIVE_RELEASE)
