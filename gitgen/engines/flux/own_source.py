"""A source of a retry's own: a copy of the base's that stays at one revision, whatever becomes of the original."""

import posixpath
from functools import cache, partial

from gitgen.core.encryption import is_encrypted
from gitgen.core.errors import UsageError
from gitgen.core.paths import dig, leaves
from gitgen.core.pins import CannotPin
from gitgen.engines.flux import encrypted
from gitgen.engines.flux.appliers import find_appliers, has_patches
from gitgen.engines.flux.git_repository import SOURCE_GROUP
from gitgen.engines.flux.sources import ChartOrigin
from gitgen.engines.flux.substitution import has_variables
from gitgen.engines.retry_manifest import retry_labels, without_empty
from gitgen.manifests import kustomize, overlay
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import is_kind, is_named, mapping, name_of, namespace_of, search, without
from gitgen.manifests.kustomizations import without_hash
from gitgen.manifests.model import Document, ResolvedRelease, RetrySpec

# These name objects in the source's own namespace, so a copy that has one must stay there.
_IN_ITS_NAMESPACE = ("secretRef", "certSecretRef", "proxySecretRef", "serviceAccountName", "verify", "include")


def as_applied(built: BuiltOverlay, origin: ChartOrigin) -> Document:
    """The base's source as the cluster gets it. Raises CannotPin if git does not show that."""
    source = origin.source
    if source is None:
        raise CannotPin("git does not hold the manifest of the chart's source")
    if is_encrypted(mapping(source, "spec")):
        raise CannotPin("the chart's source holds encrypted text, which is never copied")
    if source in built.documents:
        return encrypted.as_written(built, source)
    patched = as_patched(built, source, origin.source_namespace)
    if has_variables(mapping(patched, "spec")):
        raise CannotPin("the chart's source has variables that another Kustomization fills in")
    return patched


def as_patched(built: BuiltOverlay, source: Document, namespace: str) -> Document:
    """A source from outside the overlay, after the build of the folder that holds it."""
    checkout = built.checkout
    kind = str(source["kind"])
    name = name_of(source)
    file = next(file for file, document in search(built.tree, kind, SOURCE_GROUP, name) if document == source)
    appliers = cache(partial(find_appliers, checkout))
    try:
        place = overlay.locate(built.tree, posixpath.dirname(file), file, appliers, always_kustomize=True)
        if not has_patches(built.tree, place):
            return source
        documents = overlay.build(built.tree, place, run_kustomize=True, build=checkout.renders.kustomize)
    except UsageError:
        documents = []
    for document in documents:
        if is_kind(document, kind, SOURCE_GROUP) and is_named(document, name, namespace):
            _check_names_no_hash(document, documents)
            return document
    raise CannotPin(f"what patches the chart's source in {file} cannot be built")


def _check_names_no_hash(source: Document, its_build: list[Document]) -> None:
    """Raise CannotPin if a source names a generated object with a hash, which only its own build keeps right."""
    generated = {name for name in map(name_of, its_build) if without_hash(name) != name}
    if any(str(value) in generated for _, value in leaves(source["spec"])):
        raise CannotPin("the chart's source names a Secret that another folder generates, with a hash in its name")


def copy_of(source: Document, ref: Document, origin: ChartOrigin, base: ResolvedRelease, retry: RetrySpec) -> Document:
    """A copy of a source at this `ref`, beside the retry's HelmRelease if it can be."""
    spec = {**without(mapping(source, "spec"), "suspend"), "ref": ref}
    name = retry.name
    namespace = namespace_of(base.manifest)
    must_stay = any(key in spec for key in _IN_ITS_NAMESPACE)
    if must_stay and origin.source_namespace != base.identity.namespace:
        # Releases of one name in several namespaces may share the source.
        name = f"{base.identity.namespace}-{retry.name}"
        namespace = origin.source_namespace
    return {
        "apiVersion": source["apiVersion"],
        "kind": source["kind"],
        "metadata": without_empty({"name": name, "namespace": namespace, "labels": retry_labels(source, retry)}),
        "spec": spec,
    }


def reference_to(built: BuiltOverlay, copy: Document, base: ResolvedRelease) -> Document:
    """A `sourceRef` or `chartRef` for the retry's own source."""
    reference = {"kind": copy["kind"], "name": built.overlay.built_name(name_of(copy))}
    if namespace_of(copy) != namespace_of(base.manifest):
        reference["namespace"] = namespace_of(copy)
    return reference


def check_can_be_applied(built: BuiltOverlay, copy: Document, origin: ChartOrigin, base: ResolvedRelease) -> None:
    """Raise CannotPin unless Flux would surely create the copy. An object that it may not create fails the overlay."""
    namespace = namespace_of(copy) or base.identity.namespace
    if built.find(copy["kind"], SOURCE_GROUP, built.overlay.built_name(name_of(copy)), namespace):
        raise CannotPin(f"another {copy['kind']} has the name {name_of(copy)}")
    if namespace_of(copy) == namespace_of(base.manifest):
        return
    applier = built.overlay.applier
    needs = f"a copy of the chart's source has to be in the namespace {namespace}"
    if not kustomize.tool():
        raise CannotPin(f"{needs}, and only kustomize can show that the overlay leaves it there")
    if origin.source in built.documents:
        return
    if applier is None:
        raise CannotPin(f"{needs}, and git does not show what applies the overlay")
    if dig(applier.document, "spec", "serviceAccountName"):
        raise CannotPin(f"{needs}, where the service account of {applier.file} may not be able to write")
