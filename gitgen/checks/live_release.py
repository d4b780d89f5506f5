"""The HelmRelease or Application in the cluster is the one that git builds, and no patch has made it unsafe.

Git cannot show a patch that another repository applies. The cluster can.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from gitgen.checks.candidate import Candidate
from gitgen.checks.check import Check, NotChecked, Note
from gitgen.core import digests
from gitgen.core.differences import Difference, Origin, Side, fields_that_differ
from gitgen.core.model import Sync
from gitgen.core.paths import Path, dig, leaves, with_leaves
from gitgen.core.redaction import WITHHELD
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.engines.protocol import Risk
from gitgen.engines.release import Release
from gitgen.manifests.kustomizations import without_hash
from gitgen.manifests.model import Document, Finding, ResolvedRelease

CLAIM = "the live release was compared with git, and no commit restarts it"
_ELSEWHERE = "Git does not show this, so look for a patch in another repository, or for an edit in the cluster."


def _tidy(data: Any, defaults: Mapping[str, Any]) -> Any:
    if isinstance(data, list):
        return [_tidy(item, defaults) for item in data]
    if isinstance(data, dict):
        tidy = {key: _tidy(value, defaults) for key, value in data.items()}
        return {
            key: value for key, value in tidy.items() if (value or key == "automated") and defaults.get(key) != value
        }
    # A controller may write 10m back as 10m0s.
    return re.sub(r"(?<=[hm])(0m)?0s$", "", data) if isinstance(data, str) else data


def _live_spec(resolved: ResolvedRelease, live: Document) -> Document:
    """The spec of a live release, with what a snapshot has hidden put back wherever git holds it."""
    guesses = [value for _, value in leaves(digests.with_blocks_as_text(resolved.applied_spec))]
    spec = digests.reveal(live["spec"], dig(live, "metadata", "uid") or "", guesses)
    # The hash of what the engine has decrypted is not git's, and is no difference.
    in_git = {without_hash(name): name for name in resolved.unknown_hashes}

    def as_in_git(path: Path, value: Any) -> Any:
        return in_git.get(without_hash(str(value)), value) if path[-1] == "name" else value

    result: Document = with_leaves(spec, as_in_git)
    return result


def drift(release: Release, live: Document) -> list[str]:
    """A `path: git -> cluster` line for each field that differs. Blocks of values are never shown."""
    if release.definition.is_generator:
        return []  # the base was read from this very object
    engine = release.engine
    specs = (release.base.applied_spec, _live_spec(release.base, live))
    ours, theirs = (_tidy(digests.with_blocks_as_text(spec), engine.spec_defaults) for spec in specs)
    lines = []
    for field in fields_that_differ({"spec": ours}, {"spec": theirs}):
        if "${" in str(field.old):
            continue  # git does not show what fills it
        if any(key in digests.BLOCKS for path, _ in leaves([field.old, field.new], field.steps) for key in path):
            lines.append(f"{field.path} differs")
            continue
        is_a_state = isinstance(field.new, str) and field.new in engine.spec_states
        shown = field.with_live_side(Side.NEW, in_git=is_a_state).shown
        lines.append(Difference(field.path, *shown, Origin.UNEXPLAINED, ()).line)
    return lines


def _unreadable_settings(release: Release, live: Mapping[str, Document]) -> list[str]:
    """The live releases of which a snapshot has hidden a setting, other than values, that git does not hold."""
    names = []
    for resolved in release.attempts.values():
        name = resolved.identity.name
        settings = leaves(_live_spec(resolved, live[name])) if name in live else ()
        if any(value == WITHHELD and path[-1] not in digests.BLOCKS for path, value in settings):
            names.append(name)
    return names


def live_risks(
    release: Release, resolved: ResolvedRelease, live: Document, sync: Sync | None, *wanted: Risk
) -> list[Finding]:
    """Those that the live object has, and the one built from git does not."""
    as_live = replace(resolved, manifest={**resolved.manifest, "spec": _live_spec(resolved, live)}, paused=None)
    known = {finding.problem for finding in release.risks(*wanted, of=resolved, sync=sync)}
    return [
        Finding(f"in the cluster, {finding.problem}", f"{_ELSEWHERE} {finding.remedy}", resolved.file)
        for finding in release.risks(*wanted, of=as_live, sync=sync)
        if finding.problem not in known
    ]


def restarted_in_the_cluster(
    release: Release, live: Mapping[str, Document], syncs: Mapping[str, Sync]
) -> Iterator[Finding]:
    for resolved in release.attempts.values():
        if (name := resolved.identity.name) in live:
            yield from live_risks(release, resolved, live[name], syncs.get(name), Risk.RESTARTS_ON_COMMIT)


def _examine(candidate: Candidate) -> Iterator[Finding | Note]:
    release, live = candidate.before, candidate.live_releases
    if candidate.seen is None:
        raise NotChecked("there is no cluster to compare with")
    yield from restarted_in_the_cluster(release, live, candidate.seen.syncs)
    for number, resolved in release.attempts.items():
        found = live.get(resolved.identity.name)
        risks = live_risks(release, resolved, found, None, Risk.RERUNS) if found else []
        # What patched an earlier retry will patch this one. What patched the base only may.
        yield from (
            risks
            if number
            else (Note(f"{risk.problem} Whatever set that may set it on the retry too") for risk in risks)
        )
    if (base := live.get(release.base.identity.name)) is None:
        raise NotChecked(f"the {release.engine.kind} {release.base.identity.name} cannot be read from the cluster")
    if lines := drift(release, base):
        yield Note(f"the live {release.engine.kind} differs from the one that git builds: {some(lines, 5)}")
    if names := _unreadable_settings(release, live):
        raise NotChecked(f"{some(names)} has settings that git does not hold, and a snapshot does not show those")


CHECK = Check(CLAIM, _examine, RefusalKind.LIVE_RELEASE)
