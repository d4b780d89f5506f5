"""Skipping a test whose program is missing, or failing it in CI."""

import os
import shutil

import pytest


def need(*programs, how="install micromamba, mamba or conda, and run `make test`"):
    if missing := [program for program in programs if not shutil.which(program)]:
        cannot_run(f"needs {', '.join(missing)}: {how}")


def cannot_run(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
