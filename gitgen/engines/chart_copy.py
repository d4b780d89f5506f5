"""A copy of the chart in a retry's own folder, which pins it where the retry has to read the branch."""

import json
import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase

from gitgen.core.encryption import is_encrypted
from gitgen.core.errors import Unavailable
from gitgen.core.pins import CannotPin, PinKind
from gitgen.manifests import pointers
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.chart import Chart
from gitgen.manifests.model import ChartSource, Layout, RetrySpec
from gitgen.system import lfs
from gitgen.system.tree import is_under

FOLDER_NAME = "chart"
GENERATED = f"{FOLDER_NAME}/*"  # for `Layout.generated`
MOST_BYTES = 2**20
_ATTRIBUTES_NAME = ".gitattributes"
_CONFIG_NAME = "gitgen.yaml"


def folder_of(where: Layout) -> str:
    """The folder that holds a retry's copy."""
    return f"{where.folder}/{FOLDER_NAME}"


def copy(
    built: BuiltOverlay, source: ChartSource, retry: RetrySpec, where: Layout, *, without: str = ""
) -> dict[str, bytes]:
    """The files of the copy, other than those that match the glob `without`. Raises CannotPin if there can be none."""
    retry.check_may_pin_by(PinKind.COPY)
    if built.config.pin_by_commit:
        raise CannotPin("pinByCommit rules out a copy of the chart")
    if is_under(where.folder, source.name):
        raise CannotPin("a copy of the chart would lie inside the chart")
    try:
        chart = built.checkout.chart(source)
    except Unavailable:
        raise CannotPin("git holds no chart to copy") from None
    chart.files.prefetch(chart.files.paths)
    files = {path: chart.files.read(path) for path in chart.files.paths if not fnmatchcase(path, without)}
    files = _with_lfs_pointers(files, pointers.lfs_pointers_of(built.checkout.tree_of(source), source).values())
    _check_can_be_copied(chart, files)
    return {f"{folder_of(where)}/{path}": data for path, data in files.items()}


def _with_lfs_pointers(files: dict[str, bytes], originals: Iterable[bytes]) -> dict[str, bytes]:
    """Keep in Git LFS what the chart has there, whether or not the repository's own rules reach the copy."""
    by_id = {lfs.id_in(pointer): pointer for pointer in originals}
    files = {path: by_id.get(lfs.id_of(data), data) for path, data in files.items()}
    patterns = [json.dumps(f"/{path}", ensure_ascii=False) for path, data in files.items() if lfs.id_in(data)]
    if patterns:
        lines = files.get(_ATTRIBUTES_NAME, b"").splitlines()
        lines += [f"{pattern} filter=lfs diff=lfs merge=lfs -text".encode() for pattern in patterns]
        files[_ATTRIBUTES_NAME] = b"\n".join(lines) + b"\n"
    return files


def _check_can_be_copied(chart: Chart, files: dict[str, bytes]) -> None:
    if sum(map(len, files.values())) > MOST_BYTES:
        raise CannotPin("the chart is too large to copy, at over 1 MiB")
    if any(is_encrypted(data.decode(errors="replace")) for data in files.values()):
        raise CannotPin("the chart holds encrypted text, which is never copied")
    if any(posixpath.basename(path) == _CONFIG_NAME for path in files):
        raise CannotPin(f"a copy of the chart's {_CONFIG_NAME} would be another environment")
    # An engine that fetches one dependency fetches them all, and a path would lead nowhere from the copy.
    has_paths = any(str(dependency.get("repository")).startswith("file://") for dependency in chart.dependencies)
    if has_paths and not chart.has_all_dependencies:
        raise CannotPin("a copy of the chart would not find its file:// dependencies")
