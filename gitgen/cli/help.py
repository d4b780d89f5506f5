"""The pages of --help. Typer's own cut options and examples in two on a narrow terminal."""

import inspect
import shutil
import textwrap
from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

_WIDEST = 100
_WIDEST_TERM = 24  # a longer one has a line of its own

Rows = list[tuple[str, str]]  # each a term and its meaning


class Command(TyperCommand):
    """A command, with gitgen's page of help."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write(_page(self, ctx, commands=[]))

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [parameter for parameter in self.params if parameter.param_type_name == "argument"]
        return [*map(_in_usage, arguments), "[OPTIONS]"]


class Program(TyperGroup):
    """The program, whose page also lists the commands."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        commands = [(name, _paragraphs(command)[0]) for name, command in self.commands.items()]
        formatter.write(_page(self, ctx, commands))


def _page(command: Command | Program, ctx: Any, commands: Rows) -> str:
    sections: dict[str, Rows] = defaultdict(list, Commands=commands, Arguments=[], Options=[])
    parameters: list[Any] = command.get_params(ctx)
    for parameter in parameters:
        if parameter.param_type_name == "argument":
            sections["Arguments"].append((parameter.metavar, parameter.help))
        else:
            sections[parameter.rich_help_panel or "Options"].append((_spelling(parameter), _meaning(parameter)))

    parts = [" ".join(["Usage:", ctx.command_path, *command.collect_usage_pieces(ctx)])]
    for paragraph in _paragraphs(command):
        parts.append(paragraph if paragraph.startswith("Example: ") else _wrapped(paragraph))
    parts += [f"{title}:\n{_listed(rows)}" for title, rows in sections.items() if rows]
    return "\n\n".join(parts)


def _paragraphs(command: Any) -> list[str]:
    return inspect.cleandoc(command.help).split("\n\n")


def _in_usage(argument: Any) -> str:
    name: str = argument.metavar.strip("[].")
    written = name if argument.required else f"[{name}]"
    return written if argument.nargs == 1 else f"{written}..."


def _spelling(option: Any) -> str:
    names = ", ".join(sorted(option.opts, key=len))
    if option.is_flag:
        return names
    _, _, last_word = names.rpartition("-")
    return f"{names} {option.metavar or last_word.upper()}"


def _meaning(option: Any) -> str:
    if option.required:
        return f"{option.help} Required."
    return f"{option.help} Default: {option.default}." if option.default else str(option.help)


def _listed(rows: Rows) -> str:
    """Each term, with its meaning in a column to its right."""
    longest = max(len(term) for term, _ in rows)
    column = len("    ") + min(longest, _WIDEST_TERM, _width() // 4)
    lines = []
    for term, meaning in rows:
        start = f"  {term}  "
        text = _wrapped(meaning, indent=" " * column)
        if len(start) > column:
            lines += [start.rstrip(), text]
        else:
            lines.append(start + text[len(start) :])
    return "\n".join(lines)


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, _width(), initial_indent=indent, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _width() -> int:
    return min(shutil.get_terminal_size().columns, _WIDEST)
