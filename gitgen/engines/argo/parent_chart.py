"""A folder that is itself a Helm chart, whose templates are Applications."""

import posixpath
from dataclasses import replace
from functools import partial

import msgspec

from gitgen.config.schema import ReleaseConfig
from gitgen.engines.argo.application import HOME_NAMESPACE
from gitgen.engines.argo.appliers import find_appliers
from gitgen.engines.argo.resolve import resolve
from gitgen.manifests import overlay
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.model import ChartSource, Document


def render(checkout: Checkout, config: ReleaseConfig, folder: str) -> list[Document] | None:
    """Render the folder with the values of the parent that applies it. Give None if it is no chart."""
    if not checkout.tree.has(posixpath.join(folder, "Chart.yaml")):
        return None
    appliers = partial(find_appliers, checkout)
    place = overlay.locate(checkout.tree, folder, config.manifest, appliers, always_kustomize=False)
    # The release's `namespace` is that of its jobs, and says nothing of where the parent puts Applications.
    parent_config = msgspec.structs.replace(config, namespace=HOME_NAMESPACE)
    built = BuiltOverlay(checkout, parent_config, place, [])
    if place.applier:
        parent = resolve(built, place.applier.document, place.applier.file)
    else:
        parent = resolve(built, _plainest_parent(folder), config.manifest)
    parent = replace(parent, chart=ChartSource("git", folder))
    return checkout.render(parent).objects


def _plainest_parent(folder: str) -> Document:
    """An Application that stands in for a parent which git does not hold."""
    source = {"repoURL": "", "path": folder or "."}
    return {"metadata": {"name": "parent"}, "spec": {"source": source, "destination": {"namespace": HOME_NAMESPACE}}}
