"""Every name of a retry or a trial: its own, its built name, its Helm release, its workloads, folder and branch."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from gitgen.core import templates
from gitgen.core.errors import UsageError
from gitgen.core.model import Identity
from gitgen.core.naming import DEFAULT_RETRY_NAME, HELM_NAME_LIMIT, LABEL_LIMIT, short_hash
from gitgen.core.sides import Copy, Side, copy_named, name_ending

BRANCH_ROOT = "gitgen/"
_VALID_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")
_NUMBER_FIRST = "r{{ n }}-{{ release }}"
_STEM_HASH_LENGTH = 4
_SHORTENING_STEP = 8


@dataclass(frozen=True, kw_only=True)
class RetryNames:
    """The names of one release's retries and trials.

    A name that is too long is cut in the release's part. If another release would be cut to the same name, that part
    ends in a hash. The other releases are asked for only then, since they are slow to load.
    """

    template: str  # retryName
    release: str
    base: Identity
    revision: str | None  # the base's, as its engine reports it
    prefix: str  # what the overlay puts before every name
    suffix: str
    other_releases: Callable[[], Iterable[str]]
    other_helm_releases: Callable[[], Iterable[str]]

    def name(self, attempt: Side) -> str | None:
        """The retry's name as git holds it, or None if none fits."""
        return self._pattern(self.release, attempt).fit(self._name_limit, self.other_releases)

    def identity(self, attempt: Side) -> Identity | None:
        """The retry as the cluster names it, with the Helm release name that is tried first."""
        return next(self.identities(attempt), None)

    def identities(self, attempt: Side) -> Iterator[Identity]:
        """The retry as the cluster names it, under each Helm release name to try, best first. Empty if none fits."""
        name = self.name(attempt)
        if name is None:
            return
        for helm_name in self._helm_names(attempt):
            yield replace(self.base, name=self._built(name), release_name=helm_name)

    def is_built_name(self, built_name: str, attempt: int) -> bool:
        """Whether this may be the attempt's name in the cluster, whichever other releases its maker knew of."""
        spellings = self._pattern(self.release, attempt).spellings(self._name_limit)
        return any(built_name == self._built(name) for name in spellings)

    def own_copy_named(self, name: str) -> Copy | None:
        """The copy that has this name in git, if it is of one of this release's trials."""
        copy = copy_named(name)
        if copy and name in self._pattern(self.release, copy).spellings(self._name_limit):
            return copy
        return None

    def is_retry_branch(self, branch: str) -> bool:
        """Whether the branch is named after a retry of this release, of any attempt and revision."""
        name = change_name(branch)
        numbers = re.findall("[0-9]{1,9}", name)
        for attempt in numbers:
            for revision in numbers:
                pattern = _Pattern(self.template, self.release, int(attempt), revision)
                # The overlay may have had no prefix or suffix when the branch was made.
                if name in pattern.spellings(self._name_limit) | pattern.spellings(LABEL_LIMIT):
                    return True
        return False

    @property
    def _name_limit(self) -> int:
        """The longest name that still fits a label once it is built."""
        return LABEL_LIMIT - len(self.prefix + self.suffix)

    def _built(self, name: str) -> str:
        return f"{self.prefix}{name}{self.suffix}"

    def _pattern(self, release: str, attempt: Side) -> "_Pattern":
        return _Pattern(self.template, release, attempt, self.revision)

    def _helm_names(self, attempt: Side) -> Iterator[str]:
        """The whole name, then shorter ones, since a chart may limit the length, and last one with the number first."""
        pattern = self._pattern(self.base.release_name, attempt)
        base_length = min(len(self.base.release_name), HELM_NAME_LIMIT)
        given = set()
        for limit in (HELM_NAME_LIMIT, *range(base_length, 0, -_SHORTENING_STEP)):
            name = pattern.fit(limit, self.other_helm_releases)
            if name and name not in given:
                given.add(name)
                yield name
        # A chart that cuts its objects' names short may cut the number off, so that two retries would clash.
        number_first = _Pattern(_NUMBER_FIRST, self.base.release_name, attempt, None)
        name = number_first.fit(HELM_NAME_LIMIT, self.other_helm_releases)
        if given and name and name not in given:
            yield name


