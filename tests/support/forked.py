"""Running gitgen as a process of its own, forked from one that has already imported it.

Importing is most of a short command's time. A test of how gitgen starts, or of a terminal, needs `Repo.spawn`.
"""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["gitgen.api", "gitgen.cli.main", "gitgen.cluster.live"])


def run_forked(folder, words, environment):
    """The exit code, which is negative after a signal, and all that the command printed."""
    with tempfile.NamedTemporaryFile() as output:
        process = _FORKS.Process(target=_become_gitgen, args=(folder, words, environment, output.name))
        process.start()
        process.join()
        return process.exitcode, Path(output.name).read_text()


def _become_gitgen(folder, words, environment, output):
    from gitgen.cli.main import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    descriptor = os.open(output, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(descriptor, stream.fileno())
    sys.argv = ["gitgen", *words]
    main()
