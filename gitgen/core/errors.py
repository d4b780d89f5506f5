"""The errors that a user can meet, each with its exit code."""

from gitgen.core.refusals import RefusalKind, see


class GitgenError(Exception):
    """What went wrong, and what the user can do about it."""

    exit_code = 2
    label = "error"

    def __init__(self, problem: str, *, remedy: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.remedy = remedy

    def __str__(self) -> str:
        if self.remedy:
            return f"{self.problem}\n  {self.remedy}"
        return self.problem


class UsageError(GitgenError, ValueError):
    """Bad usage, configuration or input. A ValueError, so that msgspec adds the place to it."""


class Unavailable(UsageError):
    """A tool or a chart cannot be had."""


class NoCluster(UsageError):
    """There is no kubeconfig, and no snapshot was given."""


class Refused(GitgenError):
    """Going on would be unsafe."""

    exit_code = 3
    label = "refused"

    def __init__(self, problem: str, *kinds: RefusalKind | None, remedy: str = "") -> None:
        super().__init__(problem, remedy=remedy)
        self.kinds = tuple(kind for kind in dict.fromkeys(kinds) if kind)

    def __str__(self) -> str:
        return "\n  ".join([super().__str__(), *see(self.kinds)])


class TooLarge(Refused):
    """One release cannot hold the retry."""


class Unreachable(GitgenError):
    """The cluster, the remote or the forge did not answer, or said no."""

    exit_code = 4


class Behind(Refused):
    """Someone else moved first, so the plan rests on an old commit."""


class BehindCluster(Behind):
    """The cluster has a retry that this commit has no record of."""
