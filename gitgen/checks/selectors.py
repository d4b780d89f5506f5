"""No selector of the retry, such as that of a chaos experiment, reaches pods that are not its own."""

from collections.abc import Iterator

from gitgen.checks import exact_scenarios
from gitgen.checks.candidate import Candidate
from gitgen.checks.check import Check
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.manifests import collisions
from gitgen.manifests.model import Finding
from gitgen.manifests.selectors import selector_of


def _examine(candidate: Candidate) -> Iterator[Finding]:
    retry_objects = candidate.rendered.objects
    namespace = candidate.retry.identity.target_namespace
    for neighbour in candidate.neighbours.rendered:
        if selectors := sorted(set(collisions.reaching(retry_objects, namespace, neighbour))):
            yield Finding(
                f"the selector of {some(selectors)} in {candidate.declared.name} "
                f'would also catch the pods of "{neighbour.name}".',
                "Add a label with the release's name to that selector between runs. "
                "Until then, switch it off for retries with retryValues.",
                candidate.values_file,
            )
    if any(map(selector_of, retry_objects)):
        candidate.neighbours.need_all_rendered()


CHECK = Check(
    "its selectors catch no other release's pods", _examine, RefusalKind.SELECTOR, after=exact_scenarios.CHECK
)
