"""What `watch` tells people, gathered into few messages."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum

from gitgen.core.model import Frozen
from gitgen.core.text import one_line, some

MOST_LINES = 8
_LONGEST_GATHERING = 5  # times `settle`
_ANGLE_BRACKETS = str.maketrans("<>", "\u2039\u203a")


class NoticeEvent(StrEnum):
    """The kinds of news, as `notify.events` in gitgen.yaml names them."""

    NEEDS_PERSON = "needs-person"
    REVIEW = "review"
    RETRIED = "retried"
    FINISHED = "finished"


class Notice(Frozen, frozen=True):
    """One piece of news."""

    event: NoticeEvent
    key: str  # the same for as long as it is the same news
    headline: str
    next: str = ""
    scenario: str | None = None
    reason: str = ""


def is_due(first_seen: Sequence[float], now: float, settle: float) -> bool:
    """Whether to send the news that was first seen at these times. A steady trickle must not put it off for ever."""
    if not first_seen:
        return False
    has_settled = now - max(first_seen) >= settle
    has_waited_long = now - min(first_seen) >= _LONGEST_GATHERING * settle
    return has_settled or has_waited_long


def harmless(text: str) -> str:
    """One line on which no chat service acts, as they do on `@channel` and on markup in angle brackets."""
    line = re.sub(r"@(?=\S)", "@\u200b", one_line(text, 200))
    return line.replace(" -> ", " → ").translate(_ANGLE_BRACKETS)


def message(subject: str, notices: Sequence[Notice]) -> tuple[str, str]:
    """A title and a body. Scenarios with the same news share a line, and the end of a run comes first."""
    notices = sorted(notices, key=_is_not_the_end)
    same_news: dict[tuple[str, str], list[Notice]] = defaultdict(list)
    for notice in notices:
        reason_without_numbers = re.sub(r"\d+", "", notice.reason)
        same_news[notice.headline, reason_without_numbers].append(notice)

    lines = []
    groups = sorted(same_news.values(), key=lambda group: (_is_not_the_end(group[0]), -len(group)))
    for group in groups[:MOST_LINES]:
        lines += _lines_about(group)
    if len(same_news) > MOST_LINES:
        lines.append(f"And {len(same_news) - MOST_LINES} more; `gitgen status` lists them.")

    headlines = "; ".join(dict.fromkeys(notice.headline for notice in notices))
    return harmless(f"{subject}: {headlines}"), "\n".join(lines)


def _is_not_the_end(notice: Notice) -> bool:
    return notice.event is not NoticeEvent.FINISHED


def _lines_about(group: Sequence[Notice]) -> list[str]:
    first = group[0]
    names = some([notice.scenario for notice in group if notice.scenario], 3)
    line = harmless(names or first.headline)
    if first.reason:
        line += f": {harmless(first.reason)}"
    if first.next:
        return [line, f"  Next: {harmless(first.next)}"]
    return [line]
