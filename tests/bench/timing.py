"""Timing whole processes side by side."""

import statistics
import sys
from dataclasses import dataclass

from tests.support.processes import run
from tests.support.repos import Repo

# A child starts out with its parent's peak memory, so a small process has to stand between.
LAUNCHER = """
import os, sys, time
began = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
sys.exit(bool(status))
"""


@dataclass(frozen=True)
class Cost:
    """What a process took. One divided by another is the ratio of their times."""

    seconds: float
    megabytes: float  # the largest resident set of the process or of any one child

    def __truediv__(self, other):
        return self.seconds / other.seconds


@dataclass(frozen=True)
class Command:
    """A program and its arguments, to be run in a repository."""

    repo: Repo
    words: list

    def measure(self):
        seconds, megabytes = run(sys.executable, "-S", "-c", LAUNCHER, *self.words, cwd=self.repo.root).split()
        return Cost(float(seconds), float(megabytes))


def medians(commands, runs):
    """Print and return the median cost of each command, by name. They take turns, so that noise falls on all alike."""
    for command in commands.values():
        command.measure()  # to warm up
    measured = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            measured[name].append(command.measure())
    costs = {name: _median(samples) for name, samples in measured.items()}
    for name, cost in costs.items():
        print(f"  {name:24} {cost.seconds:6.2f} s {cost.megabytes:6.0f} MB", flush=True)
    return costs


def _median(costs):
    return Cost(
        seconds=statistics.median(cost.seconds for cost in costs),
        megabytes=statistics.median(cost.megabytes for cost in costs),
    )
