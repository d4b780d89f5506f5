"""The settings of a source that is no chart, as a kustomization around its folder would give them."""

from dataclasses import asdict

from gitgen.engines.argo.application import AppSource
from gitgen.engines.retry_manifest import without_empty
from gitgen.manifests.documents import items
from gitgen.manifests.model import Document
from gitgen.system.tree import inside

_SAME_IN_KUSTOMIZE = ("namePrefix", "nameSuffix", "namespace", "patches", "commonAnnotations", "replicas")


def folder_options(source: AppSource) -> Document:
    """Turn the source's `kustomize` into a kustomization's keys. `directory` is for plain manifests."""
    settings = source.kustomize
    options = {key: settings.get(key) for key in _SAME_IN_KUSTOMIZE}
    options["images"] = [_image(str(image)) for image in items(settings, "images")]
    options["labels"] = _labels(settings)
    options["components"] = [inside(source.path or "", str(path)) for path in items(settings, "components")]
    options["directory"] = without_empty(asdict(source.directory))
    return without_empty(options)


def _labels(settings: Document) -> list[Document]:
    if not settings.get("commonLabels"):
        return []
    return [{"pairs": settings["commonLabels"], "includeSelectors": not settings.get("labelWithoutSelector")}]


def _image(override: str) -> Document:
    """Turn `[old=]name[:tag][@digest]` into an item of a kustomization's `images`."""
    old_name, _, image = override.rpartition("=")
    name, _, digest = image.partition("@")
    tag = ""
    # A colon before the last slash is that of a registry's port.
    if name.rfind(":") > name.rfind("/"):
        name, _, tag = name.rpartition(":")
    return without_empty({"name": old_name or name, "newName": name, "newTag": tag, "digest": digest})
