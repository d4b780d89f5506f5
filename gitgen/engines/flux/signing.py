"""The GitRepositories that verify the signature of each commit on the branch that gitgen commits to."""

from collections.abc import Iterator
from contextlib import suppress

from gitgen.cluster.whole_objects import ObjectName
from gitgen.core.errors import UsageError
from gitgen.core.paths import dig
from gitgen.core.pins import CannotPin
from gitgen.core.signing import SignatureFormat, SigningRule
from gitgen.engines.flux import own_source
from gitgen.engines.flux.git_repository import SOURCE_GROUP, git_ref
from gitgen.engines.flux.helm_release import HOME_NAMESPACE, KIND
from gitgen.engines.flux.live_objects import LiveSource
from gitgen.engines.flux.sources import origin_of
from gitgen.engines.protocol import LookUp
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import mapping, name_of, namespace_of, search, yaml_files
from gitgen.manifests.model import Document, ResolvedRelease
from gitgen.system.tree import Tree

_SOURCE_KIND = "GitRepository"
_TAGS_ONLY = "Tag"  # every other mode verifies the commit


def signing_rules(built: BuiltOverlay, base: ResolvedRelease, live: LookUp) -> Iterator[SigningRule]:
    """Find them in git, whichever cluster they are for, and among the release's own sources in the cluster."""
    for source in _in_git(built, base):
        verify = mapping(source, "spec", "verify")
        if verify and verify.get("mode") != _TAGS_ONLY:
            yield _rule(namespace_of(source) or HOME_NAMESPACE, name_of(source))
    for name in dict.fromkeys(_names_in_the_cluster(built, base, live)):
        found = live(name) if name.kind == _SOURCE_KIND else None
        if isinstance(found, LiveSource) and found.spec.verify and found.spec.verify.mode != _TAGS_ONLY:
            yield _rule(name.namespace, name.name)


def _rule(namespace: str, name: str) -> SigningRule:
    formats = SignatureFormat.OPENPGP, SignatureFormat.SSH
    return SigningRule(f"the {_SOURCE_KIND} {namespace}/{name}", formats, ssh_since="Flux 2.9")


def _in_git(built: BuiltOverlay, base: ResolvedRelease) -> Iterator[Document]:
    """The GitRepositories that follow the branch, once patched. Building them is spared if none can verify."""
    tree = built.tree
    if not _mentions_verify(tree):
        return
    origin = origin_of(built, base)
    for _file, written in search(tree, _SOURCE_KIND, SOURCE_GROUP):
        is_the_charts = origin.follows_commits and written == origin.source
        if not (is_the_charts or built.is_ours(str(dig(written, "spec", "url")))):
            continue
        try:
            source = own_source.as_patched(built, written, namespace_of(written) or HOME_NAMESPACE)
        except CannotPin:
            source = written
        if git_ref(source).branch in built.branches:
            yield source


def _mentions_verify(tree: Tree) -> bool:
    for file in yaml_files(tree):
        with suppress(UsageError):  # a link may lead nowhere
            if b"verify" in tree.read(file):
                return True
    return False


def _names_in_the_cluster(built: BuiltOverlay, base: ResolvedRelease, live: LookUp) -> Iterator[ObjectName]:
    """The sources of the base's chart and of its Kustomization, where those move with each commit."""
    origin = origin_of(built, base)
    if origin.follows_commits:
        yield _named_by(mapping(origin.template, "sourceRef"), origin.source_namespace)
    applier = built.overlay.applier
    if applier:
        if not applier.pinned:
            namespace = namespace_of(applier.document) or HOME_NAMESPACE
            yield _named_by(mapping(applier.document, "spec", "sourceRef"), namespace)
        return
    release = live(ObjectName(KIND, base.identity.namespace, base.identity.name))
    kustomization = live(release.applier) if release and release.applier else None
    if kustomization and kustomization.source:
        yield kustomization.source


def _named_by(reference: Document, own_namespace: str) -> ObjectName:
    namespace = str(reference.get("namespace") or own_namespace)
    return ObjectName(str(reference.get("kind")), namespace, str(reference.get("name")))
