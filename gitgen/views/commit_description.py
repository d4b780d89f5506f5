"""The description of a pull request that says what its commit says, as that of a cancel, a finish or a start does."""

from collections.abc import Sequence

from gitgen.core.text import markdown
from gitgen.views.trailers import without_trailers

_BYTES_PER_CHARACTER = 4  # at most, and a forge may count a body's length in bytes


def commit_description(message: str, notes: Sequence[str], limit: int) -> str:
    """The lines below a commit's subject, and then a paragraph for each note."""
    _subject, _, text = without_trailers(message).partition("\n")
    lines = [markdown(line) for line in text.strip().splitlines()]
    paragraphs = [f"{markdown(note)}\n" for note in notes]
    return "\n".join([*lines, "", *paragraphs])[: limit // _BYTES_PER_CHARACTER]
