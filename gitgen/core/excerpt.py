"""Picking the few lines of a log that explain a failure. docs/evidence.md has the measure of how well that works."""

import re
from functools import lru_cache
from typing import NamedTuple

from gitgen.core.signature import generalised

DEFAULT_LINES = 5
WINDOW = 500  # only this many lines, at the end of a log, are read
LONGEST_LINE = 300

# What a line may say, and how much that speaks for it. Each pattern counts once.
_WEIGHTS = {
    r"(?i)\b(error|fatal|panic|exception)\b|\w(Error|Exception)\b": 3,
    r"(?i)\bfail(s|ed|ing|ures?)?\b|[✗✘✖❌]|^not ok\b": 3,
    # The same words as a label, or in capitals.
    r"(?i)\b(error|fatal|panic|failed|failure|fail)\b ?(\[\w+\]|\w+\d+)?[:!]|\w(Error|Exception):": 2,
    r"\b(ERROR|FAIL|FAILED|FAILURE|FATAL)\b": 1,
    # What went wrong.
    r"(?i)\b(expected|actual|assert\w*|mismatch|differs?|unexpected|should|must|but (got|was|found))\b": 2,
    (
        r"(?i)\b(cannot|can't|could ?not|couldn't|unable to|no such|not (found|exist|defined|allowed)|does ?n[o']t"
        r"|undefined|invalid|missing|denied|refused|unknown|illegal|unsupported|unrecognized"
        r"|not a valid|never|violation)\b"
    ): 3,
    r"(?i)\b(timed? ?out|exceed\w*|killed|abort\w*|segmentation|out of memory|crash\w*|lost|corrupt\w*)\b": 3,
    # A place in a source file, or an item in a numbered list of failures.
    r"\w\.\w{1,6}(:\d+|\(\d+)|(?i:\bline \d+)|^\d+:\d+ ": 1.5,
    r"^\d+\) ": 2,
    # Not the reason: a warning, a frame of a stack, a success, or a count of none.
    r"(?i)\b(warn(ing)?s?|deprecat\w+|note|info|debug)\b|^W: ": -3,
    r"^(at |from |File \"|#\d+ |\.\.\. \d+ more|Traceback\b)": -4,
    r"(?i)[✓✔√]|\b(ok|pass(ed)?|success\w*|skip(ped)?)\b": -3,
    r"(?i)\b(0|no) (errors?|fail\w+)|\b(errors?|fail\w+)\s?[:=] ?0\b": -4,
    # Nor is word that it has ended, advice, progress, or a command that a shell echoes.
    (
        r"(?i)\bexit(ed)? (with )?(code|status|\d)|^make(\[\d+\])?: |\berror code\b|\bbuild fail"
        r"|\brecipe for target"
    ): -4,
    (
        r"(?i)\b(re-?run|please refer|resume the|for more (information|details)|full log|log of this run"
        r"|download\w*|compiling|hint|help)\b"
    ): -4,
    r"^[$+] ": -3,
}
_PATTERNS = {re.compile(pattern): weight for pattern, weight in _WEIGHTS.items()}
# Words alone count for only so much. Nearness to the end, and following a telling line, add to that.
_MOST_FOR_WORDS = 6
_MOST_FOR_NEARNESS = 4
_NEARNESS_HALVES_AFTER = 30  # lines
_SHARE_OF_THE_LINE_BEFORE = 0.15
_SAME_TOOL_PENALTY = 2
# Generalising a line is slow, so only the best ones are compared with each other.
_SHORTLIST = 40


class Line(NamedTuple):
    """A line of a log. Lines sort into the log's order."""

    place: int
    text: str


def ranked(log: str, count: int = DEFAULT_LINES) -> list[Line]:
    """The lines that best explain a failure, the best first. No two say the same."""
    lines = _lines_with_words(log)
    worth = _worth_of_each(lines)
    shortlist = sorted(lines, key=lambda line: worth[line], reverse=True)[: max(_SHORTLIST, count * 2)]
    forms = {line: generalised(line.text) for line in shortlist}
    chosen: list[Line] = []
    while forms and len(chosen) < count:
        best = max(forms, key=lambda line: worth[line])
        chosen.append(best)
        best_form = forms[best]
        forms = {line: form for line, form in forms.items() if form != best_form}
        # Lines that start alike come from one tool, which should not take every place.
        for line, form in forms.items():
            if _first_words(form) == _first_words(best_form):
                worth[line] -= _SAME_TOOL_PENALTY
    return chosen


def _lines_with_words(log: str) -> list[Line]:
    """The last lines of the log that hold a letter or a digit, trimmed."""
    last_lines = log.split("\n")[-WINDOW:]
    texts = [text.strip() for text in last_lines if re.search(r"\w", text)]
    return [Line(place, text[:LONGEST_LINE]) for place, text in enumerate(texts)]


def _worth_of_each(lines: list[Line]) -> dict[Line, float]:
    """Score each line by its words, by those of the line before, and by its nearness to the end."""
    worth = {}
    score_before = 0.0
    for line in lines:
        score = _score_of_words(line.text)
        following = _SHARE_OF_THE_LINE_BEFORE * max(score_before, 0)
        distance = len(lines) - line.place
        nearness = _MOST_FOR_NEARNESS / (1 + distance / _NEARNESS_HALVES_AFTER)
        worth[line] = score + following + nearness
        score_before = score
    return worth


@lru_cache(maxsize=4096)
def _score_of_words(text: str) -> float:
    score = sum(weight for pattern, weight in _PATTERNS.items() if pattern.search(text))
    return min(score, _MOST_FOR_WORDS)


def _first_words(text: str) -> list[str]:
    return re.findall("[A-Za-z]+", text)[:2]
