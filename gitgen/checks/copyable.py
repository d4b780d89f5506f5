"""A retry copies the base's values, so those must hold no ciphertext, and nothing that only the cluster has."""

import json
from collections.abc import Iterator

from gitgen.core.encryption import is_encrypted
from gitgen.core.paths import format_path, leaves
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.manifests.model import Finding
from gitgen.picking.release import Release
from gitgen.system.tree import Files

_MOST_NAMED = 30


def findings(release: Release) -> Iterator[Finding]:
    """Find why the base's values cannot be copied into git."""
    if release.base.ciphertext_in:
        yield _holds_ciphertext(release, release.base.ciphertext_in)
    elif release.has_encrypted_names:
        yield Finding(
            "its values hold no scenarios, other than any that SOPS has encrypted, and gitgen does not decrypt.",
            "Between runs, move the scenarios into plain values, and leave only the secrets encrypted.",
            release.config.manifest,
            kind=RefusalKind.ENCRYPTED,
        )
    yield from _unknown_hashes(release)
    if withheld := list(release.vetted.withheld):
        yield Finding(
            f'git cannot be shown to hold these values of the {release.engine.kind} "{release.name}", '
            f"so they may be secret: {some(withheld, _MOST_NAMED)}.",
            f"If they may enter git, add `copyFromCluster: {json.dumps(withheld[:_MOST_NAMED])}` to the release in "
            "gitgen.yaml, and take any snapshot again. Between runs, move a secret into a Secret that the chart names.",
            release.config.manifest,
            kind=RefusalKind.NOT_IN_GIT,
        )


def _unknown_hashes(release: Release) -> Iterator[Finding]:
    """Find the values that name an object whose hash is of decrypted text. No build mends a copy in a values file."""
    base = release.base
    if not base.unknown_hashes:
        return
    for path, value in leaves(base.values):
        if value in base.unknown_hashes:
            yield Finding(
                f"{format_path(path)} names an object that is generated from an encrypted file. Its name ends in a "
                "hash of the decrypted text, so gitgen cannot write it into a retry's values.",
                "Between runs, give that generator `options: {disableNameSuffixHash: true}`.",
                base.file,
                kind=RefusalKind.ENCRYPTED,
            )


def ciphertext_in(release: Release, files: Files) -> Iterator[Finding]:
    """Find the files of a commit that hold ciphertext, whether they copy it or edit the file that it is in."""
    for path, data in files.items():
        if data and is_encrypted(data.decode(errors="replace")):
            yield _holds_ciphertext(release, path)


def _holds_ciphertext(release: Release, file: str) -> Finding:
    return Finding(
        "gitgen would have to copy or edit this, and it holds values that SOPS encrypted.",
        f"Between runs, {release.engine.home_for_secrets}",
        file,
        kind=RefusalKind.ENCRYPTED,
    )
