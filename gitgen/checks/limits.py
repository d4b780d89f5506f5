"""The API server and Helm would accept the retry's names, amounts and size."""

from collections.abc import Iterator
from itertools import islice

from gitgen.checks import exact_scenarios
from gitgen.checks.candidate import Candidate
from gitgen.checks.check import Check, NameFinding, SizeFinding
from gitgen.core.refusals import RefusalKind
from gitgen.manifests import objects
from gitgen.manifests.model import Finding

HELM_RELEASE_LIMIT = 2**20
_MOST_SHOWN = 3


def _examine(candidate: Candidate) -> Iterator[Finding]:
    rendered, file = candidate.rendered, candidate.values_file
    for problem in islice(
        (problem for item in rendered.objects for problem in objects.invalid_names(item)), _MOST_SHOWN
    ):
        yield NameFinding(f"{problem}.", "Shorten retryName in gitgen.yaml, or the scenario's name between runs.", file)
    for problem in islice((p for item in candidate.workloads for p in objects.invalid_resources(item)), _MOST_SHOWN):
        yield Finding(f"{problem}.", "Write amounts like 512Mi or 4Gi, and keep each request within its limit.", file)
    if candidate.after.engine.installs_with_helm and rendered.stored_size > HELM_RELEASE_LIMIT:
        problem = f"the release would take about {rendered.stored_size:,} bytes, and Helm can store 1 MiB."
        yield SizeFinding(problem, "Between runs, make the chart or the values smaller.", file)


CHECK = Check(
    "names, labels and sizes fit Kubernetes' limits", _examine, RefusalKind.INVALID, after=exact_scenarios.CHECK
)
