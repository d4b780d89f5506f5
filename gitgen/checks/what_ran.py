"""The retry runs what failed: each field in which its workloads differ from the cluster's is shown, with its source."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise, zip_longest
from typing import Any

from gitgen.checks import exact_scenarios
from gitgen.checks.candidate import Candidate, Failed
from gitgen.checks.check import Check, NotChecked
from gitgen.core import digests
from gitgen.core.differences import Difference, Field, Origin, Side, fields_that_differ
from gitgen.core.errors import UsageError
from gitgen.core.model import Identity
from gitgen.core.paths import dig, leaves
from gitgen.core.quantities import parse_quantity
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.engines.ownership import ByScenario
from gitgen.manifests import charts, defaults
from gitgen.manifests.charts import RANDOM_FUNCTIONS
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Document, Finding

_MOST_FIELDS_NAMED = 20


def _in_order(items: Sequence[Document]) -> list[Document]:
    return sorted(items, key=lambda item: (str(item.get("kind")), name_of(item)))


def _sorted(found: ByScenario) -> ByScenario:
    return {name: _in_order(items) for name, items in found.items()}


def _fields(old: Document | None, new: Document | None) -> list[Field]:
    if old is None or new is None:
        kinds = tuple(item and item["kind"] for item in (old, new))
        return [Field("kind", ("kind",), kinds[0], kinds[1], (kinds[0], kinds[1]))]
    return list(fields_that_differ(defaults.comparable(old), defaults.comparable(new)))


@dataclass(frozen=True)
class _Renaming:
    """From what is rendered for the retry to what the same values gave under the release that failed."""

    retry: Identity
    failed: Failed

    def renamed(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        old = self.failed.identity
        return value.replace(self.retry.release_name, old.release_name).replace(self.retry.name, old.name)

    def forms(self, value: Any) -> list[str]:
        """What a text may have been there. A render is always revision 1."""
        if not isinstance(value, str):
            return []
        renamed = self.renamed(value)
        revision = self.failed.revision or "1"
        return [renamed, revision.join(re.split(r"(?<![0-9])1(?![0-9])", renamed))]

    def is_among(self, field: Field, rendered: Sequence[Field]) -> bool:
        """Whether one of the rendered fields is this one, with the same old value."""
        olds = [each.old for each in rendered if each.path == field.path]
        return field.old in olds or field.old in map(self.renamed, olds)


class _Comparison:
    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate
        self.final = _sorted(candidate.by_scenario)
        self._under_old_names: dict[Identity, ByScenario] = {}
        self.maybe_unseen: dict[str, None] = {}  # the paths that values outside git may have set

    @cached_property
    def stages(self) -> list[tuple[Origin | None, ByScenario]]:
        """Only those that changed something. One that does not render leaves its changes to the next."""
        candidate, found = self.candidate, []
        steps = pairwise(candidate.stages)
        kept = [candidate.stages[0], *(b for a, b in steps if replace(a, source=b.source) != b)]
        for stage in kept[:-1]:  # side by side
            candidate.need_renderer().start(candidate.after.built.checkout, candidate.variant(stage), whole=True)
        for stage in kept[:-1]:
            with suppress(UsageError):
                found.append((stage.source, _sorted(candidate.workloads_at(stage))))
        return [*found, (kept[-1].source, self.final)]

    @cached_property
    def _templates(self) -> str:
        return charts.get(self.candidate.after.built.checkout, self.candidate.unpatched.chart).templates

    @cached_property
    def _again(self) -> ByScenario:
        candidate = self.candidate
        if not RANDOM_FUNCTIONS.search(self._templates):
            return self.final
        return _sorted(candidate.ownership.with_entries(candidate.unpatched, candidate.stages[-1].entries, again=True))

    def _under_old_name(self, failed: Failed) -> ByScenario:
        if failed.identity not in self._under_old_names:
            try:
                found = _sorted(self.candidate.workloads_at(self.candidate.stages[-1], failed.identity))
            except UsageError:
                found = self.final
            self._under_old_names[failed.identity] = found
        return self._under_old_names[failed.identity]

    def _causes(self, name: str, place: int, failed: Failed) -> list[tuple[str, Origin]]:
        """Each path that a stage changed, the last stage first."""
        changed = [
            (field.path, source)
            for (_, before), (source, after) in pairwise(self.stages)
            for field in _fields(_at(before, name, place), _at(after, name, place))
            if source and not (source is Origin.EARLIER_RETRY and failed.is_newest and failed.specs)
        ]
        return changed[::-1]

    def of(self, name: str, failed: Failed) -> Iterator[tuple[Field, Origin]]:
        # Without the workload that ran, git's own account of it still shows what was changed on purpose.
        assumed = (
            self.stages[0][1]
            if not failed.is_newest
            else next((s for o, s in self.stages if o is Origin.EARLIER_RETRY), self.stages[0][1])
        )
        ran = _in_order(failed.specs) or assumed.get(name, [])
        for place, (live, new) in enumerate(zip_longest(ran, self.final.get(name, []))):
            known = [_at(stage, name, place) for _, stage in self.stages]
            fields = self._against(live, new, known, failed) if failed.specs else _fields(live, new)
            causes, rest = self._causes(name, place, failed) if fields else [], []
            for field in self._without_random(name, place, fields):
                if source := next((source for path, source in causes if field.overlaps(path)), None):
                    yield field, source
                elif failed.specs:
                    rest.append(field)
            yield from ((field, Origin.UNEXPLAINED) for field in self._unexplained(name, place, live, rest, failed))

    def _against(self, live: Document | None, new: Document | None, known: list[Any], failed: Failed) -> list[Field]:
        """The fields in which a live workload differs from a render. `known` are git's own renders of it."""
        if live is None or new is None:
            return _fields(live, new)
        as_it_ran = _Renaming(self.candidate.retry.identity, failed)
        guesses = (form for _, value in leaves(known) for form in (value, *as_it_ran.forms(value)))
        live = digests.reveal(live, dig(live, "metadata", "uid") or "", chain(guesses, defaults.USUAL_VALUES))
        fields = [
            field
            for field in _fields(live, new)
            if not (isinstance(field.new, str) and as_it_ran.renamed(field.new) == field.old)
            and not defaults.is_filled_in(live, new, field)
        ]
        in_git = [field for render in known if render and fields for field in _fields(render, new)]
        return [field.with_live_side(Side.OLD, in_git=as_it_ran.is_among(field, in_git)) for field in fields]

    def _without_random(self, name: str, place: int, fields: list[Field]) -> list[Field]:
        random = _fields(_at(self.final, name, place), _at(self._again, name, place)) if fields else []
        return [
            field for field in fields if not any(field.overlaps(each.path) for each in random if each.path != "kind")
        ]

    def _unexplained(
        self, name: str, place: int, live: Document | None, fields: list[Field], failed: Failed
    ) -> Iterator[Field]:
        """What still differs when the retry's values are rendered under the name of the release that failed."""
        release = self.candidate.after
        fields = [field for field in fields if not field.matches(release.config.ignore_differences)]
        if not fields:
            return
        match = _at(self._under_old_name(failed), name, place)
        left = [field.path for field in self._against(live, match, [match], failed)]
        follows_name = [field.path for field in _fields(match, _at(self.final, name, place))]
        # A render is always revision 1.
        revised = (
            release.engine.installs_with_helm and failed.revision != "1" and ".Release.Revision" in self._templates
        )
        for field in (field for field in fields if any(map(field.overlaps, left))):
            if revised and (any(map(field.overlaps, follows_name)) or _only_the_revision(field, failed.revision)):
                continue
            if self.candidate.retry.unseen and field.is_withheld:
                self.maybe_unseen[field.path] = None
            else:
                yield field


