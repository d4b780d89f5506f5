"""What a forge knows about the retries of one release."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class OpenRetry:
    """A retry whose pull request is still open."""

    url: str
    scenarios: tuple[str, ...]
    unticked: tuple[str, ...] = ()  # those of them that gitgen has yet to take out


@dataclass(frozen=True)
class Reviews:
    """The pull requests that bear on the next step. It is empty where no forge was read."""

    open: tuple[OpenRetry, ...] = ()
    declined: Mapping[str, str] = field(default_factory=dict)  # by failure key, the pull request that declined it
    unticked: Mapping[str, str] = field(default_factory=dict)  # those of `declined` whose boxes were unticked
    # By scenario, the pull request that was merged with its box unticked, before gitgen had taken it out.
    unticked_too_late: Mapping[str, str] = field(default_factory=dict)
