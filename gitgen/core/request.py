"""What a person asks of `gitgen retry`."""

from typing import Any

from msgspec.structs import replace

from gitgen.core.errors import UsageError
from gitgen.core.model import Frozen
from gitgen.core.paths import Path, format_path, get_path, set_path
from gitgen.core.records import RetryRecord
from gitgen.core.values import Values


class Setting(Frozen, frozen=True):
    """One `--set` or `--set-for`."""

    path: Path
    value: Any  # as YAML reads it
    text: str  # as it was typed
    from_root: bool = False  # the path is within the whole values, and not within a scenario's entry
    scenario: str | None = None  # with --set-for, the name or the pattern that was given
    matched: frozenset[str] = frozenset()  # the scenarios that a pattern stands for

    @property
    def shown_path(self) -> str:
        """Its path, as an option has it."""
        return ("/" if self.from_root else "") + format_path(self.path)

    def is_for(self, name: str) -> bool:
        """Whether it changes the entry of this scenario."""
        return not self.from_root and (self.scenario in (None, name) or name in self.matched)

    def as_typed(self) -> "Setting":
        """The setting, with text in the place of a number that Helm would print otherwise, as it does 2.0 and 1.10."""
        value = self.value
        if isinstance(value, float) and (value.is_integer() or str(value) != self.text):
            return replace(self, value=self.text)
        return self

    def apply(self, tree: Any, defaults: Any = None) -> Any:
        """A copy of the tree with the value set. The chart's `defaults` help to tell text from a number."""
        old = get_path(tree, self.path)
        if old is None:
            old = get_path(defaults, self.path)
        value = self.text if self._is_meant_as_text(old) else self.value
        try:
            return set_path(tree, self.path, value)
        except UsageError as error:
            raise UsageError(f"--set {format_path(self.path)}: {error}") from None

    def _is_meant_as_text(self, old: Any) -> bool:
        """Whether what looks like a number is text: `image.tag=1.10` must not become 1.1."""
        if not isinstance(self.value, bool | int | float):
            return False
        if old is not None:
            return isinstance(old, str)
        return str(self.value).lower() != self.text.lower()


class UnderReview(Frozen, frozen=True):
    """What the open pull request for this retry holds. A call with options adds to it."""

    entries: dict[str, Any]
    root: Values
    chart: str | None
    forced: frozenset[str]  # the scenarios that were put in with --force, and not stopped since
    records: tuple[RetryRecord, ...] = ()  # of its parts
    is_edited: bool = False  # a person has changed its values

    def predates_quarantine_of(self, name: str) -> bool:
        """Whether gitgen put the scenario in while its error had no quarantine."""
        retried = [one for record in self.records for one in record.scenarios if one.name == name]
        return any(not one.despite_quarantine for one in retried)


class Request(Frozen, frozen=True):
    """The options of one call of `retry`."""

    only: frozenset[str] = frozenset()
    matched: frozenset[str] = frozenset()  # those in `only` that a pattern put there, and that nobody named
    skip: frozenset[str] = frozenset()
    force: bool = False
    settings: tuple[Setting, ...] = ()
    chart: str | None = None
    under_review: UnderReview | None = None
    only_takes_out: bool = False  # the retry under review stays as it is, but for the scenarios that it no longer lists

    @property
    def covers_all(self) -> bool:
        """Whether it speaks for every failure, so that a pull request which it passes over is no longer needed."""
        return bool(self.under_review) or not (self.only or self.skip)
