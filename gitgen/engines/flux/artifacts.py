"""Whether a commit gives an ExternalArtifact a new revision. helm-controller upgrades a release for each one."""

import re
from enum import Enum, auto
from fnmatch import fnmatchcase

from gitgen.core.paths import dig
from gitgen.engines.flux.git_repository import SOURCE_GROUP, git_ref, is_another_repository
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, mapping, namespace_of, search
from gitgen.manifests.model import Document

KIND = "ExternalArtifact"
_GENERATOR = "ArtifactGenerator"
_GENERATOR_GROUP = "source.extensions.fluxcd.io"
_COMMIT_OF_A_BRANCH = re.compile(r"(?:refs/heads/)?(?P<branch>.+)@sha1:[0-9a-f]+")
_MOST_DEPTH = 5  # of artifacts that are made of others, which could also be a circle


class Moves(Enum):
    """Whether gitgen's commits give an artifact a new revision."""

    NO = auto()
    WITH_ITS_SOURCE = auto()  # it takes the revision of a source that follows the branch
    WITH_ITS_FILES = auto()  # it holds the folder that gitgen writes to
    UNKNOWN = auto()  # git does not hold what makes it


def moves(built: BuiltOverlay, reference: Document, namespace: str, depth: int = 0) -> Moves:
    """What git shows of the artifact that an object in this namespace refers to."""
    namespace = str(reference.get("namespace") or namespace)
    answers = {
        _by_generator(built, generator, artifact, namespace, depth)
        for generator in _generators(built, namespace)
        for artifact in items(generator, "spec", "artifacts")
        if dig(artifact, "name") == reference.get("name")
    }
    if not answers:
        return Moves.UNKNOWN
    # Several clusters' folders may each have a generator of this name.
    return min(answers - {Moves.NO}, key=lambda answer: answer.value, default=Moves.NO)


def moves_as_deployed(built: BuiltOverlay, revision: str) -> Moves:
    """What the revision that a release was deployed from shows of its artifact."""
    commit = _COMMIT_OF_A_BRANCH.fullmatch(revision)
    return Moves.WITH_ITS_SOURCE if commit and commit["branch"] in built.branches else Moves.NO


def _generators(built: BuiltOverlay, namespace: str) -> list[Document]:
    """The generators that may be in this namespace: those of the overlay's build, and those anywhere in git."""
    documents = [document for document in built.documents if document.get("kind") == _GENERATOR]
    documents += [document for _, document in search(built.tree, _GENERATOR, _GENERATOR_GROUP)]
    return [document for document in documents if namespace_of(document) in (None, namespace)]


def _by_generator(built: BuiltOverlay, generator: Document, artifact: Document, namespace: str, depth: int) -> Moves:
    for source in items(generator, "spec", "sources"):
        alias = f"@{dig(source, 'alias')}"
        gives_the_revision = artifact.get("revision") == alias
        # Without `revision`, an artifact's is the hash of its files.
        gives_gitgens_files = not artifact.get("revision") and _copies(artifact, f"{alias}/{built.config.folder}")
        if (gives_the_revision or gives_gitgens_files) and _may_follow_commits(built, source, namespace, depth):
            return Moves.WITH_ITS_SOURCE if gives_the_revision else Moves.WITH_ITS_FILES
    return Moves.NO


def _copies(artifact: Document, folder: str) -> bool:
    """Whether one of an artifact's copies may take in a folder made in this one, whatever it excludes."""
    new_folder = [*folder.rstrip("/").split("/"), "*"]
    patterns = [str(dig(copy, "from")).rstrip("/").split("/") for copy in items(artifact, "copy")]
    return any(_reaches(pattern, new_folder) for pattern in patterns)


def _reaches(pattern: list[str], folder: list[str]) -> bool:
    """Whether a glob matches a folder, one above it, or something in it. Both are lists of a path's parts."""
    for glob, name in zip(pattern, folder, strict=False):
        if glob == "**":
            return True
        if not ("{" in glob or fnmatchcase(name, glob)):
            return False
    return True


def _may_follow_commits(built: BuiltOverlay, reference: Document, namespace: str, depth: int) -> bool:
    """Whether a source's revision may change with each of gitgen's commits. A doubt counts."""
    kind = str(reference.get("kind"))
    namespace = str(reference.get("namespace") or namespace)
    if depth > _MOST_DEPTH:
        return True
    if kind == KIND:
        return moves(built, reference, namespace, depth + 1) is not Moves.NO
    source = built.find(kind, SOURCE_GROUP, str(reference.get("name")), namespace)
    if kind == "HelmChart" and source:
        by_revision = dig(source, "spec", "reconcileStrategy") == "Revision"
        return by_revision and _may_follow_commits(built, mapping(source, "spec", "sourceRef"), namespace, depth + 1)
    if kind == "GitRepository" and source:
        is_elsewhere = is_another_repository(built.checkout, str(dig(source, "spec", "url")))
        return git_ref(source).branch in built.branches and not is_elsewhere
    return kind in ("GitRepository", "HelmChart")
