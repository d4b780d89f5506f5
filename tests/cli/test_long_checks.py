"""The long checks that a developer starts with `make`."""

import shutil
import subprocess

import pytest

from tests.support.programs import need
from tests.support.repos import ROOT


@pytest.mark.parametrize("target", ["search", "charts"])
def test_a_long_check_that_cannot_run_does_not_pass(tmp_path, target):
    need("make", how="install make")
    programs = tmp_path / "bin"
    programs.mkdir()
    for name in ("make", "git", "pytest"):
        (programs / name).symlink_to(shutil.which(name))
    for name in ("Makefile", "pyproject.toml", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)

    command = ["make", "--assume-old=.venv/.development", target, "SEED=1"]
    without_helm = {"PATH": str(programs), "PYTEST_ADDOPTS": "--exitfirst"}
    ran = subprocess.run(command, cwd=tmp_path, env=without_helm, text=True, capture_output=True, check=False)

    assert "needs helm, kustomize" in ran.stdout
    assert ran.returncode != 0
