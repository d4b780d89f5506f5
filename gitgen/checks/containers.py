"""Whether gitgen can tell which container of a base is the test."""

from collections.abc import Iterator, Sequence

from gitgen.core.paths import dig
from gitgen.core.text import some
from gitgen.manifests import objects
from gitgen.manifests.model import Document, Finding

_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"


def _pod_templates(workloads: Sequence[Document]) -> Iterator[Document]:
    for workload in workloads:
        yield from objects.pod_templates(workload)


def unknown_names(test_names: Sequence[str], workloads: Sequence[Document], file: str) -> Iterator[Finding]:
    """Find the containers that gitgen.yaml names as tests, and that no workload has."""
    rendered: set[str] = set()
    for template in _pod_templates(workloads):
        rendered.update(objects.container_names(template, "containers"))
    if unknown := [name for name in test_names if name not in rendered]:
        yield Finding(
            f"scenarios.container names {some(unknown)}, which the chart does not render.",
            f"Name one or more of its containers: {some(sorted(rendered), 10) or 'it has none'}.",
            file,
        )


def unnamed_tests(test_names: Sequence[str], workloads: Sequence[Document], file: str) -> Iterator[Finding]:
    """Find the first pod that has several containers, none of which is named as the test."""
    for template in _pod_templates(workloads):
        names = objects.container_names(template, "containers")
        named_as_tests = {*test_names, dig(template, "metadata", "annotations", _DEFAULT_CONTAINER)}
        if len(names) > 1 and named_as_tests.isdisjoint(names):
            yield Finding(
                f"a pod has the containers {some(names)}, and none is named as the test, so gitgen goes by {names[0]}.",
                "Set scenarios.container in gitgen.yaml to the test, or to a list of them.",
                file,
            )
            return
