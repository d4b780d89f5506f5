"""Timing whole processes side by side."""

import os
import statistics
import subprocess
import time
from dataclasses import dataclass


@dataclass
class Cost:
    seconds: float
    megabytes: float


def once(command, cwd):
    began = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], cwd=cwd, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, command
    return Cost(time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6)


def medians(commands, cwd, runs):
    """The commands take turns, after one round to warm up, so that noise falls on all alike."""
    rounds = [{name: once(command, cwd) for name, command in commands.items()} for _ in range(runs + 1)][1:]
    costs = {
        name: Cost(
            *(statistics.median(getattr(each[name], field) for each in rounds) for field in ("seconds", "megabytes"))
        )
        for name in commands
    }
    for name, cost in costs.items():
        print(f"  {name:22} {cost.seconds:6.2f} s {cost.megabytes:6.0f} MB", flush=True)
    return costs
