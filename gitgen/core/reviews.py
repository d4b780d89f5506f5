"""What a forge knows about the retries of one release."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class OpenRetry:
    """A retry whose pull request is still open."""

    url: str
    scenarios: tuple[str, ...]


@dataclass(frozen=True)
class Reviews:
    """The pull requests that bear on the next step. It is empty where no forge was read."""

    open: tuple[OpenRetry, ...] = ()
    declined: Mapping[str, str] = field(default_factory=dict)  # by failure key, the pull request that was closed
