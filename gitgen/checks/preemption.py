"""A trial cannot push the suite's jobs out, be they running now or yet to come."""

from collections.abc import Iterator, Sequence

from gitgen.assess.priorities import priorities_of
from gitgen.checks import exact_scenarios
from gitgen.checks.candidate import Candidate
from gitgen.checks.check import Check
from gitgen.checks.results import NotChecked
from gitgen.cluster.preemption import Priority, could_preempt
from gitgen.core.refusals import RefusalKind
from gitgen.manifests import objects
from gitgen.manifests.model import Document, Finding

_ANY_PRIORITY = (None,)  # tonight's jobs count too, so those that run now set no bound


def _examine(candidate: Candidate) -> Iterator[Finding]:
    release = candidate.before
    own = _priorities_in(candidate.rendered.objects)
    of_the_suite = _priorities_in(release.render(release.deployed, outline=True).objects) or [Priority()]
    unlike = [(new, old) for new in own for old in of_the_suite if new != old]
    if not unlike:
        return
    if candidate.read_priorities is None:
        raise NotChecked("its priority is not that of all the suite's jobs, and only a cluster shows which is higher")
    classes = candidate.read_priorities()
    for new, old in unlike:
        if reason := could_preempt(new, old, _ANY_PRIORITY, classes, release.namespace):
            yield Finding(
                f"{candidate.declared.name} has a higher priority than some jobs of {release.name}, and {reason} them.",
                "With --set, give it the lowest priority of the suite, or a class with `preemptionPolicy: Never`.",
                candidate.values_file,
            )
            return


def _priorities_in(rendered: Sequence[Document]) -> list[Priority]:
    """Each priority that some of these objects' pods have."""
    with_pods = [item for item in rendered if any(objects.pod_templates(item))]
    return list(dict.fromkeys(priority for item in with_pods for priority in priorities_of(item)))


CHECK = Check("it cannot preempt the suite's jobs", _examine, RefusalKind.PREEMPTS, after=exact_scenarios.CHECK)
