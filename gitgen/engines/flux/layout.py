"""Where the files of a Flux retry go."""

from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.retry_names import retry_folder
from gitgen.engines import chart_copy
from gitgen.manifests.model import Layout

MANIFEST_NAME = "helmrelease.yaml"
SOURCE_NAME = "source.yaml"
KUSTOMIZATION_NAME = "kustomization.yaml"


def lower_values_name(number: int | str) -> str:
    """The name of a file of values that lie below a Secret's."""
    return f"values-below-{number}.yaml"


def layout(folder: str, name: str) -> Layout:
    """Put all of a retry in one folder, with a kustomization of its own."""
    own_folder = retry_folder(folder, name)
    manifest = f"{own_folder}/{MANIFEST_NAME}"
    return Layout(
        folder=own_folder,
        manifest=manifest,
        entry=own_folder,
        patches=manifest,
        generated=(VALUES_NAME, lower_values_name("[0-9]*"), SOURCE_NAME, chart_copy.GENERATED),
    )
