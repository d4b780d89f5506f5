"""The nodes on which several scenarios failed."""

from collections import defaultdict
from collections.abc import Iterable

from gitgen.core.model import Output
from gitgen.core.records import Retried
from gitgen.core.text import some


class SharedNode(Output, frozen=True):
    """A node, and the scenarios that failed on it."""

    node: str
    scenarios: tuple[str, ...]
    out_of: int  # failures in all

    def __str__(self) -> str:
        share = f"{len(self.scenarios):,} of {self.out_of:,}"
        return f"{share} failures were on the node {self.node}: {some(self.scenarios)}"


def shared_nodes(endings: Iterable[Retried]) -> list[SharedNode]:
    """Each node with more than one of these failures, the one with most first."""
    failures = [ending for ending in endings if ending.cause]
    names_by_node = defaultdict(list)
    for failure in failures:
        if failure.node:
            names_by_node[failure.node].append(failure.name)
    shared = [SharedNode(node, tuple(names), len(failures)) for node, names in names_by_node.items() if len(names) > 1]
    return sorted(shared, key=lambda one: (-len(one.scenarios), one.node))
