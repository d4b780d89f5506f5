"""Argo Workflows. A Workflow is `Completed` when it fails too, so only its phase says how it ended."""

import msgspec

from gitgen.cluster.kinds.owners import Family, OwnerFacts
from gitgen.cluster.metadata import Time
from gitgen.cluster.namespace_index import NamespaceIndex
from gitgen.cluster.objects import Condition


class WorkflowFacts(OwnerFacts):
    """A Workflow and the pods of its steps."""

    api_group = "argoproj.io"
    kind_name = "Workflow"
    runs_pods_in_turn = True

    def __init__(self, family: Family, index: NamespaceIndex) -> None:
        super().__init__(family, index)
        if self.owner.spec.shutdown:
            self.suspended = True
            self.suspension_verb = "stopped"

    def find_success(self) -> Condition | None:
        return self._phase_as_condition("Succeeded")

    def find_failure(self) -> Condition | None:
        return self._phase_as_condition("Failed", "Error")

    def _phase_as_condition(self, *phases: str) -> Condition | None:
        """A condition that says what its phase does, if that is one of these."""
        status = self.owner.status
        if status.phase not in phases:
            return None
        try:
            ended = msgspec.convert(status.finished_at, Time)
        except msgspec.ValidationError:
            ended = None
        message = str(status.message or "")
        return Condition(status.phase, "True", reason=status.phase, message=message, last_transition_time=ended)
