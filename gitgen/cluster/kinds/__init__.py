"""A reader for each kind of workload. A reader gives `Facts`, and `cluster.evidence` judges all kinds alike.

A custom resource whose conditions say how it ended needs no code, since `owners.OwnerFacts` reads it. For any other:

1. Add a file here with a subclass of `owners.OwnerFacts`, whose docstring says what to supply.
   `workflows.py` is an example.
2. Add that class to READERS.

Either way, a release uses a kind that `kinds` in its gitgen.yaml describes, or that `config.schema.PRESETS` does.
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
