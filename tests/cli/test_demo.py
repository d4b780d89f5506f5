"""The demo's recordings, and what `make demo` fetches."""

import shutil
import subprocess

import pytest

from gitgen.commands import demo
from tests.support.programs import need
from tests.support.repos import ROOT, Repo

FETCHES = """
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin"
cp "$0" "$2/bin/helm"
cp "$0" "$2/bin/kustomize"
"""
BREAKS_OFF = FETCHES + "exit 1"


def test_the_recorded_suite_looks_like_a_real_one(tmp_path, renderers):
    repo = Repo(demo.prepare(tmp_path / "demo"))
    repo.gitgen("retry", "--snapshot", "cluster-1.json")
    (release,) = repo.gitgen("report", "-o", "json", "--snapshot", "cluster-2.json").json["releases"]
    assert release["jobHoursKept"] > 10
    assert release["peakWorkers"] >= release["peakJobs"] == 9
    (image,) = release["gate"]["images"]
    assert image.startswith("registry.example.com/broker-stress:1.37@sha256:")
    assert [(figure["state"], figure["earlierRuns"]) for figure in release["gate"]["figures"]] == [("within", 5)]


@pytest.mark.parametrize(
    ("conda", "has_helm", "fetches"), [(FETCHES, True, 1), (BREAKS_OFF, False, 2), (None, False, 0)]
)
def test_make_demo_fetches_helm_once_if_it_can_and_runs_either_way(tmp_path, conda, has_helm, fetches):
    need("make", how="install make")
    programs = tmp_path / "bin"
    programs.mkdir()
    for name in ("make", "sh", "grep", "rm", "mkdir", "cp"):
        (programs / name).symlink_to(shutil.which(name))
    scripts = {"gitgen": "command -v helm || echo no Helm"}
    if conda:
        scripts["micromamba"] = f'echo "$@" >> asked\n{conda}'
    for name, script in scripts.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    (tmp_path / "asked").touch()

    for _ in range(2):
        command = ["make", "-f", ROOT / "Makefile", "--assume-old=.venv/.product", "demo"]
        said = subprocess.check_output(command, cwd=tmp_path, env={"PATH": str(programs)}, text=True)
        assert said.splitlines()[-1] == (str(tmp_path / ".tools/demo/bin/helm") if has_helm else "no Helm")

    asked = (tmp_path / "asked").read_text().splitlines()
    packages = [[word.partition("=")[0] for word in line.split() if "=" in word] for line in asked]
    assert packages == [["kubernetes-helm", "kustomize"]] * fetches
