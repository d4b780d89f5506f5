"""When Flux upgrades a release, and what the upgrade does to each object."""

from dataclasses import replace
from functools import partial

from gitgen.core.paths import dig
from gitgen.core.values import Values
from gitgen.engines.flux import values
from gitgen.engines.flux.helm_release import HelmRelease
from gitgen.engines.flux.sources import ChartOrigin, origin_of
from gitgen.engines.flux.substitution import Variables
from gitgen.engines.rollout import Action, InGit, Rollout, Treatment
from gitgen.manifests import objects
from gitgen.manifests.documents import mapping
from gitgen.manifests.model import Document

# Of all the settings in a HelmRelease, helm-controller compares only these with what it has deployed.
_UPGRADING_SETTINGS = ("postRenderers", "commonMetadata")
_UPGRADE_HOOKS = frozenset({"pre-upgrade", "post-upgrade"})
_ANY_BUILD = "a" * 12  # stands for the commit that Flux adds to the chart's version


def rollout(before: InGit, after: InGit, *, moves_branch: bool) -> Rollout:
    """Work out what Flux does. `moves_branch` says whether the branch that gitgen commits to gains a commit."""
    result = _if_not_suspended(before, after, moves_branch=moves_branch)
    if after.resolved.paused:
        note = f"It is suspended. Once it is resumed, {result.why}" if result.why else result.note
        return Rollout(action=Action.NOTHING, note=note)
    if before.resolved.paused:
        return replace(result, doubt="this resumes it, and git does not show what Flux deployed before the suspension")
    return result


def outlives_removal(release: InGit) -> str | None:
    """Why its jobs go on once git no longer holds it, if they do."""
    applier = release.built.overlay.applier
    metadata = mapping(release.resolved.manifest, "metadata")
    switches = [dig(metadata, part, "kustomize.toolkit.fluxcd.io/prune") for part in ("annotations", "labels")]
    if "disabled" in switches or (applier and dig(applier.document, "spec", "prune") is False):
        return "Flux does not prune it"
    if release.resolved.paused:
        return "Flux does not uninstall a suspended release"
    return None


def _if_not_suspended(before: InGit, after: InGit, *, moves_branch: bool) -> Rollout:
    old_origin = origin_of(before.built, before.resolved)
    new_origin = origin_of(after.built, after.resolved)
    has_same_chart = before.has_same_chart(after)
    if _storage(before) != _storage(after):
        return Rollout(action=Action.REINSTALL, why="Flux reinstalls it, since its release name or namespace changes")
    if not has_same_chart and before.chart.metadata.get("name") != after.chart.metadata.get("name"):
        return Rollout(action=Action.REINSTALL, why="Flux reinstalls it, since its chart gets another name")

    new_version = _why_new_version(before, after, old_origin, new_origin, moves_branch=moves_branch)
    # source-controller packages the chart again only for a new version, or when the chart's spec changes.
    is_packaged_again = (
        new_version is not None or old_origin.template != new_origin.template or new_origin.chart.kind != "git"
    )
    keeps_chart = not has_same_chart and not is_packaged_again
    cause = new_version or _changed_input(before, after)

    note = None
    if keeps_chart or not (has_same_chart or cause):
        note = "Its chart changes and keeps its version, so Flux deploys that edit only with a later version"
    if cause is None:
        return Rollout(action=Action.NOTHING, note=note)
    has_new_suffix = new_version and _is_versioned_by_commit(new_origin)
    return Rollout(
        action=Action.UPGRADE,
        why=f"Flux upgrades it, since {cause}",
        note=note,
        keeps_chart=keeps_chart,
        version_suffix=_ANY_BUILD if has_new_suffix else None,
        treats=partial(_treatment, HelmRelease(after.resolved.manifest)),
        prunes=_is_pruned,
    )


def _storage(release: InGit) -> tuple[str, str, str]:
    """Where Helm keeps the release. Flux takes one that is kept elsewhere for another."""
    identity = release.resolved.identity
    namespace = release.resolved.applied_spec.get("storageNamespace") or identity.namespace
    return identity.release_name, identity.target_namespace, str(namespace)


def _version(release: InGit) -> str:
    return str(release.chart.metadata.get("version"))


def _is_versioned_by_commit(origin: ChartOrigin) -> bool:
    return origin.upgrades_on_each_revision and origin.chart.kind == "git"


def _why_new_version(
    before: InGit, after: InGit, old: ChartOrigin, new: ChartOrigin, *, moves_branch: bool
) -> str | None:
    """Why the chart's version changes, counting what Flux adds to it: a commit, a digest or a generation."""
    if _is_versioned_by_commit(old) != _is_versioned_by_commit(new):
        return "its reconcileStrategy changes"
    has_new_revision = old.chart != new.chart or (moves_branch and new.follows_commits)
    if _is_versioned_by_commit(new) and has_new_revision:
        return "reconcileStrategy: Revision makes each commit a new version of its chart"
    if (old.chart.values_files or new.chart.values_files) and old.template != new.template:
        return "its chart has valuesFiles, and the chart's spec changes"
    if before.has_same_chart(after):
        return None
    if _version(before) != _version(after):
        return f"its chart goes from version {_version(before)} to {_version(after)}"
    is_from_oci_repository = not (old.template and new.template)
    return "its chart's digest changes" if is_from_oci_repository else None


def _changed_input(before: InGit, after: InGit) -> str | None:
    if _given_values(before) != _given_values(after):
        return "its values change"
    for key in _UPGRADING_SETTINGS:
        if before.resolved.applied_spec.get(key) != after.resolved.applied_spec.get(key):
            return f"spec.{key} changes"
    return None


def _given_values(release: InGit) -> Values:
    """The values that helm-controller compares. `valuesFiles` are no part of them, but of the chart."""
    resolved = release.resolved
    if not resolved.chart.values_files:
        return resolved.helm_values
    chart = replace(resolved.chart, values_files=())
    variables = Variables.of(release.built)
    layers = values.read(release.built, resolved.manifest, resolved.identity.namespace, chart, variables)
    filled: Values = resolved.resolve(layers.merged)
    return filled


def _treatment(release: HelmRelease, item: Document) -> Treatment:
    # `upgrade.force` makes no difference: Helm then replaces an object in place, which a Job refuses too.
    if not objects.is_hook(item):
        return Treatment.PATCH
    runs = objects.hook_events(item) & _UPGRADE_HOOKS and not dig(release.spec, "upgrade", "disableHooks")
    return Treatment.RUN_AS_HOOK if runs else Treatment.SKIP


def _is_pruned(item: Document) -> bool:
    is_kept = dig(item, "metadata", "annotations", "helm.sh/resource-policy") == "keep"
    return not (is_kept or objects.is_hook(item))
