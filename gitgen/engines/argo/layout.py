"""Where the files of an Argo CD retry go."""

import posixpath

from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.retry_names import retry_folder
from gitgen.engines import chart_copy
from gitgen.manifests.directory import SKIP_MARK
from gitgen.manifests.model import Layout
from gitgen.system.tree import Tree

MANIFESTS_NAME = "manifests.yaml"
CLAIMS_NAME = "claims.yaml"
_KUSTOMIZATION_NAME = "kustomization.yaml"
_VOLUMES_NAME = "volumes"
_VOLUMES_FILES = (f"{_VOLUMES_NAME}/{CLAIMS_NAME}", f"{_VOLUMES_NAME}/{_KUSTOMIZATION_NAME}")


def layout(tree: Tree, folder: str, name: str) -> Layout:
    """Put the Application where the parent reads it, and all else in a folder of the retry's own."""
    own_folder = retry_folder(folder, name)
    if tree.has(posixpath.join(folder, "Chart.yaml")):
        # A parent that is a Helm chart renders its templates alone, and passes over the retry's folder.
        manifest = posixpath.join(folder, "templates", f"{name}.yaml")
    else:
        manifest = f"{own_folder}.yaml"
    return Layout(
        folder=own_folder,
        manifest=manifest,
        entry=manifest,
        patches=f"{own_folder}/{_KUSTOMIZATION_NAME}",
        comments=(SKIP_MARK,),
        generated=(VALUES_NAME, MANIFESTS_NAME, _KUSTOMIZATION_NAME, *_VOLUMES_FILES, chart_copy.GENERATED),
    )


def values_file(where: Layout) -> str:
    return f"{where.folder}/{VALUES_NAME}"


def manifests_file(where: Layout) -> str:
    """The file that holds the render of a retry by workload."""
    return f"{where.folder}/{MANIFESTS_NAME}"


def volumes_folder(where: Layout) -> str:
    """The folder that holds the marked claims of a retry by values."""
    return f"{where.folder}/{_VOLUMES_NAME}"


def as_applied_by_parent(application: str, where: Layout) -> str:
    """The text of an Application's file, escaped if that is a template of its parent's chart."""
    is_a_template = posixpath.dirname(where.manifest) != posixpath.dirname(where.folder)
    return application.replace("{{", '{{ "{{" }}') if is_a_template else application
