"""The proof that an edit of a base, once kustomize has built it, changes the intended values and nothing else."""

from collections.abc import Iterator

from gitgen.core import digests
from gitgen.core.errors import UsageError
from gitgen.core.paths import Path, format_path
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.core.values import Values, differences
from gitgen.manifests import objects
from gitgen.manifests.documents import is_kind
from gitgen.manifests.model import Document, Finding
from gitgen.manifests.refusal import refusal
from gitgen.picking.release import Release
from gitgen.system.tree import Files

# In a HelmRelease or an Application, the fields that hold values or say where they are.
_VALUE_FIELDS = digests.BLOCKS | {"valuesFrom", "parameters"}
_OWN_PLACE = "Between runs, give the number, and any promoted value, a place of its own in the base's values."


def check_only_intended(release: Release, files: Files, intended: Values) -> None:
    """Build the overlay with and without the files. Refuse unless the base gets these values, and all else stays."""
    before = release.after({}, run_kustomize=True)
    after = release.after(files, run_kustomize=True)
    file = min(files)
    findings = []
    if fields := _unintended_fields(release, before, after, intended):
        findings.append(Finding(f"the edit would also change {some(fields)} of {release.name}.", _OWN_PLACE, file))
    if others := list(_changed_objects(before, after)):
        remedy = f"{_OWN_PLACE} If it is a retry that would change, just run `gitgen finish` first."
        findings.append(Finding(f"the edit would also change {some(others)}.", remedy, file))
    if findings:
        raise refusal("this commit would change more than the base's values.", findings, RefusalKind.RESTARTS)


def _unintended_fields(release: Release, before: Release, after: Release, intended: Values) -> list[str]:
    """The base's values that the build does not change as planned, and the other fields of it that change at all."""
    planned = _changes(release.base.helm_values, intended)
    built = _changes(before.base.helm_values, after.base.helm_values)
    paths = [path for path in {**planned, **built} if planned.get(path) != built.get(path)]
    in_manifest = _changes(before.base.manifest, after.base.manifest)
    paths += [path for path in in_manifest if _VALUE_FIELDS.isdisjoint(path)]
    return [format_path(path) for path in paths]


def _changes(old: Values, new: Values) -> dict[Path, list[object]]:
    """By path, each new value. It is in a list, so that a removal is not taken for no change."""
    return {change.path: [change.new] for change in differences(old, new)}


def _changed_objects(before: Release, after: Release) -> Iterator[str]:
    """Name what else the build changes. A ConfigMap that the base names may, if no other release reads the change."""
    engine = before.engine
    named_by_base = objects.words(before.base.manifest.get("spec"))
    new_documents = {objects.key(document, ""): document for document in after.built.documents}
    for document in before.built.documents:
        holds_its_values = document.get("kind") == "ConfigMap" and objects.mentions(named_by_base, document)
        if document == before.base.manifest or holds_its_values:
            continue
        is_release = is_kind(document, engine.kind, engine.group)
        if new_documents.get(objects.key(document, "")) != document:
            yield objects.title(document)
        elif is_release and _values_of(before, document) != _values_of(after, document):
            yield f"the values of {objects.title(document)}"


def _values_of(release: Release, neighbour: Document) -> Values | None:
    """The values of another release in the same build. None for one that deploys no chart, or cannot be read."""
    try:
        return release.engine.read(release.built, neighbour, release.config.manifest).helm_values
    except UsageError:
        return None
