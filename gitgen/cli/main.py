"""The program: its commands, and the one place where errors become exit codes."""

import gc
import io
import logging
import os
import sys
from copy import copy
from typing import Annotated

import typer

from gitgen.cli import (
    cancel,
    demo,
    doctor,
    finish,
    gate,
    history,
    init,
    output,
    quarantine,
    report,
    retry,
    schema,
    snapshot,
    start,
    status,
    trial,
    verify,
    watch,
    why,
)
from gitgen.cli.help import Command, Program
from gitgen.core.errors import GitgenError, UsageError

app = typer.Typer(
    help="Retry only the failed Jobs of a Helm release, as a commit that Flux or Argo CD applies.",
    cls=Program,
    no_args_is_help=True,
    rich_markup_mode=None,  # its boxes cut what an error quotes
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_VERBOSE = ("--verbose", "-v")
COMMANDS = (
    demo.demo,
    init.init,
    doctor.doctor,
    status.status,
    why.why,
    retry.retry,
    cancel.cancel,
    trial.try_,
    quarantine.quarantine,
    watch.watch,
    history.history,
    verify.verify,
    finish.finish,
    start.start,
    gate.gate,
    report.report,
    snapshot.snapshot,
    schema.schema,
)
for command in COMMANDS:
    # `try` is a keyword, so its function ends with an underscore.
    app.command(command.__name__.removesuffix("_"), cls=Command)(command)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        output.say(f"gitgen {version('gitgen-retry')}")
        raise typer.Exit


@app.callback()
def _options(
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log each request and program.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    logger = logging.getLogger("gitgen")
    logger.handlers = [output.Notices()]
    logger.propagate = False
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)
    # The libraries' own logs can quote credentials, and gitgen reports their failures itself.
    logging.getLogger().addHandler(logging.NullHandler())


def _with_only(name: str) -> typer.Typer:
    """The program with only this command, if it has it. Typer would build every command before it runs one."""
    narrow = copy(app)
    wanted = [info for info in app.registered_commands if info.callback and info.callback.__name__ == name]
    narrow.registered_commands = wanted or app.registered_commands
    return narrow


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit code."""
    # --verbose is as welcome after the command as before it.
    verbose = [word for word in arguments if word in _VERBOSE]
    rest = [word for word in arguments if word not in _VERBOSE]
    program = _with_only(rest[0] if rest else "")
    try:
        program([*verbose, *rest], prog_name="gitgen")
    except SystemExit as ending:
        return int(ending.code or 0)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would fail again as it flushes on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except GitgenError as error:
        return _fail(error)
    except OSError as error:
        return _fail(UsageError(f"{error}; check permissions and free space"))
    return 0


def _fail(error: GitgenError) -> int:
    output.tell(f"{error.label}: {error}")
    return error.exit_code


def main() -> None:
    """The entry point of the `gitgen` program."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Large suites make millions of small objects that hold no cycles. `watch` turns collection back on.
    gc.disable()
    code = run(sys.argv[1:])
    gc.freeze()  # or the interpreter walks them all once more as it exits
    sys.exit(code)
