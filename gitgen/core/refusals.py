"""The kinds of refusal. docs/refusals.md has an entry for each."""

from collections.abc import Iterable
from enum import StrEnum


class RefusalKind(StrEnum):
    """Each value is the anchor of a heading there."""

    ANOTHER_CLUSTER = "another-cluster"
    NO_SIGN = "no-sign-of-the-release"
    NEEDS_FORCE = "the-scenario-needs-force"
    NOT_ENDED = "the-run-has-not-ended"
    VOLUMES = "a-retry-would-lose-its-volumes"
    NO_NEW_RUN = "no-new-run"
    CONFLICT = "the-base-and-a-retry-changed-the-same-value"
    RESTARTS = "the-commit-would-restart-jobs"
    NOT_APPLIED = "the-retry-would-not-be-applied"
    OVERRIDDEN = "the-retry-was-changed"
    WRONG_SCENARIOS = "the-render-has-other-scenarios"
    INVALID = "kubernetes-would-reject-it"
    TOO_LARGE = "the-retry-is-too-large"
    SHARED_OBJECT = "a-shared-object"
    SELECTOR = "a-selector-reaches-other-pods"
    PREEMPTS = "the-trial-could-preempt"
    LOST_RELATION = "the-retry-would-lack-something"
    LESS_MEMORY = "less-memory-after-an-oom"
    LIVE_RELEASE = "the-live-release-is-unsafe"
    RANDOM_NAMES = "random-workload-names"
    CANNOT_WRITE = "the-retry-cannot-be-written"
    ENCRYPTED = "encrypted-values"
    NOT_IN_GIT = "values-that-git-does-not-hold"
    OUT_OF_DATE = "the-commit-is-out-of-date"
    BEHIND = "the-clone-is-behind"
    WRONG_BRANCH = "the-wrong-branch"
    UNSIGNED = "the-commit-is-not-signed"
    UNPUSHED = "unpushed-commits"
    BUSY = "the-clone-is-not-ready"


def see(kinds: Iterable[RefusalKind | None]) -> list[str]:
    return [f"See docs/refusals.md#{kind} in gitgen's repository." for kind in dict.fromkeys(kinds) if kind]
