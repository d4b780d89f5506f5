"""A reader for each kind of workload. A reader gives `Facts`, and `cluster.evidence` judges all kinds alike.

A line in `config.kinds.PRESETS` makes a kind known. If its conditions or one field say how it ended, that is all, since
`described.py` reads it. For any other:

1. Add a file here with a subclass of `phases.PhaseFacts`, whose docstring says what to supply. `spark.py` is an
   example, and `tests/support/operators.py` has a case for each of its states.
2. Add that class to READERS. It then decides for every release, in the place of `passed` and `failed` in `kinds`.

The kind's messages stay out of git unless `cluster.authors` lists it.
"""

from gitgen.cluster.kinds import app_wrappers, described, jobs, k6, owners, pod_groups, ray, spark, volcano, workflows
from gitgen.cluster.kinds.facts import Facts
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.config.kinds import Kind

READERS: list[type[owners.OwnerFacts]] = [
    app_wrappers.AppWrapperFacts,
    k6.K6Facts,
    ray.RayFacts,
    spark.SparkFacts,
    volcano.VolcanoFacts,
    workflows.WorkflowFacts,
]


def facts_in(index: NamespaceIndex) -> list[Facts]:
    """The facts of every top-level workload in a namespace."""
    custom = [_facts_of(family, index) for family in owners.families_in(index)]
    return [*jobs.facts_in(index), *pod_groups.facts_in(index), *custom]


def _facts_of(family: owners.Family, index: NamespaceIndex) -> Facts:
    for reader in READERS:
        if reader.reads == family.kind.full:
            return reader(family, index)
    assert isinstance(family.kind, Kind)  # each preset has a reader or a description
    return described.DescribedFacts(family, index, family.kind)
