"""No selector of the retry, such as that of a chaos experiment, reaches pods that are not its own."""

from collections.abc import Iterator

from gitgen.checks import exact_scenarios
from gitgen.checks.candidate import Candidate
from gitgen.checks.check import Check
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.manifests import collisions, objects
from gitgen.manifests.model import Finding


def _examine(candidate: Candidate) -> Iterator[Finding]:
    mine, namespace = candidate.rendered.objects, candidate.retry.identity.target_namespace
    for other in filter(None, candidate.other_releases.values()):
        if selectors := sorted(set(collisions.reaching(mine, namespace, other))):
            yield Finding(
                f"the selector of {some(selectors)} in {candidate.declared.name} "
                f'would also catch the pods of "{other.name}".',
                "Add a label with the release's name to that selector between runs. "
                "Until then, switch it off for retries with retryValues.",
                candidate.values_file,
            )
    if any(map(objects.selector_of, mine)):
        candidate.need_all_rendered()


CHECK = Check(
    "its selectors catch no other release's pods", _examine, RefusalKind.SELECTOR, after=exact_scenarios.CHECK
)