def _at(workloads: ByScenario, name: str, place: int) -> Document | None:
    found: Document | None = dig(workloads.get(name), place)
    return found


def _only_the_revision(field: Field, revision: str | None) -> bool:
    old, new = (re.split(r"([0-9]+)", str(value)) for value in (field.old, field.new))
    return len(old) == len(new) and all(
        a == b or (b == "1" and revision in (None, a)) for a, b in zip(old, new, strict=True)
    )


def _is_less_memory(field: Field) -> bool:
    try:
        return field.path.endswith("limits.memory") and parse_quantity(field.new) < parse_quantity(field.old)
    except UsageError:
        return False


def _examine(candidate: Candidate) -> Iterator[Finding | Difference]:
    if candidate.seen is None:
        raise NotChecked("there is no cluster to compare with")
    comparison = _Comparison(candidate)
    shared: dict[str, tuple[Field, Origin, dict[str, None]]] = {}
    for name, failed in candidate.failed.items():
        for field, source in comparison.of(name, failed):
            shared.setdefault(repr((field.path, field.shown, source)), (field, source, {}))[2][name] = None
            if failed.out_of_memory and source is not Origin.SET and _is_less_memory(field):
                problem = (
                    f'"{name}" ran out of memory at {field.old}, and its retry would get only {field.new} ({source}).'
                )
                yield Finding(
                    problem,
                    "Give it more with --set or a grow rule, or leave it out with --skip.",
                    candidate.values_file,
                )
    yield from _guessed_wrong(
        candidate, [field for field, source, _ in shared.values() if source is Origin.UNEXPLAINED]
    )
    order = list(Origin)
    for field, source, names in sorted(shared.values(), key=lambda each: (order.index(each[1]), -len(each[2]))):
        yield Difference(field.path, *field.shown, source, tuple(names))
    if doubts := list(_doubts(candidate, list(comparison.maybe_unseen))):
        raise NotChecked("; ".join(doubts))


def _guessed_wrong(candidate: Candidate, unexplained: list[Field]) -> Iterator[Finding]:
    """Manifests that are committed as rendered must not owe a field to a stand-in for an encrypted value."""
    if unexplained and candidate.retry.chart.is_folder and candidate.before.base.other_stand_ins:
        paths = [field.path for field in unexplained]
        yield Finding(
            f"{some(paths)} differs from what ran, and may depend on an encrypted value.",
            "Pick by values. If the field does not depend on one, list it in ignoreDifferences.",
            candidate.layout.manifest,
            kind=RefusalKind.ENCRYPTED,
        )


def _doubts(candidate: Candidate, maybe_unseen: list[str]) -> Iterator[str]:
    """Why the comparison is not whole."""
    if gone := [name for name, failed in candidate.failed.items() if not failed.specs]:
        yield f"the workload of {some(gone, 3)} is gone, or the snapshot lacks its spec"
    if maybe_unseen:
        yield (
            f"{some(maybe_unseen, _MOST_FIELDS_NAMED)} differs, and may come from {', '.join(candidate.retry.unseen)}: "
            "the cluster has a value that git does not hold"
        )


CHECK = Check(
    "it was compared with the workloads that failed", _examine, RefusalKind.LESS_MEMORY, after=exact_scenarios.CHECK
)
