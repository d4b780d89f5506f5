"""Files that real SOPS has encrypted, with a key that real age has made."""

from tests.support.processes import run
from tests.support.programs import need
from tests.support.repos import to_yaml


class Sops:
    def __init__(self, folder):
        need("sops", "age-keygen")
        self.key = folder / "age.key"
        run("age-keygen", "-o", self.key)
        self.recipient = run("age-keygen", "-y", self.key).strip()

    def encrypt(self, data, only=None):
        """`only` is a pattern for the keys whose values are encrypted."""
        flags = ["--age", self.recipient, *(["--encrypted-regex", only] if only else [])]
        return run("sops", "encrypt", *flags, "--filename-override", "a.yaml", stdin=to_yaml(data))

    def decrypt(self, text):
        command = ["env", f"SOPS_AGE_KEY_FILE={self.key}", "sops", "decrypt", "--filename-override", "a.yaml"]
        return run(*command, stdin=text)
