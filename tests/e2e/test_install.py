"""Installing with pip, outside the checkout."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.golden import lines_with, worded
from tests.support.processes import run
from tests.support.repos import ROOT, Repo


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs_the_demo_with_only_git_and_no_identity(tmp_path, source):
    names = run(
        "git",
        "ls-files",
        "-co",
        "--exclude-standard",
        "-z",
        "gitgen",
        "charts",
        "pyproject.toml",
        "README.md",
        cwd=ROOT,
    )
    copy = Repo(
        tmp_path / "copy", {name: (ROOT / name).read_bytes() for name in names.split("\0") if (ROOT / name).is_file()}
    )
    pip = [sys.executable, "-m", "pip", "-q"]
    target = f"git+file://{copy.root}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, copy.root)
        (target,) = tmp_path.glob("*.whl")
    run(*pip, "install", "--no-deps", "--no-build-isolation", "--target", tmp_path / "site", target)
    (tmp_path / "bin").mkdir()
    os.symlink(shutil.which("git"), tmp_path / "bin/git")
    env = {
        "PATH": str(tmp_path / "bin"),
        "PYTHONPATH": str(tmp_path / "site"),
        "HOME": str(tmp_path),
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    where = subprocess.check_output(
        [sys.executable, "-c", "import gitgen; print(gitgen.__file__)"], env=env, cwd=tmp_path, text=True
    )
    assert where.startswith(str(tmp_path / "site"))
    for packaged in ("chart/templates/rbac.yaml", "workflows/github-verify.yml.jinja"):  # what `init` writes from
        assert (tmp_path / "site/gitgen/discovery" / packaged).is_file()
    command = [tmp_path / "site/bin/gitgen", "demo", "a demo"]
    said = subprocess.check_output(command, env=env, cwd=tmp_path, text=True, stderr=subprocess.STDOUT)
    worded("cluster/demo-without-helm", lines_with(said, "Helm or").strip())
    assert "--no-render" not in said
    assert "Not checked" not in said
    assert "memory: 512Mi -> 1Gi" in said
    worded("cluster/demo-of-a-deleted-pod", re.sub(" +", " ", lines_with(said, "pod-gone").splitlines()[0]))
    assert Repo(tmp_path / "a demo").git("log", "--format=%s").splitlines()[1:] == [
        "Retry 1 of 9 scenarios in soak as soak-retry2",
        "Retry 3 of 9 scenarios in soak as soak-retry1",
        "Deploy the soak suite",
    ]
