"""Run the lab in a process group and a folder of its own, and remove both however it ends.

This process starts no server itself, so no signal can catch it with one half started.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.processes import until

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "openssl")
PROGRAMS += ("argocd", "redis-server", "gitea", "git", "helm", "kustomize")
# Nothing else is passed on, so the lab cannot reach the user's own cluster, forge, proxy or chat.
KEPT_VARIABLES = ("PATH", "PYTHONPATH", "LANG", "LC_ALL", "USER")
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def main():
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        remedy = "With micromamba, mamba or conda on PATH, `make lab` fetches all but git."
        sys.exit(f"The lab needs {', '.join(missing)}. {remedy}")

    signals = []
    for number in ENDING_SIGNALS:
        signal.signal(number, lambda received, _frame: signals.append(received))

    folder = Path(tempfile.mkdtemp(prefix="gitgen-lab-")).resolve()
    try:
        run_session(folder, is_over=lambda: bool(signals))
    finally:
        until(lambda: is_removed(folder), f"the removal of {folder}")
    # Python puts its own handlers away as it exits, and one more Ctrl-C would then change the exit code.
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    if not signals:
        sys.exit("The lab has failed, as it says above. Its servers are stopped, and its folder is removed.")
    print("\nThe lab's servers are stopped, and its folder is removed.")


def run_session(folder, is_over):
    """Run the lab until it fails or is told to end, and then kill all that it started."""
    env = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    env |= {"HOME": str(folder), "TMPDIR": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    command = [sys.executable, "-u", "-m", "tests.lab.session", folder]
    session = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        while session.poll() is None and not is_over():
            time.sleep(0.1)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(session.pid, signal.SIGKILL)
        session.wait()


def is_removed(folder):
    """Remove the folder, and tell whether it stayed so: a git or Helm that a server started may write for a moment."""
    shutil.rmtree(folder, ignore_errors=True)
    time.sleep(0.5)
    return not folder.exists()


if __name__ == "__main__":
    main()
