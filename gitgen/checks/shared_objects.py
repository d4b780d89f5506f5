"""The retry would take over no object of another release."""

from collections.abc import Iterator, Sequence

from gitgen.checks import exact_scenarios
from gitgen.checks.candidate import SPARE_RETRIES, Candidate
from gitgen.checks.check import Check
from gitgen.checks.results import Mend, Mendable, NotChecked, Note, Remark
from gitgen.core.model import Observation
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.manifests import collisions, objects
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Document, Finding

_REMEDY = (
    "Switch it off for retries with retryValues in gitgen.yaml. "
    "Or, between runs, put the release's name in its name in the chart."
)


def _examine(candidate: Candidate) -> Iterator[Remark]:
    clashes = list(_name_clashes(candidate))
    for finding in clashes:
        yield Mendable(finding, Mend.ANOTHER_NAME)
    if not clashes and (live := _already_in_the_cluster(candidate.rendered.objects, candidate.observation)):
        # Another name is no way out of this, since the same job could then run twice.
        yield Finding(f"{some(live)} is in the cluster already.", _REMEDY, _chart_file(candidate))
    unseen = _unseen_sources(candidate)
    if unseen and candidate.retry.takes_ownership:
        problem = f"{candidate.declared.name} can take over any object that {unseen} makes it share."
        if candidate.observation:
            remedy = f"Keep disableTakeOwnership under both install and upgrade. {SPARE_RETRIES}"
            yield Finding(problem, remedy, candidate.layout.manifest)
        else:
            # `verify` also meets retries that were merged without the setting, and those are better left alone.
            yield Note(problem)
    candidate.neighbours.need_all_rendered()
    if unseen:
        raise NotChecked(f"no render shows what depends on {unseen}")


def _name_clashes(candidate: Candidate) -> Iterator[Finding]:
    """Find the names of the retry, and of its objects, that another release has already."""
    identity = candidate.retry.identity
    retry_objects = candidate.rendered.objects
    manifest = candidate.layout.manifest
    for neighbour in candidate.neighbours.rendered:
        if neighbour.name == identity.release_name:
            yield Finding(f"the release name {neighbour.name} is taken.", "Change retryName in gitgen.yaml.", manifest)
        if shared := sorted(set(collisions.shared(retry_objects, identity.target_namespace, neighbour))):
            problem = (
                f'{candidate.declared.name} and "{neighbour.name}" would both own {some(shared)}. '
                "The retry would take it over, and removing the retry would delete it."
            )
            yield Finding(problem, _REMEDY, _chart_file(candidate))


def _chart_file(candidate: Candidate) -> str:
    return candidate.after.built.checkout.chart(candidate.retry.chart).where or candidate.layout.manifest


def _already_in_the_cluster(retry_objects: Sequence[Document], observation: Observation | None) -> list[str]:
    """The titles of the objects that have the kind and the name of a live workload."""
    if observation is None:
        return []
    live = {(workload.full_kind or workload.kind, workload.name) for workload in observation.workloads}
    return [objects.title(item) for item in retry_objects if (objects.kind_of(item), name_of(item)) in live]


def _unseen_sources(candidate: Candidate) -> str:
    """List the sources of values that no render shows, for the retry and for the releases in its namespace."""
    sources = [*candidate.retry.unseen, *candidate.before.unseen_in_namespace(candidate.others.same_environment)]
    return ", ".join(dict.fromkeys(sources))


CHECK = Check(
    "it shares no object with another release", _examine, RefusalKind.SHARED_OBJECT, after=exact_scenarios.CHECK
)
