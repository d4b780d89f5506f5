"""`gitgen history`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output


class Format(StrEnum):
    """The formats of every command, and one for a spreadsheet."""

    TABLE = "table"
    JSON = "json"
    YAML = "yaml"
    CSV = "csv"


def history(
    release: o.AnyRelease = None,
    scenario: Annotated[str | None, typer.Option("--scenario", help="Follow a name, a glob or signature:HASH.")] = None,
    since: Annotated[
        str | None, typer.Option("--since", metavar="DATE", help="Start with this day or time, in UTC.")
    ] = None,
    until: Annotated[
        str | None, typer.Option("--until", metavar="DATE", help="End with this day or time, in UTC.")
    ] = None,
    env: o.Env = None,
    form: Annotated[
        Format, typer.Option("--output", "-o", help="The format of standard output: table, json, yaml or csv.")
    ] = Format.TABLE,
) -> None:
    """Show every retry, with its people and its cost, from git alone.

    Example: gitgen history soak --since 2026-11-01 --until 2026-11-30 -o csv
    """
    from gitgen.cli.text.history import history_text
    from gitgen.commands.history import history
    from gitgen.views.history_rows import history_csv

    past_runs = history(o.scope(release, env), scenario=scenario, since=since, until=until)
    if form is Format.TABLE:
        sys.stdout.write(history_text(past_runs, is_of_a_period=bool(since or until)))
    elif form is Format.CSV:
        output.say(history_csv(past_runs))
    else:
        output.data(
            o.Format(form),
            retries=past_runs.retries,
            events=past_runs.events,
            trials=past_runs.trials,
            shallow=past_runs.shallow,
        )
