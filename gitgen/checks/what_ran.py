"""The retry runs what failed: each field in which its workloads differ from the cluster's is shown, with its source."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from gitgen.checks import exact_scenarios
from gitgen.checks.candidate import Candidate, Failed
from gitgen.checks.check import Check
from gitgen.checks.comparison.live_fields import Renaming
from gitgen.checks.comparison.pairing import Differ
from gitgen.checks.comparison.sources import ChangedField, Comparison
from gitgen.checks.comparison.variants import Variants
from gitgen.checks.results import NotChecked, Note, Remark
from gitgen.core.as_built import UNLIKE_THE_RENDER
from gitgen.core.differences import COMPARED, Difference, Field, Origin
from gitgen.core.errors import UsageError
from gitgen.core.quantities import parse_quantity
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.manifests.model import Finding

CLAIM = COMPARED
_MOST_FIELDS_NAMED = 20
_ORIGINS = list(Origin)


@dataclass(frozen=True)
class _SharedChange:
    """A change, and the scenarios that have it."""

    change: ChangedField
    scenarios: list[str]

    def prominence(self) -> tuple[int, int]:
        """The key that sorts by source, and then puts the changes of most scenarios first."""
        return _ORIGINS.index(self.change.source), -len(self.scenarios)

    def as_difference(self) -> Difference:
        field = self.change.field
        return Difference(field.path, field.shown_old, field.shown_new, self.change.source, tuple(self.scenarios))


def _examine(candidate: Candidate) -> Iterator[Remark]:
    candidate.need_cluster()
    variants = Variants(candidate)
    differ = Differ(candidate.after.engine.adds_label)
    retry = candidate.retry
    ignored = candidate.after.config.ignore_differences
    changes: dict[str, list[ChangedField]] = {}
    doubtful_paths = []
    misrendered_paths = []
    unseen = [source for source in retry.unseen if source != UNLIKE_THE_RENDER]
    for scenario, failed in candidate.failed.items():
        changes[scenario] = []
        comparison = Comparison(scenario, failed, retry.identity, variants, differ, ignored)
        for change in comparison.changed_fields():
            if _is_misrendered(change, failed, candidate):
                misrendered_paths.append(change.field.path)
            elif unseen and change.source is Origin.UNEXPLAINED and change.field.is_withheld:
                doubtful_paths.append(change.field.path)  # the values outside git may have set it
            else:
                changes[scenario].append(change)
        if failed.out_of_memory:
            yield from _less_memory(scenario, changes[scenario], candidate.values_file)
    shared = _shared_changes(changes)
    if retry.chart.is_folder and candidate.before.base.other_stand_ins:
        yield from _owed_to_a_stand_in(shared, candidate.layout.manifest)
    for change_of_several in sorted(shared, key=_SharedChange.prominence):
        yield change_of_several.as_difference()
    yield from _chart_has_changed(shared, candidate)
    doubts = list(_doubts(candidate.failed, doubtful_paths, unseen))
    if paths := list(dict.fromkeys(misrendered_paths)):
        doubts.append(f"no render shows what the retry will have in {some(paths, _MOST_FIELDS_NAMED)}")
    if doubts:
        raise NotChecked("; ".join(doubts))


def _is_misrendered(change: ChangedField, failed: Failed, candidate: Candidate) -> bool:
    """Whether the base's render differs from the base that runs in this very way, so the engine will even it out."""
    # Manifests that are committed as gitgen rendered them keep whatever it got wrong.
    if change.source is not Origin.UNEXPLAINED or candidate.retry.chart.is_folder:
        return False
    field = change.field
    renaming = Renaming(candidate.retry.identity, candidate.before.base.identity, None)
    new_forms = field.new, renaming.renamed(field.new)
    for misfit in failed.misrendered:
        if misfit.path == field.path and misfit.old == field.old and misfit.new in new_forms:
            return True
    return False


def _chart_has_changed(shared_changes: Iterable[_SharedChange], candidate: Candidate) -> Iterator[Note]:
    """Say how to run the base's own chart, if the retry gets a later one and differs."""
    release = candidate.before
    revision = release.as_built.revision
    differs = any(shared.change.source is Origin.UNEXPLAINED for shared in shared_changes)
    if differs and revision and release.base.chart.kind == "git" and candidate.chart is None:
        yield Note(
            f"the chart has changed in git since {release.engine.title} built {release.name}. "
            f"To run the chart that failed, add --chart {revision[:12]}"
        )


def _shared_changes(changes: Mapping[str, Iterable[ChangedField]]) -> list[_SharedChange]:
    """Gather the changes of all scenarios, so that what a reader would see as the same is said once."""
    by_appearance: dict[str, _SharedChange] = {}
    for scenario, changes_of_scenario in changes.items():
        for change in changes_of_scenario:
            # The values may be lists or maps, which cannot be keys.
            appearance = repr((change.field.path, change.field.shown_old, change.field.shown_new, change.source))
            shared = by_appearance.setdefault(appearance, _SharedChange(change, []))
            if scenario not in shared.scenarios[-1:]:  # several of its workloads may have the change
                shared.scenarios.append(scenario)
    return list(by_appearance.values())


def _less_memory(scenario: str, changes: Iterable[ChangedField], file: str) -> Iterator[Finding]:
    """Find where a scenario that ran out of memory would get less, unless a person asked for that."""
    for change in changes:
        field = change.field
        if change.source is not Origin.SET and _lowers_memory(field):
            yield Finding(
                f'"{scenario}" ran out of memory at {field.old}, '
                f"and its retry would get only {field.new} ({change.source}).",
                "Give it more with --set or a grow rule, or leave it out with --skip.",
                file,
            )


def _lowers_memory(field: Field) -> bool:
    if not field.path.endswith("limits.memory"):
        return False
    try:
        return parse_quantity(field.new) < parse_quantity(field.old)
    except UsageError:
        return False


def _owed_to_a_stand_in(shared_changes: Iterable[_SharedChange], file: str) -> Iterator[Finding]:
    """Find the fields that manifests, committed as rendered, may owe to a stand-in for an encrypted value."""
    paths = [shared.change.field.path for shared in shared_changes if shared.change.source is Origin.UNEXPLAINED]
    if paths:
        yield Finding(
            f"{some(paths)} differs from what ran, and may depend on an encrypted value.",
            "Pick by values. If the field does not depend on one, list it in ignoreDifferences.",
            file,
            kind=RefusalKind.ENCRYPTED,
        )


def _doubts(failed: Mapping[str, Failed], doubtful_paths: Sequence[str], unseen: Sequence[str]) -> Iterator[str]:
    """Say why the comparison is not whole."""
    if gone := [scenario for scenario, attempt in failed.items() if not attempt.specs]:
        if len(gone) == 1:
            yield f"the workload of {gone[0]} is gone, or the snapshot lacks its spec"
        else:
            yield f"the workloads of {some(gone, 3)} are gone, or the snapshot lacks their specs"
    if paths := list(dict.fromkeys(doubtful_paths)):
        yield (
            f"{some(paths, _MOST_FIELDS_NAMED)} differs, and may come from {', '.join(unseen)}: "
            "the cluster has a value that git does not hold"
        )


def _claim(candidate: Candidate) -> str:
    return "it was compared with the base's workloads" if candidate.is_trial else CLAIM


CHECK = Check(_claim, _examine, RefusalKind.LESS_MEMORY, after=exact_scenarios.CHECK)
