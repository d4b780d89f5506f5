"""When Argo CD syncs an Application, and what the sync does to each object."""

from dataclasses import replace
from functools import partial

from gitgen.engines.argo import hooks, sources
from gitgen.engines.argo.application import PATHS_ANNOTATION, Application
from gitgen.engines.rollout import Action, InGit, Rollout, Treatment
from gitgen.manifests.documents import items
from gitgen.manifests.model import Document
from gitgen.system.tree import inside

# Argo CD syncs once for each revision and each state of these.
_SYNCED_SETTINGS = ("source", "sources", "destination")


def rollout(before: InGit, after: InGit, *, moves_branch: bool) -> Rollout:
    """Work out what Argo CD does. `moves_branch` says whether the branch that gitgen commits to gains a commit."""
    application = Application(after.resolved.manifest)
    result = Rollout(action=Action.NOTHING)
    if cause := _changed_input(before, after):
        result = Rollout(
            action=Action.SYNC,
            why=f"Argo CD syncs it, since {cause}",
            treats=partial(_treatment, application),
            prunes=partial(_is_pruned, application),
        )

    if after.resolved.paused:
        note = f"It syncs only when someone asks, and {cause}" if cause else None
        return Rollout(action=Action.NOTHING, note=note)
    if before.resolved.paused:
        return replace(result, doubt="this turns on automated sync, and git does not show what was synced last")
    if before.resolved.cluster != after.resolved.cluster:
        return replace(result, doubt="it moves to another cluster")
    if moves_branch and _other_sources(before) != _other_sources(after):
        return replace(result, doubt="another of its sources changes, which gitgen does not render")
    if moves_branch and after.resolved.follows_commits and "ARGOCD_APP_REVISION" in repr(application.sources):
        return replace(result, doubt="it takes $ARGOCD_APP_REVISION as a value, so every commit changes its jobs")
    if cause and _is_unwatched(before, after):
        return replace(result, doubt=f"{PATHS_ANNOTATION} names no file that changes, so Argo CD may not notice")
    return result


def outlives_removal(release: InGit) -> str | None:
    """Why its jobs go on once git no longer holds it, if they do."""
    finalizers = items(release.resolved.manifest, "metadata", "finalizers")
    if not any(str(finalizer).startswith("resources-finalizer.argocd.argoproj.io") for finalizer in finalizers):
        return "it lacks Argo CD's resources finalizer"
    parent = release.built.overlay.applier
    if parent and Application(parent.document).automates_without_pruning:
        return "its parent does not prune"
    return None


def _changed_input(before: InGit, after: InGit) -> str | None:
    if before.resolved.helm_values != after.resolved.helm_values:
        return "its values change"
    if not before.has_same_chart(after):
        return "its manifests change" if after.resolved.chart.is_folder else "its chart changes"
    for key in _SYNCED_SETTINGS:
        if before.resolved.applied_spec.get(key) != after.resolved.applied_spec.get(key):
            return f"spec.{key} changes"
    return None


def _is_unwatched(before: InGit, after: InGit) -> bool:
    """Whether the change is in files alone, and the paths that the Application watches leave all of them out."""
    if before.resolved.applied_spec != after.resolved.applied_spec:
        return False
    changed = {path for path, _blob in before.built.tree.blobs.items() ^ after.built.tree.blobs.items()}
    return not sources.watches_any(after.built, Application(after.resolved.manifest), changed)


def _other_sources(release: InGit) -> dict[str, str | None]:
    """The blobs, by path, of its sources besides the one that holds the scenarios. A change there syncs it all."""
    tree = release.built.tree
    own = Application(release.resolved.manifest).sources
    if len(own) == 1:
        return {}
    folders = {inside("", source.path) for source in own if source.path} - {release.resolved.chart.name}
    blobs = {}
    for folder in filter(None, folders):
        blobs.update({path: tree.blobs.get(path) for path in tree.under(folder)})
    return blobs


def is_rerun_by_each_sync(application: Application, workload: Document) -> bool:
    """Whether every sync makes the workload again, though nothing in it has changed."""
    return _treatment(application, workload) in (Treatment.RUN_AS_HOOK, Treatment.RECREATE)


def _treatment(application: Application, item: Document) -> Treatment:
    if hooks.is_hook(item):
        return Treatment.RUN_AS_HOOK if hooks.is_synced(item) else Treatment.SKIP
    options = application.options_for(item)
    if "Force=true" not in options:
        return Treatment.PATCH
    if "Replace=true" in options and "ApplyOutOfSyncOnly=true" not in options:
        return Treatment.RECREATE
    return Treatment.RECREATE_IF_CHANGED


def _is_pruned(application: Application, item: Document) -> bool:
    is_kept = "Prune=false" in application.options_for(item)
    return not (is_kept or application.automates_without_pruning or hooks.is_hook(item))
