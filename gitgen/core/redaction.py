"""Hiding what looks like a credential in text that is free to hold anything, such as a log.

Half a secret looks safe and is not. So where the end of one is unclear, the rest of its line is hidden.
The rules are our own, because secret scanners say that a line holds a secret, and not where the secret ends.
"""

import re
from dataclasses import dataclass
from functools import cached_property

HIDDEN = "[redacted]"
WITHHELD = "[the cluster has a value that git does not hold]"

_WORD = (
    r"(?=[aceklmpst][aceinoprtuw])"  # only for speed: most places fail here, and not at each word in turn
    r"(?:password|passwd|passphrase|pwd|(?<=[_-])pass|secret|token|credentials?|connection_?string"
    r"|(?:api|access|account|private|secret|storage|signing|encryption|master|licen[cs]e|auth)[_-]?key"
    r"|(?-i:(?<=[A-Z0-9]_)KEY))"
)
# These make a name one of something about a secret, as in secretName or token_count.
_HARMLESS = r"(?![_.-]?(?:name|ref|key_?ref|file|path|type|count|rate|size|length|ttl)s?(?![a-z]))"
# What may follow such a word, as in DB_PASSWORD_PROD or secretKeyBase.
_QUALIFIER = rf"(?:{_HARMLESS}(?:[0-9]{{1,3}}|[_.-][a-z0-9]{{1,30}}|(?-i:[A-Z][a-z]{{1,20}})){{1,6}}+)"
_NAME = rf"{_WORD}{_QUALIFIER}?"
_EQUALS = rf"{_QUALIFIER}?[\"']?[ \t]*+(?>=>|:=|=)"
_COLON = rf"(?:{_QUALIFIER}?[\"'])?[ \t]*+:(?!=)"
# "test_token_refresh: expected 200" is prose. So after a qualified name, a bare colon needs a value of one word.
_COLON_AND_WORD = rf"{_QUALIFIER}:(?=[ \t]*+(?:[\"']|\S++$))"
_ASSIGNMENT = rf"{_WORD}(?:{_EQUALS}|{_COLON}|{_COLON_AND_WORD})[ \t]*+"
_FLAG = rf"--(?=[a-z])[a-z-]{{0,30}}{_WORD}"
_SCHEME = r"(?:basic|token|digest|apikey|ntlm|negotiate|sharedkey)"
_NAME_HINTS = ("pass", "pwd", "secret", "token", "credential", "connection", "key")

_REST_OF_LINE = r"[^\n]+"
_QUOTED = r"\"(?:[^\"\\\n]|\\.)*\"|'(?:[^'\\\n]|\\.)*'"
# A closing quote ends a value only if nothing is joined on, as it is in 'it''s' or "a"b.
_VALUE = rf"(?:(?:{_QUOTED})(?=[\s,;)\]}}]|\Z)|{_REST_OF_LINE})"
# What gitgen has hidden before, and the start of its own `old -> new`, in which both sides are already safe.
_NOT_DONE = rf"(?!{re.escape(HIDDEN)}[,;)\]}}]*(?: |$)|(?:{re.escape(WITHHELD)}|\(none\)) (?:->|→) )"
# How Go's errors go on, as in "failed to fetch anonymous token: unexpected status: 403".
_NOT_AN_ERROR = r"(?!failed to |unexpected status)"
_KEY_LINE = r"(?:\S{1,40} ){0,3}(?=[\w+/]*(?-i:[a-z]))(?=[\w+/]*(?-i:[A-Z]))[a-z0-9+/]{64,76}"
_KEY_END = r"-----END [A-Z ]*PRIVATE KEY(?: BLOCK)?-----"


@dataclass(frozen=True)
class _Rule:
    """A pattern whose first group stays, and whose rest is the secret."""

    hints: tuple[str, ...]  # any text that it matches holds one of these, in lower case
    pattern: str

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.IGNORECASE | re.MULTILINE)


