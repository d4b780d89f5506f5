"""Custom resources that a preset or gitgen.yaml describes: by their conditions, or by a field of their status."""

from gitgen.cluster.kinds.owners import Family, OwnerFacts
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.objects import Condition
from gitgen.config.kinds import Kind, conditions_of


class DescribedFacts(OwnerFacts):
    """A custom resource with no reader of its own. Each field test that holds is among its conditions."""

    def __init__(self, family: Family, index: NamespaceIndex, description: Kind) -> None:
        self._description = description
        super().__init__(family, index)
        if description.field_tests:
            # A value that the tests do not list may mean anything, such as that its operator is trying again.
            self.runs_pods_in_turn = True
            self.fails_with_a_pod = False

    def find_success(self) -> Condition | None:
        return self.owner.status.condition(*conditions_of(self._description.passed))

    def find_failure(self) -> Condition | None:
        return self.owner.status.condition(*conditions_of(self._description.failed))

    def find_stop(self) -> Condition | None:
        return self.owner.status.condition(*conditions_of(self._description.cancelled))
