"""Finding the entry that made each workload where no label says so, by rendering with other entries."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gitgen.core import scenarios
from gitgen.core.errors import UsageError
from gitgen.manifests import objects, patches
from gitgen.manifests.documents import mapping, name_of
from gitgen.manifests.model import Document, ResolvedRelease
from gitgen.manifests.renders import RenderFailed
from gitgen.picking.base import BuiltBase
from gitgen.picking.protocol import ByScenario, Entries
from gitgen.picking.workload_names import by_owner

MOST_ENTRIES_ONE_BY_ONE = 40
_LONGEST_UNCUT_NAME = 45  # a longer name may have been cut, and given a hash
_LETTERS_THAT_SURVIVE_A_CUT = 30
# A name that nothing else holds. Its number is the place of the real name among the sorted names.
_STAND_IN = re.compile(r"zq(\d{6})z", re.IGNORECASE)

Owners = Sequence[str | None]


@dataclass(frozen=True)
class Unlabelled:
    """The base or a retry, whose workloads carry no label that names their entry."""

    base: BuiltBase
    resolved: ResolvedRelease

    def workloads_by_scenario(self, *, outline: bool, again: bool) -> ByScenario:
        """Render it, and say whose each workload is."""
        unpicked = patches.without_picks(self.resolved)
        if unpicked is not self.resolved:
            return self._as_picked(Unlabelled(self.base, unpicked), outline=outline, again=again)
        self.base.start_render(self._with_stand_ins, outline=True)  # side by side with the real render
        workloads = self.base.workloads(self.resolved, outline=outline, again=again)
        owners = self._owners_by_stand_ins(workloads) or self._owners_one_by_one(workloads)
        return by_owner(workloads, owners)

    def _as_picked(self, unpicked: "Unlabelled", *, outline: bool, again: bool) -> ByScenario:
        """Take the owners from the retry without its own patches, since those would not fit other entries."""
        owners = {}
        for owner, of_owner in unpicked.workloads_by_scenario(outline=outline, again=again).items():
            owners.update(dict.fromkeys(map(objects.title, of_owner), owner))
        workloads = self.base.workloads(self.resolved, outline=outline, again=again)
        return by_owner(workloads, [owners.get(objects.title(workload)) for workload in workloads])

    @cached_property
    def _collection(self) -> Any:
        return scenarios.collection_of(self.base.spec, self.resolved.helm_values, self.base.defaults)

    @cached_property
    def _entries(self) -> Entries:
        return scenarios.entries(self.base.spec, self._collection)

    @cached_property
    def _sorted_names(self) -> list[str]:
        return sorted(self._entries)

    def _holding(self, entries: Entries) -> ResolvedRelease:
        values = scenarios.with_scenarios(
            self.base.spec, self.resolved.helm_values, entries, self._collection, self.base.defaults
        )
        return replace(self.resolved, helm_values=values)

    @cached_property
    def _with_stand_ins(self) -> ResolvedRelease:
        """The release with a stand-in for the name of each entry."""
        # The stand-ins sort as the names do, since a template may go through them in that order.
        stand_ins = {name: f"zq{place:06}z" for place, name in enumerate(self._sorted_names)}
        entries = {stand_ins[name]: self._renamed(entry, stand_ins[name]) for name, entry in self._entries.items()}
        return replace(self._holding(entries), check_schema=False)

    def _renamed(self, entry: Any, name: str) -> Any:
        if isinstance(self._collection, dict):  # where the key alone names it
            return entry
        if isinstance(entry, dict):
            return {**entry, self.base.spec.key: name}
        return name

    def _owners_by_stand_ins(self, workloads: list[Document]) -> Owners | None:
        """Go by where each stand-in turns up. None if that leaves any doubt."""
        for outline in (True, False):
            try:
                twins = self.base.workloads(self._with_stand_ins, outline=outline)
            except RenderFailed:
                return None
            places = [_only_stand_in(twin) for twin in twins]
            owners = [self._sorted_names[place] for place in places if place is not None]
            if not len(owners) == len(twins) == len(workloads):
                continue
            # The two renders are matched by their order, which a chart may shuffle.
            originals = self.base.workloads(self.resolved, outline=outline)
            same_order = list(map(name_of, originals)) == list(map(name_of, workloads))
            if same_order and all(map(_stands_for, twins, originals, owners)):
                return owners
            return None
        return None

    def _owners_one_by_one(self, workloads: list[Document]) -> Owners:
        """Give each entry the workloads that appear once it is added to those before it."""
        names = self._sorted_names if isinstance(self._collection, dict) else list(self._entries)
        if len(names) > MOST_ENTRIES_ONE_BY_ONE:
            raise UsageError(
                f"{self.resolved.file}: its workloads do not show which of the {len(names):,} entries made them. "
                "Set scenarios.by to `workload` in gitgen.yaml."
            )

        owners: dict[str, str | None] = {}
        final_specs = {name_of(workload): workload.get("spec") for workload in self.base.workloads(self.resolved)}
        for count, name in enumerate(names, 1):
            for workload in self._made_by(names[:count]):
                # If the name goes on to mean something else, the entries have moved, and this says nothing.
                is_final = workload.get("spec") == final_specs.get(name_of(workload))
                owners.setdefault(name_of(workload), name if is_final else None)

        # What the first and the last entry each give alone, to the letter, comes from neither.
        if len(names) > 1:
            made_by_first = self._made_by(names[:1])
            made_by_last = self._made_by(names[-1:])
            owners.update({name_of(workload): None for workload in made_by_first if workload in made_by_last})
        return [owners.get(name_of(workload)) for workload in workloads]

    def _made_by(self, names: Sequence[str]) -> list[Document]:
        return self.base.workloads(self._holding({name: self._entries[name] for name in names}))


def _only_stand_in(workload: Document) -> int | None:
    """The number of the stand-in in a workload's name, or else its labels, or else its spec. None if there are two."""
    for part in (name_of(workload), mapping(workload, "metadata", "labels"), workload.get("spec")):
        numbers = set(_STAND_IN.findall(json.dumps(part)))
        if len(numbers) == 1:
            return int(numbers.pop())
        if numbers:
            return None
    return None


def _stands_for(twin: Document, workload: Document, owner: str) -> bool:
    """Whether the owner's name is wherever its stand-in was, though perhaps in another case, or cut short."""
    owner_letters = _letters(owner)
    expected = _letters(_STAND_IN.sub(owner_letters, name_of(twin)))
    actual = _letters(name_of(workload))
    if len(name_of(workload)) > _LONGEST_UNCUT_NAME:
        same_name = expected[:_LETTERS_THAT_SURVIVE_A_CUT] == actual[:_LETTERS_THAT_SURVIVE_A_CUT]
    else:
        same_name = expected == actual
    return same_name and (owner_letters in actual or owner_letters in _letters(json.dumps(workload)))


def _letters(text: str) -> str:
    return re.sub("[^a-z0-9]", "", text.lower())
