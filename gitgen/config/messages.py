"""Turning msgspec's errors about gitgen.yaml into advice.

Those errors have no fields, so their text is all that there is to go by.
"""

import re
from difflib import get_close_matches
from typing import Any

import msgspec
from msgspec import inspect

from gitgen.config.schema import Config
from gitgen.core.errors import UsageError
from gitgen.core.paths import Path, format_path, get_path, parse_path, set_path
from gitgen.system.yaml_read import line_of

_UNKNOWN_KEY = re.compile(r"Object contains unknown field `(?P<key>.*)`", re.DOTALL)
_MISSING_KEY = re.compile(r"Object missing required field `(?P<key>.*)`")
_UNKNOWN_CHOICE = re.compile(r"Invalid enum value '?(?P<value>.*?)'?")
_WRONG_TYPE = re.compile(r"Expected (?P<expectation>.*)", re.DOTALL)
_TYPE_NAMES = re.compile(r"`(?P<names>.*?)`")
_TYPES_IN_WORDS = {
    "object": "a map",
    "array": "a list",
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "null": "nothing",
}


def explain(error: msgspec.ValidationError, written: Any, text: str, file: str) -> UsageError:
    """Say at which line of the file's text the error is, and what to write there. `written` is its data."""
    complaint, _, place = str(error).partition(" - at `$")
    path = _path_of(place, error, written)
    if unknown := _UNKNOWN_KEY.fullmatch(complaint):
        key = unknown["key"]
        problem = f'unknown key "{key}"; {_suggestion(key, path)}'
        path = (*path, key)
    else:
        problem = _about_a_value(complaint, path)
    return UsageError(f"{file}:{line_of(text, path) or 1}: {problem}")


def _path_of(place: str, error: msgspec.ValidationError, written: Any) -> Path:
    """Read the end of msgspec's text, where `[...]` stands for a key of a map that it does not name."""
    to_the_map, any_key, within = place.rstrip("`").partition("[...]")
    path = _parsed(to_the_map)
    if any_key:
        for key, value in get_path(written, path).items():
            if _gives(error, set_path(written, path, {key: value})):
                return (*path, key, *_parsed(within))
    return path


def _parsed(place: str) -> Path:
    return parse_path(place.lstrip(".")) if place else ()


def _gives(error: msgspec.ValidationError, written: Any) -> bool:
    try:
        msgspec.convert(written, Config)
    except msgspec.ValidationError as other:
        return str(other) == str(error)
    return False


def _about_a_value(complaint: str, path: Path) -> str:
    """Reword a complaint about the value at a path."""
    subject = format_path(path) or "the file"
    if missing := _MISSING_KEY.fullmatch(complaint):
        return f'{subject} needs the key "{missing["key"]}"; add it'
    if path == ("version",):
        return "this gitgen reads version 1; write `version: 1`, without quotes, or upgrade gitgen"
    if unknown := _UNKNOWN_CHOICE.fullmatch(complaint):
        value = unknown["value"]
        return f'{subject} cannot be "{value}"; {_suggestion(value, path)}'
    if wrong_type := _WRONG_TYPE.fullmatch(complaint):
        expectation = _TYPE_NAMES.sub(_in_words, wrong_type["expectation"])
        expectation = expectation.replace(" or nothing", "").replace(", got", ", not")
        return f"{subject} must be {expectation}"
    return f"{subject}: {complaint}"


def _in_words(types: re.Match[str]) -> str:
    """Turn such as `str | int` into "text or a whole number"."""
    return " or ".join(_TYPES_IN_WORDS.get(name, name) for name in types["names"].split(" | "))


def _suggestion(word: str, path: Path) -> str:
    """Name what was likely meant by a word at this path, or else all that is allowed there."""
    choices = _choices(inspect.type_info(Config), path)
    nearest = get_close_matches(word, choices, 1) or get_close_matches(word.lower(), choices, 1)
    if nearest:
        return f'did you mean "{nearest[0]}"?'
    return f"use one of: {', '.join(choices)}"


def _choices(type_info: Any, path: Path) -> list[str]:
    """The keys, or the values, that a type allows at a path within it."""
    match type_info:
        case inspect.UnionType():
            choices = []
            for member in type_info.types:
                choices += _choices(member, path)
            return choices
        case inspect.VarTupleType() if path:
            return _choices(type_info.item_type, path[1:])
        case inspect.DictType() if path:
            return _choices(type_info.value_type, path[1:])
        case inspect.StructType():
            field_types = {field.encode_name: field.type for field in type_info.fields}
            if not path:
                return list(field_types)
            return _choices(field_types.get(str(path[0])), path[1:])
        case inspect.EnumType():
            return [member.value for member in type_info.cls]
        case inspect.LiteralType():
            return [str(value) for value in type_info.values]
    return []
