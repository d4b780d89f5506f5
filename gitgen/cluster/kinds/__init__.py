"""A reader for each kind of workload. A reader gives `Facts`, and `cluster.evidence` judges all kinds alike.

A release lists its custom kinds under `kinds` in gitgen.yaml. A line in `config.schema.PRESETS` lets it give only the
kind's name. If conditions say how the kind ended, that is all, since `owners.OwnerFacts` reads it. For any other:

1. Add a file here with a subclass of `owners.OwnerFacts`, whose docstring says what to supply.
   `workflows.py` is an example, and `test_an_argo_workflow_is_judged_by_its_phase` is its test.
2. Add that class to READERS. It then decides for every release, in the place of `passed` and `failed` in `kinds`.

The kind's messages stay out of git unless `cluster.authors` lists it.
"""

from gitgen.cluster.kinds import jobs, owners, pod_groups, workflows
from gitgen.cluster.kinds.facts import Facts
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.config.schema import Kind

READERS: list[type[owners.OwnerFacts]] = [
    workflows.WorkflowFacts,
]


def facts_in(index: NamespaceIndex) -> list[Facts]:
    """The facts of every top-level workload in a namespace."""
    custom = [_reader_of(family.kind)(family, index) for family in owners.families_in(index)]
    return [*jobs.facts_in(index), *pod_groups.facts_in(index), *custom]


def _reader_of(kind: Kind) -> type[owners.OwnerFacts]:
    for reader in READERS:
        if reader.kind_name == kind.kind and kind.api_version.startswith(f"{reader.api_group}/"):
            return reader
    return owners.OwnerFacts
