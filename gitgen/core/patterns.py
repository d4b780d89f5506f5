"""The words that stand for scenarios on a command line: a name, a glob, or `signature:HASH`."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase

from gitgen.core.errors import UsageError

SIGNATURE_PREFIX = "signature:"
_WILDCARDS = frozenset("*?[")

# Every scenario by its name, with the signature of its failure if it has one.
Signatures = Mapping[str, str | None]


def is_signature(word: str) -> bool:
    return word.startswith(SIGNATURE_PREFIX)


def is_pattern(word: str) -> bool:
    """Whether the word can stand for other scenarios than one of that name."""
    return is_signature(word) or not _WILDCARDS.isdisjoint(word)


def matching(words: Iterable[str], scenarios: Signatures) -> frozenset[str]:
    """The scenarios that the words stand for. A word that is a scenario's name stands for that one alone."""
    found: set[str] = set()
    for word in words:
        if word in scenarios:
            found.add(word)
        elif is_signature(word):
            wanted = word.removeprefix(SIGNATURE_PREFIX).lower()
            found.update(name for name, signature in scenarios.items() if signature == wanted)
        elif is_pattern(word):
            found.update(name for name in scenarios if fnmatchcase(name, word))
    return frozenset(found)


def pick(words: Collection[str], scenarios: Signatures, where: str) -> frozenset[str]:
    """The scenarios that the words stand for. A word that stands for none is an error."""
    for word in sorted(words):
        if not matching([word], scenarios):
            raise no_match(word, scenarios, where)
    return matching(words, scenarios)


def no_match(word: str, known: Collection[str], where: str) -> UsageError:
    """The error for a word that stands for none of the known scenarios."""
    if is_signature(word):
        return UsageError(f'{where} has no failure with "{word}"; `gitgen why` shows each signature.')
    if is_pattern(word):
        return UsageError(f'{where} has no scenario that matches "{word}"; `gitgen status` lists them.')
    near = get_close_matches(word, list(known), 1)
    hint = f'did you mean "{near[0]}"?' if near else "`gitgen status` lists them."
    return UsageError(f'{where} has no scenario "{word}"; {hint}')
