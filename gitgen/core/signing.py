"""How a commit is signed, and whether an engine that checks signatures would take it."""

from dataclasses import dataclass
from enum import StrEnum

_KEY_ID_LENGTH = 16


class SignatureFormat(StrEnum):
    """The ways in which git can sign a commit."""

    OPENPGP = "OpenPGP"
    SSH = "SSH"
    X509 = "X.509"


@dataclass(frozen=True)
class CommitSignature:
    """What a commit is signed with. An unsigned one has no format."""

    format: SignatureFormat | None
    key: str = ""  # the ID of an OpenPGP key, if it is known


@dataclass(frozen=True)
class SigningRule:
    """One of an engine's objects, which stops deploying at a commit whose signature it does not accept."""

    holder: str  # as in "the GitRepository flux-system/ops"
    formats: tuple[SignatureFormat, ...]
    keys: tuple[str, ...] = ()  # those that it accepts, unless they are in a Secret
    ssh_since: str = ""  # the first version of the engine that accepts SSH signatures

    def objection(self, signature: CommitSignature) -> str | None:
        """Why it would surely reject a commit, as in "is not signed"."""
        if signature.format is None:
            return "is not signed"
        if signature.format not in self.formats:
            return f"is signed with {signature.format} and not with {' or '.join(self.formats)}"
        if self.keys and signature.key and _key_id(signature.key) not in map(_key_id, self.keys):
            return f"is signed with the key {signature.key}, which is not among those"
        return None

    def doubt(self, signature: CommitSignature) -> str | None:
        """Why it may reject a commit to which it has no objection, other than for its key."""
        if signature.format is SignatureFormat.SSH:
            return f"{self.holder} accepts an SSH signature only from {self.ssh_since} on"
        return None

    def __str__(self) -> str:
        return f"{self.holder} accepts only commits that are signed with certain keys"


def _key_id(id_or_fingerprint: str) -> str:
    return id_or_fingerprint[-_KEY_ID_LENGTH:].upper()
