"""The API server and Helm would accept the retry's names, amounts and size."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from gitgen.checks import exact_scenarios
from gitgen.checks.candidate import Candidate
from gitgen.checks.check import Check
from gitgen.checks.results import Mend, Mendable, Remark
from gitgen.core.refusals import RefusalKind
from gitgen.manifests import validity
from gitgen.manifests.model import Document, Finding

HELM_RELEASE_LIMIT = 2**20
_MOST_SHOWN = 3


def _first_problems(problems_of: Callable[[Document], Iterable[str]], items: Iterable[Document]) -> Iterator[str]:
    problems = chain.from_iterable(map(problems_of, items))
    return islice(problems, _MOST_SHOWN)


def _examine(candidate: Candidate) -> Iterator[Remark]:
    rendered = candidate.rendered
    file = candidate.values_file
    for problem in _first_problems(validity.invalid_names, rendered.objects):
        remedy = "Shorten retryName in gitgen.yaml, or the scenario's name between runs."
        yield Mendable(Finding(f"{problem}.", remedy, file), Mend.ANOTHER_NAME)
    for problem in _first_problems(validity.lack_of_a_name, rendered.objects):
        yield Finding(f"{problem}.", "Between runs, give it a name in the chart.", candidate.before.config.manifest)
    for problem in _first_problems(validity.invalid_resources, candidate.workloads):
        yield Finding(f"{problem}.", "Write amounts like 512Mi or 4Gi, and keep each request within its limit.", file)
    if candidate.after.engine.installs_with_helm and rendered.stored_size > HELM_RELEASE_LIMIT:
        problem = f"the release would take about {rendered.stored_size:,} bytes, and Helm can store 1 MiB."
        yield Mendable(Finding(problem, "Between runs, make the chart or the values smaller.", file), Mend.SPLITTING)


CHECK = Check(
    "names, labels and sizes fit Kubernetes' limits", _examine, RefusalKind.INVALID, after=exact_scenarios.CHECK
)
