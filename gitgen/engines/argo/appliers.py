"""Which parent Application applies a folder."""

import posixpath

from gitgen.core.model import RETRY_LABEL
from gitgen.core.paths import dig
from gitgen.core.urls import same_repository
from gitgen.engines.argo.application import GROUP, KIND, Application, AppSource
from gitgen.manifests import kustomizations
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.directory import Directory
from gitgen.manifests.documents import search, without
from gitgen.manifests.model import Applier, Document
from gitgen.manifests.overlay import reaches
from gitgen.system.tree import Tree, inside

_KUSTOMIZE_KEYS = ("namePrefix", "nameSuffix", "namespace", "patches")


def find_appliers(checkout: Checkout, root: str) -> list[Applier]:
    """The Applications in git that read this folder. Those that name one of the clone's remotes go before others."""
    appliers = []
    for file, document in search(checkout.tree, KIND, GROUP):
        if dig(document, "metadata", "labels", RETRY_LABEL):
            continue
        parent = Application(document)
        for source in parent.sources:
            path = _path_if_it_reads(checkout.tree, source, root)
            if path is not None:
                appliers.append(_applier(checkout, file, parent, source, path))
    of_this_repository = [applier for applier in appliers if _is_a_remote(checkout, str(applier.url))]
    return of_this_repository or appliers


def _is_a_remote(checkout: Checkout, url: str) -> bool:
    return any(same_repository(url, remote) for remote in checkout.remotes)


def _path_if_it_reads(tree: Tree, source: AppSource, root: str) -> str | None:
    """The source's path from the top of the repository, if the source takes in `root`."""
    if source.path is None:
        return None
    path = inside("", source.path.lstrip("/"))
    if path is None or path == root:
        return path
    if source.directory.recurse and reaches(tree, path, root) and not _leaves_out(tree, source.directory, path, root):
        return path
    return None


def _leaves_out(tree: Tree, directory: Directory, top: str, folder: str) -> bool:
    """Whether a parent that starts at `top` lets through none of the folder's files, nor one that is added to them."""
    files = [*tree.under(folder), f"{folder}/a-retry.yaml"]
    return not any(directory.lets_through(posixpath.relpath(file, top or ".")) for file in files)


def _applier(checkout: Checkout, file: str, parent: Application, source: AppSource, path: str) -> Applier:
    """The parent, as if this were its only source."""
    spec = {**without(parent.spec, "sources"), "source": source.document}
    is_pinned = source.is_pinned and source.revision not in checkout.branches
    names_a_branch = not is_pinned and source.revision != "HEAD"
    return Applier(
        file,
        {**parent.document, "spec": spec},
        path,
        url=source.document.get("repoURL"),
        branch=source.revision if names_a_branch else None,
        pinned=source.revision if is_pinned else None,
        recursive=source.directory.recurse,
        doubt=None if parent.automated else f"{file} syncs only when someone asks it to",
        kustomize=_kustomize_options(checkout.tree, source, path),
    )


def _kustomize_options(tree: Tree, source: AppSource, path: str) -> Document:
    """The source's settings that can change a retry. They apply only to a folder that has a kustomization."""
    if not kustomizations.file_in(tree, path):
        return {}
    return {key: source.kustomize[key] for key in _KUSTOMIZE_KEYS if source.kustomize.get(key)}
