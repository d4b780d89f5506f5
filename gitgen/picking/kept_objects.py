"""What a retry by workload keeps of its render: the chosen workloads, and the objects that they need."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gitgen.core.errors import Refused, UsageError
from gitgen.core.paths import dig, set_path
from gitgen.core.refusals import RefusalKind
from gitgen.core.retry_names import renamed_object
from gitgen.core.sides import Side
from gitgen.core.text import some
from gitgen.core.values import merge
from gitgen.manifests import json_patches, objects, patches
from gitgen.manifests.documents import mapping, name_of, without
from gitgen.manifests.json_patches import Operation
from gitgen.manifests.model import Document
from gitgen.manifests.relations.references import references
from gitgen.manifests.relations.surroundings import Surroundings
from gitgen.manifests.relations.ties import selections_of
from gitgen.picking import unknown_kinds
from gitgen.picking.beside_base import BesideBase
from gitgen.picking.matching import matching_objects
from gitgen.picking.protocol import Picked
from gitgen.picking.sharing import Sharing

_CHANGEABLE_PATHS = ("/spec/", "/metadata/labels", "/metadata/annotations")
_KINDS_THAT_RUN_NO_JOB = (
    "ConfigMap",
    "Secret",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
    "NetworkPolicy",
    "PodDisruptionBudget",
    "PersistentVolumeClaim",
    "Service",
    "Deployment",
    "StatefulSet",
    "Certificate",
    "ExternalSecret",
    "SecretProviderClass",
)


@dataclass(frozen=True)
class ChosenWorkload:
    """A scenario's workload as the retry renders it, and the changes that it is to get."""

    scenario: str
    manifest: Document
    changes: list[Operation]


def keep_only(chosen: Sequence[ChosenWorkload], beside: BesideBase, attempt: Side) -> Picked:
    """Work out the patches, or the manifests, with which a retry runs these workloads and no others."""
    workloads = [workload.manifest for workload in chosen]
    new_names = {name_of(item): _new_name(item, attempt) for item in workloads if beside.is_taken(item)}
    sharing = Sharing(beside, workloads, attempt, new_names)
    companions = _companions(beside, sharing.shared)
    unneeded = unknown_kinds.unneeded(companions, workloads)
    of_others = _only_for_other_workloads(companions, workloads, beside)
    dropped_keys = set(map(beside.key, [*unneeded, *of_others]))
    kept = [*(item for item in companions if beside.key(item) not in dropped_keys), *workloads]

    changing = (
        *_following_jobs(kept, sharing),
        *sharing.patches_for_copies,
        *(_patch(workload, new_names) for workload in chosen),
    )
    left_out = tuple(map(objects.title, unneeded))
    if not beside.base.engine.patches_renders:
        return Picked(patches=changing, manifests=_manifests_to_commit(kept, beside), left_out=left_out)
    kept_keys = set(map(beside.key, kept))
    aimed = beside.aimed_patches(left_out=(item for item in beside.objects if beside.key(item) not in kept_keys))
    keeping = (*_keeping_the_unseen(kept, of_others, beside), *patches.keeping_only(kept))
    # Hooks are off whatever this render shows: a value that gitgen cannot see may switch one on.
    return Picked(patches=(*aimed, *keeping, *changing), without_hooks=True, left_out=left_out)


def _new_name(workload: Document, attempt: Side) -> str:
    completions = dig(workload, "spec", "completions") if objects.is_indexed(workload) else None
    return renamed_object(name_of(workload), attempt, completions=completions)


def _companions(beside: BesideBase, shared: list[Document]) -> list[Document]:
    """The retry's objects that are no workloads, and that it cannot share with the base."""
    base = beside.base
    other_keys = set(map(beside.key, [*shared, *base.ignored_among(beside.objects)]))
    companions = []
    for item in beside.objects:
        # A second CronJob would run its jobs twice.
        runs_jobs = item["kind"] == "CronJob" or objects.workloads([item], base.config.known_kinds)
        if base.engine.installs(item) and not runs_jobs and beside.key(item) not in other_keys:
            companions.append(item)
    return companions


def _only_for_other_workloads(
    companions: list[Document], workloads: list[Document], beside: BesideBase
) -> list[Document]:
    """The Services and policies that select only workloads which are left out, and that nothing kept names."""
    everything = Surroundings(beside.objects, [], beside.namespace)
    kept = [*companions, *workloads]
    kept_keys = set(map(beside.key, kept))
    # The name of a selecting object stands in that object too, and maybe in its labels.
    words = objects.words([without(item, "metadata") for item in kept if not any(selections_of(item))])
    of_others = []
    for item in companions:
        selected = [other for selection in selections_of(item) for other in everything.selected_by(selection)]
        is_for_others = bool(selected) and kept_keys.isdisjoint(map(beside.key, selected))
        if is_for_others and not objects.mentions(words, item):
            of_others.append(item)
    return of_others


