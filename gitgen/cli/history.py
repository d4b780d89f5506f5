"""`gitgen history`."""

import sys
from typing import Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output


def history(
    release: o.AnyRelease = None,
    scenario: Annotated[str | None, typer.Option("--scenario", help="Follow one scenario.")] = None,
    env: o.Env = None,
    form: o.OutputFormat = o.Format.TABLE,
) -> None:
    """Show every retry, from git alone.

    Example: gitgen history soak --scenario receive
    """
    from gitgen.cli.text.history import history_text
    from gitgen.commands.history import history

    past_runs = history(o.scope(release, env), scenario=scenario)
    if form is o.Format.TABLE:
        sys.stdout.write(history_text(past_runs))
    else:
        output.data(form, retries=past_runs.retries, events=past_runs.events, shallow=past_runs.shallow)
