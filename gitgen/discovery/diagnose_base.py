"""What `doctor` says about a base from git alone."""

import fnmatch
from collections.abc import Iterator, Sequence

from gitgen.checks import applied, containers, copyable, others_unchanged
from gitgen.core.errors import GitgenError, UsageError
from gitgen.core.retry_names import RetryNames, example_name
from gitgen.core.text import plural, some
from gitgen.discovery.diagnosis import Diagnosis, Level, diagnosis_of, way_out
from gitgen.discovery.sample_retry import check_sample_retry
from gitgen.engines.protocol import Risk
from gitgen.manifests import objects
from gitgen.manifests.model import Document, Finding
from gitgen.picking import unknown_kinds
from gitgen.picking.release import Release


def diagnose_base(release: Release, subject: str, names: RetryNames, next_attempt: int) -> Iterator[Diagnosis]:
    """Count the scenarios, find what would harm them or refuse a retry, and say what git does not show."""
    yield from _scenarios(release, subject)
    problems = _problems_in_settings(release)
    notes = release.risks(Risk.MAY_REVIVE)
    try:
        workloads = objects.workloads(release.render(release.base).objects, release.config.known_kinds)
        problems += _problems_in_render(release, workloads, names, next_attempt)
        notes += containers.unnamed_tests(release.spec.containers, workloads, release.base.file)
        notes += _notes_on_what_is_not_judged(release)
    except UsageError as error:
        problems.append(Finding(error.problem, "Without a render, `retry` needs --no-render.", release.base.file))
    for finding in problems:
        yield diagnosis_of(finding, Level.PROBLEM, subject)
    for finding in notes:
        yield diagnosis_of(finding, Level.NOTE, subject)
    if release.entries and not problems:
        detail = "it renders, a sample retry does too, and git holds no setting that restarts jobs"
        yield Diagnosis(Level.OK, subject, detail)
    if doubt := applied.unknown_applier(release):
        yield Diagnosis(Level.NOT_CHECKED, subject, f"whether a retry would be applied: {doubt}")
    for finding in release.risks(Risk.MAY_NEVER_SYNC):
        yield diagnosis_of(finding, Level.NOT_CHECKED, subject)
    if release.base.unseen:
        yield Diagnosis(Level.NOT_CHECKED, subject, f"the values in {', '.join(release.base.unseen)}")


def diagnose_next_run(obstacle: GitgenError | None, subject: str) -> Diagnosis:
    """Say whether `start` can begin a new run, given the error that it would end with, if any."""
    if obstacle is None:
        return Diagnosis(Level.OK, subject, "`gitgen start` can begin a new run")
    fix = " ".join(way_out(obstacle).split())
    return Diagnosis(Level.NOTE, subject, f"`gitgen start` cannot begin a new run: {obstacle.problem}", fix or None)


def _scenarios(release: Release, subject: str) -> Iterator[Diagnosis]:
    idle = release.idle_entries
    count = plural(len(release.entries) - len(idle), "scenario")
    level = Level.OK if release.entries else Level.NOT_CHECKED
    yield Diagnosis(level, subject, f"{count} {release.picking.place}, in the namespace {release.namespace}")
    if idle:
        detail = f"these entries make no workload, so they are no scenarios: {some(sorted(idle))}"
        yield Diagnosis(Level.NOTE, subject, detail)


def _problems_in_settings(release: Release) -> list[Finding]:
    retry_layout = release.layout(example_name(release.config.retry_name, release.name))
    return [
        *release.risks(Risk.RESTARTS_ON_COMMIT, Risk.RERUNS, Risk.REVIVES_ON_COMMIT),
        *applied.misplaced(release, retry_layout),
        *copyable.findings(release),
    ]


def _problems_in_render(
    release: Release, workloads: Sequence[Document], names: RetryNames, next_attempt: int
) -> Iterator[Finding]:
    file = release.base.file
    yield from others_unchanged.random_workloads(release)
    yield from release.risks(Risk.RENDER_RERUNS)
    yield from containers.unknown_names(release.spec.containers, workloads, file)
    if without_workload := _without_workload(release):
        yield _no_workload(release, without_workload)
    elif release.entries:
        yield from check_sample_retry(release, names, next_attempt)
    if short_lived := list(filter(objects.expiry_field, workloads)):
        fields = " or ".join(sorted({str(objects.expiry_field(workload)) for workload in short_lived}))
        titles = list(map(objects.title, short_lived))
        yield Finding(
            f"{fields} erases the results of {some(titles, 2)}, which then show as missing.",
            "Keep `gitgen watch` running. Or remove it between runs, and let `gitgen finish` clean up.",
            file,
        )


def _without_workload(release: Release) -> list[str]:
    """The scenarios for which the render has nothing that gitgen can judge."""
    return sorted(release.entries.keys() - release.idle_entries - set(release.owners.values()))


def _unknown_behind(release: Release, scenarios: Sequence[str]) -> list[unknown_kinds.Unknown]:
    unknown = unknown_kinds.possible_tests(release.built_base)
    return list(dict.fromkeys(item for name in scenarios for item in unknown_kinds.behind(name, unknown)))


def _no_workload(release: Release, scenarios: list[str]) -> Finding:
    file = release.base.file
    if unknown := _unknown_behind(release, scenarios):
        return Finding(f"{unknown_kinds.describe(unknown)}.", unknown_kinds.REMEDY, file)
    remedy = "Check scenarios.label and `kinds` in gitgen.yaml, or have `gitgen init` write it again."
    if label := release.spec.naming_label:
        return Finding(f'no workload has the label "{label}" for {some(scenarios)}.', remedy, file)
    return Finding(f"{some(scenarios)} makes no workload.", remedy, file)


def _notes_on_what_is_not_judged(release: Release) -> Iterator[Finding]:
    """Name what is of an unknown kind and no scenario's, and what `scenarios.ignore` does and does not match."""
    base = release.built_base
    file = release.base.file
    of_scenarios = _unknown_behind(release, _without_workload(release))
    if others := [item for item in unknown_kinds.possible_tests(base) if item not in of_scenarios]:
        yield Finding(f"{unknown_kinds.describe(others)}.", unknown_kinds.REMEDY, file)
    ignored = base.ignored_among(release.render(release.base).objects)
    if ignored:
        yield Finding(f"scenarios.ignore keeps {some(list(map(objects.title, ignored)))} from being judged.", "", file)
    names = list(map(objects.workload_name, ignored))
    if unmatched := [glob for glob in release.spec.ignore if not fnmatch.filter(names, glob)]:
        remedy = "Give a glob for a workload's whole name, as kubectl shows it."
        yield Finding(f"in scenarios.ignore, {some(unmatched)} matches no workload.", remedy, file)
