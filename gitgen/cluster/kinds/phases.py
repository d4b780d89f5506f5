"""Custom resources whose operator says in one word how they stand."""

from abc import abstractmethod
from collections.abc import Mapping
from datetime import datetime
from enum import Enum, auto
from typing import ClassVar

from gitgen.cluster.kinds.owners import OwnerFacts
from gitgen.cluster.objects import Condition
from gitgen.core.model import Cause, Outcome, State
from gitgen.core.text import one_line

_LONGEST_PHASE = 40


class Stage(Enum):
    """What a phase means."""

    STARTING = auto()  # its pods are on their way
    QUEUED = auto()  # it may have no pods for any length of time
    RUNNING = auto()
    UNDECIDED = auto()  # its operator will run it again, or has yet to say whether it will
    PASSED = auto()
    FAILED = auto()
    STOPPED = auto()  # by a person
    UNKNOWN = auto()


class PhaseFacts(OwnerFacts):
    """A custom resource that is judged by its phase. Its pods say only why it failed, or why it does not start.

    A kind supplies `stages`, `phase` and `ended_at`. It overrides `stage` where the phase alone does not tell.
    """

    stages: ClassVar[Mapping[str, Stage]]  # every phase in the operator's own types
    runs_pods_in_turn = True
    fails_with_a_pod = False

    @property
    @abstractmethod
    def phase(self) -> str:
        """Its operator's word, which is empty before the operator has seen it."""

    @property
    @abstractmethod
    def ended_at(self) -> datetime | None:
        """When its operator says that it ended."""

    @property
    def stage(self) -> Stage:
        return self.stages.get(self.phase, Stage.UNKNOWN)

    @property
    def standing(self) -> str:
        """Its phase in words, such as "its RayJob is Retrying"."""
        return one_line(f"its {self.kind} is {self.phase[:_LONGEST_PHASE] or 'new'}")

    def find_success(self) -> Condition | None:
        return self._ending_at(Stage.PASSED)

    def find_failure(self) -> Condition | None:
        return self._ending_at(Stage.FAILED)

    def find_stop(self) -> Condition | None:
        return self._ending_at(Stage.STOPPED)

    def _ending_at(self, stage: Stage) -> Condition | None:
        """A condition that says what its phase does, if it is at this stage."""
        if self.stage is not stage:
            return None
        return Condition(self.phase, "True", reason=self.standing, last_transition_time=self.ended_at)

    def ending(self) -> Outcome | None:
        if self.stage is Stage.UNDECIDED:
            return Outcome(State.WAITING, f"{self.standing}, and what comes next is up to its operator")
        if self.stage is Stage.UNKNOWN:
            return self._in_an_unknown_state()
        return super().ending()

    def _in_an_unknown_state(self) -> Outcome:
        reason = f"{self.standing}, which gitgen takes for neither a pass nor a failure"
        if self.is_at_work():
            return Outcome(State.RUNNING, f"running; {reason}")
        return Outcome(State.STUCK, reason, Cause.UNKNOWN)

    def is_at_work(self) -> bool:
        """Whether its test runs, going by more than its phase."""
        return any(pod.working for pod in self.live_pods)

    def without_pods(self) -> Outcome | None:
        if self.stage is Stage.QUEUED:
            return Outcome(State.WAITING, f"{self.standing}, and has no pod yet")
        if self.stage is Stage.RUNNING:
            return Outcome(State.RUNNING, f"{self.standing}, with no pod at work here")
        return super().without_pods()
