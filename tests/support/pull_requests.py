"""What the tests of pull requests share: the choice of a forge, and callers that ask or die."""

from unittest.mock import patch

import pytest

from gitgen.core.errors import Unreachable
from gitgen.ledger.remotes import Remote

on_gitea = pytest.mark.parametrize("forge", ["gitea"], indirect=True)
on_github = pytest.mark.parametrize("forge", ["github"], indirect=True)  # for variations, since it is quicker


def ask(repo, *flags):
    """Run `retry --pr`, and say what it did."""
    retries = repo.gitgen("retry", "--pr", "-o", "json", *flags).json["retries"]
    return retries[0]["action"] if retries else "nothing"


def die_after_the_push(repo, *arguments):
    """Run a command with --pr, which gets no further than its push."""
    push = Remote.push

    def push_and_die(*positional, **named):
        push(*positional, **named)
        raise Unreachable("the caller died")

    with patch.object(Remote, "push", push_and_die):
        repo.gitgen(*arguments, "--pr", code=4)
