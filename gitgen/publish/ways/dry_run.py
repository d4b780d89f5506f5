"""`--dry-run`: showing the change that another way would publish."""

import difflib
from collections.abc import Callable, Collection, Iterator

from msgspec.structs import replace

from gitgen.assess.assessment import Assessment
from gitgen.core.errors import UsageError
from gitgen.core.request import Request
from gitgen.core.reviews import Reviews
from gitgen.core.text import redact
from gitgen.core.verdicts import Judgement
from gitgen.engines import chart_copy
from gitgen.publish.protocol import Way
from gitgen.publish.result import Action, Result, nothing_done, result_of
from gitgen.retry.change import Change, NothingToDo, Replan
from gitgen.system.files import decode
from gitgen.system.tree import Files, Tree, blob_id


class DryRun:
    """Reads what its way would read, and publishes nothing."""

    def __init__(self, way: Way) -> None:
        self._way = way

    def run(self, steps: Callable[[], Result]) -> Result:
        # Only a fetch needs the lock, so without one this works in a clone that cannot be written to.
        return self._way.run(steps) if self._way.reaches_remote else steps()

    def catch_up(self, *, retrying: bool = False, cancelling: Collection[str] = ()) -> str:
        return self._way.look(retrying=retrying)

    def mend(self, assessment: Assessment) -> None:
        """Describe no pull request."""

    def take_out_unticked(self, assessment: Assessment, replan: Replan) -> None:
        """Change no pull request."""

    def reviews(self, judgement: Judgement) -> Reviews:
        return self._way.reviews(judgement)

    def with_open_retry(self, assessment: Assessment, request: Request) -> Request:
        return self._way.with_open_retry(assessment, request)

    def publish(self, assessment: Assessment, change: Change | NothingToDo, request: Request | None = None) -> Result:
        if isinstance(change, NothingToDo):
            return nothing_done(assessment, change)
        if obstacle := self._way.obstacle(assessment, request):
            return obstacle
        diff = _diff(assessment.release.built.tree, change.files)
        return replace(result_of(assessment, change, Action.DRY_RUN), diff=diff)

    def close_retries(self, why: str, holding: set[str] | None = None) -> None:
        """Close nothing."""


def _diff(tree: Tree, files: Files) -> str:
    """The changes as a unified diff, with credentials hidden. A chart's copy is only listed, as git would list it."""
    lines: list[str] = []
    originals = _originals(tree, files)
    for path, data in sorted(files.items()):
        if path in originals:
            continue
        old = _as_text(tree.read(path), path) if tree.has(path) else None
        new = None if data is None else _as_text(data, path)
        lines += _diff_of_file(path, old, new)
    for path, original in originals.items():
        lines += [f"diff --git a/{original} b/{path}", f"copy from {original}", f"copy to {path}"]
    return "\n".join(lines) + "\n"


def _originals(tree: Tree, files: Files) -> dict[str, str]:
    """For each file of a chart's copy, the nearest to the top of the committed files that it is equal to."""
    originals = {}
    for path, data in sorted(files.items()):
        _, is_copy, name = path.rpartition(f"/{chart_copy.FOLDER_NAME}/")
        if is_copy and data is not None and not tree.has(path):
            blob = blob_id(data)
            equal = [other for other, its_blob in tree.blobs.items() if its_blob == blob and other.endswith(name)]
            if equal:
                originals[path] = min(equal, key=len)
    return originals


def _as_text(data: bytes, path: str) -> str:
    try:
        return decode(data, path)
    except UsageError:  # a copy of a chart may hold an archive
        return f"({len(data):,} bytes that are not text)"


def _diff_of_file(path: str, old: str | None, new: str | None) -> Iterator[str]:
    return difflib.unified_diff(
        redact(old or "").splitlines(),
        redact(new or "").splitlines(),
        "/dev/null" if old is None else f"a/{path}",
        "/dev/null" if new is None else f"b/{path}",
        lineterm="",
    )
