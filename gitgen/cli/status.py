"""`gitgen status`."""

import sys
from typing import Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output


def status(
    release: o.AnyRelease = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 unless every scenario has passed.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="List the healthy rows even of a suite of more than 40.")
    ] = False,
    env: o.Env = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    snapshot: o.Snapshot = None,
    form: o.OutputFormat = o.Format.TABLE,
) -> None:
    """Show the verdict for each scenario, and what `retry` would do.

    It also says if a retry's pull request is open, or if this clone is behind what it last fetched.

    Example: gitgen status soak --check
    """
    from gitgen.cli.text.status import status_text
    from gitgen.commands.status import status

    with output.progress("Reading the cluster"):
        statuses = status(o.scope(release, env, kubeconfig, context, snapshot))
    if form is o.Format.TABLE:
        sys.stdout.write("\n".join(status_text(one, list_all=everything) for one in statuses))
    else:
        output.data(form, releases=statuses)
    if check and not all(one.passed for one in statuses):
        raise typer.Exit(1)
