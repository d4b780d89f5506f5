"""A reader for each kind of workload. A reader gives `Facts`, and `cluster.evidence` judges all kinds alike.

A line in `config.kinds.PRESETS` makes a kind known. If its conditions or one field say how it ended, that is all, since
`owners.OwnerFacts` reads it. For any other:

1. Add a file here with a subclass of `phases.PhaseFacts`, whose docstring says what to supply. `spark.py` is an
   example, and `tests/support/operators` has a case for each of its states.
2. Add that class to READERS. It then decides for every release, in the place of `passed` and `failed` in `kinds`.

The kind's messages stay out of git unless `cluster.authors` lists it.
"""

from gitgen.cluster.kinds import app_wrappers, jobs, k6, owners, pod_groups, ray, spark, volcano, workflows
from gitgen.cluster.kinds.facts import Facts
from gitgen.cluster.namespace_index import NamespaceIndex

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
    readers = {reader.reads: reader for reader in READERS}
    families = owners.families_in(index)
    custom = [readers.get(family.kind.full, owners.OwnerFacts)(family, index) for family in families]
    return [*jobs.facts_in(index), *pod_groups.facts_in(index), *custom]
