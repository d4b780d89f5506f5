"""What a GitRepository follows, and whether it is this repository."""

from dataclasses import dataclass

from gitgen.core.model import RETRY_LABEL
from gitgen.core.paths import dig
from gitgen.core.urls import same_repository
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.documents import mapping, search
from gitgen.manifests.model import Document

SOURCE_GROUP = "source.toolkit.fluxcd.io"
_BRANCH_PREFIX = "refs/heads/"
_DEFAULT_BRANCH = "master"


@dataclass(frozen=True)
class GitRef:
    """The branch that a GitRepository follows, or else what it is pinned to. It has neither if git does not hold it."""

    branch: str | None = None
    pin: str | None = None

    @property
    def revision(self) -> str | None:
        return self.pin or self.branch


def git_ref(repository: Document | None) -> GitRef:
    """Read a GitRepository's `ref`."""
    if not repository:
        return GitRef()
    ref = mapping(repository, "spec", "ref")
    name = str(ref.get("name") or "")
    other_ref = "" if name.startswith(_BRANCH_PREFIX) else name
    pin = ref.get("commit") or other_ref or ref.get("semver") or ref.get("tag")
    if pin:
        return GitRef(pin=str(pin))
    return GitRef(branch=name.removeprefix(_BRANCH_PREFIX) or str(ref.get("branch") or _DEFAULT_BRANCH))


def is_another_repository(checkout: Checkout, url: str) -> bool:
    """Whether a URL is surely not this repository's.

    It may be this repository under another name, so it is ruled out only if a different source is ours.
    """
    if _is_a_remote(checkout, url):
        return False
    for _, repository in search(checkout.tree, "GitRepository", SOURCE_GROUP):
        if not is_a_retrys(repository) and _is_a_remote(checkout, str(dig(repository, "spec", "url"))):
            return True
    return False


def is_a_retrys(source: Document | None) -> bool:
    """Whether a source is a copy that gitgen made for a retry."""
    return bool(dig(source, "metadata", "labels", RETRY_LABEL))


def _is_a_remote(checkout: Checkout, url: str) -> bool:
    return any(same_repository(url, remote) for remote in checkout.remotes)
