"""Telling whether two failures are the same error."""

import re

from gitgen.core.naming import short_hash

_DAY_OR_MONTH = r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b,?(?= +\w*\s*\d)"
_UUID = r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b"
_IPV6_ADDRESS = r"(?:\b[0-9a-fA-F]{1,4})?(?::[0-9a-fA-F]{0,4}){2,7}\b"
_POD_NAME_ENDING = r"(?<=-)[bcdfghjklmnpqrstvwxz]{5}\b"
_HASH_WITHOUT_DIGITS = r"\b[a-f]{8,}\b"
# Such as worker7, which keeps its word, and loses only its number.
_NUMBERED_WORD = r"(?=[A-Za-z_]*[G-Zg-z])[A-Za-z_]{3,}\d+\b"
_ID_WITH_A_DIGIT = rf"\b(?!{_NUMBERED_WORD})[A-Za-z_]*\d\w*"
_NUMBER = r"\d+"
_PARTICULARS = re.compile(
    "|".join((_DAY_OR_MONTH, _UUID, _IPV6_ADDRESS, _POD_NAME_ENDING, _HASH_WITHOUT_DIGITS, _ID_WITH_A_DIGIT, _NUMBER))
)
# What is left of a date or an address, whose parts may differ in number.
_RUN_OF_BLANKS = re.compile(r"#(?:[-+ .,:/]*#)*")


def generalised(line: str) -> str:
    """The line with a # in place of its times, ids, addresses and numbers."""
    blanked = _PARTICULARS.sub("#", line)
    evenly_spaced = " ".join(blanked.split())
    return _RUN_OF_BLANKS.sub("#", evenly_spaced)


def signature(line: str, *names: str) -> str:
    """A short hash that is equal for lines that tell of the same error.

    `names` are those of the scenario and its objects, which differ even where the error does not.
    """
    # A name that is a plain word may be in the line as that word.
    distinctive_names = [name for name in names if not name.isalpha()]
    for name in sorted(distinctive_names, key=len, reverse=True):
        line = line.replace(name, "0")
    return short_hash(generalised(line), 8)
