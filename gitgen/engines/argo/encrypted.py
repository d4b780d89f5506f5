"""Values that helm-secrets decrypts for Argo CD.

SOPS leaves a file's keys readable. So gitgen knows which values such a file sets, though not to what.
"""

import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from gitgen.core.encryption import is_encrypted
from gitgen.core.paths import leaves
from gitgen.core.values import Values

# secrets://FILE, secrets+literal://TEXT, or secrets+age-import://KEY?FILE and the like. ?FILE may be absent.
_SCHEME = re.compile(r"secrets(?:\+[a-z]+-import(?:-kubernetes)?://[^?]*\?|(?:\+literal)?://)(?P<optional>\?)?")
_TYPE = re.compile(r"ENC\[AES256_GCM,.*,type:(?P<type>\w+)\]")
_LOOKUP = "ref+"  # how a value starts that helm-secrets has vals look up
WHOLE_FILE = f"{_LOOKUP}file"  # stands for the text of an encrypted file


class StandIns(NamedTuple):
    """Two guesses at a value. Whatever renders alike with both is taken not to depend on it."""

    first: Any
    second: Any


_TEXT = StandIns("unseen", "unknown")
_BY_TYPE = {"int": StandIns(1, 2), "float": StandIns(1.5, 2.5), "bool": StandIns(True, False)}


@dataclass(frozen=True)
class FileEntry:
    """An item of `valueFiles`, or the path of a file parameter."""

    scheme: str  # empty for a plain path
    path: str
    optional: bool = False

    @staticmethod
    def parse(text: str) -> "FileEntry":
        """Split an entry into its helm-secrets scheme and its path."""
        match = _SCHEME.match(text)
        if match is None:
            return FileEntry("", text)
        return FileEntry(match[0], text[match.end() :], optional=bool(match["optional"]))

    def __str__(self) -> str:
        return self.scheme + self.path

    @property
    def ref(self) -> str | None:
        """The name of the source that it is read through, as in `$values/...`."""
        first_part, _, _ = self.path.partition("/")
        if first_part.startswith("$"):
            return first_part.removeprefix("$")
        return None

    def naming(self, path: str) -> "FileEntry":
        """An entry for one of the files that this glob matches, given by its path from the repository's root."""
        root = f"${self.ref}" if self.ref else ""
        return replace(self, path=f"{root}/{path}")

    def is_secret(self, content: Any) -> bool:
        """Whether Helm gets something else than git holds. Installed as a wrapper, helm-secrets needs no scheme."""
        return bool(self.scheme) or is_encrypted(content)


def holds_secrets(values: Values) -> bool:
    """Whether any of the values is encrypted, or is to be looked up."""
    return any(is_encrypted(value) or str(value).startswith(_LOOKUP) for _, value in leaves(values))


def stand_ins(value: Any) -> StandIns:
    """What to render with in the place of a value of an encrypted file. One that is in the clear stands for itself."""
    if match := _TYPE.fullmatch(str(value)):
        return _BY_TYPE.get(match["type"], _TEXT)
    if str(value).startswith(_LOOKUP):
        return _TEXT
    return StandIns(value, value)
