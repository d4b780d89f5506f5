"""No selector of the retry, such as that of a chaos experiment, reaches pods that are not its own."""

from collections.abc import Iterator

from gitgen.checks import exact_scenarios
from gitgen.checks.candidate import Candidate
from gitgen.checks.check import Check
from gitgen.checks.neighbours import copies_of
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
    if candidate.is_trial:
        yield from _caught_by_other_copies(candidate)
    if any(map(selector_of, retry_objects)):
        candidate.neighbours.need_all_rendered()


def _caught_by_other_copies(candidate: Candidate) -> Iterator[Finding]:
    """Find the copies whose selectors reach this one. Each was proven only against those that came before it."""
    identity = candidate.retry.identity
    namespace = identity.target_namespace
    own = collisions.RenderedRelease(identity.release_name, namespace, candidate.rendered.objects)
    copies = {resolved.identity.release_name for resolved in copies_of(candidate.before)}
    for neighbour in candidate.neighbours.rendered:
        if neighbour.name not in copies:
            continue
        if selectors := sorted(set(collisions.reaching(neighbour.rendered, namespace, own))):
            yield Finding(
                f'the selector of {some(selectors)} in "{neighbour.name}" '
                f"would also catch the pods of {candidate.declared.name}.",
                "Add a label with the release's name to that selector, and try that chart with --chart.",
                candidate.values_file,
            )


CHECK = Check(
    "its selectors catch no other release's pods", _examine, RefusalKind.SELECTOR, after=exact_scenarios.CHECK
)
