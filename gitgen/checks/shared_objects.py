"""The retry would take over no object of another release."""

from collections.abc import Iterator

from gitgen.checks import exact_scenarios
from gitgen.checks.candidate import SPARE_RETRIES, Candidate
from gitgen.checks.check import Check, NameFinding, NotChecked, Note
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.manifests import charts, collisions, objects
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Finding

_REMEDY = (
    "Switch it off for retries with retryValues in gitgen.yaml. "
    "Or, between runs, put the release's name in its name in the chart."
)


def _examine(candidate: Candidate) -> Iterator[Finding | Note]:
    identity, mine, manifest = candidate.retry.identity, candidate.rendered.objects, candidate.layout.manifest
    where = charts.get(candidate.after.built.checkout, candidate.retry.chart).where or manifest
    taken = False
    for other in filter(None, candidate.other_releases.values()):
        if other.name == identity.release_name:
            yield NameFinding(f"the release name {other.name} is taken.", "Change retryName in gitgen.yaml.", manifest)
        if both := sorted(set(collisions.shared(mine, identity.target_namespace, other))):
            taken = True
            problem = (
                f'{candidate.declared.name} and "{other.name}" would both own {some(both)}. '
                "The retry would take it over, and removing the retry would delete it."
            )
            yield NameFinding(problem, _REMEDY, where)
    live = {(workload.kind, workload.name) for workload in candidate.seen.workloads} if candidate.seen else set()
    if not taken and (clashes := [objects.title(item) for item in mine if (item.get("kind"), name_of(item)) in live]):
        yield NameFinding(f"{some(clashes)} is in the cluster already.", _REMEDY, where)
    sources = [*candidate.retry.unseen, *candidate.before.unseen_in_namespace(candidate.others.same_environment)]
    unseen = ", ".join(dict.fromkeys(sources))
    if unseen and candidate.retry.takes_ownership:
        problem = f"{candidate.declared.name} can take over any object that {unseen} makes it share."
        remedy = f"Keep disableTakeOwnership under both install and upgrade. {SPARE_RETRIES}"
        # `verify` also meets retries that were merged without the setting, and those are better left alone.
        yield Finding(problem, remedy, manifest) if candidate.seen else Note(problem)
    candidate.need_all_rendered()
    if unseen:
        raise NotChecked(f"no render shows what depends on {unseen}")


CHECK = Check(
    "it shares no object with another release", _examine, RefusalKind.SHARED_OBJECT, after=exact_scenarios.CHECK
)
