"""Changes whose effect git cannot show, and changes that can have none."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress

from gitgen.core.encryption import is_encrypted
from gitgen.core.errors import UsageError
from gitgen.core.quarantines import QUARANTINE_FILE
from gitgen.core.record_paths import RUN_RECORD, side_records
from gitgen.engines.rollout import InGit
from gitgen.ledger.merges import Merge
from gitgen.manifests import kustomizations, objects
from gitgen.manifests.documents import YAML_ENDINGS, documents_in, items, without
from gitgen.manifests.model import Document
from gitgen.system.tree import Tree


def hidden_values_may_change(before: InGit, after: InGit, merge: Merge) -> bool:
    """Whether the merge touches a source of values that no render shows."""
    old = before.resolved
    new = after.resolved
    if not (old.unseen or new.unseen):
        return False
    has_other_ciphertext = old.values != new.values and is_encrypted([old.values, new.values])
    if old.unseen != new.unseen or has_other_ciphertext:
        return True
    return _secrets_of(before, merge.changed) != _secrets_of(after, merge.changed)


def _secrets_of(release: InGit, paths: frozenset[str]) -> list[object]:
    """The Secrets and the encrypted files that the release or its applier names, in its build or at these paths."""
    built = release.built
    applier = built.overlay.applier
    referrers = [release.resolved.manifest.get("spec"), applier.document.get("spec") if applier else None]
    words = objects.words(referrers)

    def is_named_secret(document: Document) -> bool:
        is_hidden = str(document.get("kind")).endswith("Secret") or is_encrypted(document)
        return is_hidden and objects.mentions(words, document)

    secrets: list[object] = [document for document in built.documents if is_named_secret(document)]
    for path in sorted(paths & built.tree.blobs.keys()):
        with suppress(UsageError):  # it is no text, or no YAML
            text = built.tree.text(path)
            if is_encrypted(text) and posixpath.basename(path) in repr(referrers):
                secrets.append(text)
            elif path.endswith(YAML_ENDINGS):
                secrets += [document for document in documents_in(built.tree, path) if is_named_secret(document)]
    return secrets


def reaches_no_base(merge: Merge) -> bool:
    """Whether the merge changes nothing but Markdown outside charts, and the files of retries and runs."""
    return all(_is_prose(merge, path) or _is_gitgens_own(merge, path) for path in merge.changed)


def _is_prose(merge: Merge, path: str) -> bool:
    return path.endswith(".md") and not any(merge.after.has(f"{folder}/Chart.yaml") for folder in _folders_above(path))


def _folders_above(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _is_gitgens_own(merge: Merge, path: str) -> bool:
    folder = posixpath.dirname(path)
    if any(_is_of_a_retry(merge, place) for place in (path, *_folders_above(path))):
        return True
    beside = [other for other in merge.after.under(folder) if posixpath.dirname(other) == folder]
    if any(RUN_RECORD.fullmatch(other) or QUARANTINE_FILE.fullmatch(other) for other in (path, *beside)):
        return True
    if path != kustomizations.file_in(merge.before, folder) or not merge.after.has(path):
        return False
    try:
        return _without_retries(merge, merge.before, path) == _without_retries(merge, merge.after, path)
    except UsageError:
        return False


def _is_of_a_retry(merge: Merge, path: str) -> bool:
    """Whether this is a retry's folder, or its manifest beside that folder or among a parent's templates."""
    folder, name = posixpath.split(path.removesuffix(".yaml"))
    overlay = posixpath.dirname(folder) if posixpath.basename(folder) == "templates" else folder
    records = side_records(posixpath.join(overlay, name))
    return any(record in merge.before.blobs or record in merge.after.blobs for record in records)


def _without_retries(merge: Merge, tree: Tree, file: str) -> Document:
    """A kustomization without the entries that list retries."""
    content = kustomizations.read(tree, file)
    resources = []
    for entry in items(content, "resources"):
        path = posixpath.normpath(posixpath.join(posixpath.dirname(file), str(entry)))
        if not _is_of_a_retry(merge, path):
            resources.append(entry)
    return {**without(content, "resources"), "resources": resources}
