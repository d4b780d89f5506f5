"""What one state of the repository deploys of a configured release."""

from dataclasses import dataclass, field

import msgspec

from gitgen.core.errors import UsageError
from gitgen.core.model import RETRY_LABEL, RETRY_OF_LABEL
from gitgen.core.naming import label_value
from gitgen.core.paths import dig
from gitgen.core.sides import Side
from gitgen.engines.building import base_manifest, build_overlay
from gitgen.engines.definition import Definition, define, documents_of
from gitgen.engines.rollout import InGit
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.documents import is_kind, name_of, search
from gitgen.manifests.model import Document, ResolvedRelease
from gitgen.picking.release import Release
from gitgen.system.tree import is_under
from gitgen.workspace.environments import Target


@dataclass(frozen=True)
class Attempt:
    """A base or a retry, with the release that renders it."""

    release: Release
    resolved: ResolvedRelease

    @property
    def in_git(self) -> InGit:
        return InGit(self.release.built, self.resolved)

    @property
    def key(self) -> tuple[str, str, str]:
        """What makes two manifests the same HelmRelease or Application in a cluster."""
        identity = self.resolved.identity
        return self.release.engine.kind, identity.namespace, identity.name


@dataclass(frozen=True)
class Deployed:
    """The base, as 0, with its retries and trials. It lacks a base that is not built, or that a generator makes."""

    target: Target
    definition: Definition
    built: BuiltOverlay
    attempts: dict[Side, Attempt] = field(default_factory=dict)

    @property
    def name(self) -> str:
        base = self.attempts.get(0)
        return base.release.name if base else self.definition.name


def deployed_in(checkout: Checkout, target: Target, elsewhere: Definition | None = None) -> Deployed:
    """Build a release and its retries. With its definition from another state, this one need not hold the base."""
    own = _still_defined(checkout, elsewhere) if elsewhere else define(checkout, target.config)
    definition = own or elsewhere
    assert definition, "without another definition, `define` gives one or raises"
    # Retries show only in a real build, which is slow.
    built = build_overlay(checkout, definition, run_kustomize=_may_have_retries(checkout, definition))
    base = _base(built, definition, must_exist=elsewhere is None) if own else None

    release = Release(definition, built, base) if base else _with_a_retry_as_base(built, definition)
    if release is None:
        return Deployed(target, definition, built)
    attempts = {number: Attempt(release, resolved) for number, resolved in release.attempts.items()}
    return Deployed(target, definition, built, attempts)


def _still_defined(checkout: Checkout, definition: Definition) -> Definition | None:
    """The release of this name in the same file, if there is one. A file that cannot be read is an error."""
    config = msgspec.structs.replace(definition.config, name=definition.name)
    if not checkout.tree.has(config.manifest):
        return None
    documents_of(checkout, config)
    try:
        return define(checkout, config)
    except UsageError:
        return None


def _may_have_retries(checkout: Checkout, definition: Definition) -> bool:
    engine = definition.engine
    folder = definition.config.folder
    return any(is_under(file, folder) for file, _ in search(checkout.tree, engine.kind, engine.group, RETRY_LABEL))


def _base(built: BuiltOverlay, definition: Definition, *, must_exist: bool) -> ResolvedRelease | None:
    if definition.is_generator:
        return None
    try:
        manifest = base_manifest(built, definition, lambda *_: None)
    except UsageError:
        if must_exist:
            raise
        return None
    return definition.engine.read(built, manifest, definition.config.manifest)


def _with_a_retry_as_base(built: BuiltOverlay, definition: Definition) -> Release | None:
    """The release with one of its retries standing in for the base, which is enough to render them all."""
    engine = definition.engine
    for document in built.documents:
        if is_kind(document, engine.kind, engine.group) and _is_retry_of(document, definition.name):
            layout = engine.layout(built.tree, definition.config.folder, built.overlay.bare_name(name_of(document)))
            return Release(definition, built, engine.read(built, document, layout.manifest), known=False)
    return None


def _is_retry_of(document: Document, release: str) -> bool:
    return bool(dig(document, "metadata", "labels", RETRY_OF_LABEL) == label_value(release))
