"""One scenario's attempts in one run."""

from collections.abc import Sequence

from gitgen.core.model import UNDER_WAY, Cause, Output, State

WORST_FIRST = [*State, None]
COUNTED = (State.PASSED, State.FAILED, State.STUCK, State.MISSING)  # in an error rate


class Cell(Output, frozen=True):
    attempt: int
    state: State | None
    cause: Cause | None
    seconds: float | None
    decides: bool = False


def deciding(cells: Sequence[Cell]) -> Cell:
    return next((cell for cell in cells if cell.decides), cells[-1])


class Row(Output, frozen=True):
    name: str
    attempts: tuple[Cell, ...]
    figures: dict[str, float]
    cpu_peak: float | None
    memory_peak: float | None
    state: State | None  # the verdict, as `status` gives it
    cause: Cause | None

    @property
    def last(self) -> Cell:
        return deciding(self.attempts)

    @property
    def result(self) -> Cell:
        """For the final error rate, a failure stands until a later attempt has ended."""
        if self.last.state is not None and self.last.state not in UNDER_WAY:
            return self.last
        return next((cell for cell in reversed(self.attempts) if cell.state in COUNTED), self.last)

    @property
    def eventful(self) -> bool:
        return len(self.attempts) > 1 or self.last.state not in (State.PASSED, State.RUNNING)
