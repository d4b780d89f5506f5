"""Whether a commit leaves the releases that already run alone."""

from collections.abc import Iterator, Mapping, Sequence

from gitgen.checks import synced_jobs
from gitgen.checks.candidate import Candidate
from gitgen.checks.check import Check
from gitgen.checks.results import NotChecked
from gitgen.core.model import Sync
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.engines.protocol import Risk
from gitgen.manifests import objects
from gitgen.manifests.model import Finding
from gitgen.picking.release import Release


def on_its_branch(release: Release, others: Sequence[Release]) -> list[Release]:
    """Those of the others that a commit to the release's branch may reach, each as it would then be read."""
    branches = release.on_any_possible_branch.built.branches
    return [other.on_any_possible_branch for other in others if not other.built.branches.isdisjoint(branches)]


def restarted_by_any_commit(
    release: Release, others: Sequence[Release], syncs: Mapping[str, Sync]
) -> Iterator[Finding]:
    """Find the settings that turn any commit to the release's branch into a restart of one of the others."""
    for other in on_its_branch(release, others):
        for resolved in other.attempts.values():
            yield from other.risks(Risk.RESTARTS_ON_COMMIT, of=resolved, sync=syncs.get(resolved.identity.name))


def altered(before: Release, after: Release) -> Iterator[Finding]:
    """Find the attempts whose built manifest, values or chart differ between the two."""
    new_attempts = after.attempts
    for number, old in before.attempts.items():
        new = new_attempts.get(number)
        if new and before.built.checkout.fingerprint(old) != after.built.checkout.fingerprint(new):
            yield Finding(
                f'this commit would change "{old.identity.name}", and upgrading it restarts its jobs.',
                "Undo any edit to it. If a glob in its values or its chart's folder takes in the retry's files, "
                "narrow the glob or set `overlay` in gitgen.yaml to another folder.",
                old.file,
            )


def random_workloads(release: Release) -> Iterator[Finding]:
    """Find a base whose workloads differ from render to render, under an engine that renders for each commit."""
    risks = release.risks(Risk.REVIVES_ON_COMMIT)
    if not risks:
        return
    base = release.base
    kinds = release.config.known_kinds
    release.start_render(base)  # so that the two render side by side
    second = objects.workloads(release.render(base, again=True).objects, kinds)
    first = objects.workloads(release.render(base).objects, kinds)
    if first != second:
        problem = (
            "the chart renders different workloads each time, "
            f'so {release.engine.title} replaces those of "{base.identity.name}" on every commit.'
        )
        yield Finding(problem, risks[0].remedy, base.file)


def _examine(candidate: Candidate) -> Iterator[Finding]:
    before = candidate.before
    others = candidate.others
    syncs = candidate.observation.syncs if candidate.observation else {}
    everyone = [before, *others.same_environment, *others.other_environments]
    findings = [*restarted_by_any_commit(before, everyone, syncs), *altered(before, candidate.after)]
    if findings:
        yield from findings
        return
    reached = on_its_branch(before, everyone)
    synced = synced_jobs.examine(before, reached, syncs, candidate.live_releases, render=candidate.render)
    yield from synced.findings
    if candidate.render:
        yield from random_workloads(before)
    if synced.unrendered:
        raise NotChecked(synced.doubt)
    if not before.known:
        raise NotChecked(f"git does not hold the base, since an {before.engine.generator_kind} makes it")
    candidate.need_build()
    if others.unreadable:
        raise NotChecked(f"{some(list(others.unreadable))} could not be read from git")


CHECK = Check("the base and earlier retries are unchanged", _examine, RefusalKind.RESTARTS)
