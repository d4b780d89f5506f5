"""Keys that sign commits, made for the tests and apart from the user's own."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.processes import run
from tests.support.programs import need


class Key(NamedTuple):
    id: str
    public: str


@contextmanager
def gnupg_home():
    """A keyring's folder, whose path is short enough for a socket. Its agent ends with it."""
    need("gpg", "gpgconf", how="install GnuPG")
    with tempfile.TemporaryDirectory(prefix="gpg-", ignore_cleanup_errors=True) as home:
        try:
            yield home
        finally:
            run("gpgconf", "--homedir", home, "--kill", "all")


@contextmanager
def openpgp_keys(*names):
    """A key for each name, in a keyring that git uses meanwhile."""
    with gnupg_home() as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GNUPGHOME", home)
        yield [_new_key(name) for name in names]


def _new_key(name):
    run("gpg", "--batch", "--passphrase=", "--quick-generate-key", f"{name} <{name}@example.com>", "rsa2048", "sign")
    listed = run("gpg", "--list-keys", "--with-colons", name).splitlines()
    fingerprint = next(line.split(":")[9] for line in listed if line.startswith("fpr:"))
    return Key(fingerprint[-16:], run("gpg", "--armor", "--export", name))


def sign_with(repo, key):
    """Have git sign later commits with an OpenPGP key, or with none."""
    repo.git("config", "commit.gpgSign", "true" if key else "false")
    repo.git("config", "gpg.format", "openpgp")
    repo.git("config", "user.signingKey", key.id if key else "")


def sign_with_ssh(repo):
    need("ssh-keygen", how="install OpenSSH's client")
    key = repo.root / ".git" / "key"
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    for name, value in {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": key}.items():
        repo.git("config", name, value)


def argo_cd_settings(folder: Path, home: str, key: Key):
    """The variables with which Argo CD checks signatures, and knows this key. Its image has two scripts for that."""
    scripts = {"git-verify-wrapper.sh": 'git verify-commit "$1" 2>&1 || true', "gpg-wrapper.sh": 'gpg "$@"'}
    for name, line in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)
    (folder / "keys").mkdir()
    (folder / "keys" / key.id).write_text(key.public)
    return {
        "ARGOCD_GPG_ENABLED": "true",
        "ARGOCD_GNUPGHOME": home,
        "ARGOCD_GPG_DATA_PATH": str(folder / "keys"),
        "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
    }
