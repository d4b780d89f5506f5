"""The types that the engines, the renderer and the checks share."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal

from gitgen.core.model import Frozen, Identity
from gitgen.core.paths import Path
from gitgen.core.pins import UNDONE_BY_THE_BUILD, CannotPin, Pin, PinKind
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.refusals import RefusalKind
from gitgen.core.sides import Side
from gitgen.core.values import Values
from gitgen.system.tree import Files

Document = dict[str, Any]
DIGEST_SUFFIX = "<digest>"  # as a version's suffix, it stands for the start of the chart's OCI digest
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?|sha256:[0-9a-f]+")


class Finding(Frozen, frozen=True):
    """A danger, where it comes from, and the way out."""

    problem: str
    remedy: str
    file: str
    line: int | None = None
    kind: RefusalKind | None = None

    @property
    def place(self) -> str:
        """The file, with the line if that is known."""
        return f"{self.file}:{self.line}" if self.line else self.file

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}\n  {self.remedy}"


@dataclass(frozen=True)
class ChartSource:
    """Where a release's chart comes from.

    For git, `url` is None for this repository, and `revision` is None for the commit being read.
    """

    kind: Literal["git", "helm", "oci"]
    name: str
    url: str | None = None
    revision: str | None = None
    values_files: tuple[str, ...] = ()
    plain_http: bool = False
    is_tag: bool = False  # the revision is an OCI tag, and not a range of versions
    is_folder: bool = False  # a kustomization or plain manifests, and no chart
    without_submodules: str = ""  # if the engine does not clone them, what to do about that
    without_lfs: str = ""  # and if it fetches nothing from Git LFS

    @property
    def in_this_commit(self) -> bool:
        """Whether the chart is read from the same commit as the release's manifest."""
        return self.kind == "git" and self.url is None and self.revision is None

    @property
    def is_exact(self) -> bool:
        """Whether it names one chart for good, unlike a branch, a tag or a range of versions."""
        exact_revision = _COMMIT if self.kind == "git" else _VERSION
        return bool(exact_revision.fullmatch(self.revision or ""))


@dataclass(frozen=True)
class Applier:
    """The Flux Kustomization or parent Application that applies a folder."""

    file: str
    document: Document
    path: str
    url: str | None = None
    branch: str | None = None
    pinned: str | None = None
    recursive: bool = True
    kustomize: Mapping[str, Any] = field(default_factory=dict)
    doubt: str | None = None  # why it may not apply a retry as git shows
    ignore: str | None = None  # what its source leaves out, as lines of a .gitignore


@dataclass(frozen=True, kw_only=True)
class ResolvedRelease:
    """A HelmRelease or an Application as its engine sees it."""

    identity: Identity
    marks: tuple[str, ...]  # one of which is on each of its workloads
    file: str
    manifest: Document  # built, with any variables still in it
    applied_spec: Document  # as the cluster would hold it
    chart: ChartSource
    values: Values  # all that git holds, merged; any variables still in it
    start: Values  # the part of them that a retry's values.yaml begins with
    helm_values: Values  # what Helm is given, Secrets aside
    helm_values_with: Callable[[ChartSource], Values] | None = None  # for another chart, if they include its own
    set_paths: tuple[Path, ...] = ()  # those of them that Helm gets as from `--set`, and not from a file
    resolve: Callable[[Any], Any] = lambda value: value  # fills in variables as in a retry's values.yaml
    literal: Callable[[Any], Any] = lambda value: value  # protects text from that
    helm_flags: tuple[str, ...] = ()
    check_schema: bool = True
    follows_commits: bool = False  # Argo CD sees each commit that gitgen makes as a new revision of it
    values_copied: bool = False  # the manifest holds a copy of all its values
    post_renderers: tuple[Document, ...] = ()
    common_metadata: Mapping[str, Any] = field(default_factory=dict)  # labels and annotations for all but its hooks
    folder_options: Mapping[str, Any] = field(default_factory=dict)  # for a source that is no chart
    revision: int = 1  # what the chart is told is `.Release.Revision`
    version_suffix: str = ""  # what the engine puts after a `+` in `.Chart.Version`
    cluster: str | None = None  # where it runs, if not on its engine's own cluster
    paused: str | None = None  # the setting that keeps its engine from applying it
    unseen: tuple[str, ...] = ()  # sources of values that git does not hold, or holds encrypted
    unseen_paths: tuple[Path, ...] = ()  # the values that those are known to decide
    other_stand_ins: Values = field(default_factory=dict)  # for encrypted values, unlike those in `helm_values`
    ciphertext_in: str | None = None  # a file that mixes encrypted values with what a retry has to copy
    has_encrypted_source: bool = False  # the values lack the scenarios, and an encrypted source may hold them
    unknown_hashes: tuple[str, ...] = ()  # names that end in another hash in the cluster
    takes_ownership: bool = False  # it would adopt an object that another release owns
    runs_delete_hooks: bool = True


@dataclass(frozen=True, kw_only=True)
class RetrySpec:
    """What a retry is to be, before an engine turns it into files."""

    name: str
    release_name: str
    retry_of: str
    attempt: Side
    values: Values
    chart: str | None  # from --chart
    deployed_version: str | None
    deployed_digest: str | None
    deployed_revisions: tuple[str, ...]  # one for each of the base's sources
    # The commit to pin a chart in git to, given the names of the engine's files of rules. It may raise CannotPin.
    lasting_commit: Callable[[Sequence[str]], str]
    undone_pins: frozenset[PinKind]  # those that were tried, and that the overlay's build undid
    rendered: bool
    rewritten: tuple[tuple[str | int, ...], ...]  # the paths, outside the scenarios, that differ from the base
    patches: tuple[Document, ...] = ()  # kustomize patches that leave objects out of the render, or change them
    manifests: tuple[Document, ...] | None = None  # what to commit, for an engine that cannot patch a render
    may_have_claims: bool = False
    claims: tuple[Document, ...] = ()  # those to commit with a mark, for an engine that cannot patch a render
    without_hooks: bool = False
    has_unseen_values: bool = False  # it, or a release beside it, so that no render shows all that they share

    def check_may_pin_by(self, kind: PinKind) -> None:
        """Raise CannotPin if this way was tried already."""
        if kind in self.undone_pins:
            raise CannotPin(UNDONE_BY_THE_BUILD)


@dataclass(frozen=True)
class RetryFiles:
    """What an engine makes of a RetrySpec."""

    identity: Identity  # how the cluster will name it
    files: Files
    pin: Pin


@dataclass(frozen=True)
class Layout:
    """Where an engine keeps a retry."""

    folder: str
    manifest: str
    entry: str  # what a parent kustomization lists
    patches: str  # the file that holds its kustomize patches, if it has any
    comments: tuple[str, ...] = ()  # for files that are not manifests
    generated: tuple[str, ...] = (VALUES_NAME,)  # globs for the files that gitgen writes in the folder

    def is_generated(self, path: str) -> bool:
        """Whether gitgen writes this file, whose path is from the repository's root."""
        name = path.removeprefix(f"{self.folder}/")
        return any(fnmatchcase(name, pattern) for pattern in self.generated)