_KEYS = (
    _Rule(("-begin",), rf"()-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----[\s\S]*?(?:{_KEY_END}|\Z)"),
    # A log's tail can start inside a key, and then all before the key's end is part of it.
    _Rule(("-end",), rf"()\A[\s\S]*{_KEY_END}"),
    _Rule(("\n",), rf"()^{_KEY_LINE}\n(?:{_KEY_LINE}(?:\n|\Z))+(?:(?:\S{{1,40}} ){{0,3}}[a-z0-9+/]*=+$)?"),
    _Rule(("enc[",), r"()ENC\[AES256_GCM,[^\]\n]*\]?"),
    _Rule(
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox"),
        r"()\b(?:gh[pousr]_|github_pat_|glpat-|xox[abp]-)[\w-]{16,}",
    ),
    _Rule(("akia", "eyj"), r"()\b(?:AKIA[A-Z0-9]{16}\b|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"),
)
_IN_ADDRESSES = (
    # An image's digest also follows an @, after a port and a path.
    _Rule(("@",), r"(://)[^/\s:\"]{0,200}:[^\s\"]{1,2000}(?=@(?!sha\d+:)[\w\[])"),
    # What follows a colon and is no port is a password, even with a space in it.
    _Rule(("@",), r"(://)[\w.%-]{1,200}:(?![0-9]+\b)[^\s/@][^\n@]{0,100}(?=@[\w\[])"),
    _Rule(("@",), r"(https?://)[^/\s]{1,2000}(?=@)"),
    _Rule(("@",), r"((?<![\w.%-])[\w.%-]{1,100}:)\S{1,200}?(?=@(?:tcp|unix)\()"),
    _Rule(("sig",), r"([?&]sig=|x-(?:amz|goog)-signature[=:] *)[^\s&\"']+"),
)
_IN_COMMANDS = (
    _Rule(
        ("curl",),
        rf"(\bcurl\b[^\n]{{0,500}}?\s(?:-[a-z]{{0,6}}u ?|--(?:proxy-)?user[ =])[\"']?[^\s:]{{0,200}}:){_REST_OF_LINE}",
    ),
    # A flag and its value as two items of a list, in JSON or YAML.
    _Rule(_NAME_HINTS, rf"({_FLAG}(?:[\"']?\n[-+ ]*- +|[\"']?, *|[\"'] +))(?![\"']?[-\[ ]){_VALUE}"),
    _Rule(_NAME_HINTS, rf"({_FLAG} ++)(?![- ]){_NOT_DONE}{_VALUE}"),
)
_IN_SETTINGS = (
    _Rule(("authorization",), rf"(authorization[\"'\\]* ?(?:=>|[:=])[ \[\"'\\]*{_SCHEME} +){_REST_OF_LINE}"),
    _Rule(("bearer",), r"(\bbearer +)[\w.~+/=-]{8,}"),
    _Rule(_NAME_HINTS, rf"(<[\w:-]{{0,30}}{_NAME}(?: [^>]{{0,200}})?>)(?:<!\[CDATA\[.{{0,2000}}?\]\]>|[^<]+)(?=</)"),
    # JSON within a JSON string, where an escaped quote cannot be told from the end.
    _Rule(_NAME_HINTS, rf"({_NAME}\\+\"(?: *, *\\+\"value\\+\")? *: *\\+\"){_REST_OF_LINE}"),
    # An env entry, with `name` before `value`.
    _Rule(_NAME_HINTS, rf"({_NAME}[\"']? *+,?\n?[+ ]*+[\"']?value[\"']?: *){_REST_OF_LINE}"),
    # A YAML block, for as long as it is indented alike.
    _Rule(_NAME_HINTS, rf"({_NAME}: *[|>][-+]?\n([+ ] +)){_REST_OF_LINE}(?:\n\2{_REST_OF_LINE})*"),
    _Rule(("pass=",), rf"((?-i:\b(?!BY)[A-Z]{{0,20}}PASS)=){_NOT_DONE}{_VALUE}"),
    _Rule(_NAME_HINTS, rf"({_ASSIGNMENT})(?![|>][-+]?$){_NOT_DONE}{_NOT_AN_ERROR}{_VALUE}"),
)
_RULES = (*_KEYS, *_IN_ADDRESSES, *_IN_COMMANDS, *_IN_SETTINGS)
_HINTS = frozenset(hint for rule in _RULES for hint in rule.hints)
_SECRET_NAME = re.compile(rf"{_NAME}\Z", re.IGNORECASE)


def names_a_secret(name: str) -> bool:
    """Whether a key, a variable or a flag of this name is likely to hold a credential."""
    return bool(_SECRET_NAME.search(name))


def without_credentials(text: str) -> str:
    """The text, with each credential that a rule finds replaced."""
    # Looking for a few words is far quicker than trying the patterns. Outside ASCII, `lower` misses some spellings.
    present = _HINTS
    if text.isascii():
        lower = text.lower()
        present = frozenset(hint for hint in _HINTS if hint in lower)
    for rule in _RULES:
        if not present.isdisjoint(rule.hints):
            text = rule.compiled.sub(rf"\1{HIDDEN}", text)
    return text
