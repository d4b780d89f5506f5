"""Files that real SOPS has encrypted, with a key that real age has made."""

import shutil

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


def decrypted_copy(files, folder, key):
    """Copy a repository's files to a folder, as an engine that has the key in this file reads them."""
    shutil.copytree(files, folder, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
    for file in folder.rglob("*.yaml"):
        if "ENC[" in file.read_text():
            run("sops", "decrypt", "--in-place", file, env={"SOPS_AGE_KEY_FILE": str(key)})
    return folder
