"""Judging only the workloads that have changed since the last look. In a large suite, those are few."""

from collections.abc import Iterable
from typing import NamedTuple

from gitgen.cluster.kinds.facts import Facts
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.workloads import judged
from gitgen.core.model import Workload


class _Kept(NamedTuple):
    """A workload that was judged without the time, and the objects that it was judged from."""

    own_objects: object
    workload: Workload | None


class KeptWorkloads:
    """Judges the workloads of one namespace, look after look."""

    def __init__(self) -> None:
        self._surroundings: object = None
        self._kept: dict[tuple[str, ...], _Kept] = {}  # by the workload's uids

    def judge(self, all_facts: Iterable[Facts], index: NamespaceIndex) -> list[Workload]:
        """Give what `judged` would give for each, without those that are as good as missing."""
        earlier = self._kept if index.surroundings == self._surroundings else {}
        self._surroundings = index.surroundings
        self._kept = {}
        workloads = [self._judge_one(facts, earlier.get(facts.uids)) for facts in all_facts]
        return [workload for workload in workloads if workload]

    def _judge_one(self, facts: Facts, earlier: _Kept | None) -> Workload | None:
        own_objects = facts.own_objects()
        if earlier and earlier.own_objects == own_objects:
            self._kept[facts.uids] = earlier
            return earlier.workload

        clock_reads = facts.index.clock_reads
        workload = judged(facts)
        # Whatever asked for the time may get another answer from the same objects.
        depends_on_the_time = facts.index.clock_reads != clock_reads
        if own_objects is not None and not depends_on_the_time:
            self._kept[facts.uids] = _Kept(own_objects, workload)
        return workload
