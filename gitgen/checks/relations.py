"""Each relation that a failed workload had, its retry has too: what it names, what selects it, and what patches it."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from gitgen.checks import exact_scenarios, relation_wording
from gitgen.checks.candidate import Candidate
from gitgen.checks.check import Check
from gitgen.checks.results import NotChecked, Note, Remark
from gitgen.core.paths import dig
from gitgen.core.refusals import RefusalKind
from gitgen.core.scenarios import without_scenarios
from gitgen.core.text import some
from gitgen.core.values import Values
from gitgen.manifests import objects, patches
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Document, Finding
from gitgen.manifests.relations.breaks import Break, Flaw, Relations
from gitgen.manifests.relations.surroundings import Surroundings
from gitgen.picking.bases_terms import UnderBasesName
from gitgen.picking.beside_base import BesideBase
from gitgen.system.yaml_read import load_map

_MOST_FINDINGS = 3
_UNSEEN = (Flaw.UNSEEN, Flaw.UNMATCHED)
_ONLY_DOUBTS = (Flaw.MAYBE_ABSENT, Flaw.OTHER_ACCOUNT)
_LOST_TIES = (Flaw.NOT_SELECTED, Flaw.NOT_A_PEER, Flaw.NOT_GRANTED)


def _examine(candidate: Candidate) -> Iterator[Remark]:
    candidate.need_render()
    if not candidate.before.known:
        raise NotChecked("git does not hold the base")
    examiner = _Examiner(candidate)
    findings = dict.fromkeys(examiner.missed_patches())  # each once, in order
    notes = list(_about_copies(candidate.rendered.objects))
    unseen = []
    for broken in examiner.breaks():
        if broken.flaw in _UNSEEN:
            unseen.append(relation_wording.problem(broken))
        elif examiner.is_harmful(broken):
            findings[examiner.finding(broken)] = None
            if len(findings) == _MOST_FINDINGS:
                break
        else:
            notes.append(relation_wording.note(broken))
    yield from findings
    yield from map(Note, _first_few(notes))
    if candidate.retry.unseen:
        unseen.append(f"no render shows what depends on {', '.join(candidate.retry.unseen)}")
    if unseen:
        raise NotChecked("; ".join(_first_few(unseen)))


def _first_few(texts: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(texts))
    if len(distinct) <= _MOST_FINDINGS + 1:
        return distinct
    return [
        *distinct[:_MOST_FINDINGS],
        f"{len(distinct) - _MOST_FINDINGS:,} more relations are in doubt",
    ]


def _about_copies(deployed: Iterable[Document]) -> Iterator[str]:
    copies = [objects.title(item) for item in deployed if patches.is_copy(item)]
    if copies:
        yield f"the retry has its own {some(copies, 8)}, since the base's would not serve its pods"


class _Examiner:
    """Compares one retry with the same values under the base's name, and weighs what it lacks."""

    def __init__(self, candidate: Candidate) -> None:
        self._candidate = candidate
        self._release = candidate.after  # whose tree may hold the retry's copy of the chart
        self._deployed = self._made(candidate.rendered.objects)
        unpatched = self._release.picking.unpatched(candidate.retry, self._values, candidate.chart)
        self._beside = BesideBase(self._release.built_base, unpatched)
        others = [*self._release.built.documents]
        for neighbour in candidate.neighbours.rendered:
            others += self._made(neighbour.rendered)
        self._as_base = Surroundings(self._made(self._beside.under_bases_name), others, self._beside.namespace)
        self._retry = Surroundings(self._deployed, others, self._beside.namespace)

    def breaks(self) -> Iterator[Break]:
        kinds = self._release.config.known_kinds
        terms = UnderBasesName(self._beside, self._deployed)
        return Relations(self._as_base, self._retry, terms, kinds).breaks(objects.workloads(self._deployed, kinds))

    def missed_patches(self) -> Iterator[Finding]:
        """Find the objects of the retry that a post-renderer patches under the base's name alone."""
        deployed = {objects.title(item) for item in self._deployed}
        deployed |= {f"{item['kind']} {patches.name_in_the_base(item)}" for item in self._deployed}
        missed = self._release.built_base.misses(patches.without_picks(self._candidate.retry))
        titles = [objects.title(miss.item) for miss in missed if objects.title(miss.item) in deployed]
        if titles:
            yield Finding(
                f"a postRenderers patch of the base would miss {some(list(dict.fromkeys(titles)))} in the retry.",
                "Undo any edit to the retry's patches. Between runs, give that patch a target that fits every release.",
                self._candidate.layout.manifest,
            )

    def is_harmful(self, broken: Break) -> bool:
        """Whether the break is a reason to refuse, and not only something that a reviewer should know."""
        if broken.flaw in _ONLY_DOUBTS or broken.other is None:
            return False
        if broken.flaw is Flaw.BORROWED:
            return all(map(self._has_ended, broken.servers))
        if broken.flaw in _LOST_TIES and self._only_the_base_makes(broken.other):
            # What serves or guards only the pods of another scenario has nothing to do in the retry.
            is_for_other_pods = broken.flaw is Flaw.NOT_A_PEER or broken.other["kind"] == "Service"
            return not (is_for_other_pods or self._has_its_own(broken) or self._was_switched_off(broken.other))
        return True

    def finding(self, broken: Break) -> Finding:
        problem = relation_wording.problem(broken)
        return Finding(f"{problem}.", self._remedy(broken), self._release.config.manifest)

    def _remedy(self, broken: Break) -> str:
        other = broken.other or {}
        partner = self._release.owners.get(objects.workload_name(other))
        is_workload = bool(objects.workloads([other], self._release.config.known_kinds))
        if is_workload and partner and partner not in self._candidate.declared.scenarios:
            return relation_wording.together(self._scenario_of(broken.workload), partner)
        if self._beside.is_helm_hook(other):
            return relation_wording.FOR_A_HOOK
        if other in self._release.built.documents:
            return relation_wording.FOR_AN_OUTSIDER
        if broken.flaw in _LOST_TIES and self._only_the_base_makes(other):
            return relation_wording.FOR_ANOTHER_SCENARIOS
        return relation_wording.remedy(broken)

    @property
    def _values(self) -> Values:
        """What the retry's values file holds."""
        candidate = self._candidate
        if candidate.stages:
            return candidate.stages[-1].values
        return load_map(candidate.after.built.tree.text(candidate.values_file), candidate.values_file)

    def _made(self, rendered: Iterable[Document]) -> list[Document]:
        """The objects that come to exist as a release is installed, unlike the hooks for its tests or its removal."""
        engine = self._release.engine
        return [item for item in rendered if engine.installs(item) or objects.runs_on_install(item)]

    def _scenario_of(self, workload: Document) -> str:
        owners = [scenario for scenario, workloads in self._candidate.by_scenario.items() if workload in workloads]
        return min(filter(None, owners), default=min(self._candidate.declared.scenarios))

    def _has_ended(self, workload: Document) -> bool:
        """Whether the cluster shows that a workload of another release no longer runs. False with no cluster."""
        return self._candidate.observation is not None and objects.workload_name(workload) not in self._still_running

    @cached_property
    def _still_running(self) -> set[str]:
        return {live.name for live in self._candidate.need_cluster().workloads if live.active}

    def _has_its_own(self, broken: Break) -> bool:
        """Whether the retry selects the pods with an object of the kind that it lost, such as a chaos experiment."""
        kind = dig(broken.other, "kind")
        if kind == "NetworkPolicy":  # each adds rules, and its own may be the laxer
            return False
        holders = [selection.holder for selection in self._retry.selecting(broken.subject)]
        return any(holder["kind"] == kind and self._retry.is_own(holder) for holder in holders)

    def _only_the_base_makes(self, item: Document) -> bool:
        """Whether the base has the object, and the retry's values would not make it under any name."""
        return self._beside.is_taken(item) and not self._as_base.is_own(item)

    def _was_switched_off(self, item: Document) -> bool:
        """Whether the retry would have the object but for a change to its values or its chart."""
        return (item["kind"], name_of(item)) in self._made_without_changes

    @cached_property
    def _made_without_changes(self) -> set[tuple[str, str]]:
        release = self._release
        declared = self._candidate.declared
        names = declared.scenarios | declared.supporting
        entries = {name: entry for name, entry in release.entries.items() if name in names}
        unchanged = release.base_with(without_scenarios(release.spec, release.base.start), entries)
        return {(item["kind"], name_of(item)) for item in release.render(unchanged, outline=True).objects}


def _claim(candidate: Candidate) -> str:
    workloads = "the base's workloads have" if candidate.is_trial else "the failed workloads had"
    return f"it has every relation that {workloads}"


CHECK = Check(
    _claim,
    _examine,
    RefusalKind.LOST_RELATION,
    after=exact_scenarios.CHECK,
)
