"""Counting the programs that one command runs."""

import re
from collections import Counter


def calls(repo, *command):
    """By program, how often a command that succeeds runs it.

    The command gets a process of its own. In the tests' process, a render that an earlier command left in the
    background would write to the same log, and be counted too.
    """
    ran = repo.fork(*command, "--verbose", env={})
    assert ran.code == 0, ran.out
    return Counter(re.findall(r"^debug: (?:run )?(git|helm|kustomize)\b", ran.out, re.MULTILINE))