def _following_jobs(kept: list[Document], sharing: Sharing) -> Iterator[Document]:
    for item in kept:
        if changes := list(json_patches.operations(item, sharing.with_new_job_names(item))):
            yield patches.following_jobs(item, changes)


def _keeping_the_unseen(kept: list[Document], of_others: list[Document], beside: BesideBase) -> list[Document]:
    """The patches that keep the retry's own objects which only unseen values make, unless they could run jobs."""
    if not beside.retry.unseen:
        return []
    release_name = beside.retry.identity.release_name
    # A name may be cut within the release's, so go by what is asked for as well.
    asked_for = {reference.name for item in kept for reference in references(item)}
    asked_for -= {reference.name for item in beside.under_bases_name for reference in references(item)}
    asked_for -= set(map(name_of, beside.objects))
    parts_of_names = [release_name, *sorted(name for name in asked_for if release_name not in name)]
    return [*patches.leaving_out(of_others), patches.also_keeping(_KINDS_THAT_RUN_NO_JOB, parts_of_names)]


def _patch(chosen: ChosenWorkload, new_names: Mapping[str, str]) -> Document:
    """The patch that marks a workload with its scenario, changes it, and renames it if its name is taken."""
    _check_changeable(chosen)
    name = name_of(chosen.manifest)
    return patches.for_workload(chosen.manifest, chosen.scenario, new_names.get(name, name), chosen.changes)


def _check_changeable(chosen: ChosenWorkload) -> None:
    for change in chosen.changes:
        if not change["path"].startswith(_CHANGEABLE_PATHS):
            field = change["path"].removeprefix("/").replace("/", ".")
            raise UsageError(
                f'"{chosen.scenario}" is picked by workload, so its entry is its manifest, and "{field}" '
                "is no field that a retry can change. Give a path such as "
                "spec.template.spec.containers[0].image, or a value of the chart with a leading slash."
            )


def _manifests_to_commit(kept: list[Document], beside: BesideBase) -> tuple[Document, ...]:
    """What is kept, as it may enter git. A rendered Secret never does, so the retry uses the base's."""
    secrets = [item for item in kept if item["kind"] == "Secret"]
    others = [item for item in kept if item["kind"] != "Secret"]
    secret_names = _names_of_bases_secrets(secrets, beside)
    _check_needs_no_encrypted_value(others, beside)
    return tuple(_marked_as_kept(_with_secret_names(item, secret_names)) for item in others)


def _names_of_bases_secrets(secrets: list[Document], beside: BesideBase) -> dict[str, str]:
    """By the name of each of the retry's Secrets, that of the base's with the same content."""
    if not secrets:
        return {}
    candidates = beside.under_bases_name
    bases_secrets = [item for item in candidates if item["kind"] == "Secret" and beside.is_taken(item)]
    usable = beside.same_as_the_bases(bases_secrets)
    retry_name = beside.retry.identity.release_name
    base_name = beside.base.resolved.identity.release_name

    names = {}
    changed = []
    for secret, match in zip(secrets, matching_objects(secrets, candidates, retry_name, base_name), strict=True):
        if match in usable:
            names[name_of(secret)] = name_of(match)
        else:
            changed.append(objects.title(secret))
    if changed:
        raise Refused(
            f"the retry needs {some(changed)}, which differs from the base's, and gitgen commits no Secret.",
            RefusalKind.CANNOT_WRITE,
            remedy="Undo that change, or create the Secret yourself and name it in retryValues.",
        )
    return names


def _check_needs_no_encrypted_value(manifests: list[Document], beside: BesideBase) -> None:
    """Refuse to commit a manifest that would hold a stand-in where the base has a decrypted value."""
    retry = beside.retry
    if not retry.other_stand_ins:
        return
    with_other_stand_ins = replace(retry, helm_values=merge(retry.helm_values, retry.other_stand_ins))
    other_render = beside.base.render(with_other_stand_ins).objects
    if affected := [objects.title(item) for item in manifests if item not in other_render]:
        raise Refused(
            f"a retry by workload commits {some(affected)} as rendered, and that depends on an encrypted value.",
            RefusalKind.ENCRYPTED,
            remedy="Pick by values. Or, between runs, have the chart put the value in a Secret that its jobs name.",
        )


def _with_secret_names(item: Document, new_names: Mapping[str, str]) -> Document:
    """The manifest with each reference to one of these Secrets renamed."""
    for reference in list(references(item)):
        if reference.kind == "Secret" and reference.name in new_names:
            item = set_path(item, reference.path, new_names[reference.name])
    return item


def _marked_as_kept(item: Document) -> Document:
    annotations = mapping(item, "metadata", "annotations")
    marked: Document = set_path(item, ("metadata", "annotations"), {**annotations, patches.KEPT: "true"})
    return marked
