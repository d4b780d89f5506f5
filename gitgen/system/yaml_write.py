"""Writing YAML that looks hand-written, and that Helm reads back as the same values."""

import re
from typing import Any

import yaml
from yaml.emitter import ScalarAnalysis

from gitgen.system.scalars import Quoted, needs_quotes

_SIMPLE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_./-]*")
_NEED_ESCAPES = "\x85\u2028\u2029\ufeff"  # YAML takes these for line ends or for a byte-order mark


class Flow(list[Any]):
    """A list written within brackets."""


class Row(dict[str, Any]):
    """A map written within braces."""


class _Dumper(yaml.SafeDumper):
    """An emitter that writes no anchors and folds no text. It is the Python one, as only that can indent lists."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def analyze_scalar(self, scalar: str) -> ScalarAnalysis:
        """Say which styles suit a scalar, without looking at each letter of a record's thousands of names and UIDs."""
        if not _SIMPLE.fullmatch(scalar):
            return super().analyze_scalar(scalar)
        return ScalarAnalysis(
            scalar,
            empty=False,
            multiline=False,
            allow_flow_plain=True,
            allow_block_plain=True,
            allow_single_quoted=True,
            allow_double_quoted=True,
            allow_block=True,
        )

    def choose_scalar_style(self) -> str:
        """Choose as PyYAML does, but with double quotes where it would pick single ones."""
        style: str = super().choose_scalar_style()
        was_asked_for = bool(getattr(self.event, "style", None))
        return '"' if style == "'" and not was_asked_for else style

    def write_plain(self, text: str, split: bool = True) -> None:
        if _SIMPLE.fullmatch(text) and not self.root_context:
            self.write_indicator(text, need_whitespace=True)
        else:
            super().write_plain(text, split=False)

    def write_single_quoted(self, text: str, split: bool = True) -> None:
        super().write_single_quoted(text, split=False)

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        super().write_double_quoted(text, split=False)


def _style_for(text: str) -> str | None:
    """The style that keeps the text's meaning, or None to let the emitter choose."""
    if any(character in text for character in _NEED_ESCAPES) or needs_quotes(text):
        return '"'
    if "\n" not in text:
        return None
    suits_a_block = text.strip() and not text.endswith("\n\n")
    return "|" if suits_a_block else '"'


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(text), _style_for(text))


def _represent_flow(dumper: yaml.SafeDumper, items: Flow) -> yaml.Node:
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)


def _represent_row(dumper: yaml.SafeDumper, row: Row) -> yaml.Node:
    return dumper.represent_mapping("tag:yaml.org,2002:map", row, flow_style=True)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(Quoted, _represent_text)
_Dumper.add_representer(Flow, _represent_flow)
_Dumper.add_representer(Row, _represent_row)


def dump(data: Any, *comments: str, width: int = 110) -> str:
    """The data as YAML, below a line for each comment."""
    heading = "".join(f"# {comment}\n" for comment in comments)
    return heading + yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=width)
