"""The files that may hold a base's values, for the commands that edit them."""

from gitgen.core.record_paths import RECORD_NAME
from gitgen.engines.release import Release
from gitgen.manifests.documents import yaml_files
from gitgen.system.tree import is_under


def base_files(release: Release) -> list[str]:
    """The likeliest first. The chart's own are left out, since other releases may use it."""
    tree, chart = release.built.tree, release.base.chart.name + "/"
    files = [path for path in yaml_files(tree) if not tree.has(f"{path.rpartition('/')[0]}/{RECORD_NAME}")]
    files.sort(key=lambda path: (path != release.config.manifest, not is_under(path, release.built.overlay.root)))
    return [path for path in files if path != f"{chart}values.yaml" and not path.startswith(f"{chart}templates/")]
