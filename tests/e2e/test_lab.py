"""`make lab`, as a newcomer uses it."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import urllib3

from tests.lab.__main__ import PROGRAMS
from tests.support.asking import ask
from tests.support.processes import run, until
from tests.support.programs import cannot_run, need
from tests.support.repos import ROOT

PATIENCE_SECONDS = 400


def processes_in(folder):
    """The processes that work in a folder, even if it has been removed."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                found.append(process.name)
    return found


@contextmanager
def lab_that_leaves_nothing(tmp_path, **env):
    need(*PROGRAMS)
    if not Path("/proc/self/cwd").exists():
        cannot_run("needs /proc")
    folder = tmp_path / "tmp"
    folder.mkdir()
    with (tmp_path / "said").open("w") as said:
        env = {**os.environ, "TMPDIR": str(folder), **env}
        lab = subprocess.Popen([sys.executable, "-m", "tests.lab"], cwd=ROOT, env=env, stdout=said, stderr=said)
    lab.said = (tmp_path / "said").read_text
    lab.processes = lambda: processes_in(folder)
    try:
        yield lab
    finally:
        lab.terminate()
        lab.wait()
        print(lab.said())
    until(lambda: not lab.processes(), "the end of every process")
    assert list(folder.iterdir()) == []


def merge(pull, password):
    """Merge as the reviewer. Gitea refuses for as long as it checks the pull request."""
    url = pull.replace("/bot/", "/api/v1/repos/bot/") + "/merge"
    login = urllib3.make_headers(basic_auth=f"reviewer:{password}")
    answer = ask("POST", url, json={"Do": "merge"}, headers=login)
    assert answer.status == 200, (answer.status, answer.data)
    return True


def test_a_newcomer_merges_the_retry_sees_it_pass_and_presses_ctrl_c_twice(tmp_path):
    with lab_that_leaves_nothing(tmp_path) as lab:
        until(lambda: "Ctrl-C" in lab.said() or lab.poll() is not None, "the welcome", PATIENCE_SECONDS)
        assert lab.poll() is None
        pull, page = re.findall(r"http://\S+", lab.said())
        (password,) = re.findall(r"password (\w+)", lab.said())
        (script,) = re.findall(r"\. \S+env\.sh", lab.said())
        assert "3 failed" in ask("GET", page).data.decode()

        folder = Path(script.removeprefix(". ")).parent
        assert (folder / "argo/ask-pass.sock").is_socket(), "Argo CD's socket would outlive the lab"

        watch_log = folder / "watch.log"
        until(lambda: "; waits for review" in watch_log.read_text(), "the watcher's next round", PATIENCE_SECONDS)

        until(lambda: merge(pull, password), "the merge")
        until(lambda: "4 running, 5 passed" in ask("GET", page).data.decode(), "passes", PATIENCE_SECONDS)

        assert run("sh", "-c", f"{script} && git pull -q 2>&1") == ""
        run("sh", "-c", f"{script} && git push -q origin HEAD:refs/heads/mine")
        status = run("sh", "-c", f'{script} && "$0" -m gitgen status -o json', sys.executable)
        (release,) = json.loads(status)["releases"]
        retried = {each["name"]: each["state"] for each in release["scenarios"] if each["attempt"] == 1}
        assert retried == dict.fromkeys(("receive", "large-batch", "cold-start"), "passed")

        assert lab.processes()
        lab.send_signal(signal.SIGINT)
        until(lambda: not lab.processes(), "the end of the servers")
        lab.send_signal(signal.SIGINT)
        assert lab.wait() == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_lab_that_is_ended_while_it_starts_leaves_nothing(tmp_path, number):
    with lab_that_leaves_nothing(tmp_path) as lab:
        until(lab.processes, "the first server")
        lab.send_signal(number)
        assert lab.wait() == 0


def test_a_lab_that_fails_to_start_says_why_and_leaves_nothing(tmp_path):
    broken = tmp_path / "openssl"
    broken.write_text('#!/bin/sh\ncd "$HOME"\nsleep 600 >/dev/null 2>&1 &\necho out of entropy\nexit 1\n')
    broken.chmod(0o755)
    with lab_that_leaves_nothing(tmp_path, PATH=f"{tmp_path}:{os.environ['PATH']}") as lab:
        assert lab.wait() == 1
        assert "out of entropy" in lab.said()
