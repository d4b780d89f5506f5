"""What a retry by workload keeps of its render: the chosen workloads, and the objects that they need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gitgen.core.errors import Refused, UsageError
from gitgen.core.paths import children, dig, set_path
from gitgen.core.refusals import RefusalKind
from gitgen.core.retry_names import renamed_workload
from gitgen.core.text import some
from gitgen.core.values import merge
from gitgen.manifests import objects, patches
from gitgen.manifests.documents import mapping, name_of
from gitgen.manifests.json_patches import Operation
from gitgen.manifests.model import Document
from gitgen.manifests.selectors import selector_of
from gitgen.picking.beside_base import BesideBase
from gitgen.picking.matching import matching_objects
from gitgen.picking.protocol import Picked

_CHANGEABLE_PATHS = ("/spec/", "/metadata/labels", "/metadata/annotations")
_SECRET_REFERENCES = ("secretKeyRef", "secretRef", "imagePullSecrets", "secret")


@dataclass(frozen=True)
class ChosenWorkload:
    """A scenario's workload as the retry renders it, and the changes that it is to get."""

    scenario: str
    manifest: Document
    changes: list[Operation]


def keep_only(chosen: Sequence[ChosenWorkload], beside: BesideBase, attempt: int) -> Picked:
    """Work out the patches, or the manifests, with which a retry runs these workloads and no others."""
    workloads = [workload.manifest for workload in chosen]
    companions = _companions(beside)
    unneeded = _unneeded(companions, workloads)
    companions = [item for item in companions if item not in unneeded]
    kept = [*companions, *workloads]
    _check_needs_no_hook(kept, beside)

    workload_patches = tuple(_patch(workload, beside, attempt) for workload in chosen)
    left_out = tuple(map(objects.title, unneeded))
    if beside.base.engine.patches_renders:
        # Hooks are off whatever this render shows: a value that gitgen cannot see may switch one on.
        return Picked(patches=(*patches.keeping_only(kept), *workload_patches), without_hooks=True, left_out=left_out)
    return Picked(patches=workload_patches, manifests=_manifests_to_commit(kept, beside), left_out=left_out)


def _companions(beside: BesideBase) -> list[Document]:
    """The retry's objects that are no workloads, and that it cannot share with the base."""
    base = beside.base
    shared = set(map(beside.key, beside.shared()))
    companions = []
    for item in beside.objects:
        # A second CronJob would run its jobs twice.
        runs_jobs = item["kind"] == "CronJob" or objects.workloads([item], base.config.known_kinds)
        if base.engine.installs(item) and not runs_jobs and beside.key(item) not in shared:
            companions.append(item)
    return companions


def _unneeded(companions: list[Document], workloads: list[Document]) -> list[Document]:
    """The objects of unknown kinds that nothing shows to be needed. Each may be a job itself."""
    built_in = [item for item in companions if not objects.is_custom(item)]
    words = objects.words([*workloads, *built_in])
    return [item for item in companions if objects.is_custom(item) and not _serves(item, words)]


def _serves(item: Document, words: set[str]) -> bool:
    """Whether the words name the object or the Secret that it makes, or it selects pods."""
    secrets_made = {str(dig(item, "spec", "secretName")), str(dig(item, "spec", "target", "name"))}
    return objects.mentions(words, item) or bool(secrets_made & words) or selector_of(item) is not None


def _check_needs_no_hook(kept: list[Document], beside: BesideBase) -> None:
    """Refuse if what is kept names a hook that the base does not have as well."""
    hooks = [item for item in beside.objects if beside.is_helm_hook(item) and item["kind"] not in ("Job", "Pod")]
    if not hooks:
        return
    words = objects.words([item.get("spec") for item in kept])
    needed = [objects.title(hook) for hook in hooks if not beside.is_taken(hook) and objects.mentions(words, hook)]
    if needed:
        raise Refused(
            f"a retry by workload runs no Helm hooks, and this one needs {some(needed)}.",
            RefusalKind.CANNOT_WRITE,
            remedy="Switch that hook off for retries, or name the base's object, with retryValues in gitgen.yaml.",
        )


def _patch(chosen: ChosenWorkload, beside: BesideBase, attempt: int) -> Document:
    """The patch that marks a workload with its scenario, changes it, and renames it if its name is taken."""
    _check_changeable(chosen)
    manifest = chosen.manifest
    name = name_of(manifest)
    if beside.is_taken(manifest):
        is_indexed = dig(manifest, "spec", "completionMode") == "Indexed"
        completions = dig(manifest, "spec", "completions") if is_indexed else None
        name = renamed_workload(name, attempt, completions=completions)
    return patches.for_workload(manifest, chosen.scenario, name, chosen.changes)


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
    hook_annotations = beside.base.engine.hook_annotations
    return tuple(_as_plain_object(_with_secret_names(item, secret_names), hook_annotations) for item in others)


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


def _with_secret_names(data: Any, new_names: Mapping[str, str], parent_key: str | int = "") -> Any:
    """Copy a manifest or a part of one, with each reference to one of these Secrets renamed."""
    if isinstance(data, list):
        return [_with_secret_names(item, new_names, parent_key) for item in data]
    if not isinstance(data, dict):
        return data
    copy = {}
    for key, value in children(data):
        names_a_secret = key == "secretName" or (key == "name" and parent_key in _SECRET_REFERENCES)
        if names_a_secret and isinstance(value, str):
            copy[key] = new_names.get(value, value)
        else:
            copy[key] = _with_secret_names(value, new_names, key)
    return copy


def _as_plain_object(item: Document, hook_annotations: tuple[str, ...]) -> Document:
    """Mark an object as kept, and make it no hook. A release of hooks alone is never out of sync, so never starts."""
    annotations = mapping(item, "metadata", "annotations")
    plain = {key: value for key, value in annotations.items() if not key.startswith(hook_annotations)}
    marked: Document = set_path(item, ("metadata", "annotations"), {**plain, patches.KEPT: "true"})
    return marked
