"""The errors that a user can meet, each with its exit code."""

from enum import StrEnum

from gitgen.core.refusals import RefusalKind, see


class ErrorCategory(StrEnum):
    """As much of an error as may go anywhere. Its own words can quote any value."""

    REFUSED = "refused"
    PUSH_REJECTED = "push-rejected"
    NO_REMOTE = "no-remote"  # git could not reach it, or was not let in
    FORGE_REJECTED = "forge-rejected"
    UNREACHABLE = "unreachable"  # the cluster or the forge
    OTHER = "other"


class GitgenError(Exception):
    """What went wrong, and what the user can do about it."""

    exit_code = 2
    label = "error"
    category = ErrorCategory.OTHER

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
    category = ErrorCategory.REFUSED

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
    category = ErrorCategory.UNREACHABLE


class NoRemote(Unreachable):
    """git could not read from the remote."""

    category = ErrorCategory.NO_REMOTE


class PushRejected(Unreachable):
    """The remote did not take a push, and nobody else had moved the branch."""

    category = ErrorCategory.PUSH_REJECTED


class Behind(Refused):
    """Someone else moved first, so the plan rests on an old commit."""


class BehindCluster(Behind):
    """The cluster has a retry that this commit has no record of."""