@dataclass(frozen=True)
class _Pattern:
    """retryName with all that it may use, and the ways to make it fit a limit."""

    template: str
    release: str
    attempt: Side
    revision: str | None

    def fit(self, limit: int, other_releases: Callable[[], Iterable[str]]) -> str | None:
        """The name within the limit, or None if it cannot be cut that far."""
        whole = self.whole()
        if len(whole) <= limit:
            return whole
        stem = self._cut_stem(limit)
        if stem and any(other != self.release and other.startswith(stem) for other in other_releases()):
            stem = self._hashed_stem(limit)
        return self._within(limit, stem)

    def spellings(self, limit: int) -> set[str]:
        """Every name that `fit` can give, whatever the other releases are."""
        whole = self.whole()
        if len(whole) <= limit:
            return {whole}
        if not self._cut_stem(limit):
            return set()
        names = [self._within(limit, self._cut_stem(limit)), self._within(limit, self._hashed_stem(limit))]
        return {name for name in names if name}

    def whole(self) -> str:
        """The name with nothing cut. It must be valid, and differ from the base's and the next attempt's."""
        if not _VALID_NAME.fullmatch(self.release):
            raise UsageError(f'"{self.release}" is not a valid Kubernetes name; mend it in the release\'s manifest')
        name = self._render(self.release, self.attempt)
        if isinstance(self.attempt, Copy):
            return name
        following = self._render(self.release, self.attempt + 1)
        if not _VALID_NAME.fullmatch(name) or name in (self.release, following):
            raise UsageError(
                f'retryName gives "{name}". It must use {{{{ n }}}}, and hold only lower-case letters, digits and "-".'
            )
        return name

    def _room(self, limit: int) -> int:
        """How many characters are left for the release's part."""
        excess = len(self.whole()) - limit
        return max(len(self.release) - excess, 0)

    def _cut_stem(self, limit: int) -> str:
        return self.release[: self._room(limit)].rstrip("-.")

    def _hashed_stem(self, limit: int) -> str:
        room = self._room(limit)
        hash_length = min(room, _STEM_HASH_LENGTH)
        return self._cut_stem(limit)[: room - hash_length] + short_hash(self.release, hash_length)

    def _within(self, limit: int, stem: str) -> str | None:
        if not stem:
            return None
        name = self._render(stem, self.attempt)
        return name if len(name) <= limit else None

    def _render(self, stem: str, attempt: Side) -> str:
        if isinstance(attempt, Copy):  # retryName is for retries alone
            return f"{attempt}-{stem}" if self.template == _NUMBER_FIRST else f"{stem}-{attempt}"
        if self.template == DEFAULT_RETRY_NAME:
            return f"{stem}-retry{attempt}"  # Jinja is slow to import, and most commands need it for nothing else
        revision = self.revision or "0"
        return templates.render(self.template, "retryName", release=stem, n=attempt, revision=revision).strip()


def example_name(template: str, release: str) -> str:
    """A first retry's name, for asking where its files would go. A broken retryName is for `retry` to report."""
    try:
        return _Pattern(template, release, 1, None).whole()
    except UsageError:
        return f"{release}-retry1"


def retry_folder(overlay_folder: str, name: str) -> str:
    """The folder that holds a retry's values and its record."""
    return posixpath.join(overlay_folder, name)


def renamed_object(name: str, attempt: Side, *, completions: object = None) -> str:
    """The name of a retry's object whose own name is taken. An Indexed Job leaves room for its `completions`."""
    ending = f"-{name_ending(attempt)}"
    room = LABEL_LIMIT - len(ending)
    if completions:
        room -= len(f"-{completions}")
    if len(name) <= room:
        return name + ending
    mark = f"-{short_hash(name, 5)}"
    stem = name[: room - len(mark)].rstrip("-.")
    return stem + mark + ending


def branch_name(environment: str, change: str, number: int = 1) -> str:
    """The branch of a change's pull request. `number` counts up while earlier branches of that name are taken."""
    branch = BRANCH_ROOT + branch_key(environment, change)
    return f"{branch}_{number}" if number > 1 else branch


def change_name(branch: str) -> str:
    """The name of the change that a branch was made for."""
    name, _, _number = posixpath.basename(branch).partition("_")
    return name


def is_branch_of(environment: str, branch: str, *, at_root: bool) -> bool:
    """Whether gitgen would make such a branch for this environment.

    An environment at the repository's root is named after the clone's folder, which differs between clones.
    """
    if at_root:
        return re.match(f"{BRANCH_ROOT}[^/]+/", branch) is not None
    return branch.startswith(branch_name(environment, ""))


def branch_key(environment: str, change: str) -> str:
    """What all the branches of one change have in common, whatever their number."""
    folder = re.sub(r"[^A-Za-z0-9_-]+", "-", environment).strip("-")
    return f"{folder or 'env'}/{change}"


def branch_key_in(message: str) -> str | None:
    """The key of the branch that a merge commit's message names, if it is one of gitgen's."""
    match = re.search(rf"{BRANCH_ROOT}([^/\s]+/[a-z0-9.-]+)", message)
    return match[1] if match else None
