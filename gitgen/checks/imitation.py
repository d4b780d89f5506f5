"""How good gitgen's render is, found by comparing its render of the base with the base that runs."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import msgspec

from gitgen.assess.assessment import Assessment
from gitgen.assess.builds import Builds
from gitgen.checks.comparison.live_fields import RENDERED_REVISION, Renaming, live_fields
from gitgen.checks.comparison.pairing import Differ, in_order, overlaps_any
from gitgen.checks.live_spec import drift
from gitgen.core.as_built import AsBuilt
from gitgen.core.differences import Field
from gitgen.core.errors import UsageError
from gitgen.core.scenarios import without_scenarios
from gitgen.core.text import some
from gitgen.manifests.model import Document, ResolvedRelease
from gitgen.picking.release import Release

log = logging.getLogger(__name__)

Misfits = Mapping[str, Sequence[Field]]  # by scenario, the fields in which the cluster differs from a render
_MOST_FIELDS_NAMED = 5


@dataclass(frozen=True)
class Imitation:
    """The release as its engine built it, and what the comparison of its base found."""

    release: Release
    compared: int = 0  # how many scenarios; none if the cluster or a render did not allow it
    misfits: Misfits = field(default_factory=dict)
    of_the_render: Misfits = field(default_factory=dict)  # those of them that no change in git can have caused

    @property
    def warning(self) -> str | None:
        """The one sentence that says that the render is not the engine's, if it is not."""
        if not self.of_the_render:
            return None
        return (
            f"gitgen's render of {self.release.name} is not {self.release.engine.title}'s: from the same chart and "
            f"values, the cluster has another {paths_in(self.of_the_render)}. So gitgen treats it as having values "
            "that it cannot see"
        )


def paths_in(misfits: Misfits) -> str:
    """Name the first few fields. Their values are left out, since git may not hold them."""
    paths = {misfit.path: None for fields in misfits.values() for misfit in fields}
    return some(list(paths), _MOST_FIELDS_NAMED)


def compare_base(assessment: Assessment, scenarios: Collection[str]) -> Imitation:
    """Compare the base's workloads of these scenarios with each render that the engine may have made."""
    builds = assessment.builds
    specs = assessment.cluster.base_specs(assessment.judgement, scenarios) if builds.reported else {}
    specs = {name: workloads for name, workloads in specs.items() if name in assessment.release.entries}
    if not specs:
        return Imitation(assessment.release)
    comparison = _BaseComparison(assessment.release, specs, builds.sync.revision)
    release = builds.best_fit(comparison.count_misfits)
    if release is None:
        return Imitation(assessment.release)
    misfits = comparison.misfits[release.as_built]
    # Where some values are known to be unseen, they are the likelier cause, and each check says so already.
    if not misfits or release.base.unseen or not _runs_what_git_holds(assessment, builds):
        return Imitation(release, len(specs), misfits)
    of_the_render = comparison.shared_by_all_charts(misfits)
    as_built = msgspec.structs.replace(release.as_built, is_unlike_the_render=bool(of_the_render))
    return Imitation(release.with_build(as_built), len(specs), misfits, of_the_render)


def _runs_what_git_holds(assessment: Assessment, builds: Builds) -> bool:
    """Whether the engine has deployed the values and the settings that git holds now.

    If that is in doubt, so is the cause of a misfit, and a retry may truly differ from what ran.
    """
    sync = builds.sync
    if not sync.applied or sync.trouble or sync.suspended or sync.drifted:
        return False
    live = assessment.cluster.live_releases().get(assessment.release.base.identity.name)
    return live is not None and not drift(assessment.release, live) and builds.are_all_known


class _BaseComparison:
    """Compares some of the base's live workloads with one render after another, and keeps what it finds."""

    def __init__(self, assessed: Release, specs: Mapping[str, Sequence[Document]], revision: str | None) -> None:
        self._assessed = assessed
        self._specs = specs
        self._revision = revision
        self._differ = Differ(assessed.engine.adds_label)
        self.misfits: dict[AsBuilt, Misfits] = {}

    def count_misfits(self, release: Release) -> int:
        """Compare with one build. Where names tell the scenarios apart, one that gives other names is no candidate."""
        if not release.spec.naming_label and release.owners != self._assessed.owners:
            raise UsageError("its workloads have other names than those that were judged")
        misfits = {} if self._fit_on_their_own(release) else self._misfits(release, release.deployed)
        self.misfits[release.as_built] = misfits
        return sum(map(len, misfits.values()))

    def shared_by_all_charts(self, misfits: Misfits) -> Misfits:
        """Those that every chart has. Any other field was edited in git, and so may be a true difference."""
        shared = {}
        for scenario, fields in misfits.items():
            kept = list(fields)
            for of_another_chart in self.misfits.values():
                kept = [misfit for misfit in kept if misfit in of_another_chart.get(scenario, ())]
            if kept:
                shared[scenario] = kept
        return shared

    def _fit_on_their_own(self, release: Release) -> bool:
        """Whether a render of only these scenarios fits. It is far quicker for a large suite, and a retry needs it."""
        root = without_scenarios(release.spec, release.base.start)
        entries = {name: release.entries[name] for name in self._specs}
        try:
            return not self._misfits(release, release.base_with(root, entries))
        except UsageError as error:
            log.debug("cannot render some scenarios of %s on their own: %s", release.name, error)
            return False

    def _misfits(self, release: Release, resolved: ResolvedRelease) -> Misfits:
        rendered = release.picking.workloads_of(resolved)
        renaming = Renaming(resolved.identity, resolved.identity, self._revision)
        ignored = release.config.ignore_differences
        found: dict[str, list[Field]] = {}
        for scenario, live_workloads in self._specs.items():
            for live, own in zip_longest(in_order(live_workloads), in_order(rendered.get(scenario, ()))):
                if live is not None:  # one that was deleted says nothing about the render
                    found.setdefault(scenario, []).extend(live_fields(live, own, [own], renaming, self._differ))
        if not any(found.values()):
            return {}
        unsteady = self._unsteady_paths(release, resolved)
        misfits = {}
        for scenario, fields in found.items():
            if kept := [misfit for misfit in fields if not (misfit.matches(ignored) or overlaps_any(misfit, unsteady))]:
                misfits[scenario] = kept
        return misfits

    def _unsteady_paths(self, release: Release, resolved: ResolvedRelease) -> set[str]:
        """The fields that are random, or that follow a Helm revision which is not the render's."""
        base = release.built_base
        may_be_upgraded = release.engine.installs_with_helm and self._revision != RENDERED_REVISION
        another = replace(resolved, revision=resolved.revision + 1) if may_be_upgraded else resolved
        paths = set()
        for first, second in zip(base.workloads(resolved), base.workloads(another, again=True), strict=False):
            paths.update(self._differ.paths(first, second))
        return paths
