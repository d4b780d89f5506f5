"""Keeping one comment of gitgen's on a pull request, whichever clones write it and however often."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import msgspec
from msgspec.structs import replace

from gitgen.core.model import Frozen
from gitgen.core.naming import short_hash
from gitgen.core.retry_results import Sight
from gitgen.forges.model import Comment, Forge, PullRequest, Rejected

_OPENING = "<!-- gitgen-comment "
_CLOSING = " -->\n\n"
_BEFORE_FOOTER = "\n\n<!-- gitgen-footer -->\n\n"
_BYTES_PER_CHARACTER = 4  # at most, and a forge may count a body's length in bytes
_NOT_FOUND = 404


@dataclass(frozen=True)
class Statement:
    """What a writer has to say."""

    text: str
    sights: Sequence[Sight]  # what the text rests on, in an order that every writer shares
    footer: str = ""  # a writer that has none leaves the comment's own


class _Marker(Frozen, frozen=True, kw_only=True):
    """The first line of the comment, which a reader does not see."""

    pull: int  # so that a copy from another pull request is not taken for this one's
    digest: str = ""  # of all that follows, which tells gitgen's words from a person's
    facts: str  # a digest of the text alone
    evidence: str  # a digit for each sight
    newest: datetime | None = None  # when the last workload that it speaks of was made

    def already_tells(self, statement: Statement) -> bool:
        return self.facts == _digest(statement.text) or self._knows_more_than(statement.sights)

    def _knows_more_than(self, sights: Sequence[Sight]) -> bool:
        """Whether some of what it rests on has gone. A workload that was made since is news, whatever shows of it."""
        if len(sights) != len(self.evidence):
            return len(sights) < len(self.evidence)
        for sight, evidence in zip(sights, self.evidence, strict=True):
            is_news = sight.created and self.newest and sight.created > self.newest
            if str(sight.evidence.value) < evidence and not is_news:
                return True
        return False


@dataclass(frozen=True)
class _Marked:
    """A comment that starts with the marker. A quotation does not."""

    comment: Comment
    marker: _Marker
    words: str

    @property
    def is_untouched(self) -> bool:
        return self.marker.digest == _digest(self.words)


def keep_comment(forge: Forge, pull: PullRequest, statement: Statement) -> None:
    """Write the comment, or edit it. What it says on better evidence stays, and so does all that a person wrote."""
    marked = _marked_comments(forge, pull)
    made = None
    if not any(found.is_untouched for found in marked):
        # One that a person has edited gets a successor only when there is news.
        if any(found.marker.already_tells(statement) for found in marked):
            return
        made = forge.comment(pull, _body(forge, pull, statement, None))
        # No forge can make a comment only if there is none, so look for a writer that was quicker.
        marked = _marked_comments(forge, pull)
    untouched = [found for found in marked if found.is_untouched]
    if not untouched:
        return
    kept, *later = untouched
    body = _body(forge, pull, statement, kept)
    if body != _as_sent(kept.comment.body):
        forge.edit_comment(pull, kept.comment, body)
    writers = {kept.comment.author, made.author} if made else {kept.comment.author}
    for found in later:
        # By anyone else, it is a person's copy.
        if found.comment.author in writers:
            _delete(forge, pull, found.comment)


def _body(forge: Forge, pull: PullRequest, statement: Statement, kept: _Marked | None) -> str:
    """The comment as it should be."""
    room = (forge.body_limit - len(statement.sights)) // _BYTES_PER_CHARACTER
    text = _as_sent(statement.text[:room])
    footer = statement.footer
    marker = _Marker(
        pull=pull.number,
        facts=_digest(statement.text),
        evidence="".join(str(sight.evidence.value) for sight in statement.sights),
        newest=max((sight.created for sight in statement.sights if sight.created), default=None),
    )
    if kept:
        kept_text, _, kept_footer = kept.words.partition(_BEFORE_FOOTER)
        footer = footer or kept_footer
        if kept.marker.already_tells(statement):
            text = kept_text
            marker = kept.marker
    words = text + _BEFORE_FOOTER + footer if footer else text
    marker = replace(marker, digest=_digest(words))
    return _OPENING + msgspec.json.encode(marker).decode() + _CLOSING + words


def _marked_comments(forge: Forge, pull: PullRequest) -> list[_Marked]:
    marked = []
    for comment in forge.comments(pull):
        first_line, _, words = _as_sent(comment.body).partition(_CLOSING)
        if not first_line.startswith(_OPENING):
            continue
        try:
            marker = msgspec.json.decode(first_line.removeprefix(_OPENING), type=_Marker)
        except msgspec.DecodeError:
            continue
        if marker.pull == pull.number:
            marked.append(_Marked(comment, marker, words))
    return marked


def _as_sent(body: str) -> str:
    """A body without what a browser adds when it is saved."""
    return "\n".join(line.rstrip() for line in body.strip().split("\n"))


def _digest(words: str) -> str:
    return short_hash(words, 12)


def _delete(forge: Forge, pull: PullRequest, comment: Comment) -> None:
    try:
        forge.delete_comment(pull, comment)
    except Rejected as rejection:
        # The other writer may have been quicker at this too.
        if rejection.status != _NOT_FOUND:
            raise
