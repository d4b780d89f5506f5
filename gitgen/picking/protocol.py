"""What the rest of gitgen may ask about a release's scenarios, whichever way they are picked."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from gitgen.core.model import Identity
from gitgen.core.records import RetryRecord
from gitgen.core.sides import Side
from gitgen.core.values import ValueChange, Values
from gitgen.manifests.model import ChartSource, Document, Layout, ResolvedRelease
from gitgen.system.tree import Tree

NO_SCENARIO = ""  # the owner of a workload that belongs to none
ByScenario = dict[str, list[Document]]  # workloads, by their owner
AvoidedNodes = Mapping[str, Sequence[str]]  # by scenario: the nodes that a patch has it avoid
Entries = dict[str, Any]  # by scenario: its entry in the values, or else its manifest


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """The retry that is to be picked out of a release."""

    identity: Identity
    attempt: Side
    root: Values  # its values, without the scenarios
    entries: Mapping[str, Any]
    idle: frozenset[str] = frozenset()  # the base's entries that make no workload
    chart: str | None = None  # the chart's revision, if that is not the base's
    avoided_nodes: AvoidedNodes = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Picked:
    """What a retry keeps of its render."""

    patches: tuple[Document, ...] = ()
    manifests: tuple[Document, ...] | None = None  # for an engine that cannot patch a render
    without_hooks: bool = False
    supporting: tuple[str, ...] = ()  # entries that make no workload, and that the chosen ones need
    left_out: tuple[str, ...] = ()  # objects of kinds that gitgen does not know


class Picking(Protocol):
    """One way to tell a release's scenarios apart, and to run some of them again."""

    # The base

    @property
    def entries(self) -> Entries:
        """The base's entries, in its own order."""

    @property
    def owners(self) -> dict[str, str]:
        """By its name, the scenario of each workload that the base renders."""

    @property
    def idle_entries(self) -> frozenset[str]:
        """The entries that surely make no workload. If a render leaves a doubt, an entry stays a scenario."""

    @property
    def has_encrypted_names(self) -> bool:
        """Whether git holds the names of the scenarios only encrypted, so that they must come from the cluster."""

    @property
    def names_follow_revision(self) -> bool:
        """Whether an upgrade gives the base's workloads other names."""

    # Renders

    def workloads_of(self, resolved: ResolvedRelease, *, outline: bool = False, again: bool = False) -> ByScenario:
        """Render the base or a retry, and say whose each workload is."""

    def workloads_with(
        self, resolved: ResolvedRelease, entries: Mapping[str, Any], *, outline: bool = False, again: bool = False
    ) -> ByScenario:
        """The workloads that these entries give, where `resolved` has the values from `values_with`."""

    def follows_revision(self, resolved: ResolvedRelease) -> bool:
        """Whether an upgrade changes anything in the workloads of this release."""

    # Making a retry

    def values_with(self, root: Values, entries: Mapping[str, Any], *, chart: str | None = None) -> Values:
        """A retry's values file. `chart` is the chart's revision, if that is not the base's."""

    def pick(self, wanted: Wanted) -> Picked:
        """Work out what a retry keeps of its render, shares with the base, and renames."""

    def pick_without_render(self, wanted: Wanted) -> Picked:
        """As much of `pick` as needs no Helm."""

    def sample(self, wanted: Wanted) -> ResolvedRelease:
        """The retry as its engine would render it, for a check that writes no files."""

    def unpatched(self, retry: ResolvedRelease, values: Values, chart: ChartSource | None) -> ResolvedRelease:
        """The retry as Helm renders it from its values file, before anything is left out of that or renamed."""

    def blobs_to_record(self, blobs: dict[str, str]) -> dict[str, str] | None:
        """Of the blobs of a retry's files besides its values, those in which a reviewer can edit its scenarios."""

    # Reading a retry

    def retry_entries(self, record: RetryRecord, values: Values, layout: Layout, tree: Tree) -> Entries:
        """The entries of a retry's scenarios, from its values and its other files."""

    def entries_in_values(self, values: Values, file: str, supporting: Collection[str]) -> Entries:
        """The entries of scenarios that a retry's values file holds itself."""

    def scenarios_in_edited(self, text: str, file: str, supporting: Collection[str]) -> frozenset[str]:
        """The scenarios that the text of a retry's values file names, which a reviewer may have added to."""

    def scenarios_in(self, retry: ResolvedRelease, file: str) -> frozenset[str] | None:
        """The entries that the chart finds in a built retry's values. None if values never name any."""

    def chart_of(self, record: RetryRecord, retry: ResolvedRelease | None) -> ChartSource | None:
        """The chart that a retry's workloads come from. None if only its manifest could tell, and it is not built."""

    def changes_outside_values(
        self, records: Iterable[RetryRecord], scenarios: Collection[str]
    ) -> list[tuple[str, ValueChange]]:
        """The changes that retries made to these scenarios and that no values can hold, each with its scenario."""

    def check_removal(self, name: str, hooks: Sequence[str], running: int) -> None:
        """Refuse to remove a retry whose delete hooks may harm the `running` scenarios."""

    # Words for messages

    @property
    def place(self) -> str:
        """Where the scenarios are, to follow "3 scenarios"."""

    @property
    def description(self) -> str:
        """How they are picked, to follow "picked"."""

    @property
    def mismatch_remedy(self) -> str:
        """What to do about a retry that renders other scenarios than its record names."""

    @property
    def claims_about_edited_values(self) -> tuple[str, ...]:
        """What `verify` can say of a retry whose values file was edited."""

    def file_that_picks(self, layout: Layout) -> str:
        """The file of a retry that decides which scenarios it runs."""
