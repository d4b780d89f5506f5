"""How a commit was signed, and how git is set up to sign the next one."""

from gitgen.core.signing import CommitSignature, SignatureFormat
from gitgen.ledger.repository import Repository

_BY_FIRST_LINE = {
    "-----BEGIN PGP SIGNATURE-----": SignatureFormat.OPENPGP,
    "-----BEGIN SSH SIGNATURE-----": SignatureFormat.SSH,
    "-----BEGIN SIGNED MESSAGE-----": SignatureFormat.X509,
}
_BY_SETTING = {"ssh": SignatureFormat.SSH, "x509": SignatureFormat.X509}


def signature_of(repo: Repository, commit: str) -> CommitSignature:
    """Read the signature that a commit has. Whether it is valid is for the engine to say."""
    headers, _, _message = repo.text("cat-file", "commit", commit).partition("\n\n")
    for line in headers.splitlines():
        name, _, value = line.partition(" ")
        if name not in ("gpgsig", "gpgsig-sha256"):
            continue
        found = _BY_FIRST_LINE.get(value)
        key = repo.ask("show", "--no-patch", "--format=%GK", commit) if found is SignatureFormat.OPENPGP else None
        return CommitSignature(found, key or "")
    return CommitSignature(None)


def configured_signature(repo: Repository) -> CommitSignature:
    """What git's settings say of the next commit. Nothing is signed to find out, since that can ask for a PIN."""
    if repo.ask("config", "--type=bool", "commit.gpgSign") != "true":
        return CommitSignature(None)
    return CommitSignature(_BY_SETTING.get(repo.ask("config", "gpg.format") or "", SignatureFormat.OPENPGP))
