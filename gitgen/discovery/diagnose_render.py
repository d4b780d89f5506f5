"""What `doctor` says about gitgen's render of a base, by comparing it with the base that runs."""

from collections.abc import Iterator

from gitgen.assess.assessment import Assessment
from gitgen.checks.imitation import Imitation, compare_base, paths_in
from gitgen.core.text import plural, some
from gitgen.core.verdicts import may_be_retried
from gitgen.discovery.diagnosis import Diagnosis, Level
from gitgen.picking.release import Release

_MOST_COMPARED = 200  # scenarios


def diagnose_render(assessment: Assessment, subject: str) -> Iterator[Diagnosis]:
    """Say whether the render gives the names and the specs that the cluster has, and from which chart."""
    judgement = assessment.judgement
    if not judgement.workloads.get(0) or judgement.restarting:
        return  # there is nothing to compare with, or it is about to be replaced
    # Those that may be retried come first, since a snapshot has the specs of no others.
    scenarios = dict.fromkeys(verdict.name for verdict in (*may_be_retried(judgement.verdicts), *judgement.verdicts))
    imitation = compare_base(assessment, list(scenarios)[:_MOST_COMPARED])
    yield from _earlier_chart(imitation.release, subject)
    yield _unnamed(assessment, subject) or _fit(imitation, assessment, subject)


def _earlier_chart(release: Release, subject: str) -> Iterator[Diagnosis]:
    revision = release.as_built.revision
    if revision and release.base.chart.kind == "git":
        detail = f"it runs the chart of the commit {revision[:12]}, and the chart has changed in git since"
        fix = f"Give `retry` --chart {revision[:12]} to run what failed. Have the new chart deployed between runs."
        yield Diagnosis(Level.NOTE, subject, detail, fix)


def _unnamed(assessment: Assessment, subject: str) -> Diagnosis | None:
    """Find the base's workloads that no render names, where only names tell the scenarios apart."""
    release = assessment.release
    if release.spec.naming_label:
        return None
    scenarios = set(release.owners.values())
    workloads = assessment.judgement.workloads[0]
    names = [workload.name for workload in workloads if workload.scenario not in scenarios and not workload.leaving]
    if not names:
        return None
    detail = f"gitgen's render is not what {release.engine.title} deployed: it has no {some(names)} to judge or retry"
    fix = (
        "If a change in git is not applied yet, wait for that. Otherwise keep `lookup` and the cluster's version out "
        "of the names, or give each workload a label that names its entry in the values."
    )
    return Diagnosis(Level.PROBLEM, subject, detail, fix)


def _fit(imitation: Imitation, assessment: Assessment, subject: str) -> Diagnosis:
    engine = assessment.release.engine.title
    if imitation.warning:
        fix = "Look for `lookup`, the cluster's version or a webhook. List a harmless field in ignoreDifferences."
        return Diagnosis(Level.NOTE, subject, imitation.warning, fix)
    if imitation.misfits:
        detail = f"the base that runs differs from gitgen's render in {paths_in(imitation.misfits)}"
        fix = "Values that gitgen cannot see may be the cause, or a change in git that is not deployed."
        return Diagnosis(Level.NOTE, subject, detail, fix)
    if imitation.compared:
        count = plural(imitation.compared, "scenario")
        return Diagnosis(Level.OK, subject, f"gitgen's render is what {engine} deployed, in the {count} compared")
    why = "no workload's spec could be compared with one"
    if assessment.builds.reported is None:
        why = f"{engine} does not say which chart it deployed"
    return Diagnosis(Level.NOT_CHECKED, subject, f"whether gitgen's render is {engine}'s: {why}")
