"""`gitgen demo`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gitgen.cli import output

if TYPE_CHECKING:
    from gitgen.commands.demo import Shown, Step


def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="A new or empty folder. Default: a temporary one.")
    ] = None,
    prepare: Annotated[
        bool, typer.Option("--prepare", help="Only build the repository and its snapshots, for the tutorial.")
    ] = False,
) -> None:
    """Build an example repository, and play a run through two retries. It needs no cluster.

    Example: gitgen demo my-demo
    """
    from gitgen.commands import demo

    if prepare:
        made = demo.prepare(folder)
        output.say(f"Made an example repository in {folder or made}, with snapshots of its cluster.")
        return
    for step in demo.demo(folder):
        _print_heading(step)
        _print_as_its_command_would(step.shown)
        sys.stdout.write("\n")


def _print_heading(step: "Step") -> None:
    """Print a step's comment and command, as they would look in a shell."""
    if step.comment:
        output.say(f"# {step.comment}")
    if step.command:
        output.say(f"$ {step.command}")


def _print_as_its_command_would(shown: "Shown") -> None:
    from gitgen.cli.text.history import history_text
    from gitgen.cli.text.result import result_text
    from gitgen.cli.text.status import status_text
    from gitgen.cli.text.why import why_text
    from gitgen.core.history import History
    from gitgen.publish.result import Result
    from gitgen.views.why import Explained

    if isinstance(shown, Result):
        output.say(result_text(shown))
    elif isinstance(shown, Explained):
        output.say(why_text(shown, list_all=True))
    elif isinstance(shown, History):
        sys.stdout.write(history_text(shown))
    elif not isinstance(shown, str):
        sys.stdout.write(status_text(shown))
    elif shown:
        sys.stdout.write(shown + "\n")
